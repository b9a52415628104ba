"""The time of extraction, by rows and distinct answers: `python -m benchmarks.extraction`."""

import numpy as np
import polars as pl

import classwise as cw
from benchmarks.timing import best_of

NAMES = pl.Series(["negative", "neutral", "positive"])


def accuracy(truth, pred, **options):
    return cw.evaluate(truth, pred, **options)["accuracy"].value


def main():
    print("| Rows | Distinct answers | Plain labels | Sentences |\n|--:|--:|--:|--:|")
    for rows, distinct in ((10_000, 100), (1_000_000, 100), (10_000, 10_000), (1_000_000, 10_000)):
        which = np.arange(rows) % distinct
        truth, pred = NAMES[np.random.default_rng(0).integers(3, size=rows)], NAMES[which % 3]
        said = "Review " + pl.Series(which).cast(pl.String) + " is, on the whole, **" + pred + "**."
        plain, expected = best_of(accuracy, truth, pred)
        seconds, found = best_of(accuracy, truth, said, extract=True)
        assert found == expected
        print(f"| {rows:,} | {distinct:,} | {plain * 1000:,.0f} ms | {seconds * 1000:,.0f} ms |")


if __name__ == "__main__":
    main()
