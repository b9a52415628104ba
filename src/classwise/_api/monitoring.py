"""The result of monitoring a log."""

from typing import TYPE_CHECKING

from classwise._api.kinds import Kind, declare
from classwise._api.result import Result
from classwise._render.views.monitoring import MonitoringView
from classwise._results.figures import Finding
from classwise._results.monitoring import Monitored

if TYPE_CHECKING:
    import polars as pl

    from classwise._api.plots import MonitoringPlots


class Monitoring(Result[Monitored]):
    """A log's periods, each held against a baseline. Print it to see whether there is an alarm."""

    __module__ = "classwise"
    __slots__ = ()
    _view_type = MonitoringView
    _kind = declare(Kind("monitoring", lambda document: Monitoring(Monitored.stored(document))))

    @property
    def alarmed(self) -> bool:
        """Whether the latest period has an alarm. Without labels, False proves nothing."""
        return self._result.alarmed

    @property
    def table(self) -> "pl.DataFrame":
        """A row for each period, in order of time. A figure that a period lacks is null.

        Each overall figure has columns such as `measured_accuracy`, `measured_accuracy_low` and
        `estimated_accuracy_high`. `alarms` holds the alarms' codes, joined by commas.
        """
        import polars as pl

        lines = self._result.lines()
        types = {"period": pl.String, "rows": pl.Int64, "labelled": pl.Int64}
        types |= {"short": pl.Boolean, "alarms": pl.String}
        return pl.DataFrame(lines, {name: types.get(name, pl.Float64) for name in lines[0]})

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Each `Finding` about the result, warnings first."""
        return self._result.findings

    @property
    def plot(self) -> "MonitoringPlots":
        """Matplotlib plots: `m.plot.over_time()` and `m.plot.shares()`."""
        from classwise._api.plots import MonitoringPlots

        return MonitoringPlots(self._result)
