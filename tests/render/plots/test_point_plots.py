"""Gain and decision curves."""

import numpy as np
import pytest
from render.plots.drawn import collisions, legend

import classwise as cw

RISK = np.random.default_rng(0).beta(1, 3, 500)
TRUTH = (np.random.default_rng(1).random(500) < RISK).astype(int)


def test_gain_is_the_share_found_in_the_top_rows():
    ax = cw.evaluate(TRUTH, scores=RISK).plot.gain()
    shares, found = ax.lines[0].get_data()
    expected = np.append(0, TRUTH[np.argsort(-RISK)].cumsum()) / TRUTH.sum()
    np.testing.assert_allclose(
        found, expected[np.floor(shares * 500 + 0.25).astype(int)], atol=0.005
    )
    assert (legend(ax), len(ax.collections), collisions(ax.figure)) == (["1", "chance"], 1, [])


def test_a_decision_curve_stands_beside_flagging_every_row():
    ax = cw.evaluate(TRUTH, scores=RISK).plot.decision()
    cuts, benefit = ax.lines[0].get_data()
    worth = TRUTH - (1 - TRUTH) * (cuts / (1 - cuts))[:, None]
    np.testing.assert_allclose(benefit, (worth * (cuts[:, None] <= RISK)).mean(1), atol=1e-12)
    np.testing.assert_allclose(ax.lines[1].get_ydata(), worth.mean(1), atol=1e-12)
    assert (len(ax.collections), collisions(ax.figure)) == (1, [])


def test_a_decision_curve_needs_probabilities():
    with pytest.raises(cw.InputError, match="not probabilities"):
        cw.evaluate(TRUTH, scores=RISK * 50, score_kind="raw").plot.decision()
