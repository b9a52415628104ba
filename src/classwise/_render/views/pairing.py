"""Which models were compared, on which rows, and how."""

from classwise._common.words import listed, shorten
from classwise._render.blocks import (
    Display,
    Facts,
    Paragraph,
)
from classwise._render.tables import (
    description,
    interval_name,
)
from classwise._results.comparison import (
    PairComparison,
)


def pairing_facts(comparison: PairComparison, display: Display) -> Facts:
    sides = comparison.baseline, comparison.candidate
    before, after = (description(side, display) for side in sides)
    items = [*before, *(f"candidate's {item}" for item in after[1:] if item not in before)]
    if columns := _predicted_columns(comparison, display):
        others = [x for x in items if not x.removeprefix("candidate's ").startswith("predicted: ")]
        items = [*others[:2], *columns, *others[2:]]
    # Models that share a file are already named, as old and new.
    said = f"model: {comparison.baseline_name}", f"candidate's model: {comparison.name}"
    items = [each for each in items if each not in said]
    ids = [side.settings.id or "" for side in sides]
    if not comparison.is_paired:
        name = shorten(comparison.name) if len(comparison.rivals) > 1 else "candidate"
        items[:1] = f"baseline: {before[0]}", f"{name}: {after[0]}"
        items[2:2] = (
            f"{shorten(each.name)}: {description(each.candidate, display)[0]}"
            for each in comparison.rivals
            if each is not comparison
        )
    elif all(ids):
        items.append(f"paired by {shorten(display.short_paths(ids[0]))}")
    return Facts([*_old_and_new(comparison, display), *items, *method_facts(comparison)], "quiet")


def _old_and_new(comparison: PairComparison, display: Display) -> list[str]:
    names = comparison.baseline_name, *(each.name for each in comparison.rivals)
    if names == ("the baseline", "the candidate"):
        return []
    old, *new = (shorten(display.short_paths(name)) for name in names)
    return [f"old (baseline): {old}", f"new (candidate{'s' * bool(new[1:])}): {listed(new, 4)}"]


def method_note(comparison: PairComparison) -> Paragraph:
    """Which side has how many runs, and what one run is judged by."""
    models = {comparison.baseline_name: comparison.baseline}
    models |= {each.name: each.candidate for each in comparison.rivals}
    runs = [f"{x.run_count:,} of {name}" for name, x in models.items() if x.run_count > 1]
    singles = [name for name, x in models.items() if x.run_count == 1]
    folded = [name for name, x in models.items() if x.is_cross_validated]
    said = []
    if runs:
        said.append(f"Figures and counts are means over runs: {listed(runs)}.")
    if runs and singles:
        said.append(
            f"{listed(singles)} {'have' if singles[1:] else 'has'} one run. Against a recipe, one "
            "run is judged by what one more run of that recipe would give."
        )
    if folded:
        said.append(f"Taken as cross-validated, with any folds pooled: {listed(folded)}.")
    return Paragraph(" ".join(said), "quiet")


def method_facts(comparison: PairComparison) -> list[str]:
    items = [] if comparison.is_paired else ["unpaired"]
    if items and any(each.code == "only-counts" for each in comparison.findings):
        items[0] += ", for want of rows to pair"
    items += [f"tolerance: {comparison.tolerance:g}"] if comparison.tolerance else []
    interval = interval_name(comparison.level, comparison.baseline, comparison.candidate)
    return [*items, f"[ ] {interval}"]


def _predicted_columns(comparison: PairComparison, display: Display) -> list[str]:
    """Which column is whose, where the models' columns have different names."""
    rivals = comparison.rivals
    models = [("baseline", comparison.baseline)]
    models += [(each.name if len(rivals) > 1 else "candidate", each.candidate) for each in rivals]
    columns = [(name, report.settings.pred or "") for name, report in models]
    if len({column for _, column in columns}) < 2 or not all(column for _, column in columns):
        return []
    return [
        f"{name}'s predicted: {shorten(display.short_paths(column))}" for name, column in columns
    ]
