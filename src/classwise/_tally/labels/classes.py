"""The classes of an evaluation: their order, their lookup and which of them are averaged."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask
from classwise._common.errors import InputError, option
from classwise._common.words import listed, quoted, suggestion
from classwise._inputs.costs import ABSTAIN, Costs
from classwise._inputs.labels import (
    Label,
    as_integer,
    as_label,
    by_text,
    clean_text,
    look_up,
    natural_order,
    text_of,
)
from classwise._inputs.options import AverageOver, Options
from classwise._inputs.screening import is_abstention, respelling
from classwise._inputs.sets import LabelSets
from classwise._tally.counts.confusion import Cells, Confusion
from classwise._tally.counts.set_confusion import confusion_of
from classwise._tally.labels.refusals import Places

_FLAGS = {"true": "1", "false": "0"}


class Names:
    """Resolves a name from an option or a column to the label that the rows use."""

    def __init__(
        self,
        actual: Collection[Label],
        predicted: Collection[Label],
        options: Options,
        *,
        textual: bool,
    ) -> None:
        self.actual = actual
        # Spellings that were read as an actual label in another letter case, or True as 1.
        self.merged: dict[str, str] = {}
        self._textual = textual
        self._seen = {str(each): each for each in (*predicted, *actual)}
        self._declared = by_text((each, each) for each in options.classes)
        self._rename = respelling(options, textual=textual)
        self._rename_pred = respelling(options, textual=textual, predicted=True)
        self._new_names = {self.known(each) for each in options.rename.values()}
        self._by_case = defaultdict(list)
        for each in actual if textual and not options.exact_labels else ():
            self._by_case[str(each).casefold()].append(each)
        for words, others in ((_FLAGS, _FLAGS.values()), (_FLAGS.values(), _FLAGS)):
            if self._by_case and self._by_case.keys() <= set(words):
                self._by_case |= {b: self._by_case[a] for a, b in zip(words, others, strict=True)}
                break
        self._longest = max(map(len, self._by_case), default=-1)
        self.ignored = {self.known(each) for each in options.ignore}
        self.positive = None
        if options.positive is not None:
            # Its spelling is the user's own, so it is not listed among those merged.
            self.positive, self.merged = self.merged_case(self.current(options.positive)), {}

    def known(self, name: Label) -> Label:
        cleaned = clean_text(str(name))
        for spelling in (name, cleaned):
            for table in (self._seen, {} if self._textual else self._declared):
                if (found := look_up(table, spelling)) is not None:
                    return found
        return cleaned if self._textual else name

    def merged_case(self, name: Label) -> Label:
        text = str(name)
        twins = self._by_case.get(text.casefold(), ()) if len(text) <= self._longest else ()
        if len(twins) != 1 or name in self.actual or name in self._declared:
            return name
        self.merged[str(name)] = str(twins[0])
        return twins[0]

    def renamed(self, name: Label, *, predicted: bool = False) -> Label:
        """Apply `rename` to a name, and `rename_pred` first if it is `predicted`."""
        new = (self._rename_pred if predicted else self._rename)(name)
        return self.known(name if new is None else new)

    def current(self, name: Label) -> Label:
        """The label of a declared class, which may be given by its new name or by its old one."""
        return self.known(name) if self.known(name) in self._new_names else self.renamed(name)


def distinct(labels: Iterable[Label | None]) -> dict[Label, None]:
    return {each: None for each in labels if each is not None}


@dataclass(frozen=True)
class Classes:
    labels: tuple[Label, ...]
    # How many leading labels stand in an order that the user declared.
    declared: int = 0
    leave_out: frozenset[str] = frozenset()
    average_over: AverageOver = "actual"
    # For multi-label data: the distinct label sets. A row's code then stands for a set, not a
    # class.
    sets: LabelSets | None = None
    costs: Costs | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def no_answer(self) -> int:
        """The code of a row without a prediction, one past the last real code."""
        return len(self.labels) if self.sets is None else self.sets.no_answer

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(map(str, self.labels))

    @cached_property
    def codes(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(self.names)}

    def name_of(self, code: int) -> str | None:
        """What a row's code stands for: a class, a set of them, or None for no answer."""
        if self.sets is not None:
            return self.sets.name(code)
        return self.names[code] if code < len(self) else None

    def confusion(self, cells: Cells, weighted: bool) -> Confusion:
        """The counts of cells that are coded by these classes."""
        return confusion_of(cells, len(self), weighted, self.sets)

    def row_codes(
        self, values: Sequence[Label | None], codes: Mapping[Label | None, int], absent: int
    ) -> Sequence[int] | Ints:
        """The row code of each of a column's distinct values, given each label's code."""
        if isinstance(values, LabelSets) and self.sets is not None:
            return self.sets.find(values.over(self.sets.labels, codes), absent)
        return [codes.get(each, absent) for each in values]

    def judged(self, actual: Ints, predicted: Ints) -> Ints:
        """Row codes of predictions, without the labels whose truth is unknown in their row."""
        return predicted if self.sets is None else self.sets.known_parts(actual, predicted)

    def row_codes_in(self, other: "Classes") -> list[int]:
        """For each row code here, the code among `other`, which include these classes."""
        if other.sets is None:
            return [*map(other.code, self.labels)]
        return list(other.sets.find(_sets_in(self, other), other.no_answer)[:-1].tolist())

    def find(self, label: object) -> int | None:
        plain = as_label(label)
        if plain is None:
            return None
        if (code := look_up(self.codes, plain)) is not None:
            return code
        cleaned = clean_text(str(plain))
        # A name such as recall[1] brings its number as text, which may stand for True.
        is_flag = cleaned in ("0", "1") and int(cleaned) in self.labels
        return self.labels.index(int(cleaned)) if is_flag else self.codes.get(cleaned)

    def code(self, label: object) -> int:
        code = self.find(label)
        if code is None:
            raise InputError(
                f"There is no class {quoted(label)}.{suggestion(text_of(label), self.names)} "
                f"The classes are {listed([quoted(name) for name in self.names], 12)}."
            )
        return code

    @cached_property
    def included(self) -> Mask:
        """The classes that `leave_out` does not bar from averages."""
        included = np.ones(len(self), bool)
        included[[self.codes[name] for name in self.leave_out if name in self.codes]] = False
        return included

    def averaged(
        self, support: Floats, predicted: Floats, codes: Ints | slice = slice(None)
    ) -> Mask:
        """Which of the classes, or of those at `codes`, macro and weighted averages run over."""
        seen = support + predicted if self.average_over == "seen" else support
        return self.included[codes] & (seen > 0)

    def cost_of(self, actual: Any, answer: Any) -> Floats:
        """The cost of answers for rows of some classes, by their codes, which broadcast."""
        assert self.costs is not None
        rows, columns = self.cost_places
        return np.asarray(self.costs.table[rows[actual], columns[answer]])

    @cached_property
    def cost_places(self) -> tuple[Ints, Ints]:
        """Each class's row among the costs, and each answer's column; -1 where it has none."""
        assert self.costs is not None
        rows, columns = np.full(len(self), -1), np.full(len(self) + 1, -1)
        answers = self.costs.answers
        if self.costs.prices_abstaining:
            columns[-1] = len(answers)
            # A prediction of "abstain" takes that column, even when it was not declared as such.
            answers += ABSTAIN[: ABSTAIN[0] not in answers]
        for places, names in ((rows, self.costs.actual), (columns, answers)):
            for at, name in enumerate(names):
                if (code := self.find(name)) is not None:
                    places[code] = at
        return rows, columns

    @cached_property
    def positions(self) -> Floats | None:
        """Where each class lies on a scale, NaN for one off it; None when there is no order."""
        if self.declared:
            places = np.arange(len(self), dtype=float)
            return np.where(places < self.declared, places, np.nan)
        values = [as_integer(label) for label in self.labels]
        if all(value is None for value in values):
            return None
        lowest = min(value for value in values if value is not None)
        return np.array([np.nan if value is None else float(value - lowest) for value in values])


