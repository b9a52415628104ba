"""Ids in the one form by which rows are paired."""

from collections.abc import Callable

import polars as pl

from classwise._common.errors import InputError, option
from classwise._common.words import quoted
from classwise._inputs.labels import GUARD


def id_keys(ids: pl.Series, name: str) -> pl.Series:
    """The ids in the form that `clean_text` gives labels. `name` is their table's."""
    if ids.dtype.is_nested() or ids.dtype == pl.Object:
        raise InputError(f"{name}: column {quoted(ids.name)} holds lists, which cannot be ids.")
    if ids.dtype.is_integer() or ids.dtype == pl.Duration:
        return ids.to_physical().cast(pl.String)
    # Plain whole numbers, the usual ids of a text file, are quicker to recognise than to clean.
    if ids.dtype == pl.String and ids.cast(pl.Int64, strict=False).cast(pl.String).equals(ids):
        return ids
    text = ids.fill_nan(None) if ids.dtype.is_float() else ids
    text = (text.bin.encode("hex") if ids.dtype == pl.Binary else text).cast(pl.String)
    text = text.str.replace(GUARD, "$1")
    return text.str.strip_chars().str.normalize("NFC").str.replace(r"^(-?\d+)(\.0+|,00?)$", "$1")


def check_ids(keys: pl.Series, place: Callable[[int, str], str], hint: str = "") -> None:
    """Refuse a blank or duplicate id. `place` describes a row and a column for the message."""
    name = keys.name
    blank = (keys.fill_null("") == "").arg_true()
    if len(blank):
        raise InputError(
            f"{place(blank[0] + 1, name)}: column {quoted(name)} is empty, "
            "and every row needs an id."
        )
    again = (~keys.is_first_distinct()).arg_true()
    if len(again):
        key = keys[again[0]]
        raise InputError(
            f"{place(again[0] + 1, name)}: duplicate id {quoted(key)} in column "
            f"{quoted(name)}, first seen in row {(keys == key).arg_true()[0] + 1}.\n"
            f"Remove one of the rows, or name a column of unique ids with {option('id', 'NAME')}."
            f"{hint}"
        )
