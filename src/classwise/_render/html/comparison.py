"""The parts of a comparison, which a check and a tuned rule show too."""

from dataclasses import replace

import numpy as np

from classwise._common.words import amount, sentence
from classwise._metrics.catalogue import measure
from classwise._render.blocks import Display
from classwise._render.html.parts import Folded, Part, Section, Tile, Tiles
from classwise._render.html.tables import TONES, figure, figures
from classwise._render.numbers import change, decimal
from classwise._render.views import comparison as view
from classwise._results.comparison import Comparisons, PairComparison

# Without --all, the tables of changes by class stop at this many rows between them.
_MOST_ROWS = 1_200
_FEWEST_CLASSES = 10
_BY_CLASS = ("recall", "precision", "f1")


def verdict_parts(compared: Comparisons) -> list[Part]:
    best, *others = compared.ranked()
    headline, *reasons = view.verdict_blocks(best)
    rest = [view.ranking_table(compared)] if others else [_tiles(best), *reasons]
    return [view.pairing_facts(best), headline, *rest]


def _tiles(comparison: PairComparison) -> Tiles:
    names = [each.name for each in comparison.selection.headline]
    changes, tiles = [comparison.difference(name) for name in names], []
    for name, moved, cell in zip(names, changes, figures([*map(change, changes)]), strict=True):
        caption = f"{decimal(moved.baseline)} to {decimal(moved.candidate)}: {moved.verdict}"
        title = sentence(measure(name).title)
        tiles.append(Tile(title, cell, caption, TONES[moved.verdict]))
    if comparison.selection.has_answers:
        broken = f"and {amount(comparison.broken)} broken, of {amount(comparison.rows)}"
        tiles.append(Tile("Rows fixed", figure(amount(comparison.fixed)), broken))
    return Tiles(tiles)


def change_sections(compared: Comparisons, display: Display) -> list[Section]:
    best, *others = compared.ranked()
    rows = _MOST_ROWS // len(compared.comparisons)
    if not others:
        return [Section("Changes", "What changed", _changes(best, display, rows))]
    candidates: list[Part] = []
    for each in (best, *others):
        candidates += view.verdict_blocks(each)
        candidates.append(Folded(f"What {each.name} changed", _changes(each, display, rows)))
    return [Section("Candidates", "Each candidate", candidates)]


def _changes(comparison: PairComparison, display: Display, rows: int) -> list[Part]:
    """The first metric's table takes the `rows` that it needs, and the others share the rest."""
    comparison.prepare()
    selection, size = (
        comparison.selection,
        int(np.count_nonzero(comparison.baseline.counts.support)),
    )
    is_asked = display.all or selection.is_named
    measures = selection.per_class if is_asked else [measure(name) for name in _BY_CLASS]
    parts: list[Part] = [view.overall_table(comparison, display)]
    for at, each in enumerate(measures):
        share = (rows - size) // (len(measures) - 1) if at else rows
        table = view.class_table(
            comparison, each, size if display.all else max(share, _FEWEST_CLASSES)
        )
        parts.append(Folded(table.title, [replace(table, title="")]) if at else table)
    return [*parts, *view.confusions_table(comparison, display)]
