"""How often noise passes for a slice or fails a group, and how well a slice is found.

Run `python -m benchmarks.slices`. The status is 1 if a figure misses its target.
"""

import argparse
import sys

import numpy as np
from scipy.stats import binom

import classwise as cw

FALSE_SLICES, FOUND_FIRST, FALSE_FAILURES = 0.05, 0.9, 0.06
SHARES, RISKS = [0.6, 0.3, 0.1], np.array([0.08, 0.2, 0.42])


def answers(truth, is_wrong, random):
    return (truth + is_wrong * random.integers(1, 3, len(truth))) % 3


def noise_columns(random, rows, columns=8):
    return {f"c{at}": random.integers(0, 2 + at % 9, rows) for at in range(columns)}


def plain(random, rows):
    return noise_columns(random, rows), 1, {}


def weighted(random, rows):
    return noise_columns(random, rows), 1, {"weight": random.lognormal(0, 1, rows)}


def clustered(random, rows):
    """The ten rows of a cluster share their columns, and some clusters are much harder."""
    cluster = np.arange(rows) // 10
    columns = {name: x[cluster] for name, x in noise_columns(random, rows // 10).items()}
    return columns, 2 * random.beta(1, 1, rows // 10)[cluster], {"cluster": cluster}


def finds_noise(random, design, rows, metric):
    columns, hardness, options = design(random, rows)
    truth = random.choice(3, rows, p=SHARES)
    # One column follows the class, and so the errors, without making any row harder.
    columns["like the class"] = np.where(random.random(rows) < 0.7, truth, 0)
    pred = answers(truth, random.random(rows) < RISKS[truth] * hardness, random)
    return bool(cw.evaluate(truth, pred, **options).slices(columns, metric).where)


def finds_pair_first(random, rows=20_000):
    columns = noise_columns(random, rows)
    columns |= {"a": random.integers(0, 5, rows), "b": random.integers(0, 10, rows)}
    truth, planted = random.integers(0, 3, rows), (columns["a"] == 0) & (columns["b"] == 0)
    pred = answers(truth, random.random(rows) < 0.15 * (1 + planted), random)
    return cw.evaluate(truth, pred).slices(columns).where[:1] == [{"a": "0", "b": "0"}]


def fails_equal_model(random, rows):
    truth, group = random.choice(3, rows, p=SHARES), random.integers(0, 20, rows)
    luck = random.random(rows)

    def model():
        is_wrong = np.where(random.random(rows) < 0.5, luck, random.random(rows)) < RISKS[truth]
        return cw.evaluate(truth, answers(truth, is_wrong, random), by=group)

    return not cw.compare(model(), model()).check().passed


def holds(name, trials, trial, *arguments, most=None, least=None):
    """Within the simulation's error."""
    random = np.random.default_rng(0)
    count = sum(trial(random, *arguments) for _ in range(trials))
    target = f"at most {most:.0%}" if most else f"at least {least:.0%}"
    print(f"| {name} | {count / trials:.1%} | {target} |", flush=True)
    if most:
        return count <= binom.ppf(0.995, trials, most)
    return count >= binom.ppf(0.005, trials, least)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    trials, passed = parser.parse_args().trials, []
    print("| Case | Measured | Target |\n|---|---|---|")
    for design, rows, metric in [
        (plain, 500, "accuracy"),
        (plain, 5000, "accuracy"),
        (plain, 5000, "macro_f1"),
        (plain, 5000, "precision[2]"),
        (weighted, 5000, "accuracy"),
        (clustered, 5000, "accuracy"),
    ]:
        name = f"A slice in noise: {design.__name__}, {rows:,} rows, {metric}"
        passed.append(holds(name, trials, finds_noise, design, rows, metric, most=FALSE_SLICES))
    name = "A planted pair comes first"
    passed.append(holds(name, trials, finds_pair_first, least=FOUND_FIRST))
    for rows in (1000, 20_000):
        name = f"The gate fails an equal model: 20 groups, {rows:,} rows"
        passed.append(holds(name, trials, fails_equal_model, rows, most=FALSE_FAILURES))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
