"""A ranking: which models may be the best, then all of them in order."""

from collections.abc import Iterator
from dataclasses import replace
from math import isnan
from typing import TYPE_CHECKING

from classwise._common.words import counted, listed, sentence
from classwise._render.blocks import Block, Facts, Notices, Paragraph, TableBlock
from classwise._render.cells import Cell, Change, Figure, Judgement, legend
from classwise._render.csv_text import Record
from classwise._render.sections import Content, Section, Where
from classwise._render.tables import Footnotes
from classwise._render.views.base import ShownModel, View
from classwise._results.ranking import Leaderboard, RankedModel

if TYPE_CHECKING:
    from classwise._render.plots.panel import Panel

_MOST_SHOWN = 20


class RankingView(View[Leaderboard]):
    title = "Ranking"

    def sections(self) -> Iterator[Content]:
        ranking, findings = self.result, Notices(self.result.findings)
        facts, (warnings, notes) = Facts(_facts(ranking), "quiet"), findings.apart()
        yield Section(Where.PLAIN | Where.NOTEBOOK, facts)
        yield Paragraph(ranking.headline(), "strong")
        yield Section(~Where.PAGE, findings)
        yield Section(Where.TEXT | Where.NOTEBOOK, self._leaders)
        yield Section(
            Where.PAGE,
            warnings,
            lambda: _table(ranking, list(ranking.models)).with_verdict_first(),
            notes,
            facts,
        )

    def caption(self) -> list[str]:
        return [legend(self.result.level)]

    def records(self) -> Iterator[Record]:
        for each in self.result.document()["models"]:
            behind = each["behind"]
            yield (
                {"model": each["name"], "metric": self.result.metric}
                | {key: each[key] for key in ("value", "low", "high", "sd")}
                | {"behind": behind["value"], "behind_low": behind["low"]}
                | {"behind_high": behind["high"]}
                | {key: each[key] for key in ("may_be_best", "beaten_by", "note")}
            )

    def heading(self) -> str:
        return f"{counted(len(self.result.models), 'model')} by {self.result.title}"

    def models(self) -> list[ShownModel]:
        # A name keeps the folders that tell it apart.
        names = {each.name for each in self.result.models}

        def shown(model: RankedModel) -> ShownModel:
            is_name = model.settings.source in names
            return ShownModel(replace(model.settings, source=None) if is_name else model.settings)

        return list(map(shown, self.result.models))

    def panels(self) -> Iterator["Panel"]:
        from classwise._render.plots.ranking import standings

        yield standings(self.result)

    def _leaders(self) -> list[Block]:
        ranking = self.result
        shown = [
            each
            for at, each in enumerate(ranking.models)
            if at < _MOST_SHOWN or each.may_be_best or self.display.all
        ]
        hidden = len(ranking.models) - len(shown)
        more = self.display.more(f"the other {counted(hidden, 'model')}") if hidden else ""
        return [_table(ranking, shown), Paragraph(more, "quiet")]


def _facts(ranking: Leaderboard) -> list[str]:
    sizes = sorted(each.rows for each in ranking.models)
    rows = (f"{sizes[0]:,} to " if sizes[0] != sizes[-1] else "") + counted(sizes[-1], "row")
    facts = [f"{counted(len(sizes), 'model')}, {rows}"]
    runs = sorted(each.settings.runs or 1 for each in ranking.models)
    if runs[-1] > 1:
        facts.append(f"means over {f'{runs[0]} to ' * (runs[0] != runs[-1])}{runs[-1]} runs")
    for role, word in (("truth", "actual"), ("pred", "predicted"), ("id", "paired by")):
        column, *others = {getattr(each.settings, role) for each in ranking.models}
        if column and not others and (role != "id" or ranking.is_paired):
            facts.append(f"{word}{':' * (role != 'id')} {column}")
    return [
        *facts,
        *(["unpaired"] if not ranking.is_paired else []),
        legend(ranking.level),
    ]


def _table(ranking: Leaderboard, shown: list[RankedModel]) -> TableBlock:
    footnotes, leader = Footnotes(), ranking.models[0]
    rows: list[list[Cell]] = [
        [
            each.name,
            replace(
                Figure.of(each),
                is_marked=footnotes.add(each.note, ranking.measure.title, each.name),
            ),
            Change.of(each.behind) if each is not leader and each.is_defined else "",
            Judgement("yes" if each.may_be_best else "no" if each.is_defined else ""),
        ]
        for each in shown
    ]
    notes = [*footnotes.lines()]
    if sum(each.is_defined for each in ranking.models) > 1:
        notes.append(
            "A model is ruled out when another beats it in a one-sided test, corrected for all "
            "its rivals. The intervals are not corrected."
        )
    if untested := [x.name for x in shown[1:] if x.may_be_best and isnan(x.behind.p)]:
        notes.append(f"Not ruled out, as the difference cannot be tested: {listed(untested, 4)}.")
    if close := [x for x in shown if x.beaten_by not in (None, leader.name)]:
        beaten = [f"{each.name} by {each.beaten_by}" for each in close]
        notes.append(f"Ruled out by a model other than the leader: {listed(beaten, 4)}.")
    header = ["model", ranking.measure.title, "against the leader", "may be best"]
    title = f"{sentence(ranking.title)}, best first ({ranking.measure.metric.better} is better)"
    return TableBlock(header, rows, title, notes=notes, align="<<<<")
