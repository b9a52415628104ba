"""Where weights or clusters leave the intervals in doubt: the rows cannot show what they lack."""

from collections.abc import Iterator

from classwise._common.words import counted, percent
from classwise._inference.design import SamplingDesign
from classwise._inference.labels.single import LabelAnalysis
from classwise._results.figures import Finding, Severity

# Effective numbers of independent units.
_FEW, _VERY_FEW = 30, 10


def findings(labels: LabelAnalysis) -> Iterator[Finding]:
    confusion = labels.confusion
    if not (confusion.weighted or "cluster" in confusion.design):
        return
    design = labels.sample.design
    if design.is_clustered:
        yield from _few_clusters(design, labels.level)
    # The weights of strata and of given shares are known for the unseen rows too.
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
        # The share of which so many independent draws hold none, with a chance of 1 - level.
        missed = 1 - (1 - level) ** (1 / design.effective_size)
        text = (
            f"The intervals are doubtful: they rest on {counted(count, 'cluster')}{uneven}. A kind "
            f"of cluster that makes up {percent(missed)} of all could be missing by chance, and "
            "they cannot allow for its errors. Only more clusters would help."
        )
    severity: Severity = "warning" if effective < _VERY_FEW else "note"
    yield Finding("few-clusters", severity, (), text)


def _heavy_rows(design: SamplingDesign) -> Iterator[Finding]:
    rows, effective = float(design.cells.rows.sum()), round(design.effective_size)
    if effective < min(_FEW, 0.9 * rows):
        text = (
            f"The intervals are doubtful: the weights are so unequal that {counted(rows, 'row')} "
            f"count as {effective}. A few heavy rows decide the figures, and those of another test "
            "set could fare quite differently."
        )
        yield Finding("heavy-rows", "warning", (), text)
