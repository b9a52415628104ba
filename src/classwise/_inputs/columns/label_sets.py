"""Which columns hold a table's sets of labels: one column of them, or a column for each class."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from classwise._common.errors import option
from classwise._common.words import listed, quoted
from classwise._inputs.batch import Layout
from classwise._inputs.columns.lookup import (
    Preview,
    absent,
    fitting,
    given,
    given_scores,
    inferred,
    is_pattern,
    matching,
    named_twice,
    not_found,
)
from classwise._inputs.columns.names import (
    PRED,
    SCORES,
    TRUTH,
    class_families,
    name_key,
    prediction_names,
)
from classwise._inputs.containers import as_numbers
from classwise._inputs.label_sets import (
    Notation,
    SetReading,
    class_names,
    indicator_classes,
    is_among,
    labels_among,
    mark,
    places_of,
    refuse_other_classes,
    score_classes,
    thresholds_for,
    unnamed_classes,
)
from classwise._inputs.labels import Label, as_integer, as_number, clean_text, is_fraction, text_of
from classwise._inputs.options import DESIGN_ROLES, Options
from classwise._inputs.score_columns import named_classes
from classwise._inputs.tables.base import Table, values_of

_TAGS = frozenset({"tags", "truetags", "goldtags", "categories", "topics"})
# How many cells of each column are inspected. There may be thousands of columns.
_SAMPLE = 20
# Usual marks for an unknown label. An indicator column may hold any number of them.
_USUALLY_UNKNOWN = (-1, -100)

# The class that each of some columns stands for. It is None for one column that holds them all.
Family = Mapping[str, str | None]


def set_layout(
    table: Table,
    outputs: Sequence[str],
    truths: Mapping[str, str],
    roles: dict[str, str],
    options: Options,
) -> Layout:
    """The layout of a multi-label table.

    `outputs` are the predictions' unassigned columns. `truths` maps the columns of any truth file
    to their names in that file.
    """
    preview = Preview(table, outputs)
    truth = truth_columns(table, preview, truths, options)
    classes = [label for label in truth.values() if label is not None]
    known: Sequence[Label] = classes or _sampled(preview, {"truth": truth}, options)
    free = [name for name in outputs if name not in truth]
    scores: Family = dict.fromkeys(given_scores(table, options.scores, [*truth, *roles.values()]))
    free = [name for name in free if name not in scores]
    pred = _named(table, "pred", options.pred, free) or _output(
        table, [x for x in free if x not in options.by], truth, known, is_apart=bool(truths)
    )
    if not scores and not options.pred and _are_scores(preview, pred, known, options):
        pred, scores = {}, pred
    scores = (
        scores
        or _closest(class_families(free, "scores"), known)
        or _one(table, "scores", SCORES, free, preview)
    )
    if not pred and not scores:
        raise not_found(table, "pred", f"name the score columns with {option('scores')}")
    for name in [name for name in (*pred, *scores) if name in truth][:1]:
        raise named_twice(table, name)
    columns = {"truth": truth, "pred": pred}
    indicators: dict[str, dict[str, Label]] = {}
    for role, own in columns.items():
        if own and None not in own.values():
            labels = _labels(own, table, classes, () if role == "truth" else known, options)
            indicators[role] = dict(zip(own, labels, strict=True))
            known = labels if role == "truth" else known
    ordered = {role: tuple(indicators.get(role, {}).values()) for role in columns}
    refuse_other_classes(ordered["truth"], ordered["pred"], options)
    width, named = _score_names(table, preview, scores, known) if scores else (0, ())
    stated = ordered["truth"] or options.classes
    places = stated or places_of(options) or ordered["pred"] or named
    reading = SetReading({}, indicators, places, tuple(range(width))).under(options)
    reading, items = reading.after(_heads(preview, columns), options)
    known = [x for x in known if not is_among(x, options.ignore)]
    if known and not places and reading.notations.get("pred", Notation()).is_indicator:
        size = max(len(row or ()) for row in items["pred"])
        reading = replace(
            reading,
            places=indicator_classes(
                size, known, f"{table.name}: column {quoted(next(iter(pred)))}"
            ),
        )
    if scores:
        if not classes and reading.notations["truth"].is_indicator:
            size = max(len(row or ()) for row in items["truth"])
            stated = ordered["truth"] = unnamed_classes(size, [places], table.name)
        ways = [options.score_classes, named, stated]
        scored = score_classes(width, ways, known, f"{table.name}: ")
        pred = pred if options.threshold is None else {}
        refuse_other_classes(ordered["truth"], () if pred else scored, options, "score_classes")
        thresholds = () if pred else thresholds_for(scored, options)
        indicators = {role: own for role, own in indicators.items() if role == "truth" or pred}
        reading = replace(
            reading, indicators=indicators, score_classes=scored, thresholds=thresholds
        )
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


def truth_columns(
    table: Table, preview: Preview, truths: Mapping[str, str], options: Options
) -> Family:
    own = {name: name for name in preview.free} if not truths else {x: y for y, x in truths.items()}
    names = list(own)
    if options.truth is not None and truths:
        parts = [options.truth] if options.truth in names else options.truth.split(",")
        found: Family = {
            x: x if len(parts) > 1 else None
            for part in parts
            for x in names
            if name_key(x) == name_key(part)
        }
        found = (
            found if len(found) == len(parts) else _fitting(table, "truth", options.truth, names)
        )
    else:
        found = _named(table, "truth", options.truth, names)
    found = found or _inferred_truth(table, preview, own, options, is_apart=bool(truths))
    if not found:
        ways = 'list a column for each class, or give a pattern such as "true_*"'
        raise not_found(table, "truth", ways)
    return {own[name]: label for name, label in found.items()}


def _inferred_truth(
    table: Table, preview: Preview, own: Mapping[str, str], options: Options, *, is_apart: bool
) -> Family:
    """Infer the truth columns. `own` maps each candidate's original name to its name here."""

    flags = {name for name in own if are_flags(preview.head[own[name]])}
    names, others = list(own), [x for x in own if x not in options.by]
    outputs = [x for role in ("pred", "scores") for x in class_families(preview.free, role)]
    answered = {name_key(x) for each in outputs for x in each.values()}
    answered.update(map(name_key, preview.free * is_apart))
    # Such as `toxic` beside `toxic_pred`.
    bare = [x for x in names if name_key(x) in answered or (x in others and is_apart)]
    bare = [x for x in bare if x in flags] if is_apart else bare
    families = [*class_families(names, "truth"), *[{x: x for x in bare}] * (len(bare) > 1)]

    def paired(family: Mapping[str, str]) -> list[str]:
        return [x for x in family if name_key(family[x]) in answered and x in flags]

    family = max(families, key=lambda x: (len(paired(x)), len(flags & x.keys())), default={})
    members = paired(family) if len(paired(family)) > 1 else []
    keys = set(map(name_key, preview.free))
    # Such as `genres` beside `predicted_genres`.
    predicted = [x for x in others if keys & prediction_names(x) and x not in flags]
    return (
        _one(table, "truth", TRUTH[:1], [x for x in names if x not in members])
        or (family if members else {})
        or dict.fromkeys(predicted[: len(predicted) == 1 and not family])
        or _one(table, "truth", (*TRUTH[1:], _TAGS), others)
        or family
        or _one(table, "truth", (*TRUTH[1:], _TAGS), names)
        or dict.fromkeys(names[: len(names) == 1 and is_apart])
    )


