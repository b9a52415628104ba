"""Which columns hold a table's sets of labels: one column of them, or a column for each class."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from classwise._common.errors import InputError, option
from classwise._common.words import listed, quoted
from classwise._inputs.columns.lookup import (
    absent,
    fitting,
    given,
    given_scores,
    inferred,
    matching,
    not_found,
)
from classwise._inputs.columns.names import PRED, SCORES, TRUTH, class_columns, name_key
from classwise._inputs.columns.preview import Preview
from classwise._inputs.containers import as_numbers
from classwise._inputs.label_sets import (
    SetReading,
    class_names,
    refuse_other_classes,
    separator_in,
    thresholds_for,
    unnamed_classes,
)
from classwise._inputs.labels import Label, as_integer, clean_text, text_of
from classwise._inputs.layout import Layout
from classwise._inputs.options import DESIGN_ROLES, Options
from classwise._inputs.score_names import named_classes
from classwise._inputs.sets import members_of
from classwise._inputs.tables.base import Table, values_of

_TAGS = frozenset({"tags", "truetags", "goldtags", "categories", "topics"})
_FLAGS = {"0", "1", "true", "false", ""}

# The class that each of some columns stands for. It is None for one column that holds them all.
Family = Mapping[str, str | None]


def set_layout(
    table: Table,
    outputs: Sequence[str],
    truths: Mapping[str, str],
    roles: dict[str, str],
    options: Options,
) -> Layout:
    """`outputs` are the predictions' free columns, and `truths` has any truth file's own names."""
    preview = Preview(table, outputs)
    truth = _truth(table, preview, truths, options)
    free = [name for name in outputs if name not in truth]
    classes = [label for label in truth.values() if label is not None]
    scores: Family = dict.fromkeys(given_scores(table, options.scores, [*truth, *roles.values()]))
    free = [name for name in free if name not in scores]
    pred = _named(table, "pred", options.pred, free) or _output(
        table, free, classes, is_apart=bool(truths)
    )
    if not scores and not options.pred and any(map(preview.has_fractions, pred)):
        pred, scores = {}, pred
    scores = scores or class_columns(free, "scores") or _one(table, "scores", SCORES, free, preview)
    if not pred and not scores:
        raise not_found(table, "pred", f"name the score columns with {option('scores')}")
    indicators = {
        role: dict(zip(own, _labels(own, table, classes, options), strict=True))
        for role, own in (("truth", truth), ("pred", pred))
        if own and None not in own.values()
    }
    columns = {"truth": truth, "pred": pred}
    single = [next(iter(own)) for role, own in columns.items() if own and role not in indicators]
    cells = [cell for name in single for cell in values_of(preview.head[name])]
    ordered = {role: tuple(indicators.get(role, {}).values()) for role in columns}
    refuse_other_classes(ordered["truth"], ordered["pred"], options)
    places = ordered["truth"] or options.classes or options.score_classes
    reading = SetReading(options.label_separator or separator_in(cells), indicators, places)
    if scores:
        name = next(iter(truth))
        labels = ordered["truth"] or members_of(reading.coded(preview.head[name], name))
        scored = _score_classes(table, preview, scores, labels, places, options)
        pred = pred if options.threshold is None else {}
        cuts = () if pred else thresholds_for(scored, options)
        indicators = {role: own for role, own in indicators.items() if role == "truth" or pred}
        reading = replace(reading, indicators=indicators, score_classes=scored, thresholds=cuts)
    design = {role: roles.pop(role) for role in DESIGN_ROLES if role in roles}
    shown: dict[str, Any] = {
        "truth": _shown([truths.get(x, x) if truth[x] else x for x in truth]),
        "pred": _shown(list(pred)) or None,
    }
    return Layout(
        **{**roles, **shown},
        scores=tuple(scores),
        scores_named=table.named,
        design=design,
        sets=reading,
    )


def _truth(table: Table, preview: Preview, truths: Mapping[str, str], options: Options) -> Family:
    own = {name: name for name in preview.free} if not truths else {x: y for y, x in truths.items()}
    names = list(own)
    if options.truth is not None and truths:
        found: Family = dict.fromkeys(x for x in names if name_key(x) == name_key(options.truth))
        found = found or _fitting(table, "truth", options.truth, names)
    else:
        found = _named(table, "truth", options.truth, names)
    found = found or _one(table, "truth", (*TRUTH, _TAGS), names) or class_columns(names, "truth")
    if not found and truths:
        flags = [x for x in names if _are_flags(values_of(preview.head[own[x]]))]
        found = {x: x for x in flags} if len(flags) > 1 else dict.fromkeys(names[: len(names) == 1])
    elif not found:
        # Such as `toxic` beside `toxic_pred`.
        outputs = class_columns(names, "pred") or class_columns(names, "scores")
        found = {x: x for x in names if x in outputs.values()}
    if not found:
        raise not_found(
            table, "truth", "give a pattern such as 'true_*' for a column for each class"
        )
    return {own[name]: label for name, label in found.items()}


def _output(
    table: Table, free: Sequence[str], classes: Collection[str], *, is_apart: bool
) -> Family:
    """`is_apart` says that the truth is in another file, so that any name may be the model's."""
    tiers = (
        *PRED,
        frozenset(f"pred{x}" for x in ("tags", "ictedtags")),
        *(*TRUTH, _TAGS) * is_apart,
    )
    found = _one(table, "pred", tiers, free) or class_columns(free, "pred")
    known = {each.casefold() for each in classes}
    if found or not is_apart or class_columns(free, "scores"):
        return found
    if len(free) == 1:
        return {free[0]: None}
    preview = Preview(table, free)
    alike = [x for x in preview.numeric if not table.named or preview.is_within(x, 0, 1)]
    is_related = not table.named or not known or any(x.casefold() in known for x in free)
    chosen = [x for x in free if x.casefold() in known or (x in alike and is_related)]
    # Beside all the classes, another column of 0 and 1 describes the rows.
    is_whole = known and known <= {x.casefold() for x in free}
    return {x: x for x in chosen if not is_whole or x.casefold() in known} or class_columns(
        free, "truth"
    )


