"""Findings about rows that have several labels."""

import re
from collections.abc import Iterator

import numpy as np

from classwise._common.arrays import divide
from classwise._common.errors import option
from classwise._common.words import apart, listed, percent, quoted
from classwise._inference.design import SamplingDesign
from classwise._results.analysis import ModelAnalysis
from classwise._results.figures import Finding
from classwise._results.findings.naming import named, names_of
from classwise._results.report import Report
from classwise._tally.counts.set_confusion import SetConfusion

# The predicted labels a row may differ from the actual by this share before it is worth a word.
_OFF_BY = 0.15
_WORTH_TUNING, _ENOUGH_ROWS, _CLASSES_STUDIED = 0.1, 10, 30


def findings(report: Report) -> Iterator[Finding]:
    confusion = report.confusion
    if not isinstance(confusion, SetConfusion):
        return
    design = SamplingDesign(confusion.cells)
    actual, predicted = (
        confusion.sets.sizes[x] * 1.0 for x in (confusion.actual, confusion.predicted)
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
            f"That costs {cost}."
        )
        yield Finding("label-count", "warning", (), text)
    if (empty := design.mean(actual == 0)) > 0.5:
        text = f"{percent(empty)} of the rows have no label, which flatters subset accuracy."
        yield Finding("imbalance", "note", (), text)
    yield from _poor_thresholds(report)


def _poor_thresholds(report: Report) -> Iterator[Finding]:
    if report.curves is None or not report.settings.get("thresholds"):
        return
    f1 = np.array([report.estimate("f1", code).value for code in range(len(report.classes))])
    gains: dict[int, float] = {}
    (codes,) = (report.confusion.row_counts.support >= _ENOUGH_ROWS).nonzero()
    for code in codes[np.argsort(f1[codes], kind="stable")][:_CLASSES_STUDIED].tolist():
        if not np.isnan(report.estimate("auc", code).value):
            curve = report.curves.precision_recall(code)
            precision, recall = curve["precision"], curve["recall"]
            best = float(np.nanmax(divide(2 * precision * recall, precision + recall)))
            # The best of many thresholds gains a little by luck alone.
            luck = 0.5 / np.sqrt(report.confusion.row_counts.support[code])
            gains |= {code: best} if best - f1[code] > max(_WORTH_TUNING, luck) else {}
    if gains:
        said = [
            f"{named(report.classes, x)} (F1 {f1[x]:.2f}, at best {gains[x]:.2f})" for x in gains
        ]
        text = (
            f"The threshold suits {listed(said, 4)} badly. Tuning with "
            f"{option('maximize', 'macro_f1')} fits one for each class, and measures the gain on "
            "other rows."
        )
        yield Finding("try-tuning", "warning", names_of(report.classes, gains), text)


def misreads(model: ModelAnalysis) -> Iterator[Finding]:
    classes, reading = model.classes, model.predictions.input.origin.sets
    assert reading is not None
    given = model.options.threshold
    if reading.thresholds and (
        given is None or (isinstance(given, dict) and len(given) < len(reading.thresholds))
    ):
        which = "A class" if given is None else "A class that has no threshold of its own"
        text = f"{which} is given from a probability of 0.5 up. {option('threshold')} moves that."
        yield Finding("default-threshold", "note", (), text)
    for name in classes.names if model.options.label_separator is None else ():
        parts = re.split(r"\s*([|;,/+])\s*|\s+", name)
        if len(parts) > 1 and all(each in classes.codes for each in parts[::2]):
            text = (
                f"{quoted(name)} counts as one class, but may be several. If so, pass "
                f"{option('label_separator', repr(parts[1] or ' '))}."
            )
            yield Finding("joined-labels", "warning", (name,), text)
            break
