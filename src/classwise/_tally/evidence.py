"""All that is known about one model's predictions, from which every figure is derived."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from classwise._common.errors import InputError, option
from classwise._inputs.batch import Origin
from classwise._inputs.incidents import Incidents
from classwise._tally.cells import Cells, count_cells
from classwise._tally.classes import Classes
from classwise._tally.confusion import Confusion
from classwise._tally.id_sample import IdSample
from classwise._tally.reading import Reading
from classwise._tally.rows import Rows
from classwise._tally.scores import Scoring
from classwise._tally.source import Group, Source, split_by

# Each group is a whole report, and takes its time however few its rows are.
MOST_GROUPS = 30_000


@dataclass(frozen=True)
class Intake:
    """What happened to the input on its way in, for the report to own up to."""

    origin: Origin = field(default_factory=Origin)
    incidents: Incidents = field(default_factory=Incidents)
    rows_left_out: float = 0
    merged: Mapping[str, str] = field(default_factory=dict)
    # Whether the predictions were given, rather than taken from the scores.
    has_predictions: bool = True
    # False when one raw score column is all there is, since nothing says where to cut it.
    has_answers: bool = True
    has_confidence: bool = False
    # Whether the score columns were matched to the classes by their order alone.
    is_order_guessed: bool = False
    ids: IdSample | None = None


@dataclass(frozen=True)
class Evidence:
    classes: Classes
    # Keyed by "actual" and "predicted", and by "group" and "cluster" where they were given.
    cells: Cells
    weighted: bool = False
    intake: Intake = field(default_factory=Intake)
    scoring: Scoring | None = None
    group_names: tuple[str, ...] = ()
    # Absent when only counts were kept. A group or a side of a pair has a source but no reading.
    source: Source[Rows] | None = None
    reading: Reading | None = None

    @cached_property
    def confusion(self) -> Confusion:
        keys = [key for key in self.cells.keys if key != "group"]
        cells = self.cells.over(*keys) if "group" in self.cells.keys else self.cells
        return Confusion(cells, len(self.classes), self.weighted)

    @property
    def has_answers(self) -> bool:
        return self.intake.has_answers

    def with_declared(self, count: int) -> "Evidence":
        """Where only so many leading classes stand in an order that means something."""
        return replace(self, classes=replace(self.classes, declared=count))

    def groups(self) -> dict[str, "Evidence"]:
        if len(self.group_names) > MOST_GROUPS:
            raise InputError(
                f"{self.intake.origin.located('by')} splits the rows into "
                f"{len(self.group_names):,} groups, and {option('by')} takes at most "
                f"{MOST_GROUPS:,}. Choose a column whose values many rows share, such as a region."
            )
        intake = replace(self.intake, incidents=Incidents(), rows_left_out=0, merged={})
        return {
            self.group_names[code]: replace(
                self,
                cells=self.cells[places],
                intake=intake,
                group_names=(),
                source=None if self.source is None else Group(self.source, code),
                reading=None,
            )
            for code, places in (split_by(self.cells.keys["group"]) if self.group_names else ())
        }

    def rows_for(self, purpose: str) -> Reading:
        if self.reading is None:
            raise InputError(
                f"{purpose} needs the rows themselves, and this evaluation holds only counts. It "
                "was made from a matrix, a tally or a saved report, is one group of another, or "
                "did not keep its rows. Evaluate the rows of predictions instead."
            )
        return self.reading

    def recounted(self, decide: Callable[[Rows], Rows] | None = None) -> "Evidence":
        """The same rows, counted again; `decide` replaces their predictions first."""
        reading = self.rows_for("A decision rule")
        reading = replace(reading, maker=replace(reading.maker, decide=decide))
        source = reading.source()
        return replace(self, cells=source.summary(count_rows), source=source, reading=reading)


def count_rows(rows: Rows) -> Cells:
    keys = {name: getattr(rows, name) for name in ("actual", "predicted", "group", "cluster")}
    return count_cells({name: key for name, key in keys.items() if key is not None}, rows.weights)
