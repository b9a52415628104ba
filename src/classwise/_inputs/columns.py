"""Decide which column plays which part."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from classwise._common.errors import InputError, option
from classwise._common.words import quoted
from classwise._inputs.column_names import CONFIDENCE, ID, PRED, TRUTH, as_written, name_key
from classwise._inputs.layout import Layout
from classwise._inputs.options import COLUMN_ROLES, Options
from classwise._inputs.picking import given, given_scores, inferred, matching, not_found
from classwise._inputs.sample import Sample
from classwise._inputs.score_columns import with_scores
from classwise._inputs.tables.base import Table
from classwise._inputs.tables.opening import open_table

Roles = dict[str, Any]


def resolve(source: Any, options: Options) -> tuple[Table, Layout]:
    """The table, joined to the truth file if there is one, and the part that each column plays."""
    table = predictions = _opened(source, options)
    roles: Roles = {}
    if options.truth_file is not None:
        from classwise._inputs.truth_file import joined

        table, roles = joined(predictions, _opened(options.truth_file, options), options)
    for role in COLUMN_ROLES:
        if role not in roles and (name := getattr(options, role)) is not None:
            roles[role] = given(table, role, name)
    if "id" not in roles and len(ids := matching(predictions, ID)) == 1:
        roles["id"] = ids[0]
    own = predictions.columns
    scores = given_scores(table, options.scores, {*roles.values(), *_label_columns(table, options)})
    layout = _inferred(table, own, roles, scores)
    if not layout.scores and table.named:
        layout = with_scores(table, layout, options, own)
    if layout.pred is None and not layout.scores and options.truth_file is not None:
        layout = _submission(table, own, layout)
    if layout.pred is None and not layout.scores:
        raise not_found(predictions, "pred", f"name the score columns with {option('scores')}")
    if layout.pred == layout.truth:
        raise InputError(
            f"{option('truth')} and {option('pred')} both name {quoted(layout.truth)} "
            f"in {table.name}. They need a column each."
        )
    return table, replace(layout, scores_named=layout.scores_named and table.named)


def _opened(source: Any, options: Options) -> Table:
    table = open_table(source, options)
    if not table.columns:
        raise InputError(f"{table.name} is empty: it has no rows and no columns.")
    return table


def _label_columns(table: Table, options: Options) -> list[str]:
    """The columns that a pattern such as `pred*` should pass over."""
    names = TRUTH[0] | PRED[0]
    return [name for name in table.columns if name_key(name) in names] if options.scores else []


def _inferred(table: Table, own: Sequence[str], roles: Roles, scores: tuple[str, ...]) -> Layout:
    taken = {*roles.values(), *scores, *(set(table.columns) - set(own))}
    # A submission often calls its predictions what the truth file calls the truth.
    pred = (*PRED, *TRUTH) if len(own) < len(table.columns) else PRED
    for role, tiers in (("truth", TRUTH), ("pred", pred), ("confidence", (CONFIDENCE,))):
        if role not in roles and (name := inferred(table, role, tiers, taken)):
            taken.add(name)
            # What a model returns is called "predictions" also when it is a row of scores.
            if role == "pred" and not scores and Sample(table, [name]).is_list(name):
                scores = (name,)
            elif role != "confidence" or name in Sample(table, [name]).numbers:
                roles[role] = name
    if "truth" not in roles:
        raise not_found(table, "truth", f"give a file that holds it with {option('truth_file')}")
    return Layout(scores=scores, **roles)


def _submission(table: Table, own: Sequence[str], layout: Layout) -> Layout:
    """With the truth elsewhere, what is left holds the predictions, whatever it is called."""
    sample = Sample(table, own, layout.columns(with_id=True))
    # pandas and R write their row numbers in a column without a name.
    free = [name for name in sample.free if as_written(name)]
    fractional = any(map(sample.is_fractional, free))
    if len(free) == 1 and not (fractional or sample.is_list(free[0])):
        return replace(layout, pred=free[0])
    if len(free) == 1 or (not table.named and fractional and set(free) <= set(sample.numbers)):
        return replace(layout, scores=tuple(free), notes=())
    return layout
