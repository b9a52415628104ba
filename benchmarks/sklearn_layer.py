"""`classwise.sklearn` against scikit-learn on a million made-up labels, with the answers checked.

Run `python -m benchmarks.sklearn_layer`. The status is 1 if a ratio misses its target.
"""

import argparse
import sys

import numpy as np
import pandas as pd
from sklearn import metrics

import classwise.sklearn as ours
from benchmarks.timing import best_of

MOST_SCORES = 50_000_000
# scikit-learn takes milliseconds for each pair of classes.
MOST_PAIRED = 100


def cases(rows, classes):
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=rows)
    pred = np.where(rng.random(rows) < 0.8, truth, rng.integers(classes, size=rows))
    names = np.array([f"class {i:04}" for i in range(classes)])
    forms = {
        "integer": lambda codes: codes,
        "NumPy text": lambda codes: names[codes],
        "object text": lambda codes: names.astype(object)[codes],
        "pandas text": lambda codes: pd.Series(names[codes]),
    }
    for form, convert in forms.items():
        pair = convert(truth), convert(pred)
        yield "classification_report", form, pair, {}, 20
        yield "f1_score", form, pair, {"average": "macro"}, 20
        yield "confusion_matrix", form, pair, {}, 5
        yield "cohen_kappa_score", form, pair, {}, 5
    for name, own in (
        ("confusion_matrix", {"normalize": "true"}),
        ("cohen_kappa_score", {"weights": "quadratic"}),
    ):
        weight = rng.integers(1, 9, rows) / 4
        for options in (own, {"labels": np.arange(classes)}, {"sample_weight": weight}):
            yield name, f"integer, {next(iter(options))}", (truth, pred), options, 5
    rows = min(rows, MOST_SCORES // classes)
    truth, pred = truth[:rows], pred[:rows]
    scores = rng.random((rows, classes), np.float32)
    scores[np.arange(rows), pred] += 0.5
    scores /= scores.sum(axis=1, keepdims=True)
    for form, scheme in (("integer", "ovr"), ("NumPy text", "ovr"), ("integer", "ovo")):
        if scheme == "ovo" and classes > MOST_PAIRED:
            continue
        pair = forms[form](truth), scores
        yield "roc_auc_score", f"{form}, {scheme}", pair, {"multi_class": scheme}, 5


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--classes", type=int, default=10)
    parser.add_argument("--only", default="", help="part of a row's function or input")
    arguments = parser.parse_args()
    print("| Function | Input | scikit-learn | classwise | Ratio | Target |")
    print("|---|---|--:|--:|--:|--:|")
    missed = False
    for name, form, pair, options, target in cases(arguments.rows, arguments.classes):
        if arguments.only not in f"{name} {form}":
            continue
        theirs, expected = best_of(getattr(metrics, name), *pair, **options)
        mine, found = best_of(getattr(ours, name), *pair, **options)
        is_close = name == "roc_auc_score" and abs(found - expected) <= 1e-12
        if not (is_close or np.array_equal(found, expected)):
            sys.exit(f"{name} on {form} gave {found}, but scikit-learn gave {expected}")
        missed |= theirs / mine < target
        times = f"{theirs * 1e3:,.0f} ms | {mine * 1e3:,.1f} ms | {theirs / mine:,.1f}"
        print(f"| `{name}` | {form} | {times} | {target} |", flush=True)
    sys.exit(missed)


if __name__ == "__main__":
    main()
