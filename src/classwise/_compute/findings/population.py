"""What the figures were restated to, where they are not those of the rows as they came."""

from collections.abc import Iterator

from classwise._common.words import amount, counted, listed, quoted
from classwise._results.figures import Finding
from classwise._tally.population import Prevalence, StratumSizes
from classwise._tally.predictions import Predictions

_MOST_NAMED = 6


def findings(predictions: Predictions) -> Iterator[Finding]:
    population = predictions.population
    if isinstance(population, Prevalence):
        yield Finding("restated", "note", (), _restated(population, predictions))
    elif isinstance(population, StratumSizes):
        text = (
            f"Figures and counts are estimates for all {amount(sum(population.sizes.values()))} "
            f"rows, from the {amount(population.labelled)} that were labelled in "
            f"{counted(len(population.sizes), 'stratum', 'strata')}. They hold if the labelled "
            "rows were drawn at random within each stratum."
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
        f": {listed(named, _MOST_NAMED)}{', with the rest shared as in the rows' * has_rest}. Each "
        "class keeps its recall, and the intervals take the shares as known."
    )
