"""How each job's time grows with its input: `python -m benchmarks.growth [JOB ...] [--of SIZE]`.

A job runs on made-up data of a usual size, and then with one size ten times as large. Its CPU time
includes its text, JSON and HTML. The exit status is 1 when a time grows more than twice as fast as
the input, or a job runs out of time.
"""

import argparse
import json
import signal
import sys
import time
import warnings
from functools import cache, partial

import numpy as np
import polars as pl

import classwise as cw

USUAL = {"rows": 5_000, "classes": 20, "groups": 4, "runs": 2, "candidates": 2, "periods": 10}
STEP, LIMIT, TIMEOUT = 10, 20, 20
# Runs are repeated until they fill this many seconds, since a short one is noisy.
SHORT = 0.1


@cache
def table(rows, classes, seed):
    """A model's probabilities and answers. Models differ by seed, and share the truth."""
    truth = np.random.default_rng(0).integers(classes, size=rows)
    logits = np.random.default_rng(seed + 1).standard_normal((rows, classes), np.float32)
    logits[np.arange(rows), truth] += 1 + np.log(classes) / 2
    odds = np.exp(2 * logits)
    scores = pl.DataFrame(odds / odds.sum(1, keepdims=True), [f"p_{x}" for x in range(classes)])
    return scores.with_columns(id=np.arange(rows), y_true=truth, y_pred=logits.argmax(1))


def labels(rows, classes, seed):
    return table(rows, classes, seed).select("id", "y_true", "y_pred")


def grouped(frame, groups):
    return frame.with_columns(group=pl.format("g{}", pl.col("id") % groups))


def prices(classes):
    return np.abs(np.subtract.outer(np.arange(classes), np.arange(classes)))


def report(rows, classes, source=table, **options):
    return cw.evaluate_table(source(rows, classes, 0), **options)


def by_group(rows, classes, groups, role="by"):
    return cw.evaluate_table(grouped(table(rows, classes, 0), groups), **{role: "group"})


def of_runs(rows, classes, runs, source=table, first=0):
    return cw.evaluate_runs([source(rows, classes, first + seed) for seed in range(runs)])


def compare(rows, classes, candidates=1, source=table, **options):
    models = [cw.evaluate_table(source(rows, classes, seed)) for seed in range(candidates + 1)]
    return cw.compare(*models, **options)


def compare_runs(rows, classes, runs):
    return cw.compare(*(of_runs(rows, classes, runs, labels, first) for first in (0, runs)))


def check(rows, classes):
    return report(rows, classes).check(*(f"recall[{x}] >= 0.5" for x in range(classes)))


def gate(rows, classes, candidates):
    return compare(rows, classes, candidates, labels).check(gate=True)


def slices(rows, classes, groups):
    frame = grouped(labels(rows, classes, 0), groups).with_columns(age=pl.col("id") * 7 % 83)
    return cw.evaluate_table(frame).slices(["group", "age"], metric="macro_f1")


def errors(rows, classes):
    return report(rows, classes).errors()


def sample(rows, classes):
    return cw.sample(table(rows, classes, 0), size=rows // 10)


@cache
def rule(classes):
    return report(2_000, classes).tune(recall={0: 0.8}).rule


def apply(rows, classes):
    return rule(classes).apply(table(rows, classes, 0).select("^p_.*$").to_numpy())


def monitor(rows, classes, periods):
    labelled = pl.when(pl.col("id") % 2 == 0).then("y_true")
    log = table(rows, classes, 1).with_columns(labelled)
    return cw.monitor(log, baseline=table(rows, classes, 0), every=rows // periods)


def costs(rows, classes):
    return report(rows, classes, costs=prices(classes))


def calibration(rows, classes):
    result = report(rows, classes, metrics=["class_ece", "calibration_slope"])
    return [result, *(result.of(label).calibration() for label in range(classes))]


def tune(rows, classes, **goal):
    return report(rows, classes).tune(**goal)


def tune_every_recall(rows, classes):
    return tune(rows, classes, recall=dict.fromkeys(range(classes), 0.3) | {0: 0.85})


def tune_out_of_reach(rows, classes):
    return tune(rows, classes, recall=dict.fromkeys(range(classes), 0.99))


def tune_costs(rows, classes):
    return tune(rows, classes, costs=prices(classes))


# Each job, and the sizes that it takes besides rows and classes.
JOBS = {
    "report": (report,),
    "report-labels": (partial(report, source=labels),),
    "report-by": (by_group, "groups"),
    "report-clusters": (partial(by_group, role="cluster"), "groups"),
    "report-runs": (of_runs, "runs"),
    "costs": (costs,),
    "operating-points": (partial(report, metrics=["recall_at_precision_0.8"]),),
    "calibration": (calibration,),
    "compare": (compare, "candidates"),
    "compare-unpaired": (partial(compare, unpaired=True),),
    "compare-runs": (compare_runs, "runs"),
    "check": (check,),
    "gate": (gate, "candidates"),
    "slices": (slices, "groups"),
    "errors": (errors,),
    "sample": (sample,),
    "apply": (apply,),
    "monitor": (monitor, "periods"),
    "tune-recall": (partial(tune, recall={0: 0.85}),),
    "tune-every-recall": (tune_every_recall,),
    "tune-out-of-reach": (tune_out_of_reach,),
    "tune-precision": (partial(tune, precision={0: 0.85}),),
    "tune-guarantee": (partial(tune, recall={0: 0.85}, guarantee=True),),
    "tune-maximize": (partial(tune, maximize="macro_f1"),),
    "tune-mean-precision": (partial(tune, maximize="macro_precision"),),
    "tune-costs": (tune_costs,),
    "tune-accuracy": (partial(tune, answered_accuracy=0.8),),
    "tune-answer-rate": (partial(tune, answer_rate=0.8),),
}


def run(job, sizes):
    results = job(**sizes)
    for result in results if isinstance(results, list) else [results]:
        if hasattr(result, "to_text"):
            result.to_text(), json.dumps(result.to_dict()), result._repr_html_()


def out_of_time(*_):
    raise TimeoutError


def seconds(job, sizes):
    """The CPU time of the quickest run, which is infinite past the timeout."""
    # Making the data and the rule is no part of a job.
    table(sizes["rows"], sizes["classes"], 0)
    if job is apply:
        rule(sizes["classes"])
    times = []
    signal.setitimer(signal.ITIMER_PROF, TIMEOUT)
    try:
        while sum(times) < SHORT:
            start = time.process_time()
            run(job, sizes)
            times.append(time.process_time() - start)
    except TimeoutError:
        return np.inf
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--of", choices=USUAL, help="Grow only this size.")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    signal.signal(signal.SIGPROF, out_of_time)
    print("| Job | Ten times the | Usual | Larger | Growth | Limit |\n|---|---|--:|--:|--:|--:|")
    has_failed = False
    for name in arguments.jobs or JOBS:
        job, *others = JOBS[name]
        usual = {size: USUAL[size] for size in ("rows", "classes", *others)}
        # A tiny run pays for the imports.
        run(job, usual | {"rows": 500, "classes": 3})
        base = seconds(job, usual)
        for size in (x for x in usual if arguments.of in (None, x)):
            larger = seconds(job, usual | {size: STEP * usual[size]})
            has_failed |= np.isinf(base) or larger > LIMIT * base
            times = f"{base:.3f} s | {larger:.3f} s | {larger / base:.1f}"
            print(f"| {name} | {size} | {times} | {LIMIT} |", flush=True)
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
