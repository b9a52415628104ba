"""The rows that a change broke or fixed, and lists of rows that can be read."""

import html
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import made_up, near

import classwise as cw

NAMES = np.array(["cat", "dog", "red fox", "-1, or less"])


@pytest.fixture
def both(workspace):
    """Two models' answers side by side, which old.csv and new.csv hold in different orders."""
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=120)
    old, new = (np.where(rng.random(120) < 0.7, truth, rng.integers(4, size=120)) for _ in "ab")
    table = pd.DataFrame({"label": NAMES[truth], "old": NAMES[old], "new": NAMES[new]})
    table.insert(0, "id", [f"r{at}" for at in range(120)])
    table["region"] = rng.choice(["north", "south"], 120)
    for seed, name in enumerate(["old", "new"]):
        side(table, name).sample(frac=1, random_state=seed).to_csv(f"{name}.csv", index=False)
    return table


def side(table, name):
    return table[["id", "label", name, "region"]].rename(columns={name: "pred"})


def changed(table, fixed=False):
    right, wrong = (table.new, table.old) if fixed else (table.old, table.new)
    return table[(right == table.label) & (wrong != table.label)]


def as_listed(table):
    return sorted(map(tuple, table[["id", "label", "old", "new", "region"]].fillna("").to_numpy()))


def listed(rows):
    keys = ("id", "actual", "baseline", "predicted", "region")
    return sorted(tuple(row[key] or "" for key in keys) for row in rows)


@pytest.mark.parametrize("fixed", [False, True])
def test_rows_paired_by_id(both, command, fixed):
    rows = command.json("errors", "new.csv", "--baseline", "old.csv", *["--fixed"] * fixed)[
        "errors"
    ]
    assert listed(rows) == as_listed(changed(both, fixed))
    ids = pd.read_csv("new.csv").id
    assert [ids[row["row"] - 1] for row in rows] == [row["id"] for row in rows]
    compared = cw.compare(cw.evaluate_table("old.csv"), cw.evaluate_table("new.csv"))
    assert compared.errors(fixed=fixed).to_dicts() == rows


@pytest.mark.parametrize("fixed", [False, True])
def test_rows_paired_by_position(both, fixed):
    old, new = (cw.evaluate(both.label, both[name]) for name in ("old", "new"))
    found, expected = cw.compare(old, new).errors(fixed=fixed), changed(both, fixed)
    assert found["row"].to_list() == list(expected.index + 1)
    assert found["baseline"].to_list() == list(expected.old)


@pytest.mark.parametrize("fixed", [False, True])
def test_missing_answers_and_rows_count_as_wrong(both, command, fixed):
    both.loc[:9, "new"] = both.loc[20:29, "old"] = None
    side(both, "new")[5:].to_csv("new.csv", index=False)
    side(both, "old").drop(range(20, 25)).to_csv("old.csv", index=False)
    asked = ["new.csv", "--baseline", "old.csv", "--missing", "wrong", *["--fixed"] * fixed]
    assert listed(command.json("errors", *asked)["errors"]) == as_listed(changed(both, fixed))


def test_rows_left_out_do_not_shift_the_others(both, command):
    asked = ["new.csv", "--baseline", "old.csv", "--ignore", "dog"]
    expected = changed(both[both.label != "dog"])
    assert listed(command.json("errors", *asked)["errors"]) == as_listed(expected)


def test_filters(both, command):
    asked = ["--where", "region=north", "--where-actual", "cat,dog", "--where-predicted", "red fox"]
    rows = command.json("errors", "new.csv", "--baseline", "old.csv", *asked)["errors"]
    expected = changed(both).query("region == 'north' and label in ('cat', 'dog')")
    assert listed(rows) == as_listed(expected[expected.new == "red fox"]) != []


def test_a_model_against_itself_breaks_nothing(both, command):
    assert "0 broken rows" in command.text("errors", "new.csv", "--baseline", "new.csv")


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        (["--fixed"], "--baseline"),
        (["--sort", "margin"], "--scores"),
        (["--where", "region"], "COLUMN=VALUE"),
        (["--where", "regoin=north"], "region"),
    ],
)
def test_refusals(both, command, asked, said):
    assert said in command.refusal("errors", "new.csv", *asked)


