"""Which class each score column belongs to.

The model knew nothing of renames and dropped rows, so its columns are matched to the labels as the
input spells them, and then follow those labels.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from classwise._common.errors import InputError, option
from classwise._common.words import counted, listed, quoted
from classwise._inputs.batch import Origin
from classwise._inputs.labels import Label, as_integer, clean_text, is_flag, natural_order
from classwise._inputs.options import Options, ScoreKind
from classwise._inputs.score_columns import named_classes
from classwise._inputs.screening import is_abstention
from classwise._tally.counts.raw import RawCounts
from classwise._tally.labels.classes import Classes, Names, distinct


@dataclass(frozen=True)
class ScoreClasses:
    raw_counts: RawCounts
    names: Names
    # In the user's order, where a rename may have made some equal.
    declared: Sequence[Label]
    origin: Origin
    options: Options

    @cached_property
    def labels(self) -> list[Label]:
        """The class of each column. A binary model's single score gives [negative, positive]."""
        width = self.raw_counts.width
        if not width:
            return []
        named = self._stated(width) or self._by_name or self._by_models_numbers(width)
        if width == 1:
            return self._single(self._with_positive(named))
        if named or len(self.declared) == width:
            return named or list(self.declared)
        return self._by_position(width)

    @property
    def notes(self) -> tuple[str, ...]:
        """A note on the order of the columns, if it was guessed."""
        if not self.is_guessed:
            return ()
        order, why = [quoted(each) for each in self.labels], "have no names"
        if self._has_names:
            columns, why = self.origin.score_columns, "are not named like the classes"
            order = [f"{quoted(a)} is {b}" for a, b in zip(columns, order, strict=True)]
        return (
            f"The score columns {why}, so they are taken in order: "
            f"{listed(order, 12)}. {option('score_classes')} "
            "gives another order.",
        )

    @property
    def is_guessed(self) -> bool:
        return (self.raw_counts.width or 0) > 1 and not (
            self.options.score_classes or self._by_name
        )

    @property
    def is_single_guessed(self) -> bool:
        """Whether a lone score went to the later of two names that have no conventional order."""
        is_stated = self.options.score_classes or self.names.positive is not None or self._by_name
        is_single = self.raw_counts.width == 1 and len(set(self.labels)) == 2
        return is_single and not is_stated and not all(map(is_flag, self.labels))

    def check_coverage(self, kind: ScoreKind) -> None:
        """Refuse a class without a score column, unless the other probabilities sum to 1."""
        scored, actual = distinct(self.labels), self.names.actual
        if len(scored) < len(self.labels) and kind == "raw":
            raise InputError(
                "Several score columns belong to one class, and raw scores cannot be added up. "
                f"Pass {option('score_kind', 'logit')} if they are logits."
            )
        has_predictions = "pred" in self.raw_counts.counts.labels
        # If the user gave both lists of classes, a missing column is deliberate.
        is_stated = self.options.classes and self.options.score_classes and has_predictions
        if not scored or (is_stated and set(scored) <= set(self.declared)):
            return
        unscored = [quoted(each) for each in actual if each not in scored]
        is_whole = has_predictions if len(self.labels) == 1 else kind != "raw"
        if unscored and not (is_whole and all(each in actual for each in scored)):
            raise InputError(
                f"There is no score column for {counted(len(unscored), 'class', 'classes')}: "
                f"{listed(unscored)}. The columns belong to {listed([*map(quoted, scored)])}. Name "
                f"them all in {option('scores')}, or their classes in {option('score_classes')}."
            )

    def _stated(self, width: int) -> list[Label]:
        given = self.options.score_classes
        if given and len(given) != width and (width, len(given)) != (1, 2):
            raise InputError(
                f"{option('score_classes')} names {counted(len(given), 'class', 'classes')}, "
                f"but there are {counted(width, 'score column')}."
            )
        # Apply `rename_pred` only if none of the given names is an actual class.
        labels = self._followed(given)
        is_own = any(each in self.names.actual for each in labels)
        return labels if is_own else self._followed(given, predicted=True)

    @property
    def _has_names(self) -> bool:
        return self.origin.scores_named and len(self.origin.score_columns) == self.raw_counts.width

    @cached_property
    def _by_name(self) -> list[Label]:
        if not self._has_names:
            return []
        labels = (*self._given("truth", "pred"), *self.names.actual, *self.declared)
        spellings = {
            str(each) for each in (*labels, *self.options.rename, *self.options.rename_pred)
        }
        named = named_classes(self.origin.score_columns, spellings) or ()
        return self._followed(named, predicted=True)

    def _by_models_numbers(self, width: int) -> list[Label]:
        """The columns' classes in the order of the model's own numbers, under `rename_pred`."""
        if not self.options.rename_pred:
            return []
        own = {str(each): each for each in (*self.options.rename_pred, *self._given("pred"))}
        readings = _readings(natural_order(own.values()), max(width, 2))
        labels = self._followed(readings[0], predicted=True) if readings else []
        return labels if all(each in labels for each in self.names.actual) else []

    def _by_position(self, width: int) -> list[Label]:
        positions = self._followed(range(width))
        for roles in (
            (("truth", "pred"), ("truth",)) if set(positions) >= set(self.declared) else ()
        ):
            everything = self._given(*roles)
            kept = [
                each for each in everything if self.names.renamed(each) not in self.names.ignored
            ]
            readings = _readings(kept, width)
            # An ignored label is mostly padding, but the last of 1 to K may as well be a class.
            if (
                list(map(as_integer, everything)) == list(range(1, width + 1))
                and kept != everything
            ):
                readings.append(everything)
            if len(readings) == 1:
                return self._followed(readings[0])
        # Labels that only became integers by a rename.
        is_text = any(as_integer(each) is None for each in self._given("truth"))
        for reading in _readings(natural_order(self.names.actual), width) if is_text else ():
            return [self.names.known(each) for each in reading]
        classes = [quoted(each) for each in self.declared or natural_order(self.names.actual)]
        raise InputError(
            f"The {width} score columns do not say which class each belongs to, and there are "
            f"{counted(len(classes), 'class', 'classes')}: {listed(classes)}. Give their classes "
            f"in column order with {option('score_classes')}, such as the model's classes_."
        )

    def _with_positive(self, named: list[Label]) -> list[Label]:
        """A single score is the positive class's, unless its class is stated."""
        positive = self.names.positive
        if positive is None or self.options.score_classes:
            return named
        known = distinct([*self.declared, *self.names.actual])
        if len(known) == 2:
            Classes(tuple(known)).code(positive)
        if self._by_name and self._by_name != [positive]:
            raise InputError(
                f"Column {quoted(self.origin.score_columns[0])} is named like the score of "
                f"{quoted(self._by_name[0])}, but {option('positive')} is {quoted(positive)}. Say "
                f"whose score it is with {option('score_classes')}."
            )
        return [positive]

    def _single(self, named: list[Label]) -> list[Label]:
        if len(named) == 2:
            return named
        classes = list(distinct(self.declared)) or self._two_classes(named)
        if named:
            others = [each for each in classes if each != named[0]]
            return others + named if len(others) == 1 else named
        if len(classes) != 2:
            raise InputError(
                f"There is one score for each row, but {counted(len(classes), 'class', 'classes')}"
                f". Pass it as {option('confidence')} if it is the score of the predicted class, "
                f"or name the class that it belongs to with {option('score_classes')}."
            )
        return classes

    def _two_classes(self, named: Sequence[Label]) -> list[Label]:
        """The classes in their order as given, with the other of two where the rows have one."""
        classes = [
            x for x in distinct(self._followed(self._given("truth"))) if x in self.names.actual
        ]
        if len(classes) != 1:
            return classes
        given = [
            x
            for x in self._given("truth", "pred")
            if self.names.renamed(x) not in self.names.ignored
        ]
        if len(given) == 1 and (value := as_integer(given[0])) in (0, 1):
            given = natural_order([given[0], type(given[0])(1 - value)])
        return list(distinct([*self._followed(given), *named]))

    def _given(self, *roles: str) -> list[Label]:
        """The labels of all rows before any rename, in natural order."""
        labels = {each for role in roles for each in self.raw_counts.spellings.get(role, ())}
        cleaned = {clean_text(str(each)) for each in labels} - {""}
        textual = self.origin.textual
        given: Collection[Label] = cleaned if textual else labels
        return natural_order(
            x for x in given if not is_abstention(x, self.options, textual=textual)
        )

    def _followed(self, given: Collection[Label], *, predicted: bool = False) -> list[Label]:
        names = self.names
        return [names.merged_case(names.renamed(each, predicted=predicted)) for each in given]


def _readings(labels: list[Label], width: int) -> list[Sequence[Label]]:
    """Integer labels name the columns if they lie within 0 to K-1, or are exactly K."""
    values = [as_integer(each) for each in labels]
    if all(value in range(width) for value in values):
        return [range(width)]
    return [labels] if len(labels) == width and None not in values else []
