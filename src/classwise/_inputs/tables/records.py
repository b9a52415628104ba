"""Cut delimited text into blocks of whole, regular rows.

Polars pads a short row, overlooks a long one when it skips columns, and can lose rows at a stray
quote. So it gets only blocks that a quick check has found regular. Any other block is read row by
row, which either mends it (blank rows, spaces around quotes) or says where it is wrong.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import IO

import numpy as np

from classwise._common.words import counted, quoted
from classwise._inputs.tables.heading import is_blank

_QUOTE, _NEWLINE = ord('"'), ord("\n")
_LONGEST_CELL = 1 << 24
_MOST_LINES_IN_A_CELL = 200


class BadRow(Exception):
    """What is wrong with the row that starts on `line` and follows `before` rows of its block."""

    def __init__(self, problem: str, line: int, before: int = 0) -> None:
        self.problem, self.line, self.before = problem, line, before


@dataclass(frozen=True)
class Block:
    data: bytes
    # The line on which each row starts, and the last line that the block took.
    lines: Sequence[int]
    end: int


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
    between = re.escape(separator)
    cell = rf'(?: *"(?:[^"]++|"")*+" *|(?! *")[^{between}\n]*+)'
    closed = re.compile(rf"{cell}(?:{between}{cell})*+\n?")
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


@dataclass(frozen=True)
class Cutter:
    separator: str
    width: int
    # The header, where meeting it again would be a fault.
    header: tuple[str, ...]

    def next_block(self, stream: IO[str], size: int, line: int) -> Block | None:
        """About `size` characters of rows from a stream that stands after `line`."""
        text = stream.read(size) + stream.readline()
        if not text:
            return None
        if '"' in text and text.count('"') % 2:
            text += _rest_of_cell(stream)
        return self._regular(text, line) or self._mended(text, stream, line)

    def _regular(self, text: str, line: int) -> Block | None:
        data = text.encode()
        blank_lines = 0
        if not data.endswith(b"\n") or data.endswith(b"\n\n"):
            kept = data.rstrip(b"\n")
            data, blank_lines = kept + b"\n", max(len(data) - len(kept) - 1, 0)
        codes = np.frombuffer(data, np.uint8)
        separator = ord(self.separator)
        is_end = codes == _NEWLINE
        is_mark = is_end | (codes == separator)
        lines_in_all = np.count_nonzero(is_end)
        if b'"' in data:
            is_quote = codes == _QUOTE
            inside = np.logical_xor.accumulate(is_quote)
            # A quote may touch, on its outer side, only a cell's edge or its own double.
            plain = ~(inside | is_quote | is_mark)
            if inside[-1] or (is_quote[1:] & plain[:-1]).any() or (is_quote[:-1] & plain[1:]).any():
                return None
            is_mark &= ~inside
        marks = np.flatnonzero(is_mark)
        ends = marks[self.width - 1 :: self.width]
        rows = np.count_nonzero(is_end & is_mark)
        if len(marks) != rows * self.width or not is_end[ends].all():
            return None
        if self._has_no_data_row(data, codes[1:][ends[:-1]].tobytes() + data[:1]):
            return None
        lines: Sequence[int] = range(line + 1, line + 1 + rows)
        if rows < lines_in_all:
            last_lines = np.searchsorted(np.flatnonzero(is_end), ends[:-1]) + line + 1
            lines = [line + 1, *(last_lines + 1).tolist()]
        return Block(data, lines, line + int(lines_in_all) + blank_lines)

    def _has_no_data_row(self, data: bytes, initials: bytes) -> bool:
        """Whether some row may be blank or the header, given the first byte of every row."""
        filler = f' \t"{self.separator}'.encode()
        if any(byte in initials for byte in filler + b"\n") and re.search(
            b"\n[%s]*+\n" % re.escape(filler), b"\n" + data
        ):
            return True
        name = max(self.header, key=len, default="").encode()
        return bool(name) and name in data and self._header_pattern().search(data) is not None

    def _header_pattern(self) -> re.Pattern[bytes]:
        names = (re.escape(name.encode()) for name in self.header if name)
        return re.compile((b'[ "%s]+' % re.escape(self.separator.encode())).join(names))

    def _mended(self, text: str, stream: IO[str], line: int) -> Block:
        own = io.StringIO(text).readlines()
        rows: list[list[str]] = []
        lines, end = [], line
        try:
            for cells, first, end in records(chain(own, stream), self.separator, line):
                if not is_blank(cells):
                    self._check(cells, first)
                    rows.append(cells)
                    lines.append(first)
                if end >= line + len(own):
                    break
        except BadRow as fault:
            fault.before = len(rows)
            raise
        out = io.StringIO()
        csv.writer(out, delimiter=self.separator, lineterminator="\n").writerows(rows)
        return Block(out.getvalue().encode(), lines, end)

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


def _rest_of_cell(stream: IO[str]) -> str:
    """The lines up to the one that closes a quote, so that the block can pass as regular."""
    lines = []
    for _ in range(_MOST_LINES_IN_A_CELL):
        lines.append(stream.readline())
        if lines[-1].count('"') % 2:
            break
    return "".join(lines)
