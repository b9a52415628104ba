"""The result of evaluating one model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np

from classwise._api.arguments import (
    Labels,
    Names,
    TableLike,
)
from classwise._api.doubtful import accepted_codes, refuse_doubtful, warn_if_doubtful
from classwise._api.errors import Errors
from classwise._api.kinds import Kind, StrPath, declare
from classwise._api.lookup import ByText, Key, class_table, figure_keys, finds, located
from classwise._api.one_class import ClassView
from classwise._api.result import Result
from classwise._common.arrays import Array
from classwise._common.errors import InputError, option
from classwise._common.files import paths_among
from classwise._compute.model import priced_report
from classwise._compute.terms import counting_misses
from classwise._inputs.arrays import is_shuffled
from classwise._inputs.labels import Label
from classwise._inputs.options import COLUMNS, ErrorOrder, Options
from classwise._metrics.catalogue import figure_for
from classwise._metrics.registry import Measure
from classwise._results.confusions import grid
from classwise._results.figures import Estimate, Finding, accepted_by
from classwise._results.flat import flat_figures
from classwise._results.report import Report

if TYPE_CHECKING:
    import polars as pl

    from classwise._api.check import Check
    from classwise._api.plots import EvaluationPlots
    from classwise._api.slices import Slices
    from classwise._api.tuning import Tuning
    from classwise._inputs.tables.base import Table
    from classwise._render.blocks import Display
    from classwise._render.views.base import View


class ScoredFolds(Protocol):
    """What `evaluate_cv` keeps of each split."""

    @property
    def evaluations(self) -> Mapping[str, Evaluation]: ...

    def table(self) -> pl.DataFrame: ...


def _stored(saved: dict[str, Any]) -> Evaluation:
    from classwise._results.stored import stored_report

    return Evaluation(stored_report(saved))


class Evaluation(Result[Report]):
    """How good one model is, class by class. It cannot be changed.

    Print it for the report. `r["macro_f1"]` and `r["recall", "cat"]` give an `Estimate`. Between
    two classes, `r["recall"]` is that of the positive one.
    """

    __module__ = "classwise"
    __slots__ = ("_folds", "_searched")
    _kind = declare(Kind("report", _stored))
    __iter__ = None

    def __init__(
        self, result: Report, inputs: tuple[Path, ...] = (), folds: ScoredFolds | None = None
    ) -> None:
        super().__init__(result, inputs)
        self._folds = folds
        # The tables that `slices` has searched, latest first, so that `errors` finds their columns.
        self._searched: tuple[Table, ...] = ()

    def __getitem__(self, key: Key) -> Estimate:
        return self._result.estimate(*located(key, self._result.classes, self._result.positive))

    def __contains__(self, key: object) -> bool:
        """Whether `r[key]` gives a figure. It does for more metrics than `keys` lists."""
        return finds(self.__getitem__, key)

    def keys(self) -> list[str]:
        """The figures that the report stores, such as "macro_f1" and "recall[cat]"."""
        return figure_keys(self._result.selection.all, self._result.classes)

    @property
    def classes(self) -> tuple[Label, ...]:
        """Every label that is declared, actual or predicted, in order."""
        return self._result.classes.labels

    @property
    def rows(self) -> int:
        """The rows that were evaluated, with a count column summed."""
        return self._result.rows

    @property
    def matrix(self) -> Array:
        """The confusion matrix, with actual classes in rows: counts, or sums of weights."""
        codes = np.arange(len(self.classes))
        return self._counted(grid(self._result.confusion, codes, codes))

    @property
    def per_class(self) -> pl.DataFrame:
        """One row for each class: its counts, and each metric with `_low` and `_high`."""
        report = self._result
        keys = ("support", "predicted", "tp", "fp", "fn", "tn")
        counts = {key: self._counted(getattr(report.counts, key).copy()) for key in keys}

        def columns(of: Measure) -> dict[str, Array]:
            bounds = report.bounds(of)
            found = {"": report.values(of).value, "_low": bounds.low, "_high": bounds.high}
            return {suffix: column.copy() for suffix, column in found.items()}

        return class_table(report.classes, counts, report.selection.per_class, columns)

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Each `Finding` about what the figures hide, warnings first."""
        return self._result.findings

    @property
    def groups(self) -> Mapping[str, Evaluation]:
        """With `by=`, an evaluation for each group, by the text of its name."""
        groups = self._result.groups.items()
        return ByText({name: Evaluation(each, self._inputs) for name, each in groups})

    @property
    def runs(self) -> Mapping[str, Evaluation]:
        """For a recipe, the evaluation of each training run, by the text of its name."""
        runs = self._result.runs.items()
        return ByText({name: Evaluation(x.original or x, self._inputs) for name, x in runs}, "run")

    @property
    def folds(self) -> Mapping[str, Evaluation]:
        """From `evaluate_cv`, the evaluation of each split's test rows: "0", "1" and so on."""
        return ByText(self._scored_folds().evaluations, "fold")

    @property
    def predictions(self) -> pl.DataFrame:
        """From `evaluate_cv`, what the models said of their test rows, before any option.

        The columns are `id`, `run` if rows were scored again, `fold`, `actual`, `predicted`, and
        `score_` with each class.
        """
        return self._scored_folds().table()

    @property
    def plot(self) -> EvaluationPlots:
        """Matplotlib plots, such as `r.plot.matrix()` and `r.plot.roc()`."""
        from classwise._api.plots import EvaluationPlots

        return EvaluationPlots(self._result)

    def of(self, label: object) -> ClassView:
        """The class `label` against the rest."""
        return ClassView(self._result, self._result.classes.code(label))

    def calibration(self) -> pl.DataFrame:
        """The reliability table: for each bin of confidence, how often the model was right."""
        import polars as pl

        if self._result.reliability is None:
            raise InputError(f"There is no calibration: {self['ece'].note}.")
        return pl.DataFrame({key: np.array(each) for key, each in self._result.reliability.items()})

    def errors(
        self,
        *,
        where_actual: Labels | None = None,
        where_predicted: Labels | None = None,
        where: Mapping[str, object] | None = None,
        sort: ErrorOrder = "confidence",
        output: StrPath | None = None,
    ) -> pl.DataFrame:
        """The rows that went wrong, most confident first.

        Args:
            where_actual: Only rows of this class, or of these.
            where_predicted: Only rows predicted as this class, or as these.
            where: Only rows with these values of a table's columns, as `slices` names them.
                The columns of a table that was passed to `slices` count too, the latest first.
            sort: "margin" puts first the rows whose actual class scores furthest below the best
                other, which are the likeliest to be mislabelled.
            output: Also save the rows here, as a page (.html) or in a text format of `save`.
        """
        from classwise._inputs.features import has_feature
        from classwise._results.errors import ErrorList, Wanted, list_errors

        names = [*map(str, where)] if isinstance(where, Mapping) else []
        fitting = (x for x in self._searched if all(has_feature(x, name) for name in names))
        wanted = Wanted.of(where_actual, where_predicted, where, sort)
        wanted = replace(wanted, over=next(fitting, None))
        table = list_errors(self._result.with_rows("The list of errors").predictions, wanted)
        if output is not None:
            Errors(ErrorList(table, self._result, wanted), self._inputs).save(output)
        return table

    def slices(self, over: Names | TableLike | None = None, metric: Key = "accuracy") -> Slices:
        """Search for rows on which the model does worse than their mix of classes explains.

        Args:
            over: The columns whose values and pairs are tried; else all that are not in use. For
                an evaluation of arrays, pass a table or a dict of such columns.
            metric: Any metric of the predicted labels, such as "macro_f1" or "fpr[cat]".
        """
        from classwise._api.slices import Slices
        from classwise._compute.slices import lined_up, search
        from classwise._inputs.tables.memory import in_memory

        report = self._result.with_rows("The search for slices")
        is_table = isinstance(over, Mapping) or hasattr(over, "columns")
        names = () if is_table or over is None else COLUMNS.check("over", over)
        table: Table | None = in_memory(over) if is_table else None
        index = report.predictions.input.origin.index
        parts: list[Any] = [*over.values()] if isinstance(over, Mapping) else [over]
        for part in parts:
            if index is not None and hasattr(part, "iloc") and is_shuffled(index, part.index):
                raise InputError(
                    "truth and over have the same index in different orders. Pass "
                    "over.loc[truth.index] to pair them by index."
                )
        of, code = located(metric, report.classes, report.positive)
        reader = report.predictions.rows_for("The search for slices")
        if table is not None and not reader.is_remote:
            table = lined_up(table, reader)
        found = search(report, of, code, table, names)
        if (searched := reader.table if table is None else table) is not None:
            self._searched = searched, *(x for x in self._searched if x.columns != searched.columns)
        return Slices(found, self._inputs)

    def tune(
        self,
        *,
        recall: Mapping[Any, float] | None = None,
        precision: Mapping[Any, float] | None = None,
        specificity: Mapping[Any, float] | None = None,
        maximize: str | None = None,
        costs: TableLike | None = None,
        answered_accuracy: float | None = None,
        answer_rate: float | None = None,
        calibrate: Literal["temperature", "bias"] | None = None,
        guarantee: bool = False,
        seed: int | None = None,
        accept: Names | None = None,
    ) -> Tuning:
        """Find a better way to turn the probabilities into answers, without retraining.

        Targets alone are met by breaking the fewest answers that are right today.

        Args:
            recall: The least recall for each of some classes, such as `{"cat": 0.9}`.
            precision: The least precision for each of some classes.
            specificity: The least share of other rows that are not given the class.
            maximize: A metric, such as "macro_f1" or "f1[cat]", to raise within the targets.
            costs: In place of targets, the cost of each answer, as in `evaluate`. With no goal
                at all, the evaluation's own costs are the goal.
            answered_accuracy: Abstain on the least sure rows until the rest are this accurate.
            answer_rate: Answer this share of the rows, and abstain on the least sure. Either way
                of abstaining keeps any `recall` targets.
            calibrate: "temperature" rescales the probabilities; "bias" also shifts each class's.
            guarantee: Make the targets hold on new rows, at the evaluation's `level`.
            seed: Settles the folds on which the gain is measured; else the evaluation's.
            accept: Codes of findings that are meant so, besides the evaluation's.
        """
        from classwise._api.tuning import Tuning
        from classwise._compute.tuning import tune
        from classwise._tuning.goal import Request

        goals = recall, precision, specificity, maximize, answered_accuracy, answer_rate, calibrate
        has_goal = costs is not None or any(each is not None for each in goals)
        request = Request.of(
            recall=recall,
            precision=precision,
            specificity=specificity,
            maximize=maximize and figure_for(maximize, self._result.positive),
            costs=costs if has_goal else self._result.classes.costs,
            answered_accuracy=answered_accuracy,
            answer_rate=answer_rate,
            calibrate=calibrate,
            guarantee=guarantee,
        )
        report = self._result if self._result.analysis else self._result.with_rows("Tuning")
        if self._result.is_cross_validated:
            raise InputError(
                "Tuning is for one trained model, and cannot allow for the folds of a "
                "cross-validation. To tune as if one model had scored every row, leave out "
                f"{option('fold')}, or use evaluate_table(result.predictions) after evaluate_cv."
            )
        report = report if costs is None else priced_report(report, costs)
        report = report.accepting(accepted_codes(accept))
        refuse_doubtful(report.about_input)
        options = replace(report.options, accept=accepted_by(report.settings))
        if seed is not None:
            options = replace(options, seed=Options.of({"seed": seed}).seed)
        return Tuning(tune(report, request, options), self._inputs + paths_among([costs]))

    def check(
        self, *conditions: Names, require: Names | None = None, accept: Names | None = None
    ) -> Check:
        """Test conditions such as `"recall[cat]>=0.8"`, `"recall[*]>=0.5"` or `"mcc.low>0.3"`.

        Pass them one by one as `conditions`, or in a list as `require`. A warning about how the
        input was read is refused, unless `accept` has its code.
        """
        from classwise._api.check import Check
        from classwise._compute.gate import check_report

        report = self._result.accepting(accepted_codes(accept))
        # A model must not meet a condition by leaving its hard rows blank.
        checked = check_report(
            counting_misses(report, report.settings.source or "The model"),
            [*conditions, require],
        )
        refuse_doubtful(report.about_input)
        return Check(checked, self._inputs)

    def flat(self, *, prefix: str = "", intervals: bool = False) -> dict[str, float]:
        """The defined figures by keys that trackers accept: `macro_f1`, `recall__cat` and so on.

        Args:
            prefix: Goes before every key, such as "test_".
            intervals: Add the bounds, as `macro_f1_low` and `recall_high__cat`.
        """
        figures = flat_figures(self._result, prefix, intervals=intervals)
        warn_if_doubtful(self._result.about_input)
        return figures

    def _scored_folds(self) -> ScoredFolds:
        if self._folds is None:
            raise InputError("Only the result of evaluate_cv itself has folds and predictions.")
        return self._folds

    def _view(self, display: Display) -> View[Report]:
        from classwise._render.views.report import ReportView

        self._result.prepare()
        return ReportView(self._result, display)

    def _input_findings(self) -> tuple[Finding, ...]:
        return self._result.about_input

    def _counted(self, amounts: Array) -> Array:
        return amounts if self._result.weighted or self._result.runs else amounts.astype(np.int64)
