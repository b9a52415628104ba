"""The uncertainty of a per-class metric, for one model or a difference of two.

A share of hits takes the methods of a proportion. Any other formula takes the delta method.
"""

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._inference.intervals import Uncertainty, normal_quantile, proportion_bounds
from classwise._inference.labels.sample import LabelSample, squared_weights
from classwise._metrics import interval_constants as constants
from classwise._metrics.kinds import PerClass, Ratio, from_outcomes, outcomes

# The outcome of the same row under the opposite prediction: TP and FN swap, as do FP and TN.
_OPPOSITE = [1, 0, 3, 2]


def class_bounds(metric: PerClass, sample: LabelSample) -> tuple[Floats, Floats]:
    if metric.share is not None:
        return _share_bounds(metric, metric.share, sample)
    value = metric.formula(sample.models[0].counts).value
    return _delta(metric, sample).bounds(value, sample.level)


def class_difference(metric: PerClass, sample: LabelSample) -> Uncertainty:
    """The uncertainty of a change, with half a pseudo-row that only each model gets right."""
    if metric.share is not None:
        return _share_difference(metric, metric.share, sample)
    return _delta_difference(metric, sample)


def _share_bounds(metric: PerClass, row: Ratio, sample: LabelSample) -> tuple[Floats, Floats]:
    """The interval of a proportion on effective hits and misses, mapped back through the odds.

    In F1 a hit weighs 2 and a miss 1, so this is the interval of TP / (TP + FP + FN) mapped to F1.
    Weights of rows are handled alike.
    """
    weight, squares = outcomes(sample.models[0].counts), squared_weights(sample.models[0])
    expected = sample.row_weights
    effect = sample.cluster_effect(metric, sample.level) * sample.strata_effect(metric)

    def effective(worth: Floats) -> tuple[Floats, Floats]:
        """Kish's effective number of rows, and the weight of each."""
        total, heaviest = (worth * weight).sum(0), (worth * expected).max(0)
        # The few rows that were observed may all have been light.
        pseudo = constants.WEIGHT_PSEUDO_ROWS * heaviest
        each = ((worth**2 * squares).sum(0) + pseudo * heaviest) / (total + pseudo)
        return total / each / effect, each

    (hits, hit), (misses, miss) = (
        effective(row.numerator),
        effective(row.denominator - row.numerator),
    )
    low, high = proportion_bounds(hits, hits + misses, sample.level)
    return low * hit / (low * hit + (1 - low) * miss), high * hit / (high * hit + (1 - high) * miss)


def _share_difference(metric: PerClass, row: Ratio, sample: LabelSample) -> Uncertainty:
    """The delta method for a ratio. For recall, this follows Agresti and Min (2005)."""
    domains, weight = sample.domains, sample.pseudo_weights
    wholes = [metric.formula(model.counts) for model in sample.models]
    units = [metric.formula(counts) for counts in sample.by_domain]
    # The pseudo-row is shared among the outcomes by how much each would move the difference.
    common = divide(
        wholes[0].numerator + wholes[1].numerator, wholes[0].denominator + wholes[1].denominator
    )
    residual = weight * (row.numerator - common * row.denominator)
    pull = (residual - residual[_OPPOSITE]) ** 2
    rows = divide(pull, pull.sum(0))

    def influence(unit: Ratio, share: Floats, denominator: Floats) -> Floats:
        # A unit pulls the ratio towards itself, in proportion to its part of the denominator. This
        # is Bell and McCaffrey's (2002) correction, which is Bessel's for equal units.
        denominator = denominator[domains.code]
        scale = np.sqrt(denominator * np.maximum(denominator - unit.denominator, unit.denominator))
        return divide(unit.numerator - share[domains.code] * unit.denominator, scale)

    shifts, observed, pseudo, unadjusted = [], [], [], []
    for whole, unit in zip(wholes, units, strict=True):
        value, denominator = (
            whole.value,
            whole.denominator + (rows * weight * row.denominator).sum(0),
        )
        share = divide(whole.numerator + (rows * weight * row.numerator).sum(0), denominator)
        shifts.append(share - value)
        observed.append(influence(unit, share, denominator))
        unadjusted.append(influence(unit, value, whole.denominator))
        pseudo.append(divide(weight * (row.numerator - share * row.denominator), denominator))
    pseudo_variance = (rows * (pseudo[1][_OPPOSITE] - pseudo[0]) ** 2).sum(0)
    if sample.may_miss_heavy_rows:
        # One row that outweighs the whole denominator would overturn the ratio, which the delta
        # method cannot show.
        excess = [np.maximum(sample.row_weights - each.denominator, 0) for each in wholes]
        upsets = [
            divide(
                more * (row.numerator - each.value * row.denominator),
                each.denominator + more * row.denominator,
            )
            for each, more in zip(wholes, excess, strict=True)
        ]
        pseudo_variance = np.maximum(pseudo_variance, np.square(upsets).max((0, 1)))
    return Uncertainty(
        shift=shifts[1] - shifts[0],
        observed=domains.variance(observed[1] - observed[0]),
        pseudo=pseudo_variance,
        df=domains.df(units[0].denominator + units[1].denominator),
        unadjusted=domains.variance(unadjusted[1] - unadjusted[0]),
    )


