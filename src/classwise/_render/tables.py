"""The tables of one model's figures, which views and pages are put together from."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from classwise._common.arrays import Floats
from classwise._common.errors import option
from classwise._common.words import amount, counted, listed, shorten
from classwise._inputs.options import DESIGN_ROLES
from classwise._metrics.catalogue import forms, measure
from classwise._metrics.cost import best_constant
from classwise._metrics.registry import Measure
from classwise._render.blocks import SHARES, Display, Paragraph, TableBlock
from classwise._render.cells import (
    Amount,
    Cell,
    ClassName,
    Figure,
    Judgement,
    Percentage,
    decimal,
    decimals_for,
    legend,
)
from classwise._render.curves import calibration_axes
from classwise._render.text import WIDTH, cells_wide, cut, width_of
from classwise._results.confusions import answer_name, grid, mistakes, weakest_first
from classwise._results.naming import always
from classwise._results.report import Report, Standing, standings, unanswered
from classwise._results.selection import OneFigure, Selection, figure_title
from classwise._tally.labels.extraction import UNCLEAR

MOST_SHOWN = 15
_MOST_NOTES = 6
_MOST_ON_REQUEST = 40
_MISTAKES_SHOWN = 8
_WEAKEST_SHOWN = _RUNS_SHOWN = 10
_READINGS_SHOWN = 8
_ROLES = {
    "model": "model",
    "truth": "actual",
    "pred": "predicted",
    "confidence": "confidence",
    "weight": "weight",
    "count": "count",
    **{role: role for role in DESIGN_ROLES},
    "by": "groups",
    "run": "run",
    "fold": "fold",
}
# Every report has these, so the terminal shows them only on request.
_ROUTINE = ("balanced_accuracy", "mcc", "kappa", "log_loss", "brier", "ece")
_KINDS = {"probability": "probabilities", "log-probability": "log-probabilities", "logit": "logits"}


class Footnotes:
    """The notes on a table's figures, each given once."""

    def __init__(self) -> None:
        # For each note, the metrics and the classes that it concerns.
        self._notes: dict[str, tuple[dict[str, None], dict[str, None]]] = {}

    def add(self, note: str | None, metric: str, label: str = "") -> bool:
        """Returns whether there is a note, and so whether to mark the figure."""
        if not note:
            return False
        metrics, labels = self._notes.setdefault(note, ({}, {}))
        metrics[metric] = None
        if label:
            labels[shorten(label, 30)] = None
        return True

    def lines(self) -> list[str]:
        lines = [
            f"* {listed(list(metrics))}{' of ' + listed(list(labels), 3) if labels else ''}: {note}"
            for note, (metrics, labels) in self._notes.items()
        ]
        more = ["* The JSON has the other notes."] if len(lines) > _MOST_NOTES else []
        return lines[:_MOST_NOTES] + more


def has_matrix(report: Report) -> bool:
    return report.selection.has_answers


def has_single_answers(report: Report) -> bool:
    """Whether each row has one predicted class, so that the confusion matrix is a true grid."""
    return has_matrix(report) and report.classes.sets is None


def is_recipe(report: Report) -> bool:
    """Whether the figures describe a way of training, and not one trained model."""
    return report.run_count > 1 or report.is_cross_validated


def remarks(report: Report) -> Paragraph:
    return Paragraph(" ".join([*report.settings.remarks, recipe_note(report)]).strip(), "quiet")


def recipe_note(report: Report) -> str:
    """Explain figures that are means over runs or pooled folds."""
    said = []
    if report.run_count > 1:
        said.append(f"Figures and counts are means over {report.run_count:,} runs.")
    elif report.is_cross_validated:
        said.append("Figures and counts are those of the pooled folds.")
    if said:
        said.append(f"The intervals allow for the luck of {_allowed_for([report])}.")
    return " ".join(said)


