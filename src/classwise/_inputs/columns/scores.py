"""Infer which columns hold scores, from their names, the labels and the first rows."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from classwise._common.errors import option
from classwise._common.words import listed, quoted
from classwise._inputs.batch import Layout
from classwise._inputs.columns.lookup import (
    Preview,
    SeveralCandidatesError,
    all_labels,
    inferred,
    labels_in,
)
from classwise._inputs.columns.names import SCORES, as_written, name_key
from classwise._inputs.labels import as_number, by_text, clean_text, text_of
from classwise._inputs.options import Options
from classwise._inputs.score_columns import Affix, Spellings
from classwise._inputs.screening import is_abstention
from classwise._inputs.tables.base import Table

_SCORE_WORD = re.compile(r"^(y|log)?p(class|label)?$|prob|score|logit|pred|conf|softmax|posterior")
# In `top2_prob` the number is a rank.
_RANK_WORD = re.compile("top|rank")


def with_scores(table: Table, preview: Preview, layout: Layout, options: Options) -> Layout:
    """The layout with the scores, or else the confidence, that the free columns hold."""
    if not preview.free:
        return layout
    labels = _Labels(table, preview, layout, options)
    if scores := _by_class_name(table, preview, labels):
        return replace(layout, scores=scores)
    named = [name for name in preview.free if any(name_key(name) in keys for keys in SCORES)]
    if name := inferred(table, "scores", SCORES, list(filter(preview.is_list, named))):
        return replace(layout, scores=(name,), scores_named=False)
    single = [name for name in preview.numeric if name in named]
    if len(single) == 1:
        layout = _with_single_score(single[0], preview, layout, labels)
    return layout if layout.scores else replace(layout, notes=_unused(preview, layout, labels))


def without_classes(preview: Preview) -> tuple[str, ...]:
    """The columns that hold scores by their names and their sums, where no label is known."""
    named = [name for name in preview.free if any(name_key(name) in keys for keys in SCORES)]
    if len(lists := list(filter(preview.is_list, named))) == 1:
        return tuple(lists)
    fractions = list(filter(preview.has_fractions, preview.numeric))
    groups = list(filter(_sounds_like_score, preview.numeric)), fractions
    return next((tuple(group) for group in groups if preview.sum_to_one(group)), ())


class _Labels:
    """The labels of the first rows, and on demand those of the whole table."""

    def __init__(self, table: Table, preview: Preview, layout: Layout, options: Options) -> None:
        self._table, self._options = table, options
        self._columns = [name for name in (layout.truth, layout.pred) if name]
        self.first = self._with_declared(labels_in(preview.head, self._columns))

    @cached_property
    def all(self) -> set[str]:
        if not self._columns:
            return self.first
        return self._with_declared(all_labels(self._table, self._columns))

    @property
    def are_two(self) -> bool:
        return len(self.renamed(self.first)) <= 2 and len(self.renamed(self.all)) <= 2

    def _with_declared(self, labels: set[str]) -> set[str]:
        options = self._options
        ignored = set(map(text_of, options.ignore))
        labels = {x for x in labels if not is_abstention(x, options, textual=self._table.textual)}
        return (labels | {clean_text(text_of(label)) for label in options.classes}) - ignored

    def renamed(self, labels: set[str]) -> set[str]:
        new_names = by_text(self._options.rename.items())
        return {clean_text(str(new_names.get(label, label))) for label in labels}

    def other_spellings(self) -> list[set[str]]:
        """What else a model may have called its classes: their new names, old names or places."""
        options = self._options
        places = len(options.score_classes) or 2 * (self.first <= {"True", "False"})
        old_names = set(map(text_of, options.rename))
        return [self.renamed(self.first), self.first | old_names, set(map(str, range(places)))]


def _by_class_name(table: Table, preview: Preview, labels: _Labels) -> tuple[str, ...]:
    groups = _groups(preview, labels.first)
    grouped = {name for group in groups for name in group}
    left = [name for name in preview.numeric if name not in grouped]
    # The first rows may lack classes, as in a sorted file. A pass over all rows is worth it
    # only when columns are left that could be those classes' scores.
    if not any(map(preview.sum_to_one, groups)) and _could_be_scores(preview, labels, left):
        groups = _groups(preview, labels.all)
    for spellings in labels.other_spellings():
        groups = groups or (_groups(preview, spellings) if spellings else [])
    groups = [group for group in groups if len(group) > 1 or labels.are_two]
    if len(groups) > 1:
        examples = listed([quoted(group[0]) for group in groups], last="or")
        raise SeveralCandidatesError(
            f"{table.name}: the scores could be the columns named like {examples}.\n"
            f'Choose with {option("scores")}, which takes names or a pattern such as "p_*".'
        )
    scores = groups[0] if groups else ()
    if repeated := [name for name in scores if as_written(name) != name]:
        raise SeveralCandidatesError(
            f"{table.name} has more than one column named {quoted(as_written(repeated[0]))}.\n"
            f"Rename one, or list the columns with {option('scores')}."
        )
    return scores


def _could_be_scores(preview: Preview, labels: _Labels, left: Sequence[str]) -> bool:
    if len(preview.numeric) < 2 and len(labels.first) > 1:
        return False
    return any(preview.has_fractions(name) or _sounds_like_score(name) for name in left)


def _groups(preview: Preview, labels: set[str]) -> list[tuple[str, ...]]:
    """Each set of numeric columns that one prefix or suffix turns into class names."""
    spellings = Spellings(labels)
    members: dict[Affix, list[str]] = defaultdict(list)
    for name in preview.numeric:
        for affix in spellings.affixes(as_written(name)):
            members[affix].append(name)
    groups: list[tuple[str, ...]] = []
    used: set[str] = set()
    for affix in sorted(members, key=lambda each: (-len(members[each]), len("".join(each)))):
        matched = members[affix]
        # Beside a larger group, one column that happens to contain a label is not a candidate.
        if used.isdisjoint(matched) and (len(matched) > 1 or len(used) == len(groups)):
            group = _completed(preview, affix, matched)
            if _plausible(preview, affix, group, len(matched) / len(labels)):
                groups.append(group)
                used.update(group)
    return groups


def _completed(preview: Preview, affix: Affix, matched: list[str]) -> tuple[str, ...]:
    """The matched columns, with those of classes that have no rows."""
    chosen, is_bare = set(matched), not any(affix)
    wide = [
        name
        for name in preview.numeric
        if name in chosen
        or (as_written(name) and preview.is_within(name, 0, 1) if is_bare else affix.fits(name))
    ]
    if len(wide) > len(matched) and not preview.sum_to_one(wide):
        return tuple(matched if is_bare or preview.sum_to_one(matched) else wide)
    return tuple(wide)


def _plausible(preview: Preview, affix: Affix, group: Sequence[str], coverage: float) -> bool:
    """Whether the columns are scores, rather than features `x0`, `x1` or flags `is_cat`."""
    words = name_key("".join(affix))
    if _RANK_WORD.search(words):
        return False
    if preview.sum_to_one(group) and (not words or _SCORE_WORD.search(words)):
        return True
    # Columns are numbered for many reasons, so numbers are weaker evidence than words.
    is_numbered = all(as_number(affix.strip(name)) is not None for name in group)
    has_fractions = any(map(preview.has_fractions, group))
    if _SCORE_WORD.search(words):
        return not is_numbered or (has_fractions and (len(group) == 1 or coverage > 0.7))
    if not any(affix):
        return coverage >= (1 if is_numbered else 0.5)
    is_most = not is_numbered and len(group) > 1 and coverage > 0.5
    return has_fractions and (is_most or preview.sum_to_one(group))


def _with_single_score(name: str, preview: Preview, layout: Layout, labels: _Labels) -> Layout:
    """A column such as `score`: with two classes the later one's score, or else the confidence."""
    has_room = layout.pred is not None and layout.confidence is None
    if not labels.are_two:
        is_confidence = has_room and preview.is_within(name, 0, 1)
        return replace(layout, confidence=name) if is_confidence else layout
    # The predicted class of two always has at least half of the probability.
    if layout.pred is None or not preview.is_within(name, 0.5, 1):
        return replace(layout, scores=(name,))
    is_confidence = has_room and len(labels_in(preview.head, [layout.pred or ""])) > 1
    return replace(layout, confidence=name) if is_confidence else layout


def _unused(preview: Preview, layout: Layout, labels: _Labels) -> tuple[str, ...]:
    """A note on the columns that look like scores."""
    names = [n for n in preview.free if n != layout.confidence and preview.has_fractions(n)]
    if not preview.sum_to_one(names):
        names = list(filter(_sounds_like_score, names))
    if not names:
        return ()
    if len(names) == 1 and layout.pred is not None and layout.confidence is None:
        # One column cannot hold the scores of three classes.
        other = f", or as {option('scores')} if it is one class's" if labels.are_two else ""
        return (
            f"Not used: {quoted(names[0])}. Pass it as {option('confidence')} if it is the "
            f"probability of the predicted class{other}.",
        )
    return (
        f"Not used: {listed(list(map(quoted, names)))}. To evaluate scores, name them with "
        f"{option('scores')}, and their classes with {option('score_classes')}.",
    )


def _sounds_like_score(name: str) -> bool:
    return bool(re.match(r"[pP][\W_\d]", name) or _SCORE_WORD.search(name_key(name)))
