"""classwise beside its peers on made-up data: `python -m benchmarks.speed`.

Public calls are timed with their defaults, up to reading the values, and the answers must agree.
The exit status is 1 when a ratio misses its target.
"""

import argparse
import compileall
import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl
import pycm
import rapidstats.metrics
from sklearn import metrics

import classwise as cw
from benchmarks.timing import best_of

ANIMALS = Path(__file__).parent.parent / "examples" / "data" / "animals.csv"
NAMES = np.array([f"class_{code}" for code in range(10)])
COMMAND = [str(Path(sys.executable).with_name("classwise")), "report", "--format", "json"]
BARE = "scikit-learn's bare values"
PANDAS_WITH_PYCM = """
import sys, pandas, pycm
table = pandas.read_csv(sys.argv[1])
print(pycm.ConfusionMatrix(table.y_true.to_numpy(), table.y_pred.to_numpy()).F1_Macro)
"""


@dataclass(frozen=True)
class Peer:
    name: str
    # Returns the figure that classwise must agree with, or None when it computes none.
    run: Callable[[], float | None]
    least_ratio: float


def labels(rows, classes=10):
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=rows)
    return truth, np.where(rng.random(rows) < 0.8, truth, rng.integers(classes, size=rows))


def report(truth, pred):
    """The figures of scikit-learn's report."""
    result = cw.evaluate(truth, pred)
    for name in ("precision", "recall", "f1"):
        float(result[f"macro_{name}"]), float(result[f"weighted_{name}"])
        for label in result.classes:
            float(result[name, label])
    float(result["accuracy"])
    return result["macro_f1"].value


def sklearn_report(truth, pred):
    return metrics.classification_report(truth, pred, output_dict=True)["macro avg"]["f1-score"]


def pycm_report(truth, pred):
    return pycm.ConfusionMatrix(np.asarray(truth), np.asarray(pred)).F1_Macro


def integers():
    pair = labels(10_000_000)
    peers = [
        Peer("scikit-learn", partial(sklearn_report, *pair), 75),
        Peer("PyCM", partial(pycm_report, *pair), 40),
    ]
    return partial(report, *pair), peers


def strings():
    pair = [pd.Series(NAMES[codes]) for codes in labels(1_000_000)]
    return partial(report, *pair), [Peer("PyCM", partial(pycm_report, *pair), 6)]


def small():
    pair = labels(1000)
    return partial(report, *pair), [Peer("scikit-learn", partial(sklearn_report, *pair), 5)]


def intervals(rows, classes, least_ratio):
    pair = labels(rows, classes)
    return (
        lambda: cw.evaluate(*pair).to_dict()["overall"]["macro_f1"]["value"],
        [Peer("scikit-learn, no intervals", partial(sklearn_report, *pair), least_ratio)],
    )


def probabilities(truth, classes, seed=1):
    scores = np.exp(np.random.default_rng(seed).standard_normal((len(truth), classes), np.float32))
    scores[np.arange(len(truth)), truth] *= 5
    scores /= scores.sum(axis=1, keepdims=True)
    return scores


def auc(rows, classes, least_ratios):
    truth, _ = labels(rows, classes)
    scores = probabilities(truth, classes)

    def by_rapidstats():
        return np.mean(
            [rapidstats.metrics.roc_auc(truth == k, scores[:, k]) for k in range(classes)]
        )

    runs = {
        "scikit-learn": partial(metrics.roc_auc_score, truth, scores, multi_class="ovr"),
        "rapidstats": by_rapidstats,
    }
    peers = [Peer(*run, least) for run, least in zip(runs.items(), least_ratios, strict=True)]
    return lambda: cw.evaluate(truth, scores=scores)["macro_auc"].value, peers


def bare_values(truth, scores):
    """scikit-learn's figures for one model, without an interval, a test or a finding."""
    pred, columns = scores.argmax(axis=1), list(enumerate(scores.T))
    report = metrics.classification_report(truth, pred, output_dict=True, zero_division=0)
    return {
        "macro_f1": report["macro avg"]["f1-score"],
        "mcc": metrics.matthews_corrcoef(truth, pred),
        "kappa": metrics.cohen_kappa_score(truth, pred),
        "macro_auc": np.mean([metrics.roc_auc_score(truth == k, x) for k, x in columns]),
        "macro_average_precision": np.mean(
            [metrics.average_precision_score(truth == k, x) for k, x in columns]
        ),
        "log_loss": metrics.log_loss(truth, scores),
    }


def whole_report(rows, classes, least_ratio):
    truth, _ = labels(rows, classes)
    scores = probabilities(truth, classes)
    return (
        lambda: cw.evaluate(truth, scores=scores).to_dict()["overall"]["macro_auc"]["value"],
        [Peer(BARE, lambda: bare_values(truth, scores)["macro_auc"], least_ratio)],
    )


def floor(rows, classes, least_ratio):
    """The whole report beside the work that an exact AUC cannot avoid."""
    truth, _ = labels(rows, classes)
    scores = probabilities(truth, classes)
    columns = np.ascontiguousarray(scores.T)

    def sort_each():
        for column in columns:
            np.sort(column)

    return (
        lambda: cw.evaluate(truth, scores=scores).to_dict(),
        [Peer("one sort of each column", sort_each, least_ratio)],
    )


