"""A ranking as a dot and an interval for each model."""

from classwise._render.cells import Figure, level_name
from classwise._render.plots.dots import DotRow, Dots
from classwise._render.plots.panel import Panel
from classwise._render.plots.typography import INK, QUIET, short_names
from classwise._results.ranking import Leaderboard

_MOST_PLOTTED = 60


def standings(ranking: Leaderboard) -> Panel:
    models = ranking.models[:_MOST_PLOTTED]
    rows = [
        DotRow(
            name,
            [Figure.of(each)],
            INK if each.may_be_best else QUIET,
            ("may be best  " if each.may_be_best else "") + Figure.of(each).text,
            is_hollow=not each.may_be_best,
        )
        for name, each in zip(short_names(x.name for x in models), models, strict=True)
    ]
    some = (
        f"the first {len(models)} of {len(ranking.models):,}; " if models != ranking.models else ""
    )
    about = f"{some}{ranking.measure.metric.better} is better; {level_name(ranking.level)}s"
    return Dots(rows, (f"Models by {ranking.title}", about), ranking.title).panel
