"""The lines of docs/coming-from.md, taken from the page and run on each tool's layout."""

import csv
import re
import shlex
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import ROOT

import classwise as cw

pytestmark = pytest.mark.usefixtures("workspace")

PAGE = (ROOT / "docs" / "coming-from.md").read_text(encoding="utf-8")
NAMES = np.array(["cat", "dog"])
# Three of the four cats are found, and one of the two dogs. Of 8 pairs, 7 are ranked rightly.
TRUTH = np.array([0, 0, 0, 0, 1, 1])
DOG = np.array([0.1, 0.2, 0.3, 0.6, 0.4, 0.9])
PROBA, PRED = np.column_stack([1 - DOG, DOG]), (DOG > 0.5).astype(int)
COUNTS = np.array([[3, 1], [1, 1]])
SCORES = {"cat": 1 - DOG, "dog": DOG}


def line_for(what):
    """The code in the second cell of the table's row that starts with these words."""
    (code,) = re.findall(rf"^\| {re.escape(what)}[^|]*\| `([^`]+)` \|$", PAGE, re.MULTILINE)
    return code


def assert_read(report, labels=("cat", "dog"), *, auc=None):
    found = [report["per_class"][label]["recall"]["value"] for label in labels]
    assert found == [3 / 4, 1 / 2]
    assert report["overall"].get("macro_auc", {}).get("value") == pytest.approx(auc)


MODEL = SimpleNamespace(
    classes_=NAMES,
    predict=lambda rows: NAMES[PRED],
    predict_proba=lambda rows: PROBA,
    config=SimpleNamespace(id2label={0: "cat", 1: "dog"}),
)
PYCARET = {"target": NAMES[TRUTH], "prediction_label": NAMES[PRED]}
OBJECTS = {
    "A fitted model": ({"X": PROBA}, 7 / 8),
    "Labels from `predict`": ({"pred": NAMES[PRED]}, None),
    "An array from `predict_proba`": ({"proba": PROBA}, 7 / 8),
    "A `confusion_matrix`": ({"counts": COUNTS}, None),
    "`out = trainer.predict": (
        {"out": SimpleNamespace(predictions=np.log(PROBA) + 1, label_ids=TRUTH)},
        7 / 8,
    ),
    "A pipeline's": (
        {"out": [{"label": str(NAMES[row.argmax()]), "score": row.max()} for row in PROBA]},
        None,
    ),
    "`predict_model(model, raw_score=True)`": (
        {"table": pd.DataFrame(PYCARET | {f"prediction_score_{k}": SCORES[k] for k in SCORES})},
        7 / 8,
    ),
    "`predict_model(model)`": (
        {"table": pd.DataFrame(PYCARET | {"prediction_score": PROBA.max(axis=1)})},
        None,
    ),
}


@pytest.mark.parametrize("what", OBJECTS)
def test_objects(what):
    names, auc = OBJECTS[what]
    result = eval(line_for(what), {"cw": cw, "model": MODEL, "y": NAMES[TRUTH], **names})
    assert_read(result.to_dict(), auc=auc)


def test_pycarets_score_when_it_is_the_positive_classes():
    table = PYCARET | {"prediction_score": DOG}
    result = cw.evaluate_table(table, scores="prediction_score", positive="dog")
    assert_read(result.to_dict(), auc=7 / 8)


R_TABLES = {
    "tidymodels'": (
        {
            ".pred_class": NAMES[PRED],
            ".pred_cat": 1 - DOG,
            ".pred_dog": DOG,
            "target": NAMES[TRUTH],
        },
        7 / 8,
    ),
    "caret's `fit$pred`": (
        {"mtry": 2, "pred": NAMES[PRED], "obs": NAMES[TRUTH], **SCORES}
        | {"rowIndex": [4, 1, 6, 2, 5, 3], "Resample": ["Fold1", "Fold2"] * 3},
        # The one misranked pair lies across the two folds.
        1,
    ),
    "That table as a data frame": (
        {"Prediction": [*NAMES] * 2, "Reference": NAMES.repeat(2), "Freq": COUNTS.ravel()},
        None,
    ),
}


def arguments(what):
    return shlex.split(line_for(what))[1:]


@pytest.mark.parametrize("what", R_TABLES)
def test_tables_from_r(command, what):
    columns, auc = R_TABLES[what]
    table = pd.DataFrame(columns).rename(index=lambda row: str(row + 1))
    table.to_csv(arguments(what)[1], quoting=csv.QUOTE_NONNUMERIC)
    assert_read(command.json(*arguments(what)), auc=auc)


def test_carets_matrix_has_predictions_in_rows(command):
    Path("table.csv").write_text('"","cat","dog"\n"cat",6,1\n"dog",2,1\n')
    assert_read(command.json(*arguments("caret's `confusionMatrix")))


def test_a_model_without_names_for_its_labels(command):
    rows = {"label": TRUTH, "prediction": [f"LABEL_{each}" for each in PRED]}
    pl.DataFrame(rows).write_ndjson("hf.jsonl")
    assert_read(command.json(*arguments("A file with `label`")), "01")


def test_a_folder_that_spark_wrote(command):
    vectors = [{"type": 1, "size": None, "indices": None, "values": row} for row in PROBA.tolist()]
    rows = {"label": TRUTH * 1.0, "rawPrediction": vectors, "probability": vectors}
    table = pl.DataFrame(rows | {"prediction": PRED * 1.0})
    Path("predictions").mkdir()
    Path("predictions/_SUCCESS").touch()
    for number, part in enumerate(table.iter_slices(3)):
        part.write_parquet(f"predictions/part-0000{number}-c000.snappy.parquet")
    assert_read(command.json(*arguments("That table, written")), "01", auc=7 / 8)