def whole_comparison(rows, classes, least_ratio):
    truth, _ = labels(rows, classes)
    models = [probabilities(truth, classes, seed) for seed in (1, 2)]

    def ours():
        comparison = cw.compare(*(cw.evaluate(truth, scores=scores) for scores in models))
        comparison.to_dict()
        return comparison["macro_auc"].value

    def theirs():
        before, after = (bare_values(truth, scores)["macro_auc"] for scores in models)
        return after - before

    return ours, [Peer(f"{BARE}, twice", theirs, least_ratio)]


def slighted(rows, classes):
    """Classes of unequal size, and a model that slights the small ones: its weights move far."""
    shares = np.geomspace(1, 0.1, classes)
    truth = np.random.default_rng(0).choice(classes, rows, p=shares / shares.sum())
    scores = probabilities(truth, classes) ** 2 * shares.astype(np.float32) ** 2
    return truth, scores / scores.sum(axis=1, keepdims=True)


def whole_tuning(rows, classes, least_ratio, *, is_skewed=False):
    truth, _ = labels(rows, classes)
    truth, scores = slighted(rows, classes) if is_skewed else (truth, probabilities(truth, classes))

    def ours():
        tuning = cw.evaluate(truth, scores=scores).tune(maximize="macro_f1")
        tuning.to_dict()
        return float(tuning.comparison["macro_f1"].baseline)

    return ours, [Peer(BARE, lambda: bare_values(truth, scores)["macro_f1"], least_ratio)]


def command(path):
    return json.loads(subprocess.check_output([*COMMAND, path]))["overall"]["macro_f1"]["value"]


def python(*arguments):
    printed = subprocess.check_output([sys.executable, "-c", *arguments])
    return float(printed) if printed else None


def large_file(folder):
    path, (truth, pred), names = Path(folder, "large.csv"), labels(10_000_000), pl.Series(NAMES)
    pl.DataFrame({"y_true": names[truth], "y_pred": names[pred]}).write_csv(path)
    return partial(command, path), [
        Peer("pandas with PyCM", partial(python, PANDAS_WITH_PYCM, path), 6)
    ]


def start_up():
    statement = "import sklearn.metrics"
    return partial(command, ANIMALS), [Peer(f"`{statement}`", partial(python, statement), 2)]


def cases(folder):
    return {
        "Report, 10M integer labels, 10 classes": integers,
        "Report, 1M pandas strings": strings,
        "Report, 1,000 rows": small,
        "All default intervals, 100k rows, 10 classes": partial(intervals, 100_000, 10, 1),
        "All default intervals, 50k rows, 1,000 classes": partial(intervals, 50_000, 1000, 0.05),
        "One-vs-rest AUC, 1M x 10 float32": partial(auc, 1_000_000, 10, (8, 2.5)),
        "One-vs-rest AUC, 50k x 1,000": partial(auc, 50_000, 1000, (10, 1)),
        "Whole evaluate, 1M x 10": partial(whole_report, 1_000_000, 10, 20),
        "Whole evaluate, 50k x 1,000": partial(whole_report, 50_000, 1000, 30),
        "Floor of the whole report, 1M x 10": partial(floor, 1_000_000, 10, 0.1),
        "Floor of the whole report, 50k x 1,000": partial(floor, 50_000, 1000, 0.1),
        "Whole compare, 1M x 10": partial(whole_comparison, 1_000_000, 10, 12),
        "Whole compare, 50k x 1,000": partial(whole_comparison, 50_000, 1000, 16),
        "Whole tune, 1M x 10": partial(whole_tuning, 1_000_000, 10, 8),
        "Whole tune, 50k x 1,000": partial(whole_tuning, 50_000, 1000, 8),
        "Whole tune, skewed, 1M x 10": partial(whole_tuning, 1_000_000, 10, 4, is_skewed=True),
        "Whole tune, skewed, 50k x 1,000": partial(whole_tuning, 50_000, 1000, 3, is_skewed=True),
        "The command on a 10M-row CSV, with intervals": partial(large_file, folder),
        "The command on animals.csv": start_up,
    }


def main(cases, description):
    """Print a table of the cases, which are made with a folder for their files."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", default="", help="part of a row's name")
    only, missed = parser.parse_args().only, False
    # pip compiled the peers when it installed them, but not an editable classwise.
    compileall.compile_dir(Path(cw.__file__).parent, quiet=1)
    print("| Work | classwise | Peer | Its time | Ratio | Target |\n|---|--:|---|--:|--:|--:|")
    with TemporaryDirectory() as folder:
        for name, make in cases(folder).items():
            if only not in name:
                continue
            ours, peers = make()
            seconds, answer = best_of(ours)
            for peer in peers:
                theirs, expected = best_of(peer.run)
                if expected is not None and abs(answer - expected) > 1e-6:
                    sys.exit(f"{name}: classwise gives {answer}, {peer.name} {expected}")
                missed |= theirs / seconds < peer.least_ratio
                print(
                    f"| {name} | {seconds * 1000:,.1f} ms | {peer.name} | {theirs * 1000:,.1f} ms "
                    f"| {theirs / seconds:.3g} x | {peer.least_ratio:g} x |",
                    flush=True,
                )
    sys.exit(int(missed))


if __name__ == "__main__":
    main(cases, __doc__)
