"""Coverage and width of the intervals under strata and at another prevalence, by simulation.

Run `python -m benchmarks.strata`. With `--data FOLDER`, real predictions serve as populations too.
"""

import argparse
from pathlib import Path

import numpy as np

import classwise as cw
from benchmarks.populations import Population
from classwise._metrics.catalogue import measure

LABELS = ("accuracy", "macro_f1", "macro_recall", "mcc", "precision", "recall", "f1", "share")
SCORES = ("macro_auc", "auc", "log_loss", "brier")
CHANGES = ("accuracy", "macro_f1", "recall", "precision")


def made_up(sizes, recalls, rows=200_000):
    matrix, rng = Population.of(sizes, recalls, 0).matrix, np.random.default_rng(1)
    truth, pred = np.divmod(rng.choice(matrix.size, rows, p=matrix.ravel()), len(matrix))
    return {"truth": truth, "pred": pred}


def with_others(rows):
    """Add a cheap judge that is right nine times in ten, and a model that mends some errors."""
    rng, truth = np.random.default_rng(2), rows["truth"]
    judge, other = (rng.random(len(truth)) for _ in range(2))
    mended = np.where(other < 0.3, truth, rows["pred"])
    return rows | {
        "judge": np.where(judge < 0.9, truth, rng.permutation(truth)),
        "other": np.where(other > 0.98, rng.permutation(truth), mended),
    }


def cases(data):
    """Each population, with the rows to label."""
    olofsson = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
    cells = olofsson / olofsson.sum(1, keepdims=True) * [[4000], [3000], [64000], [129000]]
    pred, truth = np.divmod(np.arange(16).repeat(cells.round().astype(int).ravel()), 4)
    yield "4 classes, land cover", {"truth": truth, "pred": pred}, 640
    yield "4 classes, one of 94%", made_up([94, 3, 2, 1], [0.99, 0.8, 0.7, 0.6]), 400
    yield "4 equal classes", made_up([1] * 4, 0.95), 200
    yield "50 equal classes", made_up([1] * 50, 0.75), 1000
    yield "50 classes, long tail", made_up(1 / np.arange(1, 51), np.linspace(0.9, 0.5, 50)), 1000
    if data:
        truth, pred = (np.load(data / f"cifar100_{x}.npy") for x in ("labels", "predicted"))
        yield "CIFAR-100", {"truth": truth, "pred": pred}, 1500
        truth, scores = (np.load(data / f"cifar10_{x}.npy") for x in ("targets", "logits"))
        yield "CIFAR-10", {"truth": truth, "pred": scores.argmax(1), "scores": scores}, 500


def stratified(rows, size, by):
    """Equally many rows of each stratum, which leaves the most unseen in a large one."""
    strata = {name: np.flatnonzero(rows[by] == name) for name in np.unique(rows[by]).tolist()}
    sizes = {name: len(places) for name, places in strata.items()}

    def draw(rng):
        each = size // len(strata)
        at = np.concatenate([rng.choice(x, min(each, len(x))) for x in strata.values()])
        return at, {"strata": rows[by][at], "stratum_sizes": sizes}

    return draw


def rebalanced(rows, size):
    """A test set of about equal classes, restated at the population's shares."""
    counts = np.bincount(rows["truth"])
    chances = 1 / counts[rows["truth"]] / len(counts)
    edges = chances.cumsum()

    def draw(rng):
        at = edges.searchsorted(rng.random(size) * edges[-1])
        return at, {"prevalence": dict(enumerate(counts.tolist()))}

    return draw


def figures(rows, at, options):
    """The value and both bounds of each measure."""
    truth, classes = rows["truth"][at], range(rows["truth"].max() + 1)
    scored = {"scores": rows["scores"][at], "score_kind": "logit"} if "scores" in rows else {}
    first = cw.evaluate(truth, rows["pred"][at], classes=classes, **scored, **options)
    second = cw.evaluate(truth, rows["other"][at], classes=classes, **options)
    report, (change,) = first._result, cw.compare(first, second)._result.comparisons
    found = {}
    for of in map(measure, LABELS + SCORES * bool(scored)):
        found[of.name] = report.values(of).value, report.bounds(of).low, report.bounds(of).high
    for of in map(measure, CHANGES):
        value = change.candidate.values(of).value - change.baseline.values(of).value
        found[f"change of {of.name}"] = value, change.bounds(of).low, change.bounds(of).high
    return found


def simulate(rows, draw, draws):
    """For each measure: its coverage over all classes, and its median width over the ideal."""
    rng, truths = np.random.default_rng(0), figures(rows, slice(None), {})
    samples, results = [figures(rows, *draw(rng)) for _ in range(draws)], {}
    for name, (truth, _, _) in truths.items():
        value, low, high = np.stack([each[name] for each in samples], 1)
        if np.isfinite(low).any():
            covered = (low <= truth) & (truth <= high)
            ideal = 2 * np.nanquantile(abs(value - truth), 0.95, axis=0)
            width = np.median(np.nanmean(high - low, 0) / ideal)
            results[name] = covered.sum() / np.isfinite(low).sum(), width
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=250)
    parser.add_argument("--data", type=Path, help="a folder with the CIFAR predictions")
    parser.add_argument("--all", action="store_true", help="show every measure")
    args = parser.parse_args()
    error = (0.95 * 0.05 / args.draws) ** 0.5
    print(f"{args.draws} draws; the standard error of one coverage is {error:.3f}.\n")
    print("| Population | Design | Worst coverage | Width | Width of a change |")
    print("|---|---|---|---|---|")
    for name, rows, size in cases(args.data):
        rows = with_others(rows)
        for design, draw in (
            ("strata by prediction", stratified(rows, size, "pred")),
            ("strata by a judge", stratified(rows, size, "judge")),
            ("prevalence", rebalanced(rows, size)),
        ):
            results = simulate(rows, draw, args.draws)
            worst = min(results, key=results.get)
            own, changes = (
                np.median([width for x, (_, width) in results.items() if ("change" in x) == wanted])
                for wanted in (False, True)
            )
            lowest = f"{results[worst][0]:.3f} ({worst})"
            print(f"| {name} | {design} | {lowest} | {own:.2f} | {changes:.2f} |", flush=True)
            if args.all:
                print("; ".join(f"{x} {c:.3f} {w:.2f}" for x, (c, w) in results.items()))


if __name__ == "__main__":
    main()
