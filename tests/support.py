"""Made-up predictions and small helpers that several test files share."""

from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples" / "data"
PUBLIC = ROOT.parent / "shared" / "data" / "public"

needs_public_data = pytest.mark.skipif(not PUBLIC.is_dir(), reason="../shared is absent")


def near(value, tolerance=1e-9):
    return pytest.approx(value, abs=tolerance, nan_ok=True)


def made_up(rows=300, classes=4, seed=0, signal=1.5):
    """Actual labels in which every class occurs, predictions, and probabilities."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.arange(rows) % classes)
    odds = np.exp(rng.normal(size=(rows, classes)) + signal * np.eye(classes)[truth])
    scores = odds / odds.sum(axis=1, keepdims=True)
    return truth, scores.argmax(axis=1), scores


def codes(result, severity=None):
    """The classes of each finding, by its code."""
    found = (each for each in result.findings if severity in (None, each.severity))
    return {each.code: list(each.classes) for each in found}


def text_of(result, code):
    return next(each.text for each in result.findings if each.code == code)


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def figures(document, keys=("value", "low", "high")):
    """A report's or a comparison's figures as one flat mapping, with NaN for null."""
    groups = {"": document["overall"], **document["per_class"]}
    return {
        (name, metric, key): np.nan if entry[key] is None else entry[key]
        for name, entries in groups.items()
        for metric, entry in entries.items()
        if isinstance(entry, dict)
        for key in keys
    }
