"""Findings about rows that have several labels."""

import re
from collections.abc import Iterator

import numpy as np

from classwise._common.arrays import Ints, Mask, divide
from classwise._common.errors import is_on_the_command_line, option, to_paste
from classwise._common.shell import shell_word
from classwise._common.words import apart, counted, listed, percent, quoted, visible
from classwise._compute.findings.spellings import maybe_missing
from classwise._inference.design import SamplingDesign
from classwise._results.analysis import ModelAnalysis
from classwise._results.figures import Finding
from classwise._results.naming import named, names_of
from classwise._results.report import Report
from classwise._tally.counts.set_confusion import SetConfusion

# The mean number of predicted labels is reported if it is off by more than this share.
_OFF_BY = 0.15
_WORTH_TUNING, _ENOUGH_ROWS, _CLASSES_STUDIED = 0.1, 10, 30
_ENOUGH_TO_TELL = 20
# Classes count as mismatched only below this F1, and if rematching adds this much recall.
_SOUND_F1, _WORTH_MATCHING = 0.75, 0.1
_MOST_MATCHED, _MOST_TO_PASTE = 2000, 100
# These include -1 and -100, which pad lists to one length.
_PLACEHOLDERS = (
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "<NA>",
    "nan",
    "NaN",
    "None",
    "none",
    "null",
    "NULL",
    "-",
    "?",
    "-1",
    "-100",
)
_FRAGMENT = re.compile(r"""^(\w*\()?[\[{]+['"]|['"][\]}]+\)?$|^"[^"]*$""")


def findings(report: Report) -> Iterator[Finding]:
    if not isinstance(report.confusion, SetConfusion):
        return
    confusion = report.confusion.condensed("row totals")
    design = SamplingDesign(confusion.cells)
    actual, predicted = (
        report.confusion.sets.sizes[x] * 1.0 for x in (confusion.actual, confusion.predicted)
    )
    gain = confusion.is_right.astype(float) - (actual == 0)
    if (actual == 0).any() and not design.mean(gain) > design.margin(gain, report.level):
        accuracy, empty = report.estimate("accuracy").value, design.mean(actual == 0)
        how = "not clearly better than" if accuracy > empty else "no better than"
        text = (
            f"Subset accuracy {apart(accuracy, empty)} is {how} always answering no label, which "
            f"scores {apart(empty, accuracy)}. Read the F1 of each class."
        )
        yield Finding("no-better-than-empty", "warning", (), text)
    has, gives = design.mean(actual), design.mean(predicted)
    if abs(gives - has) > max(_OFF_BY * has, design.margin(predicted - actual, report.level)):
        how, cost = ("many", "precision") if gives > has else ("few", "recall")
        text = (
            f"The model gives too {how} labels: {gives:.2f} a row, where the truth has {has:.2f}. "
            f"That lowers {cost}."
        )
        yield Finding("label-count", "warning", (), text)
    if (empty := design.mean(actual == 0)) > 0.5:
        text = f"{percent(empty)} of the rows have no label, which flatters subset accuracy."
        yield Finding("imbalance", "note", (), text)
    yield from _poor_thresholds(report)


def _poor_thresholds(report: Report) -> Iterator[Finding]:
    if report.curves is None or not report.settings.thresholds:
        return
    f1 = np.array([report.estimate("f1", code).value for code in range(len(report.classes))])
    gains: dict[int, float] = {}
    (codes,) = (report.confusion.row_counts.support >= _ENOUGH_ROWS).nonzero()
    for code in codes[np.argsort(f1[codes], kind="stable")][:_CLASSES_STUDIED].tolist():
        if not np.isnan(report.estimate("auc", code).value):
            curve = report.curves.precision_recall(code)
            precision, recall = curve["precision"], curve["recall"]
            best = float(np.nanmax(divide(2 * precision * recall, precision + recall)))
            # The best of many thresholds gains a little by chance alone.
            noise = 0.5 / np.sqrt(report.confusion.row_counts.support[code])
            gains |= {code: best} if best - f1[code] > max(_WORTH_TUNING, noise) else {}
    if gains:
        said = [
            f"{named(report.classes, x)} (from {f1[x]:.2f} to about {gains[x]:.2f})" for x in gains
        ]
        opening = f"Another threshold would raise the F1 of {listed(said, 4)}. Tuning"
        effect = "finds one for each class."
        text = f"{opening} with {option('maximize', 'macro_f1')} {effect}"
        names = names_of(report.classes, gains)
        yield Finding("try-tuning", "warning", names, text, fact=f"{opening} {effect}")


def reading_findings(model: ModelAnalysis) -> Iterator[Finding]:
    # Labels that were split wrongly may look mismatched too, so only the first cause is given.
    yield from [*_joined(model)] or [*_mismatch(model)] or _one_label_a_row(model)
    yield from _placeholders(model)
    reading, given = model.predictions.input.origin.sets, model.options.threshold
    assert reading is not None
    if reading.thresholds and (
        given is None or (isinstance(given, dict) and len(given) < len(reading.thresholds))
    ):
        which = "A label" if given is None else "A label without its own threshold"
        text = f"{which} is predicted when its probability is at least 0.5."
        advice = f"{option('threshold')} changes that."
        yield Finding("default-threshold", "note", (), text, advice=advice)
    found = model.predictions.input.screening.get("throughout", "sum to 1")
    if found and found.rows >= model.rows >= _ENOUGH_TO_TELL and len(reading.score_classes) > 1:
        text = (
            "Each row's scores sum to 1, as a softmax makes them, so one label's score lowers the "
            "others'. Pass a probability for each class on its own, such as a sigmoid gives."
        )
        yield Finding("misread-scores", "warning", (), text, "input")


