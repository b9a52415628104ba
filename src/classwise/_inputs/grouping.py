"""Groups from several columns, or from ranges of numbers."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, Ints, code_type
from classwise._common.errors import InputError, option
from classwise._common.words import listed, quoted
from classwise._inputs.coding import Coded, encode
from classwise._inputs.containers import as_numbers
from classwise._inputs.labels import as_number, clean_text

NO_GROUP, ONE_BIN = "(none)", "all"
# A column of numbers with no more values than this is taken to hold categories.
FEW_VALUES = 10
_RANGE = re.compile(r"(?:(\S+) to )?under (\S+)|(\S+) or more")


def like(values: Floats, edge: float) -> Floats:
    """An edge in the values' own precision, or a float32 0.7 would lie under 0.7."""
    with np.errstate(over="ignore"):
        return np.array(edge).astype(values.dtype)


def quantile_edges(values: Floats, count: int, repeats: Floats | None = None) -> tuple[float, ...]:
    """Quantile edges, rounded as far as keeps the bins equal. `repeats` holds the rows' counts."""
    is_used = np.isfinite(values)
    if repeats is None:
        ordered = np.sort(values[is_used])
        before = np.arange(len(ordered) + 1)
    else:
        is_used &= np.isfinite(repeats) & (repeats > 0)
        order = np.argsort(values[is_used])
        ordered, before = values[is_used][order], np.append(0, repeats[is_used][order].cumsum())
    if not len(ordered):
        return ()
    edges, rows = {}, before[-1]
    for edge in ordered[before.searchsorted(np.arange(1, count) * rows // count, "right") - 1]:
        place = int(ordered.searchsorted(edge))
        # Where many rows have the lowest value, they make a bin of their own.
        place = place or int(ordered.searchsorted(edge, "right"))
        if place < len(ordered):
            rounded = (float(f"{ordered[place]:.{digits}g}") for digits in range(2, 18))
            tolerance = rows // (50 * count)
            edges[place] = next(
                x
                for x in rounded
                if abs(before[ordered.searchsorted(like(ordered, x))] - before[place]) <= tolerance
            )
    return tuple(sorted(set(edges.values())))


def binned(values: Floats, edges: Sequence[float]) -> Coded:
    ends = [f"{each:.17g}" if float(f"{each:.12g}") != each else f"{each:.12g}" for each in edges]
    inner = (f"{low} to under {high}" for low, high in pairwise(ends))
    names = [f"under {ends[0]}", *inner, f"{ends[-1]} or more"] if ends else [ONE_BIN]
    codes = np.zeros(len(values), code_type(len(names) + 1))
    for edge in edges:
        codes += values >= like(values, edge)
    codes[np.isnan(values)] = len(names)
    return Coded(codes, [*names, None])


def range_named(name: str) -> tuple[float, float] | None:
    """The ends of a bin that `binned` named so."""
    match = _RANGE.fullmatch(name)
    if match is None:
        return None
    low, high = match[1] or match[3], match[2]
    ends = as_number(low) if low else -np.inf, as_number(high) if high else np.inf
    return None if ends[0] is None or ends[1] is None else (ends[0], ends[1])


def clashing_edges(first: Iterable[str], second: Iterable[str]) -> list[float]:
    """The edges behind the first names of groups, if the second cut a column elsewhere."""
    ours, theirs = (
        {
            (at, *ends)
            for x in names
            for at, p in enumerate(x.split(", "))
            if (ends := range_named(p))
        }
        for names in (first, second)
    )
    for at, low, high in sorted(ours - theirs):
        if any(at == x[0] and low < x[2] and x[1] < high for x in theirs - ours):
            # As floats, since one whole number would be read as a count.
            return sorted({float(e) for x in ours if x[0] == at for e in x[1:] if np.isfinite(e)})
    return []


@dataclass(frozen=True)
class Grouping:
    columns: tuple[str, ...]
    # The bin edges of the columns that are binned.
    edges: Mapping[str, tuple[float, ...]]

    @classmethod
    def of(
        cls,
        samples: Mapping[str, Any],
        bins: int | tuple[float, ...] | None,
        numbers: Callable[[str], Floats],
        repeats: Callable[[], Floats] | None = None,
    ) -> "Grouping":
        """Decide which columns to bin, and where.

        `samples` has some rows of each column, and `numbers` gives all the rows of one. `repeats`
        gives the rows' counts, if there are any.
        """
        if not samples:
            raise InputError(
                f"{option('bins')} cuts the column that {option('by')} names. Pass it."
            )
        if bins is None:
            return cls(tuple(samples), {})
        sizes = {name: _distinct_numbers(sample) for name, sample in samples.items()}
        cut = [name for name, size in sizes.items() if size > FEW_VALUES]
        if not (cut := cut or [name for name, size in sizes.items() if size]):
            raise InputError(
                f"{option('bins')} cuts a column of numbers, and "
                f"{listed([*map(quoted, samples)])} {'hold' if len(samples) > 1 else 'holds'} text."
            )
        if not isinstance(bins, int):
            return cls(tuple(samples), dict.fromkeys(cut, bins))
        counts = repeats() if repeats else None
        return cls(tuple(samples), {x: quantile_edges(numbers(x), bins, counts) for x in cut})

    @property
    def name(self) -> str:
        return ", ".join(self.columns)

    def coded(self, column: Callable[[str], Any], *, textual: bool) -> Coded:
        codes: Ints = np.zeros(1, np.int64)
        names = [""]
        for name in self.columns:
            subject = f"column {quoted(name)}"
            own = (
                binned(as_numbers(column(name), subject), self.edges[name])
                if name in self.edges
                else encode(column(name), subject)
            )
            texts = (clean_text(str(x)) if textual and x is not None else x for x in own.values)
            parts = [NO_GROUP if each in (None, "") else str(each) for each in texts]
            if len(self.columns) > 1:
                # Quotes keep "a, b" and "c" apart from "a" and "b, c".
                parts = [f'"{each}"' if ", " in each else each for each in parts]
            pairs, codes = np.unique(codes * len(parts) + own.codes, return_inverse=True)
            found = (divmod(pair, len(parts)) for pair in pairs.tolist())
            names = [f"{names[old]}{names[old] and ', '}{parts[new]}" for old, new in found]
        return Coded(codes.astype(code_type(len(names))), names)


def _distinct_numbers(sample: Any) -> int:
    """How many different numbers some cells hold; 0 if they are mostly something else."""
    labels = encode(sample, "", limited=False).used()
    numbers = [x for x in labels if as_number(x.strip() if isinstance(x, str) else x) is not None]
    return len(numbers) if 2 * len(numbers) > len(labels) else 0