def test_margin_puts_the_likeliest_wrong_labels_first():
    truth, pred, scores = made_up()
    is_own = np.eye(4, dtype=bool)[truth]
    margin = scores[is_own] - np.where(is_own, -np.inf, scores).max(axis=1)
    order = np.argsort(margin)[: (truth != pred).sum()]
    result = cw.evaluate(truth, scores=scores)
    for table in (
        result.errors(sort="margin"),
        cw.compare(cw.evaluate(truth, truth), result).errors(sort="margin"),
    ):
        assert table["row"].to_list() == list(order + 1)
        assert table["margin"].to_list() == near(list(margin[order]), 1e-6)


@pytest.mark.parametrize(
    "asked",
    [
        "old.csv new.csv",
        "wide.csv --pred old --pred new",
        "wide.csv wide.csv --pred old --pred new",
        "long.csv --model version",
        "long.csv --model version --only old,new",
        "old_answers.csv new_answers.csv --truth-file truth.csv",
    ],
)
@pytest.mark.parametrize("worst", [NAMES[2], NAMES[3]])
def test_compare_prints_the_command_that_lists_the_rows(both, command, asked, worst):
    both.loc[both.label == worst, "new"] = "cat"
    both.to_csv("wide.csv", index=False)
    both[["id", "label"]].to_csv("truth.csv", index=False)
    sides = {name: side(both, name) for name in ("old", "new")}
    pd.concat(x.assign(version=name) for name, x in sides.items()).to_csv("long.csv", index=False)
    for name, table in sides.items():
        table.to_csv(f"{name}.csv", index=False)
        table.drop(columns="label").to_csv(f"{name}_answers.csv", index=False)
    text, expected = command.text("compare", *asked.split()), changed(both[both.label == worst])
    assert f"broke {len(expected)} rows" in text
    words = shlex.split(text[text.index("classwise errors") :].split("\n\n")[0].replace("\\\n", ""))
    assert listed(command.json(*words[1:])["errors"]) == as_listed(expected)


def test_the_page_lists_the_broken_rows_as_text(both, command):
    both.loc[both.label == "dog", "new"] = "cat"
    notes = "<b>note</b> " + both.id + "."
    side(both, "new").assign(note=notes).to_csv("new.csv", index=False)
    command("compare", "old.csv", "new.csv", "--all", "--output", "page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    shown = [at for at, note in notes.items() if html.escape(note) in page]
    assert shown == list(changed(both[both.label == "dog"]).index)
    assert "<b>note" not in page


@pytest.mark.parametrize("others", [0, 30])
def test_long_text_is_wrapped_and_not_cut(command, others):
    words = [f"word{at}" for at in range(60)]
    columns = {f"feature_{at}": 1.5 for at in range(others)} | {"text": " ".join(words)}
    pd.DataFrame({"label": ["a", "b"], "pred": "a"} | columns).to_csv("t.csv", index=False)
    text = command.text("errors", "t.csv")
    assert [word for word in text.split() if word.startswith("word")] == words
    assert max(map(len, text.splitlines())) <= 100


@pytest.mark.parametrize("length", [30, 75])
def test_a_long_answer_or_id_is_not_cut(command, length):
    answer, name = "a" * length, "i" * 36
    pd.DataFrame({"id": [name, "j"], "label": "b", "pred": [answer, "b"]}).to_csv("t.csv")
    assert {answer, name} <= set(command.text("errors", "t.csv").split())


def test_the_end_of_a_very_long_text_is_left_to_all(command):
    pd.DataFrame({"label": ["a", "b"], "pred": "a", "text": "word " * 500 + "last"}).to_csv("t.csv")
    assert "Not shown: the ends of the longest texts" in command.text("errors", "t.csv")
    assert "last" in command.text("errors", "t.csv", "--all").split()


def test_only_cannot_swap_the_baseline(command, both):
    arguments = "errors", "new.csv", "--baseline", "old.csv", "--only", "new.csv,old.csv"
    assert "each of the two files" in command.refusal(*arguments)
