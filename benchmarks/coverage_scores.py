"""Coverage and width of the score metrics' intervals, by simulation on made-up populations.

Run `python -m benchmarks.coverage_scores`. It prints the tables of docs/scores.md.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri, softmax

from benchmarks.populations import DESIGNS, POPULATIONS, Design, Population
from benchmarks.scored import analyse, analyse_pair, rows_of

_POOL_SCORES = 2_000_000


@dataclass(frozen=True)
class Scene:
    """Two models' softmax probabilities: normal logits, with the actual class's raised.

    A large pool of rows stands for the population, so that true values are exact.
    """

    population: Population
    design: Design = DESIGNS["plain rows"]
    # How far the actual class's logit is raised; by default, about enough for its recall.
    lift: float | None = None
    # The share of rows whose logits say nothing of their class.
    hopeless: float = 0
    decimals: int = 15
    # The correlation of the two models' noise, and the candidate's lift over the baseline's.
    alike: float = 0.7
    gain: float = 1.1

    @cached_property
    def pool(self):
        """Equally many rows of each class: their classes, both models' scores and their weights."""
        size, rng, matrix = self.population.size, np.random.default_rng(0), self.population.matrix
        truth = np.arange(size).repeat(_POOL_SCORES // size**2)
        recalls = matrix.diagonal() / matrix.sum(1)
        lifts = self.lift or np.maximum(1.2 * ndtri(recalls) + ndtri(1 - 1 / size), 0.2)
        told = rng.random((len(truth), 1)) >= self.hopeless
        signal = np.diag(np.broadcast_to(lifts, size))[truth] * told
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
            at = np.where(rng.random(rows) < design.repeats, at[cluster.searchsorted(cluster)], at)
        weight = design.weights and weights[at] * rng.lognormal(0, design.scatter, rows)
        return analyse_pair(
            *(rows_of(truth[at], model[at], weight=weight, cluster=cluster) for model in scores)
        )


def _scenes():
    scenes = {name: Scene(population) for name, population in POPULATIONS.items()}
    rare, even = POPULATIONS["skewed, weak"], Population.of([1] * 4, 0.8, 400)
    pair, uneven = Population.of([1, 1], 0.8, 200), Population.of([6, 3, 1], 0.8, 300)
    scenes |= {
        "4 rows a class, AUC 0.87": Scene(rare, lift=1.4),
        "4 rows a class, AUC 0.98": Scene(rare, lift=2.6),
        "100 rows a class, AUC 0.995": Scene(even, lift=3.25),
        "two classes, AUC 0.995": Scene(pair, lift=2.58),
        "3% hopeless rows": Scene(even, lift=4, hopeless=0.03),
        "scores in tenths": Scene(uneven, decimals=1),
        "close models": Scene(uneven, alike=0.97, gain=1),
    }
    for name, design in list(DESIGNS.items())[1:]:
        scenes[f"{name}, 3 classes"] = Scene(uneven, design)
        scenes[f"{name}, 8 classes"] = replace(scenes["halving"], design=design)
    return scenes


SCENES = _scenes()
