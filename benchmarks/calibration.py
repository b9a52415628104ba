"""Calibration of many classes beside a report on the file: `python -m benchmarks.calibration`.

Both are timed as whole commands. The exit status is 1 when tuning takes over four times as long.
"""

import subprocess
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.speed import COMMAND, Peer, labels, main, probabilities


def command(*words):
    subprocess.run([COMMAND[0], *words, "--format", "json"], stdout=subprocess.DEVNULL, check=True)


def calibration(folder, method, rows=20_000, classes=1000):
    path = Path(folder, "scores.csv")
    if not path.exists():
        truth, _ = labels(rows, classes)
        table = pl.DataFrame(probabilities(truth, classes), [f"p_{k}" for k in range(classes)])
        table.with_columns(y_true=truth).write_csv(path)
    return partial(command, "tune", path, "--calibrate", method), [
        Peer("`classwise report`", partial(command, "report", path), 1 / 4)
    ]


def cases(folder):
    return {
        f"`tune --calibrate {method}`, 20k x 1,000": partial(calibration, folder, method)
        for method in ("temperature", "bias")
    }


if __name__ == "__main__":
    main(cases, __doc__)
