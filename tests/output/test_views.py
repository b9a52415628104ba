"""What every kind of result gets from its view: the formats, LaTeX and the brief form."""

import csv
import inspect
import io
import pydoc
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import EXAMPLES, made_up

import classwise as cw
from classwise._render.blocks import Display, Notices, Paragraph, TableBlock
from classwise._render.cells import Amount, Change, Figure, Judgement, PValue
from classwise._render.formats import FORMATS, file_content
from classwise._render.html.pages import fragment
from classwise._render.html.parts import page_cell
from classwise._render.views.base import View


class RankingView(View):
    title = "Ranking"

    def blocks(self):
        rows = [
            ["<a>", Amount(1200), Figure(0.91234, 0.85, 0.95), Change(0), PValue(1), ""],
            [
                "b",
                Amount(1200),
                Figure(0.5),
                Change(-0.4, -0.5, -0.3),
                PValue(0),
                Judgement("worse"),
            ],
        ]
        return [
            Paragraph("The first is best.", "good"),
            Notices(
                [cw.Finding("x", "warning", (), "Beware."), cw.Finding("y", "note", (), "Aside.")]
            ),
            TableBlock(["model", "rows", "macro F1", "change", "p", "verdict"], rows),
            TableBlock(["model", "wins"], [["b", Amount(7)]], "Wins"),
        ]


@pytest.mark.parametrize("suffix", ["txt", "md", "tex", "html", "svg"])
def test_a_title_and_blocks_are_enough_for_every_format(suffix):
    def written(**display):
        return file_content(RankingView(None, Display(**display)), Path(f"x.{suffix}")).decode()

    for words in ("The first is best.", "Beware.", "[0.850, 0.950]", "Wins"):
        assert words in written()
    brief = written(brief=True)
    assert [x in brief for x in ("is best", "Beware", "Aside", "Wins")] == [
        True,
        True,
        False,
        False,
    ]
    assert ("<a>" in written()) == (suffix == "txt")


def test_a_title_and_blocks_are_enough_for_csv_and_a_notebook():
    view = RankingView(None, Display())
    first, second, third = csv.DictReader(io.StringIO(FORMATS["csv"].write(view)))
    assert (first["rows"], first["macro F1"], first["macro F1 low"]) == ("1200", "0.91234", "0.85")
    assert (second["change high"], second["verdict"]) == ("-0.3", "worse")
    assert (third["table"], third["wins"]) == ("Wins", "7")
    assert '<tr class="bad"><th>b</th>' in fragment(view)


def test_a_negative_figure_is_not_drawn_as_a_change():
    assert page_cell(Figure(-0.5, -0.75, -0.25)).whisker == ()
    assert page_cell(Change(-0.5, -1, -0.25)).whisker == (0, 25, 38)
    truth, pred = [0, 1] * 50, [1, 0] * 45 + [0, 1] * 5
    page = cw.evaluate(truth, pred, metrics="kappa", by=[0] * 100)._repr_html_()
    assert "-0.800 <small>[-" in page
    assert '<i class="change"' not in page


@pytest.fixture(scope="module")
def results():
    """Each kind, with a class that is never predicted."""
    truth, pred, scores = made_up(400, 3)
    scores[:, 2] = 0
    good = cw.evaluate(truth, pred)
    bad = cw.evaluate(truth, scores=scores / scores.sum(axis=1, keepdims=True))
    change = cw.compare(good, bad)
    return {
        "report": bad,
        "comparison": change,
        "several": cw.compare(good, {"x": bad, "y": good}),
        "check": bad.check("accuracy>0.99"),
        "tuning": bad.tune(recall={0: 0.9}),
    }


@pytest.mark.parametrize("kind", ["report", "comparison", "several", "check", "tuning"])
def test_brief_is_shorter_and_keeps_every_warning(results, kind):
    whole, brief = results[kind].to_markdown(), results[kind].to_markdown(brief=True)
    bullets = [line for line in whole.splitlines() if line.startswith("- **Warning:**")]
    assert bullets or kind == "tuning"
    assert [line for line in brief.splitlines() if line.startswith("- ")] == bullets
    assert len(brief) < 0.75 * len(whole)
    assert re.search(r"\d\.\d{3}", brief)
    assert results[kind].to_latex().count(r"\item \textbf{Warning:}") == len(bullets)
    with pytest.raises(cw.InputError, match="brief=True shows less and all=True"):
        results[kind].to_text(brief=True, all=True)


def test_brief_has_the_headline_and_the_metrics_that_were_named():
    report = cw.evaluate_matrix([[40, 10], [10, 40]], ["a", "b"], rows="actual", metrics="mcc")
    figures = re.findall(r"(\w[\w ]+) (\d\.\d+) \[", report.to_text(brief=True))
    assert figures == [("Accuracy", "0.800"), ("Macro F1", "0.800"), ("MCC", "0.600")]


def test_brief_leaves_json_and_csv_whole(results, tmp_path):
    for suffix in ("json", "csv"):
        results["report"].save(tmp_path / f"a.{suffix}")
        results["report"].save(tmp_path / f"b.{suffix}", brief=True)
        assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()


@pytest.mark.parametrize(
    ("label", "escaped"),
    [
        ("a_b & 5% #1 $x$ {y}", r"a\_b \& 5\% \#1 \$x\$ \{y\}"),
        (r"\input~^", r"\textbackslash{}input\textasciitilde{}\textasciicircum{}"),
        ("<a|b>", r"\textless{}a\textbar{}b\textgreater{}"),
        ("[2cm]", "{}[2cm]"),
        ("*", "{}*"),
        ("a--b", "a-{}-b"),
        ("x\n\ny", r"x\textbackslash{}n\textbackslash{}ny"),
    ],
)
def test_latex_shows_labels_as_they_are(label, escaped):
    assert f"\n{escaped} & 1 & " in cw.evaluate([label, "z"], [label, "z"]).to_latex()


def test_a_long_latex_table_is_set_in_pieces_that_fit_a_page():
    labels = [f"c{code}" for code in range(100)]
    text = cw.evaluate(labels, labels).to_latex(all=True)
    pieces = re.findall(r"\\begin\{tabular\}\{(\w+)\}(.*?)\\end\{tabular\}", text, re.S)
    for columns, body in pieces:
        rows = [line for line in body.splitlines() if line.endswith(r"\\")]
        assert len(rows) < 45
        assert {row.count(" & ") + 1 for row in rows} == {len(columns)}
    assert all(f"\n{label} & " in text for label in labels)


@pytest.mark.parametrize(
    "arguments",
    [
        "report digits_a.csv --class eight",
        "compare digits_a.csv digits_b.csv",
        "check animals.csv --require mcc>0",
        "errors digits_a.csv",
    ],
)
def test_the_command_writes_latex(command, arguments):
    command(*arguments.split(), "--format", "latex", "--output", "out.tex")
    assert r"\toprule" in Path("out.tex").read_text(encoding="utf-8")


def test_text_loads_neither_matplotlib_nor_jinja():
    script = (
        f"import sys, classwise as cw; r = cw.evaluate_table({str(EXAMPLES / 'animals.csv')!r});"
        "str(r), r.to_latex(), str(cw.compare(r, r).check());"
        "assert not {'matplotlib', 'jinja2'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("name", ["Evaluation", "Comparison", "Check", "Tuning", "ClassView"])
def test_constructors_are_not_offered(name):
    assert not inspect.signature(getattr(cw, name)).parameters
    assert not re.search(r"__init__\(self, ", pydoc.plain(pydoc.render_doc(getattr(cw, name))))
