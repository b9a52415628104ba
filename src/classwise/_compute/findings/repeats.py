"""The finding that rows are copies of each other, and the column that tells the copies apart."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from classwise._common.arrays import Array
from classwise._common.errors import option
from classwise._common.words import counted, quoted, visible
from classwise._inputs.labels import text_of
from classwise._inputs.tables.base import Table, values_of
from classwise._results.analysis import ModelAnalysis
from classwise._results.figures import Finding
from classwise._tally.counts.ids import id_hashes
from classwise._tally.rows.reader import RowReader

_IDS_STUDIED = 200
_COLUMNS_STUDIED = 50


def findings(model: ModelAnalysis) -> Iterator[Finding]:
    predictions = model.predictions
    reader, sample, origin = predictions.reader, predictions.input.ids, predictions.input.origin
    if reader is None or "cluster" in model.confusion.design:
        return
    if reader.table is None:
        rows, distinct = _in_arrays(reader)
        if distinct < rows:
            yield _finding(f"{rows:,} rows have only {counted(distinct, 'id')}", "id", None)
    elif sample is not None:
        rows, distinct, repeated = sample.repeats()
        if distinct < rows:
            others = [*origin.unused, *(reader.layout.by_columns if reader.layout else ())]
            apart = _telling_apart(reader.table, sample.column, others, repeated[:_IDS_STUDIED])
            size = f"{rows:,} {'sampled ' * (sample.step > 1)}rows"
            what = f"{size} have only {counted(distinct, 'id')} in column {quoted(sample.column)}"
            yield _finding(what, sample.column, apart, has_others=len(others) > 1)


def _finding(what: str, column: str, apart: str | None, *, has_others: bool = False) -> Finding:
    text = f"{what}. Each copy counts as a new row, so the intervals are too narrow. "
    if apart is not None:
        text += (
            f"Column {quoted(apart)} tells the copies apart: keep one of its values, or see each "
            f"with {option('by', visible(apart))}. If they are training runs, pass "
            f"{option('run', visible(apart))}. "
        )
    elif has_others:
        text += (
            "If the file holds several models or training runs, name their columns with "
            f"{option('model')} and {option('run')}. "
        )
    text += f"If rows that share an id belong together, pass {option('cluster', visible(column))}."
    return Finding("repeated-ids", "warning", (), text)


def _in_arrays(reader: RowReader) -> tuple[int, int]:
    """The rows that have an id, and the distinct ids."""
    if not reader.batches or not reader.has_ids:
        return 0, 0
    ids = np.concatenate([b.ids if b.kept is None else b.ids[b.kept] for b in reader.batches])
    if ids.dtype.kind in "iu":
        return len(ids), len(ids) - int(np.count_nonzero(np.diff(np.sort(ids)) == 0))
    times = [n for each, n in Counter(ids.tolist()).items() if type(each) is str or text_of(each)]
    return sum(times), len(times)


def _telling_apart(table: Table, column: str, others: Sequence[str], hashes: Array) -> str | None:
    """Of the columns that differ between all copies of some ids, the one with the fewest values."""
    others = [name for name in others if name != column][:_COLUMNS_STUDIED]
    ids: list[int] = []
    values: dict[str, list[str]] = {name: [] for name in others}
    for frame in table.frames([column, *others]) if others else ():
        own = id_hashes(frame[column])[0]
        (places,) = np.isin(own, hashes).nonzero()
        ids += own[places].tolist()
        for name in others if len(places) else ():
            cells = values_of(frame[name])
            values[name] += (str(cells[at]) for at in places)
    fitting = [name for name in others if len({*zip(ids, values[name], strict=True)}) == len(ids)]
    best = min(fitting, key=lambda name: len(set(values[name])), default=None)
    # A column with a value for each row, such as a time, tells any rows apart.
    is_telling = best is not None and (len(set(values[best])) < len(ids) or len(hashes) == 1)
    return best if is_telling else None