def _mismatch(model: ModelAnalysis) -> Iterator[Finding]:
    confusion, classes, options = model.confusion, model.classes, model.options
    is_respelled = options.rename or options.rename_pred or model.predictions.input.merged
    if not isinstance(confusion, SetConfusion) or is_respelled:
        return
    meant, gain = _better_matching(confusion)
    if not gain:
        return
    counts, scoring = confusion.row_counts, model.predictions.scoring
    moved = np.flatnonzero(meant != np.arange(len(meant))).tolist()
    scored = set(scoring.classes if scoring else ())
    answers = [x for x in moved if counts.predicted[x] or x in scored]
    renames = {classes.labels[x]: classes.labels[meant[x]] for x in answers}
    way = f"{option('rename_pred')} with the model's own list of classes."
    way = way if len(renames) > _MOST_TO_PASTE else visible(to_paste("rename_pred", renames))
    text = (
        "The model's classes may be named or ordered differently. Matched another way, "
        f"it would find {counts.tp.sum() + gain:,.0f} of the {counts.support.sum():,.0f} actual "
        f"labels, not {counts.tp.sum():,.0f}. If so, pass {way}"
    )
    yield Finding("labels-mismatched", "warning", names_of(classes, moved), text)


def _better_matching(confusion: SetConfusion) -> tuple[Ints, float]:
    """Return the class that each predicted label seems to mean, and the true positives gained.

    The matching is the linear assignment with the most true positives in excess of chance.
    """
    counts, meant = confusion.row_counts, np.arange(confusion.size)
    (codes,) = (2 * counts.tp < _SOUND_F1 * (counts.support + counts.predicted)).nonzero()
    if not 1 < len(codes) <= _MOST_MATCHED:
        return meant, 0
    hits = confusion.given_with(codes)
    excess = hits - np.outer(counts.predicted[codes], counts.support[codes]) / counts.total
    if not (excess.max(axis=1) > excess.diagonal()).any():
        return meant, 0
    from scipy.optimize import linear_sum_assignment
    from scipy.sparse import eye_array
    from scipy.sparse.csgraph import connected_components

    current, best = linear_sum_assignment(excess + 1e-6 * np.eye(len(codes)), maximize=True)
    _, cycle = connected_components(eye_array(len(codes), format="csr")[best])
    now, then, support = hits.diagonal(), hits[current, best], counts.support[codes]
    gain = excess[current, best] - excess.diagonal()
    rows_per_unit = counts.total / SamplingDesign(confusion.cells).units.copies.sum()

    def is_clear(part: Mask) -> bool:
        # Test at a level of 0.001, with a Bonferroni correction for choosing the best matching.
        bound = 2 * (np.log(1000) + np.count_nonzero(support[part]) * np.log(len(codes)))
        is_real = gain[part].sum() > np.sqrt(bound * (now + then)[part].sum() * rows_per_unit)
        return bool(is_real and (then - now)[part].sum() > _WORTH_MATCHING * support[part].sum())

    is_moved, is_kept = best != current, np.zeros(len(codes), bool)
    for each in np.unique(cycle[is_moved]):
        is_kept |= (cycle == each) & is_clear(cycle == each)
    # Cycles of the permutation that are not significant alone may be significant together.
    is_kept |= is_moved & is_clear(is_moved & ~is_kept)
    meant[codes] = codes[np.where(is_kept, best, current)]
    return meant, float((then - now)[is_kept].sum())


def _joined(model: ModelAnalysis) -> Iterator[Finding]:
    classes, given = model.classes, model.options.label_separator
    for name in classes.names[classes.declared :]:
        parts = re.split(r"\s*([|;,/+])\s*|\s+", name)
        if _FRAGMENT.search(name):
            text = f"{quoted(name)} counts as a class, but may be part of a list that is malformed."
        elif len(parts) > 1 and not given and all(each in classes.codes for each in parts[::2]):
            separator = parts[1] or "space"
            way = option(
                "label_separator", shell_word(separator) if is_on_the_command_line() else separator
            )
            text = f"{quoted(name)} counts as one class, but may be several. If so, pass {way}."
        else:
            continue
        yield Finding("joined-labels", "warning", (name,), text)
        return


def _one_label_a_row(model: ModelAnalysis) -> Iterator[Finding]:
    """Warn if no row has two labels: they may be unsplit, or the task may be single-label."""
    sets = model.classes.sets
    assert sets is not None
    # Columns of 0 and 1, and declared classes, leave no doubt about what a label is.
    is_in_doubt = len(model.classes) > 1 and not model.classes.declared
    if is_in_doubt and sets.sizes.max() == 1 and model.rows >= _ENOUGH_TO_TELL:
        text = (
            f"No row has more than one label, such as {quoted(max(model.classes.names, key=len))}. "
            f"If that is several, pass {option('label_separator')}. If a row can have only one, "
            f"leave out {option('multilabel', True)}."
        )
        yield Finding("joined-labels", "warning", (), text)


def _placeholders(model: ModelAnalysis) -> Iterator[Finding]:
    classes, counts = model.classes, model.confusion.row_counts
    found = (classes.codes.get(name, -1) for name in _PLACEHOLDERS)
    if codes := sorted(code for code in found if code >= classes.declared):
        rows = (counts.support + counts.predicted - counts.tp)[codes].sum()
        text = (
            f"{listed([quoted(classes.names[x]) for x in codes])} ({counted(rows, 'row')}) may "
            "mean no label, but counts as a class. A row without labels is an empty cell or list. "
            f"If it is a class, declare it in {option('classes')}."
        )
        yield maybe_missing(model, codes, text)
