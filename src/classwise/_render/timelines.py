"""Figures over the periods of a log, as both a page and a plot draw them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from classwise._common.arrays import Floats
from classwise._common.words import sentence
from classwise._render.curves import class_colour
from classwise._results.monitoring import Figures, Monitored, figure_in
from classwise._results.selection import title_of

MEASURED, ESTIMATED = "#2b7bc9", "#d99100"
_MOST_CLASSES = 6


@dataclass(frozen=True)
class Series:
    label: str
    # A measured figure is a dot with its interval, and an estimated one a bare range.
    kind: Literal["measured", "estimated", "share"]
    colour: str
    # The value, the low bound and the high bound of each period. NaN is a gap.
    points: Floats
    baseline: float = math.nan


@dataclass(frozen=True)
class Timeline:
    title: str
    names: Sequence[str]
    series: Sequence[Series]
    # The places of the periods that have an alarm, and of those that are short.
    alarmed: Sequence[int]
    short: Sequence[int]

    @property
    def ticks(self) -> Floats:
        """Round values, the first and the last of which enclose everything that is drawn."""
        drawn = np.concatenate([np.append(each.points, each.baseline) for each in self.series])
        low, high = drawn[np.isfinite(drawn)].min(), drawn[np.isfinite(drawn)].max()
        least = max(high - low, 0.02) / 5
        steps = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
        step = steps[steps >= least][0]
        last = math.ceil(high / step - 1e-9)
        return np.arange(min(math.floor(low / step + 1e-9), last - 1), last + 1) * float(step)

    def named_places(self, letters: int) -> list[int]:
        """The periods to name on an axis with room for so many letters. The latest is one."""
        most = max(letters // (min(max(map(len, self.names)), 20) + 3), 1)
        return list(range(len(self.names) - 1, -1, -math.ceil(len(self.names) / most)))[::-1]


def shown_metrics(found: Monitored) -> list[str]:
    """The leading figure, and then the other overall ones."""
    every = (x for each in found.periods for x in (each.measured, each.estimated) if x)
    names = dict.fromkeys([found.metric, *(name for each in every for name in each.overall)])
    return [name for name in names if name != "answer_rate" or name == found.metric]


def has_unanswered(found: Monitored) -> bool:
    rates = (each.answer_rate for each in (found.baseline, *found.periods))
    return any(rate is not None and rate < 1 for rate in rates)


def timelines(found: Monitored) -> Iterator[Timeline]:
    """The leading figure comes first, and the predicted shares second."""
    first, *others = (figure_timeline(found, name) for name in shown_metrics(found))
    yield from filter(None, [first, share_timeline(found), *others])
    if has_unanswered(found):
        points = _unbounded([each.answer_rate for each in found.periods])
        baseline = found.baseline.answer_rate or math.nan
        yield _timeline(
            found, "Answer rate", [Series("answered", "share", MEASURED, points, baseline)]
        )


def figure_timeline(found: Monitored, metric: str) -> Timeline | None:
    def points(figures: Sequence[Figures | None]) -> Floats:
        each = (figure_in(x, metric) for x in figures)
        return np.array([[math.nan] * 3 if x is None else [x.value, x.low, x.high] for x in each])

    baseline = points([found.baseline.measured])[0, 0]
    estimated = points([each.estimated for each in found.periods])
    measured = points([each.measured for each in found.periods])
    series = [
        Series("estimated without labels", "estimated", ESTIMATED, estimated, baseline),
        Series("measured on labels", "measured", MEASURED, measured, baseline),
    ]
    series = [each for each in series if np.isfinite(each.points).any()]
    return _timeline(found, sentence(title_of(metric)), series) if series else None


def share_timeline(found: Monitored) -> Timeline:
    """With many classes, those whose share was ever furthest from the baseline's."""
    before = np.array([found.baseline.shares.get(name, 0) for name in found.classes], float)
    shares = np.array(
        [
            [x.shares.get(name, 0) if x.rows else math.nan for name in found.classes]
            for x in found.periods
        ],
        float,
    )
    moves = np.nan_to_num(abs(shares - before)).max(0)
    codes = sorted(np.argsort(-moves, kind="stable")[:_MOST_CLASSES].tolist())
    series = [
        Series(
            found.classes[code],
            "share",
            class_colour(at),
            _unbounded(shares[:, code].tolist()),
            before[code],
        )
        for at, code in enumerate(codes)
    ]
    some = f": the {len(codes)} that moved most" if len(codes) < len(found.classes) else ""
    return _timeline(found, f"Predicted share of each class{some}", series)


def _unbounded(values: Sequence[float | None]) -> Floats:
    return np.array([[value, None, None] for value in values], float)


def _timeline(found: Monitored, title: str, series: Sequence[Series]) -> Timeline:
    return Timeline(
        title,
        [each.name for each in found.periods],
        series,
        [at for at, each in enumerate(found.periods) if each.alarms],
        [at for at, each in enumerate(found.periods) if each.is_short],
    )
