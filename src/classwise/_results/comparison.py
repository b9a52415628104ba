"""A candidate against its baseline, as a frozen value."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from classwise._common.arrays import Floats, Ints, divide
from classwise._inference.analysis import Bounds
from classwise._inference.components import beyond_rows, recovered_variances
from classwise._inference.intervals import normal_quantile
from classwise._inference.significance import holm
from classwise._inputs.options import Missing
from classwise._metrics.catalogue import measure
from classwise._metrics.cost import COST
from classwise._metrics.registry import Measure
from classwise._results.deferred import Deferred, Later
from classwise._results.documents import Document, findings_and_accepted, number, stamped
from classwise._results.figures import Difference, Finding, Verdict
from classwise._results.ranking import Leaderboard
from classwise._results.report import (
    Report,
    class_entries,
    codes_in,
    confusion_entry,
    placed,
    shared_positive,
)
from classwise._results.selection import OneFigure, Selection, figure_name, figure_title
from classwise._tally.labels.classes import Classes
from classwise._tally.pairs.paired import Paired

# A class is lost when the baseline found this many of its rows and the candidate never predicts it.
FOUND_BEFORE = 5


@dataclass(frozen=True)
class Shift:
    """A cell of the confusion matrix in both models."""

    actual: int
    predicted: int
    before: float
    after: float


@dataclass(frozen=True)
class Moves:
    """The rows of each class in which only one of the two models finds it."""

    fixed: Floats
    broken: Floats
    # For each class that has broken rows, how many of them got each answer, commonest first.
    # Empty with several labels a row.
    went_to: Mapping[str, Mapping[str, int]]

    def entries(self, names: Sequence[str]) -> Document:
        return {
            name: {
                "fixed": round(fixed),
                "broken": round(broken),
                "went_to": {**self.went_to.get(name, {})},
            }
            for name, fixed, broken in zip(
                names, self.fixed.tolist(), self.broken.tolist(), strict=True
            )
        }


@dataclass(frozen=True)
class Pairing:
    """A handle on two models' paired rows, which is never saved."""

    paired: Paired
    # The two reports as they were before pairing, where the rows can be read again from them.
    originals: Sequence[Report] = ()
    # What became of an id that only one of them has.
    missing: Missing = "error"


