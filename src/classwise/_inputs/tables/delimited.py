"""CSV, TSV and other delimited text."""

import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import IO

import polars as pl

from classwise._common.errors import InputError, option
from classwise._common.words import quoted
from classwise._inputs.options import Options
from classwise._inputs.tables.ahead import mapped_ahead
from classwise._inputs.tables.base import HEAD_ROWS, Frame
from classwise._inputs.tables.files import File
from classwise._inputs.tables.heading import (
    SAMPLE_ROWS,
    Headed,
    Heading,
    blank_rows_count,
    blank_rows_note,
    find_heading,
    is_blank,
    nothing_left,
    usual_width,
)
from classwise._inputs.tables.numbers import with_numbers
from classwise._inputs.tables.records import (
    BadRow,
    Block,
    Cutter,
    records,
    skip,
    with_quotes_doubled,
)

BLOCK_SIZE = 1 << 22
_HEAD_SIZE = 1 << 16
_SAMPLE_SIZE = 1 << 20
_MOST_NOTES = 1000
# In the order that settles a tie: commas also occur in decimals and in text.
_SEPARATORS = "\t;,| "
_SPELLED = {"\\t": "\t", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)


class Delimited(Headed):
    reading_options = frozenset({"no_header", "skip_lines", "separator", "encoding"})

    def __init__(self, file: File, options: Options) -> None:
        self.name, self._file = file.name, file
        sample = _sample(file, options)
        heading = sample.heading
        heading.describe(self, sample.rows)
        self._skipped = sample.ends[heading.rows]
        self._head: pl.DataFrame | None = None
        self._cutter = Cutter(
            sample.separator,
            len(self.columns),
            heading.cells if heading.known else (),
            blank_rows_count(heading, sample.rows, options),
        )
        self.notes += (blank_rows_note(self.name),) * self._cutter.keeps_blank_rows

    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        european = self._cutter.separator == ";"
        for _, frame, before in self._pieces(columns, set(numeric)):
            yield with_numbers(frame, numeric, self, before, decimal_comma=european)

    def head(self) -> Frame:
        if self._head is None:
            with self._file.text() as (stream, _):
                block = next(self._blocks(stream, _HEAD_SIZE + 50 * len(self.columns)), None)
            if block and block.fault and not block.data:
                raise self._refusal(block.fault, 0)
            self._head = self._parse(block.data if block else b"", self.columns).head(HEAD_ROWS)
        return self._head

    def place(self, row: int, column: str) -> str:
        # Lines are worth finding only for a message, so the file is read again for them.
        with suppress(InputError):
            for block, frame, before in self._pieces(self.columns[:1], ()):
                if row <= before + len(frame):
                    return self._place(row, self._cutter.first_lines(block)[row - before - 1])
        return super().place(row, column)

    def _place(self, row: int, line: int) -> str:
        return f"{self.name}, row {row}" + (f" (line {line})" if line != row + self.named else "")

    def _refusal(self, fault: BadRow, before: int) -> InputError:
        return InputError(
            f"{self._place(before + 1, fault.line)}: {fault.problem}{self._notes_hint()}"
        )

    def _notes_hint(self) -> str:
        """Offer to skip the first lines, if they give way to regular rows of another width."""
        if self._cutter.header:
            return ""
        rows: list[tuple[int, int]] = []
        with self._file.text() as (stream, _), suppress(BadRow):
            skip(stream, self._skipped)
            found = islice(records(stream, self._cutter.separator, self._skipped), _MOST_NOTES)
            rows += ((len(cells), line) for cells, line, _ in found if not is_blank(cells))
        regular = list(takewhile(lambda row: row[0] == rows[-1][0], reversed(rows)))
        if len(regular) < 2 or regular[0][0] in (1, len(self.columns)):
            return ""
        notes = regular[-1][1] - 1
        return (
            f"\nIf the table starts on line {notes + 1}, below notes, "
            f"pass {notes} as {option('skip_lines')}."
        )

    def _pieces(
        self, columns: Sequence[str], numeric: Collection[str]
    ) -> Iterator[tuple[Block, pl.DataFrame, int]]:
        """Each block that has rows, its frame, and the number of rows before it."""

        def parse(block: Block) -> tuple[Block, pl.DataFrame]:
            try:
                return block, self._parse(block.data, columns, numeric)
            except pl.exceptions.ComputeError:
                return block, self._parse(block.data, columns)

        # Each column of each block has a fixed cost, so a wide file needs larger blocks.
        size = min(max(BLOCK_SIZE, 500 * len(self.columns)), 4 * BLOCK_SIZE)
        before = 0
        with self._file.text() as (stream, report):
            for block, frame in mapped_ahead(parse, self._blocks(stream, size)):
                if block.fault:
                    raise self._refusal(block.fault, before + len(frame))
                if len(frame):
                    yield block, frame, before
                before += len(frame)
                report()

    def _blocks(self, stream: IO[str], size: int) -> Iterator[Block]:
        skip(stream, self._skipped)
        blocks = self._cutter.blocks(stream, size, self._skipped)
        return (block for block in blocks if block.data or block.fault)

    def _parse(
        self, data: bytes, columns: Sequence[str], numeric: Collection[str] = ()
    ) -> pl.DataFrame:
        if not data:
            return pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
        wanted, separator = set(columns), self._cutter.separator
        positions = [at for at, name in enumerate(self.columns) if name in wanted]
        # Polars would take a name such as "^a$" or "*" for a pattern, so it gets numbers.
        schema = {
            f"column_{at + 1}": pl.Float64 if name in numeric else pl.String
            for at, name in enumerate(self.columns)
        }
        frame = pl.read_csv(
            # Text that starts like compressed data, as "x^2" does, would be taken for it.
            b"\n" + data,
            skip_lines=1,
            has_header=False,
            separator=separator,
            schema=schema,
            columns=positions,
            decimal_comma=separator == ";",
        )
        frame.columns = [self.columns[at] for at in positions]
        return frame


