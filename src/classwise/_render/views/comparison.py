"""A comparison: the verdict in words, then each change."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import starmap
from typing import TYPE_CHECKING

from classwise._common.words import amount, counted, listed, sentence, shorten, shorten_apart
from classwise._metrics.catalogue import measure
from classwise._metrics.registry import Measure
from classwise._render.blocks import Block, Display, Facts, Notices, Paragraph, TableBlock, Tone
from classwise._render.cells import Amount, Cell, Change, Judgement, decimal
from classwise._render.csv_text import Record, figure_records, recipe_fields
from classwise._render.html.parts import Folded, PagePart, Tile, Tiles, page_cell, page_cells
from classwise._render.sections import Content, Heading, Section, Where
from classwise._render.tables import (
    brief_measures,
    description,
    interval_legend,
    recipe_name,
    runs_note,
)
from classwise._render.views.base import ShownModel, View
from classwise._render.views.changes import (
    SIDES,
    broken_rows,
    broken_table,
    change_tables,
    fixed_and_broken,
    groups_table,
    main_tables,
    overall_table,
    page_changes,
)
from classwise._render.views.report import ReportView
from classwise._results.comparison import Comparisons, PairComparison
from classwise._results.documents import Document
from classwise._results.figures import Difference, Finding, for_models
from classwise._results.naming import at_mix, on_average
from classwise._results.report import Report
from classwise._results.selection import figure_title
from classwise._results.verdicts import Summary, summary, who_gained

if TYPE_CHECKING:
    from classwise._render.plots.panel import Panel

_TONES: dict[str, Tone] = {"better": "good", "same": "good", "worse": "bad"}
_CANDIDATES_PLOTTED = 8
_WARNINGS_SHOWN = 3
_HOW_ANSWERED = ("predictions remade", "predicted: ")


class ComparisonView(View[Comparisons]):
    title = "Comparison"

    def sections(self) -> Iterator[Content]:
        first, *others = self.result.comparisons
        yield self._opening_of_several if others else self._opening(first)
        yield self.details
        hidden = "each candidate's metrics and classes" if others else "more metrics and confusions"
        more = self.display.more(hidden)
        facts = pairing_facts(first, self.display)
        yield Section(Where.PLAIN, method_note(first))
        yield Section(Where.TERMINAL, replace(facts, items=[*facts.items, more.rstrip(".")]))
        yield Section(Where.TERMINAL_ALL | Where.PICTURE, facts)

    def details(self) -> Iterator[Content]:
        """Yield the evidence that follows the verdict. A check's page ends with it too."""
        (best, *others), display = self.result.ranked(), self.display
        if others:
            yield Section(Where.PAGE, starmap(self._candidate, enumerate((best, *others), 1)))
        else:
            yield Heading("Changes", "What changed", self._whose(best))
            yield Section(Where.TERMINAL, main_tables(best, display))
            yield Section(Where.TERMINAL_ALL | Where.NOTEBOOK, lambda: change_tables(best, display))
            yield Section(Where.PLAIN, broken_rows(best, display))
            yield Section(Where.PAGE, lambda: page_changes(best, display), self._broken(best))
        whose = f"Candidate: {_short(best, display)[best.name]}, on its own"
        yield Section(Where.PAGE, ReportView(best.candidate, display).details(whose))

    def main_table(self) -> TableBlock:
        first, *others = self.result.comparisons
        return (
            _ranking_table(self.result, self.display)
            if others
            else overall_table(first, self.display)
        )

    def caption(self) -> list[str]:
        return [*map(sentence, method_facts(self.result.comparisons[0]))]

    def records(self) -> Iterator[Record]:
        for entry in self.result.document()["comparisons"]:
            groups = entry.get("groups", {})
            for name, own in ((None, entry), *groups.items()):
                yield from (({"group": name} if groups else {}) | x for x in change_records(own))

    def heading(self) -> str:
        first, *others = self.result.comparisons
        names = _short(first, self.display)

        def side(role: str, name: str) -> str:
            # A label stays on the line of its name.
            return role if name == f"the {role.lower()}" else f"{role}:\xa0{names[name]}"

        after = f"{len(others) + 1} candidates" if others else side("Candidate", first.name)
        return f"{side('Baseline', first.baseline_name)} →\xa0{after}"

    def tab(self) -> str:
        best, *others = self.result.ranked()
        place = "tied for best" if self._tied else "the best"
        new = f"{best.name}, {place} of {len(others) + 1}," if others else best.name
        return f"{sentence(summary(best).outcome)}: {new} against {best.baseline_name}"

    def subject(self) -> Report:
        return self.result.ranked()[0].candidate

    def models(self) -> list[ShownModel]:
        first = self.result.comparisons[0]
        models = [ShownModel(first.baseline.settings, first.baseline_name, "baseline")]
        for at, each in enumerate(first.rivals, 1):
            role = f"candidate {at}" if len(first.rivals) > 1 else "candidate"
            models.append(ShownModel(each.candidate.settings, each.name, role))
        return models

    def panels(self) -> Iterator["Panel"]:
        from classwise._render.plots import changes, dots

        for each in self.result.ranked()[:_CANDIDATES_PLOTTED]:
            yield changes.overall_changes(each, self.display)
            yield changes.changes(each, self.display, each.selection.leading("recall"))
            yield from dots.table_panels([*groups_table(each, self.display)])

    def _opening(self, of: PairComparison) -> Iterator[Content]:
        yield Section(Where.BRIEF, _in_brief(of))
        yield Section(Where.PLAIN, lambda: _verdict_blocks(of, self.display))
        yield Section(Where.HTML, lambda: _answer(of), self._facts(of))

    def _opening_of_several(self) -> Iterator[Content]:
        best, *_ = ranked = self.result.ranked()
        yield Section(Where.BRIEF, map(_in_brief, ranked))
        yield Section(Where.PLAIN | Where.NOTEBOOK, self._each_verdict)
        yield Section(Where.PAGE, self._lead, self._facts(best))

    @property
    def _tied(self) -> Sequence[str]:
        """The candidates that may be the best, if there are several."""
        ranking = self.result.ranking
        return ranking.may_be_best if ranking and len(ranking.may_be_best) > 1 else ()

    def _lead(self) -> Iterator[Content]:
        """A tie for the lead goes in the banner, which would otherwise name one winner."""
        ranked, table = self.result.ranked(), _ranking_table(self.result, self.display)
        banner, names = verdict_line(summary(ranked[0])), _short(ranked[0], self.display)
        if tied := [names[each] for each in self._tied if each != ranked[0].name]:
            tie = f"It is not the clear winner: {listed(tied, 4)} may be as good."
            banner = replace(banner, text=f"{banner.text} {tie}")
        yield banner, _warnings_of_each(ranked)
        yield table.with_verdict_first()

    def _each_verdict(self) -> Iterator[Content]:
        display, said = self.display, set[Finding]()
        yield Section(Where.NOTEBOOK, self._facts(self.result.comparisons[0]))
        yield _ranking_table(self.result, self.display)
        for each in self.result.ranked():
            yield _verdict_blocks(each, display, said)
            yield Section(Where.TERMINAL_ALL, partial(change_tables, each, display))
        more = display.more("each candidate's metrics and classes")
        yield Section(Where.NOTEBOOK, Paragraph(more, "quiet"))

    def _facts(self, of: PairComparison) -> Iterator[Block]:
        yield from (pairing_facts(of, self.display), method_note(of))

    def _broken(self, of: PairComparison) -> Iterator[Content]:
        if rows := [*broken_table(of, self.display)]:
            yield Heading("Broken rows", "The rows that broke", self._whose(of))
        yield broken_rows(of, self.display), rows

    def _candidate(self, place: int, of: PairComparison) -> Iterator[Content]:
        menu, title = (_short(of, self.display, length)[of.name] for length in (30, 60))
        yield Heading(menu, title, self._whose(of), f"candidate-{place}")
        yield _answer(of), Folded(f"What {of.name} changed", page_changes(of, self.display))

    def _whose(self, of: PairComparison) -> str:
        new, old = map(_short(of, self.display).get, (of.name, of.baseline_name))
        return f"Baseline: {old} · Candidate: {new}"


