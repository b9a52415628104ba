"""One class of an evaluation against the rest."""

from typing import TYPE_CHECKING

import numpy as np

from classwise._api.lookup import located
from classwise._common.arrays import Array
from classwise._common.errors import InputError
from classwise._common.private import PrivateConstructor
from classwise._inputs.labels import Label
from classwise._render.blocks import Display
from classwise._results.confusions import two_by_two
from classwise._results.figures import Estimate
from classwise._results.report import Curves, Report

if TYPE_CHECKING:
    import polars as pl

    from classwise._render.views.report import ReportView


class ClassView(metaclass=PrivateConstructor):
    """One class against the rest, as `Evaluation.of` gives it.

    Print it for the arithmetic in words. `view["recall"]` gives an `Estimate`.
    """

    __module__ = "classwise"
    __slots__ = ("_code", "_report")
    __iter__ = None

    def __init__(self, report: Report, code: int) -> None:
        self._report, self._code = report, code

    def __getitem__(self, metric: str) -> Estimate:
        return self._report.estimate(*located((metric, self.label), self._report.classes))

    @property
    def label(self) -> Label:
        """The class."""
        return self._report.classes.labels[self._code]

    @property
    def matrix(self) -> Array:
        """`[[tp, fn], [fp, tn]]`: the class comes first, and actual classes are rows."""
        values = two_by_two(self._report, self._code)
        return values if self._report.weighted or self._report.runs else values.astype(np.int64)

    @property
    def tp(self) -> float:
        """Rows of the class that were found."""
        return self._cell(0, 0)

    @property
    def fn(self) -> float:
        """Rows of the class that were missed."""
        return self._cell(0, 1)

    @property
    def fp(self) -> float:
        """Rows of other classes that were taken for it."""
        return self._cell(1, 0)

    @property
    def tn(self) -> float:
        """Rows of other classes that were not taken for it."""
        return self._cell(1, 1)

    def roc(self) -> "pl.DataFrame":
        """The ROC curve: `threshold`, `fpr` and `tpr`."""
        import polars as pl

        return pl.DataFrame(self._scores().roc(self._code))

    def precision_recall(self) -> "pl.DataFrame":
        """The precision-recall curve: `threshold`, `precision` and `recall`."""
        import polars as pl

        return pl.DataFrame(self._scores().precision_recall(self._code))

    def calibration(self) -> "pl.DataFrame":
        """The calibration curve: for each bin of the class's probability, its actual rate.

        The columns are `from`, `to`, `rows`, the mean `probability`, and the `rate` with its
        bounds `low` and `high`.
        """
        import polars as pl

        (bins,) = self._scores().calibrations([self._code])
        return pl.DataFrame(bins).rename({"confidence": "probability", "accuracy": "rate"})

    def __repr__(self) -> str:
        from classwise._render.formats import FORMATS

        return FORMATS["text"].write(self._view()).rstrip("\n")

    def _repr_html_(self) -> str:
        from classwise._render.html.pages import fragment

        return fragment(self._view())

    def _view(self) -> "ReportView":
        from classwise._render.views.report import ReportView

        self._report.prepare()
        return ReportView(self._report, Display(focus=self._code))

    def _cell(self, actual: int, predicted: int) -> float:
        amount: float = self.matrix[actual, predicted].item()
        return amount

    def _scores(self) -> Curves:
        if self._report.curves is None:
            raise InputError(
                "A curve needs the scores themselves, and this evaluation was made without them, "
                "loaded from a file or had keep_rows=False."
            )
        return self._report.curves
