"""How the AUC of a cross-validation, and its interval, fare on pure noise.

Run as `python -m benchmarks.folds`.
"""

import argparse

import numpy as np
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import classwise as cw

ROWS, FEATURES = 40, 5


def out_of_fold(X, y, fold, penalty, *, balanced=False):
    """Each row's probability from a ridge logistic regression fitted on the other folds."""
    X = np.c_[np.ones(len(y)), X]
    weight = (fold != np.arange(fold.max() + 1)[:, None]).astype(float)
    if balanced:
        weight /= 2 * np.where(y, (weight @ y)[:, None], (weight @ (1 - y))[:, None]) / len(y)
    ridge = np.diag([1e-9] + [penalty] * (X.shape[1] - 1))
    beta = np.zeros((len(weight), X.shape[1]))
    # Newton's method, for all the folds at once.
    for _ in range(8):
        p = expit(beta @ X.T)
        slope = (weight * (y - p)) @ X - beta @ ridge
        curve = np.einsum("fn,ni,nj->fij", weight * p * (1 - p), X, X) + ridge
        beta += np.linalg.solve(curve, slope[..., None])[..., 0]
    return expit((beta[fold] * X).sum(axis=1))


def on_noise(folds, penalty, draws, *, balanced=False):
    """The mean AUC of pooled scores, classwise's mean AUC, and how often its interval holds 0.5."""
    rng, found = np.random.default_rng(0), []
    for _ in range(draws):
        y = rng.permutation(np.arange(ROWS) < rng.integers(10, 21)).astype(int)
        fold = np.arange(ROWS) % folds
        p = out_of_fold(rng.normal(size=(ROWS, FEATURES)), y, fold, penalty, balanced=balanced)
        auc = cw.evaluate(y, scores=p, fold=fold)["macro_auc"]
        found.append((roc_auc_score(y, p), auc.value, auc.low <= 0.5 <= auc.high))
    return np.mean(found, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=200)
    draws = parser.parse_args().draws
    print("| Folds | Model | Pooled AUC | AUC | Holds 0.5 |\n|---|---|---|---|---|")
    models = {"plain": (1, False), "regularised": (1e4, False), "balanced too": (1e4, True)}
    for folds in (5, ROWS // 2, ROWS):
        for name, (penalty, balanced) in models.items():
            figures = on_noise(folds, penalty, draws, balanced=balanced)
            print(f"| {folds} | {name} |", " | ".join(f"{x:.3f}" for x in figures), "|")


if __name__ == "__main__":
    main()
