"""Blocks as LaTeX to paste into a paper. It needs the booktabs package and no other."""

import re
from collections.abc import Iterator, Sequence

from classwise._common.words import visible
from classwise._render.blocks import Block, Facts, Notices, Paragraph, TableBlock
from classwise._render.cells import Cell, Figure
from classwise._render.text import column_runs, measured

_SPECIALS = str.maketrans(
    {
        **{char: "\\" + char for char in "#$%&_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        # The default font encoding has other signs in the places of these.
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
    }
)
# Pairs that a font would join into a dash or a quotation mark.
_LIGATURE = re.compile(r"([-',])(?=\1)")
# A tabular cannot break, so a long one is set in pieces that fit a page.
_MOST_ROWS = 40
_WIDEST_NAMES = 30


def as_latex(blocks: Sequence[Block]) -> str:
    parts = ["\n".join(_lines(block)) for block in blocks]
    return "\n\n".join([r"% Needs \usepackage{booktabs}.", *filter(None, parts)]) + "\n"


def _escaped(text: str) -> str:
    text = _LIGATURE.sub(r"\1{}", visible(text).strip().translate(_SPECIALS))
    # After a line break, a rule or \item, these would be read as part of that command.
    return "{}" + text if text.startswith(("[", "*")) else text


def _toned(text: str, tone: str) -> str:
    is_bold = text and tone in ("strong", "good", "bad")
    return rf"\textbf{{{_escaped(text)}}}" if is_bold else _escaped(text)


def _lines(block: Block) -> Iterator[str]:
    match block:
        case Paragraph(text, tone, lead) if text or lead:
            lines = filter(None, (_toned(lead, "strong"), _toned(text, tone)))
            yield r"\noindent " + "\\\\\n".join(lines)
        case Facts(items, tone) if items:
            yield r"\noindent " + r" $\cdot$ ".join(_toned(item, tone) for item in items)
        case Notices(findings) if findings:
            yield r"\begin{itemize}"
            for finding in findings:
                mark = r"\textbf{Warning:} " if finding.severity == "warning" else ""
                yield rf"\item {mark}{_escaped(finding.text)}"
            yield r"\end{itemize}"
        case TableBlock():
            yield r"\begin{center}\footnotesize\setlength{\tabcolsep}{4pt}"
            if block.title:
                yield _toned(block.title, "strong") + r"\par\nopagebreak\smallskip"
            yield from _tabulars(block)
            yield from (_escaped(note) + r"\par" for note in block.notes)
            yield r"\end{center}"


def _tabulars(table: TableBlock) -> Iterator[str]:
    """The columns are split where a terminal splits them, which is about a page's width."""
    _, widths = measured(table)
    kinds = ["l" if side == "<" else "r" for side in table.sides]
    if widths[0] > _WIDEST_NAMES:
        kinds[0] = r"p{0.3\linewidth}"
    for run in column_runs(widths):
        for start in range(0, len(table.rows), _MOST_ROWS):
            columns, end = [0, *run], start + _MOST_ROWS
            yield rf"\begin{{tabular}}{{{''.join(kinds[at] for at in columns)}}}"
            yield r"\toprule"
            if table.across:
                yield rf" & \multicolumn{{{len(run)}}}{{c}}{{{_escaped(table.across)}}} \\"
            yield _row(table.header, columns)
            for rows in (table.rows[start:end], table.totals if end >= len(table.rows) else ()):
                if rows:
                    yield r"\midrule"
                    yield from (_row(row, columns) for row in rows)
            yield r"\bottomrule"
            yield r"\end{tabular}\par\smallskip"


def _row(cells: Sequence[Cell], columns: Sequence[int]) -> str:
    return " & ".join(_cell(cells[at]) for at in columns) + r" \\"


def _cell(cell: Cell) -> str:
    text = _escaped(str(cell))
    return text.replace("-", "$-$") if isinstance(cell, Figure) else text
