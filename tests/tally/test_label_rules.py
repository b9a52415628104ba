"""How the labels of a text file are read."""

import pytest
from support import codes, near, write

import classwise as cw

pytestmark = pytest.mark.usefixtures("workspace")


def read(rows, **options):
    return cw.evaluate_table(write("run.csv", "y_true,y_pred\n" + rows), **options)


def test_numbers_are_cleaned_but_not_reinterpreted():
    result = read("2,2.0\n10, 10.0\n007,7\n7,7\n1.10,1.10\n")
    assert result.classes == ("1.10", "2", "007", "7", "10")
    assert result["recall", 2].value == 1


def test_a_thousands_comma_is_no_decimal_comma():
    assert read('"1,000",1\n1,"1,0"\n', classes=["1", "1,000"]).matrix.tolist() == [[1, 0], [1, 0]]


def test_numpys_spelling_of_whole_numbers():
    assert read(f"1,{1:.18e}\n-20,{-20:.18e}\n1e5,1e5\n")["accuracy"].value == 1


@pytest.mark.parametrize("rows", ["a|b,a\nb|c,a\n", "a,a;b\nb,b\n", "\"['a', 'b']\",a\n"])
def test_joined_labels_are_multi_label(rows):
    with pytest.raises(cw.InputError, match="multi-label"):
        read(rows)


@pytest.mark.parametrize(
    "labels",
    [
        ["pet", "pet|cat", "pet|dog", "projectile, missile", "missile"],
        ["[0, 10]", "(10, 20]", "(20, 30]"],
    ],
)
def test_hierarchies_synonyms_and_intervals_are_single_labels(labels):
    assert set(read("".join(f'"{x}","{x}"\n' for x in labels)).classes) == set(labels)


def test_a_prediction_in_another_case_is_merged():
    result = read("cat,Cat\ndog,dog\n")
    assert (result["accuracy"].value, codes(result)["merged-labels"]) == (1, ["cat"])
    exact = read("cat,Cat\ndog,dog\n", exact_labels=True)
    assert (exact["accuracy"].value, codes(exact)["similar-labels"]) == (0.5, ["Cat", "cat"])


def test_twins_in_the_truth_stay_apart():
    result = read("ab,ab\nAB,Ab\n")
    assert (result["accuracy"].value, len(codes(result)["similar-labels"])) == (0.5, 3)


@pytest.mark.parametrize(
    ("label", "twin"),
    [
        ("cat", "cat."),
        ("cat", "\uff43\uff41\uff54"),
        ("sea lion", "sea_lion"),
        ("7", "007"),
        ("1", "\uff11"),
    ],
)
def test_near_twins_are_named(label, twin):
    assert sorted(codes(read(f"{label},{twin}\n"))["similar-labels"]) == sorted([label, twin])


def test_real_classes_that_look_alike_are_left_alone():
    labels = ["A", "A+", "A-", "C", "C++", "C#", "1", "-1", "1.1", "1.10", "11"]
    assert "similar-labels" not in codes(read("".join(f"{x},{x}\n" for x in labels)))


def test_rename_comes_before_ignore_and_validation():
    result = read(
        "kitten,cat\nx,cat\ndog,kitten\n",
        rename={"kitten": "cat", "x": "skip"},
        ignore="skip",
        classes=["dog", "cat"],
    )
    assert result.matrix.tolist() == [[0, 1], [0, 1]]
    assert result.to_dict()["rows_left_out"] == 1


def test_options_given_as_text_match_typed_labels():
    result = cw.evaluate(
        [0, 1, 2, 9], [0, 1, 1, 9], rename={"2": "1"}, ignore="9", classes=["1", "0"]
    )
    assert (result.classes, result["accuracy"].value) == ((1, 0), 1)


def test_placeholders_and_totals_are_counted_and_named():
    assert codes(read("a,a\nNA,a\nb,?\n"))["maybe-missing"] == ["?", "NA"]
    assert codes(read("a,a\nb,b\nTotal,2\n"))["total-row"] == ["Total"]


def test_an_empty_cell_is_refused_with_its_place():
    with pytest.raises(cw.InputError) as refused:
        read("a,a\nb,\nb, \n")
    assert str(refused.value) == (
        'run.csv, row 2: column "y_pred" is empty (2 rows in all).\n'
        'Pass missing="wrong" to count them as misses, or missing="drop" to leave them out.'
    )


def test_a_missing_answer_is_a_miss_but_no_class():
    result = read("a,a\na,\nb,b\n,b\n", missing="wrong")
    assert (result.classes, result.rows) == (("a", "b"), 3)
    assert (result["micro_precision"].value, result["micro_recall"].value) == near((1, 2 / 3))
    assert {"missing-answers", "rows-left-out"} <= set(codes(result, "warning"))


def test_one_numeric_answer_among_words_is_only_a_stray():
    assert codes(read("a,a\nb,b\nb,0.5\n"))["only-predicted"] == ["0.5"]
