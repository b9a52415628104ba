"""A hint names what its reader can type: a flag, a keyword, or on a page neither."""

import ast
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import ROOT

import classwise as cw

FLAG = re.compile(r"(?<![\w-])--[a-z]")


@pytest.fixture
def many(workspace):
    random = np.random.default_rng(0)
    truth = np.arange(2400) % 60
    for name, risk in (("old", 0.1), ("new", 0.7)):
        pred = np.where(random.random(2400) < risk, random.integers(60, size=2400), truth)
        table = {"y_true": truth, "y_pred": pred, "site": np.arange(2400) // 40}
        pl.DataFrame(table).write_csv(f"{name}.csv")


@pytest.mark.usefixtures("many")
@pytest.mark.parametrize(
    ("words", "make"),
    [
        (["report", "new.csv", "--by", "site"], lambda old, new: new),
        (["compare", "old.csv", "new.csv", "--by", "site"], cw.compare),
        (["check", "new.csv", "--baseline", "old.csv"], lambda *x: cw.compare(*x).check()),
    ],
)
def test_what_is_left_out(command, words, make):
    status = int(words[0] == "check")
    assert "--all shows" in command.text(*words, "--output", "page.html", status=status)
    assert "--all" not in Path("page.html").read_text(encoding="utf-8")
    result = make(*(cw.evaluate_table(f"{name}.csv", by="site") for name in ("old", "new")))
    assert "to_text(all=True) shows" in str(result)
    assert not FLAG.search(str(result))
    result.save("page.html")
    assert "all=True" not in Path("page.html").read_text(encoding="utf-8")


def test_notes_name_keywords():
    raw = cw.evaluate(list("abc"), scores=np.eye(3) * 5 - 1, score_classes=list("abc"))
    assert 'score_kind="logit"' in raw["log_loss"].note
    assert "classes=" in raw["quadratic_kappa"].note


def test_only_the_command_and_the_hints_spell_a_flag():
    """Any other message asks `option`, which knows whether its reader has flags or keywords."""
    source = ROOT / "src" / "classwise"
    spelling = {
        path.relative_to(source).as_posix()
        for path in source.rglob("*.py")
        if "_cli" not in path.parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if not isinstance(node, ast.Expr)
        for text in ast.iter_child_nodes(node)
        if isinstance(text, ast.Constant) and FLAG.search(str(text.value))
    }
    assert spelling == {"_inputs/options.py", "_render/hints.py"}
