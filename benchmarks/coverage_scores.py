"""Coverage and width of the score metrics' intervals, by simulation on known populations.

Run `python -m benchmarks.coverage_scores`. docs/coverage.md sums up its tables.
"""

import argparse
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, softmax

import classwise as cw
from benchmarks.populations import (
    DESIGNS,
    POPULATIONS,
    PUBLIC,
    Design,
    Population,
    real_models,
    urn,
)
from benchmarks.scored import analyse, analyse_pair, rows_of
from classwise._common.arrays import divide
from classwise._metrics.catalogue import measure


class Pool(NamedTuple):
    """Rows that stand for a population, so that true values are exact."""

    truth: np.ndarray
    # Of the baseline, then of the candidate.
    scores: list[np.ndarray]
    # The share of the population in each class.
    shares: np.ndarray


@dataclass(frozen=True)
class Normal:
    """Two made-up models' softmax probabilities: normal logits, with the actual class's raised."""

    population: Population
    # How far the actual class's logit is raised; by default, about enough for its recall.
    lift: float | None = None
    # The share of rows whose logits are those of a class drawn at random: one, or one a class.
    mislabelled: float | tuple[float, ...] = 0
    decimals: int = 15
    # The correlation of the two models' noise, and the candidate's lift over the baseline's.
    alike: float = 0.7
    gain: float = 1.1
    # The share of rows that each model alone takes for a class drawn at random.
    blunders: tuple[float, float] = (0, 0)
    # What the candidate's logits are divided by.
    temperature: float = 1

    def __call__(self, pool_scores):
        size, rng, matrix = self.population.size, np.random.default_rng(0), self.population.matrix
        truth = np.arange(size).repeat(pool_scores // size**2)
        recalls = matrix.diagonal() / matrix.sum(1)
        lifts = self.lift or np.maximum(1.2 * ndtri(recalls) + ndtri(1 - 1 / size), 0.2)
        is_true = rng.random(len(truth)) >= np.broadcast_to(self.mislabelled, size)[truth]
        looks = np.where(is_true, truth, rng.permutation(truth))
        noise, fresh = rng.normal(size=(2, len(truth), size))
        other = self.alike * noise + np.sqrt(1 - self.alike**2) * fresh
        first, second = (
            np.diag(np.broadcast_to(lifts, size))[
                np.where(rng.random(len(truth)) < share, rng.permutation(truth), looks)
            ]
            for share in self.blunders
        )
        logits = first + noise, (self.gain * second + other) / self.temperature
        scores = [softmax(2 * each, axis=1).round(self.decimals) for each in logits]
        return Pool(truth, scores, matrix.sum(1))


@dataclass(frozen=True)
class Published:
    """A real model's probabilities. Where it has no real rival, the candidate is made up: the
    same logits with noise, and the actual class's raised a little."""

    truth: np.ndarray
    scores: np.ndarray
    rival: np.ndarray | None = None

    def __call__(self, pool_scores):
        order, rival = np.argsort(self.truth, kind="stable"), self.rival
        if rival is None:
            shift = np.random.default_rng(0).normal(0, 0.7, self.scores.shape)
            shift[np.arange(len(order)), self.truth] += 0.3
            rival = softmax(np.log(self.scores) + shift, axis=1)
        shares = np.bincount(self.truth) / len(order)
        return Pool(self.truth[order], [self.scores[order], rival[order]], shares)


@dataclass(frozen=True)
class Scene:
    """A population with two models, and how test sets are drawn from it."""

    models: Normal | Published
    rows: int
    design: Design = DESIGNS["plain rows"]
    pool_scores: int = 2_000_000

    @classmethod
    def made_up(cls, population, **options):
        return cls(Normal(population, **options), population.rows)

    @cached_property
    def pool(self):
        """Its rows are in order of class."""
        return self.models(self.pool_scores)

    @cached_property
    def _weights(self):
        truth, scores, shares = self.pool
        if self.design.weights is None:
            return np.ones(len(truth))
        joint = np.diag(shares)[:, :, None]
        weights = np.broadcast_to(self.design.weights(joint), joint.shape)
        return weights[truth, scores[0].argmax(1), 0]

    @cached_property
    def _counts(self):
        return np.bincount(self.pool.truth)

    def truths(self, measures):
        """For each measure, the baseline's value and the difference."""
        truth, scores, shares = self.pool
        weights = self._weights * (shares / self._counts)[truth]
        before, after = (analyse(rows_of(truth, each, weight=weights)) for each in scores)
        values = [(before.values(m).value, after.values(m).value) for m in measures]
        return [(first, second - first) for first, second in values]

    def draw(self, rng):
        """The analyses of a test set: of the difference, the baseline and the candidate."""
        (truth, scores, shares), design, rows = self.pool, self.design, self.rows
        codes = rng.choice(len(shares), rows, p=shares)
        at = (self._counts.cumsum() - self._counts)[codes] + rng.integers(self._counts[codes])
        cluster = None
        if design.clusters or design.cluster_rows:
            cluster = np.sort(
                rng.integers(design.clusters or rows // design.cluster_rows, size=rows)
            )
            at = at[urn(cluster, design.correlation, rng)]
        weight = design.weights and self._weights[at] * rng.lognormal(0, design.scatter, rows)
        return analyse_pair(
            *(rows_of(truth[at], model[at], weight=weight, cluster=cluster) for model in scores)
        )


def made_up_scenes():
    scenes = {name: Scene.made_up(population) for name, population in POPULATIONS.items()}
    rare, even = POPULATIONS["skewed, weak"], Population.of([1] * 4, 0.8, 400)
    pair, uneven = Population.of([1, 1], 0.8, 200), Population.of([6, 3, 1], 0.8, 300)
    scenes |= {
        "rare, AUC 0.7": Scene.made_up(rare, lift=0.62),
        "rare, AUC 0.89": Scene.made_up(rare, lift=1.4),
        "rare, AUC 0.97": Scene.made_up(rare, lift=2.1),
        "rare, far better candidate": Scene.made_up(rare, lift=1.4, gain=1.7, alike=0.3),
        "100 a class, AUC 0.995": Scene.made_up(even, lift=2.85),
        "100 a class, far better candidate": Scene.made_up(even, lift=2.4, gain=1.5, alike=0.3),
        "two classes, AUC 0.995": Scene.made_up(pair, lift=2.58),
        "3% mislabelled": Scene.made_up(even, lift=3, mislabelled=0.03),
        "10% mislabelled": Scene.made_up(
            Population.of([1] * 4, 0.8, 120), lift=2.5, mislabelled=0.1
        ),
        "1% mislabelled": Scene.made_up(even, lift=3.5, mislabelled=0.01),
        "3% mislabelled, two classes": Scene.made_up(pair, lift=3, mislabelled=0.03),
        "3% mislabelled in one class": Scene.made_up(even, lift=3, mislabelled=(0.03, 0, 0, 0)),
        "rare, 5% mislabelled": Scene.made_up(rare, lift=3, mislabelled=0.05),
        "calibrated": Scene.made_up(even, lift=2, gain=1),
        "recalibrated": Scene.made_up(even, lift=1.4, gain=1, alike=1, temperature=2 / 1.4),
        "both blunder on 2%": Scene.made_up(even, lift=3, gain=1, blunders=(0.02, 0.02)),
        "candidate blunders on 3%": Scene.made_up(even, lift=2.5, gain=1, blunders=(0, 0.03)),
        "scores in tenths": Scene.made_up(uneven, decimals=1),
        "close models": Scene.made_up(uneven, alike=0.97, gain=1),
    }
    for name, design in list(DESIGNS.items())[1:]:
        scenes[f"{name}, 3 classes"] = replace(Scene.made_up(uneven), design=design)
        scenes[f"{name}, 8 classes"] = replace(scenes["halving"], design=design)
    return scenes


def real_scenes():
    """Empty, with a note, where the files are absent."""
    models = {
        name: Published(model.truth, model.scores)
        for name, model in real_models().items()
        if model.scores is not None
    }
    if not models:
        return {}
    table = np.loadtxt(PUBLIC / "two_class_example.csv", str, delimiter=",", skiprows=1)
    models["yardstick's two classes"] = Published(
        (table[:, 0] == "Class2").astype(int), table[:, 1:3].astype(float)
    )
    scenes = {
        f"{name}, {rows} rows": Scene(model, rows)
        for name, model in models.items()
        for rows in (100, 1000)
    }
    cifar = models["CIFAR-10"]
    cooled = replace(cifar, rival=softmax(np.log(cifar.scores) / 1.67, axis=1))
    scenes["CIFAR-10, recalibrated, 1000 rows"] = Scene(cooled, 1000)
    # Two runs of one recipe, on one diagnosis.
    truth = np.loadtxt(PUBLIC / "ecg/gold_standard.csv", int, delimiter=",", skiprows=1)[:, 0]
    runs = (np.load(PUBLIC / f"ecg/seeds/seed_{n}.npy")[:, 0].astype(float) for n in (1, 2))
    scenes["ECG, 827 rows"] = Scene(Published(truth, *(np.c_[1 - p, p] for p in runs)), len(truth))
    for name, design in list(DESIGNS.items())[1:]:
        scenes[f"{name}, AG News"] = Scene(models["AG News"], 300, design)
    return scenes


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
    "class_ece",
    "macro_class_ece",
    "calibration_slope",
    "macro_calibration_slope",
    "calibration_ratio",
    "macro_calibration_ratio",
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


def rare_class(rows, wrong, draws):
    """For a rare class with a share of wrong labels, how often its AUC's interval held."""
    sizes = Population.of([300, 100, rows], 0.8, 400 + rows)
    scene, rng = Scene.made_up(sizes, lift=3.2, mislabelled=(0, 0, wrong)), np.random.default_rng(1)
    true, outcomes = scene.truths([measure("auc")])[0][0][2], []
    for _ in range(draws):
        drawn = scene.draw(rng)[1].scored.source.held
        report = cw.evaluate(drawn.actual, scores=drawn.scores.values, classes=range(3))
        if not np.isnan((auc := report["auc", 2]).value):
            outcomes.append(auc.low <= true <= auc.high)
    return np.mean(outcomes)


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
    for title, scene in (made_up_scenes() | real_scenes()).items():
        if any(part in title for part in options.scenes or [""]):
            found = results[title] = simulate(replace(scene), names, options.draws)
            _row(title, f"{found[shown[0]][0].truth:.3f}", *(o for n in shown for o in found[n]))
    print()
    _row("Metric", *(f"{part}{title}" for part in ("", "Change: ") for title in _SUMMARY))
    _row(*["---"] * (1 + 2 * len(_SUMMARY)))
    for name in names:
        sides = zip(*(found[name] for found in results.values()), strict=True)
        _row(f"`{name}`", *(cell for outcomes in sides for cell in _summary(outcomes)))
    if not options.scenes or "rare" in options.scenes:
        print("\n| Rows of a rare class | Wrong labels | Held |\n|---|---|---|")
        for rows, wrong in product((5, 10, 20, 40), (0.03, 0.1, 0.2)):
            _row(rows, wrong, rare_class(rows, wrong, options.draws).round(3))


_SUMMARY = ("lowest coverage", "median coverage", "median width")


def _summary(outcomes):
    coverage, width = np.transpose([(each.coverage, each.width) for each in outcomes])
    return f"{coverage.min():.3f}", f"{np.median(coverage):.3f}", f"{np.nanmedian(width):.2f}"


def _row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
