"""How often the default gate stops a worse model, and an equal one: `python -m benchmarks.gate`.

It prints the figures of docs/coverage.md. A model is stopped when the check fails or is
inconclusive.
"""

import argparse
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl

import classwise as cw
from benchmarks.populations import POPULATIONS, PUBLIC, real_populations
from benchmarks.runs import RECIPES, show

DIGITS = Path(__file__).resolve().parents[1] / "examples" / "data" / "digits_runs.csv"
# The cut of each class in Ribeiro et al. (2020).
ECG_THRESHOLDS = (0.124, 0.07, 0.05, 0.278, 0.390, 0.174)
# A worse model is a new run that has lost between these shares of all the rows.
LOSS = 0.05, 0.1


def outcome(baseline, candidate):
    return cw.compare(baseline, candidate).check().outcome


def rates(outcomes):
    outcomes = np.array(outcomes)
    return f"{np.mean(outcomes == 'failed'):.1%}, {np.mean(outcomes != 'passed'):.1%}"


def equal_models(draws):
    """Two models from one population, which agree on half of the rows and are else independent."""
    found, rng = defaultdict(list), np.random.default_rng(0)
    for name, each in (POPULATIONS | real_populations()).items():
        joint = each.against(each, alike=0.5)
        for column, rows in (("own size", each.rows), ("600 rows or more", max(each.rows, 600))):
            if column == "own size" and rows >= 600:
                continue
            for _ in range(draws):
                counts = rng.multinomial(rows, joint.ravel() / joint.sum())
                truth, *answers = np.unravel_index(
                    np.arange(joint.size).repeat(counts), joint.shape
                )
                found[name, column].append(outcome(*(cw.evaluate(truth, x) for x in answers)))
    for (_, column), outcomes in list(found.items()):
        found["all", column] += outcomes
    show({key: rates(each) for key, each in found.items()})


def recipes(rng):
    """For each recipe, a way to draw a test set: the truth, each run's answers, and options."""
    for name, make in RECIPES.items():
        pools = make()
        answers = pools.scores[0].argmax(-1)

        def draw(truth=pools.truth, answers=answers):
            rows = rng.integers(len(truth), size=2000)
            return truth[rows], answers[:, rows], {}

        yield name, draw
    table = pl.read_csv(DIGITS).sort("id")
    for (model,), rows in sorted(table.partition_by("model", as_dict=True).items()):
        runs = rows.partition_by("seed")
        whole = runs[0]["label"].to_numpy(), np.array([x["pred"] for x in runs]), {}
        yield f"digits, {model}", lambda whole=whole: whole
    if PUBLIC.is_dir():
        gold = pl.read_csv(PUBLIC / "ecg" / "gold_standard.csv").to_numpy()
        scores = np.array([np.load(x) for x in sorted((PUBLIC / "ecg" / "seeds").glob("*.npy"))])
        yield "ECG", lambda: (gold, (scores > ECG_THRESHOLDS).astype(int), {"multilabel": True})


def spoiled(truth, answers, rng):
    """The answers with some right ones made wrong."""
    right = np.flatnonzero((truth == answers).reshape(len(truth), -1).all(axis=1))
    rows = rng.choice(right, int(np.ceil(rng.uniform(*LOSS) * len(truth))), replace=False)
    worse = answers.copy()
    if truth.ndim == 1:
        worse[rows] = (truth[rows] + rng.integers(1, truth.max() + 1, len(rows))) % (
            truth.max() + 1
        )
    else:
        worse[rows, rng.integers(truth.shape[1], size=len(rows))] ^= 1
    return worse


def retrained(draws):
    """One new run against a baseline of a few runs, as it is and with some answers spoiled."""
    found, rng = defaultdict(list), np.random.default_rng(1)
    for name, draw in recipes(rng):
        for _ in range(draws):
            truth, answers, options = draw()
            *old, new = answers[rng.permutation(len(answers))[:6]]
            runs = [cw.evaluate(truth, each, **options) for each in old]
            same, worse = (
                cw.evaluate(truth, x, **options) for x in (new, spoiled(truth, new, rng))
            )
            two = cw.evaluate_runs(runs[:2])
            found[name, "retrained, 2 runs"].append(outcome(two, same))
            found[name, "retrained, up to 5"].append(outcome(cw.evaluate_runs(runs), same))
            found[name, "worse, 2 runs"].append(outcome(two, worse))
    for (_, column), outcomes in list(found.items()):
        found["all", column] += outcomes
    show({key: rates(each) for key, each in found.items()})


TABLES = {each.__name__: each for each in (equal_models, retrained)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", choices=TABLES, nargs="+", default=list(TABLES))
    parser.add_argument("--draws", type=int, default=60)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", message=".*Maximum iterations")
    print("Each cell has the share that failed, and the share that was stopped for any reason.")
    for table in arguments.table:
        TABLES[table](arguments.draws)
