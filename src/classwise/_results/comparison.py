"""What verdicts, gates, documents and views may ask of a candidate against its baseline."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from classwise._common.arrays import Floats, Ints, divide
from classwise._inference.analysis import Bounds
from classwise._inference.components import beyond_rows
from classwise._inference.multiplicity import holm
from classwise._metrics.answers import WRONG_ANSWERS
from classwise._metrics.catalogue import measure
from classwise._metrics.registry import Measure
from classwise._results.documents import Document, findings_and_accepted, number, stamped
from classwise._results.figures import Difference, Finding, Verdict
from classwise._results.ranking import Leaderboard
from classwise._results.report import Report, class_entries, confusion_entry, unanswered
from classwise._results.selection import OneFigure, Selection, figure_title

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


class PairComparison(ABC):
    """`baseline` and `candidate` are reports on the compared rows, with the same classes."""

    # The rows that only the candidate gets right, and those that only the baseline does. They are
    # means over runs, and None for different rows.
    fixed: int | None = None
    broken: int | None = None
    _tolerance: float | None = None
    # The codes of the findings that either side accepts.
    accept: tuple[str, ...] = ()

    def __init__(self, baseline: Report, candidate: Report, names: tuple[str, str]) -> None:
        self.baseline, self.candidate = baseline, candidate
        self.baseline_name, self.name = names
        self.classes, self.level, self.rows = baseline.classes, baseline.level, baseline.rows
        # Every candidate that was tried against this baseline, this one among them.
        self.rivals: Sequence[PairComparison] = [self]
        # For a group, the comparison of all the rows.
        self.whole: PairComparison | None = None
        self._bounds: dict[str, Bounds] = {}
        self._adjusted: dict[str, Floats] = {}

    @property
    @abstractmethod
    def selection(self) -> Selection: ...

    @property
    @abstractmethod
    def all_findings(self) -> tuple[Finding, ...]:
        """The accepted ones too."""

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(x for x in self.all_findings if x.code not in (self.whole or self).accept)

    @abstractmethod
    def _test(self, of: Measure) -> Bounds:
        """The interval and the p-value of the candidate's value less the baseline's."""

    @property
    def tolerance(self) -> float | None:
        """The smallest change that matters."""
        return self._tolerance if self.whole is None else self.whole.tolerance

    @tolerance.setter
    def tolerance(self, amount: float | None) -> None:
        self._tolerance = amount

    @property
    def is_paired(self) -> bool:
        return self.fixed is not None

    @property
    def is_of_recipes(self) -> bool:
        return self.baseline.settings.is_recipe or self.candidate.settings.is_recipe

    @cached_property
    def groups(self) -> Mapping[str, "PairComparison"]:
        groups = self._groups()
        for each in groups.values():
            each.whole = self
        return groups

    @property
    def family(self) -> Sequence["PairComparison"]:
        """Those whose tests are corrected together: the candidates, or else all their groups."""
        if self.whole is None:
            return self.rivals
        return [each for rival in self.whole.rivals for each in rival.groups.values()]

    def _groups(self) -> Mapping[str, "PairComparison"]:
        return {}

    @property
    def misreads(self) -> tuple[Finding, ...]:
        """Those of the findings that are about how either input was read."""
        return ()

    @property
    def candidate_alone(self) -> Report:
        """The candidate on its own rows and in its own groups, on which requirements are tested."""
        return self.candidate

    @property
    def moves(self) -> Moves | None:
        """Only for two single models on the same rows."""
        return None

    def at_same_mix(self, of: Measure, code: int = 0) -> Difference:
        """The change in the model alone: on different rows, at the baseline's shares of classes."""
        return self.difference(of, code)

    @cached_property
    def hidden_changes(self) -> Mapping[str, Difference]:
        """What the headline figures cannot show, where there is cause to look: see `HiddenLoss`."""
        if not self.selection.has_answers or not unanswered(self.baseline.confusion).any():
            return {}
        wrong = self.at_same_mix(WRONG_ANSWERS)
        # The change in the share of rows that got an answer.
        answered = wrong.value + self.at_same_mix(measure("accuracy")).value
        return {"wrong_answers": wrong} if answered > 1e-12 else {}

    def seed_variance(self, of: Measure) -> Floats:
        """For each side, how much a run's figure varies with its seed alone; 0 without runs."""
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
        return np.flatnonzero(was_found & (after.predicted == 0) & self.selection.has_answers)

    def verdict(self, of: Measure, change: Difference, p: float) -> Verdict:
        """`p` is the difference's p-value after whatever correction applies."""
        tolerance = self.tolerance or 0
        if p < 1 - self.level and (change.low > tolerance or change.high < -tolerance):
            return "better" if (change.low > 0) == (of.metric.better == "higher") else "worse"
        return "same" if -tolerance < change.low and change.high < tolerance else "unclear"

    def prepare(self) -> None:  # noqa: B027 (most results have nothing to prepare)
        """As `Report.prepare`."""

    def bounds(self, of: Measure) -> Bounds:
        of = of.unaliased
        if of.name not in self._bounds:
            self._bounds[of.name] = self._test(of)
        return self._bounds[of.name]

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
        return replace(difference, verdict=self.verdict(wanted, difference, p))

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

    def entry(self) -> Document:
        """Its part of a document."""
        self.prepare()
        selection = self.selection
        # The verdict and the default gate rest on these, whatever metrics were named.
        basis = (*selection.headline, measure("recall"))
        named = {each.name for each in selection.all}
        unnamed = Selection.of((each for each in basis if each.name not in named), is_named=False)
        at_mix = {each.name: _fields(self.at_same_mix(each)) for each in selection.headline}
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
        """Holm's correction over the classes, the candidates and, for a group, the groups."""
        name = of.unaliased.name
        if name not in self._adjusted:
            family = self.family
            tests = [each.p(of) for each in family]
            adjusted = np.split(holm(np.concatenate(tests)), np.cumsum([len(p) for p in tests]))
            for each, own in zip(family, adjusted, strict=False):
                each._adjusted.setdefault(name, own)
        return self._adjusted[name]