def runs_note(models: Mapping[str, Report]) -> str:
    """Say how many runs each of some named models has, and how a single run is judged."""
    runs = [f"{x.run_count:,} of {name}" for name, x in models.items() if x.run_count > 1]
    singles = [name for name, x in models.items() if x.run_count == 1]
    folded = [name for name, x in models.items() if x.is_cross_validated]
    said = []
    if runs:
        said.append(f"Figures and counts are means over runs: {listed(runs)}.")
    if runs and singles:
        said.append(
            f"{listed(singles)} {'have' if singles[1:] else 'has'} one run. Against a recipe, one "
            "run is judged by what one more run of that recipe would give."
        )
    if folded:
        said.append(f"Taken as cross-validated, with any folds pooled: {listed(folded)}.")
    return " ".join(said)


def recipe_name(report: Report) -> str:
    """Name the runs, folds or population behind the figures, in a few words."""
    name = "pooled folds" if report.is_cross_validated else ""
    if report.run_count > 1:
        name = f"mean of {report.run_count:,}{' cross-validated' * report.is_cross_validated} runs"
    return ", ".join(filter(None, [name, population_name(report)]))


def population_name(report: Report) -> str:
    """Name the population or class shares that the figures were reweighted to, if any."""
    if sizes := report.settings.stratum_sizes:
        return f"estimated for {counted(sum(sizes.values()), 'row')}"
    given = report.settings.prevalence or {}
    shares = [f"{shorten(name, 20)}={each:.10g}" for name, each in given.items()]
    return f"restated at {listed(shares, 3)}" if shares else ""


def interval_legend(level: float, *reports: Report) -> str:
    allowed = _allowed_for(reports)
    return legend(level) + (f", allowing for {allowed}" if allowed else "")


def _allowed_for(reports: Sequence[Report]) -> str:
    sources = ["seeds"] if any(each.run_count > 1 for each in reports) else []
    sources += (
        ["overlapping training sets"] if any(each.is_cross_validated for each in reports) else []
    )
    return listed(["rows", *sources]) if sources else ""


def description(report: Report, display: Display, score_kind: str | None = None) -> list[str]:
    """How many rows and classes there are, and which columns were used.

    `score_kind` is for a report whose scores were read, but give none of its figures.
    """
    settings, classes = report.settings, int(np.count_nonzero(report.counts.support))
    items = [f"{counted(report.rows, 'row')}, {counted(classes, 'class', 'classes')}"]
    items += ["multi-label"] if settings.multilabel else []
    items += (
        f"{word}: {shorten(display.short_paths(_column(report, role)))}"
        for role, word in _ROLES.items()
        if getattr(settings, role)
    )
    kind = settings.score_kind
    if score_kind := kind or score_kind:
        names = list(settings.scores)
        names = [_column(report, "scores", names[0])] if len(names) == 1 else names
        names = [shorten(display.short_paths(name), 24) for name in names]
        span = f"{names[0]} to {names[-1]}" if len(names) > 3 else listed(names)
        what = _KINDS.get(score_kind, score_kind)
        items.append(f"scores: {span} ({what})" if span else f"scores: {what}")
    if settings.rule:
        file = shorten(display.short_paths(settings.rule_file or ""))
        items.append(f"predictions remade by the rule {file}".strip())
    elif levels := set((settings.thresholds or {}).values()):
        level = f"{min(levels):.15g}" if len(levels) == 1 else "their thresholds"
        items.append(f"predicted: scores from {level} up")
    elif settings.threshold is not None:
        cut_at = repr(settings.threshold).removesuffix(".0")
        items.append(f"predicted: {shorten(str(settings.positive))} from {cut_at} up")
    elif kind and settings.source and not settings.pred and has_matrix(report):
        items.insert(2, "predicted: highest score")
    if settings.abstain is not None:
        items.append(f"no answer: {shorten(settings.abstain)}")
    if settings.accept:
        items.append(f"accepted: {listed(settings.accept)}")
    if report.is_restated:
        items.append(population_name(report))
    elif settings.weighted:
        items.append("counts are weighted sums")
    if settings.leave_out:
        items.append(f"left out of averages: {listed(settings.leave_out, 3)}")
    return items


def _column(report: Report, role: str, name: str = "") -> str:
    """Name a column: a number gets the word column, and a .npy array gets its file's name."""
    settings, name = report.settings, name or getattr(report.settings, role)
    if role == "model" or not (found := re.fullmatch(r"\d+(?: in (.+))?", name)):
        return name
    file = found[1] or settings.source or ""
    is_lone = settings.truth_file and file.lower().endswith(".npy")
    return file if is_lone else f"column {name}"


