"""From counts of spellings to classes: merge letter case, validate, order, match the scores."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import filterfalse

from classwise._common.errors import InputError, option
from classwise._common.words import counted, listed, quoted
from classwise._inputs.coding import too_many_labels
from classwise._inputs.label_sets import is_ignored
from classwise._inputs.labels import MOST_LABELS, Label, is_fraction, natural_order
from classwise._inputs.options import DESIGN_ROLES, Options, ScoreKind
from classwise._inputs.screening import decided_kind, is_abstention
from classwise._inputs.sets import LabelSets
from classwise._tally.counts.raw import Counts, RawCounts
from classwise._tally.labels.classes import (
    Classes,
    Names,
    declared_classes,
    distinct,
    ordered_classes,
)
from classwise._tally.labels.extraction import EarlyReader, extracted_answers, extractor_of
from classwise._tally.labels.refusals import (
    Places,
    refuse_bad_rows,
    refuse_faint_weights,
    refuse_fractions,
    refuse_joined_labels,
    refuse_mixed_types,
)
from classwise._tally.labels.score_classes import ScoreClasses
from classwise._tally.rows.coded import LEFT_OUT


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
    has_threshold = options.threshold is not None
    positive = positive_class(classes, names.positive, columns, raw_counts.width, has_threshold)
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


# Checks of `positive`, `threshold` and `abstain` against the classes.


def refuse_clashes(options: Options, *, has_scores: bool) -> None:
    if options.threshold is None:
        return
    if not has_scores:
        raise InputError(
            f"{option('threshold')} cuts a score, and there is none. Give the positive class's "
            f"score as {option('scores')}."
        )
    for other in ("rule", "abstain"):
        if getattr(options, other) is not None:
            raise InputError(
                f"{option('threshold')} makes every prediction from the score, so it cannot be "
                f"used with {option(other)}. Leave out one of them."
            )


def refuse_more_than_two(labels: Collection[Label], options: Options) -> None:
    name = "positive" if options.threshold is None else "threshold"
    if len(labels) > 2 and getattr(options, name) is not None:
        raise InputError(
            f"{option(name)} is for two classes, and there are "
            f"{counted(len(labels), 'class', 'classes')}: {listed([*map(quoted, labels)])}. Join "
            f"classes with {option('rename')}, or drop them with {option('ignore')}."
            + " Among more classes, tune finds a rule."
            * (name == "threshold")
        )


def refuse_abstaining_class(
    found: dict[str, Collection[Label]], options: Options, *, textual: bool
) -> None:
    """Refuse an abstention label that is also a class. The keys of `found` end the message."""
    for where, labels in found.items() if options.abstain is not None else ():
        for each in labels:
            if is_abstention(each, options, textual=textual):
                raise InputError(
                    f"{option('abstain')} makes {quoted(each)} no answer, and so no class, but "
                    f"{where}"
                )


def positive_class(
    classes: Classes,
    named: Label | None,
    columns: Sequence[int],
    width: int | None,
    has_threshold: bool,
) -> int | None:
    """The positive class's code. A threshold without a `named` class applies to the later one."""
    if has_threshold and len(set(columns)) != 2:
        raise InputError(
            f"{option('threshold')} needs two classes, and only one is known. Name both in "
            f"{option('classes')}."
        )
    if named is None:
        return None if not has_threshold else columns[-1] if width == 1 else max(columns)
    code = classes.code(named)
    if has_threshold and width == 1 and code != columns[-1]:
        own = quoted(classes.names[columns[-1]])
        raise InputError(
            f"{option('threshold')} cuts the score of the positive class, {quoted(named)}, but the "
            f"score is that of {own}. Make {own} the {option('positive')} class, or give the "
            "other class's score."
        )
    return code


# The classes of rows that have several labels, and the sets that those rows hold.


_Codes = dict[str, Mapping[Label | None, int]]


def set_classes(
    raw_counts: RawCounts, options: Options, places: Places
) -> tuple[Classes, _Codes, tuple[int, ...], ScoreKind, Mapping[str, str]]:
    """Label multi-label counts. Both sides share the sets' codes, so equal codes are a match."""
    reading, labels = places.origin.sets, raw_counts.counts.labels
    truths, answers = labels["truth"], labels["pred"]
    assert reading is not None
    assert isinstance(truths, LabelSets)
    assert isinstance(answers, LabelSets)
    actual, predicted = distinct(truths.members), distinct(answers.members)
    if len(actual | predicted) > MOST_LABELS:
        raise too_many_labels(places.origin.name or "The input", next(iter(actual | predicted)))
    refuse_mixed_types({"truth": actual, "pred": predicted}, places)
    if not any(map(is_fraction, (*actual, *options.classes, *reading.score_classes))):
        refuse_fractions(actual, dict.fromkeys(predicted, 1 / max(len(predicted), 1)), places)
    names = Names(natural_order(actual), predicted, options, textual=places.origin.textual)
    is_out = partial(is_ignored, options=options, textual=places.origin.textual)
    declared = [*filterfalse(is_out, declared_classes(options, raw_counts.order, names, places))]
    # Scores that the user named follow `rename_pred` only where the answers are made from them.
    follows = bool(reading.thresholds) or not options.score_classes
    owners = [names.merged_case(names.renamed(x, predicted=follows)) for x in reading.score_classes]
    scored = [*filterfalse(is_out, owners)]
    if len(set(scored)) < len(scored):
        raise InputError(f"Under {option('multilabel', True)}, a class cannot have two scores.")
    if options.threshold is not None and not scored:
        raise InputError(
            f"{option('threshold')} has no scores to cut. Name them with {option('scores')}."
        )
    kind = options.score_kind or decided_kind(raw_counts.screening)
    is_stated = isinstance(options.threshold, float) or len(options.threshold or ()) >= len(scored)
    if reading.thresholds and kind == "raw" and not is_stated:
        odd = raw_counts.screening.get("not probabilities", "scores")
        cause = odd and f"{places.of('scores', odd.row, odd.column)} holds {odd.value:g}"
        raise InputError(
            f"{cause or 'The scores are raw'}, so nothing says where to cut the scores. If they "
            "should be probabilities, fix them. Else pass "
            f"{option('score_kind', 'logit')} if they are logits, or a {option('threshold')}."
        )
    same = {x: names.merged_case(x) for x in predicted}
    classes = ordered_classes(
        distinct([*actual, *same.values(), *scored]), declared, options, names
    )
    if not len(classes):
        raise InputError(f"{places.origin.name or 'The input'} has no label in any row.")
    code = {each: at for at, each in enumerate(classes.labels)}
    codes: _Codes = {
        "truth": {x: code[x] for x in actual},
        "pred": {x: code[same[x]] for x in predicted},
    }
    sides = [
        truths.over(classes.labels, codes["truth"]),
        answers.over(classes.labels, codes["pred"]),
    ]
    sets, (of_truths, of_answers) = LabelSets.united(sides)
    if sets.unknown is not None:
        keys = raw_counts.counts.cells.keys
        sets, _ = sets.including_known_parts(of_truths[keys["truth"]], of_answers[keys["pred"]])
    columns = tuple(LEFT_OUT if is_out(x) else classes.code(x) for x in owners)
    return replace(classes, sets=sets), codes, columns, kind, names.merged
