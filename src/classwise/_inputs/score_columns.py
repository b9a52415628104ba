"""What score columns mean: whether they are probabilities, and which class each one names."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from classwise._common.arrays import Floats, Mask, spans, threaded
from classwise._inputs.labels import as_integer, clean_text

# The threshold at which a score stands for a probability of one half.
EVEN_ODDS = {"probability": 0.5, "log-probability": float(np.log(0.5)), "logit": 0.0}
# float32 arithmetic leaves a sum this far from 1, or a probability this far outside its range.
FLOAT_ERROR = 1e-5
_CHUNK = 1 << 17
# Coarse rounding of many classes could explain any sum, so it gets no more than this.
_MOST_ERROR = 0.25
_TRAITS: dict[str, Callable[[Floats], Any]] = {
    "0 or 1": lambda rows: ((rows == 0) | (rows == 1)).all(axis=1),
    "0 to 1": lambda rows: ((rows >= 0) & (rows <= 1 + FLOAT_ERROR)).all(axis=1),
    "sum to 1": lambda rows: np.abs(rows.sum(axis=1) - 1) < 0.05,
    "sum to 100": lambda rows: (np.abs(rows.sum(axis=1) - 100) < 5) & (rows >= 0).all(axis=1),
}


@dataclass(frozen=True)
class _Grid:
    """A way of rounding."""

    # The distance between neighbouring values, at each value.
    step: Callable[[Floats], Floats]
    # How far arithmetic in the type that is rounded so leaves a sum from 1.
    arithmetic: float = FLOAT_ERROR


def score_traits(scores: Floats, kept: Mask | None, known: Collection[str]) -> Iterator[str]:
    """The traits that every row's scores have, which may show that their kind was misread."""

    def holds(test: Callable[[Floats], Mask], part: slice) -> bool:
        values = scores[part] if kept is None else scores[part][kept[part]]
        with np.errstate(all="ignore"):
            return bool((test(values) | np.isnan(values).any(axis=1)).all())

    # Most traits fail on the first few rows, which spares the rest.
    parts = [slice(8), *spans(len(scores), _CHUNK // scores.shape[1])]
    return (
        name
        for name, test in _TRAITS.items()
        if name in known or all(holds(test, each) for each in parts)
    )


def first_misfit(scores: Floats, kept: Mask | None, *, logarithms: bool) -> int | None:
    """The first row that is not a probability distribution, or not the logarithm of one."""
    width = scores.shape[1]
    if logarithms and width == 1:
        return 0 if len(scores) and (kept is None or kept.any()) else None
    ones = np.ones(width, scores.dtype)

    def first_in(part: slice) -> int | None:
        values = scores[part]
        with np.errstate(over="ignore", invalid="ignore"):
            shares = np.exp(values) if logarithms else values
            error = np.einsum("ij,j->i", shares, ones) - 1 if width > 1 else np.zeros(len(values))
        if not (shares.min(initial=0) >= 0 and shares.max(initial=0) <= 1 + FLOAT_ERROR):
            error[~((shares >= 0) & (shares <= 1 + FLOAT_ERROR)).all(axis=1)] = np.inf
        is_off = np.abs(error) > FLOAT_ERROR * max(1, width**0.5 / 10)
        pending = np.flatnonzero(is_off if kept is None else is_off & kept[part])
        while len(pending):
            # Whatever rounding explains one row probably explains the rest.
            first = pending[:1]
            fitting = (g for g in _grids() if _explains(g, values[first], error[first], logarithms))
            grid = next(fitting, None)
            if grid is None:
                return int(part.start + first[0])
            pending = pending[~_explains(grid, values[pending], error[pending], logarithms)]
        return None

    # Scores of another kind fail in the first part, which spares the rest.
    first, *others = spans(len(scores), _CHUNK // width)
    if (row := first_in(first)) is not None:
        return row
    return next((row for row in threaded(first_in, others, scores.size) if row is not None), None)


def _explains(grid: _Grid, values: Floats, error: Floats, logarithms: bool) -> Mask:
    values = np.where(np.isfinite(values), values, -1000).astype(float)
    with np.errstate(all="ignore"):
        step = grid.step(values)
        off_grid = np.abs(values - np.round(values / step) * step) > 1e-7 * np.abs(values)
        rounding = np.exp(values) * np.expm1(step / 2) if logarithms else step / 2
        # A probability that shows as zero cannot have been rounded up.
        could_move = logarithms | (values > 0) | (error < 0)[:, None]
        allowed = np.nansum(rounding * could_move, axis=1) + grid.arithmetic
    explained: Mask = ~off_grid.any(axis=1) & (np.abs(error) <= np.minimum(allowed, _MOST_ERROR))
    return explained


def _grids() -> Iterator[_Grid]:
    for decimals in range(1, 9):
        yield _Grid(partial(np.full_like, fill_value=10.0**-decimals))
    for digits in range(2, 6):
        # float16 is written with four or five digits.
        yield _Grid(partial(_floating_step, 10, digits), 2**-10 if digits >= 4 else FLOAT_ERROR)
    # float16 and bfloat16, which may arrive in a wider type.
    for bits in (11, 8):
        yield _Grid(partial(_floating_step, 2, bits), 2.0 ** (1 - bits))


def _floating_step(base: float, digits: int, values: Floats) -> Floats:
    step: Floats = base ** (np.floor(np.log(np.abs(values)) / np.log(base)) + 1 - digits)
    return step


# Which class each score column names: `p_cat`, `.pred_cat`, `cat_score`, `prob(cat)`.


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