def _short(of: PairComparison, display: Display, length: int = 40) -> dict[str, str]:
    """Map the name of each model in the comparison to a short one that no other has."""
    names = list(dict.fromkeys([of.baseline_name, *(each.name for each in of.rivals)]))
    short = shorten_apart([*map(display.short_paths, names)], length)
    return dict(zip(names, short, strict=True))


def _in_brief(of: PairComparison) -> Iterator[Block]:
    changes = _leading_changes(of, brief_measures(of.selection))
    figures = [
        f"{sentence(title)} {_from_to(moved)}: {Change.of(moved)}"
        for title, moved in changes.items()
    ]
    sides = {"baseline": of.baseline, "candidate": of.candidate}
    recipes = [f"{role}: {recipe_name(x) or 'one run'}" for role, x in sides.items()]
    yield verdict_line(summary(of))
    yield Facts([*figures, *(recipes if of.is_of_recipes else ()), *method_facts(of)])
    yield Notices(of.findings)


def _unsaid_losses(comparison: PairComparison, said: Summary) -> str:
    """Name the classes that paid for a bad verdict, unless a warning does."""
    is_named = any(each.code in ("never-predicted", "class-worse") for each in comparison.findings)
    return who_gained(comparison)[0] if said.outcome in ("worse", "mixed") and not is_named else ""


