"""How often the set that may be best holds the best model: `python -m benchmarks.ranking`."""

import sys

import numpy as np

import classwise as cw

CLASSES = 5


def answers(rng, accuracies, rows):
    """Half of the rows are as hard for one model as for another. True macro F1 is the accuracy."""
    truth, hardness = rng.integers(CLASSES, size=rows), rng.random(rows)
    preds = []
    for accuracy in accuracies:
        luck = np.where(rng.random(rows) < 0.5, hardness, rng.random(rows))
        wrong = (truth + rng.integers(1, CLASSES, rows)) % CLASSES
        preds.append(np.where(luck < accuracy, truth, wrong))
    return truth, preds


def ranking(truth, preds, metric="macro_f1"):
    return cw.rank({str(at): cw.evaluate(truth, x) for at, x in enumerate(preds)}, metric)


def coverage(models, gap, metric, draws):
    """The share of test sets on which model 0, which no other truly beats, stays in the set."""
    rng, accuracies = np.random.default_rng(models), [0.85] + [0.85 - gap] * (models - 1)
    sets = (ranking(*answers(rng, accuracies, 500), metric).may_be_best for _ in range(draws))
    return np.mean(["0" in each for each in sets])


def main(draws):
    is_met = True
    for models, gap, metric in (
        (3, 0, "macro_f1"),
        (3, 0.005, "accuracy"),
        (8, 0, "accuracy"),
        (8, 0.005, "macro_f1"),
        (20, 0, "macro_f1"),
    ):
        size = draws * 3 // models
        held = coverage(models, gap, metric, size)
        print(f"{models} models, {gap} behind, {metric}: {held:.3f} of {size} (at least 0.94)")
        # A simulation has its own luck.
        is_met &= held >= 0.94 - 2 * np.sqrt(0.94 * 0.06 / size)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 500))
