"""Blocks as Markdown, fit for a pull request."""

import html
import re
from collections.abc import Iterator, Sequence

from classwise._common.words import visible
from classwise._render.blocks import Block, Commands, Facts, Notices, Paragraph, TableBlock
from classwise._render.cells import Cell

# An underscore within a word, and brackets that cannot make a link, are left readable.
_MARKUP = re.compile(r"[\\`*|$~]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[:]|^[\[#>]|:(?=//)|(?<=www)\.")
_LIST_START = re.compile(r"^(\d*)([-+.)])(?= )")
# GitHub finds these in the rendered text, so no backslash stops it. A word joiner does.
_AUTOLINK = re.compile(
    r"@(?=\w)"  # A mention, or an e-mail address.
    r"|(?:#|\b[Gg][Hh]-)(?=\d)"  # An issue.
    r"|(?<![^\W_]):(?=[\w+-]+:)"  # An emoji.
    r"|(?<![^\W_])(?<!\d\.)(?:[0-9a-f]{6}){1,6}(?=[0-9a-f]{1,6}(?![^\W_]))"  # A commit.
)


def as_markdown(blocks: Sequence[Block]) -> str:
    parts = ["\n".join(_lines(block)) for block in blocks]
    return "\n\n".join(filter(None, parts)) + "\n"


def _escaped(text: str) -> str:
    text = _AUTOLINK.sub(_joined, visible(text).strip())
    text = _LIST_START.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", text))
    return html.escape(text, quote=False).replace("&gt;", ">")


def _joined(found: re.Match[str]) -> str:
    return "".join(part + "\u2060" for part in re.findall(".{1,6}", found[0]))


def _lines(block: Block) -> Iterator[str]:
    match block:
        case Paragraph(text, tone, lead):
            if lead:
                yield _toned(_escaped(lead), "strong") + "\\"
            yield _toned(_escaped(text), tone)
        case Facts(items, tone):
            yield " · ".join(_toned(_escaped(item), tone) for item in items)
        case Notices(findings):
            for finding in findings:
                mark = "**Warning:** " if finding.severity == "warning" else ""
                yield f"- {mark}{_escaped(finding.text)}"
        case Commands(title, lines) if lines:
            yield f"{_escaped(title)}:\n"
            yield from (f"    {visible(line)}" for line in lines)
        case TableBlock():
            yield from _table(block)


def _toned(text: str, tone: str) -> str:
    return f"**{text}**" if text and tone in ("strong", "good", "bad") else text


def _table(table: TableBlock) -> Iterator[str]:
    def row(cells: Sequence[Cell], tone: str = "plain") -> str:
        first, *others = (_escaped(str(cell)) for cell in cells)
        return f"| {' | '.join([_toned(first, tone), *others])} |"

    if table.title:
        yield _toned(_escaped(table.title), "strong") + "\n"
    yield row([table.corner, *table.header[1:]])
    yield f"|{'|'.join(':--' if side == '<' else '--:' for side in table.sides)}|"
    yield from map(row, table.rows)
    yield from (row(cells, "strong") for cells in table.totals)
    yield from ("\n" + _escaped(note) for note in table.notes)
