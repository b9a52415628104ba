"""Rows that pass through apply, sample and errors stay as they came."""

import json
import sys
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import write

import classwise as cw
from classwise._inputs.tables import json_text, originals

RULE = {"kind": "rule", "format": 1, "classes": ["a", "b"], "weights": [1, 1]}
ROWS = {"label": list("abab"), "p_a": [0.25, 0.75] * 2, "p_b": [0.75, 0.25] * 2}
MORE = {"apply": ["--rule", "rule.json"], "sample": ["--size", "4"], "errors": []}
needs_extensions = pytest.mark.skipif(
    not hasattr(pl, "Extension"), reason="This Polars does not know Arrow's extension types."
)


@pytest.fixture(autouse=True)
def rule(workspace):
    write("rule.json", json.dumps(RULE))


def lines(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def records(rows=1200):
    made = [
        {
            "id": 2**60 + at,
            "gold": "a",
            "p_a": 0.25,
            "p_b": 0.75,
            "ok": False,
            "tokens": [1, 2**60 + 1],
            "user": {"age": 30, "tags": [{"k": 'é"'}]},
            "mixed": [1, "1", None][at % 3],
        }
        for at in range(rows)
    ]
    made[-1] |= {"late": 2**70, "user": {"age": 31, "city": "Pune"}}
    return made


@pytest.fixture(params=["new.jsonl", "new.json", "parts"])
def source(request, monkeypatch):
    monkeypatch.setattr(json_text, "BLOCK_SIZE", 30_000)
    monkeypatch.setattr(originals, "_BATCH_RECORDS", 500)
    texts = list(map(json.dumps, records()))
    if request.param == "parts":
        Path("parts").mkdir()
        write("parts/part-0.jsonl", "\n".join(texts[:100]))
        write("parts/part-1.jsonl", "\n".join(texts[100:]))
        return "parts"
    is_lines = request.param.endswith("l")
    return write(request.param, "\n".join(texts) if is_lines else json.dumps(records()))


def test_json_records_pass_through_unchanged(command, source):
    command.text("apply", source, *MORE["apply"], "--output", "out.jsonl")
    reading = '{"scores":["p_a","p_b"],"score_kind":"probability"}'
    added = {"classwise_reading": reading, "prediction": "b"}
    assert lines("out.jsonl") == [each | added for each in records()]
    command.text("sample", source, "--size", "1200", "--output", "todo.jsonl")
    drawn = sorted(lines("todo.jsonl"), key=lambda each: each["id"])
    assert [{key: x[key] for key in y} for x, y in zip(drawn, records(), strict=True)] == records()


def test_json_records_keep_what_parquet_and_csv_can_hold(command, source):
    for name in ("out.parquet", "out.csv"):
        command.text("apply", source, *MORE["apply"], "--output", name)
    first, *_, last = pq.read_table("out.parquet").to_pylist()
    assert (first["id"], first["ok"], first["tokens"]) == (2**60, False, [1, 2**60 + 1])
    assert first["user"] == {"age": 30, "tags": [{"k": 'é"'}], "city": None}
    assert (first["late"], last["late"], last["user"]["city"]) == (None, 2**70, "Pune")
    row = pl.read_csv("out.csv", infer_schema=False).row(-1, named=True)
    assert (row["late"], row["user.city"], row["ok"]) == (str(2**70), "Pune", "false")
    assert json.loads(row["tokens"]) == [1, 2**60 + 1]


def test_errors_keep_json_types_and_late_keys(source):
    last = cw.evaluate_table(source).errors().row(-1, named=True)
    assert (last["ok"], last["tokens"], last["late"]) == (False, [1, 2**60 + 1], 2**70)
    assert last["user"] == {"age": 31, "tags": None, "city": "Pune"}


def test_where_and_dropped_rows_take_their_own_records(command):
    rows = [{"n": n, "g": n % 2, "gold": "a", "p_a": 0.2, "p_b": 0.8} for n in range(6)]
    rows[3]["p_a"] = None
    write("a.jsonl", "\n".join(map(json.dumps, rows)))
    chosen = "--where", "g=1", "--missing", "drop"
    command.text("apply", "a.jsonl", *MORE["apply"], *chosen, "--output", "out.jsonl")
    assert [each["n"] for each in lines("out.jsonl")] == [1, 5]
    assert [each["n"] for each in command.json("errors", "a.jsonl", *chosen)["errors"]] == [1, 5]


@pytest.mark.parametrize("name", ["apply", "sample"])
def test_parquet_keeps_structs_and_the_order_of_categories(command, name):
    table = pd.DataFrame(ROWS).rename(columns={"label": "size"})
    table["size"] = pd.Categorical(table["size"], ["b", "z", "a"], ordered=True)
    table["user"] = [{"age": 30, "photo": b"\x89"}] * 4
    table.to_parquet("a.parquet")
    command.text(name, "a.parquet", *MORE[name], "--output", "out.parquet")
    out = pl.read_parquet("out.parquet")
    assert out["size"].dtype == pl.Enum(["b", "z", "a"])
    assert out["user"].to_list() == [{"age": 30, "photo": b"\x89"}] * 4


@pytest.mark.parametrize("library", [pl.DataFrame, pd.DataFrame, pa.table, dict])
def test_tables_in_memory_keep_structs_and_lists(library):
    other = {"user": [{"age": 30}] * 4, "tokens": [[2**60 + 1]] * 4, "raw": [b"\x89"] * 4}
    table = library(ROWS | other)
    for rows in (cw.sample(table, size=4), cw.evaluate_table(table).errors()):
        assert rows[list(other)].to_dict(as_series=False) == other


def same(value, kind=None):
    return pa.array([value] * 4, kind)


def from_pandas(value):
    return pa.array(pd.Series([value] * 4))


INDIA = pd.Timestamp("2024-01-01T02:00:00+05:30")
ODD = {
    "bytes": (same(b"\x89P"), "8950"),
    "images": (same([{"bytes": b"\x89P", "path": "a.png"}]), "8950"),
    "image": (same({"bytes": b"\x89P", "path": "a.png"}), "8950"),
    "durations": (same([timedelta(days=1)]), "P1D"),
    "map": (same([(1, b"\x89P")], pa.map_(pa.int64(), pa.binary())), "8950"),
    "offset": (from_pandas(INDIA), "2024-01-01T02:00:00+05:30"),
    "offsets": (same([INDIA]), "2024-01-01T02:00:00+05:30"),
    "period": (from_pandas(pd.Period("2020-03", "M")), "2020-03"),
    "interval": (from_pandas(pd.Interval(0, 5)), "(0, 5]"),
}


@needs_extensions
@pytest.mark.parametrize("kind", ODD)
def test_odd_parquet_columns_are_shown_as_text(command, kind):
    values, text = ODD[kind]
    pq.write_table(pa.table(ROWS | {"site": list("xxyy"), "other": values}), "a.parquet")
    assert command.json("report", "a.parquet")["overall"]["accuracy"]["value"] == 0
    command.text("slices", "a.parquet")
    for name, more in MORE.items():
        assert text in command.text(name, "a.parquet", *more)
        for suffix in ("csv", "json" if name == "errors" else "jsonl"):
            command.text(name, "a.parquet", *more, "--output", f"{name}.{suffix}")
            assert text in Path(f"{name}.{suffix}").read_text(encoding="utf-8")
    command.text("apply", "a.parquet", *MORE["apply"], "--output", "out.parquet")
    assert pq.read_table("out.parquet")["other"].to_pylist() == values.to_pylist()


@needs_extensions
@pytest.mark.parametrize("frequency", ["Y", "Q-MAR", "M", "W", "W-WED", "D", "h", "min", "s", "ms"])
def test_periods_are_named_as_pandas_names_them(frequency):
    periods = [pd.Period(day, frequency) for day in ("1969-05-06", "2024-02-29 13:14:15")] * 2
    table = pa.table(ROWS | {"when": pa.array(pd.Series(periods))})
    pq.write_table(table, "a.parquet")
    for source in ("a.parquet", table):
        assert set(cw.evaluate_table(source, by="when").groups) == set(map(str, periods))


LIVE = "id,gold,pred,text,n\n-Xq1,+,-,=1+1,-3\n@b,-,+,\x1b[31mRED,-inf\n"


@pytest.mark.parametrize("line", [["errors"], ["sample", "--size", "2"]])
def test_formulas_are_guarded_and_read_back(command, line):
    command.text(*line, write("live.csv", LIVE), "--output", "todo.csv")
    todo = pl.read_csv("todo.csv", infer_schema=False).sort("id")
    assert todo.select("id", "text", "n").row(0) == ("'-Xq1", "'=1+1", "-3")
    todo.select("id", fixed=pl.lit("'+")).write_csv("fixed.csv")
    report = command.json("report", "live.csv", "--truth-file", "fixed.csv", "--truth", "fixed")
    assert (report["classes"], report["overall"]["accuracy"]["value"]) == (["+", "-"], 0.5)


def test_escape_codes_are_spelled_out_on_a_terminal_alone(command, monkeypatch):
    line = "sample", write("live.csv", LIVE), "--size", "2"
    assert "\x1b[31mRED" in command.text(*line)
    monkeypatch.setattr("classwise._cli.run.is_terminal", lambda stream: stream is sys.stdout)
    assert r"\x1b[31mRED" in command.text(*line)


SAMPLE = "sample", "a.csv", "--size", "4", "--output", "todo.csv"
ERRORS = "errors", "a.csv", "--output", "todo.csv"


@pytest.mark.parametrize(
    ("first", "column", "again"),
    [
        (SAMPLE, "label", SAMPLE),
        (SAMPLE, "mine", SAMPLE),
        (SAMPLE, "label", ERRORS),
        (SAMPLE, "label", ("report", "a.csv", "--output", "todo.csv")),
        (SAMPLE, "label", ("apply", "a.csv", *MORE["apply"], "--output", "todo.csv")),
        (ERRORS, "actual", ERRORS),
        (ERRORS, "mine", ERRORS),
        (ERRORS, "label", SAMPLE),
    ],
)
@pytest.mark.parametrize("saved", [{}, {"sep": ";", "encoding": "cp1252"}])
def test_typed_labels_are_never_erased(command, first, column, again, saved):
    pl.DataFrame(ROWS | {"text": ["café"] * 4}).write_csv("a.csv")
    command.text(*first)
    command.text(*first)
    todo = pd.read_csv("todo.csv", dtype=str)
    todo.loc[todo.index[-1], column] = "c"
    todo.to_csv("todo.csv", index=False, **saved)
    before = Path("todo.csv").read_bytes()
    assert f'labels in column "{column}"' in command.refusal(*again)
    assert Path("todo.csv").read_bytes() == before
    assert not list(Path().glob(".*"))


def test_an_untouched_output_is_replaced(command):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        table = pl.DataFrame({"label": list("ab") * 20, "pred": rng.choice(list("ab"), 40)})
        table.with_columns(p_a=0.4, p_b=0.6).write_csv("a.csv")
        command.text(*ERRORS, *["--sort", "margin"] * (seed == 1))
        command.text(*SAMPLE[:-1], "drawn.csv", "--seed", str(seed))
        command.text("apply", "a.csv", *MORE["apply"], "--output", "out.csv")
        assert len(pl.read_csv("todo.csv")) == (table["label"] != table["pred"]).sum()
