"""Estimates without labels: false alarms, coverage, width, power, error on a real log, and speed.

Each population is a real model's labelled rows. Baselines and periods are drawn from it with
replacement, so the true figures are known. `--nannyml` names a Python that has NannyML, whose CBPE
is then timed on the same log.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import softmax

import classwise as cw
from benchmarks.timing import best_of
from classwise._inference.estimation import ACCURACY
from classwise._metrics.catalogue import measure
from classwise._tally.labels.classes import Classes
from classwise._tally.rows.coded import Rows, Scores, Scoring
from classwise._tuning.posterior import fit_estimator

BASELINE, PERIOD, YEAR = 5000, 2000, 52
MEASURES = [ACCURACY, *map(measure, ("macro_f1", "precision", "recall"))]
CBPE = """
import sys, time, nannyml, pandas
baseline, log = map(pandas.read_parquet, sys.argv[1:])
times = []
for _ in range(3):
    start = time.perf_counter()
    nannyml.CBPE(
        y_pred_proba={k: f"p_{k}" for k in range(10)}, y_pred="prediction", y_true="label",
        metrics=["accuracy"], problem_type="classification_multiclass", chunk_size=len(log) // 50,
    ).fit(baseline).estimate(log)
    times.append(time.perf_counter() - start)
print(min(times))
"""


def scored(truth, values, kind):
    scoring = Scoring(tuple(range(values.shape[1])), kind)
    return Rows(truth.ravel().astype(int), values.argmax(1), scores=Scores(values, scoring))


def census(path):
    table = pl.read_parquet(path)
    scores = Scores(
        table[["predicted_probability"]].to_numpy(), Scoring((0, 1), "probability", True)
    )
    return Rows(table["employed"].to_numpy(), table["prediction"].to_numpy(), scores=scores)


def populations(data):
    for name, file, kind in (
        ("cifar10", "logits", "logit"),
        ("agnews", "logprobs", "log-probability"),
    ):
        yield name, scored(*(np.load(data / f"{name}_{x}.npy") for x in ("targets", file)), kind)
    table, names = pl.read_csv(data / "hpc_cv.csv"), ["VF", "F", "M", "L"]
    truth = np.array([names.index(each) for each in table["obs"]])
    yield "hpc_cv", scored(truth, table[names].to_numpy(), "probability")
    for name in ("resnet110", "densenet40"):
        truth, answers, confidence = (
            x.to_numpy() for x in pl.read_csv(data / f"cifar10_{name}.csv")
        )
        yield name, Rows(truth, answers, confidence=confidence)
    yield "census", census(data / "census_baseline.parquet")


def changes(pool):
    """Each change's chances of drawing a row."""
    right = pool.actual == pool.predicted
    recall = np.bincount(pool.actual, right) / np.bincount(pool.actual)
    sure = pool.confidence if pool.scores is None else pool.scores.probabilities().max(1)
    # The least sure quarter of the rows grows until accuracy has fallen by 0.05.
    hard = sure <= np.quantile(sure, 0.25)
    part = 0.05 / (right.mean() - right[hard].mean())
    weights = {
        "unchanged": np.ones(len(pool)),
        "worst class x9": np.where(pool.actual == recall.argmin(), 9, 1),
        "best class x9": np.where(pool.actual == recall.argmax(), 9, 1),
        "harder": (1 - part) / len(pool) + part * hard / hard.sum(),
    }
    return {name: each / each.sum() for name, each in weights.items()}


def truths(rows, weights, size):
    """Accuracy, macro F1, and each class's precision and recall."""
    table = np.zeros((size, size))
    np.add.at(table, (rows.actual, rows.predicted), weights)
    hits, support, answered = table.diagonal(), table.sum(1), table.sum(0)
    f1 = 2 * hits / (support + answered)
    return hits.sum() / table.sum(), f1.mean(), hits / answered, hits / support


