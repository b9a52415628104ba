"""The plots of each result. This module loads Matplotlib, so it is imported on first use."""

from typing import Any

from matplotlib.axes import Axes

from classwise._api.lookup import Key, located
from classwise._api.result import display_of
from classwise._common.errors import InputError
from classwise._common.private import PrivateConstructor
from classwise._common.words import quoted
from classwise._inputs.options import as_list
from classwise._metrics.catalogue import measure
from classwise._render.blocks import Display
from classwise._render.plots import (
    changes,
    estimates,
    matrix,
    operating_points,
    ranking,
    scores,
    timeline,
    tuning,
)
from classwise._render.plots.panel import shown
from classwise._render.timelines import figure_timeline, share_timeline
from classwise._results.comparison import PairComparison
from classwise._results.confusions import Normalize, refuse_sets
from classwise._results.monitoring import Monitored
from classwise._results.ranking import Leaderboard
from classwise._results.report import Report
from classwise._results.tuning import Tuned


class EvaluationPlots(metaclass=PrivateConstructor):
    """An evaluation's `plot` draws its matrix, its figures and its curves.

    With many classes, a plot shows the weakest; `classes` names the ones to show instead.
    """

    __slots__ = ("_report",)

    def __init__(self, report: Report) -> None:
        self._report = report

    def matrix(
        self,
        ax: Axes | None = None,
        *,
        normalize: Normalize | None = None,
        transpose: bool = False,
        classes: Any = None,
    ) -> Axes:
        """The confusion matrix.

        Args:
            normalize: Show shares of each "actual" class, each "predicted" class or "all" rows.
            transpose: Show predicted classes in the rows.
        """
        refuse_sets(self._report.confusion)
        display = display_of(transpose=transpose, normalize=normalize)
        return shown(matrix.matrix(self._report, display, self._codes(classes)), ax)

    def one_class(self, label: object, ax: Axes | None = None) -> Axes:
        """The class `label` against the rest, as a two by two table."""
        report = self._report
        return shown(matrix.one_class(report, report.classes.code(label), Display()), ax)

    def per_class(
        self, ax: Axes | None = None, *, metrics: Any = None, classes: Any = None
    ) -> Axes:
        """Precision, recall and F1, or other per-class `metrics`, as dots with intervals."""
        names = () if metrics is None else as_list(metrics)
        return shown(estimates.per_class(self._report, names, self._codes(classes)), ax)

    def roc(self, ax: Axes | None = None, *, classes: Any = None) -> Axes:
        """Each class's ROC curve against the rest, with its AUC."""
        return shown(scores.roc(self._report, self._codes(classes)), ax)

    def precision_recall(self, ax: Axes | None = None, *, classes: Any = None) -> Axes:
        """Each class's precision-recall curve, with its average precision."""
        return shown(scores.precision_recall(self._report, self._codes(classes)), ax)

    def gain(self, ax: Axes | None = None, *, classes: Any = None) -> Axes:
        """The share of each class that is found in the top share of the rows, with a band."""
        return shown(operating_points.gain(self._report, self._codes(classes)), ax)

    def decision(self, ax: Axes | None = None, *, classes: Any = None) -> Axes:
        """Each class's net benefit by threshold, with a band, against flagging all or none."""
        return shown(operating_points.decision(self._report, self._codes(classes)), ax)

    def calibration(self, ax: Axes | None = None, *, classes: Any = None) -> Axes:
        """How often the model is right at each level of confidence.

        With `classes`, it shows each one's actual rate at each level of its probability.
        """
        if codes := self._codes(classes):
            return shown(scores.class_calibration(self._report, codes), ax)
        return shown(scores.calibration(self._report), ax)

    def groups(self, ax: Axes | None = None, *, metric: Key | None = None) -> Axes:
        """Each group's first figure, or another `metric` such as "macro_f1" or "recall[cat]"."""
        report = self._report
        figure = (None, 0) if metric is None else located(metric, report.classes, report.positive)
        return shown(estimates.groups(self._report, Display(), *figure), ax)

    def runs(self, ax: Axes | None = None, *, metric: Key | None = None) -> Axes:
        """The runs behind each mean, or behind one `metric`, such as "f1" or "recall[cat]"."""
        report, codes = self._report, None
        if metric is None or (isinstance(metric, str) and "[" not in metric):
            of = None if metric is None else measure(metric)
        else:
            of, code = located(metric, report.classes)
            codes = [code]
        return shown(estimates.runs(report, of, codes), ax)

    def _codes(self, classes: Any) -> list[int] | None:
        if classes is None:
            return None
        if codes := dict.fromkeys(map(self._report.classes.code, as_list(classes))):
            return list(codes)
        raise InputError("classes= is empty. Name the classes to plot, or leave it out.")


class ComparisonPlots(metaclass=PrivateConstructor):
    """A comparison's `plot` draws its changes."""

    __slots__ = ("_comparison",)

    def __init__(self, comparison: PairComparison) -> None:
        self._comparison = comparison

    def changes(self, ax: Axes | None = None, *, metric: str = "recall") -> Axes:
        """Each class's change in a per-class `metric`, with its interval and verdict."""
        return shown(
            changes.changes(self._comparison, Display(), estimates.class_measure(metric)), ax
        )


class RankingPlots(metaclass=PrivateConstructor):
    """A ranking's `plot` draws its models."""

    __slots__ = ("_ranked",)

    def __init__(self, ranked: Leaderboard) -> None:
        self._ranked = ranked

    def models(self, ax: Axes | None = None) -> Axes:
        """Each model's figure with its interval, best first. Those ruled out are hollow."""
        return shown(ranking.standings(self._ranked), ax)


class TuningPlots(metaclass=PrivateConstructor):
    """A tuning's `plot` draws what its rule gains and costs."""

    __slots__ = ("_tuned",)

    def __init__(self, tuned: Tuned) -> None:
        self._tuned = tuned

    def trade_off(self, ax: Axes | None = None) -> Axes:
        """What the class's precision and the other classes pay for each level of its recall."""
        return shown(changes.trade_off(self._tuned), ax)

    def abstention(self, ax: Axes | None = None) -> Axes:
        """The accuracy of the answers against the share of rows that are answered."""
        return shown(tuning.abstention(self._tuned), ax)

    def calibration(self, ax: Axes | None = None) -> Axes:
        """Accuracy against confidence, before and after calibration."""
        return shown(tuning.calibration(self._tuned), ax)


class MonitoringPlots(metaclass=PrivateConstructor):
    """A monitoring's `plot` draws its periods against the baseline."""

    __slots__ = ("_monitored",)

    def __init__(self, monitored: Monitored) -> None:
        self._monitored = monitored

    def over_time(self, ax: Axes | None = None, *, metric: str | None = None) -> Axes:
        """The leading figure, or another `metric` such as "recall[cat]", measured and estimated."""
        metric = self._monitored.metric if metric is None else str(metric)
        if (found := figure_timeline(self._monitored, metric)) is None:
            raise InputError(
                f"No period has a value of {quoted(metric)}. Name a figure that was measured or "
                'estimated, such as "accuracy" or "recall[cat]", or use plot.shares().'
            )
        return shown(timeline.over_time(found), ax)

    def shares(self, ax: Axes | None = None) -> Axes:
        """Each class's share of the predictions; with many classes, those that moved most."""
        return shown(timeline.over_time(share_timeline(self._monitored)), ax)