def united(first: Classes, second: Classes) -> Classes:
    """The classes of two evaluations together."""
    if (first.leave_out, first.average_over) != (second.leave_out, second.average_over):
        raise InputError(
            f"The two were evaluated with different {option('leave_out')} or "
            f"{option('average_over')}, so their averages cannot be compared."
        )
    refuse_other_costs(first, second)
    if (first.sets is None) != (second.sets is None):
        raise InputError(f"Only one of the two was evaluated with {option('multilabel', True)}.")
    # The longer declared order leads. Between equals, being the baseline must not decide.
    first, second = sorted((first, second), key=lambda x: (-x.declared, x.names[: x.declared]))
    others = [label for label in second.labels if first.find(label) is None]
    rest = natural_order([*first.labels[first.declared :], *others])
    labels = (*first.labels[: first.declared], *rest)
    both = first if labels == first.labels else replace(first, labels=labels)
    if first.sets is None:
        return both
    sets, _ = LabelSets.united([_sets_in(first, both), _sets_in(second, both)])
    return replace(both, sets=sets)


def refuse_other_costs(first: Classes, second: Classes) -> None:
    if first.costs != second.costs:
        raise InputError(
            f"The models were evaluated with different {option('costs')}, so their figures cannot "
            f"be compared. Give all of them the same {option('costs')}."
        )


def _sets_in(own: Classes, classes: Classes) -> LabelSets:
    """The label sets of `own`, re-indexed over other classes."""
    assert own.sets is not None
    return own.sets.over(classes.labels, {label: classes.code(label) for label in own.labels})


def declared_classes(
    options: Options, order: Sequence[Label], names: Names, places: Places
) -> list[Label]:
    """The classes that the user or the column declared. One repeats if a rename merged two."""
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
            ways = f"{option('rename')} or {option('ignore')}"
            raise InputError(
                f"{places.of_label('truth', each)} holds {quoted(each)}, which is not in "
                f"{option('classes')}.{suggestion(str(each), map(str, declared))} Add it there, "
                f"or use {ways}."
            )
    return declared


def ordered_classes(
    labels: Iterable[Label], declared: Sequence[Label], options: Options, names: Names
) -> Classes:
    ordered = tuple(distinct([*declared, *natural_order(labels)]))
    classes = Classes(ordered, len(distinct(declared)), average_over=options.average_over)
    left_out = [classes.names[classes.code(names.known(each))] for each in options.leave_out]
    return replace(classes, leave_out=frozenset(left_out)) if left_out else classes
