"""A check: passed or failed, and why."""

from classwise._common.words import counted
from classwise._render.blocks import Block, Display, Facts, Notices, Paragraph, Table
from classwise._render.numbers import decimal
from classwise._render.views.comparison import pairing_facts
from classwise._render.views.matrix import MOST_SHOWN
from classwise._render.views.report import description
from classwise._results.figures import Finding
from classwise._results.gate import Gate


def check_blocks(gate: Gate, display: Display) -> list[Block]:
    failed = [each for each in gate.conditions if not each.passed]
    most = len(gate.conditions) if display.all else MOST_SHOWN
    explained = [
        Finding("failed", "warning", (), f"{c.condition}: {c.text}.") for c in failed[:most]
    ]
    shown = sorted(gate.conditions, key=lambda each: each.passed)[:most]
    hidden = len(gate.conditions) - len(shown)
    table = Table(
        ["condition", "value", "result"],
        [[c.condition, decimal(c.value), "passed" if c.passed else "FAILED"] for c in shown],
        "<><",
        notes=[f"--all shows {counted(hidden, 'more condition')}."] if hidden else (),
    )
    verdict = Paragraph(check_verdict(gate), "good" if gate.passed else "bad")
    return [verdict, Notices(explained), table, *_context(gate)]


def check_verdict(gate: Gate) -> str:
    failed, total = sum(not each.passed for each in gate.conditions), len(gate.conditions)
    if failed:
        return f"Check failed: {failed:,} of {counted(total, 'condition')} not met."
    return f"Check passed: {total:,} of {counted(total, 'condition')} met."


def _context(gate: Gate) -> list[Block]:
    """What was checked, and any doubt about how it was read."""
    facts = [pairing_facts(each) for each in gate.comparisons[:1]]
    facts += [Facts(description(gate.report), "quiet")] if gate.report else []
    return [*facts, Notices(gate.findings)]
