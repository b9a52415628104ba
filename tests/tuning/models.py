"""Made-up models, and the plain arithmetic that their tuned rules are checked against."""

import numpy as np


def model(rows=600, classes=4, *, bias=0.1, skill=1.5, seed=0):
    """Equally common classes, with probabilities that slight the later ones down to `bias`."""
    random = np.random.default_rng(seed)
    truth = random.integers(0, classes, rows)
    odds = np.exp(skill * (random.normal(size=(rows, classes)) + skill * np.eye(classes)[truth]))
    odds *= np.geomspace(1, bias, classes)
    return truth, odds / odds.sum(axis=1, keepdims=True)


def every_answer(scores, code):
    """The answers under every weight for one class that differs in them."""
    others = np.delete(scores, code, axis=1).max(axis=1)
    with np.errstate(divide="ignore"):
        turns = np.unique((others / scores[:, code]).round(9))
    turns = turns[(turns > 0) & np.isfinite(turns)]
    for weight in (turns[0] / 2, *(turns[1:] + turns[:-1]) / 2, turns[-1] * 2):
        yield (scores * np.where(np.arange(scores.shape[1]) == code, weight, 1)).argmax(axis=1)


def recall(truth, answers, code, weight=None):
    own = truth == code
    return np.average(answers[own] == code, weights=None if weight is None else weight[own])


def precision(truth, answers, code):
    return np.mean(truth[answers == code] == code) if (answers == code).any() else 0


def broken(truth, scores, answers):
    return np.sum((scores.argmax(axis=1) == truth) & (answers != truth))


def codes(tuning):
    return {finding.code for finding in tuning.findings}
