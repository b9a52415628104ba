"""A rule run over a table that has no actual labels, a piece at a time."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from classwise._api.pipeline import with_rules_columns
from classwise._api.rule import Rule
from classwise._common.arrays import Floats, Mask, spans
from classwise._common.errors import InputError, option
from classwise._common.words import counted, listed, percent, quoted, shorten, visible
from classwise._inputs.columns.applied import (
    ABSTAINED,
    NO_ANSWER,
    PREDICTION,
    READING,
    has_labels,
    reading_text,
)
from classwise._inputs.columns.lookup import not_found
from classwise._inputs.label_sets import SEPARATORS, from_marks
from classwise._inputs.labels import Label
from classwise._inputs.options import Options, ScoreKind
from classwise._inputs.score_columns import first_misfit, named_classes
from classwise._inputs.screening import SCORE_RANGES
from classwise._inputs.unlabelled import Unlabelled, kept_name, with_added
from classwise._results.rule import ROLES
from classwise._tally.labels.extraction import needs_reading, read_answers
from classwise._tally.rows.coded import BLOCK, Scores, Scoring
from classwise._tuning.rule import KIND_NAMES, TELLING_ROWS, reaches


class Application:
    def __init__(self, saved: Rule, file: str, options: Options) -> None:
        self._table, options = with_rules_columns(file, replace(options, rule=saved))
        rule, rows = saved._rule, Unlabelled(self._table, options)
        self._rule, self._rows, self._options = rule, rows, options
        self._kind: ScoreKind = options.score_kind or rule.score_kind
        self._pred: str | None = None
        # The class of each score column, once a piece has shown it.
        self._scored: Sequence[Label] = options.score_classes or rule.classes.labels
        self._notes = [
            f"The rule was tuned on {visible(listed([*map(quoted, names)]))}, which the file lacks."
            for role, names in saved._columns.items()
            if role in ROLES and not getattr(options, role)
        ]
        self._total = self._answered = self._blank = 0
        self._are_all_probabilities, self._is_single = True, False
        if rule.keeps_predictions:
            self._refuse_unused("scores", "score_classes", "score_kind")
            self._pred, confidence = rows.pred, rows.confidence
            if self._pred is None or confidence is None:
                raise not_found(self._table, "confidence" if self._pred else "pred")
            self._columns: Sequence[str] = (confidence,)
        else:
            self._refuse_unused("pred", "confidence")
            rule.check_kind(self._kind)
            self._columns = rows.scores(rule.classes.labels)
            if not self._columns:
                classes = listed([*map(quoted, rule.classes.names)])
                raise rows.no_scores(f"the scores of the rule's classes, {classes}")

    def frames(self, *, as_text: bool) -> Iterator[pl.DataFrame]:
        """The rows with their answers. Unless they go `as_text`, a CSV's scores become numbers."""
        read = [*filter(None, (self._pred, *self._columns))]
        for frame, start, original in self._rows.whole_rows(read, flat=as_text):
            values = self._rows.numbers(frame, start, self._columns)
            is_blank = np.asarray(np.isnan(values).any(axis=1))
            self._check(values, is_blank, start)
            added = self._answers(frame, values, is_blank)
            is_untyped = self._table.textual and self._table.originals is None
            if is_untyped and not as_text and values.shape[1] == len(self._columns):
                original = frame.with_columns(
                    pl.Series(name, values[:, at], nan_to_null=True)
                    for at, name in enumerate(self._columns)
                    if frame.schema[name] == pl.String
                )
            self._total += len(frame)
            self._blank += int(is_blank.sum())
            self._answered += added[PREDICTION].count()
            if self._abstains:
                added = {ABSTAINED: self._abstained(frame, added[PREDICTION], is_blank), **added}
            if len(added) > 1 or self._rule.thresholds is not None or has_labels(self._table):
                reading = self._reading([*original.columns], [READING, *added])
                added = {READING: pl.repeat(reading, len(frame), eager=True), **added}
            whole = with_added(original, added)
            yield whole.filter(~is_blank) if self._options.missing == "drop" else whole
        self._check_whole()

    def account(self) -> str:
        """What was done, once the frames have been read."""
        names = [visible(shorten(name, 24)) for name in filter(None, (self._pred, *self._columns))]
        span = f"{names[0]} to {names[-1]}" if len(names) > 3 else listed(names)
        said = [
            f"Answered {self._answered:,} of {counted(self._total, 'row')} "
            f"({percent(self._answered / self._total)}), from {span}."
        ]
        if self._blank:
            fate = "Left out" if self._options.missing == "drop" else "No answer for"
            said.append(f"{fate} {counted(self._blank, 'row')} without a score.")
        if left_out := self._table.left_out:
            said.append(f"{option('where')} left out {counted(left_out, 'row')}.")
        return "\n".join([*said, *dict.fromkeys(self._notes)]) + "\n"

    @property
    def _abstains(self) -> bool:
        return self._rule.may_abstain

    def _abstained(self, frame: pl.DataFrame, answers: pl.Series, is_blank: Mask) -> pl.Series:
        """Whether a row has no answer by choice, and not for want of a score or prediction."""
        if self._pred is None:
            return answers.is_null() & pl.Series(~is_blank)
        given = frame[self._pred].cast(pl.String).str.strip_chars().fill_null("")
        said = str(self._options.abstain).casefold()
        is_own = (given.str.to_lowercase() == said) & (self._options.abstain is not None)
        return answers.is_null() & (given != "") & (pl.Series(~is_blank) | is_own)

    def _reading(self, columns: Sequence[str], added: Sequence[str]) -> str:
        """The options that read the output as the rule read the input."""
        rule, options, names = self._rule, self._options, self._rule.classes.names
        read = [kept_name(name, added, columns) for name in self._columns]
        stated: dict[str, Any] = {
            "multilabel": True if rule.thresholds is not None else None,
            "abstain": NO_ANSWER if self._abstains else None,
            "missing": "wrong" if options.missing == "wrong" else None,
            "exact_labels": options.exact_labels or None,
        }
        if self._pred is not None:
            # The answers are renamed already, and a second renaming must not move them on.
            renames = {str(old): str(new) for old, new in options.rename.items()}
            is_settled = renames.keys().isdisjoint(renames.values())
            stated |= {"confidence": read[0], "rename": renames if is_settled else None}
            return reading_text(stated, columns)
        scored, kind = [*self._scored], self._kind
        if rule.temperature is not None:
            scored = scored[-1:] if self._is_single and len(scored) == 2 else [*rule.classes.labels]
            read, kind = (
                [f"calibrated_{names[rule.classes.code(x)]}" for x in scored],
                "probability",
            )
        is_named = named_classes(read, names) == [names[rule.classes.code(x)] for x in scored]
        stated |= {"scores": read, "score_classes": () if is_named else scored, "score_kind": kind}
        stated["positive"] = None if rule.threshold is None else rule.classes.labels[rule.positive]
        return reading_text(stated, [*(kept_name(x, added, columns) for x in columns), *added])

    def _answers(self, frame: pl.DataFrame, values: Floats, is_blank: Mask) -> dict[str, pl.Series]:
        rule = self._rule
        if self._pred is not None:
            is_unsure = ~reaches(values[:, 0], rule.abstain_below or 0)
            answers = frame[self._pred]
            if needs_reading(self._options):
                read = read_answers(
                    answers, rule.classes, self._options, textual=self._table.textual
                )
                answers = pl.Series(read.tolist(), strict=False)
            return {PREDICTION: pl.select(pl.when(pl.Series(~is_unsure)).then(answers)).to_series()}
        # A piece of a list-valued column has no width when all its rows are null.
        values = (
            values.repeat(len(rule.classes), 1)[:, : len(rule.classes)]
            if is_blank.all()
            else values
        )
        columns = self._rule_columns(values.shape[1], is_blank)
        stand_in = 0.5 if self._kind == "probability" else 0.0
        scores = Scores(
            np.where(is_blank[:, None], stand_in, values) if is_blank.any() else values,
            Scoring(tuple(range(len(columns))), self._kind, values.shape[1] == 1),
        )
        if rule.thresholds is not None:
            sets = from_marks(rule.marks(values, columns).view(np.int8), range(len(columns)))
            marked: Any = [*sets.values][:-1]
            names = ([rule.classes.names[at] for at in sorted(each)] for each in marked)
            # A separator inside a name would cut it in two when the file is read.
            has_separator = any(each in "".join(rule.classes.names) for each in SEPARATORS)
            written = partial(json.dumps, ensure_ascii=False) if has_separator else "|".join
            joined = pl.Series([*map(written, names), None], dtype=pl.String)
            return {PREDICTION: joined.gather(np.where(is_blank, len(joined) - 1, sets.codes))}
        places = np.where(is_blank, len(columns), rule.choose(scores, columns))
        is_uniform = len(set(map(type, rule.classes.labels))) == 1
        labels = pl.Series([*(rule.classes.labels if is_uniform else rule.classes.names), None])
        added = {PREDICTION: labels.gather(places)}
        if rule.temperature is not None:
            shares = np.empty((len(columns), len(values)))
            for part in spans(len(values), BLOCK // len(columns)):
                shares[:, part] = rule.probabilities(scores[part], columns).T
            shares[:, is_blank] = np.nan
            for name, column in zip(rule.classes.names, shares, strict=True):
                added[f"calibrated_{name}"] = pl.Series(column, nan_to_null=True)
        return added

    def _rule_columns(self, width: int, is_blank: Mask) -> tuple[int, ...]:
        """The column of each of the rule's classes."""
        rule, classes = self._rule, self._rule.classes
        if is_blank.all():
            return tuple(range(len(classes)))
        has_names = self._table.named and width == len(self._columns)
        labels: Sequence[Label] | None = self._options.score_classes or (
            named_classes(self._columns, classes.names) if has_names else None
        )
        if labels is None and has_names and width > 1:
            raise InputError(
                f"{self._table.name}: the score columns {listed([*map(quoted, self._columns)])} "
                f"are not named like the rule's classes, {listed([*map(quoted, classes.names)])}."
                f"\nIf they are those classes' scores, give their order with "
                f"{option('score_classes')}."
            )
        if labels is None:
            own = rule.positive if rule.threshold is not None else -1
            labels = [classes.labels[own]] if width == 1 else classes.labels
            self._notes.append(
                f"The scores are read as those of {listed([*map(quoted, labels)], 12)}. "
                f"{option('score_classes')} says otherwise."
            )
        if width == 1 and len(labels) == 1 and len(classes) == 2 and rule.thresholds is None:
            labels = [classes.labels[1 - classes.code(labels[0])], *labels]
        columns = rule.columns_among(labels)
        self._scored = labels
        if width != len(columns) and (width, len(columns)) != (1, 2):
            raise InputError(
                f"{self._table.name} has {counted(width, 'score')} in a row, but the rule has "
                f"{counted(len(classes), 'class', 'classes')}."
            )
        return columns

    def _check(self, values: Floats, is_blank: Mask, start: int) -> None:
        def place(row: int, column: int = 0) -> str:
            name = self._columns[min(column, len(self._columns) - 1)]
            return f"{self._table.place(start + int(row) + 1, name)}: column {quoted(name)}"

        if is_blank.any() and self._options.missing == "error":
            raise InputError(
                f"{place(*np.argwhere(np.isnan(values))[0])} is empty or NaN.\nPass "
                f"{option('missing', 'wrong')} to give such rows no answer, or "
                f"{option('missing', 'drop')} to leave them out."
            )
        kind = "probability" if self._pred is not None else self._kind
        low, high = SCORE_RANGES.get(kind, (-np.inf, np.inf))
        for row, column in np.argwhere((values < low) | (values > high))[:1]:
            problem = f"{place(row, column)} holds {values[row, column]:g}"
            if self._pred is not None or self._options.score_kind:
                raise InputError(f"{problem}, which is no {kind}.")
            raise self._other_kind(problem)
        self._is_single = values.shape[1] == 1
        if self._options.score_kind or self._pred is not None:
            return
        if kind not in SCORE_RANGES:
            self._are_all_probabilities = self._are_all_probabilities and (
                first_misfit(values, ~is_blank, logarithms=False) is None
            )
        elif values.shape[1] > 1 and self._rule.thresholds is None:
            misfit = first_misfit(values, ~is_blank, logarithms=kind == "log-probability")
            if misfit is not None:
                where = self._table.place(start + misfit + 1, self._columns[0])
                raise self._other_kind(f"{where}: the probabilities do not sum to 1")

    def _check_whole(self) -> None:
        """Some rows of logits may look like probabilities, but not all of them."""
        if self._kind in SCORE_RANGES or self._options.score_kind or self._pred is not None:
            return
        needed = TELLING_ROWS if self._is_single else 1
        if self._are_all_probabilities and self._total - self._blank >= needed:
            raise self._other_kind(f"{self._table.name}: the scores look like probabilities")

    def _other_kind(self, problem: str) -> InputError:
        return InputError(
            f"{problem}, but the rule was tuned on {KIND_NAMES[self._rule.score_kind]}.\n"
            f"If these are the same model's scores, say what they are with {option('score_kind')}."
        )

    def _refuse_unused(self, *names: str) -> None:
        reads = "predictions and their confidence" if self._rule.keeps_predictions else "scores"
        for name in names:
            if getattr(self._options, name):
                raise InputError(f"The rule reads {reads}, so it has no use for {option(name)}.")
