"""CSV, TSV and other delimited text."""

import csv
import io
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, takewhile
from typing import IO

import numpy as np
import polars as pl

from classwise._common.errors import InputError, option
from classwise._common.words import counted, quoted
from classwise._inputs.options import Options
from classwise._inputs.tables.base import HEAD_ROWS, Frame
from classwise._inputs.tables.files import File, mapped_ahead
from classwise._inputs.tables.heading import (
    SAMPLE_ROWS,
    Headed,
    Header,
    blank_rows_count,
    blank_rows_note,
    find_heading,
    is_blank,
    nothing_left,
    usual_width,
)
from classwise._inputs.tables.values import with_numbers

# Cut delimited text into blocks of whole, regular rows.
#
# Polars pads a short row, overlooks a long one when it skips columns, and can lose rows at a stray
# quote. So it gets only blocks that a quick check has found regular. Any other block is read row by
# row, which either mends it (blank rows, spaces around quotes) or says where it is wrong.


_LONGEST_CELL = 1 << 24
_MOST_LINES_IN_A_CELL = 200
_HEADER_NAMES = 5
# What stands between quotes: as the standard has it, and as Spark and R's write.table do.
_DOUBLED = r'(?:[^"]++|"")*+'
_ESCAPED = r'(?:[^"\\]++|\\[\s\S])*+'
_BACKSLASH_HINT = (
    "\nA quote here follows a backslash, which is read as an escape only if the rows around it "
    'are all written so. Write a quote inside a value as "".'
)


class BadRow(Exception):
    def __init__(self, problem: str, line: int) -> None:
        self.problem, self.line = problem, line


@dataclass(frozen=True)
class Block:
    data: bytes
    # The lines of the file that it covers, from after `start` up to `end`.
    start: int
    end: int
    # The line on which each row starts, if the block was read row by row.
    lines: Sequence[int] | None = None
    # What is wrong with the row that follows the block.
    fault: BadRow | None = None


def records(
    lines: Iterable[str], separator: str, line: int
) -> Iterator[tuple[list[str], int, int]]:
    """The cells of each row after `line`, with its first and last line."""
    taken: list[str] = []

    def source() -> Iterator[str]:
        # The added line makes a quote that is still open at the end span lines.
        for text in chain(lines, "\n"):
            taken.append(text)
            yield text

    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    closed = _well_quoted(separator, _DOUBLED)
    unclosed = "a quote opens here and is not closed at the end of a value."
    try:
        for cells in csv.reader(source(), delimiter=separator, skipinitialspace=True):
            if len(taken) > 1 and not closed.fullmatch("".join(taken)):
                raise BadRow(unclosed, line + 1)
            if separator == " " and taken[-1].endswith((" ", " \n")):
                cells.pop()
            yield cells, line + 1, line + len(taken)
            line += len(taken)
            taken.clear()
    except csv.Error as error:
        raise BadRow(unclosed, line + 1) from error


def skip(stream: IO[str], lines: int) -> None:
    for _ in islice(stream, min(lines, sys.maxsize)):
        pass


def with_quotes_doubled(text: str, separator: str) -> str:
    """The text with `""` for `\\"`, if only backslash escapes make sense of its quotes."""
    if (
        '\\"' not in text
        or _well_quoted(separator, _DOUBLED).fullmatch(text)
        or not _well_quoted(separator, _ESCAPED).fullmatch(text)
    ):
        return text

    def doubled(cell: re.Match[str]) -> str:
        return re.sub(r"\\.", lambda pair: pair[0].replace('\\"', '""'), cell[0])

    return re.sub(rf'(?<![^{re.escape(separator)}\n]) *"{_ESCAPED}"', doubled, text)


def _well_quoted(separator: str, inside: str) -> re.Pattern[str]:
    """A pattern for rows in which each quote that opens a value also closes it."""
    edge = re.escape(separator) + r"\n"
    padding = "" if separator == " " else " *"
    cell = rf'(?:{padding}"{inside}"{padding}|(?!{padding}")[^{edge}]*+)'
    return re.compile(rf"{cell}(?:[{edge}]{cell})*+")


