"""How long tuning takes, and how often its promises hold on new rows. The models are made up.

Run `python -m benchmarks.tuning`. The status is 1 if a figure misses its target.
"""

import argparse
import sys

import numpy as np
from sklearn.metrics import f1_score, precision_score, recall_score, roc_auc_score

import classwise as cw
from benchmarks.timing import best_of

MOST_TIMES_AUC = 20
LEAST_HELD = 0.9
NEW_ROWS = 50_000
CLASSES = 5
RARE = CLASSES - 1
FIGURES = {
    "recall": lambda *labels: recall_score(*labels, labels=[RARE], average="macro"),
    "precision": lambda *labels: precision_score(
        *labels, labels=[RARE], average="macro", zero_division=0
    ),
    "macro_f1": lambda *labels: f1_score(*labels, average="macro"),
}
# The figure, the goal, the model's skill and the rows to tune on.
CASES = [
    *(("recall", {"recall": {RARE: 0.9}}, 1.5, rows) for rows in (400, 4000)),
    *(("precision", {"precision": {RARE: 0.8}}, 1.5, rows) for rows in (400, 4000)),
    *(("macro_f1", {"maximize": "macro_f1"}, 1.5, rows) for rows in (400, 4000)),
    ("macro_f1", {"maximize": "macro_f1"}, 0, 400),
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
    results = []
    for _ in range(trials):
        truth, scores = model(random, rows, CLASSES, skill)
        tuning = cw.evaluate(truth, scores=scores).tune(**goal)
        (aim,) = tuning.to_dict()["aims"]
        new = FIGURES[figure](new_truth, tuning.rule.apply(new_scores))
        # No interval is no promise.
        is_held = aim["low"] is None or aim["low"] <= new <= aim["high"]
        results.append((aim["tuned"], aim["value"], new, is_held))
    tuned, promised, new, held = np.mean(results, axis=0)
    name = figure if skill else f"{figure}, on noise"
    print(f"| {name} | {rows:,} | {tuned:.3f} | {promised:.3f} | {new:.3f} | {held:.0%} |")
    return held >= LEAST_HELD


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    trials, random = parser.parse_args().trials, np.random.default_rng(0)
    passed = [is_quick(random)]
    print("| Goal | Rows | As tuned | Promised | On new rows | Interval held |")
    print("|---|---|---|---|---|---|")
    passed += [promises_hold(random, trials, *case) for case in CASES]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
