"""Coverage and width of the label metrics' intervals, and the default gate, by simulation.

Run `python -m benchmarks.coverage_labels`. docs/coverage.md sums up its tables.
"""

import argparse
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

import classwise as cw
from benchmarks.populations import DESIGNS, POPULATIONS, Design, Population, real_populations
from classwise._common.arrays import divide
from classwise._compute.findings import sampling
from classwise._inference.labels.analysis import LabelAnalysis, PairedLabelAnalysis
from classwise._inputs.costs import Costs
from classwise._metrics.catalogue import measure
from classwise._tally.labels.classes import Classes

LEVEL = 0.95
TARGET = 0.93
PLAIN = DESIGNS["plain rows"]
METRICS = (
    *("accuracy", "precision", "recall", "f1", "macro_precision", "macro_recall", "macro_f1"),
    *("weighted_f1", "mcc", "kappa", "quadratic_kappa"),
)
# Between them: a share, a per-class formula that is none, its average, and a mean with a kink.
FORMULAS = ("fnr", "youden", "macro_youden", "gmean")


class Candidate(NamedTuple):
    """A second model: how many of the baseline's answers it repeats, and errors it mends."""

    alike: float
    mends: float


RELATIVE = Candidate(alike=0.7, mends=0.3)


class Result(NamedTuple):
    # Over all classes, for a per-class metric; draws with no interval do not count.
    coverage: float
    # The mean width over twice the 95th percentile of the error; the median over classes.
    width: float
    # The share of intervals that held the true value, or that a finding called doubtful.
    covered_or_flagged: float


def simulate(population, names, draws, design=PLAIN, candidate=None, seed=0, costs=None):
    """How each metric's interval fares: that of one model, or of its difference to `candidate`."""
    alike, mends = candidate or (1, 0)
    joint = population.against(population.improved(mends), alike)
    if candidate == RELATIVE and population.pair is not None:
        joint = population.pair
    classes, rng = Classes(tuple(range(population.size))), np.random.default_rng(seed)
    if costs is not None:
        classes = replace(classes, costs=Costs.of(classes.names, classes.names, costs, "costs"))
    measures = [measure(name) for name in names]

    def analysed(paired):
        analysis = LabelAnalysis(paired.baseline, classes, LEVEL)
        values = [analysis.values(each).value for each in measures]
        if candidate:
            other = LabelAnalysis(paired.candidate, classes, LEVEL)
            values = [other.values(m).value - old for m, old in zip(measures, values, strict=True)]
            analysis = PairedLabelAnalysis(paired, classes, LEVEL)
        return analysis, values

    records, flagged = [[] for _ in measures], []
    for _ in range(draws):
        drawn = design.draw(joint, population.rows, rng)
        analysis, values = analysed(drawn)
        models = [drawn.baseline, drawn.candidate] if candidate else [drawn.baseline]
        sides = (LabelAnalysis(each, classes, LEVEL) for each in models)
        flagged.append([any(any(sampling.findings(each)) for each in sides)])
        for record, each, value in zip(records, measures, values, strict=True):
            bounds = analysis.bounds(each)
            record.append((value, bounds.low, bounds.high))
    _, truths = analysed(design.whole(joint))
    return dict(zip(names, map(_judged, records, truths, [flagged] * len(names)), strict=True))


def _judged(record, truth, flagged):
    value, low, high = np.stack(record, 1)
    ideal = 2 * np.nanquantile(abs(value - truth), LEVEL, axis=0)
    covered = (low <= truth) & (truth <= high)
    width = divide(np.nanmean(high - low, 0), ideal)
    given = np.isfinite(low)
    return Result(covered[given].mean(), np.nanmedian(width), (covered | flagged)[given].mean())


def gate_failures(baseline, candidate, alike, draws, sizes=None):
    """The share of test sets on which the default gate fails; `sizes` fixes each class's rows."""
    joint, rng = baseline.against(candidate, alike), np.random.default_rng(0)
    given_actual = joint.reshape(baseline.size, -1) / baseline.matrix.sum(1, keepdims=True)
    failures = 0
    for _ in range(draws):
        rows = sizes or rng.multinomial(baseline.rows, baseline.matrix.sum(1))
        cells = np.arange(joint.size).repeat(rng.multinomial(rows, given_actual).ravel())
        truth, old, new = np.unravel_index(cells, joint.shape)
        failures += (
            cw.compare(cw.evaluate(truth, old), cw.evaluate(truth, new)).check().outcome == "failed"
        )
    return failures / draws


def false_alarms(classes, alike, draws):
    model = Population.of([1] * classes, 0.8, 1000)
    return gate_failures(model, model, alike, draws)


