"""A long table split by a column, such as a seed or a model, into a table for each value."""

import io
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np

from classwise._common.arrays import Ints, Mask
from classwise._common.errors import InputError, option
from classwise._common.words import quoted
from classwise._inputs.batch import Batch
from classwise._inputs.coding import Coded, encode
from classwise._inputs.labels import clean_text, natural_order, text_of
from classwise._inputs.tables.base import Columns, Frame, Table, numbered
from classwise._inputs.tables.derived import Selected, taken
from classwise._inputs.tables.memory import as_series

MOST_PARTS = 1_000
_HELD_BYTES = 1 << 25


def split(table: Table, column: str, role: str, *, on_disk: bool) -> dict[str, Table]:
    """Split a table by a column, which the parts lack, in order of first appearance."""
    if table.remote:
        raise InputError(
            f"{option(role)} is for local tables. Save the rows as Parquet, and evaluate that."
        )
    subject = f"{table.name}: column {quoted(column)}"
    names: dict[str, int] = {}
    pieces = [
        _part_codes(encode(frame[column], subject), names, subject, role, table.textual)
        for frame in table.frames([column])
    ]
    if not pieces:
        raise InputError(f"{table.name} has no rows.")
    codes = np.concatenate(pieces)
    if "" in names:
        place = table.place(int((codes == names[""]).argmax()) + 1, column)
        raise InputError(
            f"{place}: column {quoted(column)} is empty, and every row needs a {role}."
        )
    whole = _Spooled(table, codes) if on_disk else _Whole(table, codes)
    parts: dict[str, Table] = {name: _Part(whole, code, column) for name, code in names.items()}
    if isinstance(table, Selected):
        _share_left_out(table, column, parts)
    return parts


def _share_left_out(table: Selected, column: str, parts: dict[str, Table]) -> None:
    """Each part accounts only for those of its own rows that were left out."""
    places, pieces = {name: at for at, name in enumerate(parts)}, []
    for frame in table.whole.frames([column]):
        coded = encode(frame[column], column, limited=False)
        names = (clean_text(text_of(x)) if table.textual else text_of(x) for x in coded.values)
        pieces.append(np.array([places.get(name, -1) for name in names], np.int16)[coded.codes])
    codes = np.concatenate(pieces)
    for code, part in enumerate(parts.values()):
        part.kept = table.mask[codes == code]
        part.left_out = int(np.count_nonzero(~part.kept))


def _part_codes(
    coded: Coded, names: dict[str, int], subject: str, role: str, textual: bool
) -> Ints:
    """Each row's place in `names`, to which new values are added as they first appear."""
    first = np.full(len(coded.values), len(coded))
    first[coded.codes[::-1]] = np.arange(len(coded))[::-1]
    table = np.zeros(len(first), np.uint16)
    for code in first.argsort()[: np.count_nonzero(first < len(coded))].tolist():
        name = text_of(coded.values[code])
        table[code] = names.setdefault(clean_text(name) if textual else name, len(names))
        if len(names) > MOST_PARTS:
            raise InputError(
                f"{subject} has more than {MOST_PARTS:,} values, too many for {option(role)}. "
                f"Name the column that says which {role} a row belongs to."
            )
    return table[coded.codes]


def split_batch(batch: Batch, role: str) -> dict[str, Mask]:
    """Split a batch of arrays by a role: the rows of each part."""
    names: dict[str, int] = {}
    codes = _part_codes(batch.parts[role], names, role, role, textual=False)
    if "" in names:
        row = int((codes == names[""]).argmax()) + 1
        raise InputError(f"row {row}: {role} is empty, and every row needs a {role}.")
    return {name: codes == code for name, code in names.items()}


def in_natural_order(parts: dict[str, Any]) -> dict[str, Any]:
    return {str(name): parts[str(name)] for name in natural_order(parts)}


class _Whole:
    def __init__(self, table: Table, codes: Ints) -> None:
        self.table, self.codes = table, codes

    def frames(
        self, code: int, columns: Sequence[str], numeric: Collection[str]
    ) -> Iterator[Frame]:
        for frame, start in numbered(self.table.frames(columns, numeric)):
            (places,) = (self.codes[start : start + len(frame)] == code).nonzero()
            if len(places):
                yield taken(frame, columns, places)


class _Spooled(_Whole):
    """Parses a file once for all its parts, which wait in a temporary file when they are large."""

    def __init__(self, table: Table, codes: Ints) -> None:
        super().__init__(table, codes)
        self._spool = SpooledTemporaryFile(_HELD_BYTES)  # noqa: SIM115 (it lasts as long as this)
        # For each set of columns that was read: where each part's pieces lie in the spool.
        self._spans: dict[tuple[tuple[str, bool], ...], dict[int, list[tuple[int, int]]]] = {}

    def frames(
        self, code: int, columns: Sequence[str], numeric: Collection[str]
    ) -> Iterator[Frame]:
        import polars as pl

        wanted = tuple((name, name in numeric) for name in columns)
        stored = next((each for each in self._spans if set(wanted) <= set(each)), wanted)
        if stored not in self._spans:
            self._spans[stored] = self._store(columns, numeric)
        for start, length in self._spans[stored][code]:
            self._spool.seek(start)
            piece = pl.read_ipc(io.BytesIO(self._spool.read(length)))
            series = zip(stored, piece, strict=True)
            yield Columns({name: each.alias(name) for (name, _), each in series}, len(piece))

    def _store(
        self, columns: Sequence[str], numeric: Collection[str]
    ) -> dict[int, list[tuple[int, int]]]:
        import polars as pl

        spans = defaultdict(list)
        for frame, start in numbered(self.table.frames(columns, numeric)):
            whole = pl.DataFrame([as_series(str(at), frame[x]) for at, x in enumerate(columns)])
            codes = self.codes[start : start + len(frame)]
            for code in np.bincount(codes).nonzero()[0].tolist():
                data = whole.filter(codes == code).write_ipc(None).getvalue()
                try:
                    spans[code].append((self._spool.seek(0, io.SEEK_END), self._spool.write(data)))
                except OSError as error:
                    raise InputError(
                        f"{self.table.name} cannot be split in a temporary file: {error.strerror}."
                    ) from None
        return spans


class _Part(Table):
    def __init__(self, whole: _Whole, code: int, column: str) -> None:
        self._whole, self._code = whole, code
        self.describe_as(whole.table)
        self.columns = tuple(name for name in self.columns if name != column)
        self.originals = None

    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        return self._whole.frames(self._code, columns, numeric)

    def head(self) -> Frame:
        # The whole table's, so that all the parts have their columns inferred alike.
        return self._whole.table.head()

    def place(self, row: int, column: str) -> str:
        own = np.flatnonzero(self._whole.codes == self._code)
        return self._whole.table.place(int(own[row - 1]) + 1, column)
