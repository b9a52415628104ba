"""What programs and stored files rely on. The documents were saved once, and are never remade."""

import json
from pathlib import Path

import pytest
from stability.saved import assert_holds
from stability.surface import surface
from support import near, write

import classwise as cw

HERE = Path(__file__).parent
# Four made-up rows, on which a model is right twice and a better one three times.
ROWS = "id,site,label,p_cat,p_dog\n1,x,cat,0.9,0.1\n2,x,cat,0.4,0.6\n3,y,dog,0.2,0.8\n4,y,dog,{}\n"
COMMANDS = {
    "report": ["report", "old.csv", "--by", "site"],
    "comparison": ["compare", "old.csv", "new.csv"],
    "check": ["check", "old.csv", "--require", "accuracy>=0.5"],
    "tuning": ["tune", "new.csv", "--recall", "cat=1"],
    "errors": ["errors", "old.csv"],
}


def stored(kind):
    return HERE / "documents" / f"{kind}-1.json"


def keys(value, path=""):
    if isinstance(value, list):
        return {key for item in value for key in keys(item, path)}
    if isinstance(value, dict):
        return {path}.union(*(keys(item, f"{path}/{key}") for key, item in value.items()))
    return {path}


def test_the_public_surface_is_the_recorded_one():
    assert surface() == set((HERE / "surface.txt").read_text(encoding="utf-8").splitlines())


@pytest.mark.parametrize("kind", COMMANDS)
def test_every_stored_key_is_still_written(kind, command):
    write("old.csv", ROWS.format("0.7,0.3"))
    write("new.csv", ROWS.format("0.3,0.7"))
    assert keys(json.loads(stored(kind).read_bytes())) <= keys(command.json(*COMMANDS[kind]))


@pytest.mark.parametrize("kind", ["report", "comparison", "check", "tuning"])
def test_a_stored_result_opens_whole_and_can_be_shown(kind, tmp_path):
    result = cw.load(stored(kind))
    assert_holds(result.to_dict(), json.loads(stored(kind).read_bytes()))
    result.save(tmp_path / "page.html")
    assert "accuracy" in result.to_text(all=True).lower()
    assert "accuracy" in (tmp_path / "page.html").read_text(encoding="utf-8").lower()


def test_stored_figures_are_read_as_they_were_meant():
    report = cw.load(stored("report"))
    assert (report["accuracy"].value, report["auc[cat]"].value) == (0.5, 0.75)
    assert report.groups["y"].matrix.tolist() == [[0, 0], [1, 1]]
    assert cw.load(stored("comparison"))["recall[dog]"].value == 0.5
    assert cw.load(stored("check")).passed
    assert cw.load(stored("tuning")).reached
    assert cw.load(stored("errors"))["row"].to_list() == [4, 2]


def test_a_stored_rule_still_decides():
    assert list(cw.load(stored("rule")).apply([[0.4, 0.6], [0.2, 0.8]])) == ["cat", "dog"]


def test_a_stored_tally_carries_on():
    tally = cw.load(stored("tally"))
    tally.update(["dog"], scores=[[0.1, 0.9]])
    result = tally.result()
    assert (result["accuracy"].value, result["auc[cat]"].value) == near((3 / 5, 5 / 6))
