"""A batch of input rows in one form, the columns that it came from, and a record of its origin."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, Mask
from classwise._common.errors import InputError, InputWarning
from classwise._common.words import quoted
from classwise._inputs.coding import Coded, encode
from classwise._inputs.containers import as_matrix, as_numbers
from classwise._inputs.grouping import Grouping
from classwise._inputs.label_sets import SetReading
from classwise._inputs.labels import Label
from classwise._inputs.options import COLUMN_ROLES, DESIGN_ROLES, SPLIT_ROLES
from classwise._inputs.tables.base import Frame, Table

# Beyond these, squared weights leave the range of a float.
LIGHTEST_TOTAL, HEAVIEST = 1e-140, 1e140


@dataclass(frozen=True)
class Weights:
    """`count` stands for repeated rows and `weight` for importance. None means 1 for every row."""

    count: Floats | None = None
    weight: Floats | None = None

    @property
    def mass(self) -> Floats | None:
        """What each row adds to a weighted sum."""
        if self.weight is None or self.count is None:
            return self.count if self.weight is None else self.weight
        return self.count * self.weight

    @property
    def squares(self) -> Floats | None:
        """What each row adds to a sum of squared weights, from which effective sizes come."""
        return Weights(self.count, None if self.weight is None else self.weight**2).mass

    def __getitem__(self, index: Any) -> "Weights":
        return Weights(*(None if part is None else part[index] for part in vars(self).values()))


@dataclass(frozen=True)
class Layout:
    """Which column has which role."""

    truth: str
    pred: str | None = None
    # Several numeric columns, one numeric column, or one list-valued column.
    scores: tuple[str, ...] = ()
    # False where the names are only positions, as in a file without a header.
    scores_named: bool = True
    confidence: str | None = None
    weight: str | None = None
    count: str | None = None
    id: str | None = None
    by: str | None = None
    # Where the groups are more than one column's values. `by` is then only their name.
    grouping: Grouping | None = None
    # For multi-label data. With a column for each class, `truth` and `pred` are only for display.
    sets: SetReading | None = None
    # The column for each of the `DESIGN_ROLES` that is given.
    design: Mapping[str, str] = field(default_factory=dict)
    # For the rows that `sample` drew: the size of each stratum.
    stratum_sizes: Mapping[Label, float] = field(default_factory=dict)
    # The order of the truth's categories, where a file states it apart from the column.
    order: tuple[Label, ...] = ()
    # The predictions' columns that play no part.
    unused: tuple[str, ...] = ()
    # What the reader should know about the choice, as sentences for the report.
    notes: tuple[str, ...] = ()
    warnings: tuple[InputWarning, ...] = ()
    # Whether `apply` wrote the predictions.
    is_applied: bool = False
    # A column that is true where the rule abstained, and the label that those rows get.
    abstention: tuple[str, Label] | None = None

    @property
    def numeric(self) -> tuple[str, ...]:
        binned = self.grouping.edges if self.grouping else ()
        return (*self.scores, *filter(None, (self.confidence, self.weight, self.count)), *binned)

    @property
    def by_columns(self) -> tuple[str, ...]:
        return self.grouping.columns if self.grouping else (self.by,) if self.by else ()

    @property
    def may_be_ids(self) -> tuple[str, ...]:
        """The columns that could pair these rows with another table's."""
        return tuple(
            dict.fromkeys(filter(None, (self.id, *self.unused, self.design.get("cluster"))))
        )

    @property
    def roles(self) -> dict[str, str]:
        """The column that has each role, except for the scores."""
        names = {role: vars(self).get(role, self.design.get(role)) for role in COLUMN_ROLES}
        return {role: name for role, name in names.items() if name is not None}

    def columns(self, *, with_id: bool) -> tuple[str, ...]:
        unread = ("by",) if with_id else ("by", "id")
        marks = self.sets.indicators if self.sets else {}
        names = [
            x
            for role, name in self.roles.items()
            if role not in unread
            for x in marks.get(role, [name])
        ]
        names += self.abstention[:1] if self.abstention else ()
        return tuple(dict.fromkeys((*names, *self.by_columns, *self.scores)))


