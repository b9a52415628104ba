"""Findings about what was done to the input on its way in."""

from collections.abc import Iterator

from classwise._common.errors import option
from classwise._common.words import counted, listed, quoted
from classwise._compute.findings import population
from classwise._inputs.screening import FlaggedRows, Reason
from classwise._results.analysis import ModelAnalysis
from classwise._results.figures import Finding

_EMPTY = {
    "truth": "no actual label",
    "pred": "no prediction",
    "scores": "no scores",
    "confidence": "no confidence",
}


def findings(model: ModelAnalysis) -> Iterator[Finding]:
    yield from population.findings(model.predictions)
    summary = model.predictions.input
    found = summary.screening.found
    left_out = {key: each for key, each in found.items() if each.left_out and each.rows}
    causes = {_reason(*key): each.rows for key, each in left_out.items()}
    if unselected := summary.origin.unselected:
        wanted = (
            f"{quoted(x)} in column {quoted(name)}" for name, x in model.options.where.items()
        )
        causes[f"values other than {' and '.join(wanted)}"] = unselected
    if causes:
        reasons = [f"{rows:,.0f} with {cause}" for cause, rows in causes.items()]
        why = f": {listed(reasons)}" if len(reasons) > 1 else f" with {next(iter(causes))}"
        text = f"Left out {counted(model.predictions.input.rows_left_out, 'row')}{why}."
        is_loss = any(reason == "empty" for reason, _ in left_out)
        yield Finding("rows-left-out", "warning" if is_loss else "note", (), text)
    for role, each in summary.screening.of("empty").items():
        if not each.left_out:
            yield _counted_as_misses(role, each, has_predictions=summary.has_predictions)
    if (unknown := summary.screening.get("unknown", "truth")) and unknown.rows:
        text = (
            f"Left out {counted(unknown.rows, 'cell')} whose label is unknown. Their rows still "
            "count for the other classes."
        )
        yield Finding("input", "note", (), text)
    if summary.merged:
        pairs = [f"{quoted(old)} as {quoted(new)}" for old, new in summary.merged.items()]
        is_case = all(old.casefold() == new.casefold() for old, new in summary.merged.items())
        how = "letter case" if is_case else "how they write true and false"
        text = (
            f"Read {listed(pairs, 4)}, which differ only in {how}. "
            f"{option('exact_labels', True)} keeps them apart."
        )
        yield Finding("merged-labels", "note", tuple(dict.fromkeys(summary.merged.values())), text)
    for code, text, category in summary.origin.warnings:
        yield Finding(code, "warning", (), text, category)
    for note in summary.origin.notes:
        yield Finding("input", "note", (), note)


def _reason(reason: Reason, role: str) -> str:
    chosen = {"ignored": "an ignored label", "zero weight": "a weight of 0"}
    return chosen.get(reason) or _EMPTY.get(role, f"no {role}")


def _counted_as_misses(role: str, each: FlaggedRows, *, has_predictions: bool) -> Finding:
    effect = {
        "pred": "counted as a miss",
        "confidence": "counted as a confidence of 0",
        "scores": "ranked last for every class" + ("" if has_predictions else " and a miss"),
    }[role]
    text = f"{counted(each.rows, 'row')} with {_EMPTY[role]}: each is {effect}."
    return Finding("missing-answers", "warning", (), text)
