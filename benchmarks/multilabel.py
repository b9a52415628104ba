"""Coverage and memory with several labels a row: `python -m benchmarks.multilabel`."""

import argparse
import resource
import subprocess
import sys

import numpy as np
from scipy import sparse

import classwise as cw

FIGURES = (
    *("subset_accuracy", "hamming_loss", "micro_f1", "macro_f1", "weighted_f1", "samples_f1"),
    *("macro_precision", "f1[0]", "recall[7]", "macro_auc", "micro_auc", "macro_average_precision"),
)
DIFFERENCES = (
    *("subset_accuracy", "hamming_loss", "micro_f1", "macro_f1", "samples_f1", "f1[7]"),
    "macro_auc",
)


def labels(random, rows, classes):
    """From 30% of the rows down to 2%. They occur together."""
    cuts = np.linspace(0.74, 2.9, classes)
    return random.normal(size=(rows, 1)) + random.normal(size=(rows, classes)) > cuts


def noise(random, shape):
    """A row's mistakes occur together too."""
    return 0.6 * random.normal(size=(shape[0], 1)) + 0.8 * random.normal(size=shape)


def scored(truth, noise, signal):
    return 1 / (1 + np.exp(-(signal * (2 * truth - 1) - 0.4 + noise)))


def drawn(random, rows, classes, signal):
    truth = labels(random, rows, classes)
    return truth, scored(truth, noise(random, truth.shape), signal)


def coverage(draws):
    random = np.random.default_rng(0)
    truth = labels(random, 300_000, 8)
    own = noise(random, truth.shape)
    scores = scored(truth, own, 1.4)
    # The rival is a little better, and its noise has a correlation of 0.8 with the first model's.
    rival = scored(truth, 0.8 * own + 0.6 * noise(np.random.default_rng(1), truth.shape), 1.5)

    def report(at, scores=scores):
        return cw.evaluate(truth[at], scores=scores[at], multilabel=True)

    before, after = report(slice(None)), report(slice(None), rival)
    true = [before[name].value for name in FIGURES]
    changes = [after[name].value - before[name].value for name in DIFFERENCES]
    for rows in (200, 1000):
        figures, differences = [], []
        for _ in range(draws):
            at = random.integers(len(truth), size=rows)
            r = report(at)
            figures.append(intervals(r, FIGURES))
            differences.append(intervals(cw.compare(r, report(at, rival)), DIFFERENCES))
        show(f"{rows} rows, {draws} draws", FIGURES, figures, true)
        show(f"{rows} rows, differences", DIFFERENCES, differences, changes)


def intervals(result, names):
    return [(each.value, each.low, each.high) for each in (result[name] for name in names)]


def show(title, names, found, true):
    value, low, high = np.moveaxis(found, -1, 0)
    given = (low == low).sum(axis=0)
    held = ((low <= true) & (true <= high)).sum(axis=0) / given
    ideal = np.diff(np.nanquantile(value, [0.025, 0.975], axis=0), axis=0)[0]
    widths = np.nanmedian(high - low, axis=0) / ideal
    print(f"{title}: median width {np.median(widths):.2f} of the ideal")
    for name, share, count, width in zip(names, held, given, widths, strict=True):
        print(f"  {name:24} covers {share:.3f} of {count}, width {width:.2f}")


def memory():
    rows, classes, random = 100_000, 10_000, np.random.default_rng(0)
    columns = random.integers(classes, size=5 * rows)
    answers = np.where(
        random.random(5 * rows) < 0.8, columns, random.integers(classes, size=5 * rows)
    )
    truth, pred = (
        sparse.csr_array(
            (np.ones(5 * rows, bool), (np.arange(5 * rows) // 5, each)), (rows, classes)
        )
        for each in (columns, answers)
    )
    cw.evaluate(truth, pred, multilabel=True).to_dict()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"100,000 rows x 10,000 labels: {peak} MiB at the peak")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=400)
    parser.add_argument("--only", choices=["coverage", "memory"])
    arguments = parser.parse_args()
    if arguments.only == "memory":
        memory()
    elif arguments.only is None:
        # In a process of its own, whose peak is all its own.
        subprocess.run(
            [sys.executable, "-m", "benchmarks.multilabel", "--only", "memory"], check=True
        )
    if arguments.only in (None, "coverage"):
        coverage(arguments.draws)
