"""Coverage, the gate and the memory of runs, folds and different rows: `python -m benchmarks.runs`.

It prints the figures of docs/coverage.md. A recipe is a pool of models that have each scored one
whole population. A trial draws some of the models, and a test set from the rows.
"""

import argparse
import multiprocessing
import time
import warnings
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy.special import ndtri, softmax

import classwise as cw
from benchmarks.memory import run

RUNS = (2, 3, 5, 10)
LABEL_METRICS, SCORE_METRICS = ("accuracy", "macro_f1"), ("log_loss", "macro_auc")
POOL, CLUSTER, ROWS = 80, 4, 600


@dataclass(frozen=True)
class Pools:
    """Two recipes' probabilities, by recipe, seed, row and class. Neighbouring rows are alike."""

    truth: np.ndarray
    scores: np.ndarray

    @cached_property
    def weight(self):
        return np.random.default_rng(0).lognormal(0, 0.7, len(self.truth))

    def evaluation(self, recipe, seed, rows, *, scored=True, **options):
        scores = self.scores[recipe, seed][rows]
        given = {"scores": scores} if scored else {"pred": scores.argmax(1)}
        return cw.evaluate(self.truth[rows], **given, **options)


@cache
def simulated(seed_sd):
    """A row has a difficulty, and a seed a skill in each class. Both add noise to the logits."""
    rng, sizes, clusters = np.random.default_rng(0), [0.5, 0.25, 0.15, 0.1], 2000
    truth = rng.choice(4, clusters, p=sizes).repeat(CLUSTER)
    hard = rng.normal(size=(clusters, 4)).repeat(CLUSTER, 0) + rng.normal(0, 0.5, (len(truth), 4))
    skill = np.array([2, 2.2])[:, None, None] + seed_sd * (
        rng.normal(size=(2, POOL, 1)) + rng.normal(size=(2, POOL, 4))
    )
    noise = 0.5 * rng.standard_normal((2, POOL, *hard.shape), np.float32)
    return Pools(truth, softmax(hard + noise + np.eye(4)[truth] * skill[:, :, None], axis=-1))


def noisy_digits(images, rng):
    x, y = _digits()
    return x[images] / 16 + rng.normal(0, 0.3, (len(images), 64)), y[images]


@cache
def _digits():
    from sklearn.datasets import load_digits

    return load_digits(return_X_y=True)


@cache
def trained():
    """Small neural networks of two widths. A cluster is some noisy copies of one image."""
    from sklearn.neural_network import MLPClassifier

    rng = np.random.default_rng(0)
    images = rng.permutation(1797)
    known, (x, truth) = (noisy_digits(i, rng) for i in (images[:400], images[400:].repeat(CLUSTER)))

    def scores(width, seed):
        model = MLPClassifier(width, learning_rate_init=0.02, max_iter=15, random_state=seed)
        return model.fit(*known).predict_proba(x)

    pools = [[scores(width, width * POOL + seed) for seed in range(POOL)] for width in (12, 24)]
    return Pools(truth, np.array(pools))


RECIPES = {
    "simulated, steady": lambda: simulated(0.03),
    "simulated, swinging": lambda: simulated(0.25),
    "networks": trained,
}


class Record:
    """Intervals and their true values, by the table's cell and by metric."""

    def __init__(self):
        self.cells = defaultdict(lambda: defaultdict(list))

    def add(self, line, column, result, true):
        for name, value in true.items():
            found = result[name]
            self.cells[line, column][name].append(
                np.array([found.value, found.low, found.high]) - value
            )

    def cell(self, line, column):
        """Coverage over the metrics, that of the worst, and the median width over the ideal."""
        error, low, high = np.array(list(self.cells[line, column].values())).T
        held = 100 * ((low <= 0) & (high >= 0)).mean(0)
        width = np.median(high - low, axis=0) / (2 * np.quantile(abs(error), 0.95, axis=0))
        return f"{held.mean():.1f}, {held.min():.1f} ({np.median(width):.2f})"

    def show(self):
        show({key: self.cell(*key) for key in self.cells})


