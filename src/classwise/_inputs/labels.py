"""What a label is: its text form, its clean spelling and its natural order."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, TypeVar

Label = str | int | float

MOST_LABELS = 100_000

_Value = TypeVar("_Value")

# With a decimal point or a decimal comma, but 1,000 may be a thousand.
_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]*))(?!,000$)[.,]0+")
# What `numpy.savetxt` makes of a number: 1.000000000000000000e+00.
_SAVETXT = re.compile(r"-?[0-9]\.[0-9]{6,}e\+0[0-9]")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,30}")
_NUMBER = re.compile(r"[-+]?(?:[0-9]+[.,]?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_DIGITS = re.compile(r"([0-9]+)")
# A spreadsheet runs text that starts so, unless a quote stands before it as a guard.
FORMULA = r" *[=+\-@\t\r]"
GUARD = f"^'({FORMULA})"
# A label such as '+' has quotes of its own.
_GUARDED = re.compile(GUARD + "(?!.*'$)")
_INVISIBLE = "\ufeff\u200b"
_FLAG_WORDS = {
    "false",
    "true",
    "f",
    "t",
    "no",
    "yes",
    "n",
    "y",
    "neg",
    "pos",
    "negative",
    "positive",
}


def as_label(value: object) -> Label | None:
    """A value as a plain Python label, or None when it is empty, null or NaN."""
    if type(value) is int:
        return value
    if type(value) is not str and hasattr(value, "item"):
        value = value.item()
    if isinstance(value, str):
        return str.__str__(value) or None
    if isinstance(value, bool):
        return value
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float):
        return None if value != value else int(value) if value.is_integer() else value
    if type(value).__name__ in ("Decimal", "Fraction"):
        number: Any = value
        return int(number) if float(number).is_integer() else as_label(float(number))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace") or None
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    return str(value)


def text_of(label: object) -> str:
    """The form by which classes are looked up, matched and written."""
    plain = as_label(label)
    return "" if plain is None else str(plain)


@lru_cache(maxsize=2 * MOST_LABELS)
def is_flag(label: Label) -> bool:
    """Whether a label is a number or a way to say yes or no, which any feature may hold too."""
    return as_integer(label) is not None or str(label).casefold() in _FLAG_WORDS


def clean_text(text: str) -> str:
    """A label from a text file: trimmed and NFC-normalised, with `1.0` read as `1`."""
    text = text[1:] if _GUARDED.match(text) else text
    text = unicodedata.normalize("NFC", text.strip().strip(_INVISIBLE).strip())
    if not text[-1:].isdigit():
        return text
    if _SAVETXT.fullmatch(text) and float(text).is_integer():
        return str(int(float(text)))
    whole = _WHOLE.fullmatch(text)
    return text if whole is None else "0" if whole[1] == "-0" else whole[1]


def by_text(pairs: Iterable[tuple[Label, _Value]]) -> dict[str, _Value]:
    """A table for `look_up`, from labels that a user named in an option."""
    exact = {str(label): value for label, value in pairs}
    return {clean_text(text): value for text, value in exact.items()} | exact


def look_up(table: Mapping[str, _Value], label: Label) -> _Value | None:
    """The entry for a label's text form. True and 1 are one label with two text forms."""
    if (text := str(label)) in table:
        return table[text]
    if isinstance(label, bool):
        return table.get(str(int(label)))
    return table.get(str(bool(label))) if label in (0, 1) else None


def as_integer(label: Label) -> int | None:
    """The label's value when it is an integer, or the plain spelling of one."""
    if isinstance(label, str):
        return int(label) if _INTEGER.fullmatch(label) else None
    return int(label) if isinstance(label, int) else None


def as_number(label: Label) -> int | float | None:
    if not isinstance(label, str):
        return label
    if _INTEGER.fullmatch(label):
        return int(label)
    return float(label.replace(",", ".")) if _NUMBER.fullmatch(label) else None


def is_fraction(label: Label) -> bool:
    number = as_number(label)
    return isinstance(number, float) and not number.is_integer()


def natural_order(labels: Iterable[Label]) -> list[Label]:
    """Numbers by value, then text with its digit runs by value: `2` before `10`."""
    listed = list(labels)
    is_numeric = not any(isinstance(label, str) for label in listed)
    return sorted(listed) if is_numeric else sorted(listed, key=_natural_key)


def _natural_key(label: Label) -> tuple[float, tuple[object, ...], str]:
    text, number = str(label), as_number(label)
    if number is not None:
        return 0, (number,), text
    parts = _DIGITS.split(text.casefold())
    runs = (
        (len(part.lstrip("0")), part.lstrip("0")) if i % 2 else part for i, part in enumerate(parts)
    )
    return 1, tuple(runs), text
