"""Links from the classes that a sentence names to their panels."""

import re
from collections.abc import Iterable, Iterator

from classwise._common.words import quoted
from classwise._results.naming import named
from classwise._tally.labels.classes import Classes

_NUMBER = re.compile(r"-?[\d.]*\d")
# The numbers in "classes 1, 2 and 3", or the first two in "classes 1, 2 and 7 more".
_NUMBERED = re.compile(
    r"(?<=[Cc]lasses )-?[\d.]*\d(?:(?:, | and )-?[\d.]*\d(?![\d,]* more))+(?!\w)"
)


class ClassLinks:
    def __init__(self, classes: Classes | None = None, codes: Iterable[int] = ()) -> None:
        """`codes` are the classes that have a panel."""
        self.ids: dict[str, str] = {}
        self._spellings: dict[str, set[str]] = {}
        if classes is None:
            return
        for code in codes:
            name, written = classes.names[code], named(classes, code)
            self.ids[name] = f"class-{code}"
            self._spellings[name] = {quoted(name), written, written[0].upper() + written[1:]}

    def split(self, text: str) -> Iterator[tuple[str, str]]:
        """Yield the pieces of a text, each with the id of the class that it names, or none."""
        at = 0
        for (start, end), link in sorted(self._mentions(text)):
            if start >= at:
                yield from ((text[at:start], ""), (text[start:end], link))
                at = end
        yield text[at:], ""

    def _mentions(self, text: str) -> Iterator[tuple[tuple[int, int], str]]:
        links: dict[str, str] = {}
        for name, link in self.ids.items():
            for written in filter(text.__contains__, self._spellings[name]):
                # Long names that are shortened alike cannot be told apart.
                links[written] = "" if written in links else link
        for written, link in links.items():
            for found in re.finditer(rf"(?<!\w){re.escape(written)}(?!\w|\.\d)", text):
                yield found.span(), link
        for numbers in _NUMBERED.finditer(text):
            for found in _NUMBER.finditer(text, *numbers.span()):
                yield found.span(), self.ids.get(found[0], "")
