"""The list of errors, as the command shows and saves it. In Python it is a plain table."""

from typing import TYPE_CHECKING

from classwise._api.kinds import Kind, declare
from classwise._api.result import Result
from classwise._render.blocks import Display
from classwise._results.documents import Document

if TYPE_CHECKING:
    import polars as pl

    from classwise._render.views.base import View
    from classwise._results.errors import ErrorList


def _table(document: Document) -> "pl.DataFrame":
    from classwise._results.errors import stored_table

    return stored_table(document)


class Errors(Result["ErrorList"]):
    __slots__ = ()
    _kind = declare(Kind("errors", _table))

    def _view(self, display: Display) -> "View[ErrorList]":
        from classwise._render.views.errors import ErrorsView  # It loads Polars.

        return ErrorsView(self._result, display)
