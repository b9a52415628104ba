"""Each period of a log, with its figures and its alarms against the baseline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, sum_by
from classwise._common.errors import InputError, option
from classwise._common.words import counted, from_to, listed, percent, quoted, sentence
from classwise._compute.measuring import FallTests, Labelled, counts_report
from classwise._inference.estimation import ACCURACY, ALARM_LEVEL, Estimator, Expected, Range
from classwise._inference.significance import independence_p
from classwise._inputs.labels import natural_order
from classwise._inputs.options import Options
from classwise._metrics.catalogue import measure
from classwise._metrics.cost import COST
from classwise._metrics.registry import Measure
from classwise._results.figures import Estimate, Finding, reading_warnings
from classwise._results.monitoring import Figures, Period, Remark
from classwise._results.naming import all_named, named
from classwise._results.report import Report
from classwise._results.selection import Selection, figure_name, select
from classwise._tally.counts.confusion import Cells
from classwise._tally.counts.raw import Counts
from classwise._tally.labels.classes import Classes
from classwise._tally.rows.source import split_by

# So many periods in a row without a label are a long time.
LONG_UNLABELLED = 4
# The rows to label in one period, which pin its accuracy to within about 0.03.
SAMPLE_ROWS = 400
# A last period with less than this share of the usual rows is short.
_SHORT = 0.75
# A class's share must move this far to be worth a note.
_NOTABLE_SHIFT = 0.02
_UNSEEN = "some predicted classes have no labelled row"


@dataclass(frozen=True)
class Monitor:
    baseline: Report
    options: Options
    tolerance: float
    estimator: Estimator | None
    abstains: bool

    @property
    def classes(self) -> Classes:
        return self.baseline.classes

    @cached_property
    def selection(self) -> Selection:
        has_costs = self.classes.costs is not None
        return select(self.options.metrics, abstains=self.abstains, has_costs=has_costs)

    @cached_property
    def measures(self) -> list[Measure]:
        own = self.selection
        usual = map(measure, ("accuracy", "macro_f1", "precision", "recall", "f1"))
        asked = own.all if own.is_named else ()
        return list(dict.fromkeys([*own.headline, *usual, *own.answering, *asked]))

    @property
    def metric(self) -> str:
        """The first figure that was asked for, else the positive class's, else the headline."""
        own, report = self.selection, self.baseline
        positive, stated = report.settings.positive, self.options.positive
        if positive is None and stated is not None:
            positive = self.classes.names[self.classes.code(stated)]
        leading = own.of_positive(self.classes, positive)
        return figure_name(
            *own.for_groups(self.classes, positive or report.positive, leading)[0], self.classes
        )

    def baseline_period(self) -> Period:
        report = self.baseline
        if report.analysis is None or report.level != self.options.level:
            # A saved report holds only the figures that it showed.
            cells, level = report.confusion.cells, self.options.level
            report = counts_report(self.classes, cells, report.weighted, level)
        found = {
            of: Range(report.values(of).value, report.bounds(of).low, report.bounds(of).high)
            for of in self.measures
        }
        name, rows = self.baseline.settings.source or "the baseline", self.baseline.rows
        period = self._with_shares(Period(name, rows, rows), self._answers)
        return replace(period, measured=_figures(found, self.classes))

    def period(self, name: str, cells: Cells, new: Sequence[str], sums: Expected | None) -> Period:
        """`cells` are as `period_cells` gives them, and `new` names their further classes."""
        answers = sum_by(cells.keys["predicted"], cells.rows, len(self.classes) + len(new) + 1)
        answers = np.append(answers[: len(self.classes)], answers[-1])
        labelled = int(cells.rows[cells.keys["actual"] >= 0].sum())
        period = self._with_shares(Period(name, int(answers.sum()), labelled), answers)
        alarms, notes = [], [*self._moved(answers)]
        if self.estimator is not None and sums is not None:
            found = self.estimator.estimate(sums, self.measures, self.options.level)
            period = replace(period, estimated=_figures(found, self.classes))
            alarms.append(self._estimated_alarm(self.estimator, sums))
        if labelled:
            own = Labelled.of(cells, replace(self.classes, labels=(*self.classes.labels, *new)))
            found = own.ranges(self.measures, self.options.level)
            why = _UNSEEN if own.unseen.any() else None
            period = replace(period, measured=_figures(found, own.classes, why))
            alarms.insert(0, self._tests.alarm(own))
            notes += [*_label_notes(own, new, period.rows), *_missed(period)]
        return replace(period, alarms=tuple(filter(None, alarms)), notes=tuple(notes))

    @cached_property
    def _tests(self) -> FallTests:
        return FallTests(self.baseline, self.tolerance)

    @cached_property
    def _answers(self) -> Floats:
        """The baseline's rows by their answer, with no answer last."""
        cells = self.baseline.confusion.cells
        answers = sum_by(cells.keys["predicted"], cells.weight, len(self.classes) + 1)
        return np.asarray(answers * self.baseline.rows / answers.sum())

    def _with_shares(self, period: Period, answers: Floats) -> Period:
        *shares, unanswered = (answers / answers.sum()).tolist()
        rate = 1 - unanswered if self.abstains or unanswered else None
        by_name = dict(zip(self.classes.names, shares, strict=True))
        return replace(period, shares=by_name, answer_rate=rate)

    def _moved(self, answers: Floats) -> Iterator[Remark]:
        both = np.array([self._answers, answers])
        before, after = both / both.sum(axis=1, keepdims=True)
        shift = np.abs(after - before)[:-1]
        if shift.max() >= _NOTABLE_SHIFT and independence_p(both) < ALARM_LEVEL:
            codes = [x for x in np.argsort(-shift)[:3].tolist() if shift[x] >= shift.max() / 2]
            moves = [
                f"{named(self.classes, x)} from {percent(before[x])} to {percent(after[x])}"
                for x in codes
            ]
            names = tuple(self.classes.names[code] for code in codes)
            yield Remark("mix-moved", f"The predicted shares moved: {listed(moves)}.", names)

    def _estimated_alarm(self, estimator: Estimator, sums: Expected) -> Remark | None:
        of = ACCURACY if self.classes.costs is None else COST
        if (fall := estimator.fall(sums, self.tolerance, of)) is None:
            return None
        is_general = len(fall.classes) >= np.count_nonzero(self.baseline.counts.support)
        where = f"most of all for {all_named(self.classes, fall.classes[:3])}"
        text = (
            f"By the scores, {of.title} {'rose' if of == COST else 'fell'} "
            f"{from_to(fall.before, fall.after)}, {'across all classes' if is_general else where}."
        )
        return Remark("estimated-worse", text, tuple(self.classes.names[x] for x in fall.classes))


