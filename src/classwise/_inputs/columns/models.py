"""A wide table with a column of predictions for each model, as a table for each model."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from classwise._common.errors import InputError, option
from classwise._common.words import listed, quoted
from classwise._inputs.columns.label_sets import are_flags, truth_columns
from classwise._inputs.columns.lookup import (
    Preview,
    absent,
    fitting,
    given,
    given_scores,
    is_pattern,
    labels_in,
    matching,
)
from classwise._inputs.columns.names import CONFIDENCE, COUNT, ID, ROW_IDS, SCORES, WEIGHT, name_key
from classwise._inputs.columns.roles import inferred_truth
from classwise._inputs.options import COLUMN_ROLES, SPLIT_ROLES, Options
from classwise._inputs.score_columns import Affix, Spellings
from classwise._inputs.tables.base import Frame, Table

# A file with more values than this is read again for each model, so that memory stays bounded.
_HELD_VALUES = 1 << 25
# The words in a column's name that say what it holds, and not whose it is.
_PLAIN_WORD = re.compile(
    r"y|(log)?p|log|(log)?prob(a?s?|ability|abilities)|scores?|logits?|softmax|conf(idence)?"
    r"|preds?|predict(ed|ions?)?|label|class"
)


class ModelColumns:
    """Splits a wide table by model. Each gets its predictions and the scores named after it."""

    def __init__(self, table: Table, patterns: Sequence[str], options: Options) -> None:
        self._table, self._options = table, options
        named = [name for each in patterns for name in matching(table, each)]
        self._shared = _shared_columns(table, named, options)
        self._preview = Preview(table, [x for x in table.columns if x not in self._shared])
        # For several labels a row, one model may have a column for each class.
        self._members = {x: own for each in patterns for x, own in self._models(each).items()}
        self.names = list(self._members)

    def tables(self, chosen: Sequence[str], *, on_disk: bool) -> dict[str, tuple[Table, Options]]:
        """For each of the chosen models, what to evaluate and how."""
        table, options = self._table, self._options
        if len(self.names) == 1:
            return {name: (table, replace(options, pred=name)) for name in chosen}
        if table.remote:
            raise InputError(
                f"Several {option('pred')} columns are for local tables. Evaluate this one with "
                "evaluate_table, once for each column."
            )
        scores, confidence = self._stated()
        own, numbers = self._owned, self._numbers
        unowned = set(numbers).difference(*own.values())
        stray = [x for x in numbers if x in unowned and self._is_score_like(x)]
        note = (
            f"Not used: {listed(list(map(quoted, stray)))}. With several models, a score column's "
            f"name must say whose it is, as in {quoted(self.names[0] + '_p_CLASS')}."
        )
        wanted = [
            *self._shared,
            *(x for name in chosen for x in (*self._members[name], *own[name])),
        ]
        amounts = [
            given(table, x, name) for x in ("weight", "count") if (name := getattr(options, x))
        ]
        held = _Held(table, wanted, [*numbers, *amounts]) if on_disk and len(chosen) > 1 else table

        def model(name: str) -> tuple[Table, Options]:
            rests = {x: "".join(filter(_PLAIN_WORD.fullmatch, _words(x))) for x in own[name]}
            named = [x for x in own[name] if any(rests[x] in keys for keys in SCORES)]
            lists = list(filter(self._preview.is_list, named))
            sure = [
                x for x in own[name] if rests[x] in CONFIDENCE and self._preview.is_within(x, 0, 1)
            ]
            sure = [confidence] if confidence and confidence in own[name] else sure
            hidden = {*self._answers, *numbers} - {*self._members[name], *own[name]}
            return _Without(held, hidden, (note,) * bool(stray)), replace(
                options,
                pred=name,
                scores=tuple([x for x in scores if x in own[name]] or lists[: len(lists) == 1]),
                confidence=sure[0] if len(sure) == 1 else None,
            )

        return {name: model(name) for name in chosen}

    def _models(self, pattern: str) -> dict[str, list[str]]:
        table, preview, has_sets = self._table, self._preview, self._options.multilabel
        if pattern in table.columns or not is_pattern(pattern):
            name = given(table, "pred", pattern)
            return {name: [name]}
        labels = [
            x
            for x in preview.free
            if has_sets or not (preview.has_fractions(x) or preview.is_list(x))
        ]
        if not (found := fitting(pattern, labels)):
            raise absent(table, "pred", pattern)
        if has_sets and all(are_flags(preview.head[x]) for x in found):
            return {pattern: found}
        return {name: [name] for name in found}

    @cached_property
    def _answers(self) -> list[str]:
        return [name for own in self._members.values() for name in own]

    def _stated(self) -> tuple[Sequence[str], str | None]:
        """The scores and the confidence that the options name, each of which needs an owner."""
        table, options = self._table, self._options
        scores = given_scores(table, options.scores, [*self._shared, *self._answers])
        confidence = options.confidence and given(table, "confidence", options.confidence)
        for role, columns in (("scores", scores), ("confidence", [confidence] * bool(confidence))):
            for column in columns:
                if not any(column in own for own in self._owned.values()):
                    raise InputError(
                        f"{table.name}: the name {quoted(column)} does not say to which of the "
                        f"{option('pred')} columns it belongs. Leave out {option(role)}, or name "
                        f"it after its model, as in {quoted(self.names[0] + '_p_CLASS')}."
                    )
        return scores, confidence

    @cached_property
    def _numbers(self) -> list[str]:
        preview, numeric = self._preview, set(self._preview.numeric)
        free = [x for x in preview.free if x not in self._answers]
        return [x for x in free if x in numeric or preview.is_list(x)]

    @cached_property
    def _by_words(self) -> dict[tuple[str, ...], list[str]]:
        """The models by the words that name them: `m bert` and `bert`, of `m_bert` and `m_gpt`."""
        words = {name: _telling(name) for name in self.names}
        common = set.intersection(*map(set, words.values()))
        found: dict[tuple[str, ...], list[str]] = {}
        for name, own in words.items():
            for key in {own, tuple(x for x in own if x not in common)} - {()}:
                found.setdefault(key, []).append(name)
        return found

    @cached_property
    def _owned(self) -> Mapping[str, list[str]]:
        """The columns whose names are made of a model's name, a class and words such as `prob`."""
        if not self._numbers:
            return {name: [] for name in self.names}
        truth = [name for name, role in self._shared.items() if role == "truth"]
        spellings = Spellings(labels_in(self._preview.head, [*truth, *self._answers]))
        claims: dict[str, dict[str, Affix | None]] = {name: {} for name in self.names}
        for column in self._numbers:
            cuts: list[Affix | None] = [*spellings.affixes(column)]
            # In `p_1` the 1 is a class, even where a model is called `pred_1`.
            for affix in cuts or [None]:
                for name in self._by_words.get(_telling(" ".join(affix or [column])), ()):
                    claims[name][column] = affix
        times = Counter(column for own in claims.values() for column in own)

        def columns(own: Mapping[str, Affix | None]) -> list[str]:
            if any(times[column] > 1 for column in own):
                return []
            # The first rows may lack some classes.
            affixes = {each for each in own.values() if each}
            return [
                x
                for x in self._numbers
                if x in own or (x not in times and any(each.fits(x) for each in affixes))
            ]

        found = {name: columns(own) for name, own in claims.items()}
        times = Counter(column for own in found.values() for column in own)
        return {name: own * all(times[x] == 1 for x in own) for name, own in found.items()}

    def _is_score_like(self, column: str) -> bool:
        has_word = any(map(_PLAIN_WORD.fullmatch, _words(column)))
        return has_word and (self._preview.is_list(column) or self._preview.has_fractions(column))


