"""The line of progress, on a pseudo-terminal. Work waits for the line, so no test is timed."""

import os
import select
import sys
import termios
import warnings
from contextlib import contextmanager, redirect_stderr, suppress

import pytest
from support import write

from classwise._cli import progress
from classwise._cli.progress import Progress
from classwise._inputs.tables.files import report_progress

pytestmark = pytest.mark.usefixtures("workspace")


class Terminal:
    def __init__(self, far_end, stream):
        self._far_end, self.stream, self.received = far_end, stream, b""

    def wait_for(self, text):
        start = len(self.received)
        while text.encode() not in self.received[start:]:
            assert select.select([self._far_end], [], [], 60)[0], f"{text} never came"
            self.received += os.read(self._far_end, 1 << 16)

    def everything(self):
        print("\0", end="", file=self.stream, flush=True)
        self.wait_for("\0")
        return self.received.decode().replace("\0", "")

    def screen(self):
        """The lines that are left to see, where a carriage return writes over its line."""
        lines = []
        for line in self.everything().split("\n"):
            seen = ""
            for part in line.split("\r"):
                seen = part + seen[len(part) :]
            lines.append(seen.rstrip())
        return lines


@pytest.fixture
def on_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(progress, "_TICK_SECONDS", 0.001)

    @contextmanager
    def opened():
        far_end, near_end = os.openpty()
        with os.fdopen(near_end, "w", encoding="utf-8") as stream, redirect_stderr(stream):
            yield Terminal(far_end, stream)
        os.close(far_end)

    return opened


@pytest.mark.parametrize(
    ("words", "steps"),
    [
        ("report imbalanced.csv --output r.json", "Working out intervals, Writing"),
        ("compare animals.csv animals_all_cat.csv", "Comparing, Working out intervals, Writing"),
        ("rank animals.csv animals_all_cat.csv", "Comparing, Working out intervals, Writing"),
        ("check imbalanced.csv --require accuracy>0", "Checking, Working out intervals, Writing"),
        ("tune digits_a.csv --calibrate temperature", "Tuning, Working out intervals, Writing"),
        ("errors imbalanced.csv", "Finding the rows, Writing"),
        ("slices tickets.csv", "Searching the slices, Working out intervals, Writing"),
        ("apply digits_b.csv --rule rule.json --output rows.csv", "Applying the rule"),
        ("sample live.csv --size 4", "Drawing rows, Writing"),
    ],
)
def test_every_command_names_its_steps_and_leaves_only_its_own_words(
    command, on_terminal, monkeypatch, words, steps
):
    write("live.csv", "id,pred\n" + "".join(f"{at},{at % 2}\n" for at in range(20)))
    if "--rule" in words:
        command("tune", "digits_a.csv", "--calibrate", "temperature", "--save-rule", "rule.json")
    piped, step, seen = command(*words.split()), Progress.step, []
    assert "\r" not in piped.err

    def waiting(self, name):
        step(self, name)
        if name not in seen:
            seen.append(name)
            terminal.wait_for(f" s] {name}")

    monkeypatch.setattr(Progress, "step", waiting)
    with on_terminal() as terminal:
        assert command.text(*words.split()) == piped.out
        assert terminal.screen() == piped.err.split("\n")
    assert ", ".join(seen) == steps


def test_a_file_shows_how_much_of_it_is_read_and_its_name_stays_text(on_terminal):
    with on_terminal() as terminal, Progress().shown():
        report_progress("\x1b[2J.csv", 3, 4)
        terminal.wait_for(r"Reading: \x1b[2J.csv, 75%")
        report_progress("\x1b[2J.csv", 4, 4)
        terminal.wait_for("Reading   ")


def test_warnings_and_errors_get_lines_of_their_own(on_terminal):
    with on_terminal() as terminal:
        with suppress(KeyboardInterrupt), Progress().shown():
            terminal.wait_for("Reading")
            sys.stderr.write(warnings.formatwarning("odd", UserWarning, "f", 1))
            terminal.wait_for("odd")
            for letter in "slow":
                print(letter, end="", file=sys.stderr, flush=True)
                terminal.wait_for(letter)
            print(file=sys.stderr)
            terminal.wait_for("Reading")
            raise KeyboardInterrupt
        print("end", file=sys.stderr)
        assert terminal.screen() == ["f:1: UserWarning: odd", "slow", "end", ""]


def test_the_line_fits_a_narrow_terminal(on_terminal):
    with on_terminal() as terminal:
        termios.tcsetwinsize(terminal.stream, (24, 20))
        with Progress().shown():
            report_progress("a long name for a file.csv", 1, 2)
            terminal.wait_for("50%")
        assert max(map(len, terminal.everything().split("\r"))) == 19


def test_quick_work_writes_nothing(command, on_terminal, monkeypatch):
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 3600)
    with on_terminal() as terminal:
        command("report", "animals.csv")
        assert terminal.everything() == ""