def _output(
    table: Table, free: Sequence[str], truth: Family, labels: Sequence[Label], *, is_apart: bool
) -> Family:
    """Infer the prediction columns. Any name may do if the truth `is_apart` in another file."""
    family, scores = (_closest(class_families(free, x), labels) for x in ("pred", "scores"))
    members = _known(family, labels) if len(_known(family, labels)) > 1 else []
    tiers = (*PRED[1:], *(*TRUTH, _TAGS) * is_apart)
    own = prediction_names(next(iter(truth))) if len(truth) == 1 else frozenset()
    found = (
        _one(table, "pred", PRED[:1], [x for x in free if x not in members])
        or (family if members else {})
        or _one(table, "pred", (own | {"predtags", "predictedtags"}, *tiers), free)
        # Beside the classes' scores, `pred_time` and `pred_cost` are no classes.
        or ({} if _known(scores, labels) else family)
    )
    if found or not is_apart or scores:
        return found
    if len(free) == 1:
        return {free[0]: None}
    known = {label.casefold() for label in truth.values() if label is not None}
    preview = Preview(table, free)
    alike = [x for x in preview.numeric if not table.named or preview.is_within(x, 0, 1)]
    is_related = not table.named or not known or any(x.casefold() in known for x in free)
    chosen = [x for x in free if x.casefold() in known or (x in alike and is_related)]
    # Beside all the classes, another column of 0 and 1 describes the rows.
    is_whole = known and known <= {x.casefold() for x in free}
    return {x: x for x in chosen if not is_whole or x.casefold() in known} or _closest(
        class_families(free, "truth"), labels
    )


