"""How a result was made: its input, the columns that were read and the options that applied."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from classwise._inputs.options import AverageOver, Missing, ScoreKind
from classwise._version import __version__

# A document holds a field with this mark only when it is not at its default.
_OPTIONAL = {"optional": True}
_OF_RECIPES = ("run", "fold", "runs", "cross_validated")


def _optional(default: Any = None) -> Any:
    return field(default=default, metadata=_OPTIONAL)


@dataclass(frozen=True)
class Settings:
    version: str = __version__
    source: str | None = None
    truth_file: str | None = None
    # The model's name, where one table holds several.
    model: str | None = _optional()

    # The column that played each part.
    truth: str | None = None
    pred: str | None = None
    confidence: str | None = None
    weight: str | None = None
    count: str | None = None
    id: str | None = None
    cluster: str | None = None
    by: str | None = None
    strata: str | None = None
    scores: tuple[str, ...] = ()
    score_classes: tuple[str, ...] = ()
    score_kind: ScoreKind | None = None

    # The sampling design, and the population that the figures stand for.
    weighted: bool = False
    clustered: bool = False
    prevalence: Mapping[str, float] | None = _optional()
    stratum_sizes: Mapping[str, float] | None = _optional()
    where: Mapping[str, str] | None = _optional()
    run: str | None = None
    fold: str | None = None
    runs: int | None = None
    cross_validated: bool = False
    ranked_by_fold: bool = _optional(False)

    # How the model's output became answers.
    rule: bool = False
    rule_file: str | None = _optional()
    multilabel: bool = _optional(False)
    thresholds: Mapping[str, float] | None = _optional()
    threshold: float | None = _optional()
    positive: str | None = _optional()
    # Between two classes, the one that a lone score column belongs to.
    scored_class: str | None = _optional()
    # Between two classes, the one whose probability ECE bins.
    calibrated_class: str | None = _optional()
    extract: bool = _optional(False)
    extract_pattern: str | None = _optional()
    abstain: str | None = _optional()

    # The classes that stand in a declared order.
    declared: tuple[str, ...] = ()
    leave_out: tuple[str, ...] = ()
    average_over: AverageOver = "actual"
    missing: Missing = "error"
    metrics: tuple[str, ...] = ()
    level: float = 0.95
    seed: int = 0
    accept: tuple[str, ...] = _optional(())
    # How the file was read, such as a title that was skipped.
    remarks: tuple[str, ...] = ()
    # Each option that was not at its default. Documents before format 3 did not record them, so
    # those have only the options that were applied to their counts later.
    options: Mapping[str, Any] | None = _optional()
    restated_with: Mapping[str, Any] | None = _optional()

    @property
    def is_recipe(self) -> bool:
        """Whether the figures are means over runs, or those of pooled folds."""
        return bool(self.runs or self.cross_validated)

    def entry(self) -> dict[str, Any]:
        entry = {}
        for each in fields(self):
            value = getattr(self, each.name)
            if each.metadata and value == each.default:
                continue
            if each.name not in _OF_RECIPES or self.is_recipe:
                entry[each.name] = list(value) if type(value) is tuple else copy.deepcopy(value)
        return entry

    @classmethod
    def stored(cls, entry: Mapping[str, Any]) -> "Settings":
        """A later release may add keys without raising the format, so unknown ones are skipped."""
        known = {each.name: entry[each.name] for each in fields(cls) if each.name in entry}
        typed: dict[str, Any] = {k: tuple(x) if type(x) is list else x for k, x in known.items()}
        typed["level"] = float(entry["level"])
        return cls(**typed)
