"""Made-up predictions, and a check that two documents say the same."""

import numpy as np
import pandas as pd
import pytest

CLASSES = ["cat", "dog", "tiger", "wolf"]
SCORES = [f"p_{name}" for name in CLASSES]


def predictions(rows=600, seed=0):
    """Sorted by class, so that most pieces of the table lack most classes."""
    rng = np.random.default_rng(seed)
    codes = np.sort(rng.choice(4, rows, p=[0.5, 0.3, 0.15, 0.05]))
    names = np.array(CLASSES)
    table = {"id": np.arange(rows), "y_true": names[codes]}
    for pred, prefix, skill in (("y_pred", "p", 1.5), ("rival", "q", 2.5)):
        odds = np.exp(rng.normal(size=(rows, 4)) + skill * np.eye(4)[codes])
        shares = odds / odds.sum(axis=1, keepdims=True)
        table[pred] = names[shares.argmax(axis=1)]
        table |= {f"{prefix}_{name}": shares[:, at] for at, name in enumerate(CLASSES)}
    return pd.DataFrame(table).assign(
        w=rng.uniform(0.1, 3, rows),
        n=rng.integers(0, 4, rows),
        site=rng.choice(["eu", "us", "asia"], rows),
        patient=rng.integers(0, rows // 5, rows),
    )


def assert_same(found, expected):
    """Two results agree in every key and word, and in every number up to the order of sums."""
    assert dict(_leaves(found.to_dict())) == {
        path: pytest.approx(leaf, rel=1e-9, abs=1e-12) if isinstance(leaf, float) else leaf
        for path, leaf in _leaves(expected.to_dict())
    }


def _leaves(node, path=""):
    if isinstance(node, dict | list):
        yield f"{path} length", len(node)
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _leaves(child, f"{path}/{key}")
    else:
        yield path, node
