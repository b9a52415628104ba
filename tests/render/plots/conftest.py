import numpy as np
import pytest
from matplotlib import pyplot
from support import EXAMPLES

import classwise as cw


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="session")
def digits():
    return cw.evaluate_table(EXAMPLES / "digits_a.csv")


@pytest.fixture(scope="session")
def imbalanced():
    return cw.evaluate_table(EXAMPLES / "imbalanced.csv")


@pytest.fixture(scope="session")
def evaluated():
    """Evaluates seeded logits for the given labels. Earlier classes are harder."""

    def evaluate(labels, rows_each=30, seed=0, **options):
        size = len(labels)
        truth = np.arange(size).repeat(rows_each)
        scores = np.random.default_rng(seed).normal(size=(len(truth), size))
        scores[np.arange(len(truth)), truth] += 1 + 3 * truth / size
        actual = [labels[code] for code in truth]
        return cw.evaluate(actual, scores=scores, classes=labels, score_kind="logit", **options)

    return evaluate
