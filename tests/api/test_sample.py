"""Choosing the rows to label."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write

import classwise as cw
from classwise._api.sample import allocation
from classwise._inputs.tables import delimited


def live(rows=2000):
    pred = np.random.default_rng(0).choice(list("abc"), rows, p=[0.9, 0.08, 0.02])
    return pd.DataFrame({"id": [f"{at:05}" for at in range(rows)], "pred": pred})


def test_half_is_proportional_and_half_equal():
    assert allocation(np.array([8000, 1000, 1000]), 300).tolist() == [170, 65, 65]
    assert allocation(np.array([1000, 1000, 4]), 100).tolist() == [48, 48, 4]


@given(
    st.lists(st.integers(1, 10**7) | st.integers(1, 5), min_size=1, max_size=20), st.floats(0, 1)
)
def test_every_stratum_gets_two_rows_where_it_has_them(sizes, share):
    sizes = np.array(sizes)
    fewest = np.minimum(sizes, 2)
    size = int(fewest.sum() + share * (sizes - fewest).sum())
    rows = allocation(sizes, size)
    assert rows.sum() == size
    assert ((fewest <= rows) & (rows <= sizes)).all()


def test_the_seed_alone_settles_the_rows(workspace, monkeypatch):
    table = live()
    table.to_csv("live.csv", index=False)
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 1000)
    rows = cw.sample("live.csv", size=90)
    assert rows.equals(cw.sample(table, size=90))
    assert not rows.equals(cw.sample(table, size=90, seed=1))
    assert rows.columns == ["id", "pred", "stratum_size", "label"]
    assert rows["id"].n_unique() == rows["label"].null_count() == 90
    assert rows["pred"].to_list() == list(table.pred[rows["id"].cast(int).to_list()])
    assert not rows["id"].is_sorted()
    assert not rows["pred"].is_sorted()


def test_scores_without_ids(command):
    write("live.csv", "label,p_a,p_b\n" + "x,0.90,0.10\n" * 6 + "x,0.2,0.8\n" * 2)
    done = command("sample", "live.csv", "--size", 5)
    header, *lines = done.out.splitlines()
    assert header == "label (input),p_a,p_b,id,stratum,stratum_size,label"
    assert "x,0.2,0.8,8,p_b,2," in lines
    assert done.err.endswith("sample.csv --strata stratum --stratum-sizes p_a=6,p_b=2\n")


def test_refusals(command):
    live(50).to_csv("live.csv", index=False)
    assert "has only 50" in command.refusal("sample", "live.csv", "--size", 51)
    assert "at least" in command.refusal("sample", "live.csv", "--size", 1)
    assert "--size" in command.refusal("sample", "live.csv")
    assert ".parquet" in command.refusal("sample", "live.csv", "--size", 9, "--output", "a.html")
    write("gap.csv", "id,pred\n1,a\n2,\n")
    assert "row 2" in command.refusal("sample", "gap.csv", "--size", 2, "--output", "out.csv")
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("columns", [["id", "pred"], ["pred"]])
def test_the_printed_command_evaluates_the_labels(command, columns):
    table = live()
    table[columns].to_csv("my live.csv", index=False)
    said = command.text("sample", "my live.csv", "--size", 60, "--output", "todo.csv")
    todo = pd.read_csv("todo.csv", dtype=str)
    todo.assign(label="a").to_csv("todo.csv", index=False)
    report = command.json(*shlex.split(said.splitlines()[-1])[1:])
    assert report["overall"]["accuracy"]["value"] == pytest.approx((table.pred == "a").mean())


def test_predictions_named_label_that_a_spreadsheet_respells(command):
    write("live.csv", "label\n" + "True\n" * 30 + "False\n" * 10)
    said = command.text("sample", "live.csv", "--size", 8, "--pred", "label", "--output", "t.csv")
    write("t.csv", Path("t.csv").read_text().replace(",\n", ",TRUE\n").replace("True", "TRUE"))
    report = command.json(*shlex.split(said.splitlines()[-1])[1:])
    assert report["overall"]["accuracy"]["value"] == pytest.approx(30 / 40)