@dataclass(frozen=True, eq=False, kw_only=True)
class PairComparison:
    """Paired rows, recipes, different rows and saved documents all give this one kind of value."""

    # Reports on the compared rows, with the same classes.
    baseline: Report
    candidate: Report
    baseline_name: str
    name: str
    selection: Selection
    level: float
    rows: int
    # The interval and the p-value of the candidate's value less the baseline's.
    bounds: Callable[[Measure], Bounds]
    # The p-values after Holm's correction, where that runs over more than this one's classes.
    adjusted_p: Callable[[Measure], Floats] | None = None
    # The smallest change that matters.
    tolerance: float | None = None

    # The rows that only the candidate gets right, and those that only the baseline does. They are
    # means over runs, and None for different rows.
    fixed: int | None = None
    broken: int | None = None
    # Only for two single models on the same rows.
    moves: Deferred[Moves | None] = Deferred(None)
    # On different rows, the same comparison at the baseline's class mix.
    at_mix: "Deferred[PairComparison | None]" = Deferred(None)
    # Changes that the headline figures cannot show, where there is cause to look for them.
    hidden_changes: Deferred[Mapping[str, Difference]] = Deferred(Later(dict))
    # The candidate on its own rows and in its own groups, if pairing changed either.
    unpaired_candidate: Deferred[Report | None] = Deferred(None)

    # These include the accepted findings. `accept` has the codes that either side accepts.
    all_findings: Deferred[tuple[Finding, ...]] = Deferred(())
    accept: tuple[str, ...] = ()
    # The findings about how either input was read.
    about_input: Deferred[tuple[Finding, ...]] = Deferred(())
    # Makes `all_findings`, which depend on the tolerance and on the corrected p-values.
    find: "Callable[[PairComparison], tuple[Finding, ...]] | None" = None

    groups: "Deferred[Mapping[str, PairComparison]]" = Deferred(Later(dict))
    # For a group, the comparison of all the rows, and otherwise all the baseline's candidates.
    # Both are as they were before correction, so they serve for names, sides and counts.
    whole: "PairComparison | None" = None
    candidates: "Sequence[PairComparison]" = ()

    # What a document holds in place of the runs and the rows that these are worked out from.
    saved_at_mix: Mapping[str, Difference] = field(default_factory=dict)
    saved_seed_variance: Mapping[str, Floats] = field(default_factory=dict)
    saved_lost: frozenset[str] | None = None

    pairing: Pairing | None = None
    preparation: Callable[[], None] | None = None

    @property
    def classes(self) -> Classes:
        return self.baseline.classes

    @property
    def positive(self) -> str | None:
        return shared_positive((self.baseline, self.candidate))

    @property
    def positive_figures(self) -> list[OneFigure]:
        is_stated = self.baseline.settings.positive or self.candidate.settings.positive
        found = self.selection.of_positive(self.classes, self.positive if is_stated else None)
        # An earlier release did not save them at the baseline's class mix.
        saved = self.saved_at_mix
        return [x for x in found if not saved or figure_name(*x, self.classes) in saved]

    @property
    def leading(self) -> list[OneFigure]:
        """The figures on which the verdict rests: a positive class's, and then the headline."""
        own = self.positive_figures
        # Between two classes, macro AUC is the positive class's.
        overall = () if own and not self.selection.has_answers else self.selection.headline
        return [*own, *((of, 0) for of in overall)]

    @property
    def rivals(self) -> "Sequence[PairComparison]":
        """Every candidate that was tried against this baseline, this one among them."""
        return [self if x.bounds is self.bounds else x for x in self.candidates] or [self]

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(each for each in self.all_findings if each.code not in self.accept)

    @property
    def is_paired(self) -> bool:
        return self.fixed is not None

    @property
    def is_of_recipes(self) -> bool:
        return self.baseline.settings.is_recipe or self.candidate.settings.is_recipe

    @property
    def candidate_alone(self) -> Report:
        """The report on which requirements are tested."""
        return self.unpaired_candidate or self.candidate

    def at_same_mix(self, of: Measure, code: int = 0) -> Difference:
        """The change in the model alone: on different rows, at the baseline's shares of classes."""
        if (name := figure_name(of, code, self.classes)) in self.saved_at_mix:
            return self.saved_at_mix[name]
        follows_mix = of.metric.needs == "labels" and of.unaliased.name != "recall"
        return ((follows_mix and self.at_mix) or self).difference(of, code)

    def seed_variance(self, of: Measure) -> Floats:
        """For each side, how much a run's figure varies with its seed alone; 0 without runs."""
        if of.name in self.saved_seed_variance:
            return self.saved_seed_variance[of.name]
        none = np.zeros(len(self.classes) if of.per_class else 1)
        own = [
            beyond_rows(x.sd(of) ** 2, x.interaction(of), len(x.runs)) if len(x.runs) > 1 else none
            for x in (self.baseline, self.candidate)
        ]
        return np.nan_to_num(own)

    def lost_classes(self, found_before: int = 0) -> Ints:
        """Classes that only the baseline predicts, and of which it found so many rows or more."""
        before, after = self.baseline.confusion.row_counts, self.candidate.confusion.row_counts
        # On different rows, as many as it would have found of the candidate's.
        found = np.minimum(before.tp, before.tp * divide(after.support, before.support))
        # Where some of the baseline's runs lack a class too, one more is no news.
        runs = self.baseline.runs.values() or [self.baseline]
        was_found = (after.support > 0) & (found >= found_before)
        was_found &= np.all([run.counts.predicted > 0 for run in runs], axis=0)
        if self.saved_lost is not None:
            was_found &= [name in self.saved_lost for name in self.classes.names]
        return np.flatnonzero(was_found & (after.predicted == 0) & self.selection.has_answers)

    @property
    def is_cheaper(self) -> bool:
        """Whether cost fell, so that any trade between the classes is what the costs asked for."""
        return self.selection.has_costs and self.at_same_mix(COST).value < 0

    def tolerance_of(self, of: Measure) -> float:
        """Where there are costs the tolerance is in their units, which no other metric shares."""
        return 0 if self.selection.has_costs and of != COST else self.tolerance or 0

    def verdict(self, of: Measure, change: Difference, p: float, code: int = 0) -> Verdict:
        """`p` is the difference's p-value after whatever correction applies."""
        tolerance = self.tolerance_of(of)
        is_clear = p < 1 - self.level and (change.low > tolerance or change.high < -tolerance)
        if is_clear and (better := self._better_way(of, code)):
            return "better" if (change.low > 0) == (better == "higher") else "worse"
        return "same" if -tolerance < change.low and change.high < tolerance else "unclear"

    def _better_way(self, of: Measure, code: int) -> str | None:
        """Whether the higher or the lower of the two figures is better; None if that is unclear."""
        if of.metric.better != "nearer 1":
            return of.metric.better
        # The lower figure is the nearer to 1 when their sum is above 2. Adding the margins holds
        # under any correlation, and Bonferroni's correction allows for the number of classes.
        tests = len(self.classes) if of.per_class else 1
        reach = normal_quantile(1 - (1 - self.level) / tests) / normal_quantile(self.level)
        sides = [side.estimate(of, code) for side in (self.baseline, self.candidate)]
        excess = sum(side.value for side in sides) - 2
        margin = sum(abs(x.value - (x.low if excess > 0 else x.high)) for x in sides)
        if abs(excess) - reach * margin > (self.tolerance or 0):
            return "lower" if excess > 0 else "higher"
        return None

    def prepare(self) -> None:
        if self.preparation is not None:
            self.preparation()

    def p(self, of: Measure) -> Floats:
        p = self.bounds(of).p
        assert p is not None
        return p

    def difference(self, of: Measure | str, code: int = 0) -> Difference:
        """`code` is the class, for a per-class measure."""
        wanted = measure(of) if isinstance(of, str) else of
        before, after = self.baseline.values(wanted), self.candidate.values(wanted)
        bounds, p = self.bounds(wanted), float(self._corrected(wanted)[code])
        low, high = float(bounds.low[code]), float(bounds.high[code])
        note = after.notes.get(code) or before.notes.get(code)
        difference = Difference(
            baseline=float(before.value[code]),
            candidate=float(after.value[code]),
            value=float(after.value[code] - before.value[code]),
            low=low,
            high=high,
            p=float(self.p(wanted)[code]),
            p_adjusted=p,
            verdict="unclear",
            note=note or (bounds.note if low != low else None),
        )
        return replace(difference, verdict=self.verdict(wanted, difference, p, code))

    def clearest_changes(self, of: Measure) -> list[int]:
        """The classes that have rows, by rising p-value; among equals, the larger loss first."""
        change = self.candidate.values(of).value - self.baseline.values(of).value
        order = np.lexsort((change, self.p(of)))
        codes: list[int] = order[self.baseline.counts.support[order] > 0].tolist()
        return codes

    def grown_confusions(self, most: int) -> list[Shift]:
        """The mistakes that the candidate makes more often, by how much more."""
        width = len(self.classes) + 1
        old, new = (side.confusion.matrix_cells for side in (self.baseline, self.candidate))
        old_cell, cell = (
            each.keys["actual"] * width + each.keys["predicted"] for each in (old, new)
        )
        place = old_cell.searchsorted(cell)
        before = np.append(old.weight, 0)[place] * (np.append(old_cell, -1)[place] == cell)
        actual, predicted = new.keys["actual"], new.keys["predicted"]
        growth = np.where(actual == predicted, 0, new.weight - before)
        return [
            Shift(int(actual[at]), int(predicted[at]), float(before[at]), float(new.weight[at]))
            for at in np.argsort(-growth, kind="stable")[:most]
            if growth[at] > 0 and self.selection.has_answers
        ]

    def change_variances(self, of: Measure, classes: Classes) -> Floats:
        """The variances that a change's interval implies below and above, and the sample's own."""
        bounds = self.bounds(of)
        change = self.candidate.values(of).value - self.baseline.values(of).value
        observed = change * np.nan if bounds.variance is None else bounds.variance
        lines = [*recovered_variances(change, bounds, self.level), observed]
        codes = codes_in(classes, self.classes) if of.per_class else None
        return np.array([x if codes is None else placed(x, codes, len(classes)) for x in lines])

    def entry(self) -> Document:
        """Its part of a document."""
        for side in (self.baseline, self.candidate) if self.pairing else ():
            side.work_ahead(self.selection, self.bounds)
        self.prepare()
        selection = self.selection
        # The verdict and the default gate rest on these, whatever metrics were named.
        basis = (*selection.headline, measure("recall"), *(of for of, _ in self.positive_figures))
        named = {each.name for each in selection.all}
        unnamed = Selection.of((each for each in basis if each.name not in named), is_named=False)
        at_mix = {
            figure_name(*x, self.classes): _fields(self.at_same_mix(*x)) for x in self.leading
        }
        hidden = {name: _fields(change) for name, change in self.hidden_changes.items()}
        has_runs = max(self.baseline.run_count, self.candidate.run_count) > 1
        seeds = {each.name: self.seed_variance(each).tolist() for each in basis if has_runs}
        groups = {name: each.entry() for name, each in self.groups.items()}
        return {
            "rows": self.rows,
            "paired": self.is_paired,
            **({} if self.tolerance is None else {"tolerance": self.tolerance}),
            "fixed": self.fixed,
            "broken": self.broken,
            "classes": list(self.classes.names),
            **self._changes(selection),
            **({} if self.moves is None else {"moves": self.moves.entries(self.classes.names)}),
            **({"basis": self._changes(unnamed)} if unnamed.all else {}),
            **({} if self.is_paired else {"at_baseline_mix": at_mix}),
            **({"hidden_changes": hidden} if hidden else {}),
            **({"seed_variance": seeds} if seeds else {}),
            **findings_and_accepted(self.findings, self.all_findings),
            **({"accept": list(self.accept)} if self.accept else {}),
            "baseline": _side(self.baseline_name, self.baseline, self.is_paired),
            "candidate": _side(self.name, self.candidate, self.is_paired),
            **({"groups": groups} if groups else {}),
            **({"metrics": list(selection.names)} if groups and selection.names else {}),
        }

    def _changes(self, chosen: Selection) -> Document:
        def change(of: Measure, code: int = 0) -> Document:
            return _fields(self.difference(of, code))

        return {
            "overall": {each.name: change(each) for each in chosen.overall},
            "per_class": {
                name: {each.name: change(each, code) for each in chosen.per_class}
                for code, name in enumerate(self.classes.names)
            },
        }

    def _corrected(self, of: Measure) -> Floats:
        return holm(self.p(of)) if self.adjusted_p is None else self.adjusted_p(of)


