"""Documents of format 1. Those in released/ came from the first release, and are never remade."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics
from stability.saved import CAT, PRED, RESULTS, TRUTH, WEIGHT, assert_holds, tally
from support import near

import classwise as cw

SHOWN = [name for name in RESULTS if name != "cost-rule"]


def released(name):
    return Path(__file__).parent / "released" / f"{name}.json"


def written(result, path):
    result.save(path)
    return path.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", RESULTS)
def test_a_released_document_is_written_again_as_it_was(name, tmp_path):
    again = written(cw.load(released(name)), tmp_path / "again.json")
    assert_holds(json.loads(again), json.loads(released(name).read_bytes()))


@pytest.mark.parametrize("suffix", ["txt", "md", "csv", "html", "svg"])
@pytest.mark.parametrize("name", SHOWN)
def test_a_released_document_shows_in_every_format(name, suffix, tmp_path):
    label = "True" if name == "raw-score" else "cat"
    assert label in written(cw.load(released(name)), tmp_path / f"shown.{suffix}")


def test_released_figures_are_read_as_they_were_meant():
    read = {name: cw.load(released(name)) for name in RESULTS}
    weighted = metrics.f1_score(TRUTH, PRED, average="macro", sample_weight=WEIGHT)
    assert read["weights"]["macro_f1"].value == near(weighted)
    assert read["clusters"]["accuracy"].value == near(21 / 24)
    assert [each["accuracy"].value for each in read["groups"].groups.values()] == [1, 0]
    assert read["unanswered"]["recall[cat]"].value == near(6 / 8)
    auc = metrics.roc_auc_score(TRUTH == "cat", CAT.round(2))
    assert read["raw-score"]["auc", True].value == near(auc)
    f2 = metrics.fbeta_score(TRUTH, PRED, beta=2, pos_label="cat")
    assert read["named-metrics"]["f2[cat]"].value == near(f2)
    changes = {each.name: (each.fixed, each.broken) for each in read["candidates"].candidates}
    assert changes == {"perfect": (3, 0), "lazy": (3, 8)}
    passed = [each.passed for each in read["failed-gate"].conditions]
    assert passed == [False, True, True, False, False, True]
    # A missed cat costs five times a missed dog, so the answer turns at one in six.
    for rule in (read["costs"].rule, read["cost-rule"]):
        assert list(rule.apply([[0.17, 0.83], [0.16, 0.84]])) == ["cat", "dog"]


@pytest.mark.parametrize("is_released", [True, False])
def test_a_saved_tally_keeps_its_weights_and_its_renaming(is_released, tmp_path):
    tally().save(tmp_path / "new.json")
    loaded = cw.load(released("tally") if is_released else tmp_path / "new.json")
    assert written(loaded, tmp_path / "again.json") == (tmp_path / "new.json").read_text()
    loaded.update(["kitten"], ["dog"], weight=[4])
    assert np.array(loaded.result().matrix) == near(np.array([[2, 4], [1, 0.5]]))


@pytest.mark.parametrize("name", RESULTS)
def test_a_new_result_is_the_same_after_saving_and_loading(name, tmp_path):
    result = RESULTS[name]()
    first = written(result, tmp_path / "first.json")
    loaded = cw.load(tmp_path / "first.json")
    assert written(loaded, tmp_path / "second.json") == first
    # A check's document does not describe its rows, which its text does.
    for suffix in {"failed-gate": ["csv"], "cost-rule": []}.get(name, ["txt", "md", "csv"]):
        path = tmp_path / f"shown.{suffix}"
        assert written(loaded, path) == written(result, path)
