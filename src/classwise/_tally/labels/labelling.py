"""From counts of spellings to classes: merge letter case, validate, order, match the scores."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from classwise._common.errors import InputError, option
from classwise._common.words import quoted, suggestion
from classwise._inputs.coding import too_many_labels
from classwise._inputs.labels import MOST_LABELS, Label, natural_order
from classwise._inputs.options import DESIGN_ROLES, Options, ScoreKind
from classwise._inputs.screening import decided_kind, is_abstention
from classwise._inputs.sets import LabelSets
from classwise._tally.counts.raw import Counts, RawCounts
from classwise._tally.labels.classes import Classes
from classwise._tally.labels.extraction import UNCLEAR, Extractor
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


# Unlike any label, so that a model cannot answer it.
_ABSTAINED: Any = object()


def label(raw_counts: RawCounts, options: Options, places: Places) -> Labelling:
    counts, origin = raw_counts.counts, places.origin
    if raw_counts.screening.of("empty") and origin.sets is None:
        # Among sets of labels an empty cell is no fault, so that is the cause to name.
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
        found_sets = _of_sets(raw_counts, options, places)
        return replace(found_sets, codes={**found_sets.codes, **others, "top": {}})
    actual, predicted = (distinct(counts.labels.get(x, ())) for x in ("truth", "pred"))
    refuse_mixed_types({"truth": actual, "pred": () if options.extracts else predicted}, places)
    names = Names(actual, predicted, options, textual=origin.textual)
    declared = _declared(options, raw_counts.order, names, places)
    answers = {answer: names.merged_case(answer) for answer in predicted}
    extracted = _extracted(answers, distinct([*declared, *actual]), names, options)
    answers |= {answer: UNCLEAR if found is None else found for answer, found in extracted.items()}
    # An answer that names the label for no answer is none.
    answers = {answer: found for answer, found in answers.items() if found is not _ABSTAINED}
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
    classes = _classes(labels, declared, options, names)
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
    found_in = {answer: answers.get(answer, options.abstain) for answer in extracted}
    return Labelling(
        classes,
        codes,
        columns,
        kind,
        names.merged,
        scored.notes,
        scored.is_guessed,
        positive,
        {x: None if extracted[x] is None else str(each) for x, each in found_in.items()},
    )


def _of_sets(raw_counts: RawCounts, options: Options, places: Places) -> Labelling:
    """For several labels a row. Both sides share the sets' codes, so equal ones are right."""
    reading, labels = places.origin.sets, raw_counts.counts.labels
    truths, answers = labels["truth"], labels["pred"]
    assert reading is not None
    assert isinstance(truths, LabelSets)
    assert isinstance(answers, LabelSets)
    actual, predicted = distinct(truths.members), distinct(answers.members)
    if len(actual | predicted) > MOST_LABELS:
        raise too_many_labels(places.origin.name or "The input", next(iter(actual | predicted)))
    refuse_mixed_types({"truth": actual, "pred": predicted}, places)
    names = Names(natural_order(actual), predicted, options, textual=places.origin.textual)
    declared = _declared(options, raw_counts.order, names, places)
    scored = [names.merged_case(names.renamed(x, predicted=True)) for x in reading.score_classes]
    if len(set(scored)) < len(scored):
        raise InputError(f"Under {option('multilabel', True)}, a class cannot have two scores.")
    if options.threshold is not None and not scored:
        raise InputError(
            f"{option('threshold')} has no scores to cut. Name them with {option('scores')}."
        )
    kind = options.score_kind or decided_kind(raw_counts.screening)
    is_stated = isinstance(options.threshold, float) or len(options.threshold or ()) == len(scored)
    if reading.thresholds and kind == "raw" and not is_stated:
        odd = raw_counts.screening.get("not probabilities", "scores")
        cause = odd and f"{places.of('scores', odd.row, odd.column)} holds {odd.value:g}"
        raise InputError(
            f"{cause or 'The scores are raw'}, so nothing says where to cut the scores. If they "
            "should be probabilities, mend that. Else pass "
            f"{option('score_kind', 'logit')} if they are logits, or a {option('threshold')}."
        )
    same = {x: names.merged_case(x) for x in predicted}
    classes = _classes(distinct([*actual, *same.values(), *scored]), declared, options, names)
    if not len(classes):
        raise InputError(f"{places.origin.name or 'The input'} has no label in any row.")
    code = {each: at for at, each in enumerate(classes.labels)}
    codes: dict[str, Mapping[Label | None, int]] = {
        "truth": {x: code[x] for x in actual},
        "pred": {x: code[same[x]] for x in predicted},
    }
    sides = [
        truths.over(classes.labels, codes["truth"]),
        answers.over(classes.labels, codes["pred"]),
    ]
    classes = replace(classes, sets=LabelSets.united(sides)[0])
    return Labelling(classes, codes, tuple(map(classes.code, scored)), kind, names.merged)


