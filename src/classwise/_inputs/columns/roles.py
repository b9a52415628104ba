"""Decide which column has which role."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from classwise._common.arrays import Floats
from classwise._common.errors import InputError, option
from classwise._common.words import quoted
from classwise._inputs.batch import Layout
from classwise._inputs.coding import multi_label
from classwise._inputs.columns.encoded_labels import with_plain_labels
from classwise._inputs.columns.label_sets import set_layout
from classwise._inputs.columns.lookup import (
    Preview,
    SeveralCandidatesError,
    given,
    given_scores,
    inferred,
    is_mere_index,
    matching,
    named_twice,
    not_found,
    sole,
)
from classwise._inputs.columns.names import (
    CONFIDENCE,
    COUNT,
    ID,
    OUT_OF_FOLD,
    PRED,
    TRUTH,
    WEIGHT,
    as_written,
    name_key,
    prediction_names,
)
from classwise._inputs.columns.samples import is_sample, refuse_part_of_sample, with_design
from classwise._inputs.columns.scores import with_scores
from classwise._inputs.columns.where import refuse_training_rows
from classwise._inputs.containers import as_numbers
from classwise._inputs.grouping import Grouping
from classwise._inputs.options import COLUMN_ROLES, DESIGN_ROLES, Options
from classwise._inputs.tables.base import Table, values_of
from classwise._inputs.tables.derived import Selected
from classwise._inputs.tables.memory import whole_column
from classwise._inputs.tables.npy import elements
from classwise._inputs.tables.readers import is_file, open_table


def resolve(source: Any, options: Options) -> tuple[Table, Layout]:
    """The table, joined to the truth file if there is one, and the role of each column."""
    table, layout = with_roles(source, options)
    if table.where != options.where:
        raise InputError(f"{table.name} has no columns for {option('where')} to pick rows by.")
    # The names that the columns were written with. A truth file's come first.
    written = {**table.borrowed, **{x: x for x in table.columns if x not in table.borrowed}}
    if is_sample(table, options):
        table, layout = with_design(table, layout, written, options)
    used = {written.get(name) for name in layout.columns(with_id=True)}
    counted = table
    if table.predicted_rows and options.missing == "drop":
        counted = Selected(table, np.ones(table.predicted_rows, bool))
    refuse_training_rows(counted, {x: own for x, own in written.items() if own not in used})
    return table, layout


def adapted_if_remote(table: Any, layout: Layout, options: Options) -> tuple[Layout, Options]:
    """Let a table on a cluster undo its library's encoding of single labels."""
    adapted: tuple[Layout, Options] = (
        table.adapted(layout, options) if table.remote and not layout.sets else (layout, options)
    )
    return adapted


def with_roles(source: Any, options: Options) -> tuple[Table, Layout]:
    """As `resolve`, but with all the rows of a sample, and no sampling design."""
    table = predictions = _opened(source, options)
    if options.truth_file is None:
        refuse_part_of_sample(table, options)
    roles: dict[str, str] = {}
    truths, mark_blanks = dict[str, str](), None
    if options.truth_file is not None:
        from classwise._inputs.columns.truth_file import joined

        truth = truth_table(options)
        if not options.multilabel and (masks := elements(predictions, truth, options)) is not None:
            return masks, _of_masks(masks, options)
        table, roles = joined(predictions, truth, options)
        truths, mark_blanks = table.truths, table.mark_blanks if table.has_unmatched else None
    for role in (x for x in COLUMN_ROLES if not (options.multilabel and x in ("truth", "pred"))):
        for name in options.named(role)[:1] if role not in roles else ():
            roles[role] = given(table, role, name)
    if "id" not in roles and len(ids := matching(predictions, ID)) == 1:
        roles["id"] = ids[0]

    if options.multilabel:
        return table, _of_sets(table, predictions, truths, roles, options, mark_blanks)
    # Only the predictions' own columns are candidates for what is still open.
    preview = Preview(table, [n for n in predictions.columns if n != predictions.index_column])
    layout = _grouped(table, _by_name(table, preview, roles, options), options)
    preview.take(layout.by_columns)
    if not layout.scores and table.named:
        try:
            layout = with_scores(table, preview, layout, options)
        except SeveralCandidatesError as error:
            # Predictions that were asked for by name can be judged without any scores.
            if options.pred is None:
                raise
            layout = replace(layout, notes=(f"No scores are used. {' '.join(str(error).split())}",))
    if layout.pred is None and not layout.scores and options.truth_file is not None:
        layout = _from_what_is_left(predictions, preview, layout)
    if layout.pred is None and not layout.scores:
        layout = _out_of_fold(table, preview, layout)
    if layout.pred is None and not layout.scores:
        if not table.remote and not len(preview.head):
            raise InputError(f"{table.name} has no rows.")
        if preview.is_row(layout.truth):
            cells = values_of(preview.head[layout.truth])
            example = max(cells, key=lambda cell: len(str(cell)))
            raise multi_label(f"{table.name}: column {quoted(layout.truth)}", example)
        raise not_found(predictions, "pred", *_other_ways(preview, layout, options))
    if layout.truth in (layout.pred, *layout.scores):
        raise named_twice(table, layout.truth)
    notes = (*layout.notes, *_unused_counts(preview, layout))
    used = {*layout.columns(with_id=True), predictions.index_column}
    layout = replace(
        layout,
        scores_named=layout.scores_named and table.named,
        unused=tuple(name for name in predictions.columns if name not in used),
        notes=notes,
    )
    return with_plain_labels(table, layout, options)