@dataclass(frozen=True)
class Batch:
    """Consecutive input rows. No field shares memory with the caller's arrays."""

    truth: Coded
    pred: Coded | None = None
    # A row for each row, and a column for each score.
    scores: Floats | None = None
    confidence: Floats | None = None
    weights: Weights = field(default_factory=Weights)
    by: Coded | None = None
    # The column for each of the `DESIGN_ROLES` that is given.
    design: Mapping[str, Coded] = field(default_factory=dict)
    # For array input, the columns that split the rows into runs or folds.
    parts: Mapping[str, Coded] = field(default_factory=dict)
    # A column in its own library's type: only pairing and the list of errors read it.
    ids: Any = None
    # How many rows come before these, where that is known.
    start: int | None = 0
    # Set by screening: the rows that count, or None for all of them.
    kept: Mask | None = None
    # Whether every row was sampled for labelling, so that a blank truth is a missing label.
    is_drawn: bool = False

    def __len__(self) -> int:
        return len(self.truth)

    def __getitem__(self, rows: Mask | slice) -> "Batch":
        def taken(part: Any) -> Any:
            if isinstance(part, Mapping):
                return {role: taken(each) for role, each in part.items()}
            if isinstance(part, Coded):
                return replace(part, codes=part.codes[rows])
            return part if part is None or isinstance(part, int) else part[rows]

        return Batch(**{name: taken(part) for name, part in vars(self).items()})

    @property
    def coded(self) -> dict[str, Coded]:
        """The coded columns, by role."""
        columns = {"truth": self.truth, "pred": self.pred, "by": self.by, **self.design}
        return {role: column for role, column in columns.items() if column is not None}


@dataclass(frozen=True)
class Origin:
    """Where rows came from, for messages and for the report's account of what was used."""

    # A file's or a table's name; None for arrays.
    name: str | None = None
    # The column that has each role.
    columns: Mapping[str, str] = field(default_factory=dict)
    score_columns: tuple[str, ...] = ()
    scores_named: bool = True
    grouping: Grouping | None = None
    # How the label sets are read, for multi-label data.
    sets: SetReading | None = None
    textual: bool = False
    # The order of the truth's categories, where a file states it apart from the column.
    order: tuple[Label, ...] = ()
    # The predictions' columns that play no part.
    unused: tuple[str, ...] = ()
    # What the reader should know before trusting the figures.
    notes: tuple[str, ...] = ()
    warnings: tuple[InputWarning, ...] = ()
    # How the file was read, such as a title that was skipped.
    remarks: tuple[str, ...] = ()
    # How many rows `where` left out.
    unselected: float = 0
    is_drawn: bool = False
    # Whether classwise fitted the model to these labels, so that its classes cannot be mixed up.
    is_fitted_here: bool = False
    # These two are as in `Layout`.
    is_applied: bool = False
    abstention: tuple[str, Label] | None = None
    # Under `extract`, the predictions are free text, and any number of them may differ.
    has_free_text: bool = False
    # The index of a pandas truth column, which shows when two evaluations' rows are shuffled.
    index: Any = field(default=None, compare=False)

    @classmethod
    def of(cls, table: Table, layout: Layout) -> "Origin":
        return cls(
            name=table.name,
            columns=layout.roles,
            score_columns=layout.scores,
            scores_named=layout.scores_named,
            grouping=layout.grouping,
            sets=layout.sets,
            textual=table.textual,
            order=layout.order,
            unused=layout.unused,
            notes=layout.notes,
            warnings=(*table.warnings, *layout.warnings),
            remarks=table.notes,
            unselected=table.left_out,
            is_drawn=bool(layout.stratum_sizes),
            is_applied=layout.is_applied,
            abstention=layout.abstention,
        )

    @property
    def has_thresholded_labels(self) -> bool:
        """Whether the predicted labels were made from scores as the rows were read."""
        return bool(self.sets and self.sets.thresholds)

    def has_indicators(self, role: str) -> bool:
        """Whether a role has a column of 0 and 1 for each class."""
        return self.sets is not None and role in self.sets.indicators

    def subject(self, role: str) -> str:
        """What a message calls a column, or the argument that stands for it."""
        return f"column {quoted(self.columns[role])}" if role in self.columns else role

    def located(self, role: str) -> str:
        return f"{self.name}: {self.subject(role)}" if self.name else self.subject(role)


