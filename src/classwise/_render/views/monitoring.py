"""Monitoring: whether the latest period has an alarm, then each period, then its classes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, takewhile
from typing import TYPE_CHECKING

from classwise._common.errors import option
from classwise._common.shell import shell_line
from classwise._common.words import counted, listed, sentence, shorten
from classwise._metrics.catalogue import measure
from classwise._metrics.registry import Measure
from classwise._render.blocks import Commands, Facts, Notices, Paragraph, TableBlock
from classwise._render.cells import (
    Amount,
    Cell,
    ClassName,
    Figure,
    Judgement,
    Percentage,
    decimal,
    legend,
)
from classwise._render.csv_text import Record
from classwise._render.html.parts import Folded, Link, Linked, PagePart
from classwise._render.html.timeline import time_chart
from classwise._render.sections import Content, Heading, Section, Where
from classwise._render.timelines import has_unanswered, shown_metrics, timelines
from classwise._render.views.base import ShownModel, View
from classwise._results.figures import Estimate, Finding
from classwise._results.monitoring import Figures, Monitored, Period, figure_in
from classwise._results.selection import title_of

if TYPE_CHECKING:
    from classwise._render.plots.panel import Panel

_PERIODS, _CLASSES, _ALARMS = 10, 4, 2
# On a page: the periods listed, the classes of one, and those of all that can be opened.
_PAGE_PERIODS, _PAGE_CLASSES, _PAGE_ROWS = 1000, 50, 3000


class MonitoringView(View[Monitored]):
    title = "Monitoring"

    def sections(self) -> Iterator[Content]:
        found, latest = self.result, self.result.periods[-1]
        warnings, notes = Notices(found.findings).apart()
        yield Section(~Where.BRIEF, Facts(self._facts(), "quiet"))
        yield from self._verdict()
        yield warnings
        yield Heading("Over time", "Over time, against the baseline")
        yield Section(Where.HTML, self._charts)
        yield Heading("Periods", "Each period")
        yield Section(Where.TEXT | Where.NOTEBOOK, self._recent)
        if self.display.all or len(self._named) > 1:
            title = f"Overall in {shorten(latest.name, 30)}"
            overall = replace(self._overall(latest), title=title)
            yield Section(Where.TEXT | Where.NOTEBOOK, [overall] if overall.rows else [])
        yield Section(Where.PAGE, self._every_period)
        yield Heading("Classes", f"The classes in {shorten(latest.name, 30)}")
        is_asked = self.display.all or any(of.per_class for of in self._named)
        if is_asked or _alarmed_classes(latest) or not (latest.measured or latest.estimated):
            most = None if self.display.all else _CLASSES
            yield Section(Where.TEXT | Where.NOTEBOOK, lambda: self._classes(latest, most))
        yield Section(Where.PAGE, lambda: self._classes(latest, 1000, is_wide=True))
        yield Heading("Notes", "Notes")
        noted = found.periods if self.display.all else [latest]
        if said := [*(x for each in noted for x in _notes(each, is_named=True)), *notes.findings]:
            yield Notices(said)
        if found.sample_command:
            lines = [shell_line(found.sample_command)]
            title = f"To measure it, label a sample and run this again with {option('truth_file')}"
            yield Section(Where.TEXT | Where.NOTEBOOK, Commands(title, lines))

    def records(self) -> Iterator[Record]:
        return iter(self.result.lines())

    def panels(self) -> Iterator["Panel"]:
        from classwise._render.plots.timeline import over_time

        return map(over_time, islice(timelines(self.result), 6))

    def heading(self) -> str:
        return self.result.settings.source or "Predictions"

    def tab(self) -> str:
        return f"{'Alarm' if self.result.alarmed else self.title}: {self.heading()}"

    def models(self) -> list[ShownModel]:
        found = self.result
        sides = {"log": found.settings, "baseline": found.baseline_settings}
        return [ShownModel(each, each.source, role) for role, each in sides.items()]

    def _facts(self) -> list[str]:
        found, settings = self.result, self.result.settings
        rows, count = sum(each.rows for each in found.periods), len(found.periods)
        is_calendar = found.every in ("day", "week", "month")
        periods = counted(count, str(found.every) if is_calendar else "period")
        facts = [f"{counted(rows, 'row')} in {periods}"]
        facts += [f"time: {shorten(found.time, 30)}"] if found.time else []
        scores = listed([shorten(each, 20) for each in settings.scores], 3)
        parts = {"actual": settings.truth, "predicted": settings.pred, "scores": scores}
        parts |= {"confidence": settings.confidence, "rule": settings.rule_file}
        facts += (f"{part}: {shorten(name)}" for part, name in parts.items() if name)
        facts += (f"where {name} is {value}" for name, value in (settings.where or {}).items())
        source = f"{found.baseline_settings.source}, " if found.baseline_settings.source else ""
        facts.append(f"baseline: {source}{counted(found.baseline.rows, 'row')}")
        facts += [f"tolerance {found.tolerance:g}"] if found.tolerance else []
        return [*facts, legend(settings.level)]

    def _verdict(self) -> Iterator[Content]:
        *earlier, latest = [each for each in self.result.periods if each.rows]
        name = shorten(latest.name, 30)
        if latest.alarms:
            run = list(takewhile(lambda each: each.alarms, reversed(earlier)))
            is_measured = any(each.code == "measured-worse" for each in latest.alarms)
            how = "labels show" if is_measured else "scores suggest"
            head = f"Alarm in {name}: the {how} that the model does worse than its baseline."
            if run:
                head += f" The alarms began in {shorten(run[-1].name, 30)}."
            elif earlier:
                head += " The period before had no alarm."
            yield Paragraph(head, "bad")
            texts = [each.text for each in latest.alarms]
            if not self.display.all and len(texts) > _ALARMS + 1:
                texts[_ALARMS:] = [self.display.more(counted(len(texts) - _ALARMS, "more alarm"))]
            yield Paragraph(" ".join(texts))
            if not is_measured:
                step = "To confirm it, label a sample of this period's rows and monitor them again."
                yield Section(Where.PAGE | Where.PICTURE, Paragraph(step))
            return
        if latest.measured:
            head = f"No alarm in {name}, measured on {counted(latest.labelled, 'labelled row')}."
            beyond = "chance and the tolerance" if self.result.tolerance else "chance"
            reason = f"No fall is clearly beyond {beyond}. With few labels, one can go unseen."
        elif latest.estimated:
            head = f"No alarm in {name}, but its figures are only estimated."
            reason = "Only labels can show that the model is still good."
        else:
            head = f"Nothing is known of how good the model is in {name}."
            reason = "Nothing could be measured or estimated, so there can be no alarm."
        if alarmed := [each for each in earlier if each.alarms]:
            which = ("most recently " if alarmed[1:] else "") + shorten(alarmed[-1].name, 30)
            reason += f" {counted(len(alarmed), 'earlier period')} had an alarm, {which}."
        yield Paragraph(head, "strong")
        yield Paragraph(reason)

    def _charts(self) -> Iterator[PagePart]:
        charts = list(map(time_chart, timelines(self.result)))
        yield from charts[:2]
        titles = listed([each.title for each in charts[2:]], 4)
        yield Folded(f"More over time: {titles}", charts[2:])

    def _recent(self) -> TableBlock:
        """One figure for each of the latest periods."""
        found = self.result
        shown = found.periods[0 if self.display.all else -_PERIODS :]
        metric = self._metric
        cells = [_one_figure(each, metric) for each in shown]
        notes = [self._about_ranges(shown)] if any(x and isinstance(x, str) for x in cells) else []
        names = [shorten(each.name, 24) + ("*" if each.is_short else "") for each in shown]
        baseline = _one_figure(found.baseline, metric)
        return self._table(shown, names, {title_of(metric): [*cells, baseline]}, notes)

    def _every_period(self) -> Iterator[PagePart]:
        """The latest comes first. Where not all can be opened, those with an alarm can."""
        found, metric = self.result, self._metric
        shown = found.periods[::-1][: None if self.display.all else _PAGE_PERIODS]
        places = sorted(
            (at for at, each in enumerate(shown) if each.rows),
            key=lambda at: bool(at and not shown[at].alarms),
        )
        opened = set(places[: _PAGE_ROWS // (min(len(found.classes), _PAGE_CLASSES) + 5)])
        names = [each.name + ("*" if each.is_short else "") for each in shown]
        links = [Link(x, f"period-{at}") if at in opened else x for at, x in enumerate(names)]
        columns = {
            f"{kind} {title_of(metric)}": [
                cell(figure_in(getattr(x, kind), metric)) for x in (*shown, found.baseline)
            ]
            for kind, cell in (("measured", _measured), ("estimated", _estimated))
            if any(getattr(each, kind) for each in shown)
        }
        if len(columns) == 1:
            # The estimates are read against the baseline's measured figure.
            (cells,) = columns.values()
            cells[-1] = _one_figure(found.baseline, metric)
        notes = ["A period's name opens its classes."]
        notes += [self._about_ranges(shown)] if any(each.estimated for each in shown) else []
        table = self._table(shown, links, columns, notes)
        # The alarm and the figures go before the counts, where a phone shows them without a swipe.
        order = [0, len(table.header) - 1, *range(3, len(table.header) - 1), 1, 2]
        yield _with_columns(table, order)
        for at in sorted(opened):
            period = shown[at]
            alarms = [Paragraph(each.text, lead="Alarm") for each in period.alarms]
            classes = self._classes(period, _PAGE_CLASSES, is_wide=True)
            parts: list[PagePart] = [
                *alarms,
                Notices(_notes(period)),
                self._overall(period),
                classes,
            ]
            yield Linked(f"period-{at}", period.name, parts)

    def _about_ranges(self, shown: Sequence[Period]) -> str:
        text = "est. marks a range that is estimated from the scores, without labels."
        if any(_alarm(each) == Judgement("estimated worse") for each in shown):
            text += (
                " It allows for harder rows or another class mix. An alarm assumes harder rows, so "
                "it can sound while the range still includes the baseline."
            )
        return text

    @property
    def _named(self) -> list[Measure]:
        """The metrics that were asked for."""
        names = (each.partition("[")[0].strip() for each in self.result.settings.metrics)
        return list(dict.fromkeys(map(measure, names)))

    @property
    def _metric(self) -> str:
        """The leading figure, unless no period has it and another could be estimated."""
        found = self.result
        every = [x for each in found.periods for x in (each.measured, each.estimated)]
        known = (x for x in shown_metrics(found) if any(figure_in(y, x) is not None for y in every))
        return next(known, found.metric)

    def _table(
        self,
        shown: Sequence[Period],
        names: Sequence[Cell],
        figures: dict[str, list[Cell]],
        notes: list[str],
    ) -> TableBlock:
        """Each column ends with the baseline's cell."""
        every = (*shown, self.result.baseline)
        columns: dict[str, Sequence[Cell]] = {
            "period": [*names, "baseline"],
            "rows": [Amount(each.rows) if each.rows else "no rows" for each in every],
            "labelled": [Amount(each.labelled) if each.rows else "" for each in every],
            **figures,
        }
        align = "<>>" + "<" * len(figures)
        if has_unanswered(self.result):
            rates = (each.answer_rate for each in every)
            columns["answered"] = ["" if x is None else Percentage(x) for x in rates]
            align += ">"
        columns["alarm"] = [_alarm(each) for each in every]
        if any(each.is_short for each in shown):
            notes = ["* A short period. With fewer rows, a larger fall can go unseen.", *notes]
        if hidden := self.result.periods[: -len(shown)]:
            alarmed = sum(bool(each.alarms) for each in hidden)
            more = f"{counted(len(hidden), 'earlier period')}, {alarmed or 'none'} with an alarm"
            notes = [*notes, self.display.more(more)]
        *rows, baseline = zip(*columns.values(), strict=True)
        return TableBlock(list(columns), rows, totals=[baseline], notes=notes, align=align + "<")

    def _overall(self, period: Period) -> TableBlock:
        baseline = self.result.baseline.measured
        names = dict.fromkeys(
            x for y in (period.measured, period.estimated) if y for x in y.overall
        )
        rows: list[list[Cell]] = [
            [
                title_of(name),
                _measured(figure_in(period.measured, name)),
                _estimated(figure_in(period.estimated, name)),
                _measured(figure_in(baseline, name)),
            ]
            for name in names
        ]
        return _without_empty(TableBlock(["figure", "measured", "estimated", "baseline"], rows))

    def _classes(self, period: Period, most: int | None, *, is_wide: bool = False) -> TableBlock:
        """The classes with an alarm come first, and then those whose share moved most."""
        before, alarmed = self.result.baseline, set(_alarmed_classes(period))

        def order(name: str) -> tuple[bool, float]:
            move = period.shares.get(name, 0) - before.shares.get(name, 0)
            return name not in alarmed, -abs(move)

        # Labels may show classes that the baseline never had.
        every = dict.fromkeys([*self.result.classes, *(period.measured or Figures({})).per_class])
        names = sorted(every, key=order)[:most]
        header, rows = ["class"], []
        named = [of.name for of in self._named if of.per_class]
        metrics = (named or ["recall", "precision"])[: None if is_wide or self.display.all else 1]
        header += (x for metric in metrics for x in (measure(metric).title, "baseline"))
        header += "predicted", "baseline", ""
        for name in names:
            row: list[Cell] = [ClassName(name)]
            for metric in metrics:
                cell = _one_figure(period, f"{metric}[{name}]")
                old = figure_in(before.measured, f"{metric}[{name}]")
                row += cell, Figure(old.value) if cell != "" and old is not None else ""
            row += (Percentage(each.shares.get(name, 0)) for each in (period, before))
            rows.append([*row, Judgement("alarm") if name in alarmed else ""])
        hidden = len(every) - len(names)
        notes = [self.display.more(counted(hidden, "more class", "more classes"))] if hidden else []
        notes += ["predicted is the class's share of the predictions."] if is_wide else []
        title = "" if is_wide else f"Classes in {shorten(period.name, 30)}"
        table = TableBlock(header, rows, title, notes=notes)
        return _without_empty(table.with_verdict_first() if is_wide else table)


