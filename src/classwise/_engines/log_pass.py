"""The one pass over a log, which counts each period's rows under the baseline's classes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classwise._common.errors import InputError, option
from classwise._common.words import listed, quoted
from classwise._inference.estimation import Expected, Summariser
from classwise._inputs.batch import Batch, Origin, Weights, frame_batch
from classwise._inputs.coding import Coded, encode
from classwise._inputs.columns.log import Log
from classwise._inputs.labels import Label, clean_text, text_of
from classwise._inputs.options import Options
from classwise._inputs.periods import Periods
from classwise._inputs.screening import decided_kind, screen
from classwise._inputs.tables.base import Frame
from classwise._tally.counts.confusion import count_cells
from classwise._tally.counts.raw import Counts, IdSample, RawCounts, highest
from classwise._tally.labels.classes import Classes, Names
from classwise._tally.labels.labelling import Labelling
from classwise._tally.labels.refusals import Places, refuse_bad_rows
from classwise._tally.rows.coded import LEFT_OUT, Rows
from classwise._tally.rows.reader import Decoder

# Stands in for a missing label during screening, which would leave the row out.
_UNLABELLED = "(not labelled yet)"


@dataclass(frozen=True)
class LogCounts:
    """Sums over a log's rows. They add up.

    The cells are keyed by "by" (the period), "truth" (None for no label) and "pred" (a class code).
    With a sample, "strata" is the model's output as `sample` reads it, and "size" its stated size.
    """

    raw: RawCounts
    expected: Mapping[Any, Expected]

    def __add__(self, other: "LogCounts") -> "LogCounts":
        both = self.expected.keys() & other.expected.keys()
        sums = {key: self.expected[key] + other.expected[key] for key in both}
        return LogCounts(self.raw + other.raw, {**self.expected, **other.expected, **sums})


@dataclass(frozen=True)
class LogCounter:
    """Summarises one frame of the log, locally or on a worker."""

    origin: Origin
    options: Options
    periods: Periods
    truths: tuple[str, ...]
    # The baseline's classes, and the class of each of the log's score columns.
    labelling: Labelling
    decide: Callable[[Rows], Rows] | None = None
    summarise: Summariser | None = None
    # For labels that `sample` drew: the columns of the strata's sizes and of the predictions.
    stratum_size: str | None = None
    drawn_by: str | None = None
    ids: IdSample | None = None

    def __call__(self, frame: Frame, start: int | None) -> LogCounts:
        period = self.periods.coded(frame, start)
        given = replace(frame_batch(frame, start, self.origin), truth=self._truth(frame))
        # Logits are screened as unknown scores, which shows when they are probabilities instead.
        kind = None if self.options.score_kind == "logit" else self.options.score_kind
        options = replace(self.options, score_kind=kind)
        batch, screening = screen(given, options, textual=self.origin.textual)
        rows, classes = self._rows(batch), self.labelling.classes
        kept = slice(None) if batch.kept is None else batch.kept
        if self.ids is not None:
            self.ids.add(frame[self.ids.column], batch.kept)
        truths = [None if x == _UNLABELLED else self._name(x) for x in batch.truth.values]
        columns = {
            "by": period,
            "truth": Coded(batch.truth.codes, truths),
            "pred": Coded(rows.predicted, range(classes.no_answer + 1)),
            **self._design(frame, given),
        }
        cells = count_cells(
            {role: each.codes[kept] for role, each in columns.items()},
            Weights(),
            [len(each.values) for each in columns.values()],
        )
        counts = Counts.merged([(cells, {role: each.values for role, each in columns.items()})])
        expected: dict[Any, Expected] = {}
        if self.summarise is not None:
            for code, sums in self.summarise(rows.kept(), period.codes[kept]).periods.items():
                key = period.values[code]
                expected[key] = expected[key] + sums if key in expected else sums
        return LogCounts(RawCounts((counts,), screening), expected)

    def _truth(self, frame: Frame) -> Coded:
        codes = np.zeros(len(frame), np.int32)
        values: list[Label | None] = [_UNLABELLED]
        for name in reversed(self.truths):
            own = encode(frame[name], f"{self.origin.name}: column {quoted(name)}")
            is_labelled = own.rows_where([bool(clean_text(text_of(x))) for x in own.values])
            if is_labelled is not None:
                codes = np.where(is_labelled, own.codes.astype(np.int32) + len(values), codes)
                values += own.values
        return Coded(codes, values)

    def _code(self, label: Label | None) -> int | None:
        classes = self.labelling.classes
        if label is None or (code := classes.find(label)) is not None:
            return None if label is None else code
        names = Names(classes.names, (), self.options, textual=self.origin.textual)
        return classes.find(names.merged_case(str(label)))

    def _name(self, label: Label | None) -> str:
        code = self._code(label)
        return text_of(label) if code is None else self.labelling.classes.names[code]

    def _rows(self, batch: Batch) -> Rows:
        classes, columns = self.labelling.classes, self.labelling.columns
        width = None if batch.scores is None else batch.scores.shape[1]
        if batch.scores is not None and not np.isnan(batch.scores[:, 0]).all():
            if max(batch.scores.shape[1], 2) != len(columns):
                raise other_classes(self.origin, f"{width} scores in a row", classes)
        elif width:
            width = len(self.origin.score_columns) if len(columns) == 2 else len(columns)
        answers = {x: self._code(x) for x in batch.pred.used()} if batch.pred else {}
        strays = [quoted(x) for x, code in answers.items() if code is None]
        if strays and self.options.missing != "wrong":
            raise InputError(
                f"{self.origin.located('pred')} holds {listed(strays, 4)}, but the baseline's "
                f"classes are {listed([*map(quoted, classes.names)], 8)}.\nMap the answers with "
                f"{option('rename_pred')}, declare a rare class with {option('classes')}, or count "
                f"such answers as misses with {option('missing', 'wrong')}."
            )
        codes: dict[str, Mapping[Label | None, int]] = {
            "truth": dict.fromkeys(batch.truth.values, 0),
            "pred": {x: code for x, code in answers.items() if code is not None},
            "top": {at: code for at, code in enumerate(columns) if code != LEFT_OUT},
        }
        labelling = replace(self.labelling, codes=codes)
        rows = Decoder(labelling, self.origin, self.options, width).rows(batch)
        return rows if self.decide is None else self.decide(rows)

    def _design(self, frame: Frame, batch: Batch) -> dict[str, Coded]:
        if self.stratum_size is None:
            return {}
        if self.drawn_by is not None:
            strata = encode(frame[self.drawn_by], self.origin.located("pred"))
            strata = Coded(strata.codes, [clean_text(text_of(x)) for x in strata.values])
        else:
            assert batch.scores is not None
            strata = highest(batch.scores, None)
        return {"strata": strata, "size": encode(frame[self.stratum_size], self.stratum_size)}


def other_classes(origin: Origin, what: str, classes: Classes) -> InputError:
    return InputError(
        f"{origin.name} has {what}, but the baseline's classes are "
        f"{listed([*map(quoted, classes.names)], 8)}.\nGive a baseline of the same model, or match "
        f"the classes with {option('rename')} or {option('score_classes')}."
    )


def count_log(log: Log, counter: LogCounter) -> LogCounts:
    origin, options, layout = counter.origin, counter.options, log.layout
    read = [x for x in layout.columns(with_id=False) if x != layout.truth]
    read += [*log.truths, *counter.periods.columns]
    ids = None if counter.ids is None else counter.ids.column
    read += filter(None, (counter.stratum_size, counter.drawn_by, ids))
    numeric = [*layout.numeric, *filter(None, [counter.stratum_size])]
    found = log.table.fold(counter, list(dict.fromkeys(read)), numeric)
    if found is not None:
        refuse_bad_rows(found.raw.screening, options, Places(origin, log.table.place))
    if found is None or not len(found.raw.counts.cells):
        raise InputError(f"{origin.name} has no rows that count.")
    kind, own = counter.labelling.kind, decided_kind(found.raw.screening)
    is_free = kind == "raw" or options.score_kind in ("probability", "log-probability")
    is_logit = kind == "logit" and (own != "probability" or len(layout.scores) == 1)
    if layout.scores and kind != own and not (is_free or is_logit):
        raise InputError(
            f"The scores of {origin.name} are of the kind {quoted(own)}, and the baseline's of the "
            f"kind {quoted(kind)}. Give both the same model's scores, with a column for each class."
        )
    return found
