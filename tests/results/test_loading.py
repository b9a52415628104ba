import copy
import json
import pickle
import re

import numpy as np
import pytest
from support import made_up, near, write

import classwise as cw

pytestmark = pytest.mark.usefixtures("workspace")


def results():
    truth, pred, scores = made_up(90, 3)
    some = np.where(np.arange(90) % 9, pred, None)
    plain = cw.evaluate(truth, pred, scores=scores, by=np.arange(90) % 2)
    weighted = cw.evaluate(truth, some, weight=np.arange(90) / 7, missing="wrong", leave_out=0)
    return {
        "report": plain,
        "weighted": weighted,
        "named metrics": cw.evaluate(truth, scores=scores, metrics=["f2", "top2_accuracy"]),
        "no predictions": cw.evaluate(truth > 0, scores=scores[:, 0] * -5),
        "comparison": cw.compare(plain, cw.evaluate(truth, scores=np.roll(scores, 1, axis=0))),
        "several": cw.compare(
            plain, cw.evaluate(truth, truth), cw.evaluate(truth, some, missing="wrong")
        ),
    }


@pytest.mark.parametrize("name", results())
def test_a_saved_result_comes_back_whole(name):
    result = results()[name]
    result.save("saved.json")
    for loaded in (cw.load("saved.json"), pickle.loads(pickle.dumps(result))):
        assert type(loaded) is type(result)
        assert loaded.to_dict() == result.to_dict()
        # A loaded comparison has no rows to list.
        texts = [re.sub(r"To list .*\n.*\n\n", "", x.to_text(all=True)) for x in (loaded, result)]
        assert texts[0] == texts[1]


def test_a_loaded_report_answers_new_questions_from_its_matrix():
    cw.evaluate_table("animals.csv").save("saved.json")
    loaded = cw.load("saved.json")
    assert loaded["jaccard[cat]"].value == near(6 / 16)
    assert loaded.check("recall[cat]>=0.6").passed
    with pytest.raises(cw.InputError, match="saved report"):
        loaded.errors()


def test_checks_and_errors_load(command):
    command(
        "check", "animals.csv", "--require", "macro_auc>0.5", "--output", "check.json", status=1
    )
    assert cw.load("check.json").passed is False
    command("errors", "animals.csv", "--output", "errors.json")
    assert len(cw.load("errors.json")) == 37 - 15


def test_without_rows_the_default_figures_remain():
    truth, _, scores = made_up()
    lean, full = (cw.evaluate(truth, scores=scores, keep_rows=keep) for keep in (False, True))
    assert lean.to_dict() == full.to_dict()
    assert "not kept" in lean["ovo_auc"].note


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("y_true,y_pred", "not JSON"),
        ("[1]", "not saved by classwise"),
        (json.dumps({"kind": "report", "format": 9}), "format 9.*Upgrade"),
        (json.dumps({"kind": "report", "format": 1}), "not a whole report"),
    ],
)
def test_other_files_are_refused(content, message):
    with pytest.raises(cw.InputError, match=message):
        cw.load(write("saved.json", content))


def test_a_loaded_comparison_keeps_its_verdicts():
    truth = np.arange(500) % 2
    old, new = (
        cw.evaluate(truth, truth ^ np.isin(range(500), at)) for at in (range(17), range(17, 23))
    )
    for change in (
        cw.compare(old, new, metrics="mcc"),
        cw.compare(old, new, old, old).candidates[0],
    ):
        change.save("saved.json")
        loaded = copy.deepcopy(cw.load("saved.json"))
        assert vars(loaded["accuracy"]) == vars(change["accuracy"])
        assert str(loaded.check()).splitlines()[0] == str(change.check()).splitlines()[0]
