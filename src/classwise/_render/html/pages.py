"""A result as one HTML file, or as a piece of a notebook."""

import base64
import hashlib
import json
import re
import zlib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from classwise._common.words import visible
from classwise._render.blocks import SHARES
from classwise._render.folders import with_short_paths, without_folders
from classwise._render.html.glossary import Glossary
from classwise._render.html.links import ClassLinks
from classwise._render.html.parts import ClassPanels, PagePart, link_of, page_rows, verdict_column
from classwise._render.sections import Heading, Where
from classwise._render.text import cut
from classwise._render.views.base import View
from classwise._version import __version__

# Class panels are packed into a page until it is this large. That leaves room within 2 MB for
# what the compressor has yet to put out, and for the styles and scripts.
_FULL_PAGE = 1_850_000
_LONG_WORD = re.compile(r"(\S{17,})")
_JOINT = re.compile(r"(?<=[_/|])(?=[^_/|])|(?<=\w)(?=\[)|(?<=[a-z][.:])(?=\w)|(?<=[a-z])(?=[A-Z])")


def page(view: View[Any]) -> str:
    view = without_folders(view)
    display, short = view.display, view.display.short_paths
    parts = with_short_paths(view.parts(Where.PAGE), short)
    opening, chapters = _chapters(parts)
    glossary = Glossary(None if display.brief else view.subject())
    class_panels = [each for each in parts if isinstance(each, ClassPanels)]
    macros = _macros(glossary, _class_links(view, class_panels), is_page=True)
    body = _render(
        "body.html",
        kind=view.title,
        heading=short(view.heading()),
        macros=macros,
        opening=opening,
        chapters=chapters,
        definitions=glossary.entries(),
    )
    panels = (
        (code, macros.part(*with_short_paths([each.make_panel(code)], short)))
        for each in class_panels
        for code in each.packed
    )
    packed, count = _packed(panels, _FULL_PAGE - (0 if display.all else len(body.encode())))
    script = _static("page.js", "tables.js", "terms.js", "matrix.js", "panels.js")
    return _render(
        "page.html",
        tab=short(view.tab()),
        body=Markup(body),
        packed=packed,
        left_out=sum(len(each.packed) for each in class_panels) - count,
        style=_static("parts.css", "matrix.css", "charts.css", "page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
    )


def fragment(view: View[Any]) -> str:
    view = without_folders(view)
    parts = [each for each in view.parts(Where.NOTEBOOK) if not isinstance(each, Heading)]
    return _render(
        "fragment.html",
        macros=_macros(Glossary(view.subject()), ClassLinks(), is_page=False),
        parts=with_short_paths(parts, view.display.short_paths),
        style=_static("parts.css", "matrix.css", "charts.css"),
    )


def _chapters(
    parts: Iterable[PagePart | Heading],
) -> tuple[list[PagePart], list[tuple[Heading, list[PagePart]]]]:
    """Split the parts into the page's opening and the chapters that are not empty."""
    opening: list[PagePart] = []
    chapters: list[tuple[Heading, list[PagePart]]] = []
    for each in parts:
        if isinstance(each, Heading):
            chapters.append((each, []))
        else:
            (chapters[-1][1] if chapters else opening).append(each)
    return opening, [(heading, own) for heading, own in chapters if own]


def _packed(panels: Iterable[tuple[int, str]], room: int) -> tuple[str, int]:
    """Pack as many panels as fit, as deflated JSON lines in base 64, and count them.

    Panels differ in little but their figures, so they shrink to about a tenth.
    """
    deflater, packed, count = zlib.compressobj(), bytearray(), 0
    for panel in panels:
        if len(packed) * 4 // 3 > room:
            break
        packed += deflater.compress(json.dumps(panel).encode() + b"\n")
        count += 1
    return base64.b64encode(packed + deflater.flush()).decode() if count else "", count


def _breakable(text: str) -> Markup:
    """A long name may go on to the next line where its words join, as in `close_account`."""
    pieces = enumerate(_LONG_WORD.split(visible(text)))
    return Markup().join(Markup("<wbr>").join(_JOINT.split(x)) if at % 2 else x for at, x in pieces)


def _class_links(view: View[Any], class_panels: Iterable[ClassPanels]) -> ClassLinks:
    report = view.subject()
    # Among several candidates only the best has panels, and a warning may be about another.
    if report is None or len(view.models()) > 2:
        return ClassLinks()
    codes = [x for each in class_panels for x in (*(one.code for one in each.panels), *each.packed)]
    return ClassLinks(report.classes, codes)


def _macros(glossary: Glossary, links: ClassLinks, *, is_page: bool) -> Any:
    names = {
        "meaning_of": glossary.meaning_of,
        "links": links,
        "is_page": is_page,
        "shares": SHARES,
    }
    return _templates().get_template("parts.html").make_module(names)


def _render(template: str, **names: Any) -> str:
    return _templates().get_template(template).render(names)


def _static(*names: str) -> Markup:
    folder = files(__package__) / "static"
    return Markup("".join((folder / name).read_text("utf-8") for name in names))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Markup is ours; any other text may hold a user's control codes.
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    templates.filters |= {
        "kind": lambda part: type(part).__name__,
        "page_rows": page_rows,
        "verdict_column": verdict_column,
        "link_of": link_of,
        "cut": cut,
        "breakable": _breakable,
    }
    templates.tests["cut_short"] = re.compile(r" and [\d,]+ more").search
    return templates
