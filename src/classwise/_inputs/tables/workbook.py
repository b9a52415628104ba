"""One sheet of a workbook, with every cell as text."""

from collections.abc import Collection, Iterator, Sequence

import fastexcel
import polars as pl

from classwise._common.errors import InputError, option
from classwise._common.words import listed, quoted, suggestion
from classwise._inputs.options import Options
from classwise._inputs.tables.base import HEAD_ROWS, Frame, Table
from classwise._inputs.tables.files import File
from classwise._inputs.tables.heading import SAMPLE_ROWS, find_heading
from classwise._inputs.tables.numbers import with_numbers


class Sheet(Table):
    textual = True

    def __init__(self, file: File, options: Options) -> None:
        self.name = file.name
        with file.reading("a workbook", fastexcel.FastExcelError, pl.exceptions.PanicException):
            book = fastexcel.read_excel(file.path.read_bytes())
            sheet, cells, lines = self._choose(book, options)
        if len(book.sheet_names) > 1:
            self.notes = (f"Read sheet {quoted(sheet)} of {self.name}.",)
        sample = _sample(cells)
        heading = find_heading(sample, options)
        heading.describe(self, sample)
        self._cells, self._lines = cells[heading.rows :], lines[heading.rows :]
        self._cells.columns = list(self.columns)

    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        if len(self._cells):
            yield with_numbers(self._cells, numeric, self, 0)

    def head(self) -> Frame:
        return self._cells.head(HEAD_ROWS)

    def place(self, row: int, column: str) -> str:
        line = self._lines[row - 1]
        in_sheet = f" (row {line} of the sheet)" if line != row + self.named else ""
        return super().place(row, column) + in_sheet

    def _choose(
        self, book: fastexcel.ExcelReader, options: Options
    ) -> tuple[str, pl.DataFrame, pl.Series]:
        """The sheet that was asked for, else the only one with data or with known column names."""
        names = book.sheet_names if options.sheet is None else [self._find(book, options.sheet)]
        sheets = [(name, *_filled_cells(book, name)) for name in names]
        sheets = [sheet for sheet in sheets if len(sheet[1])]
        if not sheets:
            raise InputError(f"{self.name} is empty.")
        likely = [each for each in sheets if find_heading(_sample(each[1]), options).known]
        if len(likely or sheets) > 1:
            raise InputError(
                f"{self.name} has the sheets {listed([quoted(each[0]) for each in sheets])}. "
                f"Choose one with {option('sheet', 'NAME')}."
            )
        return (likely or sheets)[0]

    def _find(self, book: fastexcel.ExcelReader, sheet: str | int) -> str:
        names = book.sheet_names
        by_number = {str(number): name for number, name in enumerate(names, 1)}
        found = (by_number | {name.casefold(): name for name in names}).get(str(sheet).casefold())
        if found is None:
            raise InputError(
                f"{self.name} has no sheet {quoted(sheet)}.{suggestion(str(sheet), names)} "
                f"{option('sheet')} takes {listed(list(map(quoted, names)), last='or')}, "
                "or a number from 1."
            )
        return found


def _filled_cells(book: fastexcel.ExcelReader, name: str) -> tuple[pl.DataFrame, pl.Series]:
    """The sheet without its blank rows and columns, and the number of each row that is left."""
    cells = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    filled = cells.select((pl.all().str.strip_chars() != "").fill_null(False))
    used = [column.name for column in filled if column.any()]
    if not used:
        return pl.DataFrame(), pl.Series()
    kept = filled.select(pl.any_horizontal(used)).to_series()
    return cells[used].filter(kept), kept.arg_true() + 1


def _sample(cells: pl.DataFrame) -> list[tuple[str, ...]]:
    return cells.head(SAMPLE_ROWS).fill_null("").rows()
