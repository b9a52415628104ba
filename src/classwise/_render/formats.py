"""The formats that any view can be written in."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from classwise._common.errors import InputError
from classwise._common.words import listed
from classwise._render.blocks import Notices, Paragraph, TableBlock
from classwise._render.cells import Figure
from classwise._render.csv_text import as_csv
from classwise._render.latex import as_latex
from classwise._render.markdown import as_markdown
from classwise._render.text import as_text
from classwise._render.views.base import View
from classwise._results.documents import Document


@dataclass(frozen=True)
class Format:
    suffix: str
    write: Callable[[View[Any]], str]


def _for_a_paper(view: View[Any]) -> str:
    """One table, or with `all` every table. The verdict and the warnings become comments."""
    from classwise._render.folders import with_short_paths, without_folders

    display = replace(view.display, brief=False, is_sent_on=True)
    view = without_folders(replace(view, display=display))
    blocks = with_short_paths(view.blocks(), view.display.short_paths)
    tables = [each for each in blocks if isinstance(each, TableBlock)]
    if not display.all and (main := view.main_table()):
        tables = with_short_paths([main], view.display.short_paths)
    comments: list[str] = []
    for each in blocks:
        if isinstance(each, Notices):
            comments += (f"Warning: {x.text}" for x in each.apart()[0].findings)
        elif isinstance(each, Paragraph) and each.tone in ("strong", "good", "bad"):
            comments.append(each.text)
    return as_latex([_captioned(each, view) for each in tables], comments)


def _captioned(table: TableBlock, view: View[Any]) -> TableBlock:
    has_intervals = any(isinstance(x, Figure) and x.interval for row in table.rows for x in row)
    return replace(table, notes=[*(view.caption() if has_intervals else ()), *table.notes])


# By the names that --format takes.
FORMATS = {
    "text": Format(".txt", lambda view: as_text(view.blocks(), colour=view.display.colour)),
    "json": Format(".json", lambda view: as_json(view.result.document())),
    "markdown": Format(".md", lambda view: as_markdown(view.blocks())),
    "csv": Format(".csv", lambda view: as_csv(list(view.records()), view.csv_columns())),
    "latex": Format(".tex", _for_a_paper),
}
if TYPE_CHECKING:
    TextFormat = str
else:
    TextFormat = Literal[tuple(FORMATS)]

PAGE = ".html"
_PICTURES = (".png", ".svg", ".pdf")
_BY_SUFFIX = {each.suffix: each for each in FORMATS.values()}
SUFFIXES = (*_BY_SUFFIX, PAGE, *_PICTURES)


def findings_text(view: View[Any]) -> str:
    return as_text([each for each in view.blocks() if isinstance(each, Notices)]).lstrip()


def as_json(content: Document) -> str:
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        choices = listed(SUFFIXES, len(SUFFIXES), "or")
        raise InputError(f"{path}: the extension says what to write. Use {choices}.")


def file_content(view: View[Any], path: Path) -> bytes:
    check_suffix(path)
    suffix = path.suffix.lower()
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix].write(view).encode()
    view = replace(view, display=replace(view.display, is_sent_on=True))
    if suffix in _PICTURES:
        from classwise._render.plots.overview import picture

        return picture(view, suffix[1:])
    from classwise._render.html.pages import page

    return page(view).encode()
