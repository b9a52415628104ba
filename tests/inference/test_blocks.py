"""Samples that are worked on together get the intervals that each gets alone."""

from dataclasses import replace

import numpy as np
import pytest
from inference.labelled import analyse

from classwise._inference.labels.blocks import bounds_of_each
from classwise._inputs.batch import Weights
from classwise._metrics.catalogue import measure
from classwise._tally.counts.confusion import Confusion, PairedConfusion, count_cells
from classwise._tally.labels.classes import Classes

SIZE = 12
NAMES = (
    "accuracy",
    "balanced_accuracy",
    "macro_f1",
    "macro_precision",
    "macro_fnr",
    "recall",
    "f1",
)


def samples(models):
    """Of one row up, with rare and absent classes, blanks, equal models and balanced classes."""
    rng = np.random.default_rng(models)
    truths = [rng.geometric(0.3, rows) % SIZE for rows in (1, 2, 3, 8, 20, 60, 400)]
    for truth in (*truths, np.arange(3 * SIZE) % SIZE, np.zeros(9, int), np.ones(9, int)):
        for errors in (0, 0.4):
            shape = models, len(truth)
            yield (
                truth,
                *np.where(rng.random(shape) < errors, rng.integers(SIZE + 1, size=shape), truth),
            )


def counted(codes):
    roles = ("predicted",) if len(codes) == 2 else ("baseline", "candidate")
    cells = count_cells(dict(zip(("actual", *roles), codes, strict=True)), Weights(None, None))
    return (Confusion if len(codes) == 2 else PairedConfusion)(cells, SIZE)


@pytest.mark.parametrize("models", [1, 2])
@pytest.mark.parametrize("rules", [{}, {"average_over": "seen", "leave_out": frozenset("1")}])
def test_a_block_has_the_bounds_that_it_has_alone(models, rules):
    classes, each = Classes(tuple(range(SIZE)), **rules), list(samples(models))
    analyses = [analyse(*codes, size=SIZE, level=0.9, **rules) for codes in each]
    for of in map(measure, NAMES):
        found = bounds_of_each([(counted(codes), classes) for codes in each], 0.9, of)
        for at, analysis in enumerate(analyses):
            for key, alone in vars(analysis.bounds(of)).items():
                together = getattr(found[at], key)
                assert together == pytest.approx(alone, abs=1e-9, nan_ok=True), (of.name, at, key)


def test_what_depends_on_the_other_blocks_is_left_out():
    classes, (*_, plain) = Classes(tuple(range(SIZE))), map(counted, samples(1))
    clusters = {**plain.cells.keys, "cluster": np.arange(len(plain.cells))}
    others = replace(plain, weighted=True), Confusion(replace(plain.cells, keys=clusters), SIZE)
    given = [(each, classes) for each in (plain, *others, plain)]
    assert list(bounds_of_each([None, *given], 0.95, measure("macro_f1"))) == [1, 4]
    for name in ("kappa", "specificity", "macro_specificity", "weighted_f1", "gmean"):
        assert not bounds_of_each(given, 0.95, measure(name))
