"""From a census of spellings to classes: merge letter case, validate, order, match the scores."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from classwise._common.errors import InputError, option
from classwise._common.words import counted, listed, quoted, suggestion
from classwise._inputs.labels import Label, by_text, clean_text, look_up, natural_order
from classwise._inputs.options import Options, ScoreKind
from classwise._inputs.score_kind import decided_kind
from classwise._inputs.screening import respelling
from classwise._tally.census import Census, Counts
from classwise._tally.classes import Classes
from classwise._tally.refusals import (
    Places,
    refuse_bad_rows,
    refuse_fractions,
    refuse_joined_labels,
    refuse_mixed_types,
)
from classwise._tally.score_columns import column_classes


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


def label(census: Census, options: Options, places: Places) -> Labelling:
    refuse_bad_rows(census.incidents, options, places)
    counts, origin = census.counts, places.origin
    if not len(counts.cells):
        why = " once the ignored, empty and zero-weight ones are left out"
        raise InputError(
            f"{origin.name or 'The input'} has no rows{why if census.incidents.found else ''}."
        )
    actual = _distinct(counts.labels["truth"])
    predicted = _distinct(counts.labels.get("pred", ()))
    refuse_mixed_types({"truth": actual, "pred": predicted}, places)
    names = _Names(actual, predicted, options, textual=origin.textual)
    declared = _declared(options, census.order, names, places)
    answers = {answer: names.merged_case(answer) for answer in predicted}
    seen = _distinct([*actual, *answers.values()])
    _refuse_other_tasks(counts, answers, declared, places)
    scored: list[Label] = []
    if census.width:
        scored = column_classes(
            census.width,
            actual=actual,
            seen=seen,
            declared=declared,
            origin=origin,
            options=options,
            known_as=names.score_class,
        )
    kind = options.score_kind or decided_kind(census.incidents)
    ordered = _classes([*seen, *scored], declared, options, names)
    code = {each: i for i, each in enumerate(ordered.labels)}
    columns = tuple(code[each] for each in scored)
    if scored:
        # With the classes and the columns' classes both given, a gap is no slip of spelling.
        is_stated = options.classes and options.score_classes and set(scored) <= set(declared)
        has_predictions = "pred" in counts.labels
        needed = scored if is_stated and has_predictions else actual
        _check_coverage(scored, needed, kind, has_predictions=has_predictions)
    can_answer = kind != "raw" or census.width != 1
    codes: dict[str, Mapping[Label | None, int]] = {
        "truth": {each: code[each] for each in actual},
        "pred": {each: code[answer] for each, answer in answers.items()},
        "top": dict(enumerate(columns)) if can_answer else {},
        "by": _numbered(natural_order(_distinct(counts.labels.get("by", ())))),
        "cluster": _numbered(counts.labels.get("cluster", ())),
    }
    return Labelling(ordered, codes, columns, "raw" if len(scored) == 1 else kind, names.merged)


class _Names:
    """Finds the label, as the rows have it, that a name from elsewhere stands for."""

    def __init__(
        self,
        actual: Collection[Label],
        predicted: Collection[Label],
        options: Options,
        *,
        textual: bool,
    ) -> None:
        self.actual = actual
        self.merged: dict[str, str] = {}
        self._textual = textual
        self._seen = {str(each): each for each in (*predicted, *actual)}
        self._declared = by_text((each, each) for each in options.classes)
        self._rename = respelling(options, textual=textual)
        self._by_case = defaultdict(list)
        for each in actual if textual and not options.exact_labels else ():
            self._by_case[str(each).casefold()].append(each)

    def known(self, name: Label) -> Label:
        cleaned = clean_text(str(name))
        for spelling in (name, cleaned):
            for table in (self._seen, {} if self._textual else self._declared):
                if (found := look_up(table, spelling)) is not None:
                    return found
        return cleaned if self._textual else name

    def merged_case(self, name: Label) -> Label:
        twins = self._by_case.get(str(name).casefold(), ()) if self._by_case else ()
        if len(twins) != 1 or name in self.actual or name in self._declared:
            return name
        self.merged[str(name)] = str(twins[0])
        return twins[0]

    def score_class(self, name: Label) -> Label:
        renamed = self._rename(name)
        return self.merged_case(self.known(name if renamed is None else renamed))


def _declared(
    options: Options, order: Sequence[Label], names: _Names, places: Places
) -> Sequence[Label]:
    ignored = {names.known(each) for each in options.ignore}
    if not options.classes:
        return [each for each in order if each not in ignored]
    declared = [names.known(each) for each in options.classes]
    distinct = _distinct(declared)
    if len(distinct) < len(declared):
        repeated = next(x for x, y in zip(declared, [*distinct, None], strict=False) if x != y)
        raise InputError(f"{option('classes')} names {quoted(repeated)} twice.")
    for each in names.actual:
        if each not in distinct:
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
    actual = _distinct(counts.labels["truth"])
    classes = {*actual, *declared}
    strays = [spelling for spelling, answer in answers.items() if answer not in classes]
    rows = counts.rows_by_label("pred") if strays else {}
    total = sum(rows.values())
    shares = {each: rows[each] / total for each in strays}
    refuse_fractions(actual, shares, places)
    refuse_joined_labels(actual, shares, places, is_declared=bool(declared))


def _classes(
    labels: Iterable[Label], declared: Sequence[Label], options: Options, names: _Names
) -> Classes:
    ordered = tuple(_distinct([*declared, *natural_order(labels)]))
    classes = Classes(ordered, len(declared), average_over=options.average_over)
    if not options.leave_out:
        return classes
    left_out = {classes.names[classes.code(names.known(each))] for each in options.leave_out}
    return Classes(ordered, len(declared), frozenset(left_out), options.average_over)


def _check_coverage(
    scored: Sequence[Label], actual: Collection[Label], kind: ScoreKind, *, has_predictions: bool
) -> None:
    """A model may not know a class, but then its probabilities for the others still sum to 1."""
    distinct = _distinct(scored)
    if len(distinct) < len(scored) and kind == "raw":
        raise InputError(
            "Several score columns belong to one class, and raw scores cannot be added up. "
            f"Pass {option('score_kind', 'logit')} if they are logits."
        )
    unscored = [quoted(each) for each in actual if each not in distinct]
    foreign = [quoted(each) for each in distinct if each not in actual]
    is_whole = has_predictions if len(scored) == 1 else kind != "raw"
    if unscored and (foreign or not is_whole):
        raise InputError(
            f"There is no score column for {counted(len(unscored), 'class', 'classes')}: "
            f"{listed(unscored)}. The columns belong to {listed([*map(quoted, distinct)])}. Name "
            f"them all in {option('scores')}, or their classes in {option('score_classes')}."
        )


def _distinct(labels: Iterable[Label | None]) -> dict[Label, None]:
    return {each: None for each in labels if each is not None}


def _numbered(labels: Iterable[Label | None]) -> dict[Label | None, int]:
    return {each: i for i, each in enumerate(labels)}