def _figures(found: Mapping[Measure, Range], classes: Classes, why: str | None = None) -> Figures:
    overall: dict[str, Estimate] = {}
    per_class: dict[str, dict[str, Estimate]] = {name: {} for name in classes.names}
    for of, columns in found.items():
        targets = per_class.values() if of.per_class else [overall]
        for target, value, low, high in zip(targets, *(x.tolist() for x in columns), strict=True):
            note = why or (None if value == value else "undefined on these rows")
            target[of.name] = Estimate(value, (low, high, note))
    return Figures(overall, per_class)


def _label_notes(own: Labelled, new: Sequence[str], rows: int) -> Iterator[Remark]:
    if new:
        text = f"Some rows are {listed([*map(quoted, new)], 4)}, which the baseline never had."
        yield Remark("new-classes", text, tuple(new))
    if own.unseen.any():
        codes = own.unseen[:-1].nonzero()[0].tolist()
        answer = f"answered {all_named(own.classes, codes)}" if codes else "without an answer"
        share = percent(own.unseen.sum() / rows)
        text = (
            f"No row {answer} is labelled, so the intervals allow for any label in {share} of the "
            "rows."
        )
        yield Remark("unlabelled-answers", text, tuple(own.classes.names[x] for x in codes))


def _missed(period: Period) -> Iterator[Remark]:
    if period.measured and period.estimated:
        own, guess = (each.overall["accuracy"] for each in (period.measured, period.estimated))
        if own.high < guess.low or own.low > guess.high:
            way = "high" if own.high < guess.low else "low"
            text = (
                f"The estimate was too {way}: it put accuracy at {guess.low:.3f} to "
                f"{guess.high:.3f}, and the labels put it at {own.low:.3f} to {own.high:.3f}."
            )
            yield Remark("estimate-missed", text)


