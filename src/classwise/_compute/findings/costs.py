"""Findings about a matrix of costs, and about what a model saves under it."""

from collections.abc import Iterator

import numpy as np

from classwise._common.words import apart, counted, listed, quoted
from classwise._inference.labels.analysis import PairedLabelAnalysis
from classwise._metrics.cost import COST, best_constant
from classwise._results.figures import Finding
from classwise._results.naming import always
from classwise._results.report import Report
from classwise._tally.counts.confusion import PairedConfusion
from classwise._tally.predictions import Predictions


def about_costs(predictions: Predictions) -> Iterator[Finding]:
    classes, confusion = predictions.classes, predictions.confusion
    if classes.costs is None:
        return
    columns = classes.cost_places[1]
    is_unpriced = columns[confusion.predicted] < 0
    if predictions.has_answers and (rows := confusion.cells.rows[is_unpriced].sum()):
        names = map(classes.name_of, np.unique(confusion.predicted[is_unpriced]))
        which = ["giving no answer" if each is None else quoted(each) for each in names]
        text = (
            f"The costs have no column for {listed(which, 4, last='or')} ({counted(rows, 'row')}). "
            "Each such row is charged the highest cost for its actual class."
        )
        if is_meant := predictions.input.abstains and columns[-1] < 0:
            text += ' Add a column "abstain" to price abstaining.'
        yield Finding("unpriced-answers", "warning" if is_meant else "note", (), text)
    (priced,) = np.nonzero((classes.cost_places[0] >= 0) & (columns[:-1] >= 0))
    table = classes.cost_of(priced[:, None], priced)
    if len(priced) and (table.diagonal() > table.min(axis=1)).all():
        text = (
            "For every class a wrong answer costs less than the right one. If these numbers are "
            "gains, change their signs."
        )
        yield Finding("costs-reversed", "warning", (), text)


def against_constant(report: Report) -> Iterator[Finding]:
    confusion, cost = report.confusion, report.estimate(COST).value
    answer, least = best_constant(report.counts.support, report.classes)
    keys = {name: key for name, key in confusion.cells.keys.items() if name != "predicted"}
    keys |= {"baseline": np.full(len(confusion.cells), answer), "candidate": confusion.predicted}
    paired = PairedConfusion(confusion.cells.regrouped(keys), confusion.size, confusion.weighted)
    high = PairedLabelAnalysis(paired, report.classes, report.level).bounds(COST).high[0]
    if cost >= least or high >= 0:
        how = "no" if cost >= least else "not clearly"
        text = (
            f"At {apart(cost, least)} a row, the model is {how} cheaper than "
            f"{always(report.classes, answer)}, which costs {apart(least, cost)}."
        )
        yield Finding("no-better-than-constant", "warning", (), text)
