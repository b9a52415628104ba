"""Any table reads back the same in any form, and any bytes give rows or an InputError."""

import csv
import gzip
import io
import json
from collections import Counter
from contextlib import suppress
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classwise._common.errors import InputError
from classwise._inputs.columns.roles import resolve
from classwise._inputs.matrix import read_matrix
from classwise._inputs.options import Options
from classwise._inputs.tables import delimited, json_text

HEADER = ("y_true", "text", "y_pred", "confidence")
TEXT = st.text("ab1 ,;|\t\n\"'\\#é猫", max_size=6)
LABELS = TEXT.map(str.strip).filter(bool)
ROWS = st.lists(st.tuples(LABELS, TEXT, LABELS, st.floats(0, 1, width=32)), min_size=1, max_size=12)


def seeded(examples):
    return settings(derandomize=True, database=None, deadline=None, max_examples=examples)


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([HEADER, *rows])
    return text.getvalue().encode()


def as_records(rows):
    return [dict(zip(HEADER, row, strict=True)) for row in rows]


def saved(save):
    def form(rows):
        save(as_records(rows), buffer := io.BytesIO())
        return buffer.getvalue()

    return form


FORMS = {
    "csv": as_csv,
    "quoted": lambda rows: as_csv(rows, quoting=csv.QUOTE_ALL, lineterminator="\n"),
    "tsv": lambda rows: as_csv(rows, delimiter="\t"),
    "european": lambda rows: as_csv(
        [(*row[:3], str(row[3]).replace(".", ",")) for row in rows], delimiter=";"
    ),
    "titled and gzipped": lambda rows: gzip.compress(b"Run 3, March\n\n" + as_csv(rows)),
    "json": lambda rows: json.dumps(as_records(rows), indent=1).encode(),
    "json lines": lambda rows: "\n".join(map(json.dumps, as_records(rows))).encode(),
    "parquet": saved(lambda records, to: pl.DataFrame(records).write_parquet(to)),
    "arrow": saved(lambda records, to: pl.DataFrame(records).write_ipc(to)),
    "arrow stream": saved(lambda records, to: pl.DataFrame(records).write_ipc_stream(to)),
    "xlsx": saved(lambda records, to: pd.DataFrame(records).to_excel(to, engine="openpyxl")),
    "npy": saved(lambda records, to: np.save(to, pl.DataFrame(records).to_numpy(structured=True))),
}


def rows_of(content, read, **options):
    table, layout = resolve(io.BytesIO(content), Options.of(options))
    columns = read(table, layout.columns(with_id=False), layout.numeric)
    return list(zip(*columns.values(), strict=True))


@pytest.mark.parametrize("form", FORMS)
@seeded(25)
@given(rows=ROWS, block=st.sampled_from([1, 40, 1 << 22]))
def test_any_table_reads_back_the_same(form, read, rows, block):
    with patch.object(delimited, "BLOCK_SIZE", block), patch.object(json_text, "BLOCK_SIZE", block):
        found = rows_of(FORMS[form](rows), read)
    assert [row[:2] for row in found] == [(row[0], row[2]) for row in rows]
    assert [row[2] for row in found] == pytest.approx([row[3] for row in rows], rel=1e-14, abs=0)


PIECES = st.sampled_from(
    [bytes([byte]) for byte in b'\n\n\r,,;\t "[]{}:a1.\0\xff']
    + [b"y_true,y_pred\n", b"label,p_a,p_1\n", b'{"label":', b'"pred":', b"null", b"sep=", b"1e999"]
)


def outcome(content, read):
    """Whether the content was read. Any error but an InputError fails the test."""
    with suppress(InputError):
        assert read_matrix(io.BytesIO(content), Options(rows="actual")).counts.min() >= 0
    try:
        return bool(rows_of(content, read))
    except InputError:
        return False


def test_any_bytes_give_rows_or_a_refusal(read):
    outcomes = Counter()

    @seeded(250)
    @given(st.binary(max_size=30) | st.lists(PIECES, max_size=25).map(b"".join))
    def check(content):
        outcomes.update([outcome(content, read), outcome(b"y_true,y_pred\na,b" + content, read)])

    check()
    assert outcomes.keys() == {True, False}


@pytest.mark.parametrize("form", FORMS)
def test_a_damaged_file_gives_rows_or_a_refusal(form, read):
    whole = FORMS[form]([("a", "text", "b", 0.5)] * 3)
    random = np.random.default_rng(0)
    outcomes = {outcome(whole, read)}
    for at in random.integers(len(whole), size=15):
        outcomes.add(outcome(whole[:at], read))
        outcomes.add(outcome(whole[:at] + random.bytes(1) + whole[at + 1 :], read))
    assert outcomes == {True, False}
