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


def at_prevalence(random, truth, scores):
    """Half of the rows are of the rare class."""
    drawn = np.concatenate([random.choice(np.flatnonzero(truth == k), 500) for k in (0, 1)])
    return drawn, {"prevalence": {1: truth.mean()}}


def in_strata(random, truth, scores):
    """As many rows are labelled among the few that are flagged as among the rest."""
    strata = scores.argmax(axis=1)
    drawn = np.concatenate([random.choice(np.flatnonzero(strata == k), 300) for k in (0, 1)])
    return drawn, {"strata": strata[drawn], "stratum_sizes": dict(enumerate(np.bincount(strata)))}


def by_weight(random, truth, scores):
    """Rows with a high score are drawn more often, and weighted back."""
    chance = 0.02 + scores[:, 1]
    drawn = random.choice(len(truth), 1000, p=chance / chance.sum())
    return drawn, {"weight": 1 / chance[drawn]}


def with_rare_class(random, rows=100_000):
    """A fifth of its rows look like any other, so a sample may well hold none of those."""
    truth = (random.random(rows) < 0.02).astype(int)
    margin = 2 * random.normal(size=rows) - 5 + 8 * truth * (random.random(rows) < 0.8)
    return truth, softmax(np.outer(margin, [0, 1]), 1)


def holds_weighted(random, trials, population, design, goal):
    truth, scores = population
    reached = missed = 0
    for _ in range(trials):
        drawn, options = design(random, truth, scores)
        evaluation = cw.evaluate(truth[drawn], scores=scores[drawn], **options)
        tuning = evaluation.tune(**goal, guarantee=True)
        reached += tuning.reached
        missed += tuning.reached and misses(goal, truth, tuning.rule.apply(scores))
    shares = f"{reached / trials:.0%} | {missed / trials:.1%}"
    print(f"| {design.__name__} | {goal} | {len(drawn):,} | {shares} | |", flush=True)
    return missed <= binom.ppf(0.995, trials, RISK)


WEIGHTED_GOALS = (
    {"recall": {1: 0.85}},
    {"precision": {1: 0.6}},
    {"answered_accuracy": 0.99, "calibrate": "temperature"},
)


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
    rare = with_rare_class(random)
    passed += [
        holds_weighted(random, arguments.trials, rare, design, goal)
        for design in (at_prevalence, in_strata, by_weight)
        for goal in WEIGHTED_GOALS
    ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