def _other_ways(preview: Preview, layout: Layout, options: Options) -> list[str]:
    """What else to try, where neither predictions nor scores were found."""
    numbers = [x for x in preview.numeric if name_key(x) not in CONFIDENCE and x != layout.id]
    ways = [f"name the score columns with {option('scores')}"] if numbers else []
    if options.truth_file is None and options.truth is None:
        # A submission calls its predictions what the truth file calls the truth.
        ways.append(
            f"if {quoted(layout.truth)} holds the predictions, give the actual classes with "
            f"{option('truth_file')}"
        )
    return ways


def _of_sets(
    table: Table,
    predictions: Table,
    truths: dict[str, str],
    roles: dict[str, str],
    options: Options,
    mark_blanks: Callable[[list[str]], None] | None,
) -> Layout:
    """The multi-label layout. `mark_blanks` is given if a truth file has unmatched ids."""
    # Rows may be grouped by their labels.
    taken = {*(x for role, x in roles.items() if role != "by"), predictions.index_column}
    free = [name for name in predictions.columns if name not in taken and as_written(name)]
    truths = {name: own for name, own in truths.items() if name not in taken}
    layout = _grouped(table, set_layout(table, free, truths, roles, options), options)
    assert layout.sets is not None
    if mark_blanks is not None:
        single = {"truth", "pred"} - layout.sets.indicators.keys()
        mark_blanks([name for role, name in layout.roles.items() if role in single])
        layout = replace(layout, sets=replace(layout.sets, has_gaps=True))
    used = layout.columns(with_id=True)
    return replace(layout, unused=tuple(name for name in free if name not in used))


def _grouped(table: Table, layout: Layout, options: Options) -> Layout:
    """The layout with a grouping, if `by` crosses several columns or is binned."""
    if len(options.by) < 2 and options.bins is None:
        return layout

    def numbers(name: str) -> Floats:
        if table.remote:
            raise InputError(f"On a cluster, {option('bins')} takes edges, such as [18, 65].")
        return as_numbers(whole_column(table, name, numeric=True), f"column {quoted(name)}")

    head, names = table.head(), [given(table, "by", name) for name in options.by]
    repeats = None if layout.count is None else partial(numbers, layout.count)
    grouping = Grouping.of({name: head[name] for name in names}, options.bins, numbers, repeats)
    return replace(layout, by=grouping.name, grouping=grouping)


def _of_masks(table: Table, options: Options) -> Layout:
    for role in (*COLUMN_ROLES, "scores", "bins"):
        if getattr(options, role):
            raise InputError(
                f"{table.name} holds masks or sequences, which have no column for {option(role)}."
            )
    truth, output, cluster = table.columns
    layout = Layout(truth, design={"cluster": cluster}, scores_named=False)
    return replace(layout, pred=output) if output == "pred" else replace(layout, scores=(output,))


