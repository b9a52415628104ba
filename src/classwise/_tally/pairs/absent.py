"""Stand in for the rows that one model lacks, with what the other knows of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from classwise._common.arrays import Ints
from classwise._tally.rows import LEFT_OUT, Rows, no_score


@dataclass(frozen=True)
class Half:
    """One model's side of a join."""

    rows: Rows
    # For each pair its row here, or -1.
    places: Ints
    # The name of each cluster code.
    clusters: Sequence[str]


def filled(own: Half, other: Half, no_answer: int, *, as_miss: bool) -> Rows:
    """A row for each pair. One that only the other has is unanswered, or else left out."""
    taken, is_absent = own.rows[own.places], own.places < 0
    if not is_absent.any():
        return taken
    theirs = other.rows[other.places]
    is_kept = (taken.actual != LEFT_OUT) & (theirs.actual != LEFT_OUT)
    (shared,) = (is_kept & ~is_absent & (other.places >= 0)).nonzero()
    taken.actual[is_absent] = theirs.actual[is_absent] if as_miss else LEFT_OUT
    taken.predicted[is_absent] = no_answer
    for role in ("count", "weight"):
        mine, given = getattr(taken.weights, role), getattr(theirs.weights, role)
        if mine is not None:
            given = np.ones(len(mine)) if given is None else given
            # The two sides' weights may be on different scales.
            scale = mine[shared[0]] / given[shared[0]] if role == "weight" and len(shared) else 1
            mine[is_absent] = scale * given[is_absent]
    if taken.cluster is not None:
        cluster = taken.cluster.astype(np.intp)
        if theirs.cluster is None:
            cluster[is_absent] = len(own.clusters) + np.arange(is_absent.sum())
        else:
            codes = _cluster_codes(own, other, cluster[shared], theirs.cluster[shared])
            cluster[is_absent] = codes[theirs.cluster[is_absent]]
        taken = replace(taken, cluster=cluster)
    if taken.confidence is not None:
        taken.confidence[is_absent] = 0
    if (scores := taken.scores) is not None:
        scores.values[is_absent] = no_score(scores.scoring, scores.values.shape[1])
    return taken


def _cluster_codes(own: Half, other: Half, ours: Ints, theirs: Ints) -> Ints:
    """Our code for each of the other's clusters, given both codes of the rows that are shared."""
    new = len(own.clusters) + np.arange(len(other.clusters))
    known = {name: code for code, name in enumerate(own.clusters)}
    by_name = np.array(list(map(known.get, other.clusters, new.tolist())))
    if (by_name[theirs] == ours).all():
        return by_name
    # The two name their clusters differently, so only shared rows can link them.
    new[theirs] = ours
    return new
