"""Findings about training runs: what they share, how much they vary, and whether they suffice."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from classwise._common.errors import option
from classwise._common.words import listed, percent, visible
from classwise._compute.findings.one_model import label_findings
from classwise._results.figures import Finding, in_order, prefixed
from classwise._results.naming import named, names_of
from classwise._results.report import Report

# These are about the mean figures, so they are not taken from the runs.
_OF_THE_MEAN = ("no-better-than-majority", "imbalance")
# These are reported even if only one run has them.
_IN_ANY_RUN = ("never-predicted", "one-answer", "only-predicted")
_SWINGS_NAMED = 3


def findings(report: Report, members: Mapping[str, Report]) -> tuple[Finding, ...]:
    own = {
        name: [x for x in run.all_findings if x not in run.input_findings]
        for name, run in members.items()
    }
    if len(members) == 1:
        return in_order([*few_runs(report), *next(iter(own.values()))], report.input_findings)
    found = [each for each in label_findings(report) if each.code in _OF_THE_MEAN]
    found += (
        each
        for each, runs in _gathered(own)
        if each.code in _IN_ANY_RUN or (2 * runs > len(members) and each.code not in _OF_THE_MEAN)
    )
    return in_order([*few_runs(report), *_swings(report), *found], report.input_findings)


def input_findings(members: Mapping[str, Report], overlap: float, rows: int) -> tuple[Finding, ...]:
    found = [each for each, _ in _gathered({name: x.input_findings for name, x in members.items()})]
    if overlap < 1:
        text = (
            f"The runs scored different rows: two share {percent(overlap)} of them. The intervals "
            "treat them as random splits of one data set. "
        )
        # No random split tests every row, so if one run does, the other runs lack rows.
        seems_short = overlap > 0.9 or any(each.rows >= rows for each in members.values())
        if seems_short:
            text += "If they should be the same rows, some are missing."
        elif overlap == 0:
            text += f"If they are folds, pool them with {option('fold')}."
        is_odd = seems_short or overlap == 0
        found.append(Finding("different-rows", "warning" if is_odd else "note", (), text.strip()))
    return tuple(found)


def few_runs(report: Report, name: str = "") -> Iterator[Finding]:
    runs, subject = len(report.runs), f"{name} has" if name else "There is"
    if runs == 1 and not report.is_cross_validated:
        text = f"{subject} just one run, so the intervals do not allow for another seed."
        yield Finding("few-runs", "warning", (), text)
    elif runs == 2:
        text = (
            f"{subject if name else 'There are'} just two runs, so the intervals are wide. "
            "Five runs would narrow them."
        )
        yield Finding("few-runs", "warning", (), text)


def about_compared_runs(
    sides: Sequence[tuple[str, Report]], *, has_verdict: bool
) -> Iterator[Finding]:
    """`has_verdict` says that one side is better or worse on the same rows."""
    if has_verdict and sides and all(_is_one_model(each) for _, each in sides):
        text = "Each model was trained once, so a different seed might explain this change."
        yield Finding("one-run", "note", (), text, advice=_pass_the_runs())
    for name, each in sides:
        yield from few_runs(each, name) if len(each.runs) == 2 else ()


def about_ranked_runs(names: Sequence[str], reports: Sequence[Report]) -> Iterator[Finding]:
    single = [name for name, each in zip(names, reports, strict=True) if _is_one_model(each)]
    if len(single) > 1:
        which = "Each model" if len(single) == len(names) else f"Each of {listed(single, 4)}"
        text = f"{which} was trained once, so a different seed might change the order."
        yield Finding("one-run", "note", (), text, advice=_pass_the_runs())


def first_run(report: Report) -> Report:
    """Return the first of a report's runs, or the report itself if it has none."""
    return next(iter(report.runs.values()), report)


def _is_one_model(report: Report) -> bool:
    return len(report.runs) < 2 and not report.is_cross_validated


def _pass_the_runs() -> str:
    return f"To find out, pass several runs with {option('run')} or {option('run_per_file', True)}."


def _swings(report: Report) -> Iterator[Finding]:
    of = report.selection.leading("recall")
    sd, values = np.nan_to_num(report.sd(of)), [x.values(of).value for x in report.runs.values()]
    codes = [code for code in np.argsort(-sd, kind="stable")[:_SWINGS_NAMED].tolist() if sd[code]]
    if codes:
        spans = (np.array(values)[:, code] for code in codes)
        swings = [
            f"{named(report.classes, code)} ({np.nanmin(span):.2f} to {np.nanmax(span):.2f})"
            for code, span in zip(codes, spans, strict=True)
        ]
        text = f"From run to run, {of.title} swings most for {listed(swings)}."
        yield Finding("classes-swing", "note", names_of(report.classes, codes), text)


def _gathered(by_run: Mapping[str, Sequence[Finding]]) -> Iterator[tuple[Finding, int]]:
    """Yield the findings of all runs, then one example of each other code, with counts of runs."""
    first, *others = by_run.values()
    shared = [each for each in first if all(each in other for other in others)]
    yield from ((each, len(by_run)) for each in shared)
    by_code: dict[str, dict[str, Finding]] = defaultdict(dict)
    for name, found in by_run.items():
        for each in found:
            if each not in shared:
                by_code[each.code].setdefault(name, each)
    for runs in by_code.values():
        name, example = next(iter(runs.items()))
        alike = (
            f" ({len(runs) - 1} more of the {len(by_run)} runs are alike)" if len(runs) > 1 else ""
        )
        yield prefixed(example, f"In run {visible(name)}{alike}"), len(runs)
