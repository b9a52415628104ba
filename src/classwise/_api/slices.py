"""The result of a search for slices."""

from typing import TYPE_CHECKING

from classwise._api.kinds import Kind, declare
from classwise._api.result import Result
from classwise._render.views.slices import SlicesView
from classwise._results.figures import Finding
from classwise._results.slices import Searched

if TYPE_CHECKING:
    import polars as pl


class Slices(Result[Searched]):
    """The rows on which a model does worse than their class mix explains. Print it to see them."""

    __module__ = "classwise"
    __slots__ = ()
    _view_type = SlicesView
    _kind = declare(Kind("slices", lambda document: Slices(Searched.stored(document))))

    @property
    def metric(self) -> str:
        """The figure by which the slices were judged."""
        return self._result.metric

    @property
    def tested(self) -> int:
        """How many slices were tried. `p_adjusted` is corrected for them all."""
        return self._result.tested

    @property
    def where(self) -> list[dict[str, str]]:
        """Each slice's values by column, clearest first, as `errors(where=)` takes them."""
        return [dict(each.where) for each in self._result.slices]

    @property
    def table(self) -> "pl.DataFrame":
        """A row for each slice, clearest first. `expected` is what its class mix explains."""
        import polars as pl

        figures = dict.fromkeys(("value", "low", "high", "expected", "p_adjusted"), pl.Float64)
        rows = [vars(each) | {"slice": each.name} for each in self._result.slices]
        return pl.DataFrame(rows, {"slice": pl.String, "rows": pl.Int64, **figures})

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Each `Finding` about the result, warnings first."""
        return self._result.findings
