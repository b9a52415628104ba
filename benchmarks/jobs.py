"""Runs, rankings, slices, rules and sets of labels beside a peer: `python -m benchmarks.jobs`.

classwise gives its whole result, with intervals and tests, and the peer only the bare values.
The answers must agree, and the exit status is 1 when a ratio misses its target.
"""

import json
import subprocess
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from scipy.sparse import csr_array
from sklearn import metrics

import classwise as cw
from benchmarks import multilabel, ranking, slices
from benchmarks.speed import COMMAND, Peer, main, python, sklearn_report

PANDAS_WITH_A_RULE = """
import json, sys, pandas
table = pandas.read_csv(sys.argv[1])
table["prediction"] = (table.to_numpy() * json.loads(sys.argv[2])).argmax(axis=1)
table.to_csv(sys.argv[3], index=False)
"""


def macro_f1(result):
    return result.to_dict()["overall"]["macro_f1"]["value"]


def ten_runs():
    return ranking.answers(np.random.default_rng(0), np.linspace(0.79, 0.81, 10), 1_000_000)


def runs():
    truth, preds = ten_runs()
    return lambda: macro_f1(cw.evaluate_runs([cw.evaluate(truth, each) for each in preds])), [
        Peer("scikit-learn", lambda: np.mean([sklearn_report(truth, x) for x in preds]), 10)
    ]


def runs_in_files(folder):
    truth, preds = ten_runs()
    paths = [Path(folder, f"seed{seed}.csv") for seed in range(len(preds))]
    for path, pred in zip(paths, preds, strict=True):
        pl.DataFrame({"id": np.arange(len(truth)), "y_true": truth, "y_pred": pred}).write_csv(path)

    def by_pandas():
        return np.mean([sklearn_report(x.y_true, x.y_pred) for x in map(pd.read_csv, paths)])

    return lambda: macro_f1(cw.evaluate_runs(paths)), [Peer("pandas, scikit-learn", by_pandas, 2)]


def rank(spread, target):
    accuracies = np.linspace(0.85, 0.85 - spread, 50)
    truth, preds = ranking.answers(np.random.default_rng(0), accuracies, 10_000)
    return lambda: ranking.ranking(truth, preds).to_dict()["models"][0]["value"], [
        Peer("scikit-learn", lambda: max(sklearn_report(truth, each) for each in preds), target)
    ]


def search(rows=1_000_000):
    random = np.random.default_rng(0)
    columns, truth = slices.noise_columns(random, rows, 20), random.choice(3, rows, p=slices.SHARES)
    pred = slices.answers(truth, random.random(rows) < slices.RISKS[truth], random)
    table = pd.DataFrame(columns | {"y_true": truth, "y_pred": pred})

    def by_pandas():
        marked = table.assign(wrong=table.y_true != table.y_pred)
        keys = [*combinations(columns, 1), *combinations(columns, 2)]
        return sum(len(marked.groupby(list(each)).wrong.agg(["size", "sum"])) for each in keys)

    return lambda: cw.evaluate_table(table).slices().tested, [Peer("pandas", by_pandas, 5)]


def rule_and_scores():
    random = np.random.default_rng(0)
    scores = random.dirichlet(np.ones(10), 1_000_000)
    truth = (scores[:5000].cumsum(axis=1) < random.random((5000, 1))).sum(axis=1)
    return cw.evaluate(truth, scores=scores[:5000]).tune(recall={0: 0.6}).rule, scores


def checksum(answers):
    return int(np.asarray(answers, np.int64) @ np.arange(1, len(answers) + 1))


def apply():
    rule, scores = rule_and_scores()
    return lambda: checksum(rule.apply(scores)), [
        Peer("NumPy, no checks", lambda: checksum((scores * rule.weights).argmax(axis=1)), 0.4)
    ]


def apply_to_a_file(folder):
    rule, scores = rule_and_scores()
    given, saved, written = (Path(folder, x) for x in ("new.csv", "rule.json", "answers.csv"))
    pl.DataFrame(scores, [f"p_{code}" for code in range(10)]).write_csv(given, float_precision=6)
    rule.save(saved)

    def answered(by, *arguments):
        written.unlink(missing_ok=True)
        by(*arguments)
        return checksum(pl.read_csv(written, columns=["prediction"])["prediction"])

    words = [COMMAND[0], "apply", given, "--rule", saved, "--output", written]
    script = PANDAS_WITH_A_RULE, given, json.dumps(rule.weights.tolist()), written
    return partial(answered, partial(subprocess.run, capture_output=True, check=True), words), [
        Peer("pandas", partial(answered, python, *script), 3)
    ]


def correlated_labels(rng):
    truth, scores = multilabel.drawn(rng, 1_000_000, 20, signal=1.8)
    return truth, scores >= 0.5


def noisy_labels(rng):
    """Hardly two rows are alike, so counting them saves nothing."""
    truth = rng.random((1_000_000, 20)) < 0.2
    return truth, truth ^ (rng.random(truth.shape) < 0.1)


def label_sets(draw, form=np.asarray):
    pair = [form(each).astype(np.int64) for each in draw(np.random.default_rng(0))]

    def by_sklearn():
        report = metrics.classification_report(*pair, output_dict=True, zero_division=0)
        return report["macro avg"]["f1-score"]

    return lambda: macro_f1(cw.evaluate(*pair, multilabel=True)), [
        Peer("scikit-learn", by_sklearn, 10)
    ]


def compare_groups(folder):
    """The peer is our own report on one file, and a comparison may take three times as long."""
    random = np.random.default_rng(0)
    truth, groups = random.integers(10, size=1_000_000), random.integers(1000, size=1_000_000)
    paths = [Path(folder, name) for name in ("baseline.csv", "candidate.csv")]
    for path in paths:
        pred = np.where(random.random(len(truth)) < 0.8, truth, random.permutation(truth))
        pl.DataFrame({"y_true": truth, "y_pred": pred, "site": groups}).write_csv(path)

    def by_site(*words):
        subprocess.run([COMMAND[0], *words, "--by", "site"], capture_output=True, check=True)

    return partial(by_site, "compare", *paths), [
        Peer("`report --by`", partial(by_site, "report", paths[0]), 1 / 3)
    ]


def cases(folder):
    return {
        "Ten runs of 1M rows": runs,
        "Ten runs in CSV files, joined by id": partial(runs_in_files, folder),
        "Rank 50 models of 10k rows, far apart": partial(rank, 0.2, 0.7),
        "Rank 50 models of 10k rows, nearly tied": partial(rank, 0.002, 4),
        "Slices of 1M rows and 20 columns": search,
        "`rule.apply`, 1M x 10": apply,
        "The command `apply` on a CSV of 1M x 10": partial(apply_to_a_file, folder),
        "Multi-label report, 1M x 20": partial(label_sets, correlated_labels),
        "The same, with independent labels and a weak model": partial(label_sets, noisy_labels),
        "Multi-label report, sparse matrix": partial(label_sets, correlated_labels, csr_array),
        "`compare --by`, 1M rows in 1,000 groups": partial(compare_groups, folder),
    }


if __name__ == "__main__":
    main(cases, __doc__)
