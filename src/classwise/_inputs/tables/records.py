"""Cut delimited text into blocks of whole, regular rows.

Polars pads a short row, overlooks a long one when it skips columns, and can lose rows at a stray
quote. So it gets only blocks that a quick check has found regular. Any other block is read row by
row, which either mends it (blank rows, spaces around quotes) or says where it is wrong.
"""

import csv
import io
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import IO

import polars as pl

from classwise._common.words import counted, quoted
from classwise._inputs.tables.heading import is_blank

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
class Cutter:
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
            block = self._regular(text, line)
            if block is None and (rest := _rest_of_cell(text, stream)):
                text += rest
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
            checks.append(pl.first().str.contains(self._quoted_rows))
        elif marks != (self.separator * (self.width - 1) + "\n").encode() * lines:
            return None
        try:
            if not pl.Series([rows]).to_frame().select(pl.all_horizontal(checks)).item():
                return None
        except pl.exceptions.ComputeError:
            # The pattern for thousands of quoted columns is too large.
            return None
        return Block(data, line, line + lines + max(len(text) - len(rows), 0))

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
        outside = r'\A(?:[^"]|"[^"]*")*' if has_quotes else ""
        blank = [rf"\A{filler}\n", rf"{outside}\n{filler}\n"] * (
            not self.keeps_blank_rows or self.width == 1
        )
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
