"""Pages name the right rows, causes and files."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import classwise as cw

pytestmark = pytest.mark.parametrize("browser", ["chromium"], indirect=True)
PHONE = {"width": 390, "height": 664}
MARKUP = "<img src=x onerror=alert(1)> and <b>more</b> of a sentence that is long enough to wrap"


def counted(*cells, columns=("label", "pred")):
    """A table from cells, each its values and then its number of rows."""
    rows = [values for *values, count in cells for _ in range(count)]
    return pl.DataFrame(rows, schema=list(columns), orient="row")


def text(page, selector):
    return " ".join(" ".join(page.locator(selector).all_text_contents()).split())


def notes(wrong):
    rows = counted(("a", "b", wrong), ("a", "a", 10), ("b", "b", 10))
    return cw.evaluate_table(rows.with_columns(note=pl.lit(MARKUP)))


def test_errors_have_a_page_on_which_text_stays_text(visit, tmp_path):
    notes(130).errors(output=tmp_path / "rows.html")
    page = visit((tmp_path / "rows.html").read_text(encoding="utf-8"), viewport=PHONE)
    assert "130 errors in 150 rows. This page shows the first 100." in text(page, "header")
    assert page.get_by_text(MARKUP, exact=True).count() == 100
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_the_page_of_errors_says_which_rows_were_asked_for(visit, command):
    counted(("a", "a", 9), ("b", "b", 9)).write_csv("old.csv")
    counted(("a", "b", 3), ("a", "a", 6), ("b", "a", 2), ("b", "b", 7)).write_csv("new.csv")
    asked = "--baseline", "old.csv", "--where-actual", "a", "--output", "rows.html"
    command("errors", "new.csv", *asked)
    page = visit(Path("rows.html").read_text(encoding="utf-8"))
    assert text(page, "h1") == "new.csv against old.csv"
    said = '3 broken rows where actual is "a", among 18 rows. This page shows all of them.'
    assert said in text(page, "header")
    assert page.locator("tbody th").all_text_contents() == ["1", "2", "3"]


def in_files(folder, names, wrong):
    found = []
    for name, count in zip(names, wrong, strict=True):
        (folder / name).parent.mkdir(exist_ok=True)
        counted(("a", "b", count), ("a", "a", 100 - count), ("b", "b", 50)).write_csv(folder / name)
        found.append(cw.evaluate_table(folder / name))
    return cw.compare(*found)


@pytest.mark.parametrize(
    "pattern",
    [
        "{}/predictions.csv",
        "predictions_of_the_large_model_finetuned_{}_on_the_held_out_test_set.csv",
    ],
)
def test_files_keep_the_part_of_their_names_that_differs(visit, tmp_path, pattern):
    page = visit(in_files(tmp_path, [pattern.format(f"run{i}") for i in range(3)], (40, 5, 20)))
    for shown in (page.locator("nav a"), page.locator("h2"), page.locator("header tbody th")):
        best, second, *_ = shown.all_text_contents()
        assert ("run1" in best, "run2" in second) == (True, True)
    assert "run0" in text(page, "h1")
    assert tmp_path.name not in page.content()


@pytest.mark.parametrize(("wrong", "is_tied"), [((40, 5, 6, 30), True), ((40, 2, 25, 30), False)])
def test_the_banner_tells_of_a_tie_for_the_lead(visit, tmp_path, wrong, is_tied):
    page = visit(in_files(tmp_path, ["base.csv", "x.csv", "y.csv", "z.csv"], wrong))
    banner = page.locator("header > p.good").first.text_content()
    assert ("not the clear winner: y.csv may be as good" in banner) == is_tied
    assert (", the best of" in page.title()) != is_tied


def test_the_rows_that_broke_are_those_of_the_group_that_got_worse(visit):
    # Both classes gain overall. The first 9 rows break in the north, and the next 52 in the south.
    cells = [
        ("north", "a", "a", "b", 9),
        ("south", "a", "a", "b", 26),
        ("south", "b", "b", "a", 26),
        ("north", "a", "b", "a", 60),
        ("north", "b", "a", "b", 60),
        *((region, x, x, x, 60) for region in ("north", "south") for x in "ab"),
    ]
    rows = counted(*cells, columns=("region", "label", "old", "new"))
    page = visit(
        cw.compare(*(cw.evaluate_table(rows, pred=x, by="region") for x in ("old", "new")))
    )
    assert '52 of the 61 rows that broke are in the group "south"' in text(page, "#broken-rows")
    numbers = [*map(int, page.locator("#broken-rows tbody th").all_text_contents())]
    assert numbers
    assert set(numbers) <= set(range(10, 62))
    assert f"The first {len(numbers)} of the 52 rows" in text(page, "#broken-rows h3")


@pytest.mark.parametrize(
    ("alarms", "misses", "cause"),
    [(21, 1, "21 false alarms, 11 of 12 found"), (1, 9, "11 of 20 found, 1 false alarm")],
)
def test_the_lowest_f1_is_explained_by_its_larger_cause(visit, alarms, misses, cause):
    cells = ("a", "a", 11), ("a", "b", misses), ("b", "a", alarms), ("b", "b", 200), ("c", "c", 50)
    page = visit(cw.evaluate_table(counted(*cells)))
    assert cause in text(page, ".tiles > div:has-text('Lowest F1')")


def test_a_group_leads_with_the_class_that_it_misses_most(visit):
    cells = [(x, "big", 1) for x in "xyz"] + [("big", "x", 20), ("big", "big", 30)]
    rows = counted(*((*cell[:2], g, cell[2]) for g in "gh" for cell in cells), columns="LPG")
    page = visit(cw.evaluate_table(rows, truth="L", pred="P", by="G"), at="#group-0")
    assert page.locator("#group-0 tbody th").first.inner_text() == "big"


def test_a_label_that_is_left_out_is_not_said_to_be_mistaken_for_nothing(visit):
    truth, pred = [["a", "b"]] * 40 + [["c"]] * 10, [["b"]] * 28 + [["a", "b"]] * 12 + [["c"]] * 10
    page = visit(cw.evaluate(truth, pred, multilabel=True))
    bars = text(page, "#class-0 .pairs > div:first-child .bars")
    assert bars == "28 none in particular: it was just left out"


def test_the_page_of_runs_opens_with_how_much_the_seed_matters(visit):
    truth = np.tile(["a", "b"], 50)
    runs = [np.where(np.arange(100) < wrong, truth[::-1], truth) for wrong in (10, 20, 30)]
    rows = pl.concat(
        pl.DataFrame({"label": truth, "pred": x, "seed": i}) for i, x in enumerate(runs)
    )
    page = visit(cw.evaluate_table(rows, run="seed"), viewport=PHONE)
    said = page.get_by_text("How much the seed matters")
    assert "accuracy from 0.700 to 0.900" in said.inner_text()
    assert said.bounding_box()["y"] < PHONE["height"]
