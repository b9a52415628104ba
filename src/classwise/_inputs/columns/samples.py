"""The design of a sample: how `sample` shares out its rows, and how its file is read back."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask
from classwise._common.errors import InputError, option
from classwise._common.words import counted, listed, quoted
from classwise._inputs.batch import Layout
from classwise._inputs.coding import encode
from classwise._inputs.columns.lookup import Preview, all_labels
from classwise._inputs.columns.names import PRED, name_key
from classwise._inputs.labels import Label, clean_text, natural_order, text_of
from classwise._inputs.options import Options
from classwise._inputs.tables.base import Table
from classwise._inputs.tables.derived import Selected
from classwise._inputs.tables.memory import whole_column

STRATUM, STRATUM_SIZE = "stratum", "stratum_size"
# One row does not show how much a stratum's rows differ.
FEWEST_DRAWN = 2


def allocation(sizes: Ints, size: int) -> Ints:
    """The rows to draw from each stratum: half by proportional allocation, and half equally.

    The first half serves accuracy and the second rare classes. Neither has more than twice the
    variance that its own allocation would give it.
    """
    shares, fewest = sizes / sizes.sum() + 1 / len(sizes), np.minimum(sizes, FEWEST_DRAWN)
    low, high = 0.0, float(sizes.sum())
    # What small strata cannot take goes to the others, so the scale is found by bisection.
    for _ in range(100):
        scale = (low + high) / 2
        low, high = (
            (low, scale) if np.clip(scale * shares, fewest, sizes).sum() > size else (scale, high)
        )
    exact = np.clip(low * shares, fewest, sizes)
    rows: Ints = np.floor(exact).astype(np.int64)
    # Hamilton's method: the largest remainders take the rows that are left.
    rows[
        np.argsort(np.where(rows < sizes, rows - exact, 1), kind="stable")[: size - rows.sum()]
    ] += 1
    return rows


def is_sample(table: Table, options: Options) -> bool:
    """Whether a table is weighted by the stratum sizes that `sample` wrote into it."""
    if STRATUM_SIZE in options.named("weight", "count"):
        raise InputError(
            f"Column {quoted(STRATUM_SIZE)} is the size of a row's whole stratum, not its weight "
            "or count. Leave the option out, and the sample is weighted by its strata."
        )
    has_own = options.named("weight", "count") and options.strata is None
    return STRATUM_SIZE in table.columns and not (table.remote or options.multilabel or has_own)


def has_strata(table: Table, options: Options) -> bool:
    """Whether the labelled rows were drawn within strata, so that others may lack a label."""
    return options.strata is not None or is_sample(table, options)


def with_design(
    table: Table, layout: Layout, columns: dict[str, str], options: Options
) -> tuple[Table, Layout]:
    """The drawn rows alone, with their strata and sizes.

    `columns` has the names that the table's columns were written with, the sample's own first.
    """
    marker = next(name for name, written in columns.items() if written == STRATUM_SIZE)
    sizes = whole_column(table, marker, numeric=True).cast(float).to_numpy()
    is_drawn = ~np.isnan(sizes)
    if not is_drawn.any():
        return table, layout
    # The sample's own copy of a column comes first, since another model has other predictions.
    stated = layout.design.get("strata")
    asked = [name for name, written in columns.items() if written == columns.get(stated or "")]
    preview, usual = Preview(table, ()), frozenset({STRATUM}).union(*PRED)
    others = [x for x in columns if x not in (marker, layout.truth, layout.id, *layout.scores)]
    others.sort(key=lambda name: name_key(columns[name]) not in usual)
    found = None
    for name in dict.fromkeys([*asked, *others]):
        strata = None if preview.is_list(name) else _strata(table, name, is_drawn, sizes[is_drawn])
        # Rows may have been removed since the draw, so a stated column need not give its shares.
        if strata and (strata[1] or (name in asked and found is None)):
            found = name, strata[0]
            if strata[1]:
                break
    if options.stratum_sizes and stated:
        found = found if found and found[0] in asked else (stated, {})
    elif found is None or (stated and found[0] not in asked):
        raise _no_design(table, stated, found and columns[found[0]])
    if not options.stratum_sizes:
        _refuse_lost_strata(table, columns[found[0]], found[1], is_drawn)
    notes = [
        f"The rows are a sample that was drawn within column {quoted(columns[found[0]])}. Column "
        f"{quoted(STRATUM_SIZE)} gives each stratum's size."
    ]
    layout = replace(
        layout,
        design={**layout.design, "strata": found[0]},
        stratum_sizes=options.stratum_sizes or found[1],
        unused=tuple(name for name in layout.unused if name not in (marker, found[0])),
        notes=(*layout.notes, *([] if options.stratum_sizes else notes)),
    )
    return table if is_drawn.all() else Selected(table, is_drawn), layout


def _strata(
    table: Table, name: str, is_drawn: Mask, sizes: Floats
) -> tuple[dict[Label, float], bool] | None:
    """Each value's size if it has just one, and whether `sample` would draw as many of each."""
    coded = encode(whole_column(table, name).filter(is_drawn), name, limited=False)
    texts = [clean_text(text_of(x)) if table.textual else text_of(x) for x in coded.values]
    names, codes = np.unique(np.array(texts, object)[coded.codes], return_inverse=True)
    own, drawn = np.zeros(len(names)), np.bincount(codes)
    own[codes] = sizes
    if "" in names or (own[codes] != sizes).any() or (own < drawn).any() or (own % 1).any():
        return None
    places = {each: at for at, each in enumerate(names)}
    order = [places[str(each)] for each in natural_order(places)]
    is_possible = np.minimum(own, FEWEST_DRAWN).sum() <= len(codes)
    is_exact = (
        is_possible and (allocation(own[order].astype(int), len(codes)) == drawn[order]).all()
    )
    return dict(zip(names, own.tolist(), strict=True)), bool(is_exact)


def _refuse_lost_strata(
    table: Table, column: str, sizes: Mapping[Label, float], is_drawn: Mask
) -> None:
    """Refuse a sample whose strata do not account for all the unlabelled rows beside it."""
    lacking = (table.predicted_rows or len(is_drawn)) - sum(sizes.values())
    if lacking <= 0:
        return
    bare = sorted(all_labels(table, [column]) - {clean_text(str(name)) for name in sizes})
    where = f" No row is labelled in {listed([*map(quoted, bare)])}." if bare else ""
    raise InputError(
        f"{table.name} has {counted(lacking, 'row')} more than the sample's {quoted(STRATUM_SIZE)} "
        f"accounts for, so they are not represented.{where}\nKeep every drawn row, and give the "
        f"rows that the sample was drawn from, with any {option('where')} that it had."
    )


def _no_design(table: Table, stated: str | None, likely: str | None) -> InputError:
    start = f"{table.name}: column {quoted(STRATUM_SIZE)} marks a sample that favours rare strata"
    if likely:
        return InputError(
            f"{start}. It was drawn within column {quoted(likely)}, not {quoted(stated)}.\n"
            f"Leave out {option('strata')}."
        )
    problem = f"column {quoted(stated)} does not fit it" if stated else "its strata are not clear"
    return InputError(
        f"{start}, and {problem}.\nKeep all its rows and columns, or name the column that it was "
        f"drawn within with {option('strata', 'NAME')}."
    )


def refuse_part_of_sample(table: Table, options: Options) -> None:
    if table.left_out and not options.stratum_sizes and is_sample(table, options):
        raise InputError(
            f"{option('where')} leaves out rows of the sample {table.name}, whose "
            f"{quoted(STRATUM_SIZE)} counts them all. Split the figures with {option('by')}."
        )