def _known(family: Family, labels: Sequence[Label]) -> list[str]:
    """The columns whose classes are among some labels."""
    keys = {name_key(str(each)) for each in labels}
    return [name for name, label in family.items() if name_key(label or "") in keys]


def _closest(families: Sequence[Family], labels: Sequence[Label]) -> Family:
    """The family of columns that covers most of the labels or, failing that, the largest."""
    found = max(families, key=lambda each: len(_known(each, labels)), default={})
    return found if _known(found, labels) else max(families, key=len, default={})


def _heads(preview: Preview, columns: Mapping[str, Family]) -> dict[str, tuple[list[Any], str]]:
    """The first cells and the name of each role that is one column."""
    single = {role: x for role, own in columns.items() for x in own if own[x] is None}
    return {
        role: (preview.table.first_cells(x), f"column {quoted(x)}") for role, x in single.items()
    }


def _sampled(preview: Preview, columns: Mapping[str, Family], options: Options) -> list[Label]:
    reading, items = SetReading().after(_heads(preview, columns), options)
    return labels_among(items, reading)


def _are_scores(preview: Preview, pred: Family, labels: Sequence[Label], options: Options) -> bool:
    """Whether columns that are named like predictions hold scores."""
    if None not in pred.values():
        return any(map(preview.has_fractions, pred))
    # Codes such as 401.9 are not scores, and neither are the two labels in "0,1".
    _, rows = SetReading().after(_heads(preview, {"pred": pred}), options)
    items = [text_of(x) for row in rows.get("pred", ()) for x in row or ()]
    is_numeric = all(as_number(x) is not None or mark(x) < 0 for x in items)
    return is_numeric and any(map(is_fraction, items)) and not any(map(is_fraction, labels))


def _named(table: Table, role: str, name: str | None, free: Sequence[str]) -> Family:
    if name is None:
        return {}
    if (
        name not in table.columns
        and all(matching(table, x) for x in name.split(","))
        and "," in name
    ):
        return {x: x for x in (given(table, role, part) for part in name.split(","))}
    if matching(table, name) or not is_pattern(name):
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


def _labels(
    own: Family, table: Table, classes: Sequence[str], known: Sequence[Label], options: Options
) -> Sequence[Label]:
    names = [clean_text(label or "") for label in own.values()]
    # A file without a header numbers its columns from 1.
    if names == [str(at + 1) for at in range(len(names))] and (
        not table.named or names == list(own)
    ):
        named = [] if all(as_integer(x) is not None for x in classes) else classes
        return unnamed_classes(len(names), [options.classes, places_of(options), named], table.name)
    return class_names(names, known, textual=table.textual)


def _score_names(
    table: Table, preview: Preview, scores: Family, labels: Sequence[Label]
) -> tuple[int, tuple[Label, ...]]:
    """How many scores a row has, and their classes if the columns' names say."""
    first, *others = scores
    if not others and preview.is_list(first):
        subject = f"column {quoted(first)}"
        if table.remote:
            rows, _ = Notation().read(table.first_cells(first), 0, subject)
            return max(len(row or ()) for row in rows), ()
        frame = next(iter(table.frames([first], [first])))
        return as_numbers(frame[first], subject).shape[-1], ()
    whole = [x for x in class_families(list(scores), "scores") if len(x) == len(scores)]
    family = scores if None not in scores.values() else _closest(whole, labels)
    found = [x for x in family.values() if x] or named_classes(list(scores), [*map(str, labels)])
    named = class_names(found or list(scores), labels, textual=table.textual)
    return len(scores), named if table.named else ()


def are_flags(column: Any) -> bool:
    """Whether its first cells are mostly 0 and 1. A stray value is refused later, by place."""
    found = (mark(cell, _USUALLY_UNKNOWN) for cell in values_of(column))
    marks = [*islice((each for each in found if each >= 0), _SAMPLE)]
    return 2 * sum(each < 2 for each in marks) > len(marks)


def _shown(names: Sequence[str]) -> str:
    return f"{names[0]} to {names[-1]}" if len(names) > 2 else listed(names)
