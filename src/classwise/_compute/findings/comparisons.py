"""Findings about several models: a candidate against its baseline, or a ranking."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from classwise._common.errors import option
from classwise._common.words import amount, counted, from_to, listed, percent, quoted, sentence
from classwise._compute.findings.runs import (
    about_compared_runs,
    about_ranked_runs,
    few_runs,
    first_run,
)
from classwise._inference.design import SamplingDesign
from classwise._inference.significance import independence_p
from classwise._metrics.catalogue import measure
from classwise._results.comparison import (
    PairComparison,
    changed_classes,
    group_figures,
    worse_groups,
)
from classwise._results.figures import Finding, Severity, for_models, in_order, unaccepted
from classwise._results.naming import all_named, class_mixes, named, names_of, on_average
from classwise._results.ranking import Leaderboard
from classwise._results.report import Report
from classwise._results.verdicts import hidden_losses, summary

# A change in class mix is reported from this total variation distance up.
_MIX_MOVED = 0.02
# A ranking rewords these findings of its pairwise comparisons.
_PAIRING = {
    "paired-by-position": "The rows are paired by position, since not all the models have ids.",
    "rows-left-out": "The models do not all have the same rows. Each figure is on the model's own "
    "rows, and each difference on those that it shares with the leader.",
    "class-mix-changed": "The models' rows differ in their mix of classes, which alone can change "
    "the order.",
}
_Sides = Sequence[tuple[str, Report]]


def comparison_findings(
    comparison: PairComparison,
    originals: Sequence[Report],
    *,
    by_position: bool = False,
    offers_runs: bool = True,
    regrouped: Sequence[str] = (),
) -> tuple[Finding, ...]:
    """`originals` are the two reports as they were before they were compared."""
    checks = (_lost, _hidden, _fallen, _groups, _strays, _unanswered, _same_scores)
    found = [finding for check in checks for finding in check(comparison)]
    sides = list(zip((comparison.baseline_name, comparison.name), originals, strict=False))
    found += (
        _pairing(comparison, sides, by_position) if comparison.is_paired else _class_mix(comparison)
    )
    found += [*_regrouped(comparison, regrouped), *_interval_findings(comparison, sides)]
    if offers_runs:
        is_settled = comparison.is_paired and summary(comparison).outcome not in ("same", "unclear")
        found += about_compared_runs(sides, has_verdict=is_settled)
    return in_order([*about_inputs(sides), *found])


def _interval_findings(comparison: PairComparison, sides: _Sides) -> Iterator[Finding]:
    if comparison.is_paired:
        # Pairing may have left out rows, or given one side the other's clusters.
        sides = (
            (comparison.baseline_name, comparison.baseline),
            (comparison.name, comparison.candidate),
        )
    # The runs of a recipe share their sampling, so the first run represents them all.
    by_side = [(name, first_run(each).interval_findings) for name, each in sides]
    for finding in dict.fromkeys(x for _, found in by_side for x in found):
        first, *others = (name for name, found in by_side if finding in found)
        yield finding if others else for_models(finding, [first])


def _same_scores(comparison: PairComparison) -> Iterator[Finding]:
    """Warn if two prediction columns of one table were both evaluated with the same scores."""
    old, new = comparison.baseline, comparison.candidate
    preds, scores = {old.settings.pred, new.settings.pred} - {None}, old.settings.scores
    shown = [of for of in comparison.selection.all if of.metric.needs != "labels"]
    may_share = len(preds) == 2 and shown and scores and scores == new.settings.scores
    if may_share and old.values(shown[0]).value[0] == new.values(shown[0]).value[0]:
        text = (
            f"Both models were given the scores in {listed([*map(quoted, scores)], 3)}, so figures "
            "from scores cannot differ, and may describe only one model."
        )
        yield Finding("misread-scores", "warning", (), text, "input")


def only_counts(have_rows: Sequence[bool]) -> Iterator[Finding]:
    # Name each side by its role: a saved report is named after its predictions, which have rows.
    parts = zip(("the baseline", "the candidate"), have_rows, strict=True)
    if without := [part for part, has_rows in parts if not has_rows]:
        text = (
            f"The comparison is unpaired, since {listed(without)} "
            f"{'have' if without[1:] else 'has'} only counts. Predictions on the same rows "
            "would detect smaller changes."
        )
        yield Finding("only-counts", "note", (), text)


def _class_mix(comparison: PairComparison) -> Iterator[Finding]:
    sides = comparison.baseline, comparison.candidate
    if (shares := class_mixes(comparison)) is None:
        text = "Figures on different multi-label rows also move with how common each label is."
        yield Finding("different-rows", "note", (), text)
        return
    before, after = shares
    (one_sided,) = ((before > 0) != (after > 0)).nonzero()
    code, moved = int(np.abs(after - before).argmax()), np.abs(after - before).sum() / 2
    p = independence_p(shares * np.array([[_independent_rows(x, code)] for x in sides]))
    if not (len(one_sided) or (p < 1 - comparison.level and moved >= _MIX_MOVED)):
        return
    text = (
        f"The class mix changed: {named(comparison.classes, code)} went from "
        f"{percent(before[code])} to {percent(after[code])} of the rows."
    )
    if len(one_sided):
        text += f" Only one side has rows of {all_named(comparison.classes, one_sided)}."
    if comparison.selection.has_answers:
        of = measure("cost" if comparison.selection.has_costs else "accuracy")
        at_mix = comparison.at_same_mix(of)
        text += (
            f" The verdict uses the baseline's mix"
            f"{' of the other classes' if len(one_sided) else ''}, where {of.title} goes "
            f"{from_to(at_mix.baseline, at_mix.candidate)} "
            f"({comparison.candidate.estimate(of):.3f} as measured)."
        )
        if "with_new_classes" in comparison.hidden_changes:
            text += " It also tests the rows of new classes."
    codes = dict.fromkeys([code, *one_sided.tolist()])
    yield Finding("class-mix-changed", "warning", names_of(comparison.classes, codes), text)


def _independent_rows(report: Report, code: int) -> float:
    """Return Kish's effective size for a class's share, with Rao and Scott's (1981) correction."""
    design = SamplingDesign(report.confusion.cells)
    effect = design.design_effect((report.confusion.actual == code).astype(float))
    return design.simple.effective_size / effect


