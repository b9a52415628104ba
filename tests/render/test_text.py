"""Text, Markdown and CSV."""

import csv
import io

import numpy as np
import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len
from support import made_up, near

import classwise as cw

HOSTILE = [
    *("<img src=x>", "[a](http://b.c)", "**b**", "_i_", "a|b", "`c`", "# h", "- x", "1. y"),
    *("&amp;", "![i][r]", "~~s~~", "\\", "[red]x"),
]


@pytest.mark.parametrize(
    ("classes", "name"),
    [(2, "{}"), (12, "a rather long name for class {}"), (15, "猫と犬{}"), (1000, "x" * 90 + "{}")],
)
def test_every_view_fits_80_columns(classes, name):
    truth, pred, _ = made_up(3000, classes)
    names = np.array([name.format(code) for code in range(classes)])
    result = cw.evaluate(names[truth], names[pred], count=np.full(3000, 10**5), by=names[truth % 2])
    change = cw.compare(
        result,
        cw.evaluate(names[truth], names[pred // 2], count=np.full(3000, 10**5)),
        accept="labels-mismatched",
    )
    for view in (result, result.of(names[0]), change, change.check()):
        lines = str(view).splitlines()
        assert max(map(cell_len, lines)) <= 80
        assert len(lines) <= 100


def test_many_classes_show_the_weakest_and_all_shows_the_rest():
    truth = np.repeat(np.arange(100, 130), 4)
    result = cw.evaluate(truth, np.where(truth == 125, 111, truth))
    assert str(result).split("F1\n")[1].startswith("125 ")
    assert "\n129 " not in str(result)
    assert "\n129 " in result.to_text(all=True)


def test_the_matrix_labels_its_axes_and_can_be_turned_or_normalised():
    result = cw.evaluate_matrix([[6, 2], [1, 1]], ["a", "b"], rows="actual")

    def matrix(**display):
        return " ".join(result.to_text(**display).split("\n\n")[-2].split())

    assert matrix() == "predicted actual a b a 6 2 b 1 1"
    assert matrix(transpose=True) == "actual predicted a b a 6 1 b 2 1"
    assert matrix(normalize="actual", transpose=True).endswith("a 0.75 0.50 b 0.25 0.50")
    assert matrix(normalize="all").endswith("a 0.60 0.20 b 0.10 0.10")


def test_control_characters_are_spelled_out():
    labels = ["\x1b[2Jx", "two\nlines", "\u202eflip"]
    result = cw.evaluate(labels, [labels[0]] * 3)
    for text in (str(result), str(result.of(labels[0])), result.to_markdown()):
        assert all(line.isprintable() for line in text.split("\n"))


def test_markdown_shows_labels_as_they_are():
    text = cw.evaluate(HOSTILE, [*HOSTILE[1:], HOSTILE[1]]).to_markdown()
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(text)
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {
        "text",
        "strong_open",
        "strong_close",
    }
    assert set(HOSTILE) <= {"".join(child.content for child in children) for children in inline}


def test_csv_has_every_figure_and_no_formula(tmp_path):
    labels = ["=1+1", "@x", "-1", "+a"]
    cw.evaluate(labels, [labels[0]] * 4).save(tmp_path / "report.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "report.csv").read_text())))
    values = {(row["class"], row["metric"]): row["value"] for row in rows}
    assert {name for name, _ in values} == {"", "'=1+1", "'@x", "-1", "'+a"}
    assert float(values["'=1+1", "f1"]) == near(0.4)


def test_an_estimate_acts_as_its_value():
    accuracy = cw.evaluate([0, 1, 1, 1], [0, 1, 1, 0])["accuracy"]
    assert (float(accuracy), f"{accuracy:.1%}", round(accuracy, 1)) == (0.75, "75.0%", 0.8)
    assert 0.7 < accuracy <= 0.75
    assert accuracy == 0.75
    with pytest.raises(AttributeError):
        accuracy.value = 1


def test_the_shares_of_a_class_without_rows_are_undefined():
    result = cw.evaluate_matrix([[3, 0], [1, 0]], ["a", "b"], rows="actual")
    shown = " ".join(result.to_text(normalize="predicted").split())
    assert "a 0.75 n/a b 0.25 n/a" in shown
