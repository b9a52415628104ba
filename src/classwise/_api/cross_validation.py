"""Cross-validate a scikit-learn classifier: fit a copy on each split, and pool its folds."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from numbers import Integral
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from classwise._api.arguments import ArrayLike, Classifier, ModelKeywords, check_keywords, showing
from classwise._api.evaluate import evaluate
from classwise._api.evaluation import Evaluation
from classwise._api.models import SCORE_METHODS, are_probabilities, in_model_order, model_outputs
from classwise._api.pipeline import array_options
from classwise._common.arrays import Floats, Ints
from classwise._common.errors import InputError, InputWarning, option, require_extra
from classwise._common.files import paths_among
from classwise._common.words import counted
from classwise._compute.runs import align_runs, recipe_report
from classwise._inputs.arrays import ARRAY_ROLES, by_columns, refuse_shuffled_indexes
from classwise._inputs.containers import as_column, library_of

if TYPE_CHECKING:
    import polars as pl

# A logit this far below all others is a probability of 0, and any margin so low ranks last.
_FAR_BELOW = 100
_SHARED_GROUPS = InputWarning(
    "groups-in-training",
    "Some groups have rows on both sides of a split, so the figures may be too good for new "
    "groups. A splitter such as StratifiedGroupKFold keeps each group on one side.",
)


@dataclass(frozen=True)
class _Fold:
    rows: Ints
    # What the fold's model says of those rows, as arguments of `evaluate`.
    outputs: Mapping[str, Any]
    shares_groups: bool


@dataclass(frozen=True)
class _ScoredFolds:
    """For each run and each of its folds, the rows' places and their arguments of `evaluate`."""

    runs: Sequence[Sequence[tuple[Ints, Mapping[str, Any]]]]
    shared: Mapping[str, Any]

    @cached_property
    def evaluations(self) -> dict[str, Evaluation]:
        folds = enumerate(chain.from_iterable(self.runs))
        return {str(at): in_model_order({**self.shared, **x, "fold": None}) for at, (_, x) in folds}

    def table(self) -> pl.DataFrame:
        import polars as pl

        parts: list[pl.DataFrame] = []
        for run, folds in enumerate(self.runs):
            for places, each in folds:
                id_, actual, predicted = (
                    np.ravel(each[x]).tolist() for x in ("id", "truth", "pred")
                )
                columns = {"id": id_, "run": run, "fold": len(parts)}
                columns |= {"actual": actual, "predicted": predicted}
                if "scores" in each:
                    scores = each["scores"].reshape(len(id_), -1).T
                    # A single margin is that of the later class.
                    names = self.shared["score_classes"][-len(scores) :]
                    columns |= {f"score_{name}": x for name, x in zip(names, scores, strict=True)}
                parts.append(pl.DataFrame(columns).with_columns(_place=pl.Series(np.sort(places))))
        table = pl.concat(parts, how="vertical_relaxed").sort("run", "_place")
        return table.drop("_place", *([] if self.runs[1:] else ["run"]))


