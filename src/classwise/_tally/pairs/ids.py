"""Give two models the ids that their tables share, where those are not named `id`."""

from dataclasses import replace

from classwise._inputs.tables.base import rows_of
from classwise._tally.rows.reader import RowReader


def with_shared_ids(first: RowReader, second: RowReader) -> tuple[RowReader, RowReader]:
    """Give both readers the id column that their tables share, unless both already have ids."""
    if not (first.table and first.layout and second.table and second.layout):
        return first, second
    is_given = any(each.maker.decoder.options.id for each in (first, second))
    if first.is_remote or second.is_remote or (is_given and first.has_ids and second.has_ids):
        return first, second
    if first.table is second.table:
        return first, second
    from classwise._inputs.columns.ids import shared_id

    ours, theirs = (
        [layout.id] if layout.id and each.maker.decoder.options.id else layout.may_be_ids
        for each, layout in ((first, first.layout), (second, second.layout))
    )
    names = shared_id(first.table, ours, second.table, theirs)
    if names is None:
        return first, second
    return _with_id(first, names[0]), _with_id(second, names[1])


def _with_id(reader: RowReader, name: str) -> RowReader:
    from classwise._inputs.tables.memory import whole_column

    assert reader.table is not None
    assert reader.layout is not None
    if reader.layout.id == name and reader.has_ids:
        return reader
    batches, decoder = reader.batches, reader.maker.decoder
    if batches is not None:
        ids = whole_column(reader.table, name)
        batches = [
            replace(x, ids=rows_of(ids, slice(x.start, (x.start or 0) + len(x)))) for x in batches
        ]
    origin = replace(decoder.origin, columns={**decoder.origin.columns, "id": name})
    maker = replace(reader.maker, decoder=replace(decoder, origin=origin))
    return replace(reader, maker=maker, batches=batches, layout=replace(reader.layout, id=name))
