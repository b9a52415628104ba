"""Find the header among the first rows of a text file or a sheet."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from classwise._common.errors import InputError, option
from classwise._common.words import counted, quoted
from classwise._inputs.columns.names import PRED, RECOGNISED, TRUTH, distinct_names, name_key
from classwise._inputs.label_sets import mark
from classwise._inputs.options import COLUMN_ROLES, Options
from classwise._inputs.tables.base import Table

Row = Sequence[str]

SAMPLE_ROWS = 100
_MOST_ABOVE = 30
# Names are looked for near the two ends of a row, which keeps very wide files quick.
_EDGE = 50
_LONGEST_NAME = 100


class Headed(Table):
    """A table whose header is found among its first rows."""

    textual = True
    # The row just above the header, where a matrix may say what its columns are.
    above: Row = ()


@dataclass(frozen=True)
class Header:
    # The header's cells, one per column; blank where there is no header.
    cells: tuple[str, ...]
    # How many of the sampled rows come before the data, the header among them.
    rows: int
    # How many of its names are known as column names.
    known: int = 0
    has_row_names: bool = False

    def describe(self, table: Headed, sample: Sequence[Row]) -> None:
        """Give the table its column names, and a note on what was skipped."""
        table.named = self.rows > 0
        if table.named:
            table.header, table.columns = self.cells, distinct_names(self.cells)
            # pandas and R write the names of the rows under a blank heading.
            if len(self.cells) > 1 and not self.cells[0]:
                table.index_column = table.columns[0]
        else:
            table.columns = tuple(str(number + 1) for number in range(len(self.cells)))
        if self.has_row_names:
            table.notes += (f"Read the first value of each row of {table.name} as its name.",)
        if self.rows > 1:
            table.above = sample[self.rows - 2]
            first = next(cell for cell in sample[0] if cell.strip())
            table.notes += (
                f"Skipped {counted(self.rows - 1, 'line')} above the header of {table.name}, "
                f"starting with {quoted(first.strip())}.",
            )


def find_heading(sample: Sequence[Row], options: Options) -> Header:
    """The row with the most known column names, else the first that spans the table.

    The sample holds at least one row, and no blank ones.
    """
    if options.no_header:
        return Header(("",) * len(sample[0]), 0)
    width = usual_width(sample)
    given = {name_key(name) for name in options.named(*COLUMN_ROLES, "scores") if name}

    def merit(index: int) -> tuple[int, bool, bool]:
        row = sample[index]
        # A title fills one cell, however many empty ones a spreadsheet adds.
        spans = _filled(row) > 1 or (len(row) == width and bool(row[-1].strip()))
        names = 0 if options.matrix or not spans else _known_names(sample, index, given)
        fits = len(row) == width or (len(row) == width - 1 and options.matrix)
        return names, spans and fits, _filled(row) >= _filled(sample[-1]) - 1

    merits = [merit(index) for index in range(min(len(sample), _MOST_ABOVE))]
    index = merits.index(max(merits))
    cells = [cell.strip().strip("\ufeff") for cell in sample[index]]
    below = sample[index + 1 :]
    has_row_names = _has_row_names(cells, below, options)
    cells = ["", *cells] if has_row_names else _fitted(cells, below)
    return Header(tuple(cells), index + 1, merits[index][0], has_row_names)


def blank_rows_count(heading: Header, sample: Sequence[Row], options: Options) -> bool:
    """Whether every column seems to hold sets of labels, so that a row may have nothing in it."""
    rows = [row for row in sample[heading.rows :] if len(row) == len(heading.cells)]
    columns = [{cell.strip() for cell in each} for each in zip(*rows, strict=True)]
    if not options.multilabel or not columns or len(columns) > _EDGE:
        return False
    given = {name_key(name) for name in options.named("truth", "pred")}
    names = given.union(*TRUTH, *PRED)

    def holds_sets(at: int) -> bool:
        if (own := columns[at]) == {""} and not heading.cells[at]:
            # What a separator at the end of each line makes.
            return True
        # An indicator and a list are never left empty.
        if "" not in own and all(mark(x) < 2 or x[0] in "[{(" for x in own):
            return False
        is_shared = any(own & other - {""} for other in columns if other is not own)
        return (
            len(columns) == 1 or name_key(heading.cells[at]) in names or ("" in own and is_shared)
        )

    return all(map(holds_sets, range(len(columns))))


def blank_rows_note(name: str) -> str:
    return f"An empty row of {name} counts, as a row without labels."


def nothing_left(name: str, skip_lines: int) -> InputError:
    if not skip_lines:
        return InputError(f"{name} is empty.")
    return InputError(
        f"{name} has nothing below line {skip_lines:,}. Check {option('skip_lines')}."
    )


def usual_width(sample: Sequence[Row]) -> int:
    """The commonest number of cells. Later rows win a tie, since titles come first."""
    return Counter(map(len, reversed(sample))).most_common(1)[0][0]


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def _filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def _known_names(sample: Sequence[Row], index: int, given: set[str]) -> int:
    row = sample[index]
    edges = {*range(len(row))[:_EDGE], *range(len(row))[-_EDGE:]}
    keys = {name_key(row[at]): at for at in edges if len(row[at]) < _LONGEST_NAME}
    found = [at for key, at in keys.items() if key in RECOGNISED or key in given]
    if index > 0:
        # A class may be called "target" or "true" too, but then it recurs in its column.
        others = [other for other in sample if len(other) == len(row) and other is not row]
        found = [at for at in found if all(other[at] != row[at] for other in others)]
        # Beside FALSE, or on its own, TRUE is a flag however rare it is.
        is_flags = "false" in keys or all(x == "true" or x.isdecimal() for x in keys)
        found = [at for at in found if not (is_flags and name_key(row[at]) == "true")]
        # An id may be a lone "y".
        found = found if len(found) > 1 else [at for at in found if len(row[at]) > 1]
    return len(found)


def _has_row_names(header: Row, rows: Sequence[Row], options: Options) -> bool:
    """Whether each row starts with its own name, for which R writes no heading."""
    if len(rows) < 2 or any(len(row) != len(header) + 1 for row in rows):
        return False
    names = [row[0] for row in rows]
    if len(set(names)) < len(names) or not any(row[-1].strip() for row in rows):
        return False
    is_numbered = names == [str(number + 1) for number in range(len(rows))]
    return is_numbered or options.matrix or set(names).isdisjoint(row[1] for row in rows)


def _fitted(header: list[str], rows: Sequence[Row]) -> list[str]:
    """The header, corrected where either it or all other rows end in a separator."""
    widths = set(map(len, rows))
    if widths == {len(header) + 1} and not any(row[-1].strip() for row in rows):
        return [*header, ""]
    return header[:-1] if widths == {len(header) - 1} and not header[-1] else header
