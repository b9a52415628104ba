"""Making a failing candidate worse, or removing its rows, turns it into a pass only by chance."""

import numpy as np
import polars as pl
import pytest

import classwise as cw

ROWS, TRIALS = 400, 8
SETTINGS = {
    "plain": {},
    "runs": {"run": "seed"},
    "groups": {"by": "site"},
    "saved": {},
    "saved groups": {"by": "site"},
    "missing wrong": {"missing": "wrong"},
    "missing drop": {"missing": "drop"},
}


@pytest.fixture(autouse=True)
def _in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def predictions(truth, accuracies, rng):
    """A run for each accuracy."""
    ids = np.arange(ROWS)
    runs = [np.where(rng.random(ROWS) < x, truth, (truth + 1) % 3) for x in accuracies]
    return pl.concat(
        pl.DataFrame({"id": ids, "label": truth, "pred": pred, "site": ids % 4, "seed": seed})
        for seed, pred in enumerate(runs)
    )


def damaged(rows, rng):
    """The rows with more wrong answers, with one run ruined, with blanks, and with most removed."""
    ids = rng.permutation(ROWS)
    some, most = (
        pl.col("id").is_in(ids[:count].tolist()) for count in (80, rng.integers(280, 398))
    )
    wrong = (pl.col("label") + 2) % 3
    for spoiled in (some, most & (pl.col("seed") == 0)):
        yield rows.with_columns(pred=pl.when(spoiled).then(wrong).otherwise("pred"))
    is_right = pl.col("pred") == pl.col("label")
    yield rows.with_columns(pred=pl.when(is_right).then("pred"))
    yield rows.filter(~most)


@pytest.mark.parametrize("setting", SETTINGS)
def test_damage_does_not_turn_a_failure_into_a_pass(setting):
    rng, options, passes = np.random.default_rng(0), SETTINGS[setting], []
    runs = 3 if setting == "runs" else 1

    def passed(old, rows):
        try:
            return cw.compare(old, cw.evaluate_table(rows, **options)).check().passed
        except cw.InputError:
            return None

    for _ in range(TRIALS):
        truth = rng.integers(3, size=ROWS)
        old = cw.evaluate_table(predictions(truth, [0.9] * runs, rng), **options)
        if "saved" in setting:
            old.save("old.json")
            old = cw.load("old.json")
        new = predictions(truth, [0.7] * runs, rng)
        assert cw.compare(old, cw.evaluate_table(new, **options)).check().outcome == "failed"
        passes += (passed(old, rows) for rows in damaged(new, rng))
    # More wrong answers must get a verdict. The other kinds of damage may be refused.
    assert None not in passes[::4]
    assert passes.count(True) <= 0.05 * len(passes)
