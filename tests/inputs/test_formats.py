import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from classwise._common.errors import InputError
from classwise._inputs.options import Options
from classwise._inputs.tables.readers import open_table

pytestmark = pytest.mark.usefixtures("write")

COLUMNS = {"label": ["a", "b"], "pred": ["a", "a"]}
RECORDS = [{"label": "a", "pred": "a"}, {"label": "b", "pred": "a"}]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("run.xlsx")
    return "run.xlsx"


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_every_json_layout_of_pandas(orient, read, write):
    text = pd.DataFrame(COLUMNS).to_json(orient=orient, indent=2)
    assert read(write(text, "run.json"), COLUMNS) == COLUMNS


@pytest.mark.parametrize(
    "document", [{"model": "m", "rows": RECORDS}, {**COLUMNS, "model": "m", "names": ["x"]}]
)
def test_json_with_other_things_beside_the_table(document, read, write):
    assert read(write(json.dumps(document), "run.json")) == COLUMNS


def test_json_lines_as_python_writes_them(read, write):
    rows = [{"y": 1, "p": {"a": 0.5}, "s": [1, 0.5]}, {"y": "x", "p": {"a": np.nan}, "s": None}]
    name = write("\n \n".join(map(json.dumps, rows)), "run.txt")
    expected = {"y": ["1", "x"], "p.a": [0.5, None], "s": [[1, 0.5], None]}
    assert read(name, numeric=["p.a", "s"]) == expected


@pytest.mark.parametrize(
    ("line", "saying"),
    [
        ('{"y": "a", "p"', "line 1202: this is not valid JSON"),
        ('{"y": "a", "p": 1}{"y": "b", "p": 1}', "line 1202: this is not valid JSON"),
        ("[1]", "line 1202: expected an object"),
        ('{"y": "a", "p": "x"}', r'row 1201 \(line 1202\): column "p" holds "x"'),
    ],
)
def test_a_bad_json_line_is_refused_with_its_place(line, saying, read, write):
    with pytest.raises(InputError, match=saying):
        read(write('{"y": "a", "p": 1}\n' * 1200 + "\n" + line, "run.jsonl"), numeric=["p"])


def test_a_partitioned_parquet_folder(read):
    pl.DataFrame(COLUMNS).write_parquet("out", partition_by="label")
    Path("out/_SUCCESS").touch()
    Path("out/.part.crc").write_bytes(b"crc")
    assert read("out") == COLUMNS


def test_the_parts_of_a_parquet_folder_come_in_order(read):
    Path("out").mkdir()
    for part in (10, 2):
        pl.DataFrame({"part": [part]}).write_parquet(f"out/part.{part}.parquet")
    assert read("out") == {"part": [2, 10]}


def test_a_parquet_name_with_brackets_is_not_a_pattern(read):
    pl.DataFrame({"label": ["wrong"]}).write_parquet("run1.parquet")
    pd.DataFrame(COLUMNS).to_parquet("run[1].parquet")
    assert read("run[1].parquet") == COLUMNS


def test_typed_files_keep_narrow_floats_and_open_structs():
    frame = pl.DataFrame({"p": pl.Series([0.1], dtype=pl.Float32), "s": [{"cat": 0.5}]})
    frame.write_parquet("run.parquet")
    (piece,) = open_table("run.parquet", Options()).frames(["p", "s.cat"], ["p", "s.cat"])
    assert (piece["p"].dtype, piece["s.cat"].to_list()) == (pl.Float32, [0.5])


def test_a_sheet_with_a_title_and_blank_rows(read):
    rows = [[], [None, "Run 3"], [None, "label", "p"], [None, 1, 1 / 3], [], [None, "007", "x"]]
    name = workbook(notes=[["About this run"]], data=rows)
    assert read(name)["label"] == ["1", "007"]
    with pytest.raises(InputError, match=r'row 2 \(row 6 of the sheet\): column "p" holds "x"'):
        read(name, numeric=["p"])


