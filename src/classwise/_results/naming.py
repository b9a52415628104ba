"""How sentences name classes, and say what their figures rest on."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from classwise._common.words import listed, shorten, visible
from classwise._metrics.registry import Measure
from classwise._results.report import Report
from classwise._tally.labels.classes import Classes

if TYPE_CHECKING:
    from classwise._results.comparison import PairComparison


def named(classes: Classes, code: int) -> str:
    """A bare number would read as a count, so it is called a class."""
    name = visible(shorten(classes.names[code], 40))
    return f"class {name}" if name.lstrip("-").replace(".", "").isdigit() else name


def all_named(classes: Classes, codes: Iterable[int]) -> str:
    names = [named(classes, code) for code in codes]
    if len(names) > 1 and all(name.startswith("class ") for name in names):
        return "classes " + listed([name.removeprefix("class ") for name in names])
    return listed(names)


def names_of(classes: Classes, codes: Iterable[int]) -> tuple[str, ...]:
    return tuple(classes.names[code] for code in codes)


def on_average(*reports: Report) -> str:
    """Why a count of rows may be a fraction. Two reports are a baseline and a candidate."""
    has_runs = [each.run_count > 1 for each in reports]
    whose = "" if all(has_runs) else "baseline's " if has_runs[0] else "candidate's "
    return f" on average over the {whose}runs" * any(has_runs)


def at_mix(comparison: "PairComparison", of: Measure) -> str:
    """Words for the figure of `at_same_mix`, where that is not the figure as it was measured."""
    if comparison.is_paired or of.metric.needs != "labels" or of.unaliased.name == "recall":
        return ""
    if comparison.classes.sets is not None:
        return ""
    before, after = (
        side.counts.support / side.counts.total
        for side in (comparison.baseline, comparison.candidate)
    )
    is_restated = (before * after).any() and not np.allclose(before, after)
    return " at the baseline's class mix" if is_restated else ""
