"""Evaluate a fitted model that follows scikit-learn's conventions, once or in a search."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import numpy as np

from classwise._api.arguments import (
    ArrayLike,
    Classifier,
    ModelKeywords,
    ScorerKeywords,
    check_keywords,
    showing,
)
from classwise._api.doubtful import warn_if_doubtful
from classwise._api.evaluate import evaluate
from classwise._api.evaluation import Evaluation
from classwise._api.pipeline import array_options, evaluation_of
from classwise._common.arrays import Floats
from classwise._common.errors import InputError, option
from classwise._engines.first_pass import counted_batch, from_raw_counts
from classwise._inputs.arrays import array_batch
from classwise._inputs.containers import as_column, as_numbers
from classwise._inputs.costs import with_costs_read
from classwise._inputs.label_sets import mark
from classwise._inputs.labels import natural_order
from classwise._inputs.score_columns import first_misfit
from classwise._inputs.screening import respelling
from classwise._metrics.catalogue import figure, measure_in

SCORE_METHODS = ("predict_proba", "decision_function")
_NOT_LOGITS = (
    'The scores come from predict_proba, and are read as probabilities. score_kind="logit" applies '
    "to a model that has only decision_function."
)


@showing(ModelKeywords, like=evaluate)
def evaluate_model(
    estimator: Classifier, X: object, y: ArrayLike, **options: Unpack[ModelKeywords]
) -> Evaluation:
    """Evaluate a fitted `estimator` on the rows `X`, whose actual labels are `y`.

    Predictions come from `predict`, scores from `predict_proba` or else `decision_function`, and
    the classes, in order, from `classes_`. The options are those of `evaluate`.
    """
    check_keywords("evaluate_model", options, ModelKeywords)
    return in_model_order(model_outputs(estimator, X, y, options, SCORE_METHODS))


@showing(ScorerKeywords, like=evaluate)
def scorer(metric: str, **options: Unpack[ScorerKeywords]) -> _Scorer:
    """A `metric` such as `"macro_f1"` or `"recall[cat]"`, for scikit-learn's `scoring=`.

    Higher is better, so a metric such as `log_loss` is negated, and one that is best at 1 gives
    minus its distance from 1. A fold on which the figure is undefined scores NaN.
    The options are those of `evaluate`, less those given for each row.
    """
    if not isinstance(metric, str):
        raise InputError('scorer takes the name of a figure, such as "macro_f1" or "recall[cat]".')
    if figure(metric, positive="")[1] == "*":
        raise InputError(f"A scorer gives one figure. Name a class in {metric}, or an average.")
    check_keywords("scorer", options, ScorerKeywords)
    if metric.strip() == "cost" and options.get("costs") is None:
        raise InputError(f"A scorer of cost needs the cost of each answer, from {option('costs')}.")
    if (costs := with_costs_read(array_options(options)).costs) is not None:
        # A search may run in other processes, or outlast the file.
        options["costs"] = costs.entry()
    return _Scorer(metric, options)


@dataclass(frozen=True, eq=False, repr=False)
class _Scorer:
    metric: str
    options: Mapping[str, Any]
    # What metadata routing is asked for, in the terms of `set_score_request`.
    requests: dict[str, bool | str | None] = field(default_factory=lambda: {"sample_weight": True})

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        measure = measure_in(self.metric)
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
        methods: Sequence[str] = SCORE_METHODS
        keeps_answers = given.get("rule") is None and given.get("threshold") is None
        if keeps_answers and needs == "labels":
            methods = ()
        elif keeps_answers and needs == "scores" and len(_classes(estimator)) == 2:
            # As scikit-learn's roc_auc does: probabilities may be rounded into ties.
            methods = methods[::-1]
        return measure.metric.merit(self._value(model_outputs(estimator, X, y, given, methods)))

    def _value(self, given: Mapping[str, Any]) -> float:
        """The value alone: a search has no use for the interval."""
        report = in_model_order(given)._result
        measure, label = figure(self.metric, report.positive)
        warn_if_doubtful(report.about_input)
        return float(
            report.values(measure).value[0 if label is None else report.classes.code(label)]
        )

    def set_score_request(self, *, sample_weight: bool | str | None) -> _Scorer:
        """Under metadata routing: False scores the rows equally, and a name asks for an alias."""
        self.requests["sample_weight"] = sample_weight
        return self

    def get_metadata_routing(self) -> Any:
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self.requests["sample_weight"])
        return request

    # TunedThresholdClassifierCV takes a scorer apart into these three, and scores labels itself.

    @property
    def _sign(self) -> int:
        return 1 if measure_in(self.metric).metric.better == "higher" else -1

    @property
    def _kwargs(self) -> dict[str, Any]:
        return {}

    def _score_func(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> float:
        if measure_in(self.metric).metric.needs != "labels":
            raise InputError(
                f"{self.metric} is worked out from scores, so no threshold changes it. Tune for a "
                'figure of labels, such as "macro_f1".'
            )
        return self._value(
            {**self.options, "truth": y_true, "pred": y_pred, "weight": sample_weight}
        )

    def _accept_sample_weight(self) -> bool:
        """A search with several scorers asks each one this before it passes weights on."""
        return True

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"scorer({self.metric!r}{options})"


def _classes(estimator: Any) -> Any:
    return getattr(estimator, "classes_", ())


def model_outputs(
    estimator: Any, X: Any, y: Any, options: Mapping[str, Any], methods: Sequence[str]
) -> dict[str, Any]:
    """The arguments of `evaluate`, with scores from the first of `methods` that the model has."""
    if not hasattr(estimator, "predict"):
        raise InputError(
            f"The model, a {type(estimator).__name__}, has no predict method. Pass a fitted "
            "classifier, or pass its predictions to evaluate."
        )
    given = {"truth": y, "pred": estimator.predict(X)}
    known = _classes(estimator)
    if options.get("multilabel"):
        return (
            given
            | _set_scores(estimator, X, methods)
            | {k: x for k, x in options.items() if x is not None}
        )
    if len(known) and np.ndim(known[0]):
        raise InputError(
            "The model has several outputs. Evaluate each one with evaluate or, if each is a "
            f"label's 0 or 1, pass {option('multilabel', True)}."
        )
    method = next((name for name in methods if hasattr(estimator, name)), None)
    options = {name: value for name, value in options.items() if value is not None}
    if method == "predict_proba":
        given["scores"] = estimator.predict_proba(X)
        # The kind speaks of margins, so that one scorer serves models with and without these.
        if options.get("score_kind") == "logit" and are_probabilities(given["scores"]):
            options = {**options, "score_kind": "probability", "notes": (_NOT_LOGITS,)}
    elif method == "decision_function":
        given |= {"scores": _margins(estimator, X, len(known)), "score_kind": "raw"}
        if hasattr(estimator, "predict_proba"):
            options = {**options, "score_kind": "raw"}
    return {**given, "score_classes": known, **options}


def _set_scores(estimator: Any, X: Any, methods: Sequence[str]) -> dict[str, Any]:
    method = next((name for name in methods if hasattr(estimator, name)), None)
    scores = None if method is None else getattr(estimator, method)(X)
    if isinstance(scores, list):
        # Forests give a table for each label, with a column for each value that they saw.
        ones = (np.array([mark(x) == 1 for x in each]) for each in estimator.classes_)
        scores = np.column_stack([x @ one for x, one in zip(scores, ones, strict=True)])
    return {"scores": scores, "score_kind": "raw" if method == "decision_function" else None}


def are_probabilities(scores: Any) -> bool:
    """Some wrappers of neural networks return logits from `predict_proba`."""
    values = as_numbers(as_column(scores, "scores"), "scores")
    return first_misfit(values.reshape(len(values), -1), None, logarithms=False) is None


def in_model_order(given: Mapping[str, Any]) -> Evaluation:
    """Every class of the model is a class, with rows or not. Those that it never saw follow."""
    options = array_options(given)
    batch, origin = array_batch(given, options)
    origin = replace(
        origin,
        notes=(*origin.notes, *given.get("notes", ())),
        warnings=(*origin.warnings, *given.get("warnings", ())),
        is_fitted_here=given.get("is_fitted_here", False),
    )
    batch, raw_counts = counted_batch(batch, origin, options)
    if options.classes or not options.score_classes:
        return evaluation_of(from_raw_counts(raw_counts, [batch], origin, options), options)
    known = map(respelling(options, textual=False), options.score_classes)
    actual = natural_order(each for each in raw_counts.counts.labels["truth"] if each is not None)
    ordered = dict.fromkeys([*raw_counts.order, *known, *actual])
    classes = tuple(each for each in ordered if each is not None and each not in options.ignore)
    predictions = from_raw_counts(raw_counts, [batch], origin, replace(options, classes=classes))
    # A model sorts its classes by name, which is no scale for weighted kappa to measure along.
    declared = len(set(raw_counts.order).intersection(classes))
    return evaluation_of(predictions.with_declared(declared), options)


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
