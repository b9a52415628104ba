"""How long tuning takes, and how often its promises hold on new rows. The models are made up.

Run `python -m benchmarks.tuning`. The status is 1 if a figure misses its target.
"""

import argparse
import sys
from functools import partial

import numpy as np
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

import classwise as cw
from benchmarks.timing import best_of

MOST_TIMES_AUC = 20
# The share of rules whose 95% interval must hold, within two standard errors of the simulation.
LEAST_HELD = 0.93
# The median width, over that of the interval that treats the folds' rules as fixed.
MOST_WIDTH = 1.05
NEW_ROWS = 400_000
CLASSES = 5
RARE = CLASSES - 1
# The figure, the goal, the model's skill and the rows to tune on.
CASES = [
    *(("recall", {"recall": {RARE: 0.9}}, 1.5, rows) for rows in (400, 4000)),
    *(("precision", {"precision": {RARE: 0.8}}, 1.5, rows) for rows in (400, 4000)),
    *(("macro_f1", {"maximize": "macro_f1"}, 1.5, rows) for rows in (400, 4000)),
    ("macro_f1", {"maximize": "macro_f1"}, 0, 400),
]
# The classes' shares, the model's skill, the cost of missing the last class, and the rows.
COST_CASES = [
    ((0.98, 0.02), 1.5, 100, 300),
    ((0.9, 0.08, 0.02), 2, 10, 1000),
    ((0.5, 0.3, 0.2), 1.5, 5, 200),
    ((0.5, 0.3, 0.2), 3, 20, 200),
]
# The method, the classes, how many times too large the logits are, and the rows.
CALIBRATION_CASES = [
    ("temperature", 4, 0.5, 300),
    ("temperature", 4, 1.6, 300),
    ("bias", 10, 1, 1000),
    ("bias", 10, 1.6, 1000),
    ("bias", 50, 1, 500),
]


def model(random, rows, classes, skill):
    """The last class is a tenth as common as the first, and the model slights it further."""
    prior = np.geomspace(1, 0.1, classes)
    truth = random.choice(classes, rows, p=prior / prior.sum())
    if not skill:
        return truth, random.dirichlet(np.ones(classes), rows)
    signal = random.normal(size=(rows, classes)) + skill * np.eye(classes)[truth]
    odds = np.exp(skill * signal) * prior**2
    return truth, odds / odds.sum(axis=1, keepdims=True)


def figures(truth, answers):
    found, actual, said = (
        np.bincount(each, minlength=CLASSES) for each in (truth[truth == answers], truth, answers)
    )
    return {
        "recall": found[RARE] / actual[RARE],
        "precision": found[RARE] / max(said[RARE], 1),
        "macro_f1": np.mean(2 * found / (actual + said)),
    }


def is_quick(random):
    truth, scores = model(random, 100_000, 10, 1.5)
    theirs, _ = best_of(roc_auc_score, truth, scores, multi_class="ovr")
    ours, _ = best_of(lambda: cw.evaluate(truth, scores=scores).tune(maximize="macro_f1").to_dict())
    print(
        f"100,000 rows of 10 classes for macro F1: {ours:.2f} s, {ours / theirs:.1f} times "
        f"scikit-learn's AUC ({theirs:.2f} s; at most {MOST_TIMES_AUC} times)\n"
    )
    return ours <= MOST_TIMES_AUC * theirs


def promises_hold(random, trials, figure, goal, skill, rows):
    new_truth, new_scores = model(random, NEW_ROWS, CLASSES, skill)
    results, widths = [], []
    for _ in range(trials):
        truth, scores = model(random, rows, CLASSES, skill)
        tuning = cw.evaluate(truth, scores=scores).tune(**goal)
        document = tuning.to_dict()
        (aim,) = document["aims"]
        new = figures(new_truth, (new_scores * tuning.rule.weights).argmax(axis=1))[figure]
        low, high = np.array([aim["low"], aim["high"]], float)
        results.append((aim["tuned"], aim["value"], new, new < low, new > high))
        folds = cw.evaluate_matrix(document["comparison"]["candidate"]["confusion"], rows="actual")
        fixed = folds[figure if figure == "macro_f1" else (figure, str(RARE))]
        widths.append((high - low, fixed.high - fixed.low))
    tuned, promised, new, below, above = np.mean(results, axis=0)
    width = np.divide(*np.nanmedian(widths, axis=0))
    name = figure if skill else f"{figure}, on noise"
    means = " | ".join(f"{each:.3f}" for each in (tuned, promised, new))
    print(f"| {name} | {rows:,} | {means} | {below:.1%} | {above:.1%} | {width:.2f} |", flush=True)
    return is_enough(1 - below - above, trials) and width <= MOST_WIDTH


