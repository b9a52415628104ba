"""One sheet of a workbook, with every cell as text."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import fastexcel
import polars as pl

from classwise._common.errors import InputError, option
from classwise._common.words import listed, quoted, suggestion
from classwise._inputs.options import Options
from classwise._inputs.tables.base import HEAD_ROWS, Frame, Table
from classwise._inputs.tables.files import File
from classwise._inputs.tables.heading import SAMPLE_ROWS, find_heading
from classwise._inputs.tables.numbers import with_numbers


@dataclass(frozen=True)
class _Filled:
    """A sheet without its blank rows and columns."""

    name: str
    cells: pl.DataFrame
    # The index in the sheet of each row that is left.
    rows: pl.Series

    @property
    def sample(self) -> list[tuple[str, ...]]:
        return self.cells.head(SAMPLE_ROWS).fill_null("").rows()


class Sheet(Table):
    textual = True

    def __init__(self, file: File, options: Options) -> None:
        self.name = file.name
        with file.reading("a workbook", fastexcel.FastExcelError, pl.exceptions.PanicException):
            self._book = fastexcel.read_excel(file.path.read_bytes())
            self._sheet = sheet = self._choose(options)
        if len(self._book.sheet_names) > 1:
            self.notes = (f"Read sheet {quoted(sheet.name)} of {self.name}.",)
        heading = find_heading(sheet.sample, options)
        heading.describe(self, sheet.sample)
        self._cells, self._rows = sheet.cells[heading.rows :], sheet.rows[heading.rows :]
        self._cells.columns = list(self.columns)

    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        frame = with_numbers(self._cells, numeric, self, 0)
        if numeric:
            # As text, numbers come rounded to nine decimals, which would turn small scores to 0.
            exact = self._load(self._sheet.name, "float")[self._rows, self._sheet.cells.columns]
            exact.columns = list(self.columns)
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

    def _choose(self, options: Options) -> _Filled:
        """The sheet that was asked for, else the only one with data or with known column names."""
        names = self._book.sheet_names if options.sheet is None else [self._find(options.sheet)]
        sheets = list(filter(None, map(self._filled, names)))
        if not sheets:
            raise InputError(f"{self.name} is empty.")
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

    def _filled(self, name: str) -> _Filled | None:
        cells = self._load(name, "string")
        filled = cells.select((pl.all().str.strip_chars() != "").fill_null(False))
        used = [column.name for column in filled if column.any()]
        if not used:
            return None
        rows = filled.select(pl.any_horizontal(used)).to_series().arg_true()
        return _Filled(name, cells[rows, used], rows)

    def _load(self, name: str, dtype: Literal["string", "float"]) -> pl.DataFrame:
        return self._book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
