import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import write

import classwise as cw
from classwise._common.files import write_whole


def test_the_command_and_the_library_agree(command):
    printed = command.json("report", "digits_a.csv")
    for each in printed["findings"]:
        # An option is named as its reader would type it.
        each["text"] = re.sub(r"--calibrate (\w+)", r'calibrate="\1"', each["text"])
    assert printed == cw.evaluate_table("digits_a.csv").to_dict()


def test_one_class_is_worked_out(command):
    text = command.text("report", "animals.csv", "--class", "cat")
    for expected in ("6 / (6 + 4) = 0.600", "6 of 10", "6 of 12", "0.545", '"dog" (2)'):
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


def test_version(command):
    assert command.text("--version") == f"classwise {cw.__version__}\n"


def test_ctrl_c_ends_quietly(command, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("classwise._cli.run.models_of", interrupted)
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


def test_a_report_loads_no_other_job(workspace):
    script = (
        "import atexit, sys; from classwise._cli.main import main;"
        "atexit.register(lambda: print(*sys.modules)); main()"
    )
    words = [sys.executable, "-c", script, "report", "animals.csv"]
    loaded = set(subprocess.check_output(words, text=True).split())
    assert "classwise._results.report" in loaded
    assert not loaded & {"matplotlib", "jinja2", "scipy.stats", "scipy.optimize", "sklearn"}
    assert not loaded & {"classwise._compute.tuning", "classwise._compute.slices"}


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
    assert 'worse than always answering "cat"' in report.err
    comparison = command("compare", "digits_a.csv", "digits_b.csv", "--format", "csv")
    assert '"eight" and "nine" are no longer predicted' in comparison.err
    assert command("report", "imbalanced.csv", "--format", "json").err == ""
    assert command("errors", "imbalanced.csv", "--format", "csv").err == ""


def test_each_file_takes_its_own_prediction_column(command):
    write("wide.csv", "gold,old,new,newer\n" + "a,a,b,a\nb,b,b,b\n" * 30)
    compare = "compare", "wide.csv", "wide.csv", "--pred", "old", "--pred", "new"
    assert command.json(*compare)["comparisons"][0]["broken"] == 30
    assert "newer's predicted: newer" in command.text(*compare, "wide.csv", "--pred", "newer")
    assert "2 times for 3 files" in command.refusal(*compare, "wide.csv")
    check = "check", "wide.csv", "--baseline", "wide.csv"
    said = command.text(*check, "--pred", "new", "--pred", "old", status=1)
    assert "baseline's predicted: old" in said
    assert "candidate's predicted: new" in said
    command(*check, "--pred", "old", "--pred", "new")


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        *(("report", f"--{x}") for x in ("model", "truth", "cluster", "weight", "id", "class")),
        *(("errors", f"--{x}") for x in ("truth-file", "rule", "sheet", "count", "confidence")),
        *(("tune", f"--{x}") for x in ("costs", "save-rule", "maximize")),
        ("check", "--baseline"),
    ],
)
def test_a_second_value_does_not_replace_the_first(command, name, flag):
    said = command.refusal(name, "animals.csv", flag, "one", flag, "two")
    assert f'{flag} takes one value here, and was given "one" and "two"' in said


def test_the_same_value_may_be_given_twice(command):
    twice = ["--truth", "label", "--pred", "pred"] * 2
    assert command.json("report", "digits_a.csv", *twice)["settings"]["truth"] == "label"


@pytest.mark.parametrize("flag", ["--require", "--max-drop"])
@pytest.mark.parametrize("empty", ["", " ", "@empty.txt"])
def test_an_empty_condition_is_refused(command, flag, empty):
    write("empty.txt", "\n")
    check = "check", "animals.csv", "--baseline", "animals.csv", "--require", "accuracy>0"
    assert f'{flag} "{empty}" is empty' in command.refusal(*check, flag, empty)


@pytest.mark.parametrize("given", [{"require": ""}, {"require": [" "]}, {"max_drop": ""}])
def test_an_empty_condition_is_refused_in_python(given):
    result = cw.evaluate([0, 1], [0, 1])
    with pytest.raises(cw.InputError, match=r'" ?"'):
        cw.compare(result, result).check(**given)


def test_a_tilde_is_home_only_before_a_slash(command, monkeypatch):
    Path("home").mkdir()
    monkeypatch.setenv("HOME", str(Path("home").absolute()))
    Path("animals.csv").rename("~old.csv")
    write("~metrics.txt", "recall")
    outputs = "--output", "~new.json", "--output", "~/new.json"
    command("report", "~old.csv", "--metrics", "@~metrics.txt", *outputs)
    assert Path("~new.json").read_bytes() == Path("home/new.json").read_bytes()
    assert "is an input" in command.refusal("report", "~old.csv", "--output", "~old.csv")


def test_what_is_no_writable_file_is_left_as_it_is(command):
    os.mkfifo("pipe.json")
    Path(write("kept.json", "old")).chmod(0o444)
    Path("loop.json").symlink_to("loop.json")
    for name, words in {
        "pipe.json": "a pipe or a device",
        "kept.json": "write-protected",
        "loop.json": "symbolic links",
        "loop.json/a.json": "symbolic links",
        "kept.json/a.json": "no folder",
        "x" * 300 + ".json": "too long",
    }.items():
        assert words in command.refusal("report", "animals.csv", "--output", name)
        with pytest.raises(cw.InputError, match=words):
            cw.evaluate([0], [0]).save(name)
    assert Path("pipe.json").is_fifo()
    assert Path("kept.json").read_text() == "old"


def test_an_output_does_not_become_a_part_of_an_input_folder(workspace):
    Path("parts").mkdir()
    for name in (write("parts/0.csv", "label,pred\na,a\n"), "parts/errors.csv"):
        with pytest.raises(cw.InputError, match="inside the input folder"):
            write_whole(Path(name), b"lost", [workspace / "parts"])
    write_whole(Path("parts/report.html"), b"", [workspace / "parts"])
    assert sorted(each.name for each in Path("parts").iterdir()) == ["0.csv", "report.html"]


def in_a_shell(line):
    arguments = ["sh", "-c", f'"$0" -m classwise {line}', sys.executable]
    return subprocess.run(arguments, capture_output=True, text=True)


def test_a_file_on_standard_input_is_not_replaced(workspace):
    before = Path("animals.csv").read_bytes()
    done = in_a_shell("errors - --output animals.csv < animals.csv")
    assert (done.returncode, Path("animals.csv").read_bytes()) == (2, before)
    assert "is an input" in done.stderr


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("report animals.csv > /dev/full", 2, "standard output: No space left"),
        ("report animals.csv >&-", 2, "standard output: it is closed"),
        ("--help > /dev/full", 2, "No space left"),
        ("report absent.csv 2> /dev/full", 2, ""),
        ("report animals.csv 2>&-", 0, ""),
    ],
)
def test_a_full_or_closed_stream_is_no_failed_check(workspace, line, status, words):
    done = in_a_shell(line)
    assert done.returncode == status
    assert words in done.stderr
    assert len(done.stderr.splitlines()) == bool(words)


@pytest.mark.parametrize("fault", ["ZeroDivisionError", "BaseException", "EOFError"])
def test_an_unforeseen_fault_is_no_failed_check(workspace, fault):
    script = (
        "from classwise._cli import main, run\n"
        f"def fail(*_, **__): raise {fault}\n"
        "run.models_of = fail; main.main()"
    )
    arguments = [sys.executable, "-c", script, "report", "animals.csv"]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
