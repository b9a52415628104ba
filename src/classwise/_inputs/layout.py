"""Which column plays which part."""

from dataclasses import dataclass

from classwise._common.errors import InputWarning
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
    cluster: str | None = None
    by: str | None = None
    # The order of the truth's categories, where a file states it apart from the column.
    order: tuple[Label, ...] = ()
    # The predictions' columns that play no part.
    unused: tuple[str, ...] = ()
    # What the reader should know about the choice, as sentences for the report.
    notes: tuple[str, ...] = ()
    warnings: tuple[InputWarning, ...] = ()

    @property
    def numeric(self) -> tuple[str, ...]:
        return (*self.scores, *filter(None, (self.confidence, self.weight, self.count)))

    def columns(self, *, with_id: bool) -> tuple[str, ...]:
        roles = (getattr(self, role) for role in COLUMN_ROLES if with_id or role != "id")
        return tuple(dict.fromkeys((*(name for name in roles if name is not None), *self.scores)))