@showing(ModelKeywords, like=evaluate)
def evaluate_cv(
    estimator: Classifier,
    X: object,
    y: ArrayLike,
    cv: object = 5,
    *,
    groups: ArrayLike | None = None,
    n_jobs: int | None = None,
    **options: Unpack[ModelKeywords],
) -> Evaluation:
    """Judge a recipe by cross-validation. Copies of `estimator` are fitted, never itself.

    Folds are pooled, and each repeat is a run, as is each of some random splits. The intervals
    allow for the overlap of the training sets. Evaluations made with one splitter can be compared.
    The result's `folds` has each split's figures, and `predictions` the out-of-fold predictions.

    Args:
        X: The features, as the estimator takes them.
        y: The actual labels.
        cv: A number of stratified folds, a splitter, or pairs of training rows and test rows.
        groups: What rows share, such as a patient. A number of folds keeps each group whole, and
            the groups are the clusters unless `cluster` gives others.
        n_jobs: How many copies to fit at once.
        options: As for `evaluate_model`. They bear on the figures, not on the fitting. Without
            `id`, the ids are the rows' places, from 0.
    """
    check_keywords("evaluate_cv", options, ModelKeywords)
    require_extra("sklearn", module="sklearn", package="scikit-learn", purpose="evaluate_cv")
    from sklearn.utils import indexable
    from sklearn.utils.parallel import Parallel, delayed

    settled = array_options(options)
    if settled.multilabel:
        raise InputError(
            f"evaluate_cv is for one label a row. With {option('multilabel', True)}, pass the "
            f"out-of-fold predictions to evaluate, with {option('fold')}."
        )
    if not settled.keep_rows:
        raise InputError(f"Folds need their rows, so leave out {option('keep_rows', False)}.")
    tags = estimator.__sklearn_tags__() if hasattr(estimator, "__sklearn_tags__") else None
    if not hasattr(estimator, "fit") or (tags and tags.estimator_type == "regressor"):
        raise InputError(f"evaluate_cv takes a classifier, not this {type(estimator).__name__}.")
    given = {name: value for name, value in options.items() if value is not None}
    (X,) = indexable(X)
    size = X.shape[0] if hasattr(X, "shape") else len(X)  # type: ignore[arg-type]
    columns = _columns({"y": y, "groups": groups} | given, size)
    y, groups = columns.pop("y"), columns.pop("groups", None)
    is_kernel = bool(tags and tags.input_tags.pairwise)
    folds = Parallel(n_jobs=n_jobs)(
        delayed(_fitted)(estimator, X, y, groups, split, settled.score_kind, is_kernel)
        for split in _splits(cv, X, y, groups)
    )
    if not folds:
        raise InputError("cv gives no splits. A generator of splits can be used only once.")
    columns = {"truth": y, "id": np.arange(size), "cluster": groups} | columns
    classes = _classes(folds)
    shared = {"score_classes": classes, "is_fitted_here": True} | given | _doubts(folds, size)
    if "score_kind" in folds[0].outputs:
        shared["score_kind"] = folds[0].outputs["score_kind"]
    runs = [in_model_order(shared | _pooled(each, classes, columns)) for each in _repeats(folds)]
    kept = _ScoredFolds(
        [[(x.rows, _pooled([x], classes, columns)) for x in each] for each in _repeats(folds)],
        shared,
    )
    if len(folds) == 1:
        return Evaluation(runs[0]._result, runs[0]._inputs, kept)
    recipe = align_runs(((str(i), x._result) for i, x in enumerate(runs)), is_cross_validated=True)
    return Evaluation(
        recipe_report(replace(recipe, has_runs=len(runs) > 1)), paths_among(settled.files), kept
    )


def _columns(given: Mapping[str, Any], size: int) -> dict[str, Any]:
    """The arguments that have a value for each row, checked before any time goes into fitting."""
    names = [x for x in ("y", "groups", *ARRAY_ROLES) if x == "y" or given.get(x) is not None]
    by = {name: as_column(x, name) for name, x in (by_columns(given.get("by"), size) or {}).items()}
    columns = {name: by if by and name == "by" else as_column(given[name], name) for name in names}
    single = {name: x for name, x in columns.items() if x is not by}
    single |= {f"by ({name})": x for name, x in by.items()}
    refuse_shuffled_indexes(single)
    for name, column in single.items():
        if len(column) != size:
            raise InputError(f"X has {counted(size, 'row')}, but {name} has {len(column):,}.")
    return columns


def _splits(cv: Any, X: Any, y: Any, groups: Any) -> Iterator[tuple[Ints, Ints]]:
    from sklearn.model_selection import StratifiedGroupKFold, check_cv

    places = np.arange(len(y))
    try:
        if groups is not None and (cv is None or isinstance(cv, Integral)):
            cv = StratifiedGroupKFold(5 if cv is None else cv)
        for train, test in check_cv(cv, y, classifier=True).split(X, y, groups):
            train, test = places[train], places[test]
            if not len(train) or not len(test):
                raise ValueError("a split has no training rows or no test rows")
            if np.isin(test, train).any() or len(np.unique(test)) < len(test):
                raise ValueError("a split tests a row twice, or one that it trains on")
            yield train, test
    except (ValueError, IndexError) as error:
        raise InputError(f"cv cannot split these rows: {str(error).rstrip('.')}.") from None