def _extracted(
    answers: Mapping[Label, Label], classes: Collection[Label], names: Names, options: Options
) -> dict[Label, Label | None]:
    """The class that each answer names, for those that are no class themselves."""
    if not options.extracts:
        return {}
    if not answers:
        raise InputError(
            f"{option('extract', True)} reads the model's answers, and there are none. Name their "
            f"column with {option('pred')}."
        )
    renamed = (
        (x, names.renamed(x, predicted=True)) for x in (*options.rename_pred, *options.rename)
    )
    known = [*((x, x) for x in classes), *(each for each in renamed if each[1] in classes)]
    # No row belongs to these any more, but an answer may still name them.
    known += ((x, x) for x in names.ignored)
    known += [] if options.abstain is None else [(options.abstain, _ABSTAINED)]
    extractor = Extractor(known, options.extract_pattern)
    return {x: extractor.read(str(x)) for x, label in answers.items() if label not in classes}


def _declared(
    options: Options, order: Sequence[Label], names: Names, places: Places
) -> list[Label]:
    """A rename that joins two declared classes makes one of them repeat."""
    if not options.classes:
        kept = (each for each in order if each not in names.ignored)
        return [x for x in kept if not is_abstention(x, options, textual=places.origin.textual)]
    label, times = Counter(map(names.known, options.classes)).most_common(1)[0]
    if times > 1:
        raise InputError(f"{option('classes')} names {quoted(label)} twice.")
    declared = [names.current(each) for each in options.classes]
    allowed = set(declared)
    for each in names.actual:
        if each not in allowed:
            raise InputError(
                f"{places.of_label('truth', each)} holds {quoted(each)}, which is not in "
                f"{option('classes')}.{suggestion(str(each), map(str, declared))} Add it there, "
                f"or use {option('rename')} or {option('ignore')}."
            )
    return declared


def _refuse_other_tasks(
    counts: Counts, answers: Mapping[Label, Label], declared: Sequence[Label], places: Places
) -> None:
    """Labels that betray scores, a regression or multi-label data."""
    actual = distinct(counts.labels["truth"])
    classes = {*actual, *declared}
    strays = [spelling for spelling, answer in answers.items() if answer not in classes]
    rows = counts.rows_by_label("pred") if strays else {}
    total = sum(rows.values())
    shares = {each: rows[each] / total for each in strays}
    refuse_fractions(actual, shares, places)
    refuse_joined_labels(actual, shares, places, is_declared=bool(declared))


def _classes(
    labels: Iterable[Label], declared: Sequence[Label], options: Options, names: Names
) -> Classes:
    ordered = tuple(distinct([*declared, *natural_order(labels)]))
    classes = Classes(ordered, len(distinct(declared)), average_over=options.average_over)
    left_out = [classes.names[classes.code(names.known(each))] for each in options.leave_out]
    return replace(classes, leave_out=frozenset(left_out)) if left_out else classes


def _numbered(labels: Iterable[Label | None]) -> dict[Label | None, int]:
    return {each: i for i, each in enumerate(labels)}
