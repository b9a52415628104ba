"""Remake the pictures in docs/images from the example data: `python -m docs.make_figures`."""

from contextlib import chdir
from pathlib import Path

from matplotlib import style

import classwise as cw

DOCS = Path(__file__).resolve().parent
IMAGES, EXAMPLES = DOCS / "images", DOCS.parent / "examples" / "data"


def main() -> None:
    style.use("default")
    old, new = (cw.evaluate_table(f"digits_{name}.csv") for name in "ab")
    plots = {"roc": old.plot.roc(), "changes": cw.compare(old, new).plot.changes()}
    for name, ax in plots.items():
        ax.figure.savefig(IMAGES / f"{name}.png", dpi=120)


if __name__ == "__main__":
    # From there, the pictures name the files without their folder.
    with chdir(EXAMPLES):
        main()
