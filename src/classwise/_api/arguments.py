"""The types of public arguments. Other libraries' objects fit by shape, so none is imported."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from enum import Enum
from os import PathLike
from re import Pattern
from typing import Any, Protocol, TypeAlias, TypedDict, TypeVar

import numpy as np

from classwise._common.words import quoted, suggestion
from classwise._inputs.options import AverageOver, Missing, Orientation, ScoreKind


class SupportsArray(Protocol):
    def __array__(self) -> Any: ...


class SupportsArrow(Protocol):
    def __arrow_c_stream__(self) -> Any: ...


class HasColumns(Protocol):
    @property
    def columns(self) -> Any: ...


class HasWeights(Protocol):
    """A `Rule`."""

    @property
    def weights(self) -> Any: ...
    @property
    def costs(self) -> Any: ...


class HasRule(Protocol):
    """A `Tuning`."""

    @property
    def rule(self) -> HasWeights: ...


class Classifier(Protocol):
    def predict(self, X: Any, /) -> Any: ...


# A list, a NumPy array, a tensor, or a pandas, Polars or Arrow column or frame.
ArrayLike: TypeAlias = Iterable[Any] | SupportsArray
# A path, an open file, a dict of columns, or a pandas, Polars, Arrow, Dask or Spark table.
TableLike: TypeAlias = str | PathLike[str] | ArrayLike | HasColumns | SupportsArrow
RuleLike: TypeAlias = str | PathLike[str] | HasWeights | HasRule
OneLabel: TypeAlias = str | float | np.generic | Enum | date
# Each of these two takes one item, or several.
Labels: TypeAlias = OneLabel | ArrayLike
Names: TypeAlias = str | Iterable[str]
Renames: TypeAlias = Mapping[Any, Any]
# A count, or edges.
Bins: TypeAlias = int | Iterable[float]
Amounts: TypeAlias = Mapping[Any, float]


class TallyKeywords(TypedDict, total=False):
    score_classes: Labels | None
    rename: Renames | None
    rename_pred: Renames | None
    ignore: Labels | None
    leave_out: Labels | None
    average_over: AverageOver
    missing: Missing
    multilabel: bool
    label_separator: str | None
    threshold: float | Amounts | None
    extract: bool
    extract_pattern: str | Pattern[str] | None
    score_kind: ScoreKind | None
    metrics: Names | None
    level: float
    seed: int
    positive: OneLabel | None
    abstain: OneLabel | None
    prevalence: Amounts | None
    costs: TableLike | None
    accept: Names | None


class ScorerKeywords(TallyKeywords, total=False):
    classes: Labels | None
    exact_labels: bool
    rule: RuleLike | None
    keep_rows: bool


class ModelKeywords(ScorerKeywords, total=False):
    confidence: ArrayLike | None
    weight: ArrayLike | None
    count: ArrayLike | None
    id: ArrayLike | None
    cluster: ArrayLike | None
    by: ArrayLike | None
    bins: Bins | None
    strata: ArrayLike | None
    stratum_sizes: Amounts | None


class _TableKeywords(ScorerKeywords, total=False):
    truth: str | None
    scores: Names | Iterable[int] | None
    confidence: str | None
    weight: str | None
    count: str | None
    id: str | None
    cluster: str | None
    by: Names | None
    bins: Bins | None
    where: Mapping[str, object] | None
    strata: str | None
    stratum_sizes: Amounts | None
    fold: str | None
    truth_file: TableLike | None
    matrix: bool
    rows: Orientation | None
    no_header: bool
    skip_lines: int
    separator: str | None
    encoding: str | None
    sheet: str | int | None


class RunKeywords(_TableKeywords, total=False):
    pred: str | None


class EachKeywords(_TableKeywords, total=False):
    run: str | None


_Function = TypeVar("_Function", bound=Callable[..., Any])


def showing(
    keywords: type, like: Callable[..., Any], **defaults: Any
) -> Callable[[_Function], _Function]:
    """For `help()`: list the `keywords`, as `like` has them, in place of `**options`."""

    def shown(function: _Function) -> _Function:
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()
        shared = [
            each.replace(kind=each.KEYWORD_ONLY, default=defaults.get(name, each.default))
            for name, each in inspect.signature(like).parameters.items()
            if name in keywords.__annotations__
        ]
        vars(function)["__signature__"] = signature.replace(parameters=[*own, *shared])
        return function

    return shown


def check_keywords(function: str, given: Iterable[str], keywords: type) -> None:
    known = keywords.__annotations__
    for name in given:
        if name not in known:
            raise TypeError(f"{function} takes no option {quoted(name)}.{suggestion(name, known)}")
