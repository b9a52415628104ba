"""Whether rows of scores are probabilities or log-probabilities, within their own rounding."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, Mask, spans

# The threshold at which a score stands for a probability of one half.
EVEN_ODDS = {"probability": 0.5, "log-probability": float(np.log(0.5)), "logit": 0.0}
# float32 arithmetic leaves a sum this far from 1, or a probability this far outside its range.
SLACK = 1e-5
_CHUNK = 1 << 17
# Coarse rounding of many classes could explain any sum, so it gets no more than this.
_MOST_ERROR = 0.25
_TRAITS: dict[str, Callable[[Floats], Any]] = {
    "0 or 1": lambda rows: ((rows == 0) | (rows == 1)).all(axis=1),
    "0 to 1": lambda rows: ((rows >= 0) & (rows <= 1 + SLACK)).all(axis=1),
    "sum to 1": lambda rows: np.abs(rows.sum(axis=1) - 1) < 0.05,
    "sum to 100": lambda rows: (np.abs(rows.sum(axis=1) - 100) < 5) & (rows >= 0).all(axis=1),
}


@dataclass(frozen=True)
class _Grid:
    """A way of rounding."""

    # The distance between neighbouring values, at each value.
    step: Callable[[Floats], Floats]
    # How far arithmetic in the type that is rounded so leaves a sum from 1.
    arithmetic: float = SLACK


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
    for part in spans(len(scores), _CHUNK // width):
        values = scores[part]
        with np.errstate(over="ignore", invalid="ignore"):
            shares = np.exp(values) if logarithms else values
            error = np.einsum("ij,j->i", shares, ones) - 1 if width > 1 else np.zeros(len(values))
        if not (shares.min(initial=0) >= 0 and shares.max(initial=0) <= 1 + SLACK):
            error[~((shares >= 0) & (shares <= 1 + SLACK)).all(axis=1)] = np.inf
        is_off = np.abs(error) > SLACK * max(1, width**0.5 / 10)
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
        yield _Grid(partial(_floating_step, 10, digits), 2**-10 if digits >= 4 else SLACK)
    # float16 and bfloat16, which may arrive in a wider type.
    for bits in (11, 8):
        yield _Grid(partial(_floating_step, 2, bits), 2.0 ** (1 - bits))


def _floating_step(base: float, digits: int, values: Floats) -> Floats:
    step: Floats = base ** (np.floor(np.log(np.abs(values)) / np.log(base)) + 1 - digits)
    return step
