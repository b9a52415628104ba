import numpy as np
import pandas as pd
import polars as pl
import pytest

from classwise._common.errors import InputError
from classwise._inputs.costs import read_costs
from classwise._inputs.matrix import array_matrix, read_matrix
from classwise._inputs.options import Options

ACTUAL = Options(rows="actual")
COUNTS = [[8, 2], [0, 5]]
FRAME = pd.DataFrame(COUNTS, index=["cat", "dog"], columns=["cat", "dog"])


def cells(matrix):
    return {
        (str(matrix.actual[row]), str(matrix.predicted[column])): matrix.counts[row, column]
        for row, column in np.argwhere(matrix.counts)
    }


def expected(first="cat", second="dog"):
    return {(first, first): 8, (first, second): 2, (second, second): 5}


@pytest.mark.parametrize(
    "text",
    [
        ",cat,dog\ncat,8,2\ndog,0,5\n",
        "actual;dog;cat\ncat;2;8,0\ndog;5;\n",
        "Confusion matrix,,\n,cat,dog\ncat,8,2\ndog,0,5\n",
        ",Predicted,\n,cat,dog\ncat,8,2\ndog,0,5\n",
        "cat,dog\n8,2\n0,5\n",
        ",cat,dog,,\ncat,8,2,,\ndog,0,5,,\n",
        "cat,dog,\n8,2,\n0,5,\n",
        "cat,8,2,\ndog,0,5,\n",
        "cat,8,2\ndog,0,5\n",
        '"cat" "dog"\n"cat" 8 2\n"dog" 0 5\n',
        ",pred_cat,pred_dog\ntrue_cat,8,2\ntrue_dog,0,5\n",
        ",cat,dog,All\ncat,8,2,10\ndog,0,5,5\nAll,8,7,15\n",
        ",cat,dog,n\ncat,8,2,10\ndog,0,5,5\n",
        '{"cat": {"cat": 8, "dog": 2}, "dog": {"dog": 5}}',
    ],
)
def test_a_labelled_matrix(text, write):
    assert cells(read_matrix(write(text, "matrix.txt"), ACTUAL)) == expected()


@pytest.mark.parametrize(
    ("text", "classes"),
    [
        ("8,2\n0,5\n", "01"),
        ("8 2\n0 5\n", "01"),
        ("[[8, 2], [0, 5]]", "01"),
        ("3,4\n8,2\n0,5\n", "34"),
        (",3,4\n3,8,2\n4,0,5\n", "34"),
        ("y_true,3,4\n3,8,2\n4,0,5\n", "34"),
    ],
)
def test_classes_that_are_numbers(text, classes, write):
    matrix = read_matrix(write(text, "matrix.txt"), ACTUAL)
    assert cells(matrix) == expected(*classes)


@pytest.mark.parametrize(
    "data", [FRAME, FRAME.reset_index(), FRAME.T.to_dict(), pl.DataFrame(FRAME.to_dict("list"))]
)
def test_a_matrix_in_memory(data):
    assert cells(array_matrix(data, ACTUAL)) == expected()


def test_a_matrix_that_pandas_saved_as_parquet(tmp_path):
    FRAME.to_parquet(tmp_path / "matrix.parquet")
    assert cells(read_matrix(tmp_path / "matrix.parquet", ACTUAL)) == expected()


def test_predicted_rows_are_turned():
    matrix = array_matrix(np.transpose(COUNTS), Options(rows="predicted", classes=("cat", "dog")))
    assert cells(matrix) == expected()


def test_a_total_is_noted_but_a_class_that_happens_to_add_up_stays(write):
    assert 'row "Sum"' in read_matrix(write(",a,b\na,1,2\nb,3,4\nSum,4,6\n"), ACTUAL).notes[0]
    assert array_matrix([[1, 0, 1], [0, 1, 1], [1, 1, 2]], ACTUAL).counts.shape == (3, 3)


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        (",a,b\na,0.8,0.2\nb,0,1\n", 'row "a", column "a": 0.8 is a fraction'),
        ("1,2\n-3,4\n", "row 2, column 1: -3 is not a count"),
        (",a,b\na,1,x\nb,0,1\n", 'row "a", column "b": "x" is not a number'),
        (",a,b\na,1,2\nb,3,4\nTotal,4,7\n", "not the sum"),
        (",a,b\na,1,2\na,3,4\n", 'more than one row for "a"'),
        (",a,b\nx,1,2\ny,3,4\n", "different classes"),
        ("1,2,4\n4,5,6\n", "square"),
        ("0," * 6000 + "0\n", "too many for a dense matrix"),
    ],
    ids=range(8),
)
def test_refusals(text, saying, write):
    with pytest.raises(InputError, match=saying):
        read_matrix(write(text), ACTUAL)


def test_the_orientation_is_never_assumed():
    with pytest.raises(InputError, match='rows="actual" or rows="predicted"'):
        array_matrix(COUNTS, Options())


def test_costs_may_be_fractions_and_ignore_how_the_predictions_are_read(write):
    matrix = read_costs(write(";a;b\na;0;2,5\nb;-1;0\n"), Options(separator=",", no_header=True))
    assert matrix.entry() == {"a": {"a": 0, "b": 2.5}, "b": {"a": -1, "b": 0}}


def test_the_line_that_names_the_rows_axis_is_no_class(write):
    path = write("y_pred,a,b\ny_true,,\na,5,1\nb,2,6\n")
    assert read_matrix(path, Options(rows="actual")).counts.tolist() == [[5, 1], [2, 6]]


