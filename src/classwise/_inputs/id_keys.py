"""Whole columns of a table, and ids in the form in which they are matched."""

import polars as pl

from classwise._common.errors import InputError, option
from classwise._common.words import quoted
from classwise._inputs.tables.base import Table
from classwise._inputs.tables.memory import as_series


def whole_column(table: Table, name: str, numeric: bool = False) -> pl.Series:
    frames = table.frames([name], [name] if numeric else [])
    pieces = [as_series(name, frame[name]).to_frame() for frame in frames]
    if not pieces:
        raise InputError(f"{table.name} has no rows.")
    return pl.DataFrame(pl.concat(pieces, how="vertical_relaxed")).to_series()


def id_keys(table: Table, name: str) -> pl.Series:
    """The ids in the form that `clean_text` gives labels. Each must be there, and only once."""
    ids = whole_column(table, name)
    if ids.dtype.is_nested() or ids.dtype == pl.Object:
        raise InputError(f"{table.name}: column {quoted(name)} holds lists, which cannot be ids.")
    text = ids.fill_nan(None) if ids.dtype.is_float() else ids
    text = (text.bin.encode("hex") if ids.dtype == pl.Binary else text).cast(pl.String)
    keys = text.str.strip_chars().str.normalize("NFC").str.replace(r"^(-?\d+)[.,]0+$", "$1")
    blank = (keys.fill_null("") == "").arg_true()
    if len(blank):
        raise InputError(
            f"{table.place(blank[0] + 1, name)}: column {quoted(name)} is empty, "
            "and every row needs an id."
        )
    again = (~keys.is_first_distinct()).arg_true()
    if len(again):
        key = keys[again[0]]
        raise InputError(
            f"{table.place(again[0] + 1, name)}: duplicate id {quoted(key)} in column "
            f"{quoted(name)}, first seen in row {(keys == key).arg_true()[0] + 1}.\n"
            f"Remove one of the rows, or name a column of unique ids with {option('id', 'NAME')}."
        )
    return keys