def assemble(column: Callable[[str], Any], scores: Floats | None, origin: Origin) -> dict[str, Any]:
    """A batch's fields. `column` gives the column that has a role, or None."""

    def coded(role: str, *, limited: bool = True) -> Coded | None:
        values = column(role)
        if values is None or isinstance(values, Coded):
            return values
        return encode(values, origin.located(role), limited=limited)

    def numbers(role: str) -> Floats | None:
        values = column(role)
        if values is None:
            return None
        floats = as_numbers(values, origin.located(role)).astype(float)
        if floats.ndim != 1:
            raise InputError(f"{origin.located(role)} must hold one number for each row.")
        return floats

    truth, sets = coded("truth"), origin.sets
    if sets is not None and sets.thresholds and scores is not None:
        pred: Coded | None = sets.cut(scores)
    else:
        pred = coded("pred", limited=not origin.has_free_text)
    return {
        "truth": replace(truth, order=origin.order) if truth and origin.order else truth,
        "pred": pred,
        "scores": scores,
        "confidence": numbers("confidence"),
        "weights": Weights(numbers("count"), numbers("weight")),
        "by": coded("by"),
        "design": {x: each for x in DESIGN_ROLES if (each := coded(x, limited=False)) is not None},
        "parts": {x: each for x in SPLIT_ROLES if (each := coded(x)) is not None},
        "ids": column("id"),
    }


def _with_abstentions(frame: Frame, origin: Origin, column: str, label: Label) -> Coded:
    """The predictions, with `label` for each blank one that `column` marks as an abstention."""
    pred = encode(frame[origin.columns["pred"]], origin.located("pred"))
    marks = encode(frame[column], f"{origin.name}: column {quoted(column)}")
    is_marked = marks.rows_where([str(x).lower() in ("true", "1") for x in marks.values])
    is_blank = pred.rows_where([x is None or x == "" for x in pred.values])
    if is_marked is None or is_blank is None:
        return pred
    codes = np.where(is_marked & is_blank, len(pred.values), pred.codes.astype(np.intp))
    return Coded(codes, [*pred.values, label])


def frame_batch(frame: Frame, start: int | None, origin: Origin, *, with_id: bool = False) -> Batch:
    def place(row: int) -> str:
        return f"{origin.name}: " if start is None else f"{origin.name}, row {start + row + 1}: "

    def column(role: str) -> Any:
        if role == "by" and origin.grouping is not None:
            return origin.grouping.coded(frame.__getitem__, textual=origin.textual)
        if origin.sets is not None and role in origin.sets.indicators:
            return origin.sets.from_columns(role, frame.__getitem__, place)
        if origin.sets is not None and role in ("truth", "pred") and role in origin.columns:
            return origin.sets.coded(role, frame[origin.columns[role]], origin.located(role))
        if role == "pred" and role in origin.columns and origin.abstention:
            return _with_abstentions(frame, origin, *origin.abstention)
        is_read = role in origin.columns and (with_id or role != "id")
        return frame[origin.columns[role]] if is_read else None

    names = origin.score_columns
    scores = as_matrix(frame, names, origin.name) if names else None
    return Batch(**assemble(column, scores, origin), start=start, is_drawn=origin.is_drawn)
