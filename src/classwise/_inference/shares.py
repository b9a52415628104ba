"""The uncertainty of a per-class metric, for one model or a difference of two."""

import numpy as np

from classwise._common.arrays import Floats
from classwise._inference.proportions import proportion_bounds
from classwise._inference.sample import ONE_OF_EACH, Sample, outcomes
from classwise._inference.spread import Spread
from classwise._metrics.label_kinds import PerClass

T = dict(m=1.0, c=1.0, f=0.5)


def share_bounds(metric: PerClass, sample: Sample) -> tuple[Floats, Floats]:
    """The interval of a proportion on effective hits and misses, mapped back through the odds.

    In F1 a hit weighs 2 and a miss 1, so this is the interval of TP / (TP + FP + FN) mapped to F1.
    Weights of rows are handled alike.
    """
    row = metric.formula(ONE_OF_EACH)
    weight, unseen = outcomes(sample.models[0].counts), sample.row_weights.repeat(2, 0)
    effect = sample.design_effect(metric) if sample.clustered else 1

    def effective(worth: Floats) -> tuple[Floats, Floats]:
        """A number of equal rows, and what each is worth."""
        total, heaviest = (worth * weight).sum(0), (worth * unseen).max(0)
        # One imagined row, because the few that were seen may all have been light.
        each = ((worth**2 * sample.squares).sum(0) + heaviest**2) / (total + heaviest)
        return total / each / effect, each

    (hits, hit), (misses, miss) = effective(row.top), effective(row.bottom - row.top)
    low, high = proportion_bounds(hits, hits + misses, sample.level)
    return low * hit / (low * hit + (1 - low) * miss), high * hit / (high * hit + (1 - high) * miss)


def share_difference(metric: PerClass, sample: Sample) -> Spread:
    """The delta method, after adding rows on which the models disagree (Bonett and Price, 2012)."""
    parts, row = sample.units.all_parts, metric.formula(ONE_OF_EACH)
    # Each imagined row is one outcome for the baseline, and its opposite for the candidate.
    grain, opposite = sample.grain.repeat(2, 0), [1, 0, 3, 2]
    touched = np.count_nonzero(row.bottom + row.bottom[opposite])
    rows = T["m"] if touched == 2 else T["f"]
    shifts, seen, imagined, bottoms = [], [], [], []
    for model, counts in zip(sample.models, parts.counts, strict=True):
        whole, part = metric.formula(model.counts), metric.formula(counts)
        bottom = whole.bottom + rows * (row.bottom * grain).sum(0)
        share = (whole.top + rows * (row.top * grain).sum(0)) / bottom
        shifts.append(share - whole.value)
        seen.append((part.top - share[parts.code] * part.bottom) / bottom[parts.code])
        imagined.append(grain * (row.top - share * row.bottom) / bottom)
        bottoms.append(part.bottom)
    variance, freedom = parts.by_class((seen[1] - seen[0]) ** 2), None
    if sample.clustered:
        freedom = np.maximum(sample.clusters_behind(bottoms[0] + bottoms[1]) - 1, 1)
        variance *= 1 + 1 / freedom
    extra = rows * ((imagined[1][opposite] - imagined[0]) ** 2).sum(0)
    return Spread(shifts[1] - shifts[0], variance, extra, freedom)
