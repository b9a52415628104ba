"""Compare models on the same rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from classwise._api.check import Check
from classwise._api.evaluation import Evaluation
from classwise._api.lookup import Key, class_table, located
from classwise._api.result import Presented
from classwise._common.errors import InputError
from classwise._inputs.options import Missing, Options
from classwise._metrics.registry import Measure
from classwise._results.contrast import Contest, Contrast
from classwise._results.figures import Difference, Finding
from classwise._results.gate import check_contrasts
from classwise._results.report import Report
from classwise._results.selection import check_metrics
from classwise._tally.pairs.pairing import pair

if TYPE_CHECKING:
    import polars as pl

    from classwise._api.plots import ComparisonPlots


class Comparison(Presented[Contest]):
    """What changed from a baseline to a candidate, and whether that is more than chance.

    Print it for the verdict. `d["macro_f1"]` and `d["recall", "cat"]` give a `Difference`. With
    several candidates, read the figures from each of `d.candidates`.
    """

    __module__ = "classwise"
    __slots__ = ()
    __iter__ = None

    def __getitem__(self, key: Key) -> Difference:
        return self._only.difference(*located(key, self._only.classes))

    @property
    def candidates(self) -> tuple["Comparison", ...]:
        """Each candidate against the baseline, in the order given, corrected for their number."""
        return tuple(Comparison(Contest((each,)), self._inputs) for each in self._result.contrasts)

    @property
    def name(self) -> str:
        """The candidate's name."""
        return self._only.name

    @property
    def rows(self) -> int:
        return self._only.rows

    @property
    def fixed(self) -> int:
        """Rows that only the candidate gets right."""
        return self._only.fixed

    @property
    def broken(self) -> int:
        """Rows that only the baseline gets right."""
        return self._only.broken

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self._only.findings

    @property
    def per_class(self) -> "pl.DataFrame":
        """For each class, each metric's change with `_low`, `_high`, `_p` and `_verdict`."""
        contrast = self._only

        def columns(of: Measure) -> dict[str, Any]:
            changes = [contrast.difference(of, code) for code in range(len(contrast.classes))]
            fields = {"": "value", **{f"_{key}": key for key in ("low", "high", "p", "verdict")}}
            return {
                suffix: [getattr(each, key) for each in changes] for suffix, key in fields.items()
            }

        return class_table(contrast.classes, {}, contrast.selection.per_class, columns)

    @property
    def plot(self) -> "ComparisonPlots":
        """Matplotlib plots: `d.plot.changes()`."""
        from classwise._api.plots import ComparisonPlots

        return ComparisonPlots(self._only)

    def check(
        self, *conditions: str | list[str], require: Any = None, max_drop: Any = None
    ) -> Check:
        """The default regression gate or, in its place, conditions on the candidate.

        `max_drop={"macro_f1": 0.01}` limits how much worse than the baseline a figure may be.
        """
        gate = check_contrasts(self._result.contrasts, [*conditions, require], max_drop)
        return Check(gate, self._inputs)

    @property
    def _only(self) -> Contrast:
        if len(self._result.contrasts) > 1:
            raise InputError("There are several candidates. Choose one from .candidates first.")
        return self._result.contrasts[0]


def compare(
    baseline: Evaluation,
    *candidates: Evaluation | Sequence[Evaluation] | Mapping[str, Evaluation],
    missing: Missing | None = None,
    metrics: Any = None,
    level: float | None = None,
) -> Comparison:
    """Pair evaluations of the same rows, by id where both have ids and else by position.

    A mapping gives the candidates their names. `missing`, `metrics` and `level` default to what
    the evaluations were made with.
    """
    named = _named(candidates)
    everyone = [baseline, *(each for _, each in named)]
    if not named or not all(isinstance(each, Evaluation) for each in everyone):
        raise InputError(
            "compare takes a baseline and one or more candidates, each made by evaluate or "
            "evaluate_table."
        )
    reports = [each._result for each in everyone]
    names = _names(reports, [None, *(name for name, _ in named)])
    asked = Options.of({"missing": missing, "metrics": metrics, "level": level})
    check_metrics(asked.metrics, reports[0].classes)
    options = replace(
        reports[0].options,
        level=reports[0].level if level is None else asked.level,
        metrics=reports[0].options.metrics if metrics is None else asked.metrics,
    )
    contrasts = [
        _contrast(reports[0], report, (names[0], name), options, missing)
        for name, report in zip(names[1:], reports[1:], strict=True)
    ]
    inputs = tuple(path for each in everyone for path in each._inputs)
    return Comparison(Contest.among(contrasts), inputs)


def _contrast(
    baseline: Report,
    candidate: Report,
    names: tuple[str, str],
    options: Options,
    missing: Missing | None,
) -> Contrast:
    own = candidate.options.missing
    missing = missing or (baseline.options.missing if own == "error" else own)
    contrast = Contrast.of(
        pair(baseline.evidence, candidate.evidence, names, missing), options, names
    )
    contrast.originals = baseline, candidate
    if candidate.evidence.rows_for("A comparison").is_remote:
        # The cluster may be gone by the time that the figures are read.
        contrast.prepare()
    return contrast


def _named(candidates: Sequence[Any]) -> list[tuple[str | None, Any]]:
    named: list[tuple[str | None, Any]] = []
    for given in candidates:
        if isinstance(given, Mapping):
            named += ((str(name), each) for name, each in given.items())
        else:
            named += (
                (None, each) for each in (given if isinstance(given, list | tuple) else [given])
            )
    return named


def _names(reports: Sequence[Report], given: Sequence[str | None]) -> list[str]:
    """Their files or their prediction columns where those tell them apart, else their parts."""
    numbered = [f"candidate {i}" for i in range(1, len(reports))]
    parts = ["the baseline", *(numbered if len(numbered) > 1 else ["the candidate"])]
    sources = [report.settings["source"] or "" for report in reports]
    files = [PurePath(source).name for source in sources]
    choices = (files, sources, [report.settings["pred"] for report in reports])
    found = next((each for each in choices if all(each) and len(set(each)) == len(each)), parts)
    return [name or default for name, default in zip(given, found, strict=True)]
