import json
import os
import shutil
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings
from support import EXAMPLES

from classwise._cli.main import run

pytest.register_assert_rewrite("engines.contract", "engines.made_up")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def _fail_if_skipped(report):
    if os.environ.get("CI") and report.skipped:
        report.outcome = "failed"
        report.longrepr = f"Nothing may skip in CI: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """A working folder that holds a copy of the example files."""
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@dataclass
class Command:
    """Runs the command in this process."""

    capsys: pytest.CaptureFixture

    def __call__(self, *arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            run(list(map(str, arguments)))
        captured = self.capsys.readouterr()
        assert ended.value.code == status, captured.out + captured.err
        return captured

    def text(self, *arguments, status=0):
        return self(*arguments, status=status).out

    def json(self, *arguments, status=0):
        text = self.text(*arguments, "--format", "json", status=status)
        return json.loads(text, parse_constant=pytest.fail)

    def refusal(self, *arguments):
        captured = self(*arguments, status=2)
        assert captured.out == ""
        return captured.err


@pytest.fixture
def command(workspace, capsys):
    return Command(capsys)
