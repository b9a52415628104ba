"""Small helpers for sentences that hold counts and users' text."""

import difflib
import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest

# Direction overrides, and the two non-characters that XML forbids.
_UNSEEN = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufffe\uffff")


def visible(text: str) -> str:
    """The text with line breaks, escape codes and direction overrides spelled out."""
    if text.isprintable():
        return text
    return "".join(
        ascii(char)[1:-1]
        if char in _UNSEEN or unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp")
        else char
        for char in text
    )


def before_equals(name: str) -> str:
    """A name as it is typed in NAME=VALUE, with its own equals signs spelled out too."""
    return visible(name).replace("=", r"\x3d")


def shorten(text: str, length: int = 60) -> str:
    """Truncate text in the middle, since long names often differ only at the end."""
    tail = length // 3
    return (
        text if len(text) <= length else f"{text[: length - tail - 1]}…{text[len(text) - tail :]}"
    )


def shorten_apart(names: Sequence[str], length: int) -> list[str]:
    """Long names keep both ends or, where that leaves several alike, the part that differs."""
    half = length // 2
    cut = [n if len(n) <= length else f"{n[: half - 1]}…{n[-half:]}" for n in names]
    # A difference just after the gap would show without the word that it is in.
    for places in _alike([x if x in names else x[:half] + x[6 - half :] for x in cut]):
        letters = enumerate(zip_longest(*(names[at] for at in places)))
        if differs_at := next((i for i, column in letters if len(set(column)) > 1), None):
            for at in places:
                rest = names[at][max(differs_at - 6, 7) :]
                cut[at] = f"{names[at][:7]}…{shorten(rest, length - 8)}"
    for at in chain(*_alike(cut)):
        cut[at] += f" ({at + 1})"
    return cut


def _alike(names: Sequence[str]) -> list[list[int]]:
    """The places of each name that occurs more than once."""
    repeated = (name for name, uses in Counter(names).items() if uses > 1)
    return [[at for at, name in enumerate(names) if name == each] for each in repeated]


def quoted(value: object) -> str:
    return f'"{visible(shorten(str(value)))}"'


def amount(number: float) -> str:
    """Format a count of rows or a sum of weights."""
    # A mean of whole counts may be out in its last digit.
    if abs(number) < 1e15 and math.isclose(number, round(number), rel_tol=1e-13):
        return f"{round(number):,}"
    return f"{number:,.1f}" if 100 <= abs(number) < 1e15 else f"{number:.3g}"


def counted(number: float, noun: str, plural: str | None = None) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{amount(number)} {noun if number == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    """A whole percentage, unless rounding would claim none or all."""
    for decimals in range(14):
        if share in (0, 1) or 0 < round(share * 100, decimals) < 100:
            break
    return f"{share:.{decimals}%}"


def apart(value: float, other: float) -> str:
    """Format `value` with three decimals, or as many as it takes to differ from `other`."""
    return f"{value:z.{decimals_apart(value, other)}f}"


def decimals_apart(value: float, other: float, least: int = 3) -> int:
    return next((d for d in range(least, 12) if round(value, d) != round(other, d)), least)


def from_to(before: float, after: float, decimals: int = 3) -> str:
    decimals = decimals_apart(before, after, decimals)
    return f"from {before:z.{decimals}f} to {after:z.{decimals}f}"


def signed(change: float, decimals: int = 3, *, is_clear: bool = False) -> str:
    """Format a change with its sign. A significant change gets enough decimals not to show as 0."""
    decimals = decimals_apart(change, 0, decimals) if is_clear else decimals
    return f"{change:+.{decimals}f}" if round(float(change), decimals) else f"{0:.{decimals}f}"


def listed(items: Sequence[str], most: int = 5, last: str = "and") -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    shown = [*items[: most - 1], f"{len(items) - most + 1:,} more"] if len(items) > most else items
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}"


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """` Did you mean "x"?` when something known is close, else nothing."""
    by_folded = {name.casefold(): name for name in known}
    folded = wrong.casefold()
    close = difflib.get_close_matches(folded, by_folded)
    # Among equally close names, the one that comes first in `known` wins.
    in_order = [name for name in by_folded if name in close]
    best = max(in_order, key=lambda x: difflib.SequenceMatcher(None, x, folded).ratio(), default="")
    return f" Did you mean {quoted(by_folded[best])}?" if close else ""


def sentence(text: str) -> str:
    """Capitalise the first letter, and leave the rest as it is."""
    return text[:1].upper() + text[1:]