@dataclass(frozen=True)
class Comparisons:
    """One baseline and its candidates, in the order given."""

    comparisons: tuple[PairComparison, ...]
    # The candidates against each other, where there are several. Early documents lack it.
    ranking: Leaderboard | None = None

    @classmethod
    def among(
        cls, comparisons: Sequence[PairComparison], ranking: Leaderboard | None = None
    ) -> "Comparisons":
        for each in comparisons:
            each.rivals = comparisons
        return cls(tuple(comparisons), ranking)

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
        # A reader of format 1 knows only two single models on the same rows, without a tolerance.
        is_plain = all(
            each.is_paired
            and each.tolerance is None
            and not each.is_of_recipes
            and each.classes.sets is None
            and not (each.baseline.is_restated or each.candidate.is_restated)
            for each in self.comparisons
        )
        ranking = {} if self.ranking is None else {"ranking": self.ranking.document()}
        needed = (
            x.format_of_counts for each in self.comparisons for x in (each.baseline, each.candidate)
        )
        format = max(1 if is_plain else 2, *needed)
        return stamped("comparison", {"comparisons": entries, **ranking}, format)


def changed_classes(comparison: PairComparison, verdict: str) -> list[int]:
    """The classes whose recall has that verdict, by the size of the change."""
    recall = measure("recall")
    (tested,) = (comparison.p(recall) < 1 - comparison.level).nonzero()
    changes = {code: comparison.difference(recall, code) for code in tested.tolist()}
    codes = [code for code, change in changes.items() if change.verdict == verdict]
    return sorted(codes, key=lambda code: -abs(changes[code].value))


def group_figures(comparison: PairComparison) -> list[OneFigure]:
    positive = comparison.candidate.settings.positive
    return comparison.selection.for_groups(comparison.classes, positive)


def group_change(group: PairComparison, of: Measure, code: int) -> Difference:
    """A headline figure is taken at the baseline's class mix, as in the verdict."""
    return group.at_same_mix(of) if of in group.selection.headline else group.difference(of, code)


def worse_groups(
    comparison: PairComparison, asked: Sequence[OneFigure] = ()
) -> dict[str, tuple[str, Difference]]:
    """Each group in which an asked or a headline figure got worse, with the first one's title."""
    figures = dict.fromkeys([*asked, *((of, 0) for of in comparison.selection.headline)])
    found: dict[str, tuple[str, Difference]] = {}
    for name, group in comparison.groups.items():
        for of, code in reversed(figures):
            if (change := group_change(group, of, code)).verdict == "worse":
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
