"""The options that the command and the library share, checked once."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, get_args

from classwise._common.errors import InputError, option
from classwise._common.words import listed, quoted
from classwise._inputs.labels import Label, as_label

AverageOver = Literal["actual", "seen"]
Missing = Literal["error", "drop", "wrong"]
Orientation = Literal["actual", "predicted"]
ScoreKind = Literal["probability", "log-probability", "logit", "raw"]

_CHOICES = {
    "average_over": AverageOver,
    "missing": Missing,
    "rows": Orientation,
    "score_kind": ScoreKind,
}


@dataclass(frozen=True)
class Options:
    truth: str | None = None
    pred: str | None = None
    scores: tuple[str, ...] = ()
    confidence: str | None = None
    weight: str | None = None
    count: str | None = None
    id: str | None = None
    cluster: str | None = None
    by: str | None = None

    truth_file: Any = None
    matrix: bool = False
    rows: Orientation | None = None
    no_header: bool = False
    skip_lines: int = 0
    separator: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None

    classes: tuple[Label, ...] = ()
    score_classes: tuple[Label, ...] = ()
    rename: Mapping[Label, Label] = field(default_factory=dict)
    rename_pred: Mapping[Label, Label] = field(default_factory=dict)
    ignore: tuple[Label, ...] = ()
    leave_out: tuple[Label, ...] = ()
    average_over: AverageOver = "actual"
    missing: Missing = "error"
    exact_labels: bool = False

    score_kind: ScoreKind | None = None
    rule: Any = None
    metrics: tuple[str, ...] = ()
    level: float = 0.95
    seed: int = 0
    keep_rows: bool = True

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        """Options from arguments of the same names, as users pass them. None means the default."""
        return cls(
            **{name: _checked(name, given[name]) for name in _NAMES if given.get(name) is not None}
        )


_NAMES = tuple(each.name for each in fields(Options))
# The columns that say how the rows were sampled, and what their values are called. They travel
# with the rows as keys, and only the sampling design looks inside them.
DESIGN_ROLES = {"cluster": "clusters"}
COLUMN_ROLES = ("truth", "pred", "confidence", "weight", "count", "id", *DESIGN_ROLES, "by")


def as_list(value: Any) -> list[Any]:
    """A list argument, which also takes one item."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str | bytes | os.PathLike) or not isinstance(value, Iterable):
        return [value]
    return list(value)


def choice(name: str, value: Any, allowed: tuple[str, ...]) -> Any:
    if not isinstance(value, str) or value not in allowed:
        raise InputError(f"{option(name)} takes {listed(allowed, last='or')}, not {quoted(value)}.")
    return value


def _checked(name: str, value: Any) -> Any:
    if name in _CHOICES:
        return choice(name, value, get_args(_CHOICES[name]))
    if name in COLUMN_ROLES:
        return _column_name(name, value)
    if name in ("scores", "metrics"):
        return tuple(_column_name(name, item) for item in as_list(value))
    if name in ("classes", "score_classes") and isinstance(value, set | frozenset | Mapping):
        raise InputError(
            f"{option(name)} takes a list in order, not a {type(value).__name__}. To give labels "
            f"other names, pass a mapping as {option('rename')}."
        )
    if name in ("separator", "encoding") and not isinstance(value, str):
        raise InputError(f"{option(name)} takes text, not {value!r}.")
    if name in ("classes", "score_classes", "ignore", "leave_out"):
        return tuple(_label(name, item) for item in as_list(value))
    if name in ("rename", "rename_pred"):
        if not hasattr(value, "items"):
            raise InputError(f"{option(name)} takes a mapping from old labels to new ones.")
        return {_label(name, old): _label(name, new) for old, new in value.items()}
    if name == "level":
        if not isinstance(value, Real) or not 0 < float(value) < 1:
            raise InputError(f"{option(name)} lies between 0 and 1, such as 0.95, not {value}.")
        return float(value)
    if name in ("seed", "skip_lines"):
        if not isinstance(value, Integral) or int(value) < 0:
            raise InputError(f"{option(name)} takes a whole number from 0, not {value}.")
        return int(value)
    return value


def _column_name(name: str, value: Any) -> str:
    if not isinstance(value, str | Integral):
        raise InputError(f"{option(name)} takes a name here, not this {type(value).__name__}.")
    return str(value)


def _label(name: str, value: Any) -> Label:
    label = None if len(as_list(value)) != 1 else as_label(value)
    if label is None:
        raise InputError(f"{option(name)} holds {quoted(value)}, which cannot be a label.")
    return label
