import openpyxl
import pytest

from classwise._common.errors import InputError
from classwise._inputs.matrix import read_matrix
from classwise._inputs.options import Options

pytestmark = pytest.mark.usefixtures("write")


def saved(rows, merged=(), **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for each in merged:
        book.active.merge_cells(each)
    for reference, value in cells.items():
        book.active[reference] = value
    book.save("run.xlsx")
    return "run.xlsx"


def test_a_row_of_errors_is_missing_not_blank(read):
    rows = [["label", "pred"], ["#N/A", "#N/A"], [], ["a", "b"], ["#REF!", None]]
    found = read(saved([[], *([None, *row] for row in rows)]))
    assert found == {"label": [None, "a", None], "pred": [None, "b", None]}


def test_an_error_in_a_matrix_is_no_zero():
    with pytest.raises(InputError, match='"#N/A" is not a number'):
        read_matrix(
            saved([[None, "a", "b"], ["a", 1, "#N/A"], ["b", 0, 2]]), Options(rows="actual")
        )


def test_a_merged_cell_holds_for_each_of_its_rows(read):
    rows = [["Run 3"], ["site", "label", "p"], ["x", "a", 1e-20], [None, "b"], [None, "a", 1]]
    name = saved([[], *([None, *row] for row in rows)], ["B2:D2", "B4:B5", "D4:D5"])
    assert read(name, numeric=["p"]) == {
        "site": ["x", "x", None],
        "label": ["a", "b", "a"],
        "p": [1e-20, 1e-20, 1],
    }


@pytest.mark.parametrize("strays", [["XFD1048576"], ["A1048576", "XFD1"], ["ZZ900000"]])
def test_far_stray_cells_are_named(strays, read):
    with pytest.raises(InputError, match=" and ".join(strays)):
        read(saved([["label"], ["a"]], **dict.fromkeys(strays, " ")))


def test_a_far_cell_that_is_only_formatted_does_no_harm(read):
    book = openpyxl.load_workbook(saved([["label"], ["a"]]))
    book.active["XFD1048576"].number_format = "0.0"
    book.save("run.xlsx")
    assert read("run.xlsx") == {"label": ["a"]}


def test_skipped_rows_count_as_the_sheet_does(read):
    name = saved([[], ["label", "pred", "note"], ["t", "p"], ["a", "x"]])
    assert read(name, skip_lines=2) == {"t": ["a"], "p": ["x"]}
    with pytest.raises(InputError, match="row 4 of the sheet"):
        read(name, numeric=["p"], skip_lines=2)
