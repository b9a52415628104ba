"""Evaluate a fitted model that follows scikit-learn's conventions, once or in a search."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classwise._api.evaluate import evaluate
from classwise._api.evaluation import Evaluation
from classwise._api.reporting import array_options, evaluation_of
from classwise._common.arrays import Floats
from classwise._common.errors import InputError, option
from classwise._common.words import quoted, suggestion
from classwise._engines.gathering import counted_batch, from_census
from classwise._inputs.arrays import ARRAY_ROLES, array_batch
from classwise._inputs.labels import natural_order
from classwise._inputs.screening import respelling
from classwise._metrics.catalogue import figure

_OPTIONS = inspect.signature(evaluate).parameters.keys() - {"truth", "pred", "scores"}


def evaluate_model(estimator: Any, X: Any, y: Any, **options: Any) -> Evaluation:
    """Evaluate a fitted classifier on the rows `X`, whose actual labels are `y`.

    Predictions come from `predict`, scores from `predict_proba` or else `decision_function`, and
    the classes, in order, from `classes_`. The options are those of `evaluate`.
    """
    _check_names("evaluate_model", options, _OPTIONS)
    return _evaluation(estimator, X, y, options, with_scores=True)


def scorer(metric: str, **options: Any) -> "_Scorer":
    """A figure such as `"macro_f1"` or `"recall[cat]"`, for scikit-learn's `scoring=`.

    Higher is better, so a metric such as `log_loss` is negated. A fold on which the figure is
    undefined scores NaN. The options are those of `evaluate`, less the ones with a value a row.
    """
    if not isinstance(metric, str):
        raise InputError('scorer takes the name of a figure, such as "macro_f1" or "recall[cat]".')
    if figure(metric)[1] == "*":
        raise InputError(f"A scorer gives one figure. Name a class in {metric}, or an average.")
    _check_names("scorer", options, _OPTIONS - set(ARRAY_ROLES))
    array_options(options)
    return _Scorer(metric, options)


@dataclass(frozen=True, eq=False, repr=False)
class _Scorer:
    metric: str
    options: Mapping[str, Any]

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        measure, label = figure(self.metric)
        needs = measure.metric.needs
        can_score = hasattr(estimator, "predict_proba") or (
            hasattr(estimator, "decision_function")
            and (needs == "scores" or self.options.get("score_kind") == "logit")
        )
        if needs != "labels" and not can_score:
            raise InputError(
                f"{measure.name} needs predict_proba, which {type(estimator).__name__} does not "
                f"have. If decision_function gives logits, pass {option('score_kind', 'logit')}."
            )
        given = {**self.options, "weight": sample_weight}
        with_scores = needs != "labels" or given.get("rule") is not None
        report = _evaluation(estimator, X, y, given, with_scores=with_scores)._result
        # The value alone: a search has no use for the interval.
        value = report.values(measure).value[0 if label is None else report.classes.code(label)]
        return float(value if measure.metric.better == "higher" else -value)

    def _accept_sample_weight(self) -> bool:
        """A search with several scorers asks each one this before it passes weights on."""
        return True

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"scorer({self.metric!r}{options})"


def _check_names(function: str, options: Mapping[str, Any], known: set[str]) -> None:
    for name in options:
        if name not in known:
            raise TypeError(f"{function} takes no option {quoted(name)}.{suggestion(name, known)}")


def _evaluation(
    estimator: Any, X: Any, y: Any, options: Mapping[str, Any], *, with_scores: bool
) -> Evaluation:
    if not hasattr(estimator, "predict"):
        raise InputError(
            f"The model, a {type(estimator).__name__}, has no predict method. Pass a fitted "
            "classifier, or pass its predictions to evaluate."
        )
    given = {"truth": y, "pred": estimator.predict(X)}
    known: Any = getattr(estimator, "classes_", ())
    if len(known) and np.ndim(known[0]):
        raise InputError("The model has several outputs. Evaluate each one with evaluate.")
    if with_scores and hasattr(estimator, "predict_proba"):
        given["scores"] = estimator.predict_proba(X)
    elif with_scores and hasattr(estimator, "decision_function"):
        given |= {"scores": _margins(estimator, X, len(known)), "score_kind": "raw"}
    given["score_classes"] = known
    given |= {name: value for name, value in options.items() if value is not None}
    return _in_model_order(given)


def _in_model_order(given: Mapping[str, Any]) -> Evaluation:
    """Every class of the model is a class, with rows or not. Those that it never saw follow."""
    options = array_options(given)
    batch, origin = array_batch(given, options)
    batch, census = counted_batch(batch, origin, options)
    if options.classes or not options.score_classes:
        return evaluation_of(from_census(census, [batch], origin, options), options)
    known = map(respelling(options, textual=False), options.score_classes)
    actual = natural_order(each for each in census.counts.labels["truth"] if each is not None)
    ordered = dict.fromkeys([*census.order, *known, *actual])
    classes = tuple(each for each in ordered if each is not None and each not in options.ignore)
    evidence = from_census(census, [batch], origin, replace(options, classes=classes))
    # A model sorts its classes by name, which is no scale for weighted kappa to measure along.
    declared = len(set(census.order).intersection(classes))
    return evaluation_of(evidence.with_declared(declared), options)


def _margins(estimator: Any, X: Any, classes: int) -> Floats:
    """`decision_function`, with a column for each class even where it gives one for each pair."""
    margins: Floats = np.asarray(estimator.decision_function(X))
    first, second = np.triu_indices(classes, 1)
    # Three classes make three pairs, so there the shape does not tell.
    if (
        margins.shape[1:] != first.shape
        or classes < 3
        or (classes == 3 and not _by_pair(estimator))
    ):
        return margins
    sides = np.eye(classes)[first], np.eye(classes)[second]
    votes = (margins >= 0) @ sides[0] + (margins < 0) @ sides[1]
    total = margins @ (sides[0] - sides[1])
    # Votes decide, and margins squeezed below one vote break their ties, as in SVC's "ovr" shape.
    scores: Floats = votes + total / (3 * (np.abs(total) + 1))
    return scores


def _by_pair(estimator: Any) -> bool:
    if hasattr(estimator, "steps"):
        return _by_pair(estimator.steps[-1][1])
    for inner in ("best_estimator_", "final_estimator_", "estimator_"):
        if hasattr(estimator, inner):
            return _by_pair(getattr(estimator, inner))
    return getattr(estimator, "decision_function_shape", None) == "ovo"
