"""Remake the README's pictures of the HTML pages. Needs Playwright, and chromium on PATH."""

import os
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import classwise as cw

HERE = Path(__file__).resolve().parent
WIDTH = 1080


def main() -> None:
    # Pages name their files as they were given.
    os.chdir(HERE.parents[1] / "examples" / "data")
    before, after = (cw.evaluate_table(f"digits_{name}.csv") for name in "ab")
    # Each picture ends under the first element that its selector finds.
    pictures = {
        "report-page.png": (before, "#matrix"),
        "comparison-page.png": (cw.compare(before, after), "#changes .sheet"),
    }
    with sync_playwright() as driver, tempfile.TemporaryDirectory() as folder:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for name, (result, last) in pictures.items():
            path = Path(folder, name).with_suffix(".html")
            result.save(path)
            page = browser.new_page(viewport={"width": WIDTH, "height": 2000})
            page.goto(path.as_uri())
            if result is before:
                page.locator("#matrix .wrong[title]").first.click()
            box = page.locator(last).first.bounding_box()
            clip = {"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"] + 16}
            page.screenshot(path=HERE / name, clip=clip)
            fewer_colours = Image.open(HERE / name).quantize(method=Image.Quantize.MAXCOVERAGE)
            fewer_colours.save(HERE / name, optimize=True)


if __name__ == "__main__":
    main()