def _shared_columns(table: Table, named: Collection[str], options: Options) -> dict[str, str]:
    """The columns that describe the rows rather than a model, with their roles."""
    roles = [x for x in (*COLUMN_ROLES, *SPLIT_ROLES) if x not in ("pred", "confidence")]
    usual = {ID, *ROW_IDS, *COUNT, *WEIGHT}
    indexes = {table.index_column, *table.index_levels}
    shared = {x: "" for x in table.columns if name_key(x) in usual or x in indexes}
    for role in reversed(roles):
        for name in options.named(role):
            shared |= dict.fromkeys(matching(table, name), role)
    free = [x for x in table.columns if x not in named]
    if options.multilabel and options.truth_file is None:
        shared |= dict.fromkeys(truth_columns(table, Preview(table, free), {}, options), "truth")
    elif options.truth is None and options.truth_file is None:
        shared[inferred_truth(table, free)] = "truth"
    return {name: role for name, role in shared.items() if name not in named}


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


def _telling(name: str) -> tuple[str, ...]:
    return tuple(x for x in _words(name) if not _PLAIN_WORD.fullmatch(x))


class _Without(Table):
    def __init__(self, table: Table, hidden: Collection[str], notes: Sequence[str] = ()) -> None:
        self._table = table
        self.describe_as(table)
        self.columns = tuple(name for name in table.columns if name not in hidden)
        self.notes = (*table.notes, *notes)

    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        return self._table.frames(columns, numeric)

    def head(self) -> Frame:
        return self._table.head()

    def place(self, row: int, column: str) -> str:
        return self._table.place(row, column)


class _Held(_Without):
    """Parses a file once for all its models."""

    def __init__(self, table: Table, columns: Sequence[str], numeric: Collection[str]) -> None:
        super().__init__(table, ())
        self._is_numeric = {name: name in numeric for name in columns}

    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        is_held = all(self._is_numeric.get(name) == (name in numeric) for name in columns)
        if is_held and self._frames is not None:
            return iter(self._frames)
        return super().frames(columns, numeric)

    @cached_property
    def _frames(self) -> list[Frame] | None:
        columns = self._is_numeric
        frames, values = [], 0
        for frame in super().frames(list(columns), [x for x in columns if columns[x]]):
            frames.append(frame)
            values += len(frame) * len(columns)
            if values > _HELD_VALUES:
                return None
        return frames