def constant_cost(report: Report) -> str:
    answer, cost = best_constant(report.counts.support, report.classes)
    return (
        f"Without a model, {always(report.classes, answer)} is cheapest, at {decimal(cost)} a row"
    )


def brief_measures(selection: Selection) -> list[Measure]:
    """The headline, and any metrics that were asked for by name."""
    named = [m for m in selection.overall if selection.is_named and m.average in (None, "macro")]
    return list(
        {each.name: each for each in (*selection.headline, *selection.answering, *named)}.values()
    )


def shown_measures(report: Report, display: Display) -> list[list[Measure]]:
    """The per-class measures, a list for each table."""
    shown = [
        each
        for each in report.selection.per_class
        if display.all or report.selection.is_named or each.name != "specificity"
        if report.selection.can_give(each)
    ]
    answering = [each for each in shown if each.by_class]
    shown = [each for each in shown if not each.by_class]
    return [shown[at : at + 3] for at in range(0, len(shown), 3)] + (
        [answering] if answering else []
    )


def tabled_classes(report: Report, display: Display) -> list[int]:
    """Labels that are only predicted are left out unless they were declared or all is asked for."""
    return list(range(len(report.classes))) if display.all else report.real_classes


def class_tables(report: Report, display: Display) -> Iterator[TableBlock]:
    if (positive := positive_code(report, display)) is not None:
        yield from positive_tables(report, positive)
        return
    codes, title = tabled_classes(report, display), ""
    if len(codes) > MOST_SHOWN and not display.all:
        title = f"The {_WEAKEST_SHOWN} weakest of {len(codes):,} classes{display.rest}"
        codes = weakest_first(report)[:_WEAKEST_SHOWN].tolist()
    is_short = is_summary(report, display)
    for i, measures in enumerate(shown_measures(report, display)):
        if is_short and i and all(each.metric.needs != "labels" for each in measures):
            continue
        table = class_table(report, measures, codes, "" if i else title)
        if is_short and width_of(table, " ") > WIDTH:
            table = class_table(report, measures, codes, table.title, decimals=2)
        if is_short:
            totals = [row for row in table.totals if not _repeats_accuracy(row, report)]
            table = replace(table, totals=totals)
        yield table


def is_summary(report: Report, display: Display) -> bool:
    """Whether the choice of figures is left to us."""
    return not (display.all or report.selection.is_named)


def _repeats_accuracy(row: Sequence[Cell], report: Report) -> bool:
    """With one answer for each row, micro precision, recall and F1 all equal the accuracy."""
    if row[0] != "micro" or not has_single_answers(report):
        return False
    accuracy = report.estimate(measure("accuracy")).value
    return all(np.isclose(x.value, accuracy) for x in row if isinstance(x, Figure))


def positive_code(report: Report, display: Display) -> int | None:
    """Return the positive class of two, unless figures for every class were asked for."""
    name = report.settings.positive
    is_asked = display.all or report.selection.is_named or not has_matrix(report)
    return None if name is None or is_asked else report.classes.find(name)


def is_needless_average(of: Measure, report: Report, show_all: bool) -> bool:
    """Beside a positive class, an average is shown if it was named or is in the headline."""
    if of.average is None or of.name in report.settings.metrics:
        return False
    return of not in report.selection.headline and not (show_all and of.average == "macro")


def positive_shares(report: Report, code: int) -> list[tuple[Measure, str, str]]:
    """The four figures of a test between two classes, each with its title and its counts."""
    counts = report.counts
    tp, fp, fn, tn = (each[code] for each in (counts.tp, counts.fp, counts.fn, counts.tn))
    shares = {
        "recall": ("sensitivity (recall)", tp, tp + fn, "found"),
        "specificity": ("specificity", tn, tn + fp, "others cleared"),
        "precision": ("PPV (precision)", tp, tp + fp, "flagged are right"),
        "npv": ("NPV", tn, tn + fn, "cleared are right"),
    }
    return [
        (measure(key), title, f"{amount(part)} of {amount(whole)} {words}")
        for key, (title, part, whole, words) in shares.items()
    ]


