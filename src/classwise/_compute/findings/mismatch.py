"""The finding that the model's labels or score columns may belong to other classes."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from classwise._common.arrays import Floats, Ints
from classwise._common.errors import InputError, option, to_paste
from classwise._common.words import amount, apart, quoted, visible
from classwise._inference.assignment import better_matching
from classwise._inputs.labels import Label
from classwise._inputs.screening import respelling
from classwise._metrics.catalogue import measure
from classwise._results.analysis import ModelAnalysis
from classwise._results.figures import Finding
from classwise._results.naming import all_named, named, names_of
from classwise._tally.counts.confusion import Cells, Confusion, count_cells
from classwise._tally.rows.coded import Rows

_MOST_TO_PASTE = 100
_ENOUGH_TO_DISAGREE = 3
# The normal quantile for one false alarm in a thousand.
_FAR_BELOW_CHANCE = 3.1


def findings(model: ModelAnalysis) -> Iterator[Finding]:
    origin = model.predictions.input.origin
    if model.options.rule is not None or origin.is_applied or origin.is_fitted_here:
        # A tuned rule departs from the highest score on purpose.
        return
    top = _by_top_score(model)
    columns = _better_columns(model, top)
    is_given = model.predictions.input.has_predictions
    answers = better_matching(model.confusion) if is_given else None
    if is_given and (scale := _other_scale(model)) is not None:
        yield _predictions(model, scale, columns)
    elif answers is not None and _accuracy(model.confusion, answers) > _accuracy(model.confusion):
        yield _predictions(model, answers, columns)
    elif columns is not None:
        yield _columns(model, top, columns)
    else:
        yield from _text_order(model, top)
    yield from _disagreement(model)


def _other_scale(model: ModelAnalysis) -> Ints | None:
    """Match masks of 0 and 255 to masks of 0 and 1. The labels suffice, so no test is needed."""
    counts, codes = model.counts, model.classes.codes
    pair = [codes[name] for name in codes if name in ("1", "True", "255")]
    if len(pair) != 2 or len(codes.keys() - {"0", "False"}) != 2:
        return None
    is_actual, is_predicted = counts.support[pair] > 0, counts.predicted[pair] > 0
    if is_actual.sum() != 1 or (is_actual == is_predicted).any():
        return None
    matching = np.arange(len(model.classes))
    matching[pair] = pair[::-1]
    return matching


def refuse_unsupported_guess(model: ModelAnalysis) -> None:
    """Refuse a lone score column if its class was guessed and the data do not bear that out."""
    scoring, classes = model.predictions.scoring, model.classes
    if scoring is None or not model.predictions.input.is_score_class_guessed:
        return
    negative, positive = scoring.classes
    rows = model.confusion.row_counts.support[[negative, positive]]
    if not rows.all():
        return
    lead = model.estimate("auc", positive).value - 0.5
    is_clear = lead > _FAR_BELOW_CHANCE * _null_auc_error(rows)
    # A weak score for a rare class has an AUC near 0.5 either way, so check the accuracy too.
    answers_agree = not model.predictions.has_answers or _accuracy(model.confusion) >= 0.5
    if not (is_clear or (lead > 0 and answers_agree)):
        first, second = (quoted(classes.names[code]) for code in (negative, positive))
        name = model.predictions.input.origin.name
        raise InputError(
            f"{name or 'The input'} has one score between {first} and {second}, and does not say "
            f"whose it is. Read as that of {second} it has an AUC of "
            f"{0.5 + lead:.3f}, and as that of {first} {0.5 - lead:.3f}. Name its class with "
            f"{visible(option('positive', classes.names[negative]))} or "
            f"{visible(option('positive', classes.names[positive]))}."
        )


def _null_auc_error(rows: Floats) -> float:
    """Return the standard error of the AUC under the Mann-Whitney null hypothesis."""
    return math.sqrt((rows.sum() + 1) / (12 * rows.prod()))


def against_top(rows: Rows) -> Cells:
    """Count rows by actual, predicted and top-scoring class. Ties go to the predicted class."""
    assert rows.scores is not None
    values, classes = rows.scores.comparable(), np.array(rows.scores.scoring.classes)
    predicted, top = rows.scores.scoring.columns_of(rows.predicted), values.argmax(axis=1)
    (differ,) = ((predicted != top) & (predicted >= 0)).nonzero()
    tied = differ[values[differ, predicted[differ]] >= values[differ, top[differ]]]
    top[tied] = predicted[tied]
    keys = {"actual": rows.actual, "predicted": rows.predicted, "top": classes[top]}
    return count_cells({**keys, **rows.design}, rows.weights)


def can_disagree(model: ModelAnalysis) -> bool:
    """Whether there are both predictions and a highest score."""
    predictions = model.predictions
    scoring = predictions.scoring
    if scoring is None or predictions.source is None or model.options.rule is not None:
        return False
    # A lone raw column has no point at which it favours either class.
    has_top = len(scoring.classes) > 1 and not (scoring.single and scoring.kind == "raw")
    return has_top and predictions.input.has_predictions


def _by_top_score(model: ModelAnalysis) -> Confusion | None:
    predictions = model.predictions
    if model.options.threshold is not None:
        # Low accuracy may come from a poor threshold, so it is no evidence about the columns.
        return None
    if not predictions.input.has_predictions:
        return model.confusion if predictions.has_answers else None
    if predictions.source is None or not can_disagree(model):
        return None
    cells = predictions.source.summary(against_top)
    keys = {name: key for name, key in cells.keys.items() if name != "top"}
    return replace(model.confusion, cells=cells.regrouped(keys | {"predicted": cells.keys["top"]}))


def _better_columns(model: ModelAnalysis, top: Confusion | None) -> Ints | None:
    scoring = model.predictions.scoring
    if scoring is None:
        return None
    matching = None if top is None else better_matching(top)
    if top is not None and matching is not None and _accuracy(top, matching) > _accuracy(top):
        return matching
    if len(scoring.classes) != 2:
        return None
    # A rare class's score may never be the highest, and then only the ranking shows a reversal.
    codes = list(scoring.classes)
    rows = model.confusion.row_counts.support[codes]
    if not rows.all() or (top and (top.counts.tp[codes] / top.counts.support[codes]).sum() > 1.01):
        return None
    auc = model.estimate(measure("auc"), codes[1])
    error = _null_auc_error(rows)
    if not (auc.value < min(0.5 - _FAR_BELOW_CHANCE * error, 0.45) and auc.high < 0.5):
        return None
    matching = np.arange(len(model.classes))
    matching[codes] = codes[::-1]
    return matching


def _accuracy(confusion: Confusion, matching: Ints | None = None) -> float:
    said = confusion.predicted if matching is None else np.append(matching, -1)[confusion.predicted]
    return float(confusion.cells.weight @ (said == confusion.actual) / confusion.counts.total)


def _gain(confusion: Confusion, matching: Ints) -> str:
    now, then = _accuracy(confusion), _accuracy(confusion, matching)
    return f"{apart(then, now)}, not {apart(now, then)}"


def _moved(model: ModelAnalysis, matching: Ints) -> tuple[str, ...]:
    return names_of(model.classes, np.flatnonzero(matching != np.arange(len(matching))))


def _predictions(model: ModelAnalysis, matching: Ints, columns: Ints | None) -> Finding:
    counts, codes = model.counts, np.arange(len(matching))
    is_renamed = (matching != codes) & (counts.predicted > 0) & (counts.support[matching] > 0)
    renames = dict(model.options.rename_pred)
    for code in np.flatnonzero(is_renamed).tolist():
        new = _spellings(model, matching[code])[0]
        renames |= dict.fromkeys(_spellings(model, code, predicted=True), new)
    ways = [_pasted("rename_pred", renames)]
    if model.predictions.scoring is not None:
        ways.append(_score_classes(model, codes if columns is None else columns))
    gain = _gain(model.confusion, np.where(is_renamed, matching, codes))
    text = (
        "The model may name or number its classes otherwise: with its predictions matched to the "
        f"classes in another way, accuracy would be {gain}. If so, pass {' and '.join(ways)}"
    )
    return Finding("labels-mismatched", "warning", _moved(model, matching), text)


def _columns(model: ModelAnalysis, top: Confusion | None, matching: Ints) -> Finding:
    scoring, gains = model.predictions.scoring, []
    assert scoring is not None
    if top is not None:
        whose = "the highest score's " if model.predictions.input.has_predictions else ""
        gains.append(f"{whose}accuracy would be {_gain(top, matching)}")
    if len(scoring.classes) == 2 and (auc := model.estimate("auc", scoring.classes[1]).value) < 0.5:
        gains.append(f"AUC would be {1 - auc:.3f}, not {auc:.3f}")
    doubt = "The score columns may be in another order"
    if scoring.single:
        negative, positive = (named(model.classes, code) for code in scoring.classes)
        doubt = f"The score is read as that of {positive}, but may be that of {negative}"
    text = f"{doubt}: then {', and '.join(gains)}. If so, pass {_score_classes(model, matching)}"
    return Finding("labels-mismatched", "warning", _moved(model, matching), text)


def _text_order(model: ModelAnalysis, top: Confusion | None) -> Iterator[Finding]:
    """Most libraries sort the labels "1", "2" and "10" as text, and their columns with them."""
    scoring, classes = model.predictions.scoring, model.classes
    if scoring is None or top is None or not model.predictions.input.is_order_guessed:
        return
    codes = list(scoring.classes)
    if classes.declared or not all(isinstance(classes.labels[code], str) for code in codes):
        return
    matching = np.arange(len(classes))
    matching[codes] = sorted(codes, key=classes.names.__getitem__)
    if _accuracy(top, matching) > _accuracy(top):
        text = (
            "The score columns are taken in the order of the labels as numbers. If the model "
            f"sorted them as text, the highest score's accuracy is {_gain(top, matching)}: pass "
            f"{_score_classes(model, matching)}"
        )
        yield Finding("guessed-order", "warning", _moved(model, matching), text)


def _disagreement(model: ModelAnalysis) -> Iterator[Finding]:
    source, classes, scoring = model.predictions.source, model.classes, model.predictions.scoring
    if source is None or scoring is None or not can_disagree(model):
        return
    cells = source.summary(against_top)
    cells = cells[np.isin(cells.keys["predicted"], scoring.classes)]
    predicted = cells.keys["predicted"]
    rows = np.bincount(predicted, cells.rows, len(classes))
    differ = np.bincount(predicted, cells.rows * (predicted != cells.keys["top"]), len(classes))
    is_general = 2 * differ.sum() > rows.sum()
    (codes,) = ((2 * differ > rows) & (is_general | (differ >= _ENOUGH_TO_DISAGREE))).nonzero()
    if len(codes):
        chosen = slice(None) if is_general else codes
        which = "predictions" if is_general else f"predictions of {all_named(classes, codes)}"
        text = (
            f"{amount(differ[chosen].sum())} of {amount(rows[chosen].sum())} {which} are not the "
            "class with the highest score. Unless a threshold or a rule made them so, the score "
            f"columns are out of order: name their classes with {option('score_classes')}."
        )
        # A rule that favours a class still answers it where its score is the highest.
        top = cells.keys["top"]
        kept = np.bincount(top, cells.rows * (predicted == top), len(classes))[codes]
        is_ruled = (2 * kept >= np.bincount(top, cells.rows, len(classes))[codes]).all()
        names = names_of(classes, codes)
        yield Finding("scores-disagree", "warning", names, text, "input" if is_ruled else None)


def _score_classes(model: ModelAnalysis, matching: Ints) -> str:
    scoring = model.predictions.scoring
    assert scoring is not None
    reading = model.predictions.reader
    codes = reading.maker.decoder.labelling.columns if reading else scoring.classes
    labels = [_spellings(model, matching[code])[0] for code in codes]
    if scoring.single and model.options.positive is not None and not model.options.score_classes:
        return visible(option("positive", str(labels[-1])))
    return _pasted("score_classes", labels[-1:] if scoring.single else labels)


def _spellings(model: ModelAnalysis, code: int, *, predicted: bool = False) -> list[Label]:
    """List the labels in the input that become this class once renames are applied."""
    label, options, summary = model.classes.labels[code], model.options, model.predictions.input
    respell = respelling(options, textual=summary.origin.textual, predicted=predicted)
    known = [label, *options.rename, *(options.rename_pred if predicted else ())]
    twins = [old for old, new in summary.merged.items() if predicted and new == str(label)]
    return [*(each for each in known if str(respell(each)) == str(label)), *twins] or [label]


def _pasted(name: str, items: list[Label] | dict[Label, Label]) -> str:
    if len(items) > _MOST_TO_PASTE:
        return f"{option(name)} with the model's own list of classes."
    return visible(to_paste(name, items))