def simulate(name, pool, trials):
    rng, size = np.random.default_rng(0), pool.actual.max() + 1
    chances, classes = changes(pool), Classes(tuple(range(size)))
    found, years = {change: [] for change in chances}, []
    for _ in range(trials):
        estimator = fit_estimator(pool[rng.integers(len(pool), size=BASELINE)], classes)
        log = pool[rng.integers(len(pool), size=YEAR * PERIOD)]
        year = estimator.summarise(log, np.arange(len(log)) // PERIOD).periods
        years.append(any(map(estimator.fall, year.values())))
        for change, p in chances.items():
            rows = pool[rng.choice(len(pool), PERIOD, p=p)]
            (period,) = estimator.summarise(rows, np.zeros(PERIOD, int)).periods.values()
            ranges = list(estimator.estimate(period, MEASURES).values())
            true = [*truths(rows, 1, size), truths(pool, p, size)[0]]
            pairs = zip([*ranges, ranges[0]], true, strict=True)
            held = [np.mean((x.low <= value) & (value <= x.high)) for x, value in pairs]
            value, low, high = np.ravel(ranges[0])
            alarm = estimator.fall(period) is not None
            found[change].append([*held, alarm, high - low, abs(value - true[0])])
    print(f"\n{name}: an alarm in {np.mean(years):.1%} of {trials} unchanged years")
    heads = "accuracy", "macro F1", "precision", "recall", "population", "alarm", "width", "error"
    print(" " * 16 + "".join(f"{head:>11}" for head in heads))
    for change, lines in found.items():
        print(f"{change:16}" + "".join(f"{x:11.3f}" for x in np.mean(lines, axis=0)))


def census_error(data):
    baseline, log = (census(data / f"census_{name}.parquet") for name in ("baseline", "live"))
    log = log[: len(log) // 5000 * 5000]
    estimator, period = fit_estimator(baseline, Classes((0, 1))), np.arange(len(log)) // 5000
    sums = estimator.summarise(log, period).periods
    value, low, high = np.hstack([estimator.estimate(x, MEASURES)[ACCURACY] for x in sums.values()])
    true = np.bincount(period, log.actual == log.predicted) / 5000
    print(f"\nCensus log: mean error {np.abs(value - true).mean():.4f} in {len(true)} periods;")
    print(f"the range held in {np.mean((low <= true) & (true <= high)):.0%}")


def cifar_table(data):
    scores = softmax(np.load(data / "cifar10_logits.npy").astype(float), 1)
    table = pl.DataFrame(scores, [f"p_{k}" for k in range(10)])
    truth = np.load(data / "cifar10_targets.npy").ravel().astype(int)
    return table.with_columns(prediction=scores.argmax(1), label=truth)


def drawn(table, rows, seed):
    return table.sample(rows, with_replacement=True, seed=seed)


def labelled_years(data, trials):
    """False alarms of both kinds, through `monitor` itself."""
    table, alarmed = cifar_table(data), 0
    for trial in range(trials):
        baseline, log = (
            drawn(table, BASELINE, 2 * trial),
            drawn(table, YEAR * PERIOD, 2 * trial + 1),
        )
        periods = cw.monitor(log, baseline=baseline, every=PERIOD).to_dict()["periods"]
        alarmed += any(period["alarms"] for period in periods)
    print(f"\nWith labels: an alarm in {alarmed} of {trials} unchanged years")


def speed(data, python):
    table = cifar_table(data)
    baseline, log = drawn(table, BASELINE, 0), drawn(table, 1_000_000, 1).drop("label")
    ours, _ = best_of(lambda: cw.monitor(log, baseline=baseline, every=20_000).to_dict())
    print(f"\n1M rows x 10 scores in 50 periods: {ours:.2f} s")
    if python:
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, name) for name in ("baseline.parquet", "log.parquet")]
            baseline.write_parquet(files[0])
            log.write_parquet(files[1])
            env = {**os.environ, "NML_DISABLE_USAGE_LOGGING": "1"}
            theirs = float(
                subprocess.check_output([python, "-W", "ignore", "-c", CBPE, *files], env=env)
            )
        print(
            f"NannyML's CBPE, for accuracy alone: {theirs:.2f} s, {theirs / ours:.1f} times as long"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of real scores")
    parser.add_argument("--table", choices=["estimates", "labelled", "speed"], default="estimates")
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--nannyml", metavar="PYTHON")
    args = parser.parse_args()
    if args.table == "speed":
        speed(args.data, args.nannyml)
    elif args.table == "labelled":
        labelled_years(args.data, args.trials)
    else:
        for name, pool in populations(args.data):
            simulate(name, pool, args.trials)
        census_error(args.data)


if __name__ == "__main__":
    main()
