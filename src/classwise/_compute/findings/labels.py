"""Findings about the predicted labels: what a headline number hides."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from classwise._common.errors import option
from classwise._common.words import apart, counted, listed, percent, quoted
from classwise._compute.findings import label_sets
from classwise._compute.findings.sampling import what_is_counted
from classwise._compute.findings.spellings import answers_naming_a_class
from classwise._inference.labels.paired import lowest_accuracy_gain
from classwise._metrics.catalogue import measure
from classwise._metrics.label_values import label_value
from classwise._results.figures import Finding
from classwise._results.naming import (
    WANTED_HALF_WIDTH,
    all_named,
    few_rows_text,
    named,
    names_of,
    never_predicted_text,
)
from classwise._results.report import Report
from classwise._tally.counts.confusion import PairedConfusion
from classwise._tally.labels.extraction import UNCLEAR

_DOMINANT_SHARE = 0.75
_FEW_ROWS = 30


def findings(report: Report) -> Iterator[Finding]:
    if not report.selection.has_answers:
        return
    if report.classes.sets is not None:
        yield from label_sets.findings(report)
    elif np.count_nonzero(report.counts.support) == 1:
        yield _one_class(report)
    else:
        yield from _majority(report)
        yield from _imbalance(report)
        yield from _one_answer(report)
    yield from _least_answered(report)
    yield from _never_predicted(report)
    yield from _only_predicted(report)
    yield from _few_rows(report)


def _one_class(report: Report) -> Finding:
    only = int(report.counts.support.argmax())
    text = (
        f"Every row is {named(report.classes, only)}, so nothing here shows whether the model "
        "can tell classes apart."
    )
    return Finding("one-class", "warning", names_of(report.classes, [only]), text)


def _majority(report: Report) -> Iterator[Finding]:
    confusion, counts = report.confusion, report.counts
    largest = int(counts.support.argmax())
    share, accuracy = counts.support[largest] / counts.total, report.estimate("accuracy").value
    always = (
        f"always answering {named(report.classes, largest)}, which scores {apart(share, accuracy)}"
    )
    if accuracy <= share * (1 + 1e-12):
        how = "worse than" if accuracy < share * (1 - 1e-12) else "no better than"
        text = f"Accuracy {apart(accuracy, share)} is {how} {always}."
    elif not (confusion.weighted or confusion.design) and accuracy - share > 10 / counts.total**0.5:
        # The gap is at least ten standard errors, so no test is needed.
        return
    else:
        keys = {name: key for name, key in confusion.cells.keys.items() if name != "predicted"}
        keys |= {
            "baseline": np.full(len(confusion.cells), largest),
            "candidate": confusion.predicted,
        }
        paired = PairedConfusion(
            confusion.cells.regrouped(keys), confusion.size, confusion.weighted
        )
        if not lowest_accuracy_gain(paired, report.level) <= 0:
            return
        text = (
            f"Accuracy {apart(accuracy, share)} is not clearly better than {always}: on "
            f"{counted(report.rows, 'row')} the gap may be chance."
        )
    yield Finding("no-better-than-majority", "warning", names_of(report.classes, [largest]), text)


def _imbalance(report: Report) -> Iterator[Finding]:
    classes, counts = report.classes, report.counts
    largest = int(counts.support.argmax())
    smallest = int(np.where(counts.support > 0, counts.support, np.inf).argmin())
    big, small = counts.support[[largest, smallest]] / counts.total
    gap = report.estimate("accuracy").value - report.estimate("balanced_accuracy").value
    # Equally common classes also differ by chance, so require a gap of five standard errors.
    is_beyond_chance = (big - small) ** 2 * report.rows > 25 * (big + small)
    is_uneven = is_beyond_chance and big >= small * (3 if gap >= 0.05 else 10)
    macro = f"macro F1 {report.estimate('macro_f1').value:.2f}"
    whole, verb = what_is_counted(report)
    if big >= _DOMINANT_SHARE:
        text = (
            f"{percent(big)} of the {whole} {verb} {named(classes, largest)}, so accuracy and "
            f"the weighted averages measure little else. Read the macro averages ({macro}): they "
            "count every class equally."
        )
    elif is_uneven:
        text = (
            f"The classes differ in size, from {percent(big)} of the {whole} "
            f"({named(classes, largest)}) to {percent(small)} ({named(classes, smallest)}). "
            f"Accuracy follows the large ones; the macro averages ({macro}) count all equally."
        )
    else:
        return
    misleads = big >= _DOMINANT_SHARE or gap >= 0.05
    yield Finding(
        "imbalance", "warning" if misleads else "note", names_of(classes, [largest]), text
    )


def _one_answer(report: Report) -> Iterator[Finding]:
    (answers,) = report.counts.predicted.nonzero()
    if len(answers) == 1 and report.counts.support[only := int(answers[0])] > 0:
        recall, precision = (report.estimate(name, only).value for name in ("recall", "precision"))
        text = (
            f"Every answer is {named(report.classes, only)}. That gives it a recall of "
            f"{recall:.3g} for free, at a precision of {precision:.2f}."
        )
        yield Finding("one-answer", "warning", names_of(report.classes, [only]), text)


def _least_answered(report: Report) -> Iterator[Finding]:
    if not report.selection.answering or (overall := report.estimate("answer_rate").value) == 1:
        return
    of = measure("answer_rate").for_classes
    rates, high = report.values(of).value, report.bounds(of).high
    codes = [code for code in np.argsort(rates, kind="stable")[:3] if rates[code] < overall - 1e-9]
    text = f"The model answers {percent(overall)} of the rows"
    if codes:
        least = [f"{named(report.classes, code)} ({percent(rates[code])})" for code in codes]
        text += f", and least often those of {listed(least)}"
    text += ". The rest count as misses in every figure but answered accuracy."
    is_avoided = bool((high[codes] < overall / 2).any())
    yield Finding(
        "least-answered", "warning" if is_avoided else "note", names_of(report.classes, codes), text
    )


def _never_predicted(report: Report) -> Iterator[Finding]:
    counts = report.confusion.row_counts
    (codes,) = ((counts.support > 0) & (counts.predicted == 0)).nonzero()
    if len(codes):
        text = never_predicted_text(report, codes)
        yield Finding("never-predicted", "warning", names_of(report.classes, codes), text)


def _only_predicted(report: Report) -> Iterator[Finding]:
    classes, counts = report.classes, report.confusion.row_counts
    (codes,) = ((counts.support == 0) & (counts.predicted > 0)).nonzero()
    is_averaged = classes.average_over == "seen"
    # "answers-in-text" covers some of these labels, but not their effect on the macro averages.
    if (
        len(codes)
        and not is_averaged
        and (explained := answers_naming_a_class(report.input_findings))
    ):
        codes = codes[[classes.names[code] not in explained for code in codes]]
    # "extracted" already reports the answers that could not be read.
    if names_of(classes, codes[:2]) in ((), (UNCLEAR,)):
        return
    commonest = codes[np.argsort(-counts.predicted[codes], kind="stable")]
    strays = listed([quoted(classes.names[code]) for code in commonest])
    rows = counts.predicted[codes].sum()
    other = replace(classes, average_over="actual" if is_averaged else "seen")
    figure = float(label_value(measure("macro_f1"), report.counts, other))
    opening = (
        f"{strays} {'is' if len(codes) == 1 else 'are'} predicted ({counted(rows, 'row')}) but "
        f"never the actual label. Such answers are misses, {'and' if is_averaged else 'but not'} "
        "classes to average;"
    )
    effect = f"gives macro F1 {figure:.3f}."
    text = f"{opening} {option('average_over', other.average_over)} {effect}"
    fact = f"{opening} {'leaving them out' if is_averaged else 'averaging over them too'} {effect}"
    yield Finding("only-predicted", "warning", names_of(classes, codes), text, fact=fact)


def _few_rows(report: Report) -> Iterator[Finding]:
    classes, rows = report.classes, report.confusion.row_counts.support
    bounds = report.bounds(measure("recall"))
    half_width = (bounds.high - bounds.low) / 2
    # With weights or clusters, many rows can have a small effective sample size.
    is_few = half_width > np.where(rows < _FEW_ROWS, WANTED_HALF_WIDTH, 2 * WANTED_HALF_WIDTH)
    (codes,) = is_few.nonzero()
    if not len(codes):
        return
    worst = int(codes[half_width[codes].argmax()])
    others = f"Few rows for {all_named(classes, codes)}. " if len(codes) > 1 else ""
    text = others + few_rows_text(report, worst)
    yield Finding("few-rows", "warning", names_of(classes, codes), text)
