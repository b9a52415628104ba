"""Long answers beside the reading of their file: `python -m benchmarks.extraction`.

The answers are made up and all differ. The exit status is 1 when a ratio misses its target.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import classwise as cw
from benchmarks.timing import best_of

ROWS, LENGTH, TARGET = 100_000, 1_000, 30
LETTERS, WORDS = ["A", "B", "C", "D"], ["negative", "neutral", "positive"]
REASONS = (
    "In case {row}, one might take it for {rival}, which fits a part of the question. "
    + "The figures in the second table, taken together, point the other way.\n" * 15
)
STYLES = {
    "Letters, stated last": (LETTERS, "{reasons}.\n\nAnswer: {name}"),
    "Words, stated last": (WORDS, "{reasons}. So the answer is **{name}**."),
    "Words, stated first": (WORDS, "{name}\n\n{reasons}"),
}


def write(path, names, style):
    """The share of right answers in the file."""
    random = np.random.default_rng(0)
    truth, stated, rivals = random.choice(names, (3, ROWS))
    stated = np.where(random.random(ROWS) < 0.6, truth, stated)
    said = [
        style.format(name=name, reasons=REASONS.format(row=row, rival=rival)[:LENGTH])
        for row, (name, rival) in enumerate(zip(stated, rivals, strict=True))
    ]
    pl.DataFrame({"y_true": truth, "y_pred": said}).write_csv(path)
    return (truth == stated).mean()


def accuracy(path):
    return cw.evaluate_table(path, extract=True).to_dict()["overall"]["accuracy"]["value"]


def main():
    print("| Answers | Polars reads | classwise | Ratio | Limit |\n|---|--:|--:|--:|--:|")
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "answers.csv")
        for title, (names, style) in STYLES.items():
            expected = write(path, names, style)
            reading, _ = best_of(pl.read_csv, path)
            seconds, found = best_of(accuracy, path)
            assert abs(found - expected) < 1e-9
            ratios.append(seconds / reading)
            print(f"| {title} | {reading:.2f} s | {seconds:.2f} s | {ratios[-1]:.0f} | {TARGET} |")
    return max(ratios) >= TARGET


if __name__ == "__main__":
    sys.exit(main())