def _delta(metric: PerClass, sample: LabelSample) -> Uncertainty:
    """The delta method after adding z² / 4 rows, about one, of each outcome.

    For Youden's J this is the interval of Agresti and Caffo (2000) for two proportions.
    """
    rows, table = normal_quantile(sample.level) ** 2 / 4, outcomes(sample.models[0].counts)
    added = rows * sample.pseudo_weights
    adjusted = table + added
    pseudo = _influence(metric, adjusted[:, None], np.eye(4)[..., None] * added)
    observed = _unit_influence(metric, adjusted, sample, 0)
    return Uncertainty(
        shift=_step(metric, table, added),
        observed=sample.domains.variance(observed),
        pseudo=(pseudo**2).sum(0) / rows,
        df=_df(sample),
    )


def _delta_difference(metric: PerClass, sample: LabelSample) -> Uncertainty:
    tables = [outcomes(model.counts) for model in sample.models]
    one_of_each = np.eye(4)[..., None] * sample.pseudo_weights
    old, new = (_step(metric, table[:, None], one_of_each) for table in tables)
    # The pseudo-row is shared among the outcomes by how much each would move the difference.
    steps = new[_OPPOSITE] - old
    # Half of it is right only under the baseline, whose outcome is then TP or TN.
    halves = [steps[[0, 3]], steps[[1, 2]]]
    shift, pseudo = sum(split_pseudo_row(half) for half in halves) / np.array(2)
    old, new = (_unit_influence(metric, table, sample, at) for at, table in enumerate(tables))
    observed = sample.domains.variance(new - old)
    return Uncertainty(shift, observed, pseudo, _df(sample), observed)


def split_pseudo_row(steps: Floats) -> Floats:
    """The mean step and mean squared step of a pseudo-row that is split by squared step."""
    squares = steps**2
    total = squares.sum(0)
    shares = squares / np.where(total > 0, total, 1)
    return np.array([(shares * steps).sum(0), (shares * squares).sum(0)])


def _unit_influence(metric: PerClass, table: Floats, sample: LabelSample, model: int) -> Floats:
    return _influence(metric, table[:, sample.domains.code], outcomes(sample.by_domain[model]))


def _influence(metric: PerClass, table: Floats, part: Floats) -> Floats:
    """The influence of a part of the counts, by a finite difference over half of it.

    That lies midway between the derivative and the jackknife. It gives Bessel's correction, and
    never empties a count.
    """
    return -2 * _step(metric, table, -part / 2)


def _step(metric: PerClass, table: Floats, change: Floats) -> Floats:
    """How far a change of the outcomes moves the metric; 0 where that is undefined."""
    before, after = (metric.formula(from_outcomes(x)).value for x in (table, table + change))
    return np.nan_to_num(after - before)


def _df(sample: LabelSample) -> Floats | None:
    """The degrees of freedom of the positives or the negatives, whichever has fewer clusters."""
    counts = sample.by_domain[0]
    positives, negatives = map(sample.domains.df, (counts.support, counts.known - counts.support))
    return None if positives is None or negatives is None else np.minimum(positives, negatives)
