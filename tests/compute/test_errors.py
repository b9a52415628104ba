import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import near, write

import classwise as cw


def test_most_confident_first(command):
    table = pd.read_csv("digits_a.csv").query("label == 'eight' and pred != 'eight'")
    table = table.assign(top=table.filter(like="p_").max(axis=1)).sort_values(
        "top", ascending=False
    )
    errors = command.json("errors", "digits_a.csv", "--where-actual", "eight")["errors"]
    assert [(e["row"], str(e["id"]), e["confidence"]) for e in errors] == list(
        zip(table.index + 1, table.id.astype(str), table.top, strict=True)
    )


def test_other_columns_come_along_ready_for_relabelling(command):
    write("run.csv", 'text,y_true,y_pred,row\nfine,a,a,1\n"two\nlines",a,"b, c",2\n=evil,b,,3\n')
    command("errors", "run.csv", "--missing", "wrong", "--output", "wrong.csv")
    with Path("wrong.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(r["row"], r["predicted"], r["text"], r["row (input)"]) for r in rows] == [
        ("2", "b, c", "two\nlines", "2"),
        ("3", "", "'=evil", "3"),
    ]
    only = command.json("errors", "run.csv", "--missing", "drop", "--where-predicted", "b, c")
    assert [each["row"] for each in only["errors"]] == [2]


def test_logits_give_a_probability_and_left_out_rows_keep_their_numbers():
    logits = [[0, 9.0], [0, np.log(3)], [1, 0]]
    result = cw.evaluate([-1, 0, 0], scores=logits, score_kind="logit", ignore=-1, id=list("xyz"))
    assert result.errors().row(0) == (2, "y", "0", "1", near(0.75))


def test_no_errors_is_an_empty_table_with_a_header(command):
    text = command.text("errors", write("run.csv", "y_true,y_pred\na,a\n"), "--format", "csv")
    assert text == "row,id,actual,predicted,confidence\n"


def test_counts_alone_have_no_rows():
    for result in (
        cw.evaluate_matrix([[1, 1], [0, 1]], rows="actual"),
        cw.evaluate([0], [1], keep_rows=False),
    ):
        with pytest.raises(cw.InputError, match="needs the rows"):
            result.errors()