def _answer(comparison: PairComparison) -> list[PagePart]:
    """Put any losses above the figures, as warnings or else as a sentence."""
    said, (warnings, notes) = summary(comparison), Notices(comparison.findings).apart()
    losses, lists = _unsaid_losses(comparison, said), who_gained(comparison)
    return [
        verdict_line(said),
        warnings,
        Paragraph(losses),
        _tiles(comparison),
        Paragraph(" ".join(each for each in said.sentences if each not in lists)),
        notes,
    ]


def _warnings_of_each(candidates: Sequence[PairComparison]) -> Iterator[PagePart]:
    """Show the candidates' first few warnings, and fold the others under their count."""
    names: dict[Finding, list[str]] = {}
    for each in candidates:
        for finding in each.findings:
            if finding.severity == "warning":
                names.setdefault(finding, []).append(each.name)
    warnings = [for_models(each, whose, 5) for each, whose in names.items()]
    yield Notices(warnings[:_WARNINGS_SHOWN])
    if others := warnings[_WARNINGS_SHOWN:]:
        yield Folded(counted(len(others), "more warning"), [Notices(others)])


def change_records(entry: Document) -> Iterator[Record]:
    leading = {"model": entry["candidate"]["name"]}
    method = {} if entry.get("paired", True) else {"paired": False}
    method |= {key: entry[key] for key in ("tolerance",) if key in entry}
    for side in ("baseline", "candidate"):
        method |= recipe_fields(entry[side]["settings"], f"{side}_")
    restated = {
        f"{name}_at_baseline_mix": x for name, x in entry.get("at_baseline_mix", {}).items()
    }
    for record in figure_records(entry | {"overall": entry["overall"] | restated}, leading):
        yield record | method


def verdict_line(said: Summary) -> Paragraph:
    return Paragraph(said.headline, _TONES.get(said.outcome, "strong"))


def _leading_changes(
    comparison: PairComparison, measures: Sequence[Measure]
) -> dict[str, Difference]:
    """Key the changes by title. Headline figures are taken at the class mix of the verdict."""
    changes = {
        figure_title(of, code, comparison.classes) + at_mix(comparison, of): comparison.at_same_mix(
            of, code
        )
        for of, code in comparison.positive_figures
    }
    for each in measures:
        words = at_mix(comparison, each) if each in comparison.selection.headline else ""
        change = comparison.at_same_mix if words else comparison.difference
        changes[each.title + words] = change(each)
    return changes


def _verdict_blocks(
    comparison: PairComparison, display: Display, noted: set[Finding] | None = None
) -> list[Block]:
    """`noted` gathers the notes that several candidates share, which are given once."""
    said, noted = summary(comparison), set() if noted is None else noted
    findings = [each for each in comparison.findings if each not in noted]
    noted.update(each for each in findings if each.code in ("one-run", "paired-by-position"))
    sentences = list(said.sentences)
    if not display.all:
        lists = set(who_gained(comparison)) - {_unsaid_losses(comparison, said)}
        sentences = [each for each in sentences if each not in lists]
        if comparison.selection.has_answers and (comparison.fixed or comparison.broken):
            sentences.append(f"In all: {fixed_and_broken(comparison)}.")
    return [verdict_line(said), Paragraph(" ".join(sentences)), Notices(findings)]


def _ranking_table(compared: Comparisons, display: Display) -> TableBlock:
    first, ranking = compared.comparisons[0], compared.ranking
    figures = first.positive_figures or first.leading[::-1]
    rows: list[list[Cell]] = [
        [
            each.name,
            *(
                Change.of(each.at_same_mix(of, _code_in(each, first, of, code)))
                for of, code in figures
            ),
            Judgement(summary(each).outcome),
        ]
        for each in compared.ranked()
    ]
    baseline = _short(first, display)[first.baseline_name]
    by = "macro F1" if ranking is None else ranking.title
    notes = [f"Verdicts are corrected for trying {len(rows)} candidates; the intervals are not."]
    if any(at_mix(each, of) for each in compared.comparisons for of, _ in figures):
        notes.append("The changes are at the baseline's class mix.")
    if ranking is not None and ranking.may_be_best:
        notes.insert(0, ranking.headline("candidate"))
    return TableBlock(
        ["candidate", *(f"change in {of.title}" for of, _ in figures), "verdict"],
        rows,
        f"{len(rows)} candidates against {baseline}, best first by {by}",
        notes=notes,
        align="<" * (len(figures) + 2),
    )


def _code_in(own: PairComparison, first: PairComparison, of: Measure, code: int) -> int:
    """A candidate's stray labels can shift the codes of the classes."""
    return own.classes.code(first.classes.names[code]) if of.per_class else 0


