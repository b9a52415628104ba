"""The list of errors, as the command shows and saves it. In Python it is a plain table."""

from typing import TYPE_CHECKING

from classwise._api.kinds import Kind, declare
from classwise._api.result import Result
from classwise._results.documents import Document

if TYPE_CHECKING:
    import polars as pl

    from classwise._results.errors import ErrorList  # noqa: F401 (a type argument below)


def _table(document: Document) -> "pl.DataFrame":
    from classwise._results.errors import stored_table

    return stored_table(document)


class Errors(Result["ErrorList"]):
    __slots__ = ()
    _kind = declare(Kind("errors", _table, view="errors"))