def _fitted(
    estimator: Any,
    X: Any,
    y: Any,
    groups: Any,
    split: tuple[Ints, Ints],
    score_kind: str | None,
    is_kernel: bool,
) -> _Fold:
    from sklearn.base import clone
    from sklearn.utils import _safe_indexing

    train, test = split
    known, new = (_safe_indexing(X, rows) for rows in split)
    if is_kernel:
        if np.ndim(X) != 2 or len(set(np.shape(X))) != 1:
            raise InputError("The model takes a precomputed kernel, so X must be square.")
        known, new = (_safe_indexing(part, train, axis=1) for part in (known, new))
    model = clone(estimator, safe=False).fit(known, _taken(y, train))
    outputs = model_outputs(model, new, None, {"score_kind": score_kind}, SCORE_METHODS)
    sides = [] if groups is None else [set(np.asarray(_taken(groups, x)).flat) for x in split]
    return _Fold(test, outputs, bool(sides and sides[0] & sides[1]))


def _taken(column: Any, rows: Ints) -> Any:
    from sklearn.utils import _safe_indexing

    if isinstance(column, dict):
        return {name: _taken(each, rows) for name, each in column.items()}
    is_taken = library_of(column) in ("pyarrow", "pandas")
    return column.take(rows) if is_taken else _safe_indexing(column, rows)


def _repeats(folds: Sequence[_Fold]) -> list[list[_Fold]]:
    """Folds in a row that share no rows are a repeat, if all repeats then score the same rows."""
    repeats: list[list[_Fold]] = []
    scored: list[set[int]] = []
    for fold in folds:
        rows = fold.rows.tolist()
        if not scored or not scored[-1].isdisjoint(rows):
            repeats.append([])
            scored.append(set())
        repeats[-1].append(fold)
        scored[-1].update(rows)
    return repeats if all(each == scored[0] for each in scored) else [[each] for each in folds]


def _doubts(folds: Sequence[_Fold], size: int) -> dict[str, Any]:
    notes = list(folds[0].outputs.get("notes", ()))
    if unscored := size - len(np.unique(np.concatenate([each.rows for each in folds]))):
        notes.append(f"No split tests {unscored:,} of the {size:,} rows, so no figure counts them.")
    return {"notes": notes, "warnings": [_SHARED_GROUPS] * any(x.shares_groups for x in folds)}


def _classes(folds: Iterable[_Fold]) -> list[Any]:
    """Those that any fold's model knows: in the models' order, which sorts them."""
    known = {tuple(np.asarray(each.outputs["score_classes"]).tolist()) for each in folds}
    return list(*known) if len(known) == 1 else sorted(set().union(*known))


def _pooled(
    repeat: Sequence[_Fold], classes: Sequence[Any], columns: Mapping[str, Any]
) -> dict[str, Any]:
    """The arguments of `evaluate` for one run, with its rows in their first order."""
    rows = np.concatenate([each.rows for each in repeat])
    order = np.argsort(rows)
    pooled = {name: _taken(x, rows[order]) for name, x in columns.items() if x is not None}
    pooled["pred"] = np.concatenate([each.outputs["pred"] for each in repeat])[order]
    if all("scores" in each.outputs for each in repeat):
        pooled["scores"] = _scores([each.outputs for each in repeat], classes)[order]
        pooled["fold"] = np.repeat(range(len(repeat)), [len(x.rows) for x in repeat])[order]
    return pooled


def _scores(outputs: Sequence[Mapping[str, Any]], classes: Sequence[Any]) -> Floats:
    """A column for each class. A model gives no chance to a class that it never saw."""
    parts = [np.asarray(each["scores"]) for each in outputs]
    if all(len(each["score_classes"]) == len(classes) for each in outputs):
        return np.concatenate(parts)
    # One margin between two classes is the gap between their logits.
    parts = [np.outer(part, [-0.5, 0.5]) if part.ndim == 1 else part for part in parts]
    is_probability = outputs[0].get("score_kind") in (None, "probability")
    if is_probability and all(map(are_probabilities, parts)):
        lowest = 0
    else:
        lowest = min(part.min() for part in parts) - _FAR_BELOW
    places = {label: place for place, label in enumerate(classes)}
    wide = [np.full((len(part), len(classes)), lowest, float) for part in parts]
    for each, part, own in zip(wide, parts, outputs, strict=True):
        each[:, [places[label] for label in np.asarray(own["score_classes"]).tolist()]] = part
    return np.concatenate(wide)
