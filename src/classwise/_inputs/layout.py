"""Which column plays which part."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from classwise._common.errors import InputWarning
from classwise._inputs.grouping import Grouping
from classwise._inputs.label_sets import SetReading
from classwise._inputs.labels import Label
from classwise._inputs.options import COLUMN_ROLES


@dataclass(frozen=True)
class Layout:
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
        return tuple(dict.fromkeys((*names, *self.by_columns, *self.scores)))
