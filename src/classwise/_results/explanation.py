"""One class against the rest, worked out and said in words."""

from dataclasses import dataclass

from classwise._common.words import amount, listed, sentence, shorten, visible
from classwise._results.confusions import answer_name, mistakes
from classwise._results.figures import Estimate
from classwise._results.naming import named, on_average
from classwise._results.report import Report


@dataclass(frozen=True)
class Working:
    title: str
    arithmetic: str
    estimate: Estimate
    words: str


def workings(report: Report, code: int) -> list[Working]:
    c, name = report.counts, named(report.classes, code)
    tp, fp, fn, tn = (amount(each[code]) for each in (c.tp, c.fp, c.fn, c.tn))
    rows, predicted, rest = map(
        amount, (c.support[code], c.predicted[code], c.fp[code] + c.tn[code])
    )
    mean = on_average(report)
    steps = {
        "recall": (
            f"{tp} / ({tp} + {fn})",
            f"The model found {tp} of {rows} rows of {name}{mean}.",
        ),
        "precision": (
            f"{tp} / ({tp} + {fp})",
            f"When it said {name}, it was right {tp} of {predicted} times{mean}."
            if c.predicted[code]
            else f"It never said {name}.",
        ),
        "f1": (
            f"2 x {tp} / (2 x {tp} + {fp} + {fn})",
            "The harmonic mean of the two, which is high only when both are.",
        ),
        "specificity": (
            f"{tn} / ({tn} + {fp})",
            f"It kept {tn} of the other {rest} rows out of {name}{mean}.",
        ),
    }
    # A mean of ratios is not the ratio of the mean counts, so those would not work out.
    of_runs = f"the mean of {report.run_count:,} runs" if mean else ""
    return [
        Working(sentence(metric), of_runs or arithmetic, report.estimate(metric, code), words)
        for metric, (arithmetic, words) in steps.items()
    ]


def confused_with(report: Report, code: int) -> list[str]:
    """What the class is mistaken for, and what is mistaken for it."""
    name, confusion = named(report.classes, code), report.confusion
    everything = len(report.classes) + 1
    outgoing = [(m.predicted, m.amount) for m in mistakes(confusion, everything, actual=code)]
    incoming = [(m.actual, m.amount) for m in mistakes(confusion, everything, predicted=code)]

    def each_of(cells: list[tuple[int, float]]) -> str:
        parts = [
            f"{visible(shorten(answer_name(report, at), 40))} ({amount(n)})" for at, n in cells
        ]
        return listed(parts, 6) or "nothing"

    return [
        f"Rows of {name} are mistaken for {each_of(outgoing)}{on_average(report)}.",
        f"Mistaken for {name}: {each_of(incoming)}.",
    ]


def advice(report: Report, code: int) -> str:
    name = named(report.classes, code)
    return (
        f"Watch recall when missing {name} costs more than a false alarm, and F1 when the two cost "
        f"about the same. Never watch recall alone: always answering {name} gives recall 1, at "
        f"precision {(report.counts.support / report.counts.known)[code]:.2f}."
    )
