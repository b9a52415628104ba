"""What the terminal shows by default, and what it leaves to --all."""

import re
from pathlib import Path

import pytest

import classwise as cw

FAILING = ("check", "digits_b.csv", "--baseline", "digits_a.csv")
PASSING = ("check", "digits_a.csv", "--baseline", "digits_b.csv")


@pytest.mark.parametrize(
    ("words", "status", "most", "left_out"),
    [
        (("report", "digits_a.csv"), 0, 42, ["\nmicro ", "\nkappa ", "average precision"]),
        (("compare", "digits_a.csv", "digits_b.csv"), 0, 35, ["Confusions that grew", "\nkappa "]),
        (FAILING, 1, 20, ["recall[two]"]),
        (PASSING, 0, 12, ["recall[two]"]),
    ],
)
def test_the_digits_fit_a_screen_and_all_has_the_rest(command, words, status, most, left_out):
    short, whole = (command.text(*words, *more, status=status) for more in ((), ("--all",)))
    assert len(short.splitlines()) <= most
    assert max(map(len, short.splitlines())) <= 80
    assert "--all shows" in short
    for each in left_out:
        assert each in whole
        assert each not in short
    assert re.findall("^! .*", short, re.M) == re.findall("^! .*", whole, re.M)


def test_a_comment_leads_with_what_failed(command):
    first, _, second, *_ = command.text(*FAILING, "--format", "markdown", status=1).splitlines()
    assert first.startswith("**Check failed")
    assert "from 0.867 to 0.749" in second


def test_a_condition_that_was_asked_for_is_shown_though_it_passed(command):
    assert "\nrecall[nine]>0.6 " in command.text(*PASSING, "--require", "recall[nine]>0.6")


def test_a_micro_average_stays_where_it_is_not_the_accuracy():
    assert "\nmicro " in str(cw.evaluate(list("aabb"), list("a?ba"), abstain="?"))


def test_identical_figures_are_not_called_unclear():
    old, new = (cw.evaluate(list("aaabbb"), list(pred)) for pred in ("aababb", "aabbbb"))
    lines = {line[:2]: line for line in str(cw.compare(old, new)).splitlines()}
    assert lines["b "].endswith("unclear")
    assert not lines["a "].endswith("unclear")


def test_narrow_intervals_fit_one_table_in_one_style():
    result = cw.evaluate_matrix([[9000, 1000], [500, 9500]], ["cat", "dog"], rows="actual")
    (line,) = re.findall(r"^cat .*\[.*", str(result), re.M)
    assert len(re.findall(r"0\.\d{3} \[0\.\d{3}, 0\.\d{3}\]", line)) == 3


def test_brief_leaves_saved_files_whole(command):
    command.text("report", "animals.csv", "--brief", "--output", "a.txt")
    assert Path("a.txt").read_text(encoding="utf-8") == command.text("report", "animals.csv")


def test_brief_names_the_slice(command):
    text = command.text("slices", "tickets.csv", "--over", "channel,language", "--brief")
    assert "channel is phone" in text


@pytest.mark.parametrize("name", ["report", "compare", "rank"])
def test_latex_is_one_table_without_paths(command, name):
    files = [Path(f"digits_{x}.csv").resolve() for x in ("a" if name == "report" else "abc")]
    text = command.text(name, *files, "--format", "latex")
    assert text.count(r"\begin{tabular}") == text.count(r"\caption{") == 1
    assert r"95\% intervals" in text
    assert "/" not in text


def test_errors_does_not_advise_the_option_that_was_given(command):
    assert "--output" in command.text("errors", "digits_a.csv")
    assert "--output" not in command.text("errors", "digits_a.csv", "--output", "e.csv")
