"""The figures that open a report's page, each with the rows that it rests on."""

from collections.abc import Iterator

from classwise._common.words import amount, counted, sentence
from classwise._metrics.registry import Measure
from classwise._render import tables
from classwise._render.blocks import Display
from classwise._render.cells import Figure, decimal
from classwise._render.html.parts import Tile, page_cell
from classwise._results.confusions import weakest_first
from classwise._results.naming import named, on_average
from classwise._results.report import Report, unanswered

_MOST_NAMED = 6


def headline_tiles(report: Report) -> list[Tile]:
    """What was asked about comes first: a threshold's two errors, or the rows that are answered."""
    selection, words = report.selection, _counts_in_words(report)
    positive = tables.positive_code(report, Display())
    usual = [*selection.answering, *selection.headline]
    asked = [x for x in tables.brief_measures(selection) if x not in usual][:_MOST_NAMED]
    tiles = [_tile(report, x, x.title, words.get(x.name, "")) for x in (*usual, *asked)]
    if positive is None:
        return [*tiles, *_weakest(report)]
    whose = dict.fromkeys(("recall", "precision"), f"{named(report.classes, positive)}: ")
    shares = [
        _tile(report, of, title, whose.get(of.name, "") + _about(report, counts), positive)
        for of, title, counts in tables.positive_shares(report, positive)
    ]
    return [*shares, *tiles]


def _counts_in_words(report: Report) -> dict[str, str]:
    """By the name of the figure."""
    if not tables.has_matrix(report):
        return {}
    first, second = (each.name for each in report.selection.headline[:2])
    hits, total = report.counts.tp.sum(), report.counts.total
    answered = total - unanswered(report.confusion).sum()
    right = f"{amount(hits)} of {amount(total)} right"
    if report.classes.sets is not None:
        hits = round(report.estimate("accuracy").value * total, 6)
        right = f"{amount(hits)} of {amount(total)} right in every label"
    right = _about(report, right)
    return {
        first: right + "; no answer counts as wrong" * bool(answered < total),
        second: "every class counts the same",
        "answer_rate": _about(report, f"{amount(answered)} of {amount(total)} answered"),
        "answered_accuracy": _about(report, f"{amount(hits)} of {amount(answered)} answers right"),
    }


def _weakest(report: Report) -> Iterator[Tile]:
    counts = report.counts
    if tables.has_matrix(report) and counts.fn.any():
        code = int(weakest_first(report)[0])
        found = _about(report, f"{amount(counts.tp[code])} of {amount(counts.support[code])} found")
        if report.is_restated:
            found = f"rests on {counted(report.confusion.row_counts.support[code], 'row')}"
        f1 = report.selection.leading("f1")
        yield _tile(report, f1, "lowest F1", f"{named(report.classes, code)}: {found}", code)


def _about(report: Report, counts: str) -> str:
    """Restated counts are of rows that nobody saw, so their population stands in for them."""
    if report.is_restated:
        return tables.population_name(report)
    return counts + " by weight" * report.weighted + on_average(report)


def _tile(report: Report, of: Measure, title: str, words: str, code: int = 0) -> Tile:
    estimate = report.estimate(of, code)
    words = words or "lower is better" * (of.metric.better == "lower")
    said = words, f"sd {decimal(estimate.sd)} between runs" * (estimate.sd >= 0), estimate.note
    return Tile(sentence(title), page_cell(Figure.of(estimate)), "; ".join(filter(None, said)))
