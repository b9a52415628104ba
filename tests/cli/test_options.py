"""What follows from the declaration of an option."""

import re
import shlex

import pytest
from support import write

from classwise._cli import app
from classwise._cli.flags import declared_in
from classwise._cli.run import SHARED_FLAGS

COMMANDS = ["report", "compare", "check", "tune", "errors"]


@pytest.mark.parametrize("name", COMMANDS)
def test_short_help_fits_one_screen(command, name):
    lines = command.text(name, "-h").splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) < 80
    assert 2 <= sum(line.startswith(f"  classwise {name} ") for line in lines) <= 3
    assert f"classwise {name} --help" in lines[-1]


@pytest.mark.parametrize("name", COMMANDS)
def test_the_examples_use_options_that_the_command_offers(command, name):
    text = command.text(name, "--help")
    examples = shlex.split(" ".join(re.findall(r"^  classwise .*", text, re.M)))
    used = {word for word in examples if word.startswith("--")}
    assert used
    assert used <= set(re.findall(r"^  (--[\w-]+)", text, re.M))


def test_long_help_groups_the_options_and_keeps_brackets(command):
    text = command.text("check", "--help")
    headings = [
        "Examples",
        "Arguments",
        "Options",
        "Columns",
        "Models",
        "Runs",
        "Files",
        "Labels",
        "Numbers",
        "Production",
        "Output",
    ]
    assert re.findall(r"^(\w+):$", text, re.M) == headings
    assert text.index("Files:") < text.index("--truth-file") < text.index("Labels:")
    assert "'recall[cat]>=0.8' or 'recall[*].low>0.5'" in text


@pytest.mark.parametrize(
    ("flag", "offering"),
    [
        ("--seed", {"tune"}),
        ("--by", {"report", "compare", "check"}),
        ("--matrix", {"report", "compare", "check"}),
        ("--transpose", {"report", "compare", "check", "tune"}),
        ("--level", {"report", "compare", "check", "tune"}),
        ("--keep-rows", set()),
    ],
)
def test_a_command_offers_only_what_it_uses(command, flag, offering):
    assert {name for name in COMMANDS if f"\n  {flag} " in command.text(name, "--help")} == offering


@pytest.mark.parametrize(
    "arguments", ["report --seed 7", "tune --rows actual", "errors --level 0.9", "errors --by site"]
)
def test_a_flag_that_a_command_does_not_use_is_refused(command, arguments):
    name, flag, value = arguments.split()
    assert f"No such option: {flag}" in command.refusal(name, "animals.csv", flag, value)


TWO_VALUES = {
    "--format": ("json", "csv"),
    "--rows": ("actual", "predicted"),
    "--normalize": ("actual", "predicted"),
    "--average-over": ("actual", "seen"),
    "--missing": ("drop", "wrong"),
    "--score-kind": ("logit", "raw"),
    "--sort": ("margin", "confidence"),
    "--level": (0.8, 0.9),
    "--tolerance": (0.1, 0.2),
}


@pytest.mark.parametrize("name", app.COMMANDS)
def test_no_option_is_cut_down_to_its_last_value(name, command):
    own = declared_in(app.COMMANDS[name])
    files = ["animals.csv" for each in own if each.is_positional]
    files += {"apply": ["--rule", "rule.json"], "sample": ["--size", 1]}.get(name, [])
    offered = [*own, *(each for each in SHARED_FLAGS if name in each.option.commands)]
    for flag in offered:
        if flag.option.value.form == "one" and not flag.is_positional:
            first, second = TWO_VALUES.get(flag.spelling, (1, 2))
            said = command.refusal(name, *files, flag.spelling, first, flag.spelling, second)
            assert f"{flag.spelling} takes one value" in said


@pytest.mark.parametrize(
    "arguments",
    [
        ["report", "--truth-file", "kept.txt"],
        ["report", "--rule", "kept.txt"],
        ["report", "--classes", "@kept.txt"],
        ["compare", "kept.txt"],
        ["check", "--require", "@kept.txt"],
        ["tune", "--costs", "kept.txt"],
        ["tune", "--recall", "@kept.txt"],
        ["errors", "--where-actual", "@kept.txt"],
    ],
)
def test_no_file_that_an_option_names_is_replaced(command, arguments):
    write("kept.txt", "cat=0.9\n")
    name, *rest = arguments
    assert "is an input" in command.refusal(name, "animals.csv", *rest, "--output", "kept.txt")


def test_a_rule_and_an_output_need_names_of_their_own(command):
    tune = "tune", "digits_a.csv", "--maximize", "macro_f1", "--save-rule"
    assert "also an --output" in command.refusal(*tune, "a.json", "--output", "./a.json")
    assert "is an input" in command.refusal(*tune, "digits_a.csv")
