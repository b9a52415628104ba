"""The result of comparing models."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from classwise._api.arguments import (
    Labels,
    Names,
)
from classwise._api.check import Check
from classwise._api.doubtful import refuse_doubtful
from classwise._api.errors import Errors
from classwise._api.kinds import Kind, StrPath, declare
from classwise._api.lookup import ByText, Key, class_table, figure_keys, finds, located
from classwise._api.result import Result
from classwise._common.errors import InputError
from classwise._compute.gate import check_comparisons
from classwise._inputs.options import ErrorOrder
from classwise._metrics.registry import Measure
from classwise._render.views.comparison import ComparisonView
from classwise._results.comparison import Comparisons, PairComparison
from classwise._results.figures import Difference, Finding
from classwise._results.stored import stored_comparisons

if TYPE_CHECKING:
    import polars as pl

    from classwise._api.plots import ComparisonPlots


class Comparison(Result[Comparisons]):
    """What changed from a baseline to a candidate, and whether that is more than chance.

    Print it for the verdict. `d["macro_f1"]` and `d["recall", "cat"]` give a `Difference`. With
    several candidates, read the figures from each of `d.candidates`.
    """

    __module__ = "classwise"
    __slots__ = ()
    _view_type = ComparisonView
    _kind = declare(
        Kind(
            "comparison",
            lambda document: Comparison(
                stored_comparisons(document["comparisons"], document.get("ranking"))
            ),
        )
    )
    __iter__ = None

    def __getitem__(self, key: Key) -> Difference:
        return self._only.difference(*located(key, self._only.classes, self._only.positive))

    def __contains__(self, key: object) -> bool:
        """Whether `d[key]` gives a difference. It does for more metrics than `keys` lists."""
        only = self._only
        return finds(lambda key: only.difference(*located(key, only.classes, only.positive)), key)

    def keys(self) -> list[str]:
        """The differences that the comparison stores, such as "macro_f1" and "recall[cat]"."""
        return figure_keys(self._only.selection.all, self._only.classes)

    @property
    def candidates(self) -> tuple[Comparison, ...]:
        """Each candidate against the baseline, in the order given, corrected for their number."""
        return tuple(
            Comparison(Comparisons((each,)), self._inputs) for each in self._result.comparisons
        )

    @property
    def name(self) -> str:
        """The candidate's name."""
        return self._only.name

    @property
    def rows(self) -> int:
        """The rows that were compared."""
        return self._only.rows

    @property
    def fixed(self) -> int | None:
        """Rows that only the candidate gets right: a mean over runs, or None if unpaired."""
        return self._only.fixed

    @property
    def broken(self) -> int | None:
        """Rows that only the baseline gets right."""
        return self._only.broken

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Each `Finding` about the result, warnings first."""
        return self._only.findings

    @property
    def groups(self) -> Mapping[str, Comparison]:
        """With `by=`, the comparison within each group, corrected for their number."""
        groups = self._only.groups.items()
        return ByText({name: Comparison(Comparisons((x,)), self._inputs) for name, x in groups})

    def errors(
        self,
        *,
        fixed: bool = False,
        where_actual: Labels | None = None,
        where_predicted: Labels | None = None,
        where: Mapping[str, object] | None = None,
        sort: ErrorOrder = "confidence",
        output: StrPath | None = None,
    ) -> pl.DataFrame:
        """The rows that the change broke, with both answers side by side.

        `fixed=True` lists those that it fixed. The other arguments are as in `Evaluation.errors`,
        and concern the candidate.
        """
        from classwise._results.errors import ErrorList, Wanted, list_changes

        wanted = Wanted.of(where_actual, where_predicted, where, sort)
        table = list_changes(self._only, wanted, fixed=fixed)
        if output is not None:
            Errors(ErrorList(table, self._only, wanted, fixed), self._inputs).save(output)
        return table

    @property
    def per_class(self) -> pl.DataFrame:
        """For each class, each metric's change with `_low`, `_high`, `_p` and `_verdict`."""
        comparison = self._only

        def columns(of: Measure) -> dict[str, Any]:
            changes = [comparison.difference(of, code) for code in range(len(comparison.classes))]
            fields = {"": "value", **{f"_{key}": key for key in ("low", "high", "p", "verdict")}}
            return {
                suffix: [getattr(each, key) for each in changes] for suffix, key in fields.items()
            }

        return class_table(comparison.classes, {}, comparison.selection.per_class, columns)

    @property
    def plot(self) -> ComparisonPlots:
        """Matplotlib plots: `d.plot.changes()`."""
        from classwise._api.plots import ComparisonPlots

        return ComparisonPlots(self._only)

    def check(
        self,
        *conditions: Names,
        require: Names | None = None,
        max_drop: Mapping[str, float] | Names | None = None,
        gate: bool = False,
    ) -> Check:
        """The default regression gate, and any conditions on the candidate.

        Args:
            conditions: Such as "recall[cat]>=0.8", as in `Evaluation.check`.
            require: More conditions, in a list.
            max_drop: How much worse than the baseline a figure may be: `{"macro_f1": 0.01}`.
                It replaces the default gate.
            gate: Run the default gate beside `max_drop`.
        """
        found = check_comparisons(self._result.comparisons, [*conditions, require], max_drop, gate)
        # An earlier release saved comparisons whatever their warnings.
        refuse_doubtful(found.findings)
        return Check(found, self._inputs)

    @property
    def _only(self) -> PairComparison:
        if len(self._result.comparisons) > 1:
            raise InputError("There are several candidates. Choose one from .candidates first.")
        return self._result.comparisons[0]
