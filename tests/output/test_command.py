import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import write

import classwise as cw


def test_the_command_and_the_library_agree(command):
    assert command.json("report", "digits_a.csv") == cw.evaluate_table("digits_a.csv").to_dict()


def test_one_class_is_worked_out(command):
    text = command.text("report", "animals.csv", "--class", "cat")
    for expected in ("6 / (6 + 4) = 0.600", "6 of 10", "6 of 12", "0.545", "dog (2)"):
        assert expected in text


def test_lists_are_csv_lines_or_files(command):
    write("run.csv", 'y_true,y_pred\n"a, b",c\nc,c\n-100,c\n')
    write("classes.txt", "\ufeffc\r\n\r\na, b\r\n")
    for classes in ('c, "a, b"', "@classes.txt"):
        report = command.json("report", "run.csv", "--classes", classes, "--ignore", "-100")
        assert report["classes"] == ["c", "a, b"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["absent.csv"], "absent.csv"),
        (["animals.csv", "--class", "cot"], 'Did you mean "cat"?'),
        (["animals.csv", "--classes", "cat"], "--classes"),
        (["animals.csv", "--classes", "@absent.txt"], "absent.txt"),
        (["animals.csv", "--rename", "cat"], "OLD=NEW"),
        (["animals.csv", "--rows", "actual"], "--matrix"),
        (["animals.csv", "--matrix", "--rows", "actual", "--by", "x"], "no use for --by"),
        (["animals.csv", "--level", "95"], "--level"),
        (["animals.csv", "--missing", "skip"], "drop"),
        (["animals.csv", "--output", "report.doc"], ".html"),
        (["animals.csv", "--output", "absent/report.json"], "no folder"),
        (["-", "--truth-file", "-"], "only once"),
    ],
)
def test_bad_usage_is_explained(command, arguments, words):
    assert words in command.refusal("report", *arguments)


def test_an_input_is_never_replaced(command):
    before = Path("animals.csv").read_bytes()
    Path("link.csv").symlink_to("animals.csv")
    for arguments in (
        ["report", "animals.csv"],
        ["check", "digits_a.csv", "--baseline", "animals.csv"],
    ):
        assert "is an input" in command.refusal(*arguments, "--output", "link.csv")
    with pytest.raises(cw.InputError, match="is an input"):
        cw.evaluate_table("animals.csv").save("./animals.csv")
    assert Path("animals.csv").read_bytes() == before


def test_a_failed_write_leaves_the_old_file_and_nothing_else(command, monkeypatch):
    def full_disk(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    write("report.json", "old")
    before = set(Path().iterdir())
    monkeypatch.setattr(Path, "write_bytes", full_disk)
    assert "No space left" in command.refusal("report", "animals.csv", "--output", "report.json")
    assert (Path("report.json").read_text(), set(Path().iterdir())) == ("old", before)


@pytest.mark.parametrize("name", ["report", "compare", "check", "tune", "errors"])
def test_help_has_an_example(command, name):
    assert f"Example: classwise {name}" in command.text(name, "--help")


def test_version(command):
    assert command.text("--version") == f"classwise {cw.__version__}\n"


def test_ctrl_c_ends_quietly(command, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("classwise._cli.run.table_evaluation", interrupted)
    assert command("report", "animals.csv", status=130).err.strip() == ""


def test_a_closed_pipe_ends_quietly_and_keeps_the_status(workspace):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = ["-m", "classwise", "check", "animals.csv", "--require", "accuracy>0.1"]
    done = subprocess.run([sys.executable, *arguments], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_closed_pipe_for_findings_does_not_lose_the_result(workspace):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = ["-m", "classwise", "report", "imbalanced.csv", "--format", "csv"]
    done = subprocess.run([sys.executable, *arguments], stdout=subprocess.PIPE, stderr=writer)
    os.close(writer)
    assert (done.returncode, done.stdout[:18]) == (0, b"class,metric,value")


def test_import_and_tallies_load_numpy_only():
    script = (
        "import sys, classwise as cw; tally = cw.Tally(); tally.update(['a'], ['a']);"
        "tally.result()['macro_f1'].value; print(*{name.split('.')[0] for name in sys.modules})"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "numpy" in loaded
    assert not loaded & {
        "polars",
        "scipy",
        "matplotlib",
        "jinja2",
        "typer",
        "rich",
        "pandas",
        "sklearn",
    }


def test_labels_with_an_equals_sign_can_be_renamed(command):
    write("run.csv", "y_true,y_pred\n<=50K.,<=50K\n>50K,>50K\n")
    assert command.json("report", "run.csv", "--rename", "<=50K.=<=50K")["classes"] == [
        "<=50K",
        ">50K",
    ]


def test_findings_go_to_standard_error_beside_csv(command):
    report = command("report", "imbalanced.csv", "--format", "csv")
    assert report.out.startswith("class,metric,value")
    assert "worse than always answering cat" in report.err
    comparison = command("compare", "digits_a.csv", "digits_b.csv", "--format", "csv")
    assert "eight and nine are no longer predicted" in comparison.err
    assert command("report", "imbalanced.csv", "--format", "json").err == ""
    assert command("errors", "imbalanced.csv", "--format", "csv").err == ""
