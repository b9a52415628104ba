"""What an xlsx sheet's XML says and fastexcel does not: its extent, errors and merged cells."""

import io
import re
import zipfile
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from xml.etree import ElementTree

import polars as pl

# What a damaged archive can raise.
FAILURES = (zipfile.BadZipFile, ElementTree.ParseError, KeyError, RuntimeError, ValueError)

# fastexcel holds every cell up to the last row and column, at 32 bytes each, filled or not.
_MOST_CELLS = 20_000_000
_CELLS_PER_VALUE = 30
_CELL = r"<(?:\w+:)?c\s"
_REFERENCE = r"[A-Z]{1,3}[0-9]{1,9}"

# A row and a column, from 0.
Cell = tuple[int, int]


@dataclass(frozen=True)
class SheetLayout:
    # The cells that hold an error, such as #N/A.
    errors: list[Cell] = field(default_factory=list)
    # The first and the last cell of each merged range.
    merged: list[tuple[Cell, Cell]] = field(default_factory=list)
    # The outermost cells, where they span more than can be held.
    strays: list[str] = field(default_factory=list)


def sheet_layout(content: bytes, name: str) -> SheetLayout:
    """Read a sheet's layout. It is empty for a workbook in another format than xlsx."""
    xml = pl.Series([_sheet_xml(content, name)])

    def references(tag: str, reference: str = f'r="({_REFERENCE})"') -> list[str]:
        tags = xml.str.extract_all(tag)[0]
        return list(tags.str.extract(reference).drop_nulls())

    if _may_be_sparse(xml):
        filled = references(_CELL + "[^>]*[^/]><[^/]")
        last = [max(filled, key=lambda each: _cell(each)[axis], default="A1") for axis in (0, 1)]
        area = (_cell(last[0])[0] + 1) * (_cell(last[1])[1] + 1)
        if area > max(_MOST_CELLS, _CELLS_PER_VALUE * len(filled)):
            return SheetLayout(strays=list(dict.fromkeys(last)))
    errors = references(_CELL + '[^>]*t="e"[^>]*>') if xml.str.contains('t="e"').item() else []
    ranges = references("mergeCell [^>]*>", f'ref="({_REFERENCE}:{_REFERENCE})"')
    merged = [(_cell(first), _cell(end)) for first, end in (each.split(":") for each in ranges)]
    return SheetLayout(list(map(_cell, errors)), merged)


def _sheet_xml(content: bytes, name: str) -> str:
    if not content.startswith(b"PK"):
        return ""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = {part.lower(): part for part in archive.namelist()}
        if "xl/workbook.xml" not in parts:
            return ""

        def read(part: str) -> bytes:
            return archive.read(parts[part.lower()])

        sheets = ElementTree.fromstring(read("xl/workbook.xml")).iterfind(".//{*}sheet")
        attributes = {sheet.get("name"): sheet.items() for sheet in sheets}[name]
        link = {key.rpartition("}")[2]: value for key, value in attributes}["id"]
        links = ElementTree.fromstring(read("xl/_rels/workbook.xml.rels"))
        target = {each.get("Id"): each.get("Target", "") for each in links}[link]
        path = PurePosixPath("/" if target.startswith("xl/") else "/xl", target)
        return read(str(path)[1:]).decode(errors="replace")


def _may_be_sparse(xml: pl.Series) -> bool:
    """Whether a sheet may be huge but mostly empty, judged by its last row and widest column."""
    text = xml.item()
    last = re.match(r' r="[A-Z]*([0-9]{1,9})', text[text.rfind(' r="') :])
    widths = {' r="[A-Z]{3}': 16_384, ' r="[A-Z]{2}': 702, "": 26}
    area = int(last[1] if last else 0) * next(widths[w] for w in widths if xml.str.contains(w)[0])
    return area > _MOST_CELLS and area > _CELLS_PER_VALUE * xml.str.count_matches("</c>").item()


def _cell(reference: str) -> Cell:
    letters, column = reference.rstrip("0123456789"), 0
    for letter in letters:
        column = 26 * column + ord(letter) - ord("A") + 1
    return int(reference[len(letters) :]) - 1, column - 1
