"""The finding that the model's labels or score columns may belong to other classes."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from classwise._common.arrays import Ints
from classwise._common.errors import option, to_paste
from classwise._common.words import amount, apart, visible
from classwise._inference.matching import better_matching
from classwise._inputs.labels import Label
from classwise._inputs.screening import respelling
from classwise._metrics.catalogue import measure
from classwise._results.figures import Finding
from classwise._results.findings.naming import all_named, named, names_of
from classwise._results.report import Report
from classwise._tally.cells import Cells, count_cells
from classwise._tally.confusion import Confusion
from classwise._tally.rows import Rows

_MOST_TO_PASTE = 100
_ENOUGH_TO_DISAGREE = 3
# The normal quantile for one false alarm in a thousand.
_FAR_BELOW_CHANCE = 3.1


def findings(report: Report) -> Iterator[Finding]:
    if report.options.rule is not None:
        # A rule's answers are the work of its own weights.
        return
    top = _by_top_score(report)
    columns = _better_columns(report, top)
    is_given = report.evidence.intake.has_predictions
    answers = better_matching(report.confusion) if is_given else None
    if answers is not None and _accuracy(report.confusion, answers) > _accuracy(report.confusion):
        yield _predictions(report, answers, columns)
    elif columns is not None:
        yield _columns(report, top, columns)
    else:
        yield from _text_order(report, top)
    yield from _disagreement(report)


def against_top(rows: Rows) -> Cells:
    """Rows by the class with the highest score, which is the predicted one where that ties."""
    assert rows.scores is not None
    values, classes = rows.scores.comparable(), np.array(rows.scores.scoring.classes)
    own, top = rows.scores.scoring.columns_of(rows.predicted), values.argmax(axis=1)
    (differ,) = ((own != top) & (own >= 0)).nonzero()
    tied = differ[values[differ, own[differ]] >= values[differ, top[differ]]]
    top[tied] = own[tied]
    keys = {"actual": rows.actual, "predicted": rows.predicted, "top": classes[top]}
    clusters = {} if rows.cluster is None else {"cluster": rows.cluster}
    return count_cells(keys | clusters, rows.weights)


def can_disagree(report: Report) -> bool:
    """Whether there are both predictions and a highest score."""
    evidence = report.evidence
    scoring = evidence.scoring
    if scoring is None or evidence.source is None or report.options.rule is not None:
        return False
    # A lone raw column has no point at which it favours either class.
    has_top = len(scoring.classes) > 1 and not (scoring.single and scoring.kind == "raw")
    return has_top and evidence.intake.has_predictions


def _by_top_score(report: Report) -> Confusion | None:
    evidence = report.evidence
    if not evidence.intake.has_predictions:
        return report.confusion if evidence.has_answers else None
    if evidence.source is None or not can_disagree(report):
        return None
    cells = evidence.source.summary(against_top)
    keys = {name: key for name, key in cells.keys.items() if name != "top"}
    return replace(report.confusion, cells=cells.regrouped(keys | {"predicted": cells.keys["top"]}))


def _better_columns(report: Report, top: Confusion | None) -> Ints | None:
    scoring = report.evidence.scoring
    if scoring is None:
        return None
    matching = None if top is None else better_matching(top)
    if top is not None and matching is not None and _accuracy(top, matching) > _accuracy(top):
        return matching
    if len(scoring.classes) != 2:
        return None
    # A rare class's score may never be the highest, and then only the ranking shows a reversal.
    codes = list(scoring.classes)
    rows = report.confusion.row_counts.support[codes]
    if not rows.all() or (top and (top.counts.tp[codes] / top.counts.support[codes]).sum() > 1.01):
        return None
    auc = report.estimate(measure("auc"), codes[1])
    # The standard error of Mann and Whitney's statistic for scores that say nothing.
    error = math.sqrt((rows.sum() + 1) / (12 * rows.prod()))
    if not (auc.value < min(0.5 - _FAR_BELOW_CHANCE * error, 0.45) and auc.high < 0.5):
        return None
    matching = np.arange(len(report.classes))
    matching[codes] = codes[::-1]
    return matching


def _accuracy(confusion: Confusion, matching: Ints | None = None) -> float:
    said = confusion.predicted if matching is None else np.append(matching, -1)[confusion.predicted]
    return float(confusion.cells.weight @ (said == confusion.actual) / confusion.counts.total)


def _gain(confusion: Confusion, matching: Ints) -> str:
    now, then = _accuracy(confusion), _accuracy(confusion, matching)
    return f"{apart(then, now)}, not {apart(now, then)}"


def _moved(report: Report, matching: Ints) -> tuple[str, ...]:
    return names_of(report.classes, np.flatnonzero(matching != np.arange(len(matching))))


def _predictions(report: Report, matching: Ints, columns: Ints | None) -> Finding:
    counts, codes = report.counts, np.arange(len(matching))
    is_renamed = (matching != codes) & (counts.predicted > 0) & (counts.support[matching] > 0)
    renames = dict(report.options.rename_pred)
    for code in np.flatnonzero(is_renamed).tolist():
        new = _spellings(report, matching[code])[0]
        renames |= dict.fromkeys(_spellings(report, code, predicted=True), new)
    ways = [_pasted("rename_pred", renames)]
    if report.evidence.scoring is not None:
        ways.append(_score_classes(report, codes if columns is None else columns))
    gain = _gain(report.confusion, np.where(is_renamed, matching, codes))
    text = (
        "The model may name or number its classes otherwise: with its predictions matched to the "
        f"classes in another way, accuracy would be {gain}. If so, pass {' and '.join(ways)}"
    )
    return Finding("labels-mismatched", "warning", _moved(report, matching), text)


def _columns(report: Report, top: Confusion | None, matching: Ints) -> Finding:
    scoring, gains = report.evidence.scoring, []
    assert scoring is not None
    if top is not None:
        whose = "the highest score's " * report.evidence.intake.has_predictions
        gains.append(f"{whose}accuracy would be {_gain(top, matching)}")
    if (
        len(scoring.classes) == 2
        and (auc := report.estimate("auc", scoring.classes[1]).value) < 0.5
    ):
        gains.append(f"AUC would be {1 - auc:.3f}, not {auc:.3f}")
    doubt = "The score columns may be in another order"
    if scoring.single:
        other, own = (named(report.classes, code) for code in scoring.classes)
        doubt = f"The score is read as that of {own}, but may be that of {other}"
    text = f"{doubt}: then {', and '.join(gains)}. If so, pass {_score_classes(report, matching)}"
    return Finding("labels-mismatched", "warning", _moved(report, matching), text)


def _text_order(report: Report, top: Confusion | None) -> Iterator[Finding]:
    """Most libraries sort the labels "1", "2" and "10" as text, and their columns with them."""
    scoring, classes = report.evidence.scoring, report.classes
    if scoring is None or top is None or not report.evidence.intake.is_order_guessed:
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
            f"{_score_classes(report, matching)}"
        )
        yield Finding("guessed-order", "warning", _moved(report, matching), text)


def _disagreement(report: Report) -> Iterator[Finding]:
    source, classes, scoring = report.evidence.source, report.classes, report.evidence.scoring
    if source is None or scoring is None or not can_disagree(report):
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
        yield Finding("scores-disagree", "warning", names_of(classes, codes), text)


def _score_classes(report: Report, matching: Ints) -> str:
    scoring = report.evidence.scoring
    assert scoring is not None
    reading = report.evidence.reading
    codes = reading.maker.decoder.labelling.columns if reading else scoring.classes
    labels = [_spellings(report, matching[code])[0] for code in codes]
    return _pasted("score_classes", labels[-1:] if scoring.single else labels)


def _spellings(report: Report, code: int, *, predicted: bool = False) -> list[Label]:
    """What a class is called before the renames that were asked for."""
    label, options, intake = report.classes.labels[code], report.options, report.evidence.intake
    respell = respelling(options, textual=intake.origin.textual, predicted=predicted)
    known = [label, *options.rename, *(options.rename_pred if predicted else ())]
    twins = [old for old, new in intake.merged.items() if predicted and new == str(label)]
    return [*(each for each in known if str(respell(each)) == str(label)), *twins] or [label]


def _pasted(name: str, items: list[Label] | dict[Label, Label]) -> str:
    if len(items) > _MOST_TO_PASTE:
        return f"{option(name)} with the model's own list of classes."
    return visible(to_paste(name, items))
