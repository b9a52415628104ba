"""Populations whose true values are known, made up or real, and ways to draw test sets."""

import csv
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from classwise._inputs.batch import Weights
from classwise._tally.counts.confusion import Cells, PairedConfusion, count_cells

PUBLIC = Path(__file__).resolve().parents[2] / "shared" / "data" / "public"


@dataclass(frozen=True)
class Population:
    # The share of each (actual, predicted) pair.
    matrix: np.ndarray
    rows: int
    # The shares of (actual, baseline, candidate), where a real second model answered the same rows.
    pair: np.ndarray | None = None

    @classmethod
    def of(cls, sizes, recalls, rows, nearness=0.0):
        """Errors go to other classes by their size, and by `nearness` rather to neighbours."""
        sizes = np.asarray(sizes, float) / np.sum(sizes)
        recalls, places = np.broadcast_to(recalls, len(sizes)), np.arange(len(sizes))
        errors = (
            sizes * np.exp(-nearness * abs(places - places[:, None])) * (1 - np.eye(len(sizes)))
        )
        errors *= ((1 - recalls) / errors.sum(1))[:, None]
        return cls(sizes[:, None] * (errors + np.diag(recalls)), rows)

    @property
    def size(self):
        return len(self.matrix)

    def improved(self, share):
        """The same rows under a model that mends a share of the errors."""
        return replace(self, matrix=(1 - share) * self.matrix + share * np.diag(self.matrix.sum(1)))

    def against(self, other, alike):
        """The shares of (actual, baseline, candidate), where the candidate repeats the baseline on
        a share `alike` of the rows, and elsewhere answers as `other` does."""
        answers = other.matrix / other.matrix.sum(1, keepdims=True)
        return self.matrix[:, :, None] * (
            alike * np.eye(self.size) + (1 - alike) * answers[:, None]
        )


_ANIMALS = np.array([[6, 2, 1, 1], [2, 4, 2, 2], [2, 2, 3, 2], [2, 3, 1, 2]])

POPULATIONS = {
    "animals": Population(_ANIMALS / 37, 37),
    "skewed, weak": Population.of([520, 5, 4, 4], [0.985, 0.2, 0.2, 0.2], 533),
    "skewed, strong": Population.of([520, 5, 4, 4], [0.998, 0.85, 0.85, 0.85], 533),
    "near perfect": Population.of([1] * 4, 0.98, 100),
    "balanced": Population.of([1] * 10, 0.8, 1000),
    "long tail": Population.of(1 / np.arange(1, 31), np.linspace(0.9, 0.5, 30), 600),
    "many classes": Population.of([1] * 50, 0.75, 500),
    "two classes": Population.of([9, 1], [0.95, 0.6], 150),
    "tiny": Population.of([1] * 3, 0.7, 18),
    "ordered": Population.of([1, 3, 5, 3, 1], 0.65, 200, nearness=1.5),
    "near chance": Population.of([4, 3, 2, 1, 1, 1], 0.22, 240),
    "halving": Population.of(0.5 ** np.arange(8), np.linspace(0.97, 0.4, 8), 1200),
    "five a class": Population.of([1] * 60, np.linspace(0.95, 0.35, 60), 300),
}


class RealModel(NamedTuple):
    """A published model's answers on a whole test set, with classes numbered from 0."""

    truth: np.ndarray
    pred: np.ndarray
    # The probability of each class, where the file has them.
    scores: np.ndarray | None = None


@cache
def real_models():
    """Other people's predictions, read in place. DenseNet and ResNet are on the same rows."""
    if not PUBLIC.is_dir():
        print(f"The real models are skipped: {PUBLIC} is absent.", file=sys.stderr)
        return {}

    def arrays(*names):
        return [np.load(PUBLIC / f"{name}.npy") for name in names]

    def table(name, *labels, classes=()):
        with (PUBLIC / f"{name}.csv").open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        code = classes.index if classes else int
        truth, pred = (np.array([code(row[each]) for row in rows]) for each in labels)
        scores = np.array([[float(row[each]) for each in classes] for row in rows])
        return RealModel(truth, pred, scores if classes else None)

    def of_logits(truth, logits):
        odds = np.exp(logits.astype(float) - logits.max(1, keepdims=True))
        return RealModel(truth.astype(int), logits.argmax(1), odds / odds.sum(1, keepdims=True))

    cifar100 = arrays("cifar100_labels", "cifar100_predicted")
    return {
        "CIFAR-100": RealModel(*(each.astype(int) for each in cifar100)),
        "CIFAR-10": of_logits(*arrays("cifar10_targets", "cifar10_logits")),
        "CIFAR-10, DenseNet": table("cifar10_densenet40", "true_label", "pred_label"),
        "CIFAR-10, ResNet": table("cifar10_resnet110", "true_label", "pred_label"),
        "AG News": of_logits(*arrays("agnews_targets", "agnews_logprobs")),
        "HPC jobs": table("hpc_cv", "obs", "pred", classes=("VF", "F", "M", "L")),
    }