TREES = [[30, 2, 1], [4, 25, 3], [0, 5, 30]]
MARGINS = {
    "errors": ",a,b,c,-SUM-\na,30,2,1,3\nb,4,25,3,7\nc,0,5,30,5\n-SUM-,4,7,4,15\n",
    "mlr": ",a,b,c,-err.-,-n-\na,30,2,1,3,33\nb,4,25,3,7,32\nc,0,5,30,5,35\n"
    "-err.-,4,7,4,15,NA\n-n-,34,32,34,NA,100\n",
    "randomForest": ",a,b,c,class.error\na,30,2,1,0.0909\nb,4,25,3,0.2188\nc,0,5,30,0.1429\n",
    "H2O": ",a,b,c,Error,Rate\na,30,2,1,0.09,3 / 33\nb,4,25,3,0.22,7 / 32\nc,0,5,30,0.14,5 / 35\n"
    "Totals,34,32,34,0.15,15 / 100\n",
    "H2O without row names": "a,b,c,Error,Rate\n30,2,1,0.09,3 / 33\n4,25,3,0.22,7 / 32\n"
    "0,5,30,0.14,5 / 35\n34,32,34,0.15,15 / 100\n",
    "another order": ",c,a,b,Errors\na,1,30,2,3\nb,3,4,25,7\nc,30,0,5,5\nErrors,4,4,7,15\n",
    "totals first": ",Gesamt,a,b,c\nGesamt,100,34,32,34\na,33,30,2,1\nb,32,4,25,3\nc,35,0,5,30\n",
    "two names": ",a,b,c,X\na,30,2,1,33\nb,4,25,3,32\nc,0,5,30,35\nY,34,32,34,100\n",
    "percentages": ",a,b,c,Recall\na,30,2,1,91\nb,4,25,3,78\nc,0,5,30,86\nPrecision,88%,78%,88%,\n",
    "prefixes": ",pred_a,pred_b,pred_c,Total\ntrue_a,30,2,1,33\ntrue_b,4,25,3,32\n"
    "true_c,0,5,30,35\nTotal,34,32,34,100\n",
}


@pytest.mark.parametrize("name", MARGINS)
def test_margins_are_no_classes(name, write):
    matrix = read_matrix(write(MARGINS[name]), ACTUAL)
    assert matrix.actual == ["a", "b", "c"]
    assert matrix.counts[:, np.argsort(matrix.predicted)].tolist() == TREES
    assert "margins" in matrix.notes[-1]
    assert not matrix.warnings


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,Razem\na,8,2,10\nb,1,5,6\nRazem,9,7,16\n",
        ",a,b,Fehler\na,8,2,2\nb,1,5,1\nFehler,1,2,3\n",
        ",a,b,FN\na,8,2,2\nb,1,5,1\n",
        ",a,b,Sum\na,8,2,10\nb,1,5,6\nSum,9,8,16\n",
        "8,2,10\n1,5,6\n9,7,16\n",
    ],
)
def test_a_line_that_may_be_a_margin_gets_a_warning(text, write):
    assert [each.code for each in read_matrix(write(text), ACTUAL).warnings] == ["matrix-margin"]


@pytest.mark.parametrize("name", ["error", "ALL", "N", "support"])
@pytest.mark.parametrize("counts", [TREES, np.diag([5, 6, 7]).tolist()])
def test_a_class_with_the_name_of_a_margin_stays(name, counts):
    frame = pd.DataFrame(counts, ["a", "b", name], ["a", "b", name])
    for each in (frame, frame.assign(Total=frame.sum(axis=1))):
        matrix = array_matrix(each, ACTUAL)
        assert (matrix.counts.tolist(), matrix.warnings) == (counts, ())


@pytest.mark.parametrize(
    "text",
    [
        ",true_a,true_b\npred_a,8,2\npred_b,0,5\n",
        ",a,b\nPredicted a,8,2\nPredicted b,0,5\n",
        ",a (actual),b (actual)\na,8,2\nb,0,5\n",
        "Predicted\\Actual,a,b\na,8,2\nb,0,5\n",
        "y_pred,a,b\na,8,2\nb,0,5\n",
        "y_true,a,b\ny_pred,,\na,8,2\nb,0,5\n",
        ",Reference,\n,a,b\na,8,2\nb,0,5\n",
        "          Reference\nPrediction a b\n         a 8 2\n         b 0 5\n",
    ],
)
def test_names_that_contradict_the_orientation(text, write):
    (warning,) = read_matrix(write(text), ACTUAL).warnings
    assert 'pass rows="predicted"' in warning.text
    assert not read_matrix(write(text), Options(rows="predicted")).warnings


def test_the_axes_of_a_crosstab_say_what_its_rows_are():
    table = pd.crosstab(pd.Series(list("aab"), name="yTrue"), pd.Series(list("abb"), name="other"))
    assert not array_matrix(table, ACTUAL).warnings
    assert array_matrix(table.T, ACTUAL).warnings[0].code == "matrix-transposed"


def test_words_in_the_classes_own_names_say_nothing_of_the_axes():
    names = ["true bug", "true fly"]
    assert not array_matrix(pd.DataFrame(COUNTS, names, names), Options(rows="predicted")).warnings


def test_notes_above_a_matrix_are_skipped(write):
    matrix = read_matrix(write("1,2\n8,2\n0,5\n"), Options(rows="actual", skip_lines=1))
    assert matrix.counts.tolist() == COUNTS
    assert "skip_lines" in matrix.reading_options


@pytest.mark.parametrize("counts", [TREES, np.diag([5, 6, 7]).tolist()])
def test_a_class_called_total_among_the_others_stays(counts):
    names = ["date", "total", "vendor"]
    matrix = array_matrix(pd.DataFrame(counts, names, names), ACTUAL)
    assert (matrix.counts.tolist(), matrix.warnings) == (counts, ())
