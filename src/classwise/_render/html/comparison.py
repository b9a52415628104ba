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
from classwise._results.contrast import Contest, Contrast
from classwise._results.selection import headline_names

# Without --all, the tables of changes by class stop at this many rows between them.
_MOST_ROWS = 1_200
_FEWEST_CLASSES = 10
_BY_CLASS = ("recall", "precision", "f1")


def verdict_parts(contest: Contest) -> list[Part]:
    best, *others = contest.ranked()
    headline, *reasons = view.verdict_blocks(best)
    rest = [view.ranking_table(contest)] if others else [_tiles(best), *reasons]
    return [view.pairing_facts(best), headline, *rest]


def _tiles(contrast: Contrast) -> Tiles:
    names = headline_names(has_answers=contrast.has_answers)
    changes, tiles = [contrast.difference(name) for name in names], []
    for name, moved, cell in zip(names, changes, figures([*map(change, changes)]), strict=True):
        caption = f"{decimal(moved.baseline)} to {decimal(moved.candidate)}: {moved.verdict}"
        title = sentence(measure(name).title)
        tiles.append(Tile(title, cell, caption, TONES[moved.verdict]))
    if contrast.has_answers:
        broken = f"and {amount(contrast.broken)} broken, of {amount(contrast.rows)}"
        tiles.append(Tile("Rows fixed", figure(amount(contrast.fixed)), broken))
    return Tiles(tiles)


def change_sections(contest: Contest, display: Display) -> list[Section]:
    best, *others = contest.ranked()
    rows = _MOST_ROWS // len(contest.contrasts)
    if not others:
        return [Section("Changes", "What changed", _changes(best, display, rows))]
    candidates: list[Part] = []
    for each in (best, *others):
        candidates += view.verdict_blocks(each)
        candidates.append(Folded(f"What {each.name} changed", _changes(each, display, rows)))
    return [Section("Candidates", "Each candidate", candidates)]


def _changes(contrast: Contrast, display: Display, rows: int) -> list[Part]:
    """The first metric's table takes the `rows` that it needs, and the others share the rest."""
    contrast.prepare()
    selection, size = contrast.selection, int(np.count_nonzero(contrast.baseline.counts.support))
    is_asked = display.all or selection.is_named
    measures = selection.per_class if is_asked else [measure(name) for name in _BY_CLASS]
    parts: list[Part] = [view.overall_table(contrast, display)]
    for at, each in enumerate(measures):
        share = (rows - size) // (len(measures) - 1) if at else rows
        table = view.class_table(
            contrast, each, size if display.all else max(share, _FEWEST_CLASSES)
        )
        parts.append(Folded(table.title, [replace(table, title="")]) if at else table)
    return [*parts, *view.confusions_table(contrast, display)]
