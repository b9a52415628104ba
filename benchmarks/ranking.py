"""The coverage and the size of the set that may be best: `python -m benchmarks.ranking`."""

import argparse
import sys
from functools import partial

import numpy as np
from scipy.stats import binom, norm, t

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


def judges(rng, spread, models=33, rows=4423, clusters=25):
    """Made-up judges of relevance in four grades, on queries of unequal size.

    They share errors on rows and on queries, all together and in eight families. With a `spread`
    of 1, their noise and their strictness differ, and kappa runs from about 0.06 to 0.29.
    """
    sizes = rng.lognormal(0, 0.4, clusters)
    cluster = rng.choice(clusters, rows, p=sizes / sizes.sum())

    def luck(lines, of_query):
        own, shared = rng.normal(size=(lines, rows)), rng.normal(size=(lines, clusters))
        return np.sqrt(1 - of_query) * own + np.sqrt(of_query) * shared[:, cluster]

    relevance, cuts = luck(1, 0.35)[0], norm.ppf([0.45, 0.73, 0.91])
    errors = (
        0.6 * luck(1, 0.3) + 0.6 * luck(8, 0.6)[np.arange(models) % 8] + 0.53 * luck(models, 0.6)
    )
    rank = spread * np.linspace(0, 1, models)[:, None]
    seen = (relevance + (1.1 + 1.6 * rank) * errors) / np.hypot(1, 1.1 + 1.6 * rank)
    preds = np.digitize(seen + rank * np.cos(np.c_[:models]), cuts)
    return np.digitize(relevance, cuts), list(preds), cluster


def kept_by_kappa(truth, preds, cluster):
    """The same for kappa, by the cluster jackknife and Student's t on Kish's number of clusters."""
    counts = np.zeros((len(preds), cluster.max() + 1, 4, 4))
    np.add.at(counts, (np.c_[: len(preds)], cluster, truth, preds), 1)

    def kappa(matrix):
        shares = matrix / matrix.sum((2, 3), keepdims=True)
        chance = (shares.sum(2) * shares.sum(3)).sum(2)
        return (np.trace(shares, axis1=2, axis2=3) - chance) / (1 - chance)

    whole, share = counts.sum(1, keepdims=True), np.bincount(cluster) / len(cluster)
    steps = kappa(whole - counts) - kappa(whole)
    errors = np.sqrt((steps[:, None] - steps) ** 2 @ (1 - share)) + np.eye(len(preds))
    p = t.cdf((kappa(whole) - kappa(whole).T) / errors, 1 / (share @ share) - 1)
    return int((p.min(axis=1) * (len(preds) - 1) >= 0.05).sum())


def family_sizes(gaps, kinds, rng):
    """The size of the set, and that under Bonferroni's bound."""
    field = families(rng, gaps, 1000, kinds)
    return len(ranking(*field, "accuracy").may_be_best), kept_by_bonferroni(*field)


def judge_sizes(spread, rng):
    truth, preds, cluster = field = judges(rng, spread)
    kept = cw.rank([cw.evaluate(truth, x, cluster=cluster) for x in preds], "kappa").may_be_best
    return len(kept), kept_by_kappa(*field)


def tied_judges(rng, models):
    truth, preds, cluster = judges(rng, 0, models)
    return [cw.evaluate(truth, each, cluster=cluster) for each in preds]


def tied(rng, models, rows, kinds=None, shares=None, clusters=None, weights=False):
    cluster = None if clusters is None else np.arange(rows) % clusters
    weight = rng.lognormal(size=rows) if weights else None
    truth, preds = families(rng, np.zeros(models), rows, kinds or models, shares, cluster)
    return [cw.evaluate(truth, each, cluster=cluster, weight=weight) for each in preds]


def tied_runs(rng, models, rows, trailing=0, runs=3):
    """The tied models, and after them some that are far behind."""
    means = np.repeat([0.85, 0.6], [models, trailing])
    truth, preds = answers(rng, rng.normal(np.tile(means, runs), 0.02), rows)
    each = [cw.evaluate(truth, pred) for pred in preds]
    return [cw.evaluate_runs(each[at :: len(means)]) for at in range(len(means))]


