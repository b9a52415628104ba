"""Documents from the second release, and tallies pickled by both. They are never remade.

The documents were made from the made-up rows of tests/cases.py. That release stamped a document
with format 1 unless it used a newer part, so both numbers occur. A pickle's name ends in the
number of its release.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from cases import NAMES, ROW, SETS, SITE, TRUTH, probabilities, task_arguments
from sklearn import metrics
from stability.saved import assert_holds
from support import near

import classwise as cw

pytestmark = pytest.mark.filterwarnings("ignore:In 81 rows:UserWarning")
HERE = Path(__file__).parent
STORED = sorted(path.stem for path in (HERE / "format-2").glob("*.json"))
WRITTEN = [name for name in STORED if name != "errors"]
SHOWN = [name for name in WRITTEN if not name.startswith(("rule", "tally"))]
IS_CAT = TRUTH == 0


def stored(name, **options):
    return json.loads((HERE / "format-2" / f"{name}.json").read_bytes(), **options)


def decoded(entry):
    """A tally's coded column as each row's value, since values that no row uses may be added."""
    is_coded = entry.keys() == {"codes", "values"}
    return [entry["values"][code] for code in entry["codes"]] if is_coded else entry


def read(name):
    return cw.load(HERE / "format-2" / f"{name}.json")


def unpickled(name):
    return pickle.loads((HERE / "pickles" / f"{name}.pickle").read_bytes())


def pred(model, run=0):
    return probabilities(model, run).argmax(axis=1)


def accuracy(model, run=0, rows=ROW):
    return np.mean((pred(model, run) == TRUTH)[rows])


def label_scores(model):
    return task_arguments("sets", model)["scores"]


def test_every_kind_is_stored():
    kinds = {stored(name)["kind"] for name in STORED}
    assert kinds == {
        *("report", "comparison", "ranking", "check", "slices", "errors", "tuning", "rule", "tally")
    }


@pytest.mark.parametrize("name", WRITTEN)
def test_a_document_is_written_again_whole(name, tmp_path):
    read(name).save(tmp_path / "again.json")
    again = json.loads((tmp_path / "again.json").read_bytes(), object_hook=decoded)
    if name == "tally-warned":
        # A tally's warning is a list. Format 3 adds fields after its code and its text.
        again["warnings"] = [each[:2] for each in again["warnings"]]
    assert_holds(again, stored(name, object_hook=decoded))


def test_a_list_of_errors_opens_whole():
    table = read("errors")
    assert table.to_dicts() == stored("errors")["errors"]
    broken = (pred(0) == TRUTH) & (pred(1) != TRUTH)
    assert sorted(table["row"]) == list(ROW[broken] + 1)


@pytest.mark.parametrize("name", SHOWN)
def test_a_document_shows_in_every_format(name, tmp_path):
    result = read(name)
    word = "accuracy" if name.startswith(("slices", "ranking", "check", "tuning-abs")) else "recall"
    for suffix in ("txt", "md", "csv", "tex", "html", "svg"):
        path = tmp_path / f"shown.{suffix}"
        result.save(path)
        assert (word if suffix != "svg" else "</svg>") in path.read_text(encoding="utf-8").lower()


def test_reports_give_the_figures_of_their_rows():
    sets = read("report-sets")
    assert sets["micro_f1"].value == near(
        metrics.f1_score(SETS, label_scores(0) >= 0.5, average="micro")
    )
    assert sets["macro_auc"].value == near(metrics.roc_auc_score(SETS, label_scores(0)))
    runs, each = read("report-runs"), [accuracy(0, run) for run in range(2)]
    assert [run["accuracy"].value for run in runs.runs.values()] == near(each)
    assert runs["accuracy"].value == near(np.mean(each))
    assert runs["accuracy"].sd == near(np.std(each, ddof=1))
    cat = probabilities(0)[:, 0]
    assert read("report-folds")["log_loss"].value == near(metrics.log_loss(IS_CAT, cat))
    assert read("report-threshold")["accuracy"].value == near(np.mean((cat >= 0.4) == IS_CAT))
    north, south = (accuracy(0, rows=site == SITE) for site in ("north", "south"))
    assert read("report-strata")["accuracy"].value == near((200 * north + 900 * south) / 1100)
    recalls = metrics.recall_score(TRUTH, pred(0), average=None)
    assert read("report-prevalence")["accuracy"].value == near(recalls @ [0.6, 0.3, 0.1])
    is_right = pred(0) == TRUTH
    assert read("report-extracted")["accuracy"].value == near(np.mean(is_right & (ROW % 11 > 0)))
    is_answered = probabilities(0).max(axis=1) >= 0.5
    assert read("report-abstaining")["answer_rate"].value == near(is_answered.mean())
    groups = {name: each["accuracy"].value for name, each in read("report-groups").groups.items()}
    assert groups == near({"north": 1, "south": 1 / 3})


def test_comparisons_give_the_changes_between_their_rows():
    change = accuracy(1) - accuracy(0)
    assert read("comparison-unpaired")["accuracy"].value == near(change)
    over_runs = np.mean([accuracy(1, run) - accuracy(0, run) for run in range(2)])
    assert read("comparison-runs")["accuracy"].value == near(over_runs)
    old, new = (metrics.f1_score(SETS, label_scores(x) >= 0.5, average="macro") for x in (0, 1))
    assert read("comparison-sets")["macro_f1"].value == near(new - old)
    north = accuracy(1, rows=SITE == "north") - accuracy(0, rows=SITE == "north")
    assert read("comparison-groups").groups["north"]["accuracy"].value == near(north)
    several = {x.name: x["accuracy"].value for x in read("comparison-several").candidates}
    assert several == near({"worse": change, "better": accuracy(2) - accuracy(0)})
    assert read("ranking").table["value"].to_list() == near([accuracy(x) for x in (2, 0, 1)])
    assert read("check-runs").conditions[0].value == near(over_runs)
    check, rows = read("check-groups"), (ROW, SITE == "north", SITE == "south")
    assert [each.value for each in check.conditions] == near([accuracy(1, rows=x) for x in rows])
    assert check.passed
    assert read("slices").table["value"].to_list() == near([1 / 3])


def test_rules_answer_by_their_stored_numbers():
    assert list(read("tuning-threshold").rule.apply([0.369, 0.37])) == [0, 1]
    answers = read("tuning-sets").rule.apply(label_scores(0))
    assert np.array_equal(answers, label_scores(0) >= [0.28, 0.5, 0.5])
    scores, numbers = probabilities(0), stored("rule-columns")
    weighted = scores ** (1 / numbers["temperature"]) * numbers["weights"]
    assert list(read("rule-columns").apply(scores)) == list(NAMES[weighted.argmax(axis=1)])
    rule, numbers = read("tuning-abstaining").rule, stored("tuning-abstaining")["rule"]
    odds = scores ** (1 / numbers["temperature"]) * np.exp(numbers["bias"])
    is_sure = odds.max(axis=1) / odds.sum(axis=1) >= numbers["abstain_below"]
    assert list(rule.apply(scores)) == list(np.where(is_sure, NAMES[odds.argmax(axis=1)], None))


@pytest.mark.parametrize("tally", [lambda: read("tally-masks"), lambda: unpickled("masks-2")])
def test_a_tally_of_masks_keeps_its_images_and_its_renaming(tally):
    tally = tally()
    tally.update(np.array([[[1, 1], [0, 0]]]), np.array([[[2, 2], [0, 0]]]))
    truth, answers = [0, 1, 1, 1, 0, 0, 1, 0, 1, 1, 0, 0], [0, 1, 0, 1, 0, 1, 1, 0, 1, 1, 0, 0]
    expected = cw.evaluate(truth, answers, cluster=np.arange(12) // 4)["accuracy"]
    found = tally.result()["accuracy"]
    assert (found.value, found.low) == near((10 / 12, expected.low))


def test_tallies_keep_their_options_and_warnings():
    sets = read("tally-sets")
    sets.update(np.array([[1, 0]]), scores=np.array([[0.41, 0.39]]))
    assert sets.result()["accuracy"].value == near(2 / 4)
    answers = read("tally-answers").result()
    assert answers["accuracy"].value == near(0.2 * 0.5 + 0.8)
    assert list(answers.groups) == ["x", "y"]
    ((code, *_),) = stored("tally-warned")["warnings"]
    assert code in [each.code for each in read("tally-warned").result().findings]


@pytest.mark.parametrize("release", [1, 2])
def test_a_pickled_tally_carries_on(release):
    labels = unpickled(f"labels-{release}")
    labels.update(["kitten"], ["dog"], weight=[4])
    assert np.array(labels.result().matrix) == near(np.array([[2, 4], [1, 0.5]]))
    assert labels.result().to_dict()["settings"]["level"] == 0.9
    scores = unpickled(f"scores-{release}")
    scores.update(["dog"], scores=[[0.1, 0.9]])
    assert (scores.result()["accuracy"].value, scores.result()["auc[cat]"].value) == (0.75, 0.75)