def positive_tables(report: Report, code: int) -> Iterator[TableBlock]:
    """Show only the positive class, since the other's figures are the same ones renamed."""
    footnotes, name, lines = Footnotes(), report.classes.names[code], positive_shares(report, code)
    shares = [each.name for each, _, _ in lines]
    others = (x for x in report.selection.per_class if x.name not in shares and not x.by_class)
    rows: list[list[Cell]] = []
    for each, title, words in [*lines, *((x, x.title, "") for x in others)]:
        estimate = report.estimate(each, code)
        is_marked = footnotes.add(estimate.note, each.title)
        rows.append([title, replace(Figure.of(estimate), is_marked=is_marked), words])
    notes = footnotes.lines()
    if report.selection.answering:
        notes.append("A row without an answer counts as cleared.")
    yield TableBlock([f"positive: {cut(name, 30)}", "", ""], rows, notes=notes, align="<<<")
    if answering := [each for each in report.selection.per_class if each.by_class]:
        yield class_table(report, answering, report.real_classes, "")


def class_name(report: Report, code: int, links: Container[int] = ()) -> ClassName:
    """`links` are the classes that have a panel on the page."""
    return ClassName(answer_name(report, code), code if code in links else None)


def class_table(
    report: Report,
    measures: Sequence[Measure],
    codes: Sequence[int],
    title: str,
    *,
    links: Container[int] = (),
    decimals: int = 0,
) -> TableBlock:
    footnotes, names, counts = Footnotes(), report.classes.names, report.counts
    decimals = decimals or decimals_for([report.estimate(x, at) for x in measures for at in codes])

    def cell(of: Measure, code: int = 0) -> Figure:
        estimate = report.estimate(of, code)
        is_marked = footnotes.add(estimate.note, of.title, names[code] if of.per_class else "")
        return replace(Figure.of(estimate, decimals), is_marked=is_marked)

    by_rows = [x for x in report.selection.overall if x.average == "samples"]
    averages = ["macro", "weighted", "micro"]
    if report.settings.positive is not None:
        averages = [x for x in averages if x == "macro" or x in "".join(report.settings.metrics)]
    averages += (
        ["samples"] if any(x.metric is each.metric for x in by_rows for each in measures) else []
    )

    def class_row(code: int) -> list[Cell]:
        name = class_name(report, code, links)
        return [name, Amount(counts.support[code]), *(cell(each, code) for each in measures)]

    def average_row(average: str) -> list[Cell]:
        found = (
            [
                f
                for f in (*forms(each.metric), *by_rows)
                if f.metric is each.metric and f.average == average
            ]
            for each in measures
        )
        return [average, "", *(cell(each[0]) if each else "" for each in found)]

    rows = list(map(class_row, codes))
    has_averages = any(each.metric.averages for each in measures)
    totals = [average_row(average) for average in averages if has_averages]
    size = "population" if report.is_restated else "weight" if report.weighted else "rows"
    header = ["class", size, *(m.title for m in measures)]
    align = "<>" + "<" * len(measures)
    return TableBlock(header, rows, title, totals, footnotes.lines(), align=align)


def overall_table(report: Report, *, is_short: bool = False) -> Iterator[TableBlock]:
    selection, footnotes = report.selection, Footnotes()
    tabled = {each.metric.name for each in selection.per_class}
    said: tuple[str, ...] = ("cost",) if selection.has_costs else ("accuracy", "subset_accuracy")
    if is_short and has_matrix(report):
        # A column of confidences is given for the sake of its calibration.
        said += tuple(x for x in _ROUTINE if x != "ece" or not report.settings.confidence)
    cells: list[list[Cell]] = []
    for each in selection.overall:
        estimate = report.estimate(each)
        # The headline has the accuracy, and a finding says why a whole kind of figure is absent.
        is_absent = each.metric.needs != "labels" or not selection.can_give(each)
        is_said = each.name in said or (is_absent and np.isnan(estimate.value))
        if each.metric.name not in tabled and (selection.is_named or not is_said):
            is_marked = footnotes.add(estimate.note, each.title)
            cells.append([each.title, replace(Figure.of(estimate), is_marked=is_marked)])
    if cells:
        yield TableBlock(["overall", ""], cells, notes=footnotes.lines(), align="<<")