def _lost(comparison: PairComparison) -> Iterator[Finding]:
    codes, before = comparison.lost_classes(), comparison.baseline.confusion.row_counts
    if len(codes) and not comparison.is_cheaper:
        text = (
            f"{all_named(comparison.classes, codes)} {'is' if len(codes) == 1 else 'are'} no "
            f"longer predicted. The baseline found {amount(before.tp[codes].sum())} of "
            f"{amount(before.support[codes].sum())}{on_average(comparison.baseline)}."
        )
        yield Finding("never-predicted", "warning", names_of(comparison.classes, codes), text)


def _hidden(comparison: PairComparison) -> Iterator[Finding]:
    places = {"": comparison} | {f"in {quoted(x)}, ": each for x, each in comparison.groups.items()}
    said = set()
    for place, part in places.items():
        for each in hidden_losses(part):
            if each.is_clear and each.code not in said:
                said.add(each.code)
                yield Finding(each.code, "warning", (), sentence(f"{place}{each.text}."))


def _fallen(comparison: PairComparison) -> Iterator[Finding]:
    codes = changed_classes(comparison, "worse")
    if codes and not comparison.is_cheaper:
        changes = ((code, comparison.difference("recall", code)) for code in codes)
        falls = [
            f"{named(comparison.classes, code)} ({from_to(change.baseline, change.candidate, 2)})"
            for code, change in changes
        ]
        text = f"Recall fell by more than chance explains for {listed(falls, 4)}."
        yield Finding("class-worse", "warning", names_of(comparison.classes, codes), text)


def _groups(comparison: PairComparison) -> Iterator[Finding]:
    if comparison.groups and (worse := worse_groups(comparison, group_figures(comparison))):
        falls = [
            f"{quoted(name)} ({title} {from_to(change.baseline, change.candidate)})"
            for name, (title, change) in worse.items()
        ]
        text = (
            f"{comparison.name} is worse in {listed(falls, 4)}, by more than chance explains among "
            f"{counted(len(comparison.groups), 'group')}."
        )
        yield Finding("group-worse", "warning", (), text)
    sides = comparison.baseline.groups, comparison.candidate.groups
    if one_sided := sorted({*sides[0], *sides[1]} - comparison.groups.keys()):
        text = (
            f"Only one side has the {'groups' if one_sided[1:] else 'group'} "
            f"{listed([*map(quoted, one_sided)], 4)}, so nothing is tested there. Evaluate both "
            f"with the same {option('by')}, and give any {option('bins')} as edges."
        )
        yield Finding("groups-unmatched", "warning", (), text)


def _regrouped(comparison: PairComparison, old_groups: Sequence[str]) -> Iterator[Finding]:
    if old_groups:
        groups = listed([*map(quoted, old_groups)], 4)
        text = (
            f"The baseline's rows in {groups} are absent or grouped differently in the candidate, "
            "so both groupings are compared."
        )
        yield Finding("groups-differ", "warning", (), text)


def _strays(comparison: PairComparison) -> Iterator[Finding]:
    before, after = (
        comparison.baseline.confusion.row_counts,
        comparison.candidate.confusion.row_counts,
    )
    has_rows = before.support + after.support > 0
    (codes,) = (~has_rows & (before.predicted + after.predicted > 0)).nonzero()
    if len(codes):
        were, are = before.predicted[codes].sum(), after.predicted[codes].sum()
        text = (
            f"Answers that are not a class, such as {quoted(comparison.classes.names[codes[0]])}, "
            f"{_went(comparison, were, are)}. They count as misses."
        )
        has_grown = are / after.total > were / before.total
        severity: Severity = "warning" if has_grown else "note"
        yield Finding("only-predicted", severity, names_of(comparison.classes, codes), text)


