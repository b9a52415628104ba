"""All that is known about one model's predictions, from which every figure is derived."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from classwise._common.errors import InputError, option
from classwise._inputs.batch import Origin
from classwise._inputs.options import Options
from classwise._inputs.screening import Screening
from classwise._tally.counts.confusion import Cells, Confusion, count_cells, ungrouped
from classwise._tally.counts.raw import IdSample
from classwise._tally.labels.classes import Classes
from classwise._tally.labels.extraction import Reading
from classwise._tally.population import Population, population_of
from classwise._tally.rows.coded import Rows, Scoring
from classwise._tally.rows.reader import RowReader
from classwise._tally.rows.source import Group, Source, split_by

# Each group is a whole report, and takes its time however few its rows are.
MOST_GROUPS = 30_000


@dataclass(frozen=True)
class InputSummary:
    """How the input was read and what was left out, for the report to disclose."""

    origin: Origin = field(default_factory=Origin)
    screening: Screening = field(default_factory=Screening)
    rows_left_out: float = 0
    merged: Mapping[str, str] = field(default_factory=dict)
    # Whether the predictions were given, rather than taken from the scores.
    has_predictions: bool = True
    # False when one raw score column is all there is, since nothing says where to cut it.
    has_answers: bool = True
    has_confidence: bool = False
    # Whether a row without an answer is the model's own choice.
    abstains: bool = False
    # The name of the positive class of two, where one was named or a threshold implies it.
    positive: str | None = None
    # Whether the score columns were matched to the classes by their order alone.
    is_order_guessed: bool = False
    # Whether a lone score was given to one of two names that have no conventional order.
    is_score_class_guessed: bool = False
    ids: IdSample | None = None
    # Under `extract`, the answers that are no class themselves, commonest first.
    extracted: Sequence[Reading] = ()

    @property
    def unanswered_left_out(self) -> float:
        empty = self.screening.of("empty")
        answers = (empty[role] for role in ("pred", "scores", "confidence") if role in empty)
        return sum(each.rows for each in answers if each.left_out)


@dataclass(frozen=True)
class Predictions:
    classes: Classes
    # Keyed by "actual" and "predicted", and by any "group" and columns of the design.
    cells: Cells
    weighted: bool = False
    input: InputSummary = field(default_factory=InputSummary)
    scoring: Scoring | None = None
    group_names: tuple[str, ...] = ()
    # Absent when only counts were kept. A group or a side of a pair has a source but no reader.
    source: Source[Rows] | None = None
    reader: RowReader | None = None
    # The strata that have labelled rows, and what the rows were weighted to stand for.
    stratum_names: tuple[str, ...] = ()
    population: Population | None = None

    @cached_property
    def confusion(self) -> Confusion:
        keys = [key for key in self.cells.keys if key != "group"]
        cells = self.cells.over(*keys) if "group" in self.cells.keys else self.cells
        return self.classes.confusion(cells, self.weighted)

    @property
    def has_answers(self) -> bool:
        return self.input.has_answers

    def with_declared(self, count: int) -> "Predictions":
        """A copy in which only the first `count` classes have a meaningful order."""
        return replace(self, classes=replace(self.classes, declared=count))

    def refuse_too_many_groups(self) -> None:
        if len(self.group_names) > MOST_GROUPS:
            raise InputError(
                f"{self.input.origin.located('by')} splits the rows into "
                f"{len(self.group_names):,} groups, and {option('by')} takes at most "
                f"{MOST_GROUPS:,}. Choose a column whose values many rows share, such as a region."
            )

    def groups(self) -> dict[str, "Predictions"]:
        self.refuse_too_many_groups()
        summary = replace(
            self.input, screening=Screening(), rows_left_out=0, merged={}, extracted=()
        )
        cells = ungrouped(self.cells)
        return {
            self.group_names[code]: replace(
                self,
                cells=cells[places],
                input=summary,
                group_names=(),
                source=None if self.source is None else Group(self.source, code),
                reader=None,
            )
            for code, places in (split_by(self.cells.keys["group"]) if self.group_names else ())
        }

    def for_population(self, options: Options) -> "Predictions":
        """A copy weighted to the prevalence or the strata, if the options give either."""
        population = population_of(
            options, self.cells, self.classes, self.stratum_names, self.input.screening
        )
        if population is None:
            return self
        weigh = population.reweighting(self.cells, self.classes)
        reader = self.reader and self.reader.reweighted(weigh)
        return replace(
            self,
            cells=weigh.cells(self.cells),
            weighted=True,
            population=population,
            source=reader.source() if reader else None,
            reader=reader,
        )

    def rows_for(self, purpose: str) -> RowReader:
        if self.reader is None:
            raise only_counts(purpose)
        return self.reader

    def recounted(self, decide: Callable[[Rows], Rows] | None = None) -> "Predictions":
        """The same rows, counted again; `decide` replaces their predictions first."""
        reader = self.rows_for("A decision rule")
        reader = replace(reader, maker=replace(reader.maker, decide=decide))
        source = reader.source()
        return replace(self, cells=source.summary(count_rows), source=source, reader=reader)


def count_rows(rows: Rows) -> Cells:
    group = {} if rows.group is None else {"group": rows.group}
    keys = {"actual": rows.actual, "predicted": rows.predicted, **group, **rows.design}
    return count_cells(keys, rows.weights)


def only_counts(purpose: str) -> InputError:
    return InputError(
        f"{purpose} needs the rows themselves, and this evaluation holds only counts. It "
        "was made from a matrix, a tally or a saved report, is one group of another, or "
        "did not keep its rows. Evaluate the rows of predictions instead."
    )