def collapses_caught(classes, draws):
    """One class of 20 rows falls from recall 0.9 to 0.1, and the rest is as good as before."""
    sizes = [20] + [1000 // (classes - 1)] * (classes - 1)
    before, after = (
        Population.of(sizes, [recall] + [0.8] * (classes - 1), sum(sizes)) for recall in (0.9, 0.1)
    )
    return gate_failures(before, after, 0, draws, sizes)


def coverage_table(draws, candidate=None):
    yield "Population", *(f"`{name}`" for name in METRICS)
    for kind, populations in {"made up": POPULATIONS, "real": real_populations()}.items():
        every = []
        for name, population in populations.items():
            results = simulate(population, METRICS, draws, candidate=candidate).values()
            every += results
            yield name, *(f"{100 * each.coverage:.1f} ({each.width:.2f})" for each in results)
        if every:
            coverage, width, _ = np.transpose(every)
            summary = (
                f"{kind}: coverage median {np.median(coverage):.1%}, at least {coverage.min():.1%};"
                f" width median {np.median(width):.3f}, at most {width.max():.2f}"
            )
            yield summary, *[""] * len(METRICS)


def small_classes_table(draws):
    names = ("macro_f1", "macro_precision", "macro_recall", "macro_youden")
    names += ("weighted_f1", "weighted_precision")
    yield "Rows a class", *(f"`{name}`" for name in names)
    population = real_populations().get("CIFAR-100, 200 rows")
    for how, design in {"on average": PLAIN, "exactly": Design(by_class=True)}.items():
        for rows in (1, 2, 3, 5) if population else ():
            drawn = replace(population, rows=rows * population.size)
            results = simulate(drawn, names, draws, design).values()
            yield f"{rows} {how}", *(f"{100 * x.coverage:.1f} ({x.width:.2f})" for x in results)


def formulas_table(draws):
    yield "Population", *(f"`{name}`{of}" for of in ("", " change") for name in FORMULAS)
    for name, population in POPULATIONS.items():
        results = [
            result
            for candidate in (None, RELATIVE)
            for result in simulate(population, FORMULAS, draws, candidate=candidate).values()
        ]
        yield name, *(f"{100 * each.coverage:.1f} ({each.width:.2f})" for each in results)


def designs_table(draws):
    """A cell that falls short is drawn afresh, five times as often, to tell a fault from chance."""
    names = ("accuracy", "precision", "recall", "macro_f1", "mcc")
    yield "Design", "Of", "Median coverage", "Median width", "Under 93 (covered or flagged)"
    for title, design in list(DESIGNS.items())[1:]:
        for kind, candidate in {"one model": None, "a difference": Candidate(0.5, 0.5)}.items():
            every, short = [], []
            for name, population in POPULATIONS.items():
                results = simulate(population, names, draws, design, candidate)
                if again := [metric for metric in names if results[metric].coverage < TARGET]:
                    results |= simulate(population, again, 5 * draws, design, candidate, seed=1)
                every += results.values()
                short += [
                    f"`{metric}`, {name}: {100 * x.coverage:.1f} ({100 * x.covered_or_flagged:.1f})"
                    for metric, x in results.items()
                    if x.coverage < TARGET
                ]
            coverage, width, _ = np.median(every, 0)
            yield title, kind, f"{100 * coverage:.1f}", f"{width:.2f}", "; ".join(short)


def cost_table(draws):
    """At 400 rows. Missing the rarest class costs 10 times another mistake, or else 50 times."""
    yield "Design", "Of", "Median coverage", "Lowest", "Median width", "Widest"
    made_up = [each for each in POPULATIONS.values() if each.size <= 10]
    real = [each for each in real_populations().values() if each.size <= 10]
    designs = ("plain rows", "random weights", "small clusters")
    cases = [(name, DESIGNS[name], made_up) for name in designs] + [("real models", PLAIN, real)]
    for title, design, populations in cases:
        for kind, candidate in {"one model": None, "a change": RELATIVE}.items():
            every = []
            for population, miss in product(populations, (10, 50) if design is PLAIN else (10,)):
                costs, drawn = 1 - np.eye(population.size), replace(population, rows=400)
                costs[population.matrix.sum(1).argmin()] *= miss
                every += simulate(drawn, ["cost"], draws, design, candidate, costs=costs).values()
            if every:
                held, width, _ = np.transpose(every)
                figures = f"{100 * np.median(held):.1f}", f"{100 * held.min():.1f}"
                yield title, kind, *figures, f"{np.median(width):.2f}", f"{width.max():.2f}"


def gate_table(draws):
    yield "Classes", "Equal and independent", "Equal and 70% alike", "One class collapses"
    for classes in (2, 5, 10, 50):
        alarms = [false_alarms(classes, alike, draws) for alike in (0, 0.7)]
        yield str(classes), *(f"{each:.1%}" for each in [*alarms, collapses_caught(classes, draws)])


TABLES = {
    "single": coverage_table,
    "relative": lambda draws: coverage_table(draws, RELATIVE),
    "better": lambda draws: coverage_table(draws, Candidate(alike=0, mends=0.8)),
    "small-classes": small_classes_table,
    "formulas": formulas_table,
    "designs": designs_table,
    "cost": cost_table,
    "gate": gate_table,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", action="append", choices=TABLES, help="all, if not given")
    parser.add_argument("--draws", type=int, default=1000)
    arguments = parser.parse_args()
    for name in arguments.table or TABLES:
        print(f"\n{name}, {arguments.draws:,} draws\n")
        for number, row in enumerate(TABLES[name](arguments.draws)):
            print("|", " | ".join(row), "|", flush=True)
            if number == 0:
                print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
