"""Which class each score column names: `p_cat`, `.pred_cat`, `cat_score`, `prob(cat)`."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from classwise._inputs.labels import as_integer, clean_text

# Where a class name can begin or end: not inside a word or a number.
_EDGE = re.compile(
    r"^|$|(?<=[\W_])|(?=[\W_])|(?<=\d)(?=\D)|(?<=\D)(?=\d)|(?<=[A-Za-z])(?=[A-Z][a-z])"
    r"|(?<=[a-z])(?=[A-Z])"
)
_MOST_EDGES = 12
_INNER_SEPARATORS = re.compile(r"(?<=\w)[\s_.-]+(?=\w)")


class Affix(NamedTuple):
    prefix: str
    suffix: str

    def fits(self, name: str) -> bool:
        return (
            name.startswith(self.prefix) and name.endswith(self.suffix) and self.strip(name) != ""
        )

    def strip(self, name: str) -> str:
        return name[len(self.prefix) : len(name) - len(self.suffix)]


class Spellings:
    """The labels, by the ways in which a column name may spell them."""

    def __init__(self, labels: Collection[str]) -> None:
        self._exact = set(labels)
        self._folded = {label.casefold() for label in labels}
        times = Counter(map(_loose, self._exact))
        self._loose = {key: label for label in self._exact if times[key := _loose(label)] == 1}

    def find(self, text: str) -> str | None:
        """The label that the text spells, in the text's own case if nothing else differs."""
        if text in self._exact:
            return text
        text = clean_text(text)
        return text if text.casefold() in self._folded else self._loose.get(_loose(text))

    def affixes(self, name: str) -> Iterator[Affix]:
        """Every way to cut the name down to a label."""
        for affix in _cuts(name, len(name), len(name)):
            if self.find(affix.strip(name)) is not None:
                yield affix


def named_classes(names: Sequence[str], labels: Collection[str]) -> list[str] | None:
    """The class of each column, less a shared prefix or suffix; None if they name no label."""
    if not names:
        return None
    spellings = Spellings(labels)
    before, after = len(shared_start(names)), len(shared_start([name[::-1] for name in names]))
    best, most = None, 0
    for affix in sorted(_cuts(names[0], before, after), key=lambda each: len("".join(each))):
        found = [spellings.find(affix.strip(name)) for name in names]
        matches = len(set(found) - {None})
        if matches > most and all(map(affix.fits, names)):
            most = matches
            best = [
                label or clean_text(affix.strip(name))
                for name, label in zip(names, found, strict=True)
            ]
    return None if best is None or _off_by_one(best, labels) else best


def shared_start(names: Sequence[str]) -> str:
    first, last = min(names), max(names)
    return next((first[:at] for at, char in enumerate(first) if char != last[at]), first)


def _cuts(name: str, before: int, after: int) -> list[Affix]:
    """The prefixes and suffixes of at most `before` and `after` characters that leave a word."""
    edges = [match.start() for match in _EDGE.finditer(name)]
    starts = [at for at in edges[:_MOST_EDGES] if at <= before]
    ends = [at for at in edges[-_MOST_EDGES:] if at >= len(name) - after]
    return [Affix(name[:start], name[end:]) for start in starts for end in ends if start < end]


def _loose(text: str) -> str:
    return _INNER_SEPARATORS.sub("_", text).casefold()


def _off_by_one(classes: Sequence[str], labels: Collection[str]) -> bool:
    """Whether the names only count the columns, as V1 to V3 do for the labels 0 to 2."""
    numbers, actual = set(map(as_integer, classes)), set(map(as_integer, labels)) - {None}
    if len(classes) < 2 or actual <= numbers:
        return False
    size = len(classes)
    from_zero, from_one = set(range(size)), set(range(1, size + 1))
    return (numbers == from_one and actual <= from_zero) or (
        numbers == from_zero and actual <= from_one
    )
