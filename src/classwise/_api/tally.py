"""Count predictions a batch at a time."""

from __future__ import annotations

from re import Pattern
from threading import Lock
from typing import Any

from classwise._api.arguments import (
    Amounts,
    ArrayLike,
    Labels,
    Names,
    OneLabel,
    Renames,
    TableLike,
)
from classwise._api.evaluation import Evaluation
from classwise._api.kinds import Kind, StrPath, declare, restored
from classwise._api.pipeline import evaluation_of
from classwise._common.errors import InputError
from classwise._common.files import as_path, write_whole
from classwise._engines.first_pass import from_raw_counts
from classwise._engines.tally_state import TallyState, stored_state, tally_document, tally_json
from classwise._inputs.costs import with_costs_read
from classwise._inputs.options import AverageOver, Missing, Options, ScoreKind
from classwise._results.selection import check_metrics


class Tally:
    """Running counts, which add up with `+`. The options are those of `evaluate`.

    Labels take bounded memory. Scores are kept, because exact AUC needs them all. Threads may
    share a tally. Where no class is a number, integer labels are places in `classes`, from 0.
    """

    __module__ = "classwise"

    def __init__(
        self,
        classes: Labels | None = None,
        *,
        score_classes: Labels | None = None,
        rename: Renames | None = None,
        rename_pred: Renames | None = None,
        ignore: Labels | None = None,
        leave_out: Labels | None = None,
        average_over: AverageOver = "actual",
        missing: Missing = "error",
        multilabel: bool = False,
        label_separator: str | None = None,
        threshold: float | Amounts | None = None,
        extract: bool = False,
        extract_pattern: str | Pattern[str] | None = None,
        score_kind: ScoreKind | None = None,
        metrics: Names | None = None,
        level: float = 0.95,
        seed: int = 0,
        positive: OneLabel | None = None,
        abstain: OneLabel | None = None,
        prevalence: Amounts | None = None,
        costs: TableLike | None = None,
        accept: Names | None = None,
    ) -> None:
        self._state = TallyState(with_costs_read(Options.of(locals())))
        self._lock = Lock()
        check_metrics(self._state.options.metrics)

    def update(
        self,
        truth: ArrayLike,
        pred: ArrayLike | None = None,
        *,
        scores: ArrayLike | None = None,
        confidence: ArrayLike | None = None,
        weight: ArrayLike | None = None,
        count: ArrayLike | None = None,
        cluster: ArrayLike | None = None,
        by: ArrayLike | None = None,
    ) -> None:
        """Add a batch of any shape, such as masks: each element of `truth` is a row.

        Each image or sequence along the first axis is a cluster, unless `cluster` is given. Scores
        have one more axis, the last or the second. A batch that `result` would refuse is refused
        here, and changes nothing. The arguments are as in `evaluate`.
        """
        with self._lock:
            self._state = self._state.updated(locals())

    def result(self) -> Evaluation:
        """The evaluation of all the batches so far. Later updates do not change it."""
        state = self._state
        if state.raw_counts is None:
            raise InputError("The tally has no rows. Call update first.")
        predictions = from_raw_counts(
            state.raw_counts, state.batches(), state.origin, state.options
        )
        return evaluation_of(predictions, state.options)

    def save(self, path: StrPath) -> None:
        """Write the tally at `path` as JSON, for `classwise.load` to carry on from."""
        write_whole(as_path(path), tally_json(self._state).encode())

    def __add__(self, other: Tally) -> Tally:
        if not isinstance(other, Tally):
            return NotImplemented
        return _holding(self._state + other._state)

    def __radd__(self, other: object) -> Tally:
        # `sum` starts from 0.
        return _holding(self._state) if other == 0 else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickle holds the saved document, so that later releases can migrate it too.
        return tally_from, (tally_document(self._state),)

    def __setstate__(self, document: dict[str, Any]) -> None:
        # Pickles of format 1 call `Tally()` and then this method.
        self._state = tally_from(document)._state

    def __repr__(self) -> str:
        return f"<Tally of {self._state.length:,} rows>"


def tally_from(document: dict[str, Any]) -> Tally:
    """Pickles name this function, so it keeps its name and its place."""
    tally: Tally = restored(document, "The pickle")
    return tally


def _holding(state: TallyState) -> Tally:
    tally = Tally()
    tally._state = state
    return tally


declare(Kind("tally", lambda document: _holding(stored_state(document))))
