"""Blocks as terminal text, 80 columns wide."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from classwise._common.words import shorten, visible
from classwise._render.blocks import Block, Commands, Facts, Notices, Paragraph, TableBlock
from classwise._render.cells import Cell, Change, Reason

WIDTH = 80
_GAP = "  "
_NARROWEST_NAMES, _NARROWEST_REASONS = 8, 23
_STYLES = {"strong": "1", "quiet": "2", "good": "1;32", "bad": "1;31", "warning": "1;33"}


def as_text(blocks: Sequence[Block], *, colour: bool = False) -> str:
    writer = _Writer(colour)
    parts = ["\n".join(writer.lines(block)) for block in blocks]
    return "\n\n".join(filter(None, parts)) + "\n"


def cells_wide(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def cut(text: str, width: int) -> str:
    """Shorten a text to a width in terminal cells."""
    text = visible(text)
    shown = shorten(text, width)
    while cells_wide(shown) > width:
        shown = shorten(text, len(shown) - 1)
    return shown


@dataclass(frozen=True)
class _Writer:
    colour: bool

    def lines(self, block: Block) -> Iterator[str]:
        match block:
            case Paragraph(text, tone, lead):
                yield from (self._styled(line, "strong") for line in _wrapped(lead))
                yield from (self._styled(line, tone) for line in _wrapped(text))
            case Facts(items, tone):
                parts = [line for item in items for line in _wrapped(item)]
                yield from (self._styled(line, tone) for line in _filled(parts, " · ", WIDTH))
            case Notices(findings):
                for finding in findings:
                    is_warning = finding.severity == "warning"
                    mark = self._styled("!", "warning") if is_warning else "-"
                    for i, line in enumerate(_wrapped(finding.text, WIDTH - 2)):
                        yield f"{' ' if i else mark} {line}"
            case Commands(title, lines) if lines:
                yield from (self._styled(line, "quiet") for line in _wrapped(f"{title}:"))
                yield from (f"  {visible(line)}" for line in lines)
            case TableBlock():
                yield from self._table(_with_reasons_wrapped(block))

    def _table(self, table: TableBlock) -> Iterator[str]:
        (rows, widths), sides = measured(table), table.sides
        yield from (self._styled(line, "strong") for line in _wrapped(table.title))
        # Narrow gaps read better than a table in two parts.
        gap = " " if width_of(table, " ") <= WIDTH < width_of(table) else _GAP
        for i, columns in enumerate(column_runs(widths, gap) if len(rows) > 1 else ()):
            room = WIDTH - sum(widths[at] + len(gap) for at in columns)
            names = min(widths[0], max(room, _NARROWEST_NAMES))
            if i:
                yield ""
            if table.across:
                yield self._styled(" " * names + gap + table.across, "quiet")
            for number, row in enumerate(rows):
                if table.totals and number == 1 + len(table.rows):
                    yield self._styled("-" * (names + WIDTH - room), "quiet")
                for line in _row(row, columns, [names, *widths[1:]], sides, gap):
                    yield line if number else self._styled(line, "quiet")
        for note in table.notes:
            yield from (self._styled(line, "quiet") for line in _wrapped(note))

    def _styled(self, text: str, tone: str) -> str:
        return f"\x1b[{_STYLES[tone]}m{text}\x1b[0m" if self.colour and tone in _STYLES else text


def measured(table: TableBlock) -> tuple[list[list[str]], list[int]]:
    """The header, the rows and the totals as text, and the width of each column."""
    every = (table.header, *table.rows, *table.totals)
    rows = [list(map(_typed, row)) for row in every]
    return rows, [max(map(cells_wide, column)) for column in zip(*rows, strict=True)]


def width_of(table: TableBlock, gap: str = _GAP) -> int:
    widths = measured(table)[1]
    return sum(widths) + len(gap) * (len(widths) - 1)


def _typed(cell: Cell) -> str:
    text = cut(str(cell), WIDTH)
    # A change of zero leaves room for the sign that its neighbours have.
    return " " + text if isinstance(cell, Change) and text[0].isdigit() else text


def _with_reasons_wrapped(table: TableBlock) -> TableBlock:
    if not (table.rows and isinstance(table.rows[0][-1], Reason)):
        return table
    taken = sum(width + len(_GAP) for width in measured(table)[1][:-1])
    rows: list[list[Cell]] = []
    for *cells, reason in table.rows:
        first, *others = _wrapped(str(reason), max(WIDTH - taken, _NARROWEST_REASONS)) or [""]
        rows.append([*cells, first])
        rows += ([*[""] * len(cells), line] for line in others)
    return replace(table, rows=rows)


def column_runs(widths: Sequence[int], gap: str = _GAP) -> list[list[int]]:
    """Split the columns after the first into groups that fit beside it."""

    def fit(columns: Iterable[int], names: int) -> bool:
        return min(widths[0], names) + sum(widths[at] + len(gap) for at in columns) <= WIDTH

    columns = range(1, len(widths))
    if fit(columns, _NARROWEST_NAMES):
        return [list(columns)]
    chunks: list[list[int]] = [[]]
    for at in columns:
        if chunks[-1] and not fit([*chunks[-1], at], WIDTH // 2):
            chunks.append([])
        chunks[-1].append(at)
    return chunks


def _row(
    row: Sequence[str], columns: Sequence[int], widths: Sequence[int], align: str, gap: str
) -> Iterator[str]:
    def padded(text: str, at: int) -> str:
        space = " " * (widths[at] - cells_wide(text))
        return text + space if align[at] == "<" else space + text

    name = row[0]
    if cells_wide(name) > widths[0]:
        # A long name gets a line of its own, so that it stays whole.
        yield name
        name = ""
    yield gap.join([padded(name, 0), *(padded(row[at], at) for at in columns)]).rstrip()


def _wrapped(text: str, width: int = WIDTH) -> list[str]:
    words = visible(text).split(" ") if text else ()
    return _filled([part for word in words for part in _broken(word, width)], " ", width)


def _broken(word: str, width: int) -> list[str]:
    """A word that is longer than a line, as a Chinese sentence is, goes on in the next."""
    if cells_wide(word) <= width:
        return [word]
    from rich.cells import chop_cells

    return chop_cells(word, width)


def _filled(parts: Sequence[str], separator: str, width: int) -> list[str]:
    lines: list[str] = []
    for part in parts:
        if lines and cells_wide(lines[-1] + part) + len(separator) <= width:
            lines[-1] += separator + part
        else:
            lines.append(part)
    return lines
