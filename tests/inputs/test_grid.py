import numpy as np
import pandas as pd
import polars as pl
import pytest

from classwise._common.errors import InputError
from classwise._inputs.grid import array_grid, read_costs, read_grid
from classwise._inputs.options import Options

ACTUAL = Options(rows="actual")
COUNTS = [[8, 2], [0, 5]]
FRAME = pd.DataFrame(COUNTS, index=["cat", "dog"], columns=["cat", "dog"])


def cells(grid):
    return {
        (str(grid.actual[row]), str(grid.predicted[column])): grid.counts[row, column]
        for row, column in np.argwhere(grid.counts)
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
    assert cells(read_grid(write(text, "matrix.txt"), ACTUAL)) == expected()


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
    grid = read_grid(write(text, "matrix.txt"), ACTUAL)
    assert cells(grid) == expected(*classes)


@pytest.mark.parametrize(
    "data", [FRAME, FRAME.reset_index(), FRAME.T.to_dict(), pl.DataFrame(FRAME.to_dict("list"))]
)
def test_a_matrix_in_memory(data):
    assert cells(array_grid(data, ACTUAL)) == expected()


def test_a_matrix_that_pandas_saved_as_parquet(tmp_path):
    FRAME.to_parquet(tmp_path / "matrix.parquet")
    assert cells(read_grid(tmp_path / "matrix.parquet", ACTUAL)) == expected()


def test_predicted_rows_are_turned():
    grid = array_grid(np.transpose(COUNTS), Options(rows="predicted", classes=("cat", "dog")))
    assert cells(grid) == expected()


def test_a_total_is_noted_but_a_class_that_happens_to_add_up_stays(write):
    assert "last row" in read_grid(write(",a,b\na,1,2\nb,3,4\nSum,4,6\n"), ACTUAL).notes[0]
    assert array_grid([[1, 0, 1], [0, 1, 1], [1, 1, 2]], ACTUAL).counts.shape == (3, 3)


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
        read_grid(write(text), ACTUAL)


def test_the_orientation_is_never_assumed():
    with pytest.raises(InputError, match='rows="actual" or rows="predicted"'):
        array_grid(COUNTS, Options())


def test_costs_may_be_fractions_and_ignore_how_the_predictions_are_read(write):
    grid = read_costs(write(";a;b\na;0;2,5\nb;-1;0\n"), Options(separator=",", no_header=True))
    assert cells(grid) == {("a", "b"): 2.5, ("b", "a"): -1}


def test_the_line_that_names_the_rows_axis_is_no_class(write):
    path = write("y_pred,a,b\ny_true,,\na,5,1\nb,2,6\n")
    assert read_grid(path, Options(rows="actual")).counts.tolist() == [[5, 1], [2, 6]]
