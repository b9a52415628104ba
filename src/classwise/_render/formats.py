"""Any result in any format."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

from classwise._common.errors import InputError
from classwise._common.words import listed
from classwise._render.blocks import Block, Display, Notices
from classwise._render.csv_text import as_csv
from classwise._render.markdown import as_markdown
from classwise._render.text import as_text
from classwise._render.views.check import check_blocks
from classwise._render.views.comparison import comparison_blocks
from classwise._render.views.errors import errors_blocks
from classwise._render.views.one_class import class_blocks
from classwise._render.views.report import report_blocks
from classwise._results.comparison import Comparisons
from classwise._results.documents import Document
from classwise._results.errors import ErrorList
from classwise._results.gate import Gate
from classwise._results.report import Report

if TYPE_CHECKING:
    from classwise._results.tuning import Tuned

Shown: TypeAlias = "Report | Comparisons | Gate | ErrorList | Tuned"
TextFormat = Literal["text", "json", "markdown", "csv"]

_BY_SUFFIX: dict[str, TextFormat] = {
    ".txt": "text",
    ".json": "json",
    ".md": "markdown",
    ".csv": "csv",
}
_PICTURES = (".png", ".svg", ".pdf")


def blocks(result: Shown, display: Display) -> list[Block]:
    match result:
        case Report() if display.focus is not None:
            return class_blocks(result, display.focus, display)
        case Report():
            return report_blocks(result, display)
        case Comparisons():
            return comparison_blocks(result, display)
        case Gate():
            return check_blocks(result, display)
        case ErrorList():
            return errors_blocks(result, display)
    from classwise._render.views.tuning import tuning_blocks

    return tuning_blocks(result, display)


def written(result: Shown, format: TextFormat, display: Display, *, colour: bool = False) -> str:
    match format:
        case "text":
            return as_text(blocks(result, display), colour=colour)
        case "markdown":
            return as_markdown(blocks(result, display))
        case "json":
            return as_json(result.document())
        case "csv":
            columns = tuple(result.table.columns) if isinstance(result, ErrorList) else ()
            return as_csv(result.document(), columns)


def findings_text(result: Shown, display: Display) -> str:
    notices = [each for each in blocks(result, display) if isinstance(each, Notices)]
    return as_text(notices).lstrip()


def as_json(content: Document) -> str:
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


def check_suffix(path: Path) -> None:
    known = [*_BY_SUFFIX, ".html", *_PICTURES]
    if path.suffix.lower() not in known:
        raise InputError(f"{path}: the extension says what to write. Use {listed(known, 9, 'or')}.")


def file_content(result: Shown, path: Path, display: Display) -> bytes:
    check_suffix(path)
    suffix = path.suffix.lower()
    if suffix in _BY_SUFFIX:
        return written(result, _BY_SUFFIX[suffix], display).encode()
    if isinstance(result, ErrorList):
        raise InputError(f"{path}: errors are saved as {listed(list(_BY_SUFFIX), last='or')}.")
    if suffix in _PICTURES:
        from classwise._render.plots.overview import picture

        return picture(result, suffix[1:], display)
    from classwise._render.html.pages import page

    return page(result, display).encode()
