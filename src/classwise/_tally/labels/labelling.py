"""From counts of spellings to classes: merge letter case, validate, order, match the scores."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from classwise._common.errors import InputError, option
from classwise._inputs.labels import Label, natural_order
from classwise._inputs.options import DESIGN_ROLES, Options, ScoreKind
from classwise._inputs.screening import decided_kind
from classwise._tally.counts.raw import Counts, RawCounts
from classwise._tally.labels.classes import Classes, declared_classes, ordered_classes
from classwise._tally.labels.extraction import EarlyReader, extracted_answers, extractor_of
from classwise._tally.labels.names import Names, distinct
from classwise._tally.labels.production import (
    positive_class,
    refuse_abstaining_class,
    refuse_clashes,
    refuse_more_than_two,
)
from classwise._tally.labels.refusals import (
    Places,
    refuse_bad_rows,
    refuse_faint_weights,
    refuse_fractions,
    refuse_joined_labels,
    refuse_mixed_types,
)
from classwise._tally.labels.score_classes import ScoreClasses
from classwise._tally.labels.set_classes import set_classes


@dataclass(frozen=True)
class Labelling:
    classes: Classes
    # The class code of each spelling, the group code of each group and so on, by part.
    codes: Mapping[str, Mapping[Label | None, int]]
    # The class code of each score column, in which a class may repeat after a rename.
    columns: tuple[int, ...] = ()
    kind: ScoreKind = "raw"
    # Spellings that were read as an actual label which differs only in letter case.
    merged: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    is_order_guessed: bool = False
    # The code of the positive class, where one is named or a threshold implies it.
    positive: int | None = None
    # Under `extract`, what each answer that is no class was read as, if anything.
    extracted: Mapping[Label, str | None] = field(default_factory=dict)
    is_score_class_guessed: bool = False


def label(raw_counts: RawCounts, options: Options, places: Places) -> Labelling:
    counts, origin = raw_counts.counts, places.origin
    if raw_counts.screening.of("empty") and origin.sets is None:
        # Empty cells are valid in multi-label data, so first check whether that is the real cause.
        truths = distinct(counts.labels["truth"])
        refuse_joined_labels(
            truths, {}, places, is_declared=bool(options.classes or raw_counts.order)
        )
    refuse_bad_rows(raw_counts.screening, options, places)
    if not len(counts.cells) and raw_counts.screening.of("unlabelled in"):
        raise InputError(f"{origin.located('truth')} is empty, so no row is labelled yet.")
    if not len(counts.cells):
        were_any = any(each.left_out for each in raw_counts.screening.found.values())
        why = " once the ignored, empty and zero-weight ones are left out"
        raise InputError(f"{origin.name or 'The input'} has no rows{why * were_any}.")
    groups = distinct(counts.labels.get("by", ()))
    refuse_mixed_types({"by": groups}, places)
    refuse_faint_weights(float(counts.cells.weight.sum()), places)
    others = {role: _numbered(counts.labels.get(role, ())) for role in DESIGN_ROLES}
    others["by"] = _numbered(natural_order(groups))
    if origin.sets is not None:
        classes, of_sets, columns, kind, merged = set_classes(raw_counts, options, places)
        return Labelling(classes, {**of_sets, **others, "top": {}}, columns, kind, merged)
    actual, predicted = (distinct(counts.labels.get(x, ())) for x in ("truth", "pred"))
    refuse_mixed_types({"truth": actual, "pred": () if options.extracts else predicted}, places)
    names = Names(actual, predicted, options, textual=origin.textual)
    declared = declared_classes(options, raw_counts.order, names, places)
    answers = {answer: names.merged_case(answer) for answer in predicted}
    answers, extracted = extracted_answers(answers, distinct([*declared, *actual]), names, options)
    _refuse_other_tasks(counts, {} if options.extracts else answers, declared, places)

    refuse_clashes(options, has_scores=bool(raw_counts.width))
    refuse_more_than_two(distinct([*declared, *actual]), options)
    found: dict[str, Collection[Label]] = {
        f"some rows belong to it. Drop those with {option('ignore')}.": actual,
        f"it is declared. Take it out of {option('classes')}.": declared * bool(options.classes),
    }
    refuse_abstaining_class(found, options, textual=origin.textual)

    scored = ScoreClasses(raw_counts, names, declared, origin, options)
    refuse_more_than_two(distinct([*declared, *actual, *scored.labels]), options)
    scoring = f"it has a score column. Name the other columns in {option('scores')}."
    refuse_abstaining_class({scoring: scored.labels}, options, textual=origin.textual)
    kind = options.score_kind or decided_kind(raw_counts.screening)
    scored.check_coverage(kind)
    labels = distinct([*actual, *answers.values(), *scored.labels])
    if len({*labels, *declared}) == 1:
        # Rows that are all negative still have a positive class.
        labels |= distinct([names.positive])
    classes = ordered_classes(labels, declared, options, names)
    code = {each: i for i, each in enumerate(classes.labels)}
    columns = tuple(code[each] for each in scored.labels)
    can_answer = kind != "raw" or raw_counts.width != 1
    codes: dict[str, Mapping[Label | None, int]] = {
        "truth": {each: code[each] for each in actual},
        "pred": {each: code[answer] for each, answer in answers.items()},
        "top": dict(enumerate(columns)) if can_answer else {},
        **others,
    }
    # The score of one class among several can only rank.
    kind = "raw" if len(columns) == 1 else kind
    cuts = options.threshold is not None
    positive = positive_class(classes, names.positive, columns, raw_counts.width, cuts)
    if positive is not None:
        refuse_more_than_two(distinct([*declared, *actual, classes.labels[positive]]), options)
    return Labelling(
        classes,
        codes,
        columns,
        kind,
        names.merged,
        scored.notes,
        scored.is_guessed,
        positive,
        extracted,
        scored.is_single_guessed,
    )


def early_reader(
    of_truth: RawCounts, examples: Iterable[Label | None], options: Options, places: Places
) -> EarlyReader:
    """An extractor for the classes in `of_truth`, the counts of a table's actual labels."""
    actual = distinct(of_truth.counts.labels["truth"])
    names = Names(actual, (), options, textual=places.origin.textual)
    classes = distinct([*declared_classes(options, of_truth.order, names, places), *actual])
    return EarlyReader(extractor_of(classes, names, options), classes, names, frozenset(examples))


def _refuse_other_tasks(
    counts: Counts, answers: Mapping[Label, Label], declared: Sequence[Label], places: Places
) -> None:
    """Refuse labels that look like scores, a regression or multi-label data."""
    actual = distinct(counts.labels["truth"])
    classes = {*actual, *declared}
    strays = [spelling for spelling, answer in answers.items() if answer not in classes]
    rows = counts.rows_by_label("pred") if strays else {}
    total = sum(rows.values())
    shares = {each: rows[each] / total for each in strays}
    refuse_fractions(actual, shares, places)
    refuse_joined_labels(actual, shares, places, is_declared=bool(declared))


def _numbered(labels: Iterable[Label | None]) -> dict[Label | None, int]:
    return {each: i for i, each in enumerate(labels)}
