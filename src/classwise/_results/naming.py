"""Wording that findings and views share: names of classes, qualifiers and whole sentences."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from classwise._common.arrays import Floats, Ints
from classwise._common.words import amount, counted, listed, quoted, sentence, shorten, visible
from classwise._inference.intervals import rows_to_pin
from classwise._metrics.registry import Measure
from classwise._results.figures import Finding
from classwise._results.report import Report, standings
from classwise._results.selection import OneFigure
from classwise._tally.labels.classes import Classes

if TYPE_CHECKING:
    from classwise._results.comparison import PairComparison

# A class has enough rows when the interval of its recall has this half-width.
WANTED_HALF_WIDTH = 0.1


def named(classes: Classes, code: int) -> str:
    """Name a class in a sentence. A word is quoted, and a number gets "class" before it."""
    name = visible(shorten(classes.names[code], 40))
    return f"class {name}" if name.lstrip("-").replace(".", "").isdigit() else f'"{name}"'


def titled(of: Measure, code: int, classes: Classes) -> str:
    """Name a figure in a sentence, such as `macro F1` or `recall of "cat"`."""
    return f"{of.title} of {named(classes, code)}" if of.per_class else of.title


def always(classes: Classes, code: int) -> str:
    """A constant answer, in words."""
    is_class = code < len(classes)
    return f"always answering {named(classes, code)}" if is_class else "always abstaining"


def all_named(classes: Classes, codes: Iterable[int]) -> str:
    names = [named(classes, code) for code in codes]
    if len(names) > 1 and all(name.startswith("class ") for name in names):
        return "classes " + listed([name.removeprefix("class ") for name in names])
    return listed(names)


def names_of(classes: Classes, codes: Iterable[int]) -> tuple[str, ...]:
    return tuple(classes.names[code] for code in codes)


def on_average(*reports: Report) -> str:
    """Qualify a count that is a mean over runs. Two reports are a baseline and a candidate."""
    has_runs = [each.run_count > 1 for each in reports]
    whose = "" if all(has_runs) else "baseline's " if has_runs[0] else "candidate's "
    return f" on average over the {whose}runs" if any(has_runs) else ""


def class_mixes(comparison: "PairComparison") -> Floats | None:
    """Return each side's share of rows in each class, or None if a row can have several classes."""
    if comparison.classes.sets is not None:
        return None
    sides = comparison.baseline, comparison.candidate
    return np.array([side.counts.support / side.counts.total for side in sides])


def at_mix(comparison: "PairComparison", of: Measure) -> str:
    """Qualify a figure from `at_same_mix`, if it differs from the figure that was measured."""
    if comparison.is_paired or of.metric.needs != "labels" or of.unaliased.name == "recall":
        return ""
    if (mixes := class_mixes(comparison)) is None:
        return ""
    before, after = mixes
    is_restated = (before * after).any() and not np.allclose(before, after)
    return " at the baseline's class mix" if is_restated else ""


def never_predicted_text(report: Report, codes: Ints) -> str:
    return (
        f"{all_named(report.classes, codes)} {'is' if len(codes) == 1 else 'are'} never "
        f"predicted: 0 of {amount(report.confusion.row_counts.support[codes].sum())} found."
    )


def few_rows_text(report: Report, code: int) -> str:
    rows, recall = report.confusion.row_counts.support[code], report.estimate("recall", code)
    low, high = recall.low, recall.high
    # A recall of 0 or 1 on a few rows is unlikely to last, so use the interval's midpoint.
    needed = rows_to_pin((low + high) / 2, WANTED_HALF_WIDTH, report.level)
    needed = max(needed, int(rows * ((high - low) / 2 / WANTED_HALF_WIDTH) ** 2))
    return (
        f"With {counted(rows, 'row')}, the recall of {named(report.classes, code)} could be "
        f"{low:.2f} to {high:.2f}. About {amount(-(-needed // 10) * 10)} rows would pin it to "
        f"within {WANTED_HALF_WIDTH}."
    )


def about_class(report: Report, finding: Finding, code: int) -> Finding:
    """Reword a finding about several classes with the figures of just one.

    A finding that gives each class its own figure, or is about the whole input, is unchanged.
    """
    name = report.classes.names[code]
    text = _class_text(report, finding.code, code) if finding.classes != (name,) else None
    return replace(finding, classes=(name,), text=text, fact=text) if text else finding


def _class_text(report: Report, kind: str, code: int) -> str | None:
    predicted = report.confusion.row_counts.predicted[code]
    match kind:
        case "few-rows" if report.estimate("recall", code).low >= 0:
            return few_rows_text(report, code)
        # If only some runs never predict the class, the original finding names those runs.
        case "never-predicted" if not predicted:
            return never_predicted_text(report, np.array([code]))
        case "only-predicted":
            return (
                f"{quoted(report.classes.names[code])} is predicted ({counted(predicted, 'row')}"
                f"{on_average(report)}) but never the actual label. Such answers are misses."
            )
        case "try-tuning" if report.classes.sets is None and not predicted:
            auc = report.estimate("auc", code).value
            well = f"well (AUC {auc:.2f})" if auc > 0 else "well"
            return (
                f"The scores rank {named(report.classes, code)} {well}, but it never comes first. "
                "Tuning can find more of it without retraining."
            )
    return None


def group_findings(report: Report, figure: OneFigure | None = None) -> Iterator[Finding]:
    """Report the groups that differ from the other rows, in `figure` or the leading one."""
    if not report.groups:
        return
    of, code = figure or report.group_figures[0]
    differing = [each for each in standings(report, of, code) if each.differs]
    merit = of.metric.merit
    worse = [each for each in differing if merit(each.value) < merit(each.elsewhere)]
    if of.metric.better == "nearer 1":
        how = "further from 1" if worse else "nearer 1"
    else:
        how = "lower" if bool(worse) == (of.metric.better == "higher") else "higher"
    if differing:
        shown = [
            f"{quoted(each.name)} ({each.value:.3f}; elsewhere {each.elsewhere:.3f})"
            for each in worse or differing
        ]
        text = (
            f"{sentence(titled(of, code, report.classes))} is "
            f"{how} in {listed(shown, 4)}, by "
            f"more than chance explains among {len(report.groups):,} groups."
        )
        yield Finding("group-differs", "warning" if worse else "note", (), text)