def test_a_sheet_keeps_every_digit_of_a_score(read):
    name = workbook(data=[["label", "p"], ["a", 0.1234567890123], ["b", 1e-20], ["c", "0,5"]])
    assert read(name, numeric=["p"])["p"] == [0.1234567890123, 1e-20, 0.5]


def test_several_likely_sheets_are_a_question(read):
    name = workbook(dev=[["label"], ["a"]], test=[["label"], ["b"]])
    with pytest.raises(InputError, match=r'(?s)"dev" and "test".*sheet'):
        read(name)
    assert read(name, sheet="Test") == read(name, sheet=2) == {"label": ["b"]}
    with pytest.raises(InputError, match='Did you mean "test"'):
        read(name, sheet="tset")


def test_an_array_file_is_a_table_alone_and_scores_beside_a_truth_file(read):
    np.save("run.npy", np.array([[1, 2], [3, 4]], ">i4"))
    assert read("run.npy") == {"1": [1, 3], "2": [2, 4]}
    assert read("run.npy", truth_file="truth.npy") == {"1": [[1, 2], [3, 4]]}


def test_nothing_is_unpickled(read):
    class Trap:
        def __reduce__(self):
            return Path.touch, (Path("sprung"),)

    np.save("run.npy", np.array([Trap()]))
    with pytest.raises(InputError, match=r"run\.npy"):
        read("run.npy")
    assert not Path("sprung").exists()


def test_an_open_file(read):
    assert read(io.StringIO("label,pred\na,a\nb,a\n")) == COLUMNS


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_numbers_in_memory_are_parsed_or_refused(make, read):
    assert read(make({"p": ["0.5", None]}), numeric=["p"]) == {"p": [0.5, None]}
    with pytest.raises(InputError, match='the table, row 2: column "p" holds "x"'):
        read(make({"p": ["0.5", "x"]}), numeric=["p"])


def test_rows_of_scores_in_memory_keep_their_values_and_type(read):
    assert read(pd.DataFrame({"p": [[1, 0], [0.5, 0.5]]}), numeric=["p"])["p"] == [
        [1, 0],
        [0.5, 0.5],
    ]
    narrow = pd.DataFrame({"p": list(np.eye(2, dtype=np.float32))})
    assert read(narrow, numeric=["p"])["p"][0].dtype == np.float32


def test_later_changes_to_a_table_change_nothing(read):
    array, frame, other = np.array([1, 2]), pd.DataFrame({"y": [1, 2]}), pl.DataFrame({"y": [1, 2]})
    tables = [open_table(source, Options()) for source in ({"y": array}, frame, other)]
    array[0] = frame.loc[0, "y"] = other[0, "y"] = 9
    assert [read(table) for table in tables] == [{"y": [1, 2]}] * 3


def test_series_whose_indexes_are_shuffled_are_refused(read):
    with pytest.raises(InputError, match="different orders"):
        read({"label": pd.Series([1, 2], [0, 1]), "pred": pd.Series([2, 1], [1, 0])})


def test_columns_of_unequal_length_are_refused(read):
    with pytest.raises(InputError, match='"pred" has 1 row, but "label" has 2'):
        read({"label": ["a", "b"], "pred": ["a"]})


def test_pandas_works_without_pyarrow():
    script = """
import sys; sys.modules["pyarrow"] = None
import pandas as pd
from classwise._inputs.columns.roles import resolve
from classwise._inputs.options import Options
run = pd.DataFrame({"id": ["x", "y"], "p_a": ["0.5", "1"], "p_b": [0.5, 0]})
truth = pd.DataFrame({"id": ["y", "x"], "label": ["a", "b"]})
table, layout = resolve(run, Options(truth_file=truth))
(frame,) = table.frames(["label", "p_a"], ["p_a"])
print(layout.scores, list(frame["label"]), list(frame["p_a"]))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "('p_a', 'p_b') ['b', 'a'] [0.5, 1.0]\n", done.stderr