def show(cells):
    lines, columns = (dict.fromkeys(each) for each in zip(*cells, strict=True))
    print(
        "",
        " | ".join(["|", *map(str, columns)]) + " |",
        "|---" * (len(columns) + 1) + "|",
        sep="\n",
    )
    for line in lines:
        print(
            "|", " | ".join([line, *(cells.get((line, x), "") for x in columns)]), "|", flush=True
        )


def mean_figures(evaluations, names):
    values = np.mean([[each[name].value for name in names] for each in evaluations], axis=0)
    return dict(zip(names, values, strict=True))


def less(after, before):
    return {name: after[name] - before[name] for name in before}


@cache
def true_figures(name, recipe, is_weighted, seeds):
    pools = RECIPES[name]()
    weight = pools.weight if is_weighted else None
    whole = (pools.evaluation(recipe, seed, slice(None), weight=weight) for seed in range(seeds))
    return mean_figures(whole, LABEL_METRICS + SCORE_METRICS)


def coverage(draws):
    """Score metrics and clusters take longest, so they are tried with five runs alone."""
    cases = [
        ("networks", False, RUNS),
        ("simulated, swinging", False, RUNS),
        ("networks", True, [5]),
        ("simulated, steady", False, [5]),
    ]
    for name, is_clustered, counts in cases:
        pools, record, rng = RECIPES[name](), Record(), np.random.default_rng(1)
        before, after = (true_figures(name, r, is_clustered, POOL) for r in (0, 1))
        name += ", weights and clusters" * is_clustered
        for _ in range(draws):
            rows, design = rng.integers(len(pools.truth), size=ROWS), {}
            if is_clustered:
                rows = (rows[: ROWS // CLUSTER, None] // CLUSTER * CLUSTER + range(CLUSTER)).ravel()
                design = {"weight": pools.weight[rows], "cluster": np.arange(ROWS) // CLUSTER}
            sides = [
                [
                    pools.evaluation(r, s, rows, **design)
                    for s in rng.permutation(POOL)[: max(counts)]
                ]
                for r in (0, 1)
            ]
            for runs in counts:
                old, new = (cw.evaluate_runs(side[:runs]) for side in sides)
                change = cw.compare(old, new)
                kinds = {f"{runs} runs": LABEL_METRICS}
                kinds |= {"5 runs, scores": SCORE_METRICS} if runs == 5 else {}
                for column, names in kinds.items():
                    true = {each: before[each] for each in names}
                    record.add(f"{name}: mean", column, old, true)
                    record.add(f"{name}: difference", column, change, less(after, true))
        record.show()


def unpaired(draws):
    record, rng = Record(), np.random.default_rng(2)
    for name in ("simulated, swinging", "networks"):
        pools = RECIPES[name]()
        for runs in (1, 5):
            # Single models stand for themselves, so they are the same two in every trial.
            seeds = POOL if runs > 1 else 1
            true = less(*(true_figures(name, r, False, seeds) for r in (1, 0)))
            true = {each: true[each] for each in (true if runs == 1 else LABEL_METRICS)}
            for _ in range(draws):
                sides = []
                for recipe, size in enumerate((ROWS, ROWS // 2)):
                    rows = rng.integers(len(pools.truth), size=size)
                    own = [pools.evaluation(recipe, s, rows) for s in rng.permutation(seeds)[:runs]]
                    sides.append(cw.evaluate_runs(own) if runs > 1 else own[0])
                record.add(f"{name}: unpaired", runs, cw.compare(*sides, unpaired=True), true)
    record.show()


def fails(baseline, candidate):
    return cw.compare(baseline, candidate).check().outcome == "failed"


def saved(evaluation):
    with TemporaryDirectory() as folder:
        evaluation.save(Path(folder) / "baseline.json")
        return cw.load(Path(folder) / "baseline.json")


def gate(draws):
    failed, rng = defaultdict(list), np.random.default_rng(3)
    how = {"scored": False, "metrics": [*LABEL_METRICS, "recall"]}
    for name in ("simulated, swinging", "networks"):
        pools = RECIPES[name]()
        for _ in range(draws // 2):
            rows, seeds = rng.integers(len(pools.truth), size=2000), rng.permutation(POOL)
            models = [pools.evaluation(0, seed, rows, **how) for seed in seeds[: 2 * max(RUNS)]]
            for runs in RUNS:
                old, new = cw.evaluate_runs(models[:runs]), cw.evaluate_runs(models[-runs:])
                failed["retrained: one run", runs].append(fails(old, models[-1]))
                failed["retrained: as many runs", runs].append(fails(old, new))
                failed["retrained: one run, saved baseline", runs].append(
                    fails(saved(old), models[-1])
                )
    show({key: f"{np.mean(each):.1%}" for key, each in failed.items()})


def power(draws):
    """Accuracy falls from 0.85 to 0.8, on 5,000 rows and with a seed sd of 0.005."""
    failed, rng, size = defaultdict(list), np.random.default_rng(4), 5000

    def model(truth, hard, accuracy):
        luck = 0.8 * hard + 0.6 * rng.normal(size=size)
        wrong = (truth + rng.integers(1, 10, size)) % 10
        pred = np.where(luck < ndtri(rng.normal(accuracy, 0.005)), truth, wrong)
        return cw.evaluate(truth, pred, metrics=[*LABEL_METRICS, "recall"])

    for _ in range(draws):
        rows = rng.integers(10, size=size), rng.normal(size=size)
        models, worse = [model(*rows, 0.85) for _ in range(max(RUNS))], model(*rows, 0.8)
        for runs in RUNS:
            old = cw.evaluate_runs(models[:runs])
            failed["0.05 worse: one run", runs].append(fails(old, worse))
            if runs == 5:
                failed["0.05 worse: one run, saved", runs].append(fails(saved(old), worse))
    show({key: f"{np.mean(each):.1%}" for key, each in failed.items()})


def folds(draws):
    """The true value is the mean over models that are trained on as many rows as a fold's is."""
    from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit
    from sklearn.naive_bayes import GaussianNB
    from sklearn.tree import DecisionTreeClassifier

    record, rng, size = Record(), np.random.default_rng(5), 300
    learners = {
        "naive Bayes": GaussianNB(),
        "tree": DecisionTreeClassifier(max_features=8, random_state=0),
    }
    splitters = {
        "5 folds": KFold(5),
        "3 repeats": RepeatedKFold(n_splits=5, n_repeats=3, random_state=0),
        "5 random splits": ShuffleSplit(5, test_size=0.2, random_state=0),
    }

    def sample(rows):
        return noisy_digits(rng.integers(1797, size=rows), rng)

    def fresh(learner):
        x, y = sample(1500)
        return cw.evaluate(y, learner.fit(*sample(size * 4 // 5)).predict(x))

    true = [mean_figures((fresh(x) for _ in range(200)), LABEL_METRICS) for x in learners.values()]
    for _ in range(draws):
        x, y = sample(size)
        for column, cv in splitters.items():
            results = [cw.evaluate_cv(each, x, y, cv) for each in learners.values()]
            for name, result, own in zip(learners, results, true, strict=True):
                record.add(name, column, result, own)
            record.add("their difference", column, cw.compare(*results), less(*true[::-1]))
    record.show()


def memory(_draws, size=1_000_000):
    """The command's peak."""
    rng = np.random.default_rng(6)
    truth = rng.integers(10, size=size)
    preds = [np.where(rng.random(size) < 0.8, truth, rng.permutation(truth)) for _ in range(10)]
    with TemporaryDirectory() as folder:
        for seed, pred in enumerate(preds):
            table = pl.DataFrame({"id": np.arange(size), "y_true": truth, "y_pred": pred})
            table.write_csv(Path(folder) / f"{seed}.csv")
        for runs in (10, 5):
            for seed in range(runs, 10):
                (Path(folder) / f"{seed}.csv").unlink()
            # A child's peak starts from its parent's, so a fresh process starts the command.
            with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as fresh:
                peak = fresh.submit(run, ["report", folder, "--run-per-file"]).result()[1]
            print(f"{runs} files: {peak:.0f} MiB")


TABLES = {each.__name__: each for each in (memory, folds, gate, power, coverage, unpaired)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", choices=TABLES, nargs="+", default=list(TABLES))
    parser.add_argument("--draws", type=int, default=80)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", message=".*Maximum iterations")
    for table in arguments.table:
        TABLES[table](arguments.draws)
        print(f"({time.process_time():.0f} s of CPU so far)")
