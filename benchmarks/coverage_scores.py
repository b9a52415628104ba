"""Coverage and width of the score metrics' intervals, by simulation on made-up populations.

Run `python -m benchmarks.coverage_scores`. It prints the tables of docs/scores.md.
"""

import argparse
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri, softmax

from benchmarks.populations import DESIGNS, POPULATIONS, Design, Population, urn
from benchmarks.scored import analyse, analyse_pair, rows_of
from classwise._common.arrays import divide
from classwise._metrics.catalogue import measure


@dataclass(frozen=True)
class Scene:
    """Two models' softmax probabilities: normal logits, with the actual class's raised.

    A large pool of rows stands for the population, so that true values are exact.
    """

    population: Population
    design: Design = DESIGNS["plain rows"]
    # How far the actual class's logit is raised; by default, about enough for its recall.
    lift: float | None = None
    # The share of rows whose logits are those of a class drawn at random.
    mislabelled: float = 0
    decimals: int = 15
    # The correlation of the two models' noise, and the candidate's lift over the baseline's.
    alike: float = 0.7
    gain: float = 1.1
    pool_scores: int = 2_000_000

    @cached_property
    def pool(self):
        """Equally many rows of each class: their classes, both models' scores and their weights."""
        size, rng, matrix = self.population.size, np.random.default_rng(0), self.population.matrix
        truth = np.arange(size).repeat(self.pool_scores // size**2)
        recalls = matrix.diagonal() / matrix.sum(1)
        lifts = self.lift or np.maximum(1.2 * ndtri(recalls) + ndtri(1 - 1 / size), 0.2)
        is_true = rng.random(len(truth)) >= self.mislabelled
        looks = np.where(is_true, truth, rng.permutation(truth))
        signal = np.diag(np.broadcast_to(lifts, size))[looks]
        noise, fresh = rng.normal(size=(2, len(truth), size))
        other = self.alike * noise + np.sqrt(1 - self.alike**2) * fresh
        logits = signal + noise, self.gain * signal + other
        scores = [softmax(2 * each, axis=1).round(self.decimals) for each in logits]
        if self.design.weights is None:
            return truth, scores, np.ones(len(truth))
        joint = self.population.against(self.population, 0)
        weights = np.broadcast_to(self.design.weights(joint), joint.shape)
        return truth, scores, weights[truth, scores[0].argmax(1), 0]

    def truths(self, measures):
        """For each measure, the baseline's value and the difference."""
        truth, scores, weights = self.pool
        weights = weights * self.population.matrix.sum(1)[truth]
        before, after = (analyse(rows_of(truth, each, weight=weights)) for each in scores)
        values = [(before.values(m).value, after.values(m).value) for m in measures]
        return [(first, second - first) for first, second in values]

    def draw(self, rng):
        """The analyses of a test set: of the difference, the baseline and the candidate."""
        (truth, scores, weights), design = self.pool, self.design
        rows, size, each = self.population.rows, self.population.size, len(truth)
        at = rng.choice(size, rows, p=self.population.matrix.sum(1)) * (each // size)
        at += rng.integers(each // size, size=rows)
        cluster = None
        if design.clusters or design.cluster_rows:
            cluster = np.sort(
                rng.integers(design.clusters or rows // design.cluster_rows, size=rows)
            )
            at = at[urn(cluster, design.correlation, rng)]
        weight = design.weights and weights[at] * rng.lognormal(0, design.scatter, rows)
        return analyse_pair(
            *(rows_of(truth[at], model[at], weight=weight, cluster=cluster) for model in scores)
        )


def _scenes():
    scenes = {name: Scene(population) for name, population in POPULATIONS.items()}
    rare, even = POPULATIONS["skewed, weak"], Population.of([1] * 4, 0.8, 400)
    pair, uneven = Population.of([1, 1], 0.8, 200), Population.of([6, 3, 1], 0.8, 300)
    scenes |= {
        "rare, AUC 0.7": Scene(rare, lift=0.62),
        "rare, AUC 0.89": Scene(rare, lift=1.4),
        "rare, AUC 0.97": Scene(rare, lift=2.1),
        "rare, far better candidate": Scene(rare, lift=1.4, gain=1.7, alike=0.3),
        "100 a class, AUC 0.995": Scene(even, lift=2.85),
        "100 a class, far better candidate": Scene(even, lift=2.4, gain=1.5, alike=0.3),
        "two classes, AUC 0.995": Scene(pair, lift=2.58),
        "3% mislabelled": Scene(even, lift=3, mislabelled=0.03),
        "10% mislabelled": Scene(Population.of([1] * 4, 0.8, 120), lift=2.5, mislabelled=0.1),
        "calibrated": Scene(even, lift=2, gain=1),
        "scores in tenths": Scene(uneven, decimals=1),
        "close models": Scene(uneven, alike=0.97, gain=1),
    }
    for name, design in list(DESIGNS.items())[1:]:
        scenes[f"{name}, 3 classes"] = Scene(uneven, design)
        scenes[f"{name}, 8 classes"] = replace(scenes["halving"], design=design)
    return scenes


SCENES = _scenes()

_AUCS = ["auc", "macro_auc"]
_OTHERS = [
    "weighted_auc",
    "micro_auc",
    "ovo_auc",
    "average_precision",
    "macro_average_precision",
    "weighted_average_precision",
    "micro_average_precision",
    "top2_accuracy",
    "log_loss",
    "brier",
    "ece",
]


@dataclass(frozen=True)
class Outcome:
    truth: float
    coverage: float
    # The mean width over the ideal one, which is twice the 95th percentile of the error.
    width: float

    @classmethod
    def of(cls, truth, draws):
        """For the classes that fare worst. Beyond four, classes are pooled in thirds."""
        value, low, high = np.swapaxes(draws, 0, 1)
        coverage = ((low <= truth) & (truth <= high)).sum(0) / np.isfinite(value).sum(0)
        ideal = 2 * np.nanpercentile(abs(value - truth), 95, axis=0)
        width = divide(np.nanmean(high - low, axis=0), ideal)
        pools = np.array_split(
            np.array([truth, coverage, width]), len(truth) if len(truth) < 5 else 3, 1
        )
        truth, coverage, width = np.transpose([pool.mean(1) for pool in pools])
        return cls(truth[width.argmax()], coverage.min(), width.max())

    def __str__(self):
        return f"{self.coverage:.3f} / {self.width:.2f}"


def simulate(scene, names, draws, seed=1):
    """For each measure, the outcomes for one model and for the difference."""
    measures, rng = [measure(name) for name in names], np.random.default_rng(seed)
    found = {each: ([], []) for each in measures}
    for _ in range(draws):
        paired, before, after = scene.draw(rng)
        for each, (singles, changes) in found.items():
            value, single, change = (
                before.values(each).value,
                before.bounds(each),
                paired.bounds(each),
            )
            singles.append((value, single.low, single.high))
            changes.append((after.values(each).value - value, change.low, change.high))
    return {
        each.name: [*map(Outcome.of, truths, found[each])]
        for each, truths in zip(measures, scene.truths(measures), strict=True)
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--metrics", default=",".join(_AUCS + _OTHERS))
    parser.add_argument("scenes", nargs="*", help="parts of the names of the populations to run")
    options = parser.parse_args()
    names, results = options.metrics.split(","), {}
    shown = [name for name in names if name in _AUCS] or names
    _row("Population", "Value", *(f"{name}{part}" for name in shown for part in ("", " change")))
    _row(*["---"] * (2 + 2 * len(shown)))
    for title, scene in SCENES.items():
        if any(part in title for part in options.scenes or [""]):
            found = results[title] = simulate(replace(scene), names, options.draws)
            _row(title, f"{found[shown[0]][0].truth:.3f}", *(o for n in shown for o in found[n]))
    print()
    _row("Metric", *(f"{part}{title}" for part in ("", "Change: ") for title in _SUMMARY))
    _row(*["---"] * (1 + 2 * len(_SUMMARY)))
    for name in names:
        sides = zip(*(found[name] for found in results.values()), strict=True)
        _row(f"`{name}`", *(cell for outcomes in sides for cell in _summary(outcomes)))


_SUMMARY = ("lowest coverage", "median coverage", "median width")


def _summary(outcomes):
    coverage, width = np.transpose([(each.coverage, each.width) for each in outcomes])
    return f"{coverage.min():.3f}", f"{np.median(coverage):.3f}", f"{np.nanmedian(width):.2f}"


def _row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
