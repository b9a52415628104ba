"""The intervals of many small samples at once, such as a comparison's groups or a ranking's pairs.

On a small sample, NumPy's overhead is nearly all the time. So the samples become the blocks of one,
each with its own copy of the classes. A figure that ignores true negatives cannot see the other
blocks' rows, and gets the interval that it would get alone.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from classwise._common.arrays import spans
from classwise._inference.analysis import Bounds, change_of, fitted
from classwise._inference.labels.analysis import LabelAnalysis, PairedLabelAnalysis
from classwise._inference.labels.jackknife import (
    Jackknife,
    counts_by_block,
    ignores_negatives,
    is_macro_share,
)
from classwise._inference.labels.sample import LabelSample, are_plain_rows
from classwise._metrics.kinds import Balanced, PerClass
from classwise._metrics.label_values import label_value
from classwise._metrics.per_class import recall
from classwise._metrics.registry import Measure
from classwise._tally.counts.confusion import Cells, Confusion, PairedConfusion
from classwise._tally.labels.classes import Classes

# The cells and classes that are worked on at a time, which fit the processor's cache.
_AT_ONCE = 1 << 14
_KEYS = {"actual", "predicted", "baseline", "candidate"}


def bounds_of_each(
    samples: Sequence[tuple[Confusion | PairedConfusion, Classes] | None], level: float, of: Measure
) -> dict[int, Bounds]:
    """By their places, the bounds of those samples that can be blocks, if the measure allows.

    The samples are all of one model or all of two.
    """
    alike: dict[Classes, dict[int, Cells]] = {}
    for at, sample in enumerate(samples if _suits(of) else ()):
        if sample is not None and is_plain(*sample):
            alike.setdefault(replace(sample[1], costs=None), {})[at] = sample[0].cells
    found: dict[int, Bounds] = {}
    for classes, cells in alike.items():
        places, size = list(cells), len(classes) + sum(map(len, cells.values())) // len(cells)
        for some in (places[part] for part in spans(len(places), _AT_ONCE // size)):
            if len(some) > 1:
                bounds = _bounds([cells[at] for at in some], classes, level, of)
                found.update(zip(some, _split(bounds, len(some)), strict=True))
    return found


def _suits(of: Measure) -> bool:
    metric = of.metric
    if not isinstance(metric, PerClass | Balanced) or metric.pseudo_count:
        return of.name == "accuracy"
    return is_macro_share(of) or (
        of.per_class and isinstance(metric, PerClass) and ignores_negatives(metric)
    )


def is_plain(confusion: Confusion | PairedConfusion, classes: Classes) -> bool:
    """Whether the rows have one label each, and are independent and of equal weight."""
    cells = confusion.cells
    has_plain_keys = classes.sets is None and cells.keys.keys() <= _KEYS
    return has_plain_keys and not confusion.weighted and are_plain_rows(cells)


def _bounds(parts: Sequence[Cells], classes: Classes, level: float, of: Measure) -> Bounds:
    blocks, width = len(parts), len(classes)
    block = np.repeat(np.arange(blocks), [*map(len, parts)])
    keys = {name: np.concatenate([x.keys[name] for x in parts]) for name in parts[0].keys}
    if of.name == "accuracy":
        # Accuracy is the recall of a single class, in which a mistake is no answer.
        keys = {name: key != keys["actual"] for name, key in keys.items()}
        of, width = Measure(recall), 1
    size, rows = blocks * width, np.concatenate([each.rows for each in parts])
    keys = {name: np.where(key < width, block * width + key, size) for name, key in keys.items()}
    cells, copies = Cells(keys, rows, rows, rows).regrouped(keys), Classes(tuple(range(size)))
    if "predicted" in keys:
        models = [Confusion(cells, size)]
        if of.per_class:
            return LabelAnalysis(models[0], copies, level).bounds(of)
    else:
        paired = PairedConfusion(cells, size)
        if of.per_class:
            return PairedLabelAnalysis(paired, copies, level).bounds(of)
        models = [paired.baseline, paired.candidate]
    # The average of a block may run over no class, and then has no value.
    with np.errstate(divide="ignore", invalid="ignore"):
        return _of_average(LabelSample(models, level, blocks), classes, of)


def _of_average(sample: LabelSample, classes: Classes, of: Measure) -> Bounds:
    values = [
        label_value(of, counts_by_block(sample, at), classes) for at in range(len(sample.models))
    ]
    jackknife = Jackknife(sample, classes)
    if len(values) == 1:
        return fitted(*jackknife.of_value(of).bounds(values[0], sample.level), values[0], (0, 1))
    change, found = change_of(*values), jackknife.of_difference(of)
    bounds = fitted(
        *found.difference_bounds(change, sample.level, equal_rows=True), change, (-1, 1)
    )
    variance = np.where(np.isnan(change), np.nan, found.unadjusted)
    return replace(bounds, p=np.where(change == 0, 1, found.p(change)), variance=variance)


def _split(bounds: Bounds, blocks: int) -> list[Bounds]:
    lines = {key: x.reshape(blocks, -1) for key, x in vars(bounds).items() if x is not None}
    return [Bounds(**{key: x[at] for key, x in lines.items()}) for at in range(blocks)]