def period_cells(counts: Counts, classes: Classes) -> Iterator[tuple[Any, Cells, list[str]]]:
    """Each period's key, its cells, and its actual labels that the baseline lacks.

    Those follow the baseline's classes in the cells' codes. A row without a label has the code -1.
    """
    truths, answers = counts.labels["truth"], np.array(counts.labels["pred"])
    is_new = np.array([x is not None and x not in classes.codes for x in truths])
    known = np.array([classes.codes.get(str(x), -1) if x is not None else -1 for x in truths])
    for code, places in split_by(counts.cells.keys["by"]):
        cells, actual = counts.cells[places], known.copy()
        truth, predicted = cells.keys["truth"], answers[cells.keys["pred"]]
        own = {str(truths[at]): at for at in np.unique(truth[is_new[truth]]).tolist()}
        new = [*map(str, natural_order(own))]
        actual[[own[name] for name in new]] = len(classes) + np.arange(len(new))
        predicted[predicted == len(classes)] += len(new)
        is_drawn = "size" in cells.keys and _is_drawn(cells, counts)
        strata = cells.keys["strata"] if is_drawn else predicted
        keys = {"actual": actual[truth], "predicted": predicted, "strata": strata}
        yield counts.labels["by"][code], replace(cells, keys=keys), new


def _is_drawn(cells: Cells, counts: Counts) -> bool:
    """Whether `sample` drew rows of this period. It must have drawn them by predicted class."""
    has_size = np.array([x is not None for x in counts.labels["size"]])[cells.keys["size"]]
    if (
        has_size.any()
        and np.bincount(cells[has_size].over("strata", "size").keys["strata"]).max() > 1
    ):
        raise InputError(
            f"The sample in {option('truth_file')} does not fit the log's predicted classes. Draw "
            f"one sample for a period, without {option('strata')}, and keep the log's rows in "
            "their order or give them ids."
        )
    return bool(has_size.any())


def with_last_marked(periods: Sequence[Period], every: str | int | None) -> list[Period]:
    """A last period that is still filling up is short."""
    *earlier, last = periods
    sizes = [each.rows for each in earlier if each.rows]
    usual = every if isinstance(every, int) else _SHORT * np.median(sizes) if sizes else 0
    return [*earlier, replace(last, is_short=bool(last.rows < usual))]


def reading_doubts(counts: Counts, classes: Classes) -> list[Finding]:
    """Warnings that the log's labels and answers are mismatched, from all its labelled rows."""
    known = [-1 if x is None else classes.codes.get(str(x), -1) for x in counts.labels["truth"]]
    actual = np.array(known)[counts.cells.keys["truth"]]
    answers = np.array(counts.labels["pred"])[counts.cells.keys["pred"]]
    if (actual < 0).all():
        return []
    cells = replace(counts.cells, keys={"actual": actual, "predicted": answers})[actual >= 0]
    report = counts_report(replace(classes, costs=None), cells.over(*cells.keys), False, 0.95)
    return [x for x in reading_warnings(report.about_input) if x.code == "labels-mismatched"]


def since_labels(periods: Sequence[Period]) -> list[Period]:
    """The periods with rows that follow the last one with a label."""
    last = max((at for at, each in enumerate(periods) if each.labelled), default=-1)
    return [each for each in periods[last + 1 :] if each.rows]


def period_to_label(periods: Sequence[Period]) -> Period | None:
    """The latest with an alarm that too few labels have followed, or after long without any."""
    for each in reversed(periods):
        if each.rows and each.labelled >= min(each.rows, SAMPLE_ROWS // 2):
            break
        if each.alarms:
            return each
    return periods[-1] if len(since_labels(periods)) >= LONG_UNLABELLED else None


def monitoring_findings(periods: Sequence[Period], why_not: str, advice: str) -> Iterator[Finding]:
    """`why_not` says why nothing is estimated, if so, and `advice` how to draw rows to label."""
    tested = [each for each in periods if each.measured and each.estimated]
    if missed := [x.name for x in tested if any(n.code == "estimate-missed" for n in x.notes)]:
        text = (
            f"The estimate of accuracy was wrong in {len(missed):,} of the "
            f"{counted(len(tested), 'period')} where labels test it ({listed(missed[::-1], 3)}), "
            "so do not rely on it for the others."
        )
        yield Finding("estimate-missed", "warning", (), text)
    if any(each.estimated and not each.measured for each in periods):
        text = (
            "An estimate cannot see a new class or a changed meaning. Only labels can show that "
            "all is well."
        )
        yield Finding("estimate-only", "note", (), text, advice=advice)
    if any(each.rows and not (each.estimated or each.measured) for each in periods):
        text = sentence(
            f"{why_not}, so periods without labels show only the predicted shares, and can raise "
            "no alarm."
        )
        yield Finding("shares-only", "warning", (), text, advice=advice)
    if len(unlabelled := since_labels(periods)) >= LONG_UNLABELLED:
        text = f"No row of the last {len(unlabelled):,} periods has a label."
        yield Finding("long-unlabelled", "warning", (), text)
