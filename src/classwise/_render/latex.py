"""Tables as LaTeX to paste into a paper. It needs the booktabs package and no other."""

import re
from collections.abc import Iterator, Sequence

from classwise._common.words import visible
from classwise._render.blocks import TableBlock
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
        "→": r"$\to$",
        '"': r"\texttt{\char34}",
    }
)
# Pairs that a font would join into a dash or a quotation mark.
_LIGATURE = re.compile(r"([-',])(?=\1)")
# A tabular cannot break, so a long one is set in pieces that fit a page.
_MOST_ROWS = 40
_WIDEST_NAMES = 30


def as_latex(tables: Sequence[TableBlock], comments: Sequence[str]) -> str:
    """`comments` are for the author, and are not typeset."""
    said = [r"Needs \usepackage{booktabs}.", *comments]
    parts = ["\n".join(f"% {visible(each)}" for each in said)]
    parts += (piece for table in tables for piece in _floats(table))
    return "\n\n".join(parts) + "\n"


def _escaped(text: str) -> str:
    text = _LIGATURE.sub(r"\1{}", visible(text).strip().translate(_SPECIALS))
    # After a line break or a rule, these would be read as part of that command.
    return "{}" + text if text.startswith(("[", "*")) else text


def _floats(table: TableBlock) -> Iterator[str]:
    caption = " ".join(x.rstrip(".") + "." for x in (table.title, *table.notes) if x)
    for at, tabular in enumerate(_tabulars(table)):
        lines = [
            r"\begin{table}[htbp]",
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{'Continued.' if at else _escaped(caption)}}}",
            *tabular,
            r"\end{table}",
        ]
        yield "\n".join(lines)


def _tabulars(table: TableBlock) -> Iterator[Iterator[str]]:
    """The columns are split where a terminal splits them, which is about a page's width."""
    _, widths = measured(table)
    kinds = ["l" if side == "<" else "r" for side in table.sides]
    if widths[0] > _WIDEST_NAMES:
        kinds[0] = r"p{0.3\linewidth}"
    for run in column_runs(widths):
        for start in range(0, len(table.rows), _MOST_ROWS):
            yield _tabular(table, [0, *run], kinds, start)


def _tabular(
    table: TableBlock, columns: Sequence[int], kinds: Sequence[str], start: int
) -> Iterator[str]:
    end = start + _MOST_ROWS
    yield rf"\begin{{tabular}}{{{''.join(kinds[at] for at in columns)}}}"
    yield r"\toprule"
    if table.across:
        yield rf" & \multicolumn{{{len(columns) - 1}}}{{c}}{{{_escaped(table.across)}}} \\"
    yield _row(table.header, columns)
    for rows in (table.rows[start:end], table.totals if end >= len(table.rows) else ()):
        if rows:
            yield r"\midrule"
            yield from (_row(row, columns) for row in rows)
    yield r"\bottomrule"
    yield r"\end{tabular}"


def _row(cells: Sequence[Cell], columns: Sequence[int]) -> str:
    return " & ".join(_cell(cells[at]) for at in columns) + r" \\"


def _cell(cell: Cell) -> str:
    text = _escaped(str(cell))
    return text.replace("-", "$-$") if isinstance(cell, Figure) else text
