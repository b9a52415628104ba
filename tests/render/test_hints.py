"""A hint names what its reader can type: a flag, a keyword, or on a page neither."""

import ast
import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import ROOT, codes, write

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
    # The monitor builds a `classwise sample` line, which is a shell command for every reader.
    allowed = {"_common/findings.py", "_inputs/options.py", "_render/hints.py", "_api/monitor.py"}
    assert spelling == allowed


def test_a_sample_that_is_evaluated_without_its_strata(command):
    write("done.csv", "pred,stratum_size,label\n" + "a,90,a\na,90,b\nb,10,b\nb,10,b\n")
    assert command.json("report", "done.csv")["overall"]["accuracy"]["value"] == pytest.approx(0.55)
    weighted = cw.evaluate_table("done.csv", strata="pred", stratum_sizes={"a": 90, "b": 10})
    assert weighted["accuracy"].value == pytest.approx(0.9 * 0.5 + 0.1)
    assert "unweighted-sample" not in codes(weighted)


def test_models_that_are_joined_by_commas(command):
    write("wide.csv", "label,svm,my forest\na,a,b\nb,b,b\n")
    advice = command.refusal("rank", "wide.csv", "--pred", "svm,my forest")
    flags = shlex.split(advice.partition("repeat it: ")[2])
    assert "2 models" in command.text("rank", "wide.csv", *flags)


def test_a_header_that_names_an_id_is_no_data(command):
    write("churn.csv", "customer_id,churned,risk\n1,0,0.2\n")
    assert "--no-header" not in command.refusal("report", "churn.csv")


def test_folders_of_runs_and_of_images(command):
    for folder in ("runs", "masks"):
        Path(folder).mkdir()
    for seed in "12":
        write(f"runs/seed{seed}.csv", "label,pred\na,a\nb,a\n")
    assert "--run-per-file" in command.refusal("report", "runs")
    assert "2 runs" in command.text("report", "runs", "--run-per-file")
    Path("masks/0.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    for source in ("masks", "masks/0.png"):
        assert "in one .npy file" in command.refusal("report", source)


def test_ids_belong_to_the_evaluations():
    with pytest.raises(cw.InputError, match='id="NAME" in each evaluation'):
        cw.compare(cw.evaluate(["a", "b"], ["a", "a"]), cw.evaluate(["b", "a"], ["a", "a"]))


@pytest.mark.parametrize("name", ["check", "errors", "slices", "tune", "apply"])
def test_a_command_that_is_a_method(name):
    assert callable(getattr(cw.Rule if name == "apply" else cw.Evaluation, name))
    with pytest.raises(AttributeError, match=rf"Use .*\.{name}\("):
        getattr(cw, name)


def test_a_plain_report_of_any_drawn_sample_is_weighted(command):
    command("sample", "digits_a.csv", "--size", 100, "--output", "todo.csv")
    pl.read_csv("todo.csv").with_columns(label="label (input)").write_csv("todo.csv")
    assert "estimated for 754 rows" in command.text("report", "todo.csv")


def test_a_column_of_folds_is_pointed_out():
    table = {"y_true": [0, 1] * 10, "y_pred": [0, 1, 1, 1] * 5, "fold": [1] * 10 + [2] * 10}
    assert "unused-folds" in codes(cw.evaluate_table(table))
    assert "unused-folds" not in codes(cw.evaluate_table(table, fold="fold"))


def test_stacked_runs_without_ids_are_pointed_out():
    table = {"y_true": [0, 1] * 10, "y_pred": [0, 1, 1, 1] * 5, "seed": [1] * 10 + [2] * 10}
    assert "unused-runs" in codes(cw.evaluate_table(table))
    assert "unused-runs" not in codes(cw.evaluate_table(table, run="seed"))
    assert "unused-runs" not in codes(cw.evaluate_table(table | {"id": list(range(20))}))


SCORED = "label,score\n" + "ill,0.99\nill,0.01\nwell,0.01\nwell,0.99\nill,0.98\nwell,0.02\n" * 20
MARGINS = "label,pred,score\n" + "0,0,-2\n1,1,3\n1,0,-1\n0,0,-0.5\n" * 10
STRAYS = "label,pred\n" + "a,a\nb,b\nb,c\n" * 10
SETS = "labels,p_a,p_b\n" + "a,.4,.1\nb,.1,.9\na|b,.4,.8\n" * 30


@pytest.mark.parametrize(
    ("rows", "asked", "said"),
    [
        (SCORED, "report --positive ill", "Calibrate the scores.<"),
        (MARGINS, "report --threshold 0", "read as the score of"),
        (SCORED, "tune --positive ill --recall ill=0.6", "may be as low as"),
        (MARGINS, "report", "Read as logits, they give macro AUC 0.7500.<"),
        (MARGINS, "report --threshold 0", "The threshold replaces the predictions"),
        (STRAYS, "report", f"Including them gives macro F1 {(1 + 2 / 3) / 3:.3f}."),
        (STRAYS, "report --average-over seen", f"labels out gives macro F1 {(1 + 2 / 3) / 2:.3f}."),
        (STRAYS, "compare a.csv", "such as &#34;c&#34;, stayed at 10."),
        (STRAYS, "rank b.csv", "might change the order.<"),
        ("label,pred\na,A\nb,b\n", "report", "differ only in letter case.<"),
        (SETS, "report --multilabel", "is at least 0.5.<"),
    ],
    ids=lambda each: each.partition("\n")[0],
)
def test_a_page_keeps_a_finding_and_drops_its_advice(command, rows, asked, said):
    (name, *words), _ = asked.split(), write("b.csv", rows.replace("b,c", "b,b"))
    assert FLAG.search(command.text(name, write("a.csv", rows), *words, "--output", "page.html"))
    page = Path("page.html").read_text(encoding="utf-8")
    assert said in page
    assert not FLAG.search(re.sub(r"(?s)<(style|script).*?</\1>|<[^>]*>", " ", page))


def test_a_doubt_about_the_reading_keeps_its_remedy_on_a_page(command):
    rows = "label,score\n" + "0,0.9\n1,0.1\n" * 30
    command("report", write("a.csv", rows), "--output", "page.html")
    assert "If so, pass --score-classes 0" in Path("page.html").read_text(encoding="utf-8")


def test_a_ranking_of_one_model_says_how_to_find_the_others(command):
    assert "name it with --model" in " ".join(command.text("rank", write("a.csv", STRAYS)).split())


def test_a_footnote_names_its_metric_once(command):
    sure = write("a.csv", "label,p_a,p_b\na,0,1\nb,0,1\na,1,0\n")
    assert "\n* log loss: " in command.text("compare", sure, sure, "--all")
