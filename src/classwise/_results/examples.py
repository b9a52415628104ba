"""A few rows' ids for cells of the confusion matrix."""

from collections.abc import Iterable

import numpy as np

from classwise._tally.predictions import Predictions


def example_ids(
    predictions: Predictions, places: Iterable[tuple[int, int]], most: int
) -> dict[tuple[int, int], list[str]]:
    """The first ids of each cell. There are none unless the rows are at hand and have ids."""
    reader, width = predictions.reader, len(predictions.classes) + 1
    if reader is None or reader.is_remote or not reader.has_ids or predictions.classes.sets:
        return {}
    import polars as pl

    from classwise._inputs.tables.memory import as_series

    found: dict[tuple[int, int], list[str]] = {}
    wanted = {actual * width + predicted for actual, predicted in places}
    for piece in reader.pieces(with_ids=True):
        # A row that is left out gets a key below zero, which no cell has.
        keys = piece.rows.actual.astype(np.int64) * width + piece.rows.predicted
        is_wanted, mass = np.isin(keys, list(wanted)), piece.rows.weights.mass
        (at,) = np.nonzero(is_wanted if mass is None else is_wanted & (mass > 0))
        rows = pl.DataFrame({"key": keys[at], "id": as_series("id", piece.ids)[at]}).drop_nulls()
        for key, identity in rows.group_by("key").head(most).iter_rows():
            ids = found.setdefault(divmod(key, width), [])
            if key in wanted:
                ids.append(identity.hex() if isinstance(identity, bytes) else str(identity))
            if len(ids) == most:
                wanted.discard(key)
        if not wanted:
            break
    return found
