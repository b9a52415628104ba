"""How often a guaranteed target is missed on new rows, and how many rows abstaining answers.

Run `python -m benchmarks.guarantees`. The status is 1 if a figure misses its target. With
`--data FOLDER`, CIFAR-10's logits and targets in that folder serve as a population too.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from scipy.special import softmax
from scipy.stats import binom

import classwise as cw

RISK, LEAST_OF_IDEAL = 0.05, 0.9


def made_up(random, classes, rows=50_000):
    truth = random.integers(0, classes, rows)
    return truth, softmax(
        3 * (random.normal(size=(rows, classes)) + 2.5 * np.eye(classes)[truth]), 1
    )


def misses(goal, truth, answers):
    is_right, is_answered = answers == truth, np.not_equal(answers, None)
    among = {"recall": truth, "precision": answers}
    return is_right[is_answered].mean() < goal.get("answered_accuracy", 0) or any(
        is_right[rows == code].mean() < target
        for metric, rows in among.items()
        for code, target in goal.get(metric, {}).items()
    )


def holds(random, trials, name, population, goal, rows):
    truth, scores = population
    missed, rates = 0, []
    for _ in range(trials):
        drawn = random.integers(0, len(truth), rows)
        tuning = cw.evaluate(truth[drawn], scores=scores[drawn]).tune(**goal, guarantee=True)
        answers = tuning.rule.apply(scores)
        missed += tuning.reached and misses(goal, truth, answers)
        rates.append(tuning.reached * np.not_equal(answers, None).mean())
    of_ideal = np.nan
    if "answered_accuracy" in goal:
        is_right = (scores.argmax(axis=1) == truth)[np.argsort(-scores.max(axis=1))]
        accuracy = is_right.cumsum() / np.arange(1, len(truth) + 1)
        ideal = np.flatnonzero(accuracy >= goal["answered_accuracy"])[-1] / len(truth)
        of_ideal = np.mean(rates) / ideal
    reached = np.mean(np.array(rates) > 0)
    print(
        f"| {name} | {goal} | {rows:,} | {reached:.0%} | {missed / trials:.1%} | {of_ideal:.2f} |",
        flush=True,
    )
    return missed <= binom.ppf(0.995, trials, RISK) and not of_ideal < LEAST_OF_IDEAL


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--data", type=Path)
    arguments, random = parser.parse_args(), np.random.default_rng(0)
    two, five = made_up(random, 2), made_up(random, 5)
    cases = [
        ("2 classes", two, {"recall": {1: 0.95}}, 1000),
        ("2 classes", two, {"precision": {1: 0.97}}, 2000),
        ("5 classes", five, {"answered_accuracy": 0.95}, 2000),
        ("5 classes", five, {"recall": {0: 0.9, 1: 0.9}}, 1000),
        ("5 classes", five, {"precision": {0: 0.93}}, 2000),
    ]
    if arguments.data:
        truth, logits = (
            np.load(arguments.data / f"cifar10_{x}.npy") for x in ("targets", "logits")
        )
        real = truth.astype(int), softmax(logits.astype(float), 1)
        cases[:0] = [("CIFAR-10", real, {"answered_accuracy": 0.98}, n) for n in (2000, 5000)]
    print("| Model | Goal | Rows | Guaranteed | Missed | Answered, of the ideal |")
    print("|---|---|---|---|---|---|")
    passed = [holds(random, arguments.trials, *case) for case in cases]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
