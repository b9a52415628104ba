"""The page of errors, crossed with the options that shape it."""

from pathlib import Path

import pytest

import classwise as cw


@pytest.fixture(autouse=True)
def file(workspace):
    Path("secret").mkdir()
    rows = "x,a,b,kept\n" * 120 + "y,b,a,kept\n" * 5 + "x,a,a,\ny,b,b,\n" * 100
    Path("secret/p.csv").write_text("site,label,pred,note\n" + rows, encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "said", "rows"),
    [
        ("", "125 errors in 325 rows. This page shows the first 100.", 100),
        ("--all", "125 errors in 325 rows. This page shows all of them.", 125),
        ("--where site=y", "5 errors where site is &#34;y&#34;, among 105 rows.", 5),
        ("--where-actual a --where-predicted a", "0 errors where actual is", 0),
    ],
)
def test_the_page_counts_the_rows_that_it_shows(command, options, said, rows):
    command("errors", "secret/p.csv", *options.split(), "--output", "rows.html")
    page = Path("rows.html").read_text(encoding="utf-8")
    assert said in page
    assert page.count(">kept<") == rows
    assert "secret" not in page


def test_python_saves_the_page_and_still_returns_the_table():
    result = cw.evaluate_table("secret/p.csv")
    assert len(result.errors(where_actual="b", output="rows.html")) == 5
    assert Path("rows.html").read_text(encoding="utf-8").count(">kept<") == 5
    with pytest.raises(cw.InputError, match="has no picture"):
        result.errors(output="rows.png")
    with pytest.raises(cw.InputError, match=r"p\.csv"):
        result.errors(output="secret/p.csv")