def _unused_counts(preview: Preview, layout: Layout) -> list[str]:
    """Notes on columns named like counts or weights, which are never inferred."""
    return [
        f"Column {quoted(name)} is not used: each row counts once. If it holds "
        f"{role}s, pass it as --{role}."
        for role, keys in (("count", COUNT), ("weight", WEIGHT))
        for name in preview.free
        if layout.count is None and layout.weight is None and name_key(name) in keys
    ]


def _opened(source: Any, options: Options) -> Table:
    table = open_table(source, options)
    if not table.columns:
        raise InputError(f"{table.name} is empty: it has no rows and no columns.")
    if options.id == "index":
        from classwise._inputs.columns.ids import with_index

        return with_index(table)
    return table


def truth_table(options: Options) -> Table:
    """Open the truth file. It has a header despite `no_header` if `truth` names a column."""
    source = options.truth_file
    if options.no_header and options.truth and not options.truth.isdecimal() and is_file(source):
        options = replace(options, no_header=False)
    return _opened(source, options)


def _by_name(table: Table, preview: Preview, roles: dict[str, Any], options: Options) -> Layout:
    # Rows may be grouped or clustered by their actual or predicted class.
    preview.take(name for role, name in roles.items() if role not in ("by", *DESIGN_ROLES))
    scores = given_scores(table, options.scores, roles.values())
    preview.take(scores)
    if "truth" not in roles:
        roles["truth"] = inferred_truth(table, preview.free)
        preview.take([roles["truth"]])
    # A submission often calls its predictions what the truth file calls the truth.
    names = (
        *PRED,
        prediction_names(roles["truth"]),
        *(() if options.truth_file is None else TRUTH),
    )
    if "pred" not in roles and (name := inferred(table, "pred", names, preview.free)):
        preview.take([name])
        # What a model returns is called "predictions" also when it is a row of scores.
        if not scores and preview.is_list(name) and preview.has_fractions(name):
            scores = (name,)
        else:
            roles["pred"] = name
    if "confidence" not in roles and "pred" in roles:
        named = [name for name in preview.free if name_key(name) in CONFIDENCE]
        shares = [name for name in named if preview.is_within(name, 0, 1)]
        roles["confidence"] = inferred(table, "confidence", [CONFIDENCE], shares)
        preview.take([roles["confidence"]])
    preview.take(roles.values())
    design = {role: roles.pop(role) for role in DESIGN_ROLES if role in roles}
    return Layout(scores=scores, design=design, **roles)


def inferred_truth(table: Table, free: list[str]) -> str:
    if name := inferred(table, "truth", TRUTH, free):
        return name
    keys = set(map(name_key, free))
    predicted = [name for name in free if not keys.isdisjoint(prediction_names(name))]
    if len(predicted) != 1:
        ways = [f"give the file that holds it with {option('truth_file')}"]
        if sum(key.startswith(("true", "label", "ytrue")) for key in keys) > 1:
            ways.append(f"pass {option('multilabel', True)} if each class has a column")
        raise not_found(table, "truth", *ways)
    return predicted[0]


def _out_of_fold(table: Table, preview: Preview, layout: Layout) -> Layout:
    """Use a column such as `oof_pred`. Beside other predictions it may be another model's."""
    name = inferred(table, "pred", [OUT_OF_FOLD], preview.free)
    if name is not None and preview.has_fractions(name):
        return replace(layout, scores=(name,), notes=())
    return replace(layout, pred=name)


def _from_what_is_left(predictions: Table, preview: Preview, layout: Layout) -> Layout:
    """With a truth file, take the remaining columns as the predictions, whatever their names."""
    # pandas and R write their row numbers in a column without a name.
    left = [name for name in preview.free if as_written(name)]
    if len(left) > 1:
        left = [name for name in left if not is_mere_index(predictions, name)]
    has_fractions = any(map(preview.has_fractions, left))
    if len(left) == 1 and not has_fractions and not preview.is_row(left[0]):
        return replace(layout, pred=sole(predictions, "pred", left[0]))
    if len(left) == 1:
        return replace(layout, scores=(sole(predictions, "scores", left[0]),), notes=())
    if has_fractions and not predictions.named and left == preview.numeric:
        return replace(layout, scores=tuple(left))
    return layout