def _named(table: Table, role: str, name: str | None, free: Sequence[str]) -> Family:
    if name is None:
        return {}
    if matching(table, name) or not re.search(r"[*?]", name):
        return {given(table, role, name): None}
    return _fitting(table, role, name, free)


def _fitting(table: Table, role: str, pattern: str, free: Sequence[str]) -> Family:
    if not (names := fitting(pattern, free)):
        raise absent(table, role, pattern)
    start, *_, end = re.split(r"[*?]", pattern)
    return {x: x[len(start) : len(x) - len(end)].strip("_. ") or x for x in names}


def _one(
    table: Table,
    role: str,
    tiers: Sequence[Collection[str]],
    free: Sequence[str],
    lists: Preview | None = None,
) -> Family:
    name = inferred(table, role, tiers, free)
    return {} if name is None or (lists and not lists.is_list(name)) else {name: None}


def _labels(own: Family, table: Table, classes: Sequence[str], options: Options) -> Sequence[Label]:
    names = [clean_text(label or "") for label in own.values()]
    # A file without a header numbers its columns from 1.
    if names == [str(at + 1) for at in range(len(names))] and (
        not table.named or names == list(own)
    ):
        named = [] if all(as_integer(x) is not None for x in classes) else classes
        return unnamed_classes(
            len(names), [options.classes, options.score_classes, named], table.name
        )
    return class_names(names, textual=table.textual)


def _score_classes(
    table: Table,
    preview: Preview,
    scores: Family,
    labels: Sequence[Label],
    places: Sequence[Label],
    options: Options,
) -> tuple[Label, ...]:
    first, *others = scores
    is_list = not others and preview.is_list(first)
    named: Sequence[Label] = ()
    if is_list:
        rows = (
            next(iter(table.frames([first], [first])))[first]
            if not table.remote
            else preview.head[first]
        )
        width = as_numbers(rows, f"column {quoted(first)}").shape[-1]
    else:
        width = len(scores)
        family = scores if None not in scores.values() else class_columns(list(scores), "scores")
        found = [x for x in family.values() if x] if len(family) == width else None
        found = found or named_classes(list(scores), [*map(text_of, labels)]) or list(scores)
        named = class_names(found, textual=table.textual) if table.named else ()
    known = [options.score_classes, named, places]
    if not any(known) and any(as_integer(each) is None for each in labels):
        raise InputError(
            f"{table.name}: say which class each score belongs to, with {option('score_classes')}."
        )
    return unnamed_classes(width, known, f"{table.name}: the scores")


def _are_flags(cells: Sequence[object]) -> bool:
    return 2 * sum(clean_text(text_of(x)).lower() in _FLAGS for x in cells) > len(cells)


def _shown(names: Sequence[str]) -> str:
    return f"{names[0]} to {names[-1]}" if len(names) > 2 else listed(names)
