"""Cells whose label is unknown, and labels that stand for the empty set."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn import metrics

import classwise as cw

RNG = np.random.default_rng(0)
NAMES = ["a", "b", "c"]
TRUTH = (RNG.random((300, 3)) < 0.4).astype(int)
SCORES, BETTER = (
    1 / (1 + np.exp(RNG.normal(size=(300, 3)) - k * (2 * TRUTH - 1))) for k in (0.7, 1.2)
)
KNOWN = RNG.random((300, 3)) > [0.5, 0.2, 0.1]
PARTIAL = np.where(KNOWN, TRUTH, -1)
WEIGHT = RNG.lognormal(0, 0.5, 300)
OPTIONS = {"multilabel": True, "ignore": [-1], "classes": NAMES}


def expected(weight=None):
    weight = np.ones(300) if weight is None else weight
    pred, cells = SCORES >= 0.5, np.broadcast_to(weight[:, None], KNOWN.shape)

    def of(metric, answers, where, **more):
        return metric(TRUTH[where], answers[where], sample_weight=cells[where], **more)

    found = {}
    for name, metric, answers, more in [
        ("f1", metrics.f1_score, pred, {}),
        ("specificity", metrics.recall_score, pred, {"pos_label": 0}),
        ("auc", metrics.roc_auc_score, SCORES, {}),
        ("average_precision", metrics.average_precision_score, SCORES, {}),
    ]:
        each = [of(metric, answers, KNOWN & own, **more) for own in np.eye(3, dtype=bool)]
        found |= {f"{name}[a]": each[0], f"macro_{name}": np.mean(each)}
        found[f"micro_{name}"] = of(metric, answers, KNOWN, **more)
    rows = KNOWN.any(axis=1)
    sides = (TRUTH * KNOWN)[rows], (pred * KNOWN)[rows]
    return found | {
        "hamming_loss": 1 - of(metrics.accuracy_score, pred, KNOWN),
        "subset_accuracy": metrics.accuracy_score(*sides, sample_weight=weight[rows]),
        "samples_f1": metrics.f1_score(
            *sides, average="samples", zero_division=1, sample_weight=weight[rows]
        ),
    }


def figures(report):
    return {name: report[name].value for name in expected()}


def table(truth, scores=SCORES):
    columns = [f"{word}_{name}" for word in ("true", "prob") for name in NAMES]
    return pd.DataFrame(np.hstack([truth, scores]), columns=columns)


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, csr_array])
@pytest.mark.parametrize("weight", [None, WEIGHT], ids=["plain", "weighted"])
def test_figures_are_those_of_the_known_cells(form, weight):
    report = cw.evaluate(form(PARTIAL), scores=SCORES, weight=weight, **OPTIONS)
    assert figures(report) == pytest.approx(expected(weight))
    cells = (~KNOWN)[KNOWN.any(axis=1)].sum()
    assert any(f"Left out {cells} cells" in each.text for each in report.findings)


@pytest.mark.parametrize(
    ("mark", "options"), [(-1, {"ignore": ["-1"]}), (np.nan, {"missing": "drop"})]
)
def test_a_file_leaves_out_the_cell(tmp_path, mark, options):
    table(np.where(KNOWN, TRUTH, mark)).to_csv(tmp_path / "a.csv", index=False)
    report = cw.evaluate_table(tmp_path / "a.csv", multilabel=True, **options)
    assert figures(report) == pytest.approx(expected())
    with pytest.raises(cw.InputError, match=next(iter(options))):
        cw.evaluate_table(tmp_path / "a.csv", multilabel=True)


@pytest.mark.parametrize("cluster", [None, np.arange(300) // 3], ids=["rows", "clusters"])
def test_a_class_has_the_intervals_and_tests_of_its_known_rows(cluster):
    def both(rows):
        given = {"cluster": None if cluster is None else cluster[rows], **OPTIONS}
        old, new = (cw.evaluate(PARTIAL[rows], scores=x[rows], **given) for x in (SCORES, BETTER))
        return old, cw.compare(old, new)

    for whole, part in zip(both(slice(None)), both(KNOWN[:, 0]), strict=True):
        for name in ("f1[a]", "specificity[a]", "auc[a]"):
            assert (whole[name].low, whole[name].high) == pytest.approx(
                (part[name].low, part[name].high), abs=2e-3
            )


@pytest.mark.parametrize(
    "name", ["hamming_loss", "macro_specificity", "micro_specificity", "macro_auc"]
)
def test_intervals_are_as_wide_as_the_bootstraps(name):
    rows = np.random.default_rng(1).integers(0, 300, (400, 300))
    known, truth, given = KNOWN[rows], TRUTH[rows] == 1, SCORES[rows] >= 0.5
    others, cleared = (known & ~truth).sum(1), (known & ~truth & ~given).sum(1)
    own = KNOWN & (TRUTH == 1), KNOWN & (TRUTH == 0)
    times = np.array([np.bincount(each, minlength=300) for each in rows])
    aucs = []
    for at in range(3):
        above, below = (times[:, x[:, at]] for x in own)
        wins = SCORES[own[0][:, at], at, None] > SCORES[own[1][:, at], at]
        aucs.append((above @ wins * below).sum(1) / above.sum(1) / below.sum(1))
    values = {
        "hamming_loss": (known & (truth != given)).sum((1, 2)) / known.sum((1, 2)),
        "macro_specificity": (cleared / others).mean(1),
        "micro_specificity": cleared.sum(1) / others.sum(1),
        "macro_auc": np.mean(aucs, 0),
    }[name]
    found = cw.evaluate(PARTIAL, scores=SCORES, **OPTIONS)[name]
    assert found.high - found.low == pytest.approx(2 * 1.96 * values.std(), rel=0.15)


def test_answers_in_unknown_cells_change_nothing():
    old, new = (
        cw.evaluate(PARTIAL, scores=x, **OPTIONS)
        for x in (SCORES, np.where(KNOWN, SCORES, 1 - SCORES))
    )
    comparison = cw.compare(old, new)
    assert (comparison.fixed, comparison.broken) == (0, 0)
    cuts = [x.tune(maximize="macro_f1").rule.to_dict()["thresholds"] for x in (old, new)]
    assert cuts[0] == cuts[1]


def test_tuning_finds_the_best_cut_of_the_known_rows():
    tuning = cw.evaluate(PARTIAL, scores=SCORES, **OPTIONS).tune(maximize="macro_f1")
    truth, scores = TRUTH[KNOWN[:, 0], 0], SCORES[KNOWN[:, 0], 0]
    precision, recall, _ = metrics.precision_recall_curve(truth, scores)
    given = tuning.rule.apply(SCORES)[KNOWN[:, 0], 0]
    assert metrics.f1_score(truth, given) == pytest.approx(
        (2 * precision * recall / (precision + recall)).max()
    )


def test_saved_results_keep_the_unknown_cells(tmp_path):
    tally = cw.Tally(**OPTIONS)
    for rows in np.array_split(np.argsort(KNOWN.all(axis=1)), 4):
        tally.update(PARTIAL[rows], scores=SCORES[rows])
    tally.save(tmp_path / "tally.json")
    report = cw.load(tmp_path / "tally.json").result()
    assert figures(report) == pytest.approx(expected())
    report.save(tmp_path / "report.json")
    saved = cw.load(tmp_path / "report.json")
    for name in ("specificity[a]", "micro_specificity"):
        assert saved[name].value == pytest.approx(expected()[name])
    assert {json.loads(x.read_text())["format"] for x in tmp_path.iterdir()} == {3}
    assert cw.compare(report, report).to_dict()["format"] == 3


@pytest.mark.parametrize("has_score", [False, True])
def test_an_ignored_label_is_taken_out_of_every_set(tmp_path, has_score):
    def texts(marks):
        return ["|".join(np.compress(row, NAMES)) or "No Finding" for row in marks]

    rows = table(TRUTH).filter(like="prob").assign(labels=texts(TRUTH))
    if has_score:
        rows.insert(0, "prob_No Finding", 1 - SCORES.max(axis=1))
    rows.to_csv(tmp_path / "a.csv", index=False)
    options = {"multilabel": True, "ignore": ["No Finding"]}
    scored = cw.evaluate_table(tmp_path / "a.csv", **options)
    for report in (scored, cw.evaluate(texts(TRUTH), texts(SCORES >= 0.5), **options)):
        assert report.classes == tuple(NAMES)
        assert report["hamming_loss"].value == pytest.approx(
            metrics.hamming_loss(TRUTH, SCORES >= 0.5)
        )
    assert scored["macro_auc"].value == pytest.approx(metrics.roc_auc_score(TRUTH, SCORES))
    plain = cw.evaluate_table(table(TRUTH), multilabel=True)
    cuts = [x.tune(maximize="macro_f1").rule.to_dict()["thresholds"] for x in (scored, plain)]
    assert cuts[0] == cuts[1]
