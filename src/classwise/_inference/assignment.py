"""Test whether the predicted labels are a permutation of the classes, as after a mix-up."""

import math

import numpy as np

from classwise._common.arrays import Floats, Ints, divide, sum_by
from classwise._inference.design import SamplingDesign
from classwise._tally.counts.confusion import Cells, Confusion

# Minus the logarithm of the false alarm rate, which is one in a thousand.
_LOG_ALPHA = math.log(1000)
# A smaller rise in the mean recall of the classes concerned is no sign of a mix-up.
_LEAST_GAIN = 0.1


def better_matching(confusion: Confusion) -> Ints | None:
    """The class that each predicted label seems to stand for, or None if none is mixed up.

    The matching is the assignment that gets the most rows right. Each of its cycles is tested
    apart, since a model may have only some of its classes in the wrong order.
    """
    size, cells = confusion.size, _independent_rows(confusion)
    actual, predicted = cells.keys["actual"], cells.keys["predicted"]
    right = sum_by(predicted, cells.rows * (actual == predicted), size)
    if np.maximum(cells.rows - right[predicted], 0).sum() * math.log(2) < _LOG_ALPHA:
        return None
    best, cycle = _assignment(cells, size)
    is_moved, is_kept = best != np.arange(size), np.zeros(size, bool)
    gain = sum_by(cycle[predicted], cells.rows * (best[predicted] == actual), size)
    for each in np.unique(cycle[is_moved & (gain[cycle] * math.log(2) > _LOG_ALPHA)]):
        is_kept |= (cycle == each) & _is_beyond_chance(cells, best, np.flatnonzero(cycle == each))
    # Cycles that are not significant one by one may be significant together.
    rest = np.flatnonzero(is_moved & ~is_kept)
    is_kept[rest] = len(rest) > 0 and _is_beyond_chance(cells, best, rest)
    return np.where(is_kept, best, np.arange(size)) if is_kept.any() else None


def _independent_rows(confusion: Confusion) -> Cells:
    """The answered cells, in which a unit counts as at most one row of each class."""
    design, cells = SamplingDesign(confusion.cells), confusion.matrix_cells
    if not design.is_simple:
        rows = design.independent_rows(confusion.actual, confusion.size)
        cells = Cells(confusion.cells.keys, rows, rows, rows).over("actual", "predicted")
    return cells[cells.keys["predicted"] < confusion.size]


def _assignment(cells: Cells, size: int) -> tuple[Ints, Ints]:
    """The best permutation (Jonker and Volgenant, 1987), and the cycle that each class is in."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching

    actual, predicted, codes = cells.keys["actual"], cells.keys["predicted"], np.arange(size)
    # Single rows prove nothing, and are most of the cells of a weak model with many classes.
    (used,) = ((cells.rows >= 2) | (actual == predicted)).nonzero()
    # The solver is faster on whole numbers. A tie favours the identity.
    worth = 2 * np.ceil(cells.rows[used] * min(8, 1e6 / cells.rows.max())) + 1
    worth += actual[used] == predicted[used]
    # An extra column for each predicted label lets it stay unmatched.
    edges = np.append(predicted[used], codes), np.append(actual[used], size + codes)
    graph = csr_array(
        (np.append(worth, np.ones(size)), np.array(edges, np.int32)), (size, 2 * size)
    )
    best = min_weight_full_bipartite_matching(graph, maximize=True)[1].astype(np.intp)
    is_matched = best < size
    links = np.array([codes[is_matched], best[is_matched]], np.int32)
    cycle = connected_components(csr_array((np.ones(links.shape[1]), links), (size, size)))[1]
    # An open chain leaves one label and one class unmatched. Matching those makes it a cycle.
    start = np.zeros(size, np.intp)
    left_over = np.setdiff1d(codes, best)
    start[cycle[left_over]] = left_over
    return np.where(is_matched, best, start[cycle]), cycle


def _is_beyond_chance(cells: Cells, best: Ints, codes: Ints) -> bool:
    """Two likelihood-ratio tests, with a Bonferroni correction for choosing the best matching.

    The matching must get more rows right. The predictions must also be associated with these
    classes, since renaming alone can raise the accuracy of guesses that favour a rare class.
    """
    actual, predicted, size = cells.keys["actual"], cells.keys["predicted"], len(best)
    support, is_answer = sum_by(actual, cells.rows, size), np.isin(predicted, codes)
    now, then = (
        sum_by(actual, cells.rows * (is_answer & (said == actual)), size)[codes]
        for said in (predicted, best[predicted])
    )
    rises = divide(then - now, support[codes])[support[codes] > 0]
    if not rises.sum() > _LEAST_GAIN * len(rises):
        return False
    selection = _LOG_ALPHA + math.log(size)
    gain = _log_likelihood_ratio(then.sum(), then.sum() + now.sum(), 0.5)
    # Predicted labels that are never actual labels are tested against all the rows.
    is_rivalry = support[predicted[is_answer]].any()
    among = cells.rows * (is_answer & np.isin(actual, codes) if is_rivalry else 1)
    answers = sum_by(best[predicted], among, size)[codes] / among.sum()
    link = _log_likelihood_ratio(then, sum_by(actual, among, size)[codes], answers)
    matchings = math.lgamma(size + 1) - math.lgamma(size - len(codes) + 1)
    return bool(
        gain > selection + (len(codes) - 2) * math.log(2)
        and link > _LOG_ALPHA + matchings + len(codes) / 2
    )


def _log_likelihood_ratio(hits: Floats, trials: Floats, chance: Floats | float) -> float:
    """The one-sided binomial log-likelihood ratio, summed over counts above their expectation."""
    from scipy.special import rel_entr

    ratio = rel_entr(hits, trials * chance) + rel_entr(
        np.maximum(trials - hits, 0), trials * (1 - chance)
    )
    return float(np.sum(ratio, where=(hits > trials * chance) & (chance < 1)))
