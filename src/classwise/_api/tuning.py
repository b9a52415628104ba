"""The result of tuning a decision rule."""

from typing import TYPE_CHECKING

from classwise._api.kinds import Kind, declare
from classwise._api.result import Result
from classwise._api.rule import Rule
from classwise._render.views.tuning import TuningView
from classwise._results.comparison import Comparisons
from classwise._results.figures import Finding
from classwise._results.tuning import Tuned, stored_tuning

if TYPE_CHECKING:
    import polars as pl

    from classwise._api.comparison import Comparison
    from classwise._api.plots import TuningPlots


class Tuning(Result[Tuned]):
    """A rule that serves a goal, and what it is expected to do on new rows.

    Print it for the verdict, who pays and the trade-off.
    """

    __module__ = "classwise"
    __slots__ = ()
    _view_type = TuningView
    _kind = declare(Kind("tuning", lambda document: Tuning(stored_tuning(document))))

    @property
    def reached(self) -> bool:
        """Whether the rule meets every target on these rows, or guarantees it if asked to."""
        return self._result.reached

    @property
    def rule(self) -> Rule:
        """The `Rule`, tuned on all the rows. If a target is out of reach, it is the best found."""
        return Rule(self._result.rule, self._result.columns, self._inputs)

    @property
    def comparison(self) -> "Comparison":
        """The change from today, with each row answered by a rule that was tuned without it."""
        from classwise._api.comparison import Comparison

        return Comparison(Comparisons((self._result.comparison,)), self._inputs)

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Each `Finding` about the result, warnings first."""
        return self._result.findings

    @property
    def plot(self) -> "TuningPlots":
        """Matplotlib plots: `t.plot.trade_off()`."""
        from classwise._api.plots import TuningPlots

        return TuningPlots(self._result)

    @property
    def trade_off(self) -> "pl.DataFrame | None":
        """For a goal about one class, a row for each of its weights up to always answering it."""
        import polars as pl

        trade = self._result.trade_off
        if trade is None:
            return None
        table = pl.DataFrame({name: column.copy() for name, column in trade.columns.items()})
        return table.with_columns(chosen=pl.int_range(pl.len()) == trade.chosen)
