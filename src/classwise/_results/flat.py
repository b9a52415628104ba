"""A report's figures under keys that experiment trackers accept."""

import math
import re
from collections.abc import Sequence
from zlib import crc32

from classwise._results.report import Report

# MLflow takes more, but Weights & Biases sorts and filters only by keys of these characters.
_UNSAFE = re.compile(r"[^A-Za-z0-9_]+")
_LONGEST_NAME = 100


def flat_figures(report: Report, prefix: str, *, intervals: bool) -> dict[str, float]:
    names = _safe_names(report.classes.names)
    figures: dict[str, float] = {}
    for measure in report.selection.all:
        columns = {"": report.values(measure).value}
        if intervals:
            columns |= {"_low": report.bounds(measure).low, "_high": report.bounds(measure).high}
        for suffix, column in columns.items():
            key = prefix + _UNSAFE.sub("_", measure.name) + suffix
            keys = [f"{key}__{name}" for name in names] if measure.per_class else [key]
            figures |= dict(zip(keys, column.tolist(), strict=True))
    return {key: value for key, value in figures.items() if math.isfinite(value)}


def trainer_figures(report: Report) -> dict[str, float]:
    """Under keys that end in "loss" if, and only if, the figure is better when lower."""
    lower = {_UNSAFE.sub("_", m.name) for m in report.selection.all if m.metric.better == "lower"}

    def renamed(key: str) -> str:
        is_lower = key.partition("__")[0] in lower
        return (
            key if is_lower == key.endswith("loss") else key + ("_loss" if is_lower else "_score")
        )

    figures = flat_figures(report, "", intervals=False)
    at_one = {m.name for m in report.selection.all if m.metric.better == "nearer 1"}
    # A trainer can only raise or lower a figure, so one that is best at 1 gives its distance.
    distances = {key: abs(x - 1) for key, x in figures.items() if key.partition("__")[0] in at_one}
    return {renamed(key): x for key, x in figures.items() if key not in distances} | {
        f"{key}_distance_loss": x for key, x in distances.items()
    }


def _safe_names(names: Sequence[str]) -> list[str]:
    """A name that had to change carries a checksum, so that keys are distinct and stay the same."""
    safe = [_UNSAFE.sub("_", name)[:_LONGEST_NAME] for name in names]
    return [
        new if new == old else f"{new.strip('_')}_{crc32(old.encode(errors='replace')):08x}"
        for old, new in zip(names, safe, strict=True)
    ]
