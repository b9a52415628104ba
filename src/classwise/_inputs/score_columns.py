"""Infer which columns hold scores, from their names, the labels and the first rows."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from classwise._common.errors import InputError, option
from classwise._common.words import listed, quoted
from classwise._inputs.column_names import SCORES, as_written, name_key
from classwise._inputs.labels import as_number
from classwise._inputs.layout import Layout
from classwise._inputs.options import Options
from classwise._inputs.picking import inferred
from classwise._inputs.sample import Labels, Sample
from classwise._inputs.score_names import Affix, Spellings
from classwise._inputs.tables.base import Table

_SCORE_WORD = re.compile(r"^(y|log)?p(class|label)?$|prob|score|logit|pred|conf|softmax|posterior")


def with_scores(table: Table, layout: Layout, options: Options, own: Sequence[str]) -> Layout:
    """The layout with the score or confidence columns among `own` that the names point to."""
    sample = Sample(table, own, layout.columns(with_id=True))
    if not sample.free:
        return layout
    labels = Labels(table, layout, options, sample)
    if scores := _by_class_name(table, sample, labels):
        return replace(layout, scores=scores)
    lists = {name for name in sample.free if sample.is_list(name)}
    if name := inferred(table, "scores", SCORES, set(table.columns) - lists):
        return replace(layout, scores=(name,), scores_named=False)
    layout = _with_single_score(layout, sample, labels)
    return layout if layout.scores else replace(layout, notes=_unused(sample, layout))


def _unused(sample: Sample, layout: Layout) -> tuple[str, ...]:
    """A note on the columns that look like scores."""
    fractional = [name for name in sample.free if sample.is_fractional(name)]
    fractional = [name for name in fractional if name != layout.confidence]
    if not sample.sum_to_one(fractional):
        numeric = (*fractional, *filter(sample.is_list, sample.free))
        fractional = [name for name in numeric if _SCORE_WORD.search(_letters(name))]
    if not fractional:
        return ()
    return (
        f"Not used: {listed(list(map(quoted, fractional)))}. To evaluate them as scores, pass "
        f"{option('scores')}, and {option('score_classes')} if their names are not the classes.",
    )


def _by_class_name(table: Table, sample: Sample, labels: Labels) -> tuple[str, ...]:
    groups = _groups(sample, labels.first)
    grouped = {name for group in groups for name in group}
    # The first rows may lack classes, as in a sorted file. A pass over all rows is worth it
    # only when columns are left that could be those classes' scores.
    left = [name for name in sample.numbers if name not in grouped]
    if groups:
        unsettled = bool(left) and not any(map(sample.sum_to_one, groups))
    else:
        unsettled = any(_could_be_score(sample, name) for name in left)
    if unsettled:
        groups = _groups(sample, labels.all)
    groups = [group for group in groups if len(group) > 1 or len(labels.all) <= 2]
    if len(groups) > 1:
        examples = listed([quoted(group[0]) for group in groups], last="or")
        raise InputError(
            f"{table.name}: the scores could be the columns named like {examples}.\n"
            f"Choose with {option('scores')}, which takes names or a pattern such as 'p_*'."
        )
    if not groups:
        return ()
    if repeated := [name for name in groups[0] if as_written(name) != name]:
        raise InputError(
            f"{table.name} has more than one column named {quoted(as_written(repeated[0]))}.\n"
            f"Rename one, or list the columns with {option('scores')}."
        )
    return groups[0]


def _could_be_score(sample: Sample, name: str) -> bool:
    return sample.is_fractional(name) and (
        sample.is_within(name, 0, 1) or bool(_SCORE_WORD.search(_letters(name)))
    )


def _groups(sample: Sample, labels: set[str]) -> list[tuple[str, ...]]:
    """Each set of numeric columns that one prefix or suffix turns into class names."""
    spellings = Spellings(labels)
    members: dict[Affix, list[str]] = defaultdict(list)
    for name in sample.numbers:
        for affix in spellings.affixes(as_written(name)):
            members[affix].append(name)
    groups: list[tuple[str, ...]] = []
    used: set[str] = set()
    for affix in sorted(members, key=lambda each: (-len(members[each]), len("".join(each)))):
        matched = members[affix]
        if used.isdisjoint(matched):
            group = _completed(sample, affix, matched)
            if _plausible(sample, affix, group, len(matched) / len(labels)):
                groups.append(group)
                used.update(group)
    return groups


def _completed(sample: Sample, affix: Affix, matched: list[str]) -> tuple[str, ...]:
    """The matched columns, with those of classes that have no rows."""
    chosen, bare = set(matched), not any(affix)
    wide = [
        name
        for name in sample.numbers
        if name in chosen or (sample.is_within(name, 0, 1) if bare else affix.fits(name))
    ]
    if len(wide) > len(matched) and not sample.sum_to_one(wide):
        return tuple(matched if bare or sample.sum_to_one(matched) else wide)
    return tuple(wide)


def _plausible(sample: Sample, affix: Affix, group: Sequence[str], coverage: float) -> bool:
    """Whether the columns are scores, rather than features `x0`, `x1` or flags `is_cat`."""
    if _SCORE_WORD.search(name_key("".join(affix))):
        return True
    if not any(affix):
        # pandas numbers unnamed columns, whatever they hold.
        is_counted = all(name.isdigit() for name in group)
        return sample.sum_to_one(group) or (coverage > 0.5 and (not is_counted or coverage == 1))
    is_worded = any(as_number(affix.strip(name)) is None for name in group)
    return any(map(sample.is_fractional, group)) and (
        sample.sum_to_one(group) or (is_worded and len(group) > 1 and coverage > 0.5)
    )


def _with_single_score(layout: Layout, sample: Sample, labels: Labels) -> Layout:
    """One column such as `score`: the later class's score of two, or else the confidence."""
    keys = set().union(*SCORES)
    found = [name for name in sample.numbers if name_key(name) in keys]
    if len(found) != 1:
        return layout
    (name,) = found
    has_room = layout.pred is not None and layout.confidence is None
    # The predicted class of two has at least half of the probability.
    if has_room and sample.is_within(name, 0.5, 1) and len(labels.first) > 1:
        return replace(layout, confidence=name)
    if len(labels.first) <= 2 and len(labels.all) <= 2:
        return replace(layout, scores=(name,))
    return replace(layout, confidence=name) if has_room and sample.is_within(name, 0, 1) else layout


def _letters(name: str) -> str:
    """The name as the test for score words sees it: `p_3` is `p`."""
    return "p" if re.match(r"[pP][\W_\d]", name) else name_key(name)
