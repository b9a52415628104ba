"""The coverage and the size of the set that may be best: `python -m benchmarks.ranking`."""

import sys

import numpy as np
from scipy.stats import binom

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


def families(rng, gaps, rows, kinds=3, shares=None, cluster=None):
    """Models in `kinds` families, whose members mostly err alike, as a model's checkpoints do.

    Models with equal `gaps` are truly equal. Each family has its own good and bad clusters.
    """
    truth = rng.choice(CLASSES, rows, p=shares)
    wrong = (truth + rng.integers(1, CLASSES, rows)) % CLASSES
    luck = 0.6 * rng.normal(size=rows) + 0.8 * rng.normal(size=(kinds, rows))
    if cluster is not None:
        luck += 0.4 * rng.normal(size=(kinds, cluster.max() + 1))[:, cluster]
    own = luck[np.arange(len(gaps)) % kinds] + 0.1 * rng.normal(size=(len(gaps), rows))
    return truth, list(np.where(own < 1 - np.c_[gaps], truth, wrong))


def kept_by_bonferroni(truth, preds):
    """How many models stay after McNemar's exact test of every pair, with Bonferroni's bound."""
    right = np.equal(preds, truth).astype(float)
    only = right @ (1 - right).T
    p = binom.cdf(only, only + only.T, 0.5)
    return int((p.min(axis=1) * (len(preds) - 1) >= 0.05).sum())


def sizes(gaps, draws):
    """The mean size of the set among 30 correlated models, and that under Bonferroni's bound."""
    rng = np.random.default_rng(0)
    fields = (families(rng, gaps, 1000) for _ in range(draws))
    found = [(len(ranking(*x, "accuracy").may_be_best), kept_by_bonferroni(*x)) for x in fields]
    return np.mean(found, axis=0)


def tied(rng, models, rows, kinds=None, shares=None, clusters=None, weights=False):
    cluster = None if clusters is None else np.arange(rows) % clusters
    weight = rng.lognormal(size=rows) if weights else None
    truth, preds = families(rng, np.zeros(models), rows, kinds or models, shares, cluster)
    return [cw.evaluate(truth, each, cluster=cluster, weight=weight) for each in preds]


def tied_runs(rng, models, rows, runs=3):
    truth, preds = answers(rng, rng.normal(0.85, 0.02, models * runs), rows)
    each = [cw.evaluate(truth, pred) for pred in preds]
    return [cw.evaluate_runs(each[at::models]) for at in range(models)]


def tied_scores(rng, models, rows):
    truth = rng.integers(2, size=rows)
    logits = 2 * truth - 1 + rng.normal(size=rows) + 0.5 * rng.normal(size=(models, rows))
    return [cw.evaluate(truth, scores=1 / (1 + np.exp(-each))) for each in logits]


# Ties are the hardest case, because every model is then the best and must stay.
CASES = {
    "3 models": ("macro_f1", tied, (3, 500)),
    "20 models": ("macro_f1", tied, (20, 500)),
    "30 models in 3 families": ("accuracy", tied, (30, 2000, 3)),
    "40 rows": ("macro_f1", tied, (8, 40)),
    "rare classes": ("macro_f1", tied, (8, 300, None, [0.8, 0.14, 0.03, 0.02, 0.01])),
    "5 clusters": ("accuracy", tied, (12, 500, None, None, 5)),
    "25 clusters": ("kappa", tied, (12, 1000, None, None, 25)),
    "weights": ("macro_f1", tied, (8, 300, None, None, None, True)),
    "3 runs": ("accuracy", tied_runs, (4, 500)),
    "scores": ("log_loss", tied_scores, (8, 200)),
}
# The gaps of thirty models in three families.
FIELDS = {
    "families 2 points apart": np.arange(30) % 3 * 0.08,
    "models spread evenly": np.linspace(0, 0.1, 30),
}


def main(draws):
    is_met = True
    for name, (metric, draw, shape) in CASES.items():
        rng, size = np.random.default_rng(0), max(draws // shape[0], 2)
        held = [len(cw.rank(draw(rng, *shape), metric).may_be_best) / shape[0] for _ in range(size)]
        # A simulation has its own luck.
        error = np.std(held, ddof=1) / np.sqrt(size)
        print(f"{name}, {metric}: {np.mean(held):.3f} ± {error:.3f} in {size} (at least 0.94)")
        is_met &= np.mean(held) >= 0.94 - 2 * error
    for name, gaps in FIELDS.items():
        ours, bound = sizes(gaps, max(draws // 30, 1))
        print(f"{name}: {ours:.1f} stay, and {bound:.1f} by Bonferroni (at most 3/4 of it)")
        is_met &= ours <= 0.75 * bound
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 2000))
