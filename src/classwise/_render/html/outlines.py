"""What the page and the notebook view of each kind of result hold, and in what order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from classwise._common.words import sentence
from classwise._render.blocks import Display
from classwise._render.formats import Shown, blocks
from classwise._render.html import comparison, report
from classwise._render.html.charts import Charts, trade_off_chart
from classwise._render.html.parts import Part, Section
from classwise._render.views.comparison import change_tables
from classwise._render.views.tuning import trade_table, tuning_opening
from classwise._results.comparison import Comparisons
from classwise._results.gate import Gate
from classwise._results.report import Report
from classwise._results.tuning import Tuned


@dataclass(frozen=True)
class Outline:
    kind: str
    title: str
    # The verdict, which comes before all else.
    opening: Sequence[Part]
    sections: Sequence[Section] = ()
    # Whose own report follows, where there is more than one model.
    subject: str = ""


def subject(result: Shown) -> Report | None:
    """The model that a result is about, whose own report ends the page."""
    match result:
        case Report():
            return result
        case Comparisons():
            return result.ranked()[0].candidate
        case Gate() if result.comparisons:
            return subject(Comparisons(tuple(result.comparisons)))
        case Gate():
            return result.report
        case Tuned():
            return result.comparison.candidate
    return None


def outline(result: Shown, display: Display) -> Outline:
    match result:
        case Report():
            return Outline("Report", _source(result) or "Predictions", report.verdict_parts(result))
        case Comparisons():
            sections = comparison.change_sections(result, display)
            opening, best = comparison.verdict_parts(result), result.ranked()[0].name
            return Outline("Comparison", _rivals(result), opening, sections, f"{best} on its own")
        case Gate() if result.comparisons:
            compared = outline(Comparisons(tuple(result.comparisons)), display)
            return replace(compared, kind="Check", opening=blocks(result, display))
        case Gate():
            title = _source(result.report) if result.report else ""
            return Outline("Check", title or "Conditions", blocks(result, display))
    assert isinstance(result, Tuned)
    return _tuning_outline(result, display)


def compact_parts(result: Shown, display: Display) -> Sequence[Part]:
    """For a notebook."""
    if isinstance(result, Report):
        return report.compact_parts(result, display)
    parts: list[Part] = list(blocks(result, display))
    if isinstance(result, Comparisons) and len(result.comparisons) == 1:
        parts = [*comparison.verdict_parts(result), *change_tables(result.comparisons[0], display)]
    return parts


def _tuning_outline(tuned: Tuned, display: Display) -> Outline:
    opening = tuning_opening(tuned, display)
    sections = comparison.change_sections(Comparisons((tuned.comparison,)), display)
    if tuned.trade_off:
        parts: list[Part] = [
            Charts([trade_off_chart(tuned.trade_off)]),
            trade_table(tuned, tuned.trade_off, display),
        ]
        sections.insert(0, Section("Trade-off", "What finding more would cost", parts))
    title = sentence(tuned.goal)
    return Outline("Tuned rule", title, opening, sections, "the answers of the tuned rule")


def _source(of: Report) -> str:
    return of.settings["source"] or ""


def _rivals(compared: Comparisons) -> str:
    first, *others = compared.comparisons
    new, old = first.name, first.baseline_name
    return f"{len(others) + 1} candidates against {old}" if others else f"{new} against {old}"
