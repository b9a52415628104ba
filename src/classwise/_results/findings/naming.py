"""Classes as they stand in a finding's sentence."""

from collections.abc import Iterable

from classwise._common.words import listed, shorten, visible
from classwise._tally.labels.classes import Classes


def named(classes: Classes, code: int) -> str:
    """A bare number would read as a count, so it is called a class."""
    name = visible(shorten(classes.names[code], 40))
    return f"class {name}" if name.lstrip("-").replace(".", "").isdigit() else name


def all_named(classes: Classes, codes: Iterable[int]) -> str:
    names = [named(classes, code) for code in codes]
    if len(names) > 1 and all(name.startswith("class ") for name in names):
        return "classes " + listed([name.removeprefix("class ") for name in names])
    return listed(names)


def names_of(classes: Classes, codes: Iterable[int]) -> tuple[str, ...]:
    return tuple(classes.names[code] for code in codes)
