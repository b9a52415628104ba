import gzip
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import classwise as cw
from classwise._inputs.tables.files import data_files

pytestmark = pytest.mark.usefixtures("write")


def put(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        pl.DataFrame(content).write_parquet(path)
    else:
        data = content.encode()
        Path(path).write_bytes(gzip.compress(data) if path.endswith(".gz") else data)


def test_each_finished_part_is_read_once_and_in_order(read):
    for at, name in enumerate(["part.2.parq", "part.10.parquet", "part.11", "z"]):
        put(f"out/day=1/{name}", {"at": [at]})
    put("out/_temporary/0/day=1/part-0.parquet", {"at": [9]})
    put("out/README", "Predictions")
    Path("out/day=1/copy.parquet").symlink_to("part.10.parquet")
    Path("out/current").symlink_to("day=1")
    Path("out/day=1/up").symlink_to("..")
    assert read("out") == {"at": [0, 1, 2, 3], "day": [1] * 4}


def test_a_link_to_a_file_elsewhere_counts():
    put("blobs/1", {"at": [0]})
    put("out/b.csv", "at\n1\n")
    Path("out/a.parquet").symlink_to("../blobs/1")
    assert data_files(Path("out"), "out") == [Path("a.parquet"), Path("b.csv")]


@pytest.mark.parametrize("source", ["t", "t/data", "t/data/day=1", "."])
@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/x", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ],
)
def test_a_table_with_a_log_is_refused_by_name(source, log, kind, read):
    put("t/data/day=1/part-0.parquet", {"at": [0]})
    put(f"t/{log}", "{}")
    with pytest.raises(cw.InputError, match=kind):
        read(source)


@pytest.mark.parametrize(
    ("written", "values"),
    [
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["007", "8"], ["007", "8"]),
        (["1", "__HIVE_DEFAULT_PARTITION__"], [1, None]),
        (["0.0", "1.0"], [0, 1]),
        (["false", "true"], [False, True]),
        (["a%2Fb", "c"], ["a/b", "c"]),
    ],
)
def test_partition_values_keep_their_spelling(written, values, read):
    for each in written:
        put(f"out/k={each}/part-0.parquet", {"at": [0]})
    assert read("out")["k"] == values


@pytest.mark.parametrize(
    ("suffix", "parts", "options"),
    [
        (".csv", ["label,pred\n", "label,pred\na,a\n", "pred,label\na,b\nb,b\n"], {}),
        (".csv.gz", ["", "a,a\n", "b,a\nb,b\n"], {"no_header": True, "truth": 1, "pred": 2}),
        (
            ".json",
            [
                "",
                '{"label":"a","pred":"a","x":[1]}\n',
                '{"label":"b","pred":"a"}\n{"label":"b","pred":"b"}\n',
            ],
            {},
        ),
    ],
)
def test_text_parts_are_one_table(suffix, parts, options):
    put("out/_SUCCESS", "")
    for at, text in enumerate(parts):
        put(f"out/day={at}/part-0000{at}-c000{suffix}", text)
    result = cw.evaluate_table("out", by="day", **options)
    assert {name: each["accuracy"].value for name, each in result.groups.items()} == {
        "1": 1,
        "2": 0.5,
    }
    assert len(result.errors()) == 1


def test_a_fault_is_placed_in_its_part():
    put("out/part-0.csv", "label,pred\na,a\n")
    put("out/part-1.csv", "label,pred\nb,b\nb,\n")
    with pytest.raises(cw.InputError, match=r"part-1\.csv, row 2"):
        cw.evaluate_table("out")


@pytest.mark.parametrize(
    ("files", "saying"),
    [
        ({"old.csv": "label,pred\na,a\n", "new.csv": "label,pred\na,b\n"}, "Name a file"),
        ({"part-0.csv": "a,a\nb,b\n", "part-1.csv": "b,a\nb,b\n"}, "no_header"),
        ({"part-0.csv": ""}, "no rows"),
        ({"all.parquet": {"a": [1]}, "k=1/part-0.parquet": {"a": [1]}}, "different ways"),
        ({"k=1/part-0.parquet": {"a": [1]}, "k=2/part-0.parquet": {"a": ["x"]}}, "cannot be read"),
    ],
)
def test_files_that_are_not_one_table_are_refused(files, saying, read):
    for name, content in files.items():
        put(f"out/{name}", content)
    with pytest.raises(cw.InputError, match=saying):
        read("out")


def test_partitions_paired_by_position_get_a_warning():
    pd.DataFrame({"pred": list("abab"), "day": [1, 0, 1, 0]}).to_parquet(
        "out", partition_cols="day"
    )
    result = cw.evaluate_table("out", truth_file={"label": list("abab")})
    assert "order-lost" in {finding.code for finding in result.findings}
