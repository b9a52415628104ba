"""The tree of sections that describes a result, and the walk by which every format draws it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Flag, auto
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from classwise._render.html.parts import PagePart


class Where(Flag):
    """The places in which a section appears. Markdown shows what the terminal shows."""

    # Any format under --brief.
    BRIEF = auto()
    # The terminal, without and with --all.
    TERMINAL = auto()
    TERMINAL_ALL = auto()
    # The words above a picture's plots.
    PICTURE = auto()
    NOTEBOOK = auto()
    PAGE = auto()

    TEXT = TERMINAL | TERMINAL_ALL
    PLAIN = TEXT | PICTURE
    HTML = NOTEBOOK | PAGE
    ANYWHERE = BRIEF | PLAIN | HTML


@dataclass(frozen=True)
class Heading:
    """The start of a chapter, which a page leaves out if it is empty. Other formats skip it."""

    # The chapter's name in the page's menu.
    name: str
    title: str
    # The model or the rows that the chapter's figures belong to, which the page keeps in view.
    whose: str = ""
    # The chapter's address, for when its name is a user's text.
    anchor: str = ""

    @property
    def id(self) -> str:
        return self.anchor or self.name.lower().replace(" ", "-")


Content: TypeAlias = "PagePart | Heading | Section | Iterable[Content] | Callable[[], Content]"


class Section:
    """Content that appears only in some places. A section within it can narrow them further.

    A function or a generator in the content runs only if the section is drawn, so the terminal
    does not pay for the page.
    """

    def __init__(self, where: Where, *content: Content) -> None:
        self.where, self.content = where, content


def walk(content: Content, place: Where) -> Iterator["PagePart | Heading"]:
    """Yield, in order, the parts of a tree that appear in one place."""
    if isinstance(content, Section):
        if place in content.where:
            yield from walk(content.content, place)
    elif callable(content):
        yield from walk(content(), place)
    elif isinstance(content, Iterable):
        for each in content:
            yield from walk(each, place)
    else:
        yield content
