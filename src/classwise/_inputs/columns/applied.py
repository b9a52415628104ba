"""A table that `apply` wrote, which says in a column of its own how it is to be read."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from classwise._common.errors import InputError
from classwise._common.words import quoted
from classwise._inputs.batch import Layout
from classwise._inputs.columns.lookup import given_scores
from classwise._inputs.columns.names import PRED, TRUTH, name_key
from classwise._inputs.labels import text_of
from classwise._inputs.options import Options
from classwise._inputs.score_columns import shared_start
from classwise._inputs.tables.base import Table, values_of

# The columns that `apply` adds. Every row of the first holds the same options, as JSON.
READING, ABSTAINED, PREDICTION = "classwise_reading", "abstained", "prediction"
_OF_SCORES = ("scores", "score_classes", "score_kind", "positive")
_KNOWN = (*_OF_SCORES, "confidence", "multilabel", "abstain", "missing", "rename", "exact_labels")
# The label that an abstention is read as.
NO_ANSWER = "(abstained)"


def has_labels(table: Table) -> bool:
    """Whether it has actual or predicted labels. Other rows need no `READING` for plain answers."""
    known = frozenset().union(*TRUTH, *PRED)
    return any(key in known or key.startswith("pred") for key in map(name_key, table.columns))


def reading_text(options: Mapping[str, Any], columns: Sequence[str]) -> str:
    """The cell of `READING`. Scores become a pattern if it picks the same ones among `columns`."""
    scores = list(options.get("scores", ()))
    if len(scores) > 2 and (start := shared_start(scores)).isidentifier():
        is_exact = [x for x in columns if x.casefold().startswith(start.casefold())] == scores
        if is_exact and not options.get("score_classes"):
            options = {**options, "scores": [f"{start}*"]}
    stated = {name: x for name, x in options.items() if x not in (None, (), [], {})}
    return json.dumps(stated, ensure_ascii=False, separators=(",", ":"))


def with_own_reading(table: Table, options: Options) -> Options:
    """With the options that the table states, where the user gives none."""
    if not {READING, PREDICTION} <= set(table.columns) or options.pred not in (None, PREDICTION):
        return options
    if options.rule is not None:
        return replace(options, pred=PREDICTION)
    stated = _stated(table)
    try:
        given_scores(table, stated.scores, ())
    except InputError:
        # The score columns were dropped since, and the answers can be read without them.
        unread = set(_OF_SCORES)
    else:
        unread = set(_OF_SCORES if options.scores else ())
    if options.threshold is not None or ABSTAINED not in table.columns:
        unread.add("abstain")
    if stated.confidence not in table.columns:
        unread.add("confidence")
    unset = Options()
    lacking = (x for x in _KNOWN if x not in unread and getattr(options, x) == getattr(unset, x))
    return replace(options, pred=PREDICTION, **{name: getattr(stated, name) for name in lacking})


def _stated(table: Table) -> Options:
    cells = {text_of(cell) for cell in values_of(table.head()[READING])}
    try:
        readings = [Options.of({x: json.loads(cell).get(x) for x in _KNOWN}) for cell in cells]
    except (ValueError, AttributeError, RecursionError):
        readings = []
    if cells and (not readings or any(each != readings[0] for each in readings)):
        raise InputError(
            f"{table.name}: column {quoted(READING)} does not hold what one run of apply wrote. "
            "Remove it, and name the columns with options."
        )
    return readings[0] if readings else Options()


def as_applied(table: Table, layout: Layout, options: Options) -> Layout:
    """The layout, knowing that a rule made the predictions and where it abstained."""
    if READING not in table.columns or layout.pred != PREDICTION:
        return layout
    abstains = ABSTAINED in table.columns
    is_named = options.confidence is not None or not layout.scores
    return replace(
        layout,
        is_applied=True,
        abstention=(ABSTAINED, options.abstain)
        if abstains and options.abstain is not None
        else None,
        # A confidence beside the scores is that of the model's own prediction.
        confidence=layout.confidence if is_named else None,
        unused=tuple(name for name in layout.unused if name not in (READING, ABSTAINED)),
    )
