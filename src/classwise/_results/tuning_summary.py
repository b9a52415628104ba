"""A tuned rule's verdict in words: what it gains on new rows, and who pays."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from classwise._common.words import amount, apart, counted, listed, percent
from classwise._metrics.catalogue import measure
from classwise._results.comparison import PairComparison
from classwise._results.figures import Difference, Verdict
from classwise._results.gate import holds
from classwise._results.naming import named
from classwise._results.report import unanswered
from classwise._results.tuning import Tuned
from classwise._results.verdicts import Outcome, Summary, what_changed

_CLASSES_NAMED = 3
# Confidence and accuracy are said to match when they are this close.
_MATCHING = 0.02
_GAINS = {
    "better": "Better: the tuned rule {}.",
    "unclear": "No clear gain from tuning for {}.",
    "worse": "Keep today's rule: the one tuned for {} does worse.",
}


def tuning_summary(tuned: Tuned) -> Summary:
    """The outcome is "better" when the rule serves the goal on new rows, whoever pays for it.

    The sentences say what to expect on new rows.
    """
    verdict, gain = _gain(tuned)
    said = [*_calibration(tuned), gain, *_in_counts(tuned)]
    return Summary(*_headline(tuned, verdict), tuple(filter(None, said)))


def _headline(tuned: Tuned, gain: Verdict) -> tuple[Outcome, str]:
    goal, level = tuned.goal, f"{100 * (tuned.guarantee or 0):g}%"
    missed = [f"{tuned.title(x.aim)} is {x.tuned:z.3f}" for x in tuned.attained if not x.is_met]
    if missed and tuned.guarantee:
        return "worse", f"Out of reach: a {level} guarantee of {goal}."
    if missed:
        best = f"With the best rule found, {listed(missed, 3)} on these rows."
        return "worse", f"Out of reach: {goal}. {best}"
    if all(each.aim.target is None for each in tuned.attained):
        if not tuned.comparison.selection.has_answers:
            return "better", f"Tuned on these rows for {goal}."
        return gain, _GAINS[gain].format(_improvement(tuned) if gain == "better" else goal)
    if tuned.guarantee:
        return "better", f"Guaranteed on new rows, with {level} confidence: {goal}."
    short = [
        f"{tuned.title(each.aim)} is expected to be {apart(each.value, target)}, not {target:g}"
        for each in tuned.attained
        if (target := each.aim.target) is not None and not holds(each.value, ">=", target)
        if each.value == each.value
    ]
    if short:
        return "unclear", f"Reached on these rows only: on new rows, {listed(short, 3)}."
    if tuned.rule.is_plain:
        return "better", f"Already met by taking the highest score: {goal}."
    return "better", f"Reached on these rows: {goal}."


def _improvement(tuned: Tuned) -> str:
    if tuned.cost is not None:
        return "costs less than today's"
    if tuned.attained:
        return f"improves {tuned.title(tuned.attained[0].aim)}"
    return "makes the probabilities more accurate"


def _gain(tuned: Tuned) -> tuple[Verdict, str]:
    """What happened to the cost, or to the figure to maximize."""
    if tuned.cost is not None:
        return _saving(tuned.cost)
    if not tuned.attained:
        return _changed(tuned.comparison, "log_loss")[0], ""
    aim, comparison = tuned.attained[0].aim, tuned.comparison
    if aim.target is not None or not (comparison.fixed or comparison.broken):
        return "unclear", ""
    verdict, text = _changed(comparison, aim.metric, aim.code or 0, tuned.title(aim))
    # Beside a target, this figure is not the verdict, and the table of goals has it.
    return verdict, "" if tuned.attained[1:] else text


def _changed(
    comparison: PairComparison, name: str, code: int = 0, title: str = ""
) -> tuple[Verdict, str]:
    change = comparison.difference(name, code)
    # One figure was named beforehand, so its test needs no correction for the other classes.
    found = comparison.verdict(measure(name), change, change.p)
    return found, what_changed(title or measure(name).title, replace(change, verdict=found))


def _saving(cost: Difference) -> tuple[Verdict, str]:
    text = f"The mean cost of a row goes from {cost.baseline:.4g} to {cost.candidate:.4g}"
    if cost.low < cost.high:
        text += f", a change of {cost.value:+z.3g} [{cost.low:+z.3g}, {cost.high:+z.3g}]"
    return "better" if cost.high < 0 else "worse" if cost.low > 0 else "unclear", text + "."


def _calibration(tuned: Tuned) -> Iterator[str]:
    comparison = tuned.comparison
    if tuned.rule.temperature is None:
        return
    # The bins count rows, so they cannot give a weighted mean.
    if len(tuned.reliability) == 2 and not comparison.baseline.confusion.weighted:
        (was_sure, was_right), (sure, right) = (
            [float(np.average(bins[x], weights=bins["rows"])) for x in ("confidence", "accuracy")]
            for bins in tuned.reliability
        )
        if (name := comparison.baseline.settings.calibrated_class) is None:
            yield (
                f"The model was {percent(was_sure)} sure on average and right "
                f"{percent(was_right)} of the time."
            )
            now = f"it is {percent(sure)} sure and right {percent(right)} of the time"
        else:
            yield (
                f"The model gave {named(comparison.classes, comparison.classes.codes[name])} a "
                f"probability of {percent(was_sure)} on average, and it is "
                f"{percent(was_right)} of the rows."
            )
            now = f"its mean probability is {percent(sure)}"
        has_closed = abs(sure - right) <= _MATCHING < abs(was_sure - was_right)
        yield f"Now the two match: {now}." if has_closed else f"Now {now}."
    yield _changed(comparison, "log_loss")[1]
    yield _changed(comparison, "ece")[1]


def _in_counts(tuned: Tuned) -> Iterator[str]:
    comparison = tuned.comparison
    before, after = comparison.baseline.counts, comparison.candidate.counts
    has_today = comparison.selection.has_answers
    is_same = np.allclose((before.tp, before.predicted), (after.tp, after.predicted), 1e-12, 0)
    if has_today and is_same and not (comparison.fixed or comparison.broken):
        yield "No prediction changes." if tuned.rule.temperature or tuned.cost else ""
        if not tuned.rule.may_abstain and all(x.aim.code is None for x in tuned.attained):
            return
    if tuned.rule.may_abstain:
        yield from _handed_over(comparison)
    subjects = _subjects(tuned)
    for code in subjects:
        yield from _found_and_false_alarms(comparison, code)
    is_pair = comparison.classes.sets is None and len(comparison.classes) == 2
    if has_today and not tuned.rule.may_abstain and not (is_pair and subjects):
        yield from _other_classes(comparison, subjects)
    if comparison.candidate.confusion.weighted:
        yield "These counts are weighted."


def _subjects(tuned: Tuned) -> list[int]:
    """The classes that the goal names or, between two classes, the positive one."""
    classes, rule = tuned.comparison.classes, tuned.rule
    codes = list(dict.fromkeys(x.aim.code for x in tuned.attained if x.aim.code is not None))
    if classes.sets is not None or len(classes) != 2:
        return codes if len(codes) <= _CLASSES_NAMED else []
    if codes or (rule.may_abstain and tuned.cost is None):
        return codes[:1]
    return [classes.codes[tuned.comparison.positive or rule.classes.names[rule.positive]]]


def _found_and_false_alarms(comparison: PairComparison, code: int) -> Iterator[str]:
    classes, name = comparison.classes, named(comparison.classes, code)
    before, after = comparison.baseline.counts, comparison.candidate.counts

    def today(count: float) -> str:
        return f" (today {amount(count)})" if comparison.selection.has_answers else ""

    rows, others = counted(after.support[code], "row"), after.fp[code] + after.tn[code]
    yield f"The rule finds {amount(after.tp[code])} of {rows} of {name}{today(before.tp[code])}."
    whose = counted(others, "other row")
    if classes.sets is None and len(classes) == 2:
        whose = f"{counted(others, 'row')} of {named(classes, 1 - code)}"
    yield (
        f"{amount(after.fp[code])} of {whose} {'is' if after.fp[code] == 1 else 'are'} wrongly "
        f"called {name}{today(before.fp[code])}."
    )


def _other_classes(comparison: PairComparison, subjects: Sequence[int]) -> Iterator[str]:
    before, after = comparison.baseline.counts, comparison.candidate.counts

    changes = {"finds": after.tp - before.tp, "misses": before.tp - after.tp}
    if comparison.classes.sets is not None:
        changes["wrongly flags"] = after.fp - before.fp
    is_first = True
    for opening, change in changes.items():
        codes = [x for x in np.argsort(-change, kind="stable").tolist() if x not in subjects]
        if not (codes := [x for x in codes if change[x] > 1e-9 * after.support[x]]):
            continue
        most = _CLASSES_NAMED + (len(codes) == _CLASSES_NAMED + 1)
        shown, rest = codes[:most], codes[most:]
        word = "as" if opening == "wrongly flags" else "of"
        sizes = [counted(change[shown[0]], "more row"), *map(amount, change[shown[1:]])]
        parts = [
            f"{n} {word} {named(comparison.classes, x)}" for n, x in zip(sizes, shown, strict=True)
        ]
        if rest:
            parts.append(f"{amount(change[rest].sum())} {word} {len(rest):,} other classes")
        yield f"{'The rule' if is_first else 'It'} {opening} {listed(parts)}."
        is_first = False


def _handed_over(comparison: PairComparison) -> Iterator[str]:
    candidate = comparison.candidate
    counts, left = candidate.counts, unanswered(candidate.confusion)
    if not left.any():
        yield "No row goes to a person."
        return
    share = left.sum() / counts.total
    text = f"{amount(left.sum())} of {counted(counts.total, 'row')} "
    text += f"({share:.1%}) " if 0.001 <= share <= 0.999 else ""
    text += "goes to a person" if left.sum() == 1 else "go to a person"
    shares = left / np.where(left > 0, counts.support, 1)
    most = [
        f"{amount(left[x])} of the {counted(counts.support[x], 'row')} of "
        + named(comparison.classes, x)
        for x in np.argsort(-shares, kind="stable")[:2].tolist()
        if left[x]
    ]
    yield f"{text}, among them {listed(most)}."
    if answered := counts.total - left.sum():
        wrong = amount(max(answered - counts.tp.sum(), 0))
        yield f"Of the other {amount(answered)}, the rule gets {wrong} wrong."