def _unanswered(comparison: PairComparison) -> Iterator[Finding]:
    def count(report: Report) -> float:
        confusion = report.confusion
        return round(float(confusion.cells.rows[confusion.is_unanswered].sum()), 3)

    were, are = count(comparison.baseline), count(comparison.candidate)
    selection = comparison.selection
    if (were or are) and selection.has_answers:
        text = f"Rows without an answer {_went(comparison, were, are)}. They count as misses."
        # Deliberate abstention has its own metrics, so it gets no warning here.
        has_grown = not selection.answering and (
            are / comparison.candidate.rows > were / comparison.baseline.rows
        )
        yield Finding("missing-answers", "warning" if has_grown else "note", (), text)


def _went(comparison: PairComparison, were: float, are: float) -> str:
    sides = comparison.baseline, comparison.candidate
    old, new = ("" if comparison.is_paired else f" of {side.rows:,}" for side in sides)
    old, new = amount(were) + old, amount(are) + new
    return (f"stayed at {new}" if old == new else f"went from {old} to {new}") + on_average(*sides)


def _pairing(comparison: PairComparison, sides: _Sides, by_position: bool) -> Iterator[Finding]:
    if by_position:
        text = "The rows are paired by position."
        advice = f"To pair them by id, pass {option('id', 'NAME')}."
        yield Finding("paired-by-position", "note", (), text, advice=advice)
    dropped = [
        f"{counted(original.rows - comparison.rows, 'row')} of {name}"
        for name, original in sides
        if original.rows > comparison.rows
    ]
    if dropped:
        text = f"Left out {listed(dropped)}, which the other model lacks or left out."
        yield Finding("rows-left-out", "warning", (), text)


def about_inputs(sides: _Sides) -> Iterator[Finding]:
    """Yield each side's findings about its input. A finding that both have is given once."""
    seen: dict[Finding, list[str]] = {}
    for name, original in sides:
        for finding in original.about_input:
            if finding.code != "missing-answers":
                seen.setdefault(finding, []).append(name)
    # The command's options serve every file, and may be meant for just one.
    unused = Counter(each.option for each in seen if each.code == "unused-option")
    for finding, names in seen.items():
        if len(names) > 1:
            yield finding
        elif finding.code != "unused-option" or unused[finding.option] > 1:
            yield for_models(finding, names)


def about_pairing(pair: PairComparison) -> Iterator[Finding]:
    originals = pair.pairing.originals if pair.pairing else ()
    ours, theirs = (each.settings for each in originals or (pair.baseline, pair.candidate))
    # Columns of one table are on the same rows.
    is_one_table = ours.source == theirs.source and ours.pred != theirs.pred
    if pair.pairing is None:
        found: Iterable[Finding] = pair.findings
    else:
        # The other findings need tests that a ranking does not.
        sides = zip((pair.baseline_name, pair.name), originals, strict=False)
        found = _pairing(pair, [*sides], pair.pairing.paired.by_position)
    for each in found:
        is_moot = each.code == "paired-by-position" and is_one_table
        if each.code in _PAIRING and not is_moot and each not in pair.about_input:
            yield Finding(each.code, each.severity, (), _PAIRING[each.code], each.category)


def about_absent_rows(
    names: Sequence[str], reports: Sequence[Report], judged: Sequence[Report]
) -> Iterator[Finding]:
    """`judged` are the same reports, with each absent row added as a miss."""
    sides = zip(names, reports, judged, strict=True)
    if lacking := [f"{new.rows - x.rows:,} for {name}" for name, x, new in sides if new is not x]:
        text = f"Rows that a model lacks count as its misses: {listed(lacking, 4)}."
        if len({each.rows for each in judged}) > 1:
            text += " No model has all the rows, so the figures are still not on the same ones."
        yield Finding("missing-answers", "warning", (), text)


def ranking_findings(
    ranking: Leaderboard,
    names: Sequence[str],
    reports: Sequence[Report],
    pairing: Iterable[Finding],
) -> tuple[Finding, ...]:
    owners: dict[Finding, list[str]] = {}
    for name, report in zip(names, reports, strict=True):
        for each in (*report.about_input, *few_runs(report)):
            owners.setdefault(each, []).append(name)
    found = [
        each if len(own) == len(names) else for_models(each, own) for each, own in owners.items()
    ]
    found += dict.fromkeys(pairing)
    if lacking := [each.name for each in ranking.models if not each.is_defined]:
        text = f"Ranked last and not tested, as the figure is undefined: {listed(lacking, 4)}."
        found.append(Finding("undefined-figure", "warning", (), text))
    if ranking.is_paired and not all(x.may_be_best for x in ranking.models if x.is_defined):
        found += about_ranked_runs(names, reports)
    if len(names) == 1:
        text = f"If a column says which model a row belongs to, name it with {option('model')}."
        found.append(Finding("input", "note", (), f"There is only one model to rank. {text}"))
    return unaccepted(in_order(found), *(each.settings for each in reports))