@dataclass(frozen=True)
class Comparisons:
    """One baseline and its candidates, in the order given."""

    comparisons: tuple[PairComparison, ...]
    # The candidates against each other, where there are several. Early documents lack it.
    ranking: Leaderboard | None = None

    def ranked(self) -> list[PairComparison]:
        """Best first: as in the ranking, or else by the gain in macro F1."""
        if self.ranking is not None:
            names = [each.name for each in self.ranking.models]
            return sorted(self.comparisons, key=lambda each: names.index(each.name))
        return sorted(
            self.comparisons, key=lambda c: -np.nan_to_num(c.difference("macro_f1").value)
        )

    def prepare(self) -> None:
        for each in self.comparisons:
            each.prepare()

    def document(self) -> Document:
        entries = [each.entry() for each in self.comparisons]
        ranking = {} if self.ranking is None else {"ranking": self.ranking.document()}
        return stamped("comparison", {"comparisons": entries, **ranking})


def prepare_each(results: Iterable[Report | PairComparison]) -> None:
    for each in results:
        each.prepare()


def changed_classes(comparison: PairComparison, verdict: str) -> list[int]:
    """The classes whose recall has that verdict, by the size of the change."""
    recall = measure("recall")
    (tested,) = (comparison.p(recall) < 1 - comparison.level).nonzero()
    changes = {code: comparison.difference(recall, code) for code in tested.tolist()}
    codes = [code for code, change in changes.items() if change.verdict == verdict]
    return sorted(codes, key=lambda code: -abs(changes[code].value))


