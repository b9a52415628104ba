"""Several models in one file: as the values of a column, or as columns of predictions."""

import polars as pl
import pytest

import classwise as cw

TRUTH = ["cat", "cat", "dog", "dog"]
WIDE = {
    "label": TRUTH,
    "old_pred": ["cat", "dog", "cat", "dog"],
    "new_pred": ["cat", "cat", "cat", "dog"],
}
LONG = {
    "model": ["old"] * 4 + ["new"] * 4,
    "id": [1, 2, 3, 4] * 2,
    "label": TRUTH * 2,
    "pred": WIDE["old_pred"] + WIDE["new_pred"],
}
CAT, DOG = [0.9, 0.6, 0.7, 0.2], [0.1, 0.4, 0.3, 0.8]


@pytest.fixture
def command(command):
    pl.DataFrame(WIDE).write_csv("wide.csv")
    pl.DataFrame(LONG).write_csv("long.csv")
    return command


def accuracies(models):
    return [(name, each["accuracy"].value) for name, each in models.items()]


def test_models_come_in_order():
    assert accuracies(cw.evaluate_each(LONG, model="model")) == [("old", 0.5), ("new", 0.75)]
    assert list(cw.evaluate_each(LONG, model="model", only=["new", "old"])) == ["new", "old"]
    assert accuracies(cw.evaluate_each(WIDE, pred="*")) == [("old_pred", 0.5), ("new_pred", 0.75)]
    assert cw.compare(*cw.evaluate_each(LONG, model="model").values()).name == "new"
    with pytest.raises(cw.InputError, match='no model "nwe"'):
        cw.evaluate_each(LONG, model="model", only="nwe")


def test_a_name_that_is_a_column_is_no_pattern():
    table = {"label": TRUTH, "a*": TRUTH, "ab": TRUTH}
    assert list(cw.evaluate_each(table, pred="a*")) == ["a*"]


@pytest.mark.parametrize(
    ("cat", "dog", "owned"),
    [
        ("new_p_cat", "new_p_dog", True),
        ("prob_cat_new", "prob_dog_new", True),
        ("p_cat", "p_dog", False),
        ("new_large_p_cat", "new_large_p_dog", False),
    ],
)
def test_scores_go_only_to_the_model_that_they_name(cat, dog, owned, tmp_path):
    pl.DataFrame(WIDE | {cat: CAT, dog: DOG}).write_csv(tmp_path / "a.csv")
    old, new = cw.evaluate_each(tmp_path / "a.csv", pred=["old_pred", "new_pred"]).values()
    assert old.to_dict()["settings"]["scores"] == []
    assert new.to_dict()["settings"]["scores"] == [cat, dog] * owned


def test_a_class_is_not_taken_for_a_model():
    table = {"label": [1, 1, 2, 2], "pred_1": [1, 2, 1, 2], "pred_2": [1, 1, 1, 2]}
    table |= {"p_1": CAT, "p_2": DOG}
    models = cw.evaluate_each(table, pred="pred_*").values()
    assert [each.to_dict()["settings"]["scores"] for each in models] == [[], []]
    with pytest.raises(cw.InputError, match="does not say to which"):
        cw.evaluate_each(table, pred="pred_*", scores="p_*")


def test_the_truth_may_be_in_another_file(tmp_path):
    pl.DataFrame(WIDE).drop("label").with_row_index("id").write_csv(tmp_path / "a.csv")
    truth = {"id": [3, 2, 1, 0], "label": TRUTH[::-1]}
    models = cw.evaluate_each(tmp_path / "a.csv", pred="*", truth_file=truth)
    assert accuracies(models) == [("old_pred", 0.5), ("new_pred", 0.75)]


@pytest.mark.parametrize(
    ("line", "change"),
    [
        ("compare long.csv --model model", 0.25),
        ("compare long.csv --model model --only new,old", -0.25),
        ("compare wide.csv --pred old_pred --pred new_pred", 0.25),
        ("compare wide.csv wide.csv --pred new_pred --pred old_pred", -0.25),
    ],
)
def test_the_first_model_is_the_baseline(command, line, change):
    (entry,) = command.json(*line.split())["comparisons"]
    assert entry["overall"]["accuracy"]["value"] == change


@pytest.mark.parametrize(
    ("line", "status", "saying"),
    [
        ("check long.csv --model model --max-drop accuracy=0.1", 0, ""),
        ("check long.csv --model model --only new,old --max-drop accuracy=0.1", 1, ""),
        ("check long.csv --model model --only old --require accuracy>0.6", 1, ""),
        ("check long.csv --model model --require accuracy>0.6", 2, "--only"),
        ("check wide.csv --pred new_pred --pred old_pred", 2, "--only BASELINE,CANDIDATE"),
        ("check long.csv --baseline long.csv --model model", 2, "--only"),
        ("report long.csv --model model --only new", 0, "0.75"),
        ("report long.csv --model model", 2, "--only"),
        ("report long.csv --model model --only new --output long.csv", 2, "is an input"),
        ("report wide.csv --pred old_pred --pred new_pred", 2, "--only"),
        ("compare long.csv", 2, "--model"),
        ("compare long.csv --model model --run model", 2, "--run"),
    ],
)
def test_commands_take_one_file_where_that_is_clear(command, line, status, saying):
    printed = command(*line.split(), status=status)
    assert saying in printed.out + printed.err


def test_two_columns_that_were_given_the_same_scores():
    def codes(*tables):
        sides = zip(tables, ("old_pred", "new_pred"), strict=True)
        models = (cw.evaluate_table(table, pred=pred) for table, pred in sides)
        change = cw.compare(*models, accept="scores-disagree")
        return [each.code for each in change.findings if "Both models" in each.text]

    table = WIDE | {"p_cat": CAT, "p_dog": DOG}
    assert codes(table, table) == ["misread-scores"]
    assert not codes(table, WIDE | {"p_cat": DOG, "p_dog": CAT})


def test_a_class_that_only_the_new_rows_have_is_no_stray_answer():
    old, new = (cw.evaluate(labels, labels) for labels in (TRUTH, [*TRUTH, "fox"]))
    found = {each.code for each in cw.compare(old, new, unpaired=True).findings}
    assert "class-mix-changed" in found
    assert "only-predicted" not in found
