"""The population that the rows stand for: other shares of the classes, or whole strata.

Either is a weight on each row, by its actual class or by its stratum, and a key that tells the
sampling design so. All else follows from the weighted cells and rows.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, Ints, divide, sum_by
from classwise._common.errors import InputError, option
from classwise._common.words import counted, listed, quoted, suggestion
from classwise._inputs.batch import Weights
from classwise._inputs.labels import Label, by_text, look_up
from classwise._inputs.options import Options
from classwise._inputs.screening import Screening
from classwise._tally.counts.confusion import GIVEN_CLASS, PARTIAL, Cells
from classwise._tally.labels.classes import Classes
from classwise._tally.rows.coded import Pair, Rows

# Shares such as 0.33, 0.33 and 0.33 are meant to add up to 1.
_ROUNDING = 0.0101


@dataclass(frozen=True, eq=False)
class Reweighting:
    # The key whose code picks a row's factor: "actual" or "strata".
    key: str
    factors: Floats
    is_partial: bool = False

    def cells(self, cells: Cells) -> Cells:
        code = cells.keys[self.key]
        factor, keys = self.factors[code], {**cells.keys, **self._marks(code)}
        return Cells(keys, cells.rows, cells.weight * factor, cells.squares * factor**2)

    def __call__(self, rows: Rows) -> Rows:
        code = rows.actual if self.key == "actual" else rows.design[self.key]
        weights = Weights(rows.weights.count, Weights(self.factors[code], rows.weights.weight).mass)
        return replace(rows, weights=weights, design={**rows.design, **self._marks(code)})

    def pair(self, pair: Pair) -> Pair:
        return Pair(self(pair.baseline), self(pair.candidate))

    def _marks(self, code: Ints) -> dict[str, Ints]:
        if self.key == "actual":
            return {GIVEN_CLASS: code.copy()}
        return {PARTIAL: np.zeros_like(code)} if self.is_partial else {}


@dataclass(frozen=True)
class Prevalence:
    # Shares of some classes, or counts of all, by their names.
    given: Mapping[str, float]

    @classmethod
    def of(cls, given: Mapping[Label, float], classes: Classes) -> "Prevalence":
        try:
            named = {classes.names[classes.code(label)]: float(x) for label, x in given.items()}
        except InputError as error:
            raise InputError(f"{option('prevalence')}: {error}") from None
        if len(named) < len(given):
            raise InputError(f"{option('prevalence')} names one class twice.")
        return cls(named)

    @property
    def are_counts(self) -> bool:
        amounts = self.given.values()
        return sum(amounts) > 1 and all(each.is_integer() for each in amounts)

    @property
    def settings(self) -> dict[str, Any]:
        return {"prevalence": dict(self.given)}

    def reweighting(self, cells: Cells, classes: Classes) -> Reweighting:
        own = sum_by(cells.keys["actual"], cells.weight, len(classes))
        wanted, is_rest = np.zeros(len(classes)), own > 0
        for name, amount in self.given.items():
            code = classes.code(name)
            if amount and not own[code]:
                raise InputError(
                    f"{option('prevalence')} names {quoted(name)}, which has no rows, so nothing "
                    "shows how the model does on it."
                )
            wanted[code], is_rest[code] = amount, False
        if not self.are_counts:
            wanted = _with_rest(wanted, own * is_rest) * own.sum()
        if lacking := [quoted(classes.names[x]) for x in np.flatnonzero((own > 0) & (wanted == 0))]:
            raise InputError(
                f"{option('prevalence')} leaves nothing for {listed(lacking)}. Give shares that "
                "leave a remainder, such as 0.05 for 5%, or a count for every class. To drop a "
                f"class's rows, pass {option('ignore')}."
            )
        return Reweighting("actual", np.nan_to_num(divide(wanted, own)))


def _with_rest(shares: Floats, rest: Floats) -> Floats:
    """The classes that were not named share the remainder as they do now."""
    total = float(shares.sum())
    if total > 1 + 1e-9 or (total < 1 - _ROUNDING and not rest.any()):
        raise InputError(
            f"The shares in {option('prevalence')} add up to {total:.10g}, which is "
            f"{'more than 1' if total > 1 else 'less than 1, and no class is left for the rest'}. "
            "Give shares of the whole, such as 0.05 for 5%, or a whole count for every class."
        )
    if not rest.any() or total > 1 - 1e-12:
        return shares / total
    return np.asarray(shares + (1 - total) * rest / rest.sum())


@dataclass(frozen=True)
class StratumSizes:
    # The rows of the population in each stratum, by its name.
    sizes: Mapping[str, float]
    # The strata of the labelled rows, in the order of their codes.
    names: tuple[str, ...]
    # Labelled rows that were ignored, by stratum. They count towards its sampling fraction.
    ignored: Mapping[str, float]
    labelled: float

    @classmethod
    def of(
        cls,
        names: tuple[str, ...],
        cells: Cells,
        screening: Screening,
        given: Mapping[Label, float],
    ) -> "StratumSizes":
        ignored, rest = (
            {name: each.rows for name, each in screening.of(reason).items()}
            for reason in ("ignored in", "unlabelled in")
        )
        kept = dict(zip(names, sum_by(cells.keys["strata"], cells.rows).tolist(), strict=True))
        every = sorted({*kept, *ignored, *rest})
        labelled = {name: kept.get(name, 0) + ignored.get(name, 0) for name in every}
        sizes = {name: labelled[name] + rest.get(name, 0) for name in every}
        sizes = _stated(given, labelled) if given else sizes
        if bare := [name for name, size in sizes.items() if size and not labelled.get(name)]:
            raise InputError(
                f"No row is labelled in the {'stratum' if len(bare) == 1 else 'strata'} "
                f"{listed(list(map(quoted, bare)))}, so the sample misses "
                f"{counted(sum(sizes[name] for name in bare), 'row')} of the population. Label a "
                f"few rows of each stratum, or check the column given as {option('strata')}."
            )
        return cls(sizes, names, ignored, sum(labelled.values()))

    @property
    def settings(self) -> dict[str, Any]:
        return {"stratum_sizes": {name: round(size) for name, size in self.sizes.items()}}

    def reweighting(self, cells: Cells, classes: Classes) -> Reweighting:
        rows = sum_by(cells.keys["strata"], cells.rows, len(self.names))
        rows = rows + [self.ignored.get(name, 0) for name in self.names]
        if len(rows) > len(self.names) or not rows.all():
            raise InputError(
                f"The rows that both models have do not cover the same {option('strata')}. "
                "Give both a prediction for every labelled row."
            )
        sizes = np.array([self.sizes[name] for name in self.names])
        return Reweighting("strata", sizes / rows, is_partial=bool(self.ignored))


def _stated(given: Mapping[Label, float], labelled: Mapping[str, float]) -> dict[str, float]:
    known = by_text((name, name) for name in labelled)
    # A spreadsheet saves True as TRUE.
    cased = {name.casefold(): name for name in labelled.keys() - set(map(str, given))}
    sizes = {
        look_up(known, label) or cased.pop(str(label).casefold(), str(label)): float(size)
        for label, size in given.items()
    }
    for name, rows in labelled.items():
        if name not in sizes:
            raise InputError(
                f"{option('stratum_sizes')} gives no size for the stratum {quoted(name)}."
                f"{suggestion(name, sizes.keys() - labelled.keys())} It needs one for each."
            )
        if not sizes[name].is_integer() or sizes[name] < rows:
            raise InputError(
                f"{option('stratum_sizes')} gives {sizes[name]:g} for {quoted(name)}, which has "
                f"{counted(rows, 'labelled row')}. A size counts all the rows of the stratum, "
                "labelled or not."
            )
    return dict(sorted(sizes.items()))


Population = Prevalence | StratumSizes


def population_of(
    options: Options, cells: Cells, classes: Classes, strata: tuple[str, ...], screening: Screening
) -> Population | None:
    if strata and options.prevalence:
        raise InputError(
            f"{option('strata')} estimates the shares of the classes, and {option('prevalence')} "
            "states them. Pass one of the two."
        )
    if strata:
        return StratumSizes.of(strata, cells, screening, options.stratum_sizes)
    if options.stratum_sizes:
        raise InputError(f"{option('stratum_sizes')} needs {option('strata')}.")
    return Prevalence.of(options.prevalence, classes) if options.prevalence else None


def shared_population(
    first: Population | None, second: Population | None, names: tuple[str, str]
) -> Population | None:
    """The population of two paired models, which must be the same for both."""
    ours, theirs = ({} if each is None else each.settings for each in (first, second))
    if ours != theirs:
        way = f"{option('strata')}, from a column that is the same in both"
        raise InputError(
            f"{names[0]} and {names[1]} stand for different populations. Evaluate both with the "
            f"same {option('prevalence') if 'prevalence' in ours | theirs else way}."
        )
    return first
