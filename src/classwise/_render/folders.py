"""A result without the folders of its files, for a page or a picture that will be sent on."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any, TypeVar

from classwise._common.words import shorten
from classwise._inputs.options import COLUMN_ROLES
from classwise._results.comparison import Comparisons, PairComparison
from classwise._results.figures import Finding
from classwise._results.gate import Gate
from classwise._results.report import Report
from classwise._results.tuning import Tuned

_Shown = TypeVar("_Shown")
_FILES = ("source", "truth_file")


def without_folders(result: _Shown) -> _Shown:
    names = _short_names(list(_models(result)))
    return _Renamer(names).result(result) if names else result


def _models(result: object) -> Iterator[tuple[str, str | None, Report]]:
    """Each model's part, its name where it has one, and its report."""
    match result:
        case Report():
            yield "", None, result
        case Gate(report=Report() as report):
            yield "", None, report
        case Tuned():
            yield "", None, result.comparison.baseline
        case Comparisons() | Gate() if result.comparisons:
            first = result.comparisons[0]
            yield "baseline", first.baseline_name, first.baseline
            for at, each in enumerate(first.rivals, 1):
                part = f"candidate {at}" if len(first.rivals) > 1 else "candidate"
                yield part, each.name, each.candidate


def _short_names(models: Sequence[tuple[str, str | None, Report]]) -> dict[str, str]:
    """What to show for each path that has a folder."""
    paths = [path for *_, report in models for key in _FILES if (path := report.settings.get(key))]
    names = {path: PurePath(path).name or path for path in paths}
    shown = [names.get(name or "", name) for _, name, _ in models]
    for (part, name, _), short in zip(models, shown, strict=True):
        # Where only their folders told two models apart, their parts do.
        if name in names and shown.count(short) > 1 and short != name:
            names[name] = f"{short} ({part})"
    return {path: name for path, name in names.items() if path != name}


class _Renamer:
    def __init__(self, names: Mapping[str, str]) -> None:
        # A finding may hold a long path cut short.
        self._names = {shorten(path): name for path, name in names.items()} | dict(names)
        longest_first = sorted(self._names, key=len, reverse=True)
        self._paths = re.compile(rf"(?<![\w/.-])(?:{'|'.join(map(re.escape, longest_first))})")

    def result(self, result: Any) -> Any:
        match result:
            case Report():
                return self._report(result)
            case Comparisons():
                return Comparisons(tuple(map(self._comparison, result.comparisons)))
            case Gate():
                return replace(
                    result,
                    conditions=tuple(
                        replace(x, condition=self._text(x.condition)) for x in result.conditions
                    ),
                    report=result.report and self._report(result.report),
                    comparisons=list(map(self._comparison, result.comparisons)),
                )
        comparison, findings = self._comparison(result.comparison), self._findings(result.findings)
        return replace(result, comparison=comparison, findings=findings)

    def _report(self, report: Report) -> Report:
        report.prepare()
        settings = dict(report.settings)
        for key in (*_FILES, *COLUMN_ROLES):
            settings[key] = settings.get(key) and self._text(settings[key])
        for key in ("remarks", "scores"):
            settings[key] = list(map(self._text, settings[key]))
        return _with(report, settings=settings, findings=self._findings(report.findings))

    def _comparison(self, comparison: PairComparison) -> PairComparison:
        comparison.prepare()
        rivals = [
            _with(
                each,
                name=self._text(each.name),
                baseline_name=self._text(each.baseline_name),
            )
            for each in comparison.rivals
        ]
        own = rivals[comparison.rivals.index(comparison)]
        vars(own).update(rivals=rivals, findings=self._findings(comparison.findings))
        own.baseline, own.candidate = map(self._report, (comparison.baseline, comparison.candidate))
        return own

    def _findings(self, findings: Iterable[Finding]) -> tuple[Finding, ...]:
        return tuple(replace(each, text=self._text(each.text)) for each in findings)

    def _text(self, text: str) -> str:
        return self._paths.sub(lambda path: self._names[path[0]], text)


def _with(original: _Shown, **changes: Any) -> _Shown:
    """A copy that shares the figures worked out so far, which `copy.copy` would drop."""
    twin = object.__new__(type(original))
    vars(twin).update(vars(original), **changes)
    return twin