def calibrated_model(random, shares, skill, rows, sharpness=1):
    """Its probabilities are the true ones, unless `sharpness` scales their logits."""
    truth = random.choice(len(shares), rows, p=shares)
    signal = random.normal(size=(rows, len(shares))) + skill * np.eye(len(shares))[truth]
    return truth, softmax(sharpness * (skill * signal + np.log(shares)), axis=1)


def gains_hold(random, trials, method, classes, sharpness, rows):
    """Whether the gain of calibration is seldom overstated."""
    draw = partial(calibrated_model, random, [1 / classes] * classes, 2, sharpness=sharpness)
    (new_truth, new_scores), found = draw(NEW_ROWS // classes), []
    own = np.arange(len(new_truth)), new_truth
    for truth, scores in map(draw, [rows] * trials):
        tuning = cw.evaluate(truth, scores=scores, classes=range(classes)).tune(calibrate=method)
        true = np.log(new_scores[own] / tuning.rule.probabilities(new_scores)[own]).mean()
        change = tuning.comparison["log_loss"]
        found.append((true, change.value, true < change.low, true > change.high))
    true, said, under, over = np.mean(found, axis=0)
    case = f"{method} | {classes} | {sharpness} | {rows:,}"
    print(f"| {case} | {said:+.3f} | {true:+.3f} | {under:.1%} | {over:.1%} |", flush=True)
    return is_enough(1 - over, trials)


def savings_hold(random, trials, shares, skill, miss, rows):
    """For a calibrated model, whose rule of costs can only save."""
    costs, draw = 1 - np.eye(len(shares)), partial(calibrated_model, random, shares, skill)
    costs[-1] *= miss
    truth, scores = draw(NEW_ROWS)
    true = np.mean(costs[truth, (scores @ costs).argmin(1)] - costs[truth, scores.argmax(1)])
    found = []
    for truth, scores in map(draw, [rows] * trials):
        cost = cw.evaluate(truth, scores=scores).tune(costs=costs).to_dict()["cost"]
        found.append((cost["value"], cost["low"], cost["high"]))
    value, low, high = np.transpose(found)
    held = np.mean((low <= true) & (true <= high))
    width = np.median(high - low) / 2 / np.percentile(abs(value - true), 95)
    print(f"| {shares} | {miss} | {rows:,} | {held:.1%} | {width:.2f} |", flush=True)
    return is_enough(held, trials)


def is_enough(held, trials):
    return held >= LEAST_HELD - 2 * np.sqrt(LEAST_HELD * (1 - LEAST_HELD) / trials)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400, help="0 measures the time alone")
    trials, random = parser.parse_args().trials, np.random.default_rng(0)
    passed = [is_quick(random)]
    if not trials:
        return int(not passed[0])
    print("| Goal | Rows | As tuned | Promised | On new rows | Below | Above | Width |")
    print("|---|---|---|---|---|---|---|---|")
    passed += [promises_hold(random, trials, *case) for case in CASES]
    print(
        "\n| Shares | Cost of a miss | Rows | Held | Width over the ideal |\n|---|---|---|---|---|"
    )
    passed += [savings_hold(random, trials, *case) for case in COST_CASES]
    print("\n| Method | Classes | Sharpness | Rows | Promised | True | Understated | Overstated |")
    print("|---|---|---|---|---|---|---|---|")
    passed += [gains_hold(random, trials, *case) for case in CALIBRATION_CASES]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
