"""For mypy, which also fails where a line that is marked as wrong passes."""

from pathlib import Path
from typing import assert_type

import numpy as np
import polars as pl

import classwise as cw


class Foreign:
    """Shaped like a tensor or a pandas column, whose own types would take mypy long to read."""

    def __array__(self, dtype: object = None) -> np.ndarray:
        return np.zeros(2)


def program(frame: pl.DataFrame, foreign: Foreign) -> None:
    r = cw.evaluate(["a", "b"], np.array(["a", "b"]), classes=("a", "b"), ignore=-100)
    cw.evaluate(frame["y"], scores=frame, weight=[1.0, 2.0], rename={0: "a"}, metrics="f1")
    cw.evaluate(foreign, scores=foreign, cluster=range(2), score_classes=np.arange(2))
    cw.evaluate_table(frame.lazy(), scores="p_*", truth_file=Path("truth.csv"))
    cw.evaluate_table({"y": [0]}, rule="rule.json")
    cw.evaluate_matrix([[1, 0], [0, 1]], ["a", "b"], rows="actual")
    cw.Tally(range(3), leave_out=0).update(foreign, foreign)
    cw.compare(r, r, metrics=["f1"]).check("mcc>0", max_drop={"mcc": 0.1})
    tuning = r.tune(recall={"a": 0.9}, costs=np.eye(2))
    tuning.rule.apply(foreign, classes=["a", "b"])
    cw.evaluate([0], scores=[[1, 0]], rule=tuning)
    cw.scorer("mcc", rule=tuning.rule)
    cw.compute_metrics({0: "a"}, leave_out="a")
    r.errors(where_actual="a")
    assert_type(dict(r)["mcc"].low, float)

    cw.evaluate(3)  # type: ignore[arg-type]
    cw.evaluate([0], [0], rename=["a"])  # type: ignore[arg-type]
    cw.evaluate([0], [0], rule=r)  # type: ignore[arg-type]
    cw.scorer("mcc", levle=0.9)  # type: ignore[call-arg]
    cw.compute_metrics(missing="skip")  # type: ignore[arg-type]
