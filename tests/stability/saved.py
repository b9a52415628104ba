"""Small results that between them use every part of a document."""

import numpy as np

import classwise as cw

ROW = np.arange(24)
TRUTH = np.where(ROW % 3, "dog", "cat")
CAT = np.where(TRUTH == "cat", 0.35, 0.05) + ROW * 7 % 12 / 20
SCORES = {"scores": np.column_stack([CAT, 1 - CAT]).round(2), "score_classes": ["cat", "dog"]}
PRED = np.where(ROW % 5, TRUTH, "cat")
WEIGHT = 1 + ROW % 4 / 2


def assert_holds(written, stored, path=""):
    """All that was stored is still there. A later release may add keys, and raise the format."""
    if isinstance(stored, dict):
        for key in stored.keys() - {"format"}:
            assert_holds(written[key], stored[key], f"{path}/{key}")
    elif isinstance(stored, list):
        for at, pair in enumerate(zip(written, stored, strict=True)):
            assert_holds(*pair, f"{path}/{at}")
    else:
        assert written == stored, path


def labelled(pred=PRED, **options):
    return cw.evaluate(TRUTH, pred, **options)


def several():
    candidates = {"perfect": labelled(TRUTH), "lazy": labelled(["dog"] * 24)}
    return cw.compare(labelled(), candidates, metrics=["mcc", "recall"])


def costs():
    return cw.evaluate(TRUTH, **SCORES).tune(costs=[[0, 5], [1, 0]])


def tally():
    counts = cw.Tally(rename={"kitten": "cat"}, level=0.9)
    counts.update(["kitten", "dog", "dog"], ["cat", "cat", "dog"], weight=[2, 1, 0.5])
    return counts


RESULTS = {
    "weights": lambda: labelled(weight=WEIGHT, level=0.9),
    "clusters": lambda: labelled(cluster=ROW // 4),
    "groups": lambda: labelled(np.where(ROW < 12, TRUTH, "fox"), by=ROW // 12, metrics="recall"),
    "unanswered": lambda: labelled(np.where(ROW % 7, PRED, None), missing="wrong", leave_out="dog"),
    "raw-score": lambda: cw.evaluate(TRUTH == "cat", scores=(CAT * 100).round()),
    "named-metrics": lambda: labelled(**SCORES, metrics=["f2", "npv", "brier"]),
    "candidates": several,
    "failed-gate": lambda: several().check("macro_auc>0.5", max_drop={"recall[*]": 0.1}),
    "costs": costs,
    "cost-rule": lambda: costs().rule,
}
