"""Remake the pictures in docs/images from the example data: `python -m docs.make_figures`."""

from contextlib import chdir
from pathlib import Path

from matplotlib import style

import classwise as cw

DOCS = Path(__file__).resolve().parent
IMAGES, EXAMPLES = DOCS / "images", DOCS.parent / "examples" / "data"


def main() -> None:
    style.use("default")
    animals, imbalanced, digits = (
        cw.evaluate_table(f"{name}.csv") for name in ("animals", "imbalanced", "digits_a")
    )
    imbalanced.save(IMAGES / "overview.png")
    change = cw.compare(digits, cw.evaluate_table("digits_b.csv"))
    plots = {
        "matrix": animals.plot.matrix(),
        "roc": digits.plot.roc(),
        "changes": change.plot.changes(),
    }
    for name, ax in plots.items():
        ax.figure.savefig(IMAGES / f"{name}.png", dpi=120)


if __name__ == "__main__":
    # From there, the pictures name the files without their folder.
    with chdir(EXAMPLES):
        main()
