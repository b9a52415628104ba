"""The coverage of operating points and of their changes, and their speed on a million rows.

Each population is a set of rows with two models' scores, and test sets are drawn from it. The
second model is the first with noise on its logits. `--data` adds real models' scores.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import softmax
from sklearn.metrics import precision_recall_curve, roc_curve

import classwise as cw
from benchmarks.scored import analyse_pair, rows_of
from benchmarks.timing import best_of
from classwise._metrics.catalogue import measure

POINTS = (
    "precision_at_recall_0.8",
    "recall_at_precision_0.7",
    "recall_at_specificity_0.95",
    "precision_at_top_0.1",
    "recall_at_top_0.1",
    "lift_at_top_0.1",
    "net_benefit_0.2",
)


def simulated(shares, separation, rows=100_000):
    rng = np.random.default_rng(0)
    truth = rng.choice(len(shares), rows, p=shares)
    evidence = rng.normal(size=(rows, len(shares))) + separation * np.eye(len(shares))[truth]
    return truth, separation * evidence + np.log(shares)


def populations(data):
    """Each population's name, truth and logits, and the rows of a test set."""
    yield "one in ten", *simulated([0.9, 0.1], 1.3), 400
    yield "one in three", *simulated([0.67, 0.33], 0.8), 400
    yield "one in twenty", *simulated([0.95, 0.05], 1.3), 4000
    yield "five classes", *simulated([0.4, 0.25, 0.15, 0.1, 0.1], 2), 400
    if data:
        table, names = pl.read_csv(data / "hpc_cv.csv"), ["VF", "F", "M", "L"]
        truth = np.array([names.index(each) for each in table["obs"]])
        yield "hpc_cv", truth, np.log(table[names].to_numpy() + 1e-300), 400
        for name, file, rows in (("agnews", "logprobs", 400), ("cifar10", "logits", 1000)):
            truth, logits = (np.load(data / f"{name}_{x}.npy") for x in ("targets", file))
            yield name, truth.astype(int).ravel(), logits.astype(float), rows


def measured(truth, models, keys):
    """By key: the value and bounds of the first model's figure, and of the change to the second."""
    change, first, second = analyse_pair(*(rows_of(truth, each) for each in models))
    found = {}
    for of in dict.fromkeys(of for of, _ in keys):
        before, after = (side.values(of).value for side in (first, second))
        pairs = (before, first.bounds(of)), (after - before, change.bounds(of))
        found[of] = np.array([(value, bounds.low, bounds.high) for value, bounds in pairs])
    return np.array([found[of][..., code] for of, code in keys])


def coverage(data, draws):
    cases = defaultdict(list)
    for name, truth, logits, rows in populations(data):
        rng, width = np.random.default_rng(1), logits.shape[1]
        noise = rng.normal(size=logits.shape) * 0.4 * (logits - logits.mean(0)).clip(-5, 5).std()
        models = [softmax(each, axis=1) for each in (logits, logits + noise)]
        forms = [("", code) for code in range(width == 2, width)] + [("macro_", 0)] * (width > 2)
        keys = [(measure(prefix + point), code) for point in POINTS for prefix, code in forms]
        true = measured(truth, models, keys)[..., 0]
        samples = rng.integers(len(truth), size=(draws, rows))
        found = np.array([measured(truth[at], [x[at] for x in models], keys) for at in samples])
        value, low, high = np.moveaxis(found, -1, 0)
        covered = np.where(np.isnan(value), np.nan, (low <= true + 1e-9) & (true - 1e-9 <= high))
        for at, side in zip(*np.nonzero(~np.isnan(value + true).all(axis=0)), strict=True):
            ideal = 2 * np.nanquantile(np.abs(value[:, at, side] - true[at, side]), 0.95)
            ratio = np.nanmedian((high - low)[:, at, side]) / ideal if ideal > 1e-9 else np.nan
            kind = ("macro " * bool(keys[at][0].average)) + ("value", "change")[side]
            case = np.nanmean(covered[:, at, side]), ratio, f"{name}, class {keys[at][1]}"
            cases[POINTS[at // len(forms)], kind].append(case)
    print("| Metric | Of | Mean coverage | Lowest | Median width | Lowest case |")
    print("|---|---|---|---|---|---|")
    for (point, kind), found in sorted(cases.items()):
        shares, ratios, names = zip(*found, strict=True)
        figures = f"{np.mean(shares):.1%} | {min(shares):.0%} | {np.nanmedian(ratios):.2f}"
        print(f"| {point} | {kind} | {figures} | {names[np.argmin(shares)]} |")


def speed():
    truth, logits = simulated([0.9, 0.1], 1.3, 1_000_000)
    risk = softmax(logits, axis=1)[:, 1].copy()

    def ours():
        result = cw.evaluate(truth, scores=risk)
        return [result[name, 1].low for name in POINTS[:6]]

    own, _ = best_of(ours)
    peer, _ = best_of(lambda: (precision_recall_curve(truth, risk), roc_curve(truth, risk)))
    print(f"Six points: {own:.3f} s; scikit-learn's curves: {peer:.3f} s; {peer / own:.1f} times")
    return peer / own < 5


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=0, help="test sets from each population")
    parser.add_argument("--data", type=Path, help="the folder of real models' scores")
    given = parser.parse_args()
    raise SystemExit(coverage(given.data, given.draws) if given.draws else speed())
