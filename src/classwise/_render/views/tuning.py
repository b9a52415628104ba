"""A tuned rule: whether the goal is met, what new rows can expect, and who pays."""

from classwise._render.blocks import Block, Display, Notices, Paragraph
from classwise._render.views.comparison import change_tables
from classwise._results.tuning import Tuned


def tuning_blocks(tuned: Tuned, display: Display) -> list[Block]:
    return [Paragraph(tuned.goal), Notices(tuned.findings), *change_tables(tuned.contrast, display)]