def tied_at_the_top(rng, models, rows, trailing=24):
    gaps = np.append(np.zeros(models), np.linspace(0.05, 0.3, trailing))
    truth, preds = families(rng, gaps, rows, len(gaps))
    return [cw.evaluate(truth, each) for each in preds]


def tied_scores(rng, models, rows):
    truth = rng.integers(2, size=rows)
    logits = 2 * truth - 1 + rng.normal(size=rows) + 0.5 * rng.normal(size=(models, rows))
    return [cw.evaluate(truth, scores=1 / (1 + np.exp(-each))) for each in logits]


# Ties are the hardest case, because every tied model is then the best and must stay.
CASES = {
    "3 models": ("macro_f1", tied, (3, 500)),
    "20 models": ("macro_f1", tied, (20, 500)),
    "30 models in 3 families": ("accuracy", tied, (30, 2000, 3)),
    "20 models, 200 rows": ("accuracy", tied, (20, 200)),
    "8 models, 40 rows": ("accuracy", tied, (8, 40)),
    "40 rows": ("macro_f1", tied, (8, 40)),
    "rare classes": ("macro_f1", tied, (8, 300, None, [0.8, 0.14, 0.03, 0.02, 0.01])),
    "5 clusters": ("accuracy", tied, (12, 500, None, None, 5)),
    "10 clusters": ("accuracy", tied, (30, 1000, None, None, 10)),
    "25 clusters": ("kappa", tied, (12, 1000, None, None, 25)),
    "33 tied judges": ("kappa", tied_judges, (33,)),
    "weights": ("macro_f1", tied, (8, 300, None, None, None, True)),
    "3 runs": ("accuracy", tied_runs, (4, 500)),
    "3 runs, among worse recipes": ("accuracy", tied_runs, (3, 500, 2)),
    "6 models, among 24 worse": ("accuracy", tied_at_the_top, (6, 1000)),
    "scores": ("log_loss", tied_scores, (8, 200)),
}
# Fields of thirty correlated models with these gaps, and fields like a real leaderboard.
FIELDS = {
    "families 2 points apart": partial(family_sizes, np.arange(30) % 3 * 0.08, 3),
    "models spread evenly": partial(family_sizes, np.linspace(0, 0.1, 30), 3),
    "a leader 4 points ahead of 29 equals": partial(family_sizes, np.sign(range(30)) * 0.16, 30),
    "33 judges of unequal skill": partial(judge_sizes, 1),
    "33 judges of like skill": partial(judge_sizes, 0.25),
}


def main(draws, only):
    is_met = True
    for name, (metric, draw, shape) in CASES.items():
        if not name.startswith(only):
            continue
        rng, size = np.random.default_rng(0), max(draws // shape[0], 2)
        best = [f"model {at + 1}" for at in range(shape[0])]
        sets = (cw.rank(draw(rng, *shape), metric).may_be_best for _ in range(size))
        held = [np.isin(best, each).mean() for each in sets]
        # A simulation has its own luck.
        error = np.std(held, ddof=1) / np.sqrt(size)
        print(f"{name}, {metric}: {np.mean(held):.3f} ± {error:.3f} in {size} (at least 0.94)")
        is_met &= np.mean(held) >= 0.94 - 2 * error
    for name, sizes in FIELDS.items():
        if not name.startswith(only):
            continue
        rng = np.random.default_rng(0)
        ours, bound = np.mean([sizes(rng) for _ in range(max(draws // 30, 1))], axis=0)
        print(f"{name}: {ours:.1f} stay, and {bound:.1f} by Bonferroni (at most 3/4 of it)")
        is_met &= ours <= 0.75 * bound
    return 0 if is_met else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("draws", type=int, nargs="?", default=2000, help="models in each case")
    parser.add_argument("--only", default="", help="the start of a case's name")
    sys.exit(main(**vars(parser.parse_args())))
