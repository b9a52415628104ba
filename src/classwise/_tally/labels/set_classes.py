"""The classes of rows that have several labels, and the sets that those rows hold."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import filterfalse

from classwise._common.errors import InputError, option
from classwise._inputs.coding import too_many_labels
from classwise._inputs.label_sets import is_ignored
from classwise._inputs.labels import MOST_LABELS, Label, is_fraction, natural_order
from classwise._inputs.options import Options, ScoreKind
from classwise._inputs.screening import decided_kind
from classwise._inputs.sets import LabelSets
from classwise._tally.counts.raw import RawCounts
from classwise._tally.labels.classes import Classes, declared_classes, ordered_classes
from classwise._tally.labels.names import Names, distinct
from classwise._tally.labels.refusals import Places, refuse_fractions, refuse_mixed_types
from classwise._tally.rows.coded import LEFT_OUT

_Codes = dict[str, Mapping[Label | None, int]]


def set_classes(
    raw_counts: RawCounts, options: Options, places: Places
) -> tuple[Classes, _Codes, tuple[int, ...], ScoreKind, Mapping[str, str]]:
    """Label multi-label counts. Both sides share the sets' codes, so equal codes are a match."""
    reading, labels = places.origin.sets, raw_counts.counts.labels
    truths, answers = labels["truth"], labels["pred"]
    assert reading is not None
    assert isinstance(truths, LabelSets)
    assert isinstance(answers, LabelSets)
    actual, predicted = distinct(truths.members), distinct(answers.members)
    if len(actual | predicted) > MOST_LABELS:
        raise too_many_labels(places.origin.name or "The input", next(iter(actual | predicted)))
    refuse_mixed_types({"truth": actual, "pred": predicted}, places)
    if not any(map(is_fraction, (*actual, *options.classes, *reading.score_classes))):
        refuse_fractions(actual, dict.fromkeys(predicted, 1 / max(len(predicted), 1)), places)
    names = Names(natural_order(actual), predicted, options, textual=places.origin.textual)
    is_out = partial(is_ignored, options=options, textual=places.origin.textual)
    declared = [*filterfalse(is_out, declared_classes(options, raw_counts.order, names, places))]
    # Scores that the user named follow `rename_pred` only where the answers are made from them.
    follows = bool(reading.thresholds) or not options.score_classes
    owners = [names.merged_case(names.renamed(x, predicted=follows)) for x in reading.score_classes]
    scored = [*filterfalse(is_out, owners)]
    if len(set(scored)) < len(scored):
        raise InputError(f"Under {option('multilabel', True)}, a class cannot have two scores.")
    if options.threshold is not None and not scored:
        raise InputError(
            f"{option('threshold')} has no scores to cut. Name them with {option('scores')}."
        )
    kind = options.score_kind or decided_kind(raw_counts.screening)
    is_stated = isinstance(options.threshold, float) or len(options.threshold or ()) >= len(scored)
    if reading.thresholds and kind == "raw" and not is_stated:
        odd = raw_counts.screening.get("not probabilities", "scores")
        cause = odd and f"{places.of('scores', odd.row, odd.column)} holds {odd.value:g}"
        raise InputError(
            f"{cause or 'The scores are raw'}, so nothing says where to cut the scores. If they "
            "should be probabilities, mend that. Else pass "
            f"{option('score_kind', 'logit')} if they are logits, or a {option('threshold')}."
        )
    same = {x: names.merged_case(x) for x in predicted}
    classes = ordered_classes(
        distinct([*actual, *same.values(), *scored]), declared, options, names
    )
    if not len(classes):
        raise InputError(f"{places.origin.name or 'The input'} has no label in any row.")
    code = {each: at for at, each in enumerate(classes.labels)}
    codes: _Codes = {
        "truth": {x: code[x] for x in actual},
        "pred": {x: code[same[x]] for x in predicted},
    }
    sides = [
        truths.over(classes.labels, codes["truth"]),
        answers.over(classes.labels, codes["pred"]),
    ]
    sets, (of_truths, of_answers) = LabelSets.united(sides)
    if sets.unknown is not None:
        keys = raw_counts.counts.cells.keys
        sets, _ = sets.including_known_parts(of_truths[keys["truth"]], of_answers[keys["pred"]])
    columns = tuple(LEFT_OUT if is_out(x) else classes.code(x) for x in owners)
    return replace(classes, sets=sets), codes, columns, kind, names.merged