@dataclass(frozen=True)
class Chunker:
    separator: str
    width: int
    # The header, where meeting it again would be a fault.
    header: tuple[str, ...]
    # Whether a row of empty cells is a row, as it is where they stand for no labels.
    keeps_blank_rows: bool = False

    def blocks(self, stream: IO[str], size: int, line: int) -> Iterator[Block]:
        """Blocks of about `size` characters, from a stream that stands after `line`."""
        while text := stream.read(size) + stream.readline():
            if '"' in text and self.separator in "\t ":
                text = self._with_bare_quotes_kept(text + _rest_of_cell(text, stream))
            text += _rest_of_cell(text, stream) if '"' in text else ""
            block = self._regular(text, line)
            if block is None and '\\"' in text:
                text += _rest_of_cell(text, stream, _unescaped_quotes)
                text = with_quotes_doubled(text, self.separator)
                block = self._regular(text, line)
            block = block or self._mended(text, stream, line)
            yield block
            line = block.end

    def first_lines(self, block: Block) -> Sequence[int]:
        """The line on which each row of the block starts."""
        rows = records(io.StringIO(block.data.decode()), self.separator, block.start)
        return block.lines or [first for _, first, _ in rows]

    def _with_bare_quotes_kept(self, text: str) -> str:
        """Escape lone quotes if every line is a whole row, as in TSV written without quoting."""
        separators = {line.count(self.separator) for line in text.split("\n") if line}
        if self.width == 1 or separators != {self.width - 1}:
            return text
        edge = f"{self.separator}\n"
        plain = f'[^"{edge}]*+'
        unclosed = f'"(?<![^{edge}]")(?:{plain}"{plain}")*+{plain}(?![^{edge}])'
        return re.sub(unclosed, lambda cell: '"' + cell[0].replace('"', '""') + '"', text)

    def _regular(self, text: str, line: int) -> Block | None:
        if self.keeps_blank_rows and self.width == 1 and text.endswith("\n\n"):
            return None
        rows = text if text[-2:].count("\n") == 1 and text[-1] == "\n" else text.rstrip("\n") + "\n"
        data = rows.encode()
        marks = data.translate(None, self._unmarked)
        lines = marks.count(b"\n")
        not_data = self._not_data(has_quotes=b'"' in marks)
        checks = [pl.lit(True), *(~pl.first().str.contains(each) for each in not_data)]
        if b'"' in marks:
            # Long texts have few marks, which are quicker to check than all their characters.
            by_marks = 8 * len(marks) < len(data) and self._quotes_whole_cells(data)
            cells = pl.lit(marks.decode()) if by_marks else pl.first()
            checks.append(cells.str.contains(self._quoted_rows))
        elif marks != (self.separator * (self.width - 1) + "\n").encode() * lines:
            return None
        try:
            if not pl.Series([rows]).to_frame().select(pl.all_horizontal(checks)).item():
                return None
        except pl.exceptions.ComputeError:
            # The pattern for thousands of quoted columns is too large.
            return None
        return Block(data, line, line + lines + max(len(text) - len(rows), 0))

    def _quotes_whole_cells(self, data: bytes) -> bool:
        """Whether no text lies just outside a pair of quotes, so the marks alone show the cells."""
        codes, is_mark = np.frombuffer(data, np.uint8), np.ones(256, bool)
        is_mark[list(self._unmarked)] = False
        (outside,) = (codes == ord('"')).nonzero()
        # Before the first byte comes the last, which ends a line.
        outside[::2] -= 1
        outside[1::2] += 1
        return bool(is_mark.take(codes.take(outside)).all())

    @cached_property
    def _unmarked(self) -> bytes:
        return bytes(set(range(256)) - set(f'{self.separator}"\n'.encode()))

    @cached_property
    def _quoted_rows(self) -> str:
        between = pl.escape_regex(self.separator)
        cell = rf'(?:"(?:[^"]|"")*"|[^"{between}\n]*)'
        return rf"\A(?:{cell}(?:{between}{cell}){{{self.width - 1}}}\n)*\z"

    def _not_data(self, *, has_quotes: bool) -> list[str]:
        """Patterns for a row that is blank, and for one that may be the header."""
        filler = rf'[ \t"\xa0{pl.escape_regex(self.separator)}]*'
        names = [pl.escape_regex(name) for name in self.header[:_HEADER_NAMES] if name]
        # A blank line between quotes is part of a value, as in text of several paragraphs.
        later = rf"\n{filler}\n"
        if has_quotes and self.width == 1:
            later = rf'\A(?:[^"]|"[^"]*")*{later}'
        elif has_quotes:
            # Every regular row has a separator, which is quicker to find than to pair the quotes.
            later = rf"\n{filler}{pl.escape_regex(self.separator)}{filler}\n"
        blank = [rf"\A{filler}\n", later] * (not self.keeps_blank_rows or self.width == 1)
        return [*blank, *[filler.join(names)] * bool(names)]

    def _mended(self, text: str, stream: IO[str], line: int) -> Block:
        own = io.StringIO(text).readlines()
        out = io.StringIO()
        writer = csv.writer(out, delimiter=self.separator, lineterminator="\n")
        lines, end, fault = [], line, None
        try:
            for cells, first, end in records(chain(own, stream), self.separator, line):
                is_kept = self.keeps_blank_rows and max(len(cells), 1) == self.width
                # In a file of one column, writers spell a missing value as "".
                if is_kept or not is_blank(cells) or (self.width == 1 and cells == [""]):
                    self._check(cells or [""], first)
                    writer.writerow(cells or [""])
                    lines.append(first)
                if end >= line + len(own):
                    break
        except BadRow as error:
            fault = error
            if '\\"' in "".join(own[error.line - line - 1 : error.line - line]):
                fault = BadRow(error.problem + _BACKSLASH_HINT, error.line)
        return Block(out.getvalue().encode(), line, end, lines, fault)

    def _check(self, cells: list[str], line: int) -> None:
        if len(cells) != self.width:
            raise BadRow(
                f"found {counted(len(cells), 'value')} where the table has "
                f"{counted(self.width, 'column')}: {quoted(self.separator.join(cells))}.\n"
                f"Give every row the same columns, and put quotes around a value that holds "
                f"{quoted(self.separator)}.",
                line,
            )
        if self.header and all(
            cell.strip(" \ufeff") == name for cell, name in zip(cells, self.header, strict=True)
        ):
            raise BadRow("the header appears again, as when files are joined. Remove it.", line)