def _alarmed_classes(period: Period) -> list[str]:
    """What labels show goes before what scores suggest."""
    measured = [each for each in period.alarms if each.code == "measured-worse" and each.classes]
    return list(dict.fromkeys(name for each in measured or period.alarms for name in each.classes))


def _alarm(period: Period) -> Cell:
    codes = {each.code for each in period.alarms}
    if not codes:
        return ""
    return Judgement("measured worse" if "measured-worse" in codes else "estimated worse")


def _notes(period: Period, *, is_named: bool = False) -> list[Finding]:
    opening = f"{shorten(period.name, 30)}: " if is_named else ""
    return [
        Finding(x.code, "note", x.classes, opening + sentence(x.text), "result")
        for x in period.notes
    ]


def _one_figure(period: Period, metric: str) -> Cell:
    """The measured figure, or else the estimated one."""
    measured, estimated = (figure_in(x, metric) for x in (period.measured, period.estimated))
    return _estimated(estimated) if measured is None else _measured(measured)


def _measured(figure: Estimate | None) -> Cell:
    return "" if figure is None else Figure.of(figure)


def _estimated(figure: Estimate | None) -> Cell:
    """A bare range, so that it is never taken for a measured figure."""
    if figure is None or figure.low != figure.low:
        return ""
    return f"est. {decimal(figure.low)} to {decimal(figure.high)}"


def _without_empty(table: TableBlock) -> TableBlock:
    others = (at for at in range(1, len(table.header)) if any(x[at] != "" for x in table.rows))
    return _with_columns(table, [0, *others])


def _with_columns(table: TableBlock, places: Sequence[int]) -> TableBlock:
    rows, totals = ([[x[at] for at in places] for x in some] for some in (table.rows, table.totals))
    header, align = [table.header[at] for at in places], "".join(table.sides[at] for at in places)
    return replace(table, header=header, rows=rows, totals=totals, align=align)
