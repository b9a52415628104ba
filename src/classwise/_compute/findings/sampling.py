"""Findings about the sampling design: too few clusters, unequal weights, strata and prevalence."""

from collections.abc import Iterator

from classwise._common.words import amount, counted, listed, percent, quoted
from classwise._inference.design import SamplingDesign
from classwise._inference.labels.analysis import LabelAnalysis
from classwise._results.figures import Finding, Severity
from classwise._results.report import Report
from classwise._tally.population import Prevalence, StratumSizes
from classwise._tally.predictions import Predictions

# These limits are effective sample sizes.
_FEW, _VERY_FEW = 30, 10
_MOST_NAMED = 6


def findings(labels: LabelAnalysis) -> Iterator[Finding]:
    confusion = labels.confusion
    if not (confusion.weighted or "cluster" in confusion.design):
        return
    design = labels.sample.design
    if design.is_clustered:
        yield from _few_clusters(design, labels.level)
    # Weights from strata or a prevalence are known exactly, so no heavier row can be missing.
    if confusion.weighted and not (design.is_stratified or design.has_given_shares):
        yield from _heavy_rows(design.simple)


def _few_clusters(design: SamplingDesign, level: float) -> Iterator[Finding]:
    count, effective = len(design.units.copies), round(design.effective_size)
    if effective >= _FEW:
        return
    if design.obstacle:
        text = "All rows are in one cluster, so there are no intervals: that takes many clusters."
    else:
        uneven = f", so unequal that they count as {effective}" * (effective < 0.8 * count)
        # This is the exact upper bound on a proportion that was never seen in so many draws.
        missed = 1 - (1 - level) ** (1 / design.effective_size)
        text = (
            f"The intervals are doubtful: they rest on {counted(count, 'cluster')}{uneven}. They "
            f"could miss a kind of cluster as common as {percent(missed)}. Collect more clusters."
        )
    severity: Severity = "warning" if effective < _VERY_FEW else "note"
    yield Finding("few-clusters", severity, (), text)


def _heavy_rows(design: SamplingDesign) -> Iterator[Finding]:
    rows, effective = float(design.cells.rows.sum()), round(design.effective_size)
    if effective < min(_FEW, 0.9 * rows):
        text = (
            f"The intervals are doubtful: the weights are so unequal that {counted(rows, 'row')} "
            f"count as {effective}. A few heavy rows decide the figures."
        )
        yield Finding("heavy-rows", "warning", (), text)


def what_is_counted(report: Report) -> tuple[str, str]:
    """Return the noun and verb for a class's share, as in "80% of the rows are cat"."""
    if report.is_restated:
        return "population", "is"
    return ("weight", "is on") if report.weighted else ("rows", "are")


def population_findings(predictions: Predictions) -> Iterator[Finding]:
    population = predictions.population
    if isinstance(population, Prevalence):
        yield Finding("restated", "note", (), _restated(population, predictions))
    elif isinstance(population, StratumSizes):
        text = (
            f"Figures and counts are estimates for all {amount(sum(population.sizes.values()))} "
            f"rows, from the {amount(population.labelled)} that were labelled in "
            f"{counted(len(population.sizes), 'stratum', 'strata')}. That assumes a random "
            "draw within each."
        )
        yield Finding("stratified", "note", (), text)


def _restated(prevalence: Prevalence, predictions: Predictions) -> str:
    named = [
        f"{quoted(name)} {amount(each) if prevalence.are_counts else f'{100 * each:.6g}%'}"
        for name, each in prevalence.given.items()
    ]
    support, names = predictions.confusion.counts.support, predictions.classes.names
    has_rest = any(names[code] not in prevalence.given for code in support.nonzero()[0])
    kind = "counts" if prevalence.are_counts else "shares"
    return (
        f"Figures and counts are restated at these {kind}"
        f": {listed(named, _MOST_NAMED)}{', and the rest in proportion' if has_rest else ''}. "
        "Each class keeps its recall."
    )
