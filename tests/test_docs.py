"""The examples in the README and the manual run, and show what they really print."""

import os
import re
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from support import ROOT

from docs import metric_table

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(<!-- not run -->\n)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def shell(line):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        line, shell=True, capture_output=True, text=True, env=os.environ | {"PATH": path}
    )
    assert done.returncode == int(line.endswith("# exits 1")), f"{line}\n{done.stdout}{done.stderr}"
    return done.stdout


@each_page
def test_examples(page, workspace):
    names = {"__name__": "__main__"}
    for is_exempt, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if is_exempt:
            continue
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                if line.startswith("classwise"):
                    shell(line)
        elif language == "console":
            line, shown = code.removeprefix("$ ").split("\n", 1)
            printed = shell(line)
            for part in shown.split("...\n"):
                assert part in printed
    plt.close("all")


@each_page
def test_links_lead_somewhere(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)\)", PAGES[0].read_text(encoding="utf-8")))
    assert listed == {page.name for page in PAGES[1:]}


def test_the_metric_reference_is_the_registry():
    assert metric_table.PAGE.read_text(encoding="utf-8") == metric_table.updated_page()
