"""A tuning's verdict in words."""

from dataclasses import replace

from classwise._common.words import listed
from classwise._metrics.catalogue import measure
from classwise._results.contrast import verdict
from classwise._results.figures import Verdict
from classwise._results.tuning import Tuned
from classwise._results.verdicts import Summary, what_changed, who_gained
from classwise._tuning.costs import MeanCost

_GAINS = {
    "better": "Better: the rule tuned for {} beats today's.",
    "unclear": "No clear gain from tuning for {}.",
    "worse": "Keep today's rule: the one tuned for {} does worse.",
}


def tuning_summary(tuned: Tuned) -> Summary:
    """The outcome is "better" when the rule serves the goal, whatever the other classes pay."""
    outcome, gain = _gain(tuned)
    missed = [
        f"{tuned.title(each.aim)} is {each.tuned:.3f}" for each in tuned.attained if not each.is_met
    ]
    if missed:
        best = listed(missed, 3)
        outcome, headline = (
            "worse",
            f"Out of reach: {tuned.goal}. With the best rule found, {best}.",
        )
    elif all(each.aim.target is None for each in tuned.attained):
        headline = _GAINS[outcome].format(tuned.goal)
    elif tuned.rule.is_plain:
        outcome, headline = "better", f"Already met by taking the highest score: {tuned.goal}."
    else:
        outcome, headline = "better", f"Reached on these rows: {tuned.goal}."
    return Summary(outcome, headline, tuple(filter(None, (gain, who_gained(tuned.contrast)))))


def _gain(tuned: Tuned) -> tuple[Verdict, str]:
    """What happened to the cost, or to the figure to maximize."""
    if tuned.cost is not None:
        return _saving(tuned.cost)
    aim, contrast = tuned.attained[0].aim, tuned.contrast
    if aim.target is not None or not (contrast.fixed or contrast.broken):
        return "unclear", ""
    change = contrast.difference(aim.metric, aim.code or 0)
    # One figure was named beforehand, so its test needs no correction for the other classes.
    found = verdict(measure(aim.metric), change, change.p, contrast.level)
    return found, what_changed(tuned.title(aim), replace(change, verdict=found))


def _saving(cost: MeanCost) -> tuple[Verdict, str]:
    text = f"The mean cost of a row goes from {cost.baseline:.4g} to {cost.candidate:.4g}"
    if cost.low < cost.high:
        text += f", a change of {cost.value:+.3g} [{cost.low:+.3g}, {cost.high:+.3g}]"
    return "better" if cost.high < 0 else "worse" if cost.low > 0 else "unclear", text + "."