def runs_table(report: Report, display: Display) -> Iterator[TableBlock]:
    """Give each run a column, which keeps the table to a few lines."""
    if len(report.runs) < 2:
        return
    runs = dict(list(report.runs.items())[: None if display.all else _RUNS_SHOWN])
    measures, code = brief_measures(report.selection), display.focus
    if code is not None:
        measures = list(dict.fromkeys(map(report.selection.leading, ("recall", "precision", "f1"))))
    rows: list[list[Cell]] = [
        [each.title, *(Figure(run.estimate(each, code or 0).value) for run in runs.values())]
        for each in measures
    ]
    hidden = len(report.runs) - len(runs)
    notes = [display.more(counted(hidden, "more run"))] if hidden else ()
    yield TableBlock(["run", *(cut(name, 24) for name in runs)], rows, notes=notes)


def extraction_table(report: Report, display: Display) -> Iterator[TableBlock]:
    """The commonest answers, and always some that could not be read."""
    readings = report.extracted
    unclear = [each for each in readings if each.read_as is None][: _READINGS_SHOWN // 2]
    read = [each for each in readings if each.read_as is not None]
    shown = readings if display.all else [*read[: _READINGS_SHOWN - len(unclear)], *unclear]
    rows: list[list[Cell]] = [
        [
            cut(_with_its_end(each.answer, 300 if display.all else 48), 300 if display.all else 48),
            ClassName(cut(each.read_as or UNCLEAR, 22)),
            Amount(each.rows),
        ]
        for each in shown
    ]
    rest = (
        f": {len(shown)} of {len(readings):,}{display.rest}" if len(shown) < len(readings) else ""
    )
    if rows:
        yield TableBlock(["answer", "read as", "rows"], rows, f"What was read as what{rest}")


def _with_its_end(answer: str, width: int) -> str:
    """Shorten an answer by cutting its middle, since a model's choice often comes last."""
    line, start = " ".join(answer.split()), width // 3
    return line if len(line) <= width else f"{line[:start]}…{line[start + 1 - width :]}"


def reliability_table(report: Report) -> TableBlock:
    bins = report.reliability or {}
    columns = (bins[key] for key in ("from", "to", "rows", "confidence", "accuracy", "low", "high"))
    rows: list[list[Cell]] = [
        [f"{start:.2f} to {end:.2f}", Amount(count), Figure(sure), Figure(right, low, high)]
        for start, end, count, sure, right, low, high in zip(*columns, strict=True)
    ]
    score, outcome = calibration_axes(report)
    return TableBlock([score, "rows", "mean", outcome], rows, "Calibration", align="<>><")


def group_columns(report: Report, focus: int | None) -> list[OneFigure]:
    """Return the figures to show for each group. Groups are ordered and tested by the first."""
    selection = report.selection
    if focus is None:
        return report.group_figures
    named = selection.per_class if selection.is_named else ()
    usual = dict.fromkeys(map(selection.leading, ("recall", "precision")))
    return [(of, focus) for of in named or usual]


def groups_table(report: Report, display: Display, most: int = MOST_SHOWN) -> TableBlock:
    columns = group_columns(report, display.focus)
    everyone = standings(report, *columns[0])
    shown = everyone if display.all else everyone[:most]
    titles = [figure_title(*column, report.classes) for column in columns]
    rows: list[list[Cell]] = [
        [
            each.name,
            Amount(each.report.rows),
            *(Figure.of(each.report.estimate(*column)) for column in columns),
            Judgement(_flag(each)),
        ]
        for each in shown
    ]
    hidden = (
        f": {len(shown)} of {len(everyone):,}{display.rest}" if len(shown) < len(everyone) else ""
    )
    header = [report.settings.by or "group", "rows", *titles, ""]
    notes = [
        f"lower, higher: its {titles[0]} differs from the other rows' by more than chance allows"
    ]
    return TableBlock(
        header,
        rows,
        f"Groups, worst first{hidden}",
        notes=notes if any(each.differs for each in everyone) else (),
        align="<>" + "<" * (len(columns) + 1),
    )


def _flag(standing: Standing) -> str:
    if not standing.differs:
        return ""
    return "lower" if standing.value < standing.elsewhere else "higher"


def matrix_table(report: Report, display: Display, links: Container[int] = ()) -> TableBlock:
    size = len(report.classes)
    if report.classes.sets is not None:
        table = mistakes_table(report, display, links)
        title = (
            "Given when another label is missed"
            if table.rows
            else "No label is given in place of another"
        )
        idle = [
            f"{option(name)} has no effect here, since rows with several labels have no matrix."
            for name in ("transpose", "normalize")
            if getattr(display, name) and not display.is_sent_on
        ]
        header = ["missed", "given", *table.header[2:]]
        return replace(table, title=title, header=header, notes=[*table.notes, *idle])
    if size > (_MOST_ON_REQUEST if display.all else MOST_SHOWN):
        return mistakes_table(report, display, links)
    answers = range(size + int(unanswered(report.confusion).any()))
    values = grid(report.confusion, range(size), answers, display.normalize)
    names = [answer_name(report, code) for code in answers]
    title = f"Shares of {SHARES[display.normalize]}" if display.normalize else ""
    return labelled_grid(values, names[:size], names, display, title)


def outcomes_table(
    report: Report, display: Display, links: Container[int] = ()
) -> Iterator[TableBlock]:
    """List each label's hits and mistakes, since multi-label data has no confusion matrix."""
    if report.classes.sets is None:
        return
    counts = report.counts
    codes = np.argsort(-(counts.fn + counts.fp), kind="stable").tolist()
    shown = codes if display.all or len(codes) <= MOST_SHOWN else codes[:_WEAKEST_SHOWN]
    rows: list[list[Cell]] = [
        [
            class_name(report, at, links),
            *(Amount(x[at]) for x in (counts.tp, counts.fn, counts.fp)),
        ]
        for at in shown
    ]
    rest = f": {len(shown)} of {len(codes):,}{display.rest}" if shown != codes else ""
    yield TableBlock(
        ["class", "found", "missed", "false alarms"], rows, f"Most mistakes first{rest}"
    )


def labelled_grid(
    values: Floats, actual: Sequence[str], predicted: Sequence[str], display: Display, title: str
) -> TableBlock:
    """`values` has actual classes in rows."""
    down, across, rows, columns = "actual", "predicted", actual, predicted
    if display.transpose:
        down, across, rows, columns, values = across, down, columns, rows, values.T
    cells: list[list[Cell]] = [
        [Figure(x, decimals=2) if display.normalize else Amount(x) for x in row] for row in values
    ]
    needed = max(map(cells_wide, (down, *rows))) + sum(
        2 + max(cells_wide(name), *(len(str(cell)) for cell in column))
        for name, column in zip(columns, zip(*cells, strict=True), strict=True)
    )
    if needed > WIDTH and max(map(len, columns)) > 4:
        # Numbers stand in for names that would not fit across.
        rows = [f"({i}) {cut(name, 20)}" for i, name in enumerate(rows, 1)]
        columns = [f"({i})" if i <= len(rows) else name for i, name in enumerate(columns, 1)]
    body = [[ClassName(name), *row] for name, row in zip(rows, cells, strict=True)]
    return TableBlock([down, *columns], body, title, across=across)


def mistakes_table(report: Report, display: Display, links: Container[int] = ()) -> TableBlock:
    support = report.counts.support
    most = len(report.confusion.cells) if display.all else _MISTAKES_SHOWN
    rows: list[list[Cell]] = [
        [
            *confused_pair(report, each.actual, each.predicted, links),
            Amount(each.amount),
            Percentage(each.amount / support[each.actual]),
        ]
        for each in mistakes(report.confusion, most)
    ]
    title = ("Every confusion" if display.all else "Most confused") if rows else "No confusions"
    return TableBlock(["actual", "predicted", "rows", "of the class"], rows, title, align="<<>>")


def confused_pair(
    report: Report, actual: int, predicted: int, links: Container[int] = ()
) -> tuple[ClassName, ClassName]:
    answer = class_name(report, predicted, links)
    return class_name(report, actual, links), replace(answer, value=cut(answer.value, 36))
