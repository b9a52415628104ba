"""Made-up evaluations for each task, sampling design and source, and the jobs done with them."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import classwise as cw

ROWS = 90
ROW = np.arange(ROWS)
NAMES = np.array(["cat", "dog", "fox"])
SITE = np.where(ROW % 2, "north", "south")
TRUTH = np.array([0, 1, 2, 0, 1])[ROW % 5]
SETS = np.column_stack([TRUTH != 1, ROW % 3 == 0, ROW % 7 < 3]).astype(int)
# Model 0 is the baseline, model 1 is worse and model 2 is better.
SIGNAL = (2.0, 0.8, 3.0)


def noise(model, run):
    # NumPy promises that RandomState's stream never changes.
    return np.random.RandomState(10 * model + run).normal(size=(ROWS, 3))


def probabilities(model, run=0):
    odds = np.exp(noise(model, run) + SIGNAL[model] * np.eye(3)[TRUTH])
    return odds / odds.sum(axis=1, keepdims=True)


def task_arguments(task, model, run=0):
    scores = probabilities(model, run)
    truth, pred, top = NAMES[TRUTH], NAMES[scores.argmax(axis=1)], scores.max(axis=1)
    is_cat = (TRUTH == 0).astype(int)
    per_label = 1 / (1 + np.exp(noise(model, run) - SIGNAL[model] / 2 * (2 * SETS - 1)))
    sets = {"scores": per_label, "multilabel": True, "classes": list(NAMES)}
    answers = [f"It is a {x}." if row % 11 else "No idea." for row, x in enumerate(pred)]
    unknown = np.where(np.add.outer(ROW, [0, 1, 2]) % 4, SETS, -1)
    return {
        "labels": {"truth": truth, "pred": pred},
        "binary": {"truth": is_cat, "scores": scores[:, 0]},
        "scores": {"truth": truth, "scores": scores, "score_classes": list(NAMES)},
        "confidence": {"truth": truth, "pred": pred, "confidence": top},
        "raw": {"truth": is_cat, "scores": 100 * scores[:, 0]},
        "abstain": {"truth": truth, "pred": np.where(top < 0.5, "pass", pred), "abstain": "pass"},
        "extract": {"truth": truth, "pred": answers, "extract": True},
        "sets": {"truth": SETS, **sets},
        "unknown": {"truth": unknown, "ignore": [-1], **sets},
    }[task]


def design_arguments(design, task):
    shares = {1: 0.1} if task == "binary" else {"cat": 0.6, "dog": 0.3, "fox": 0.1}
    return {
        "plain": {},
        "weights": {"weight": 1 + ROW % 4 / 2},
        "counts": {"count": 1 + ROW % 3},
        "clusters": {"cluster": ROW // 3},
        "groups": {"by": SITE},
        "strata": {"strata": SITE, "stratum_sizes": {"north": 200, "south": 900}},
        "prevalence": {"prevalence": shares},
        "folds": {"fold": ROW % 3},
    }[design]


def from_arrays(task, design, model):
    if design == "runs":
        return cw.evaluate_runs([cw.evaluate(**task_arguments(task, model, x)) for x in range(3)])
    if design == "splits":
        runs = [table(model, run).filter(run != ROW % 3) for run in range(3)]
        return cw.evaluate_runs([each.select("id", "label", "pred") for each in runs])
    given = task_arguments(task, model)
    if design == "drop":
        pred = np.where(model == ROW % 30, None, given["pred"])
        return cw.evaluate(**given | {"pred": pred}, id=ROW, missing="drop")
    return cw.evaluate(**given, **design_arguments(design, task))


def table(model, run=0):
    scores = probabilities(model, run)
    columns = {"id": ROW, "site": SITE, "label": NAMES[TRUTH], "pred": NAMES[scores.argmax(axis=1)]}
    return pl.DataFrame(columns | {f"p_{x}": scores[:, at] for at, x in enumerate(NAMES)})


def from_file(task, design, model):
    rows = table(model) if task == "scores" else table(model).drop("^p_.*$")
    rows.write_csv(f"model{model}.csv")
    return cw.evaluate_table(f"model{model}.csv", **({"by": "site"} if design == "groups" else {}))


def from_matrix(task, design, model):
    counts = np.zeros((3, 3), int)
    np.add.at(counts, (TRUTH, probabilities(model).argmax(axis=1)), 1)
    return cw.evaluate_matrix(counts, classes=list(NAMES), rows="actual")


def tally_of(task, design, model):
    given = task_arguments(task, model) | design_arguments(design, task)
    arrays = {key: given.pop(key) for key, x in list(given.items()) if isinstance(x, np.ndarray)}
    tally = cw.Tally(**given)
    for batch in (ROW < 45, ROW >= 45):
        tally.update(**{key: x[batch] for key, x in arrays.items()})
    return tally


def reloaded(result):
    with TemporaryDirectory() as folder:
        result.save(Path(folder, "saved.json"))
        return cw.load(Path(folder, "saved.json"))


def from_saved(task, design, model):
    evaluation(f"{task}-{design}-arrays", model).save(f"model{model}.json")
    return cw.load(f"model{model}.json")


SOURCES = {
    "arrays": from_arrays,
    "file": from_file,
    "matrix": from_matrix,
    "tally": lambda *case: tally_of(*case).result(),
    "saved": from_saved,
}
TASKS = ["labels", "binary", "scores", "confidence", "raw", "abstain", "extract", "sets", "unknown"]
DESIGNS = ["weights", "counts", "clusters", "groups", "strata", "prevalence", "runs", "folds"]
# A case is named task-design-source.
LIVE = [
    *(f"{task}-plain-arrays" for task in TASKS),
    *(f"labels-{design}-arrays" for design in [*DESIGNS, "splits", "drop"]),
    *(f"binary-{design}-arrays" for design in ["weights", "strata", "prevalence", "runs", "folds"]),
    *(f"sets-{design}-arrays" for design in ["clusters", "runs"]),
    "scores-clusters-arrays",
    "scores-plain-file",
    "labels-groups-file",
    "labels-plain-matrix",
    "scores-weights-tally",
    "sets-plain-tally",
]
SAVED = [f"{x}-saved" for x in ["scores-plain", "sets-plain", "labels-groups", "labels-runs"]]


@cache
def evaluation(case, model=0):
    """Files are written in the working folder, so that results name them alike everywhere."""
    task, design, source = case.split("-")
    return SOURCES[source](task, design, model)


def tuned(case, models):
    task = case.split("-")[0]
    if task == "confidence":
        return models(0).tune(answered_accuracy=0.9)
    return models(0).tune(recall={1 if task in ("binary", "raw") else "cat": 0.95})


def sliced(case, models):
    return models(1).slices(*([] if case.endswith("file") else [{"site": SITE, "age": ROW}]))


# Each job takes a case's name, and a function that gives the evaluation of model 0, 1 or 2.
JOBS = {
    "report": lambda _, models: models(0),
    "paired": lambda _, models: cw.compare(models(0), models(1)),
    "unpaired": lambda _, models: cw.compare(models(0), models(1), unpaired=True),
    "several": lambda _, models: cw.compare(models(0), {"worse": models(1), "better": models(2)}),
    "rank": lambda _, models: cw.rank({name: models(at) for at, name in enumerate("abc")}),
    "check": lambda _, models: models(0).check("recall[*]>=0.7", "macro_f1.low>0.5"),
    "gate": lambda _, models: cw.compare(models(0), models(1)).check(),
    "tune": tuned,
    "slices": sliced,
    "errors": lambda _, models: models(0).errors(),
}
# The slower jobs are done for fewer cases.
ONLY_FOR = {
    "several": ["scores-plain-arrays", "sets-plain-arrays", "labels-runs", "labels-groups-file"],
    "unpaired": ["labels-", "scores-plain", "sets-plain-arrays", "binary-plain"],
    "rank": ["labels-", "scores-plain", "sets-plain-arrays", "raw-plain"],
}


def jobs_of(case):
    return [job for job in JOBS if case.startswith(tuple(ONLY_FOR.get(job, [""])))]


@cache
def done(case, job):
    """The job's result, or the error with which it is refused."""
    try:
        if job == "gate" and isinstance(done(case, "paired"), cw.Comparison):
            return done(case, "paired").check()
        return JOBS[job](case, lambda model: evaluation(case, model))
    except cw.InputError as refusal:
        return refusal