def real_populations():
    """Each real model's test set as the whole, with the number of rows to draw from it."""
    models = real_models()

    def shares(*labels):
        counts = np.zeros([labels[0].max() + 1] * len(labels))
        np.add.at(counts, labels, 1)
        return counts / counts.sum()

    def of(name, rows, rival=None):
        truth, pred, _ = models[name]
        pair = shares(truth, pred, models[rival].pred) if rival else None
        return f"{name}, {rows} rows", Population(shares(truth, pred), rows, pair)

    drawn = [
        ("CIFAR-100", 200),
        ("CIFAR-100", 300),
        ("CIFAR-10, DenseNet", 500, "CIFAR-10, ResNet"),
        ("AG News", 200),
        ("HPC jobs", 200),
    ]
    return dict(of(*each) for each in drawn if models)


@dataclass(frozen=True)
class Design:
    """How rows are sampled. Whatever the design, each row on its own follows the population."""

    # The weight to expect of a row of each (actual, baseline, candidate).
    weights: Callable[[np.ndarray], np.ndarray] | None = None
    # The standard deviation of the logarithm of a random factor on each weight.
    scatter: float = 0
    # Clusters hold this many rows on average, or there are this many of them.
    cluster_rows: int = 0
    clusters: int = 0
    # The chance that two rows of a cluster are one and the same draw.
    correlation: float = 0
    # Whether each class has just its share of the rows, as in a test set that was balanced.
    by_class: bool = False

    def whole(self, joint):
        """The population itself, as if it were a test set."""
        shares = joint * self.weights(joint) if self.weights else joint
        keys, amount = _keys(np.flatnonzero(shares), joint), shares[shares > 0]
        return PairedConfusion(Cells(keys, amount, amount, amount), len(joint))

    def draw(self, joint, rows, rng):
        possible = np.flatnonzero(joint > 0)
        shares = joint.ravel()[possible]
        if self.by_class:
            parts = np.split(shares, np.searchsorted(possible, range(0, joint.size, joint[0].size)))
            counts = [rng.multinomial(round(rows * x.sum()), x / x.sum()) for x in parts[1:]]
        else:
            counts = [rng.multinomial(rows, shares)]
        cells = rng.permutation(possible.repeat(np.concatenate(counts)))
        extra, weight = {}, None
        if self.clusters or self.cluster_rows:
            cluster = np.sort(rng.integers(self.clusters or rows // self.cluster_rows, size=rows))
            cells = cells[urn(cluster, self.correlation, rng)]
            extra = {"cluster": cluster}
        if self.weights:
            weight = np.broadcast_to(self.weights(joint), joint.shape).flat[cells]
            weight = weight * rng.lognormal(0, self.scatter, rows)
        counted = count_cells(_keys(cells, joint) | extra, Weights(weight=weight))
        return PairedConfusion(counted, len(joint), weighted=weight is not None)


def urn(cluster, correlation, rng):
    """Pólya's urn in each cluster: for each row, the earlier row that it repeats, or itself."""
    own, first = np.arange(len(cluster)), np.searchsorted(cluster, cluster)
    picked = first + rng.uniform(0, own - first + 1 / correlation - 1)
    source = np.minimum(picked.astype(int), own)
    while (source != source[source]).any():
        source = source[source]
    return source


def _keys(cells, joint):
    names = ("actual", "baseline", "candidate")
    return dict(zip(names, np.unravel_index(cells, joint.shape), strict=True))


DESIGNS = {
    "plain rows": Design(),
    "random weights": Design(weights=lambda joint: np.ones(1), scatter=1),
    "class weights": Design(weights=lambda joint: 1 / joint.sum((1, 2), keepdims=True)),
    "heavy errors": Design(weights=lambda joint: 3 - 2 * np.eye(len(joint))[:, :, None]),
    "heavy errors, varied": Design(
        weights=lambda joint: 3 - 2 * np.eye(len(joint))[:, :, None], scatter=0.5
    ),
    "small clusters": Design(cluster_rows=4, correlation=0.5),
    "ten clusters": Design(clusters=10, correlation=0.05),
}
