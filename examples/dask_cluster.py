"""Evaluate and compare two models' predictions on a Dask cluster. The data are made up.

Run `python examples/dask_cluster.py` for a cluster on this machine, or add a scheduler's address.
"""

import sys

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.distributed import Client

import classwise as cw


def day_of_logs(day, rows=20_000):
    rng = np.random.default_rng(day)
    truth, old_guess, new_guess = rng.choice(["bill", "delivery", "refund"], (3, rows))
    return pd.DataFrame(
        {
            "truth": truth,
            "old": np.where(rng.random(rows) < 0.80, truth, old_guess),
            "new": np.where(rng.random(rows) < 0.82, truth, new_guess),
            "region": rng.choice(["eu", "us"], rows),
        }
    )


def report():
    # With real data: dd.read_parquet("logs/")
    logs = dd.from_map(day_of_logs, range(10))
    old = cw.evaluate_table(logs, truth="truth", pred="old")
    new = cw.evaluate_table(logs, truth="truth", pred="new", by="region")
    print(new, cw.compare(old, new), sep="\n\n")


if __name__ == "__main__":
    with Client(sys.argv[1]) if sys.argv[1:] else Client(dashboard_address="127.0.0.1:0"):
        report()
