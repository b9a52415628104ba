"""The examples in the README and the manual run, and show what they really print."""

import dataclasses
import inspect
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from support import ROOT

import classwise as cw
from docs import make_reference as reference

MANUAL = sorted((ROOT / "docs").rglob("*.md"))
BLOCK = re.compile(r"^(<!-- not run -->\n)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)

each_page = pytest.mark.parametrize(
    "page", [ROOT / "README.md", *MANUAL], ids=lambda page: page.relative_to(ROOT).as_posix()
)


def printed_by(line, command):
    """Starting Python takes longer than most examples, so only a pipe or the like gets a shell."""
    status = int(found[1]) if (found := re.search(r"# exits (\d)$", line)) else 0
    unquoted = re.sub(r"""'[^']*'|"[^"$`]*"| #.*""", "", line)
    if line.startswith("classwise ") and not re.search(r"[|<>&;$`*?(]", unquoted):
        command.capsys.readouterr()
        return command.text(*shlex.split(line, comments=True)[1:], status=status)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        line, shell=True, capture_output=True, text=True, env=os.environ | {"PATH": path}
    )
    assert done.returncode == status, f"{line}\n{done.stdout}{done.stderr}"
    return done.stdout


@each_page
def test_examples(page, command):
    names = {"__name__": "__main__"}
    for is_exempt, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if is_exempt:
            continue
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                if line.startswith("classwise"):
                    printed_by(line, command)
        elif language == "console":
            for line, shown in re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", code):
                rest = printed_by(line.replace("\\\n", ""), command)
                for part in filter(None, shown.split("...\n")):
                    assert part in rest, line
                    rest = rest.partition(part)[2]
            assert code.startswith("$ ")
    plt.close("all")


@each_page
def test_links_lead_somewhere(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_navigation_lists_every_page():
    nav = (ROOT / "mkdocs.yml").read_text(encoding="utf-8").partition("\nnav:")[2]
    assert sorted(ROOT / "docs" / name for name in re.findall(r"\S+\.md", nav)) == MANUAL


def test_the_reference_is_up_to_date():
    made = reference.pages()
    stale = [path.name for path in made if path.read_text(encoding="utf-8") != made[path]]
    assert stale == [], f"Run `{reference.COMMAND}`."


def explained(documented, owner, seen=()):
    """The names in its docstring, and in those of the functions that it refers to."""
    mentioned = set(re.findall(r"`([\w.]+)", inspect.getdoc(documented) or ""))
    names = {*mentioned, *reference.entries(documented, "Args")}
    for name in mentioned - {*seen}:
        first, _, method = name.partition(".")
        other = getattr(owner, first, None) or getattr(cw, first, None)
        if callable(other := getattr(other, method, other)):
            names |= explained(other, owner, {*seen, *mentioned})
    return names


def test_every_public_name_and_argument_is_explained():
    public = [getattr(cw, name) for name in cw.__all__ if not name.startswith("_")]
    missing = []
    for owner in [*public, reference.Result, *reference.PLOTS]:
        members = {owner.__name__: owner}
        if inspect.isclass(owner):
            members |= {name: x for name, x in vars(owner).items() if not name.startswith("_")}
        for name, each in members.items():
            needed, known = set(), explained(each, owner) | {"self", "ax"}
            if inspect.isfunction(each) or each is cw.Tally:
                needed = set(inspect.signature(each).parameters)
                known |= explained(owner, owner)
            elif dataclasses.is_dataclass(each):
                needed = {field.name for field in dataclasses.fields(each) if field.name[0] != "_"}
                known = set(reference.entries(each, "Attributes"))
            missing += [f"{owner.__name__}: {name}, {x}" for x in sorted(needed - known)]
            missing += [] if each.__doc__ else [f"{owner.__name__}: {name}"]
    assert missing == []
