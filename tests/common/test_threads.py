"""The threads outlast a call, which must hang neither nested work nor a forked child."""

import multiprocessing

import numpy as np
import pytest

import classwise as cw
from classwise._common import arrays
from classwise._common.arrays import threaded

LARGE = 1 << 30


def check_nested_work():
    def row(first):
        return threaded(lambda second: first * second, range(9), LARGE)

    assert threaded(row, range(9), LARGE) == [[a * b for b in range(9)] for a in range(9)]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
def test_nested_work_here_and_then_in_a_forked_child():
    check_nested_work()
    child = multiprocessing.get_context("fork").Process(target=check_nested_work, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_an_error_reaches_the_caller_whichever_thread_meets_it():
    for wrong in range(6):
        with pytest.raises(ZeroDivisionError):
            threaded(lambda item: 1 / item, [item - wrong for item in range(6)], LARGE)


def test_a_large_comparison_is_the_same_on_one_thread_as_on_several(monkeypatch):
    random = np.random.default_rng(0)
    truth = random.integers(40, size=14_000)
    models = random.normal(2 * np.eye(40)[truth], size=(2, len(truth), 40))

    def documents(cores):
        monkeypatch.setattr(arrays, "_cores", lambda: cores)
        sides = [cw.evaluate(truth, scores=each, score_kind="logit") for each in models]
        return sides[0].to_dict(), cw.compare(*sides).to_dict()

    assert documents(2) == documents(1)
