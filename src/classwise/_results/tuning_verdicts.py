"""A tuning's verdict in words."""

from dataclasses import replace

from classwise._common.words import listed
from classwise._metrics.catalogue import measure
from classwise._results.contrast import verdict
from classwise._results.figures import Verdict
from classwise._results.tuning import Attained, Tuned
from classwise._results.verdicts import Summary, what_changed, who_gained
from classwise._tuning.costs import MeanCost


def tuning_summary(tuned: Tuned) -> Summary:
    """The outcome is "better" when the rule serves the goal, whatever the other classes pay."""
    targets = [each for each in tuned.attained if each.aim.target is not None]
    missed = [each for each in targets if not each.is_met]
    outcome, gain = _gain(tuned)
    if missed:
        best = [f"{tuned.title(each.aim)} is {each.tuned:.3f}" for each in missed]
        outcome, headline = "worse", f"Out of reach: {tuned.goal}. At best, {listed(best, 3)}."
    elif tuned.rule.is_plain:
        opening = "Already met" if targets else "No gain"
        outcome = "better" if targets else "unclear"
        headline = f"{opening}: taking the highest score gives {tuned.goal}."
    elif targets:
        outcome, headline = "better", f"Reached on these rows: {tuned.goal}."
    else:
        headline = _GAINS[outcome].format(tuned.goal)
    if not (tuned.contrast.fixed or tuned.contrast.broken or tuned.cost):
        return Summary(outcome, headline, ())
    said = (gain, who_gained(tuned.contrast))
    return Summary(outcome, headline, tuple(filter(None, said)))


_GAINS = {
    "better": "Better: the rule tuned for {} beats today's.",
    "unclear": "No clear gain from the rule tuned for {}.",
    "worse": "Keep today's rule: the one tuned for {} does worse on new rows.",
}


def _gain(tuned: Tuned) -> tuple[Verdict, str]:
    if tuned.cost is not None:
        return _saving(tuned.cost)
    first: Attained = tuned.attained[0]
    if first.aim.target is not None:
        return "unclear", ""
    change = tuned.contrast.difference(first.aim.metric, first.aim.code or 0)
    # One figure was named beforehand, so its test needs no correction for the other classes.
    change = replace(
        change, verdict=verdict(measure(first.aim.metric), change, change.p, tuned.contrast.level)
    )
    return change.verdict, what_changed(tuned.title(first.aim), change)


def _saving(cost: MeanCost) -> tuple[Verdict, str]:
    text = f"The mean cost of a row goes from {cost.baseline:.4g} to {cost.candidate:.4g}"
    if cost.low < cost.high:
        text += f", a change of {cost.value:+.3g} [{cost.low:+.3g}, {cost.high:+.3g}]"
    return "better" if cost.high < 0 else "worse" if cost.low > 0 else "unclear", text + "."
