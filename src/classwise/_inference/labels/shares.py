"""The uncertainty of a per-class metric, for one model or a difference of two."""

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._inference.labels.sample import ONE_OF_EACH, Sample, outcomes, squared_weights
from classwise._inference.proportions import proportion_bounds
from classwise._inference.spread import Spread
from classwise._metrics.label_kinds import PerClass

# For each outcome, the one that the same row has under a model that answers otherwise.
_OPPOSITE = [1, 0, 3, 2]


def share_bounds(metric: PerClass, sample: Sample) -> tuple[Floats, Floats]:
    """The interval of a proportion on effective hits and misses, mapped back through the odds.

    In F1 a hit weighs 2 and a miss 1, so this is the interval of TP / (TP + FP + FN) mapped to F1.
    Weights of rows are handled alike.
    """
    row = metric.formula(ONE_OF_EACH)
    weight, squares = outcomes(sample.models[0].counts), squared_weights(sample.models[0])
    unseen = sample.row_weights.repeat(2, 0)
    effect = sample.design_effect(metric, sample.level) if sample.clustered else 1

    def effective(worth: Floats) -> tuple[Floats, Floats]:
        """A number of equal rows, and what each is worth."""
        total, heaviest = (worth * weight).sum(0), (worth * unseen).max(0)
        # Four imagined rows, because the few that were seen may all have been light.
        each = ((worth**2 * squares).sum(0) + 4 * heaviest**2) / (total + 4 * heaviest)
        return total / each / effect, each

    (hits, hit), (misses, miss) = effective(row.top), effective(row.bottom - row.top)
    low, high = proportion_bounds(hits, hits + misses, sample.level)
    return low * hit / (low * hit + (1 - low) * miss), high * hit / (high * hit + (1 - high) * miss)


def share_difference(metric: PerClass, sample: Sample) -> Spread:
    """The delta method, after adding half a row that only one model gets right, for each model.

    For recall, this is the interval of Agresti and Min (2005).
    """
    parts, row = sample.units.all_parts, metric.formula(ONE_OF_EACH)
    wholes = [metric.formula(model.counts) for model in sample.models]
    grain = sample.grain.repeat(2, 0)
    # The imagined row is shared among the outcomes by how much each would move the difference.
    common = divide(wholes[0].top + wholes[1].top, wholes[0].bottom + wholes[1].bottom)
    residual = grain * (row.top - common * row.bottom)
    pull = (residual - residual[_OPPOSITE]) ** 2
    rows = divide(pull, pull.sum(0))

    shifts, seen, imagined, bottoms, plain = [], [], [], [], []
    for whole, part in zip(wholes, map(metric.formula, parts.counts), strict=True):
        bottom = whole.bottom + (rows * grain * row.bottom).sum(0)
        share = divide(whole.top + (rows * grain * row.top).sum(0), bottom)
        shifts.append(share - whole.value)
        # A unit draws the share towards itself, the more so the more of the bottom it holds.
        scale = np.sqrt(
            bottom[parts.code] * np.maximum(bottom[parts.code] - part.bottom, part.bottom)
        )
        seen.append(divide(part.top - share[parts.code] * part.bottom, scale))
        imagined.append(divide(grain * (row.top - share * row.bottom), bottom))
        bottoms.append(part.bottom)
        own = whole.bottom[parts.code]
        scale = np.sqrt(own * np.maximum(own - part.bottom, part.bottom))
        plain.append(divide(part.top - whole.value[parts.code] * part.bottom, scale))
    return Spread(
        shift=shifts[1] - shifts[0],
        seen=parts.by_class((seen[1] - seen[0]) ** 2),
        imagined=(rows * (imagined[1][_OPPOSITE] - imagined[0]) ** 2).sum(0),
        freedom=sample.freedom(bottoms[0] + bottoms[1]) if sample.clustered else None,
        plain=parts.by_class((plain[1] - plain[0]) ** 2),
    )