def _from_to(moved: Difference) -> str:
    return f"from {decimal(moved.baseline)} to {decimal(moved.candidate)}"


def _tiles(comparison: PairComparison) -> Tiles:
    changes = _leading_changes(comparison, comparison.selection.headline)
    cells = page_cells([Change.of(each) for each in changes.values()])
    tiles = [
        Tile(
            sentence(title),
            cell,
            tone=Judgement(moved.verdict).tone,
            steps=[*zip(SIDES, map(decimal, (moved.baseline, moved.candidate)), strict=True)],
            label="change",
            verdict=moved.verdict,
        )
        for (title, moved), cell in zip(changes.items(), cells, strict=True)
    ]
    if not comparison.positive_figures:
        tiles.sort(key=lambda each: each.verdict != "worse")
    if comparison.selection.can_give(measure("accuracy")) and comparison.fixed is not None:
        title = f"Of {counted(comparison.rows, 'row')}"
        fixed, broken = page_cell(Amount(comparison.fixed)), amount(comparison.broken or 0)
        caption = "Broken rows turned wrong, and fixed rows right"
        caption += f"{on_average(comparison.baseline, comparison.candidate)}."
        tiles.append(Tile(title, fixed, caption, steps=[("broken", broken)], label="fixed"))
    return Tiles(tiles)


def pairing_facts(comparison: PairComparison, display: Display) -> Facts:
    """Say which models were compared, on which rows, and how."""
    sides = comparison.baseline, comparison.candidate
    before, after = (description(side, display) for side in sides)
    items = [*before, *(f"candidate's {item}" for item in after[1:] if item not in before)]
    if columns := _predicted_columns(comparison, display):
        others = [x for x in items if not x.removeprefix("candidate's ").startswith("predicted: ")]
        items = [*others[:2], *columns, *others[2:]]
    # Models that share a file are already named, as baseline and candidate.
    said = f"model: {comparison.baseline_name}", f"candidate's model: {comparison.name}"
    items = [each for each in items if each not in said]
    if sides[0].settings.rule or sides[0].settings.threshold is not None:
        # Without an owner, the baseline's rule or threshold would be taken for both sides'.
        own = [x for x in before if x.startswith(_HOW_ANSWERED) and x not in after]
        items = [f"baseline's {x}" if x in own else x for x in items]
    ids = [side.settings.id or "" for side in sides]
    if not comparison.is_paired:
        short = _short(comparison, display, 60)
        name = short[comparison.name] if len(comparison.rivals) > 1 else "candidate"
        items[:1] = f"baseline has {before[0]}", f"{name} has {after[0]}"
        items[2:2] = (
            f"{short[each.name]} has {description(each.candidate, display)[0]}"
            for each in comparison.rivals
            if each is not comparison
        )
    elif all(ids):
        items.append(f"paired by {shorten(display.short_paths(ids[0]))}")
    return Facts([*_model_names(comparison, display), *items, *method_facts(comparison)], "quiet")


def _model_names(comparison: PairComparison, display: Display) -> list[str]:
    names = comparison.baseline_name, *(each.name for each in comparison.rivals)
    if names == ("the baseline", "the candidate"):
        return []
    old, *new = map(_short(comparison, display, 60).__getitem__, names)
    return [f"baseline: {old}", f"candidate{'s' if new[1:] else ''}: {listed(new, 4)}"]


def method_note(comparison: PairComparison) -> Paragraph:
    """Explain any means over runs and pooled folds."""
    models = {comparison.baseline_name: comparison.baseline}
    models |= {each.name: each.candidate for each in comparison.rivals}
    return Paragraph(runs_note(models), "quiet")


def method_facts(comparison: PairComparison) -> list[str]:
    items = [] if comparison.is_paired else ["unpaired"]
    if items and any(each.code == "only-counts" for each in comparison.findings):
        items[0] += ", for want of rows to pair"
    items += [f"tolerance: {comparison.tolerance:g}"] if comparison.tolerance else []
    interval = interval_legend(comparison.level, comparison.baseline, comparison.candidate)
    return [*items, interval]


def _predicted_columns(comparison: PairComparison, display: Display) -> list[str]:
    """Which column is whose, where the models' columns have different names."""
    rivals = comparison.rivals
    models = [("baseline", comparison.baseline)]
    models += [(each.name if len(rivals) > 1 else "candidate", each.candidate) for each in rivals]
    columns = [(name, report.settings.pred or "") for name, report in models]
    if len({column for _, column in columns}) < 2 or not all(column for _, column in columns):
        return []
    return [
        f"{name}'s predicted: {shorten(display.short_paths(column))}" for name, column in columns
    ]