def _quotes(text: str) -> int:
    return text.count('"')


def _unescaped_quotes(text: str) -> int:
    return text.replace("\\\\", "").replace('\\"', "").count('"')


def _rest_of_cell(text: str, stream: IO[str], quotes: Callable[[str], int] = _quotes) -> str:
    """The lines up to the one that closes a quote, so that the block can pass as regular."""
    lines = []
    for _ in range(_MOST_LINES_IN_A_CELL if quotes(text) % 2 else 0):
        lines.append(stream.readline())
        if quotes(lines[-1]) % 2:
            break
    return "".join(lines)


# Find the separator and the header, and parse the blocks.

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
        self._chunker = Chunker(
            sample.separator,
            len(self.columns),
            heading.cells if heading.known else (),
            blank_rows_count(heading, sample.rows, options),
        )
        self.notes += (blank_rows_note(self.name),) * self._chunker.keeps_blank_rows

    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        european = self._chunker.separator == ";"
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
                    return self._place(row, self._chunker.first_lines(block)[row - before - 1])
        return super().place(row, column)

    def _place(self, row: int, line: int) -> str:
        return f"{self.name}, row {row}" + (f" (line {line})" if line != row + self.named else "")

    def _refusal(self, fault: BadRow, before: int) -> InputError:
        return InputError(
            f"{self._place(before + 1, fault.line)}: {fault.problem}{self._notes_hint()}"
        )

    def _notes_hint(self) -> str:
        """Offer to skip the first lines, if they give way to regular rows of another width."""
        if self._chunker.header:
            return ""
        rows: list[tuple[int, int]] = []
        with self._file.text() as (stream, _), suppress(BadRow):
            skip(stream, self._skipped)
            found = islice(records(stream, self._chunker.separator, self._skipped), _MOST_NOTES)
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
        blocks = self._chunker.blocks(stream, size, self._skipped)
        return (block for block in blocks if block.data or block.fault)

    def _parse(
        self, data: bytes, columns: Sequence[str], numeric: Collection[str] = ()
    ) -> pl.DataFrame:
        if not data:
            return pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
        wanted, separator = set(columns), self._chunker.separator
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
    heading: Header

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
