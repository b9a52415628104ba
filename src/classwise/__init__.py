"""Evaluate multi-class classifiers class by class, with intervals that hold."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from classwise._version import __version__

if TYPE_CHECKING:
    from classwise._api.check import Check
    from classwise._api.compare import compare
    from classwise._api.comparison import Comparison
    from classwise._api.cross_validation import evaluate_cv
    from classwise._api.evaluate import (
        evaluate,
        evaluate_each,
        evaluate_matrix,
        evaluate_runs,
        evaluate_table,
    )
    from classwise._api.evaluation import Evaluation
    from classwise._api.loading import load
    from classwise._api.models import evaluate_model, scorer
    from classwise._api.monitor import monitor
    from classwise._api.monitoring import Monitoring
    from classwise._api.one_class import ClassView
    from classwise._api.ranking import Ranking, rank
    from classwise._api.rule import Rule
    from classwise._api.sample import sample
    from classwise._api.slices import Slices
    from classwise._api.tally import Tally
    from classwise._api.training import compute_metrics
    from classwise._api.tuning import Tuning
    from classwise._common.errors import InputError
    from classwise._results.figures import Difference, Estimate, Finding
    from classwise._results.gate import Condition
else:
    # Each is imported when it is first used, so that no job waits for the code of the others.
    _HOMES = {
        "_api.check": "Check",
        "_api.compare": "compare",
        "_api.comparison": "Comparison",
        "_api.cross_validation": "evaluate_cv",
        "_api.evaluate": "evaluate evaluate_each evaluate_matrix evaluate_runs evaluate_table",
        "_api.evaluation": "Evaluation",
        "_api.loading": "load",
        "_api.models": "evaluate_model scorer",
        "_api.monitor": "monitor",
        "_api.monitoring": "Monitoring",
        "_api.one_class": "ClassView",
        "_api.ranking": "Ranking rank",
        "_api.rule": "Rule",
        "_api.sample": "sample",
        "_api.slices": "Slices",
        "_api.tally": "Tally",
        "_api.training": "compute_metrics",
        "_api.tuning": "Tuning",
        "_common.errors": "InputError",
        "_results.figures": "Difference Estimate Finding",
        "_results.gate": "Condition",
    }
    # How Python does the job of each command that has no function of its name.
    _COMMANDS = {
        "report": "evaluate_table(file) or evaluate(truth, pred)",
        "apply": "load(rule_file).apply(scores)",
        **{x: f"evaluate_table(file).{x}(...)" for x in ("check", "errors", "slices", "tune")},
    }

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names.split():
                globals()[name] = getattr(_import_module(f"classwise.{home}"), name)
                return globals()[name]
        hint = f". Use {_COMMANDS[name]}." if name in _COMMANDS else ""
        raise AttributeError(f"module 'classwise' has no attribute {name!r}{hint}")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Check",
    "ClassView",
    "Comparison",
    "Condition",
    "Difference",
    "Estimate",
    "Evaluation",
    "Finding",
    "InputError",
    "Monitoring",
    "Ranking",
    "Rule",
    "Slices",
    "Tally",
    "Tuning",
    "__version__",
    "compare",
    "compute_metrics",
    "evaluate",
    "evaluate_cv",
    "evaluate_each",
    "evaluate_matrix",
    "evaluate_model",
    "evaluate_runs",
    "evaluate_table",
    "load",
    "monitor",
    "rank",
    "sample",
    "scorer",
]
