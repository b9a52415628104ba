"""One sheet of a workbook, with every cell as text."""

import io
import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal
from xml.etree import ElementTree

import fastexcel
import numpy as np
import polars as pl

from classwise._common.arrays import Array
from classwise._common.errors import InputError, option
from classwise._common.words import listed, quoted, suggestion
from classwise._inputs.options import Options
from classwise._inputs.tables.base import HEAD_ROWS, Frame
from classwise._inputs.tables.files import File
from classwise._inputs.tables.heading import (
    SAMPLE_ROWS,
    Headed,
    blank_rows_count,
    blank_rows_note,
    find_heading,
    nothing_left,
)
from classwise._inputs.tables.values import with_numbers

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
    """What an xlsx sheet's XML says and fastexcel does not: its extent, errors and merged cells."""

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


@dataclass(frozen=True)
class _Filled:
    """A sheet without its blank rows and columns."""

    name: str
    cells: pl.DataFrame
    # The index in the sheet of each row that is left.
    rows: pl.Series
    # The name in `cells` of each column that is left, by its index in the sheet.
    columns: dict[int, str]
    merged: list[tuple[Cell, Cell]]

    @property
    def sample(self) -> list[tuple[str, ...]]:
        return self.cells.head(SAMPLE_ROWS).fill_null("").rows()


class Worksheet(Headed):
    reading_options = frozenset({"no_header", "skip_lines", "sheet"})

    def __init__(self, file: File, options: Options) -> None:
        self.name = file.name
        failures = (fastexcel.FastExcelError, pl.exceptions.PanicException, *FAILURES)
        with file.reading("a workbook", *failures):
            self._content = file.path.read_bytes()
            self._book = fastexcel.read_excel(self._content)
            self._sheet = sheet = self._choose(options)
        if len(self._book.sheet_names) > 1:
            self.notes = (f"Read sheet {quoted(sheet.name)} of {self.name}.",)
        heading = find_heading(sheet.sample, options)
        heading.describe(self, sheet.sample)
        self._rows = sheet.rows[heading.rows :]
        cells = sheet.cells[heading.rows :]
        if blank_rows_count(heading, sheet.sample, options):
            self.notes += (blank_rows_note(self.name),)
            first = sheet.rows[heading.rows - 1] + 1 if heading.rows else sheet.rows[0]
            self._rows = pl.int_range(first, sheet.rows[-1] + 1, eager=True)
            cells = self._load(sheet.name, "string").to_polars()[self._rows, cells.columns]
        self._cells = self._as_table(cells)

    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        frame = with_numbers(self._cells, numeric, self, 0)
        if numeric:
            # As text, numbers come rounded to nine decimals, which would turn small scores to 0.
            numbers = self._load(self._sheet.name, "float").to_polars()
            exact = self._as_table(numbers[self._rows, self._sheet.cells.columns])
            frame = frame.with_columns(
                exact[name].zip_with(exact[name].is_not_null(), frame[name])
                for name in dict.fromkeys(numeric)
                if frame[name].dtype.is_float()
            )
        if len(frame):
            yield frame

    def head(self) -> Frame:
        return self._cells.head(HEAD_ROWS)

    def place(self, row: int, column: str) -> str:
        line = self._rows[row - 1] + 1
        in_sheet = f" (row {line} of the sheet)" if line != row + self.named else ""
        return super().place(row, column) + in_sheet

    def _as_table(self, cells: pl.DataFrame) -> pl.DataFrame:
        """The rows under their columns' names, with a merged cell's value in each of its rows.

        Cells are not filled sideways, which would make a footnote a right answer.
        """
        rows = self._rows.to_numpy().astype(np.int64)
        sources: dict[str, Array] = {}
        for (top, column), (bottom, _) in self._sheet.merged:
            start, stop = rows.searchsorted([top, bottom + 1])
            name = self._sheet.columns.get(column)
            if name and stop - start > 1 and rows[start] == top:
                if name not in sources:
                    sources[name] = np.arange(len(rows))
                sources[name][start:stop] = start
        cells = cells.with_columns(cells[name].gather(at) for name, at in sources.items())
        cells.columns = list(self.columns)
        return cells

    def _choose(self, options: Options) -> _Filled:
        """The sheet that was asked for, else the only one with data or with known column names."""
        names = self._book.sheet_names if options.sheet is None else [self._find(options.sheet)]
        sheets = list(filter(None, (self._filled(name, options) for name in names)))
        if not sheets:
            raise nothing_left(self.name, options.skip_lines)
        likely = [sheet for sheet in sheets if find_heading(sheet.sample, options).known] or sheets
        if len(likely) > 1:
            raise InputError(
                f"{self.name} has the sheets {listed([quoted(sheet.name) for sheet in sheets])}. "
                f"Choose one with {option('sheet', 'NAME')}."
            )
        return likely[0]

    def _find(self, sheet: str | int) -> str:
        names = self._book.sheet_names
        by_number = {str(number): name for number, name in enumerate(names, 1)}
        found = (by_number | {name.casefold(): name for name in names}).get(str(sheet).casefold())
        if found is None:
            raise InputError(
                f"{self.name} has no sheet {quoted(sheet)}.{suggestion(str(sheet), names)} "
                f"{option('sheet')} takes {listed(list(map(quoted, names)), last='or')}, "
                "or a number from 1."
            )
        return found

    def _filled(self, name: str, options: Options) -> _Filled | None:
        layout = sheet_layout(self._content, name)
        if layout.strays:
            raise InputError(
                f"{self.name}: sheet {quoted(name)} reaches as far as {listed(layout.strays)}, "
                "and is too large to read. Delete the stray cells beyond the table, or choose "
                f"another sheet with {option('sheet', 'NAME')}."
            )
        sheet = self._load(name, "string")
        cells = sheet.to_polars()
        names = {column.absolute_index: column.name for column in sheet.selected_columns}
        errors: dict[str, list[int]] = {}
        for row, column in layout.errors:
            if column in names and row < len(cells):
                errors.setdefault(names[column], []).append(row)
        # An error is a missing value, so its row is not blank. Nor is it a matrix's blank zero.
        marked = cells.with_columns(cells[key].scatter(at, "#N/A") for key, at in errors.items())
        skipped = min(options.skip_lines, len(cells))
        filled = marked[skipped:].select((pl.all().str.strip_chars() != "").fill_null(False))
        used = {at: key for at, key in names.items() if filled[key].any()}
        if not used:
            return None
        keys = list(used.values())
        rows = filled.select(pl.any_horizontal(keys)).to_series().arg_true() + skipped
        return _Filled(
            name, (marked if options.matrix else cells)[rows, keys], rows, used, layout.merged
        )

    def _load(self, name: str, dtype: Literal["string", "float"]) -> fastexcel.ExcelSheet:
        return self._book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