def group_figures(comparison: PairComparison) -> list[OneFigure]:
    return comparison.selection.for_groups(
        comparison.classes, comparison.positive, comparison.positive_figures
    )


def group_change(group: PairComparison, of: Measure, code: int) -> Difference:
    """A headline figure is taken at the baseline's class mix, as in the verdict."""
    is_restated = not group.is_paired and (of, code) in group.leading
    return group.at_same_mix(of, code) if is_restated else group.difference(of, code)


def group_loss(group: PairComparison, of: Measure, code: int) -> Difference | None:
    """The change if its verdict is "worse". Without a small p-value, no interval is needed."""
    if group.is_paired and group._corrected(of)[code] >= 1 - group.level:
        return None
    change = group_change(group, of, code)
    return change if change.verdict == "worse" else None


def worse_groups(
    comparison: PairComparison, asked: Sequence[OneFigure] = ()
) -> dict[str, tuple[str, Difference]]:
    """Each group in which an asked or a headline figure got worse, with the first one's title."""
    figures = dict.fromkeys([*asked, *((of, 0) for of in comparison.selection.headline)])
    found: dict[str, tuple[str, Difference]] = {}
    for name, group in comparison.groups.items():
        for of, code in reversed(figures):
            if change := group_loss(group, of, code):
                found[name] = figure_title(of, code, comparison.classes), change
    return dict(sorted(found.items(), key=lambda each: -abs(each[1][1].value)))


def _side(name: str, report: Report, is_paired: bool) -> Document:
    return {
        "name": name,
        **({} if is_paired else {"rows": report.rows}),
        "confusion": confusion_entry(report),
        "per_class": class_entries(report),
        "settings": report.settings.entry(),
    }


def _fields(change: Difference) -> Document:
    return {key: number(x) if isinstance(x, float) else x for key, x in vars(change).items()}