@dataclass(frozen=True)
class _Sample:
    """The first rows, as one separator splits them."""

    separator: str
    rows: list[list[str]]
    # The number of lines before the rows, then the line on which each row ends.
    ends: list[int]
    heading: Heading

    @property
    def share(self) -> float:
        """The share of rows that split alike, or 0 if most do not split at all."""
        width = usual_width(self.rows)
        share = sum(len(row) == width for row in self.rows) / len(self.rows)
        return share if width > 1 and share >= 0.5 else 0

    def is_even(self, options: Options) -> bool:
        """Whether the rows under the header all split as it does, and the header is certain."""
        heading = self.heading
        widths = {len(heading.cells), *map(len, self.rows[heading.rows :])}
        # R prints the name of a matrix's columns on a line above them.
        is_certain = heading.rows <= 1 + options.matrix or heading.known > 1
        return len(widths) == 1 and widths != {1} and is_certain


def _sample(file: File, options: Options) -> _Sample:
    with file.text() as (stream, _):
        skip(stream, options.skip_lines)
        lines = stream.readlines(_HEAD_SIZE)
        if len(lines) < SAMPLE_ROWS:
            lines += stream.readlines(_SAMPLE_SIZE)
    if not lines or "\0" in lines[0]:
        raise file.undecodable() if lines else nothing_left(file.name, options.skip_lines)
    declared = _DECLARATION.fullmatch(lines[0].lstrip("\ufeff"))
    skipped = options.skip_lines + bool(declared)
    text = "".join(lines[bool(declared) :])
    if not text.strip():
        raise nothing_left(file.name, options.skip_lines)
    if options.separator is not None or declared:
        separators = [_checked(options.separator or (declared[1] if declared else ""))]
    else:
        # A tab comes first even where there is none: it leaves a file of one column whole.
        separators = [each for each in _SEPARATORS if each == "\t" or each in text]
    samples = list(filter(None, (_split(text, skipped, each, options) for each in separators)))
    if not samples:
        raise InputError(f"{file.name} is empty, or starts with a quote that is never closed.")
    *others, last = samples
    # Names and labels hold spaces too, so spaces separate only where nothing else does.
    if (
        others
        and last.separator == " "
        and (not last.is_even(options) or any(o.share for o in others))
    ):
        samples = others
    return max(samples, key=lambda sample: (sample.heading.known, sample.share))


def _split(text: str, skipped: int, separator: str, options: Options) -> _Sample | None:
    rows, ends = [], [skipped]
    lines = io.StringIO(with_quotes_doubled(text, separator))
    filled = (each for each in records(lines, separator, skipped) if not is_blank(each[0]))
    # A fault is reported when the rows are read. Here it may only be the end of the sample.
    with suppress(BadRow):
        for cells, _, end in islice(filled, SAMPLE_ROWS):
            rows.append(cells)
            ends.append(end)
    return _Sample(separator, rows, ends, find_heading(rows, options)) if rows else None


def _checked(separator: str) -> str:
    separator = _SPELLED.get(separator, separator)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise InputError(
            f"{option('separator')} takes one ASCII character, or tab, not {quoted(separator)}."
        )
    return separator
