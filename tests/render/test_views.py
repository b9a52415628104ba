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
from classwise._render.sections import Section, Where
from classwise._render.views.base import View


class RankingView(View):
    title = "Ranking"

    def sections(self):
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
            Section(
                ~Where.BRIEF,
                TableBlock(["model", "rows", "macro F1", "change", "p", "verdict"], rows),
                TableBlock(["model", "wins"], [["b", Amount(7)]], "Wins"),
            ),
        ]


@pytest.mark.parametrize("suffix", ["txt", "md", "html", "svg"])
def test_a_title_and_sections_are_enough_for_every_format(suffix):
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


def test_a_title_and_sections_are_enough_for_csv_and_a_notebook():
    view = RankingView(None, Display())
    first, second, third = csv.DictReader(io.StringIO(FORMATS["csv"].write(view)))
    assert (first["rows"], first["macro F1"], first["macro F1 low"]) == ("1200", "0.91234", "0.85")
    assert (second["change high"], second["verdict"]) == ("-0.3", "worse")
    assert (third["table"], third["wins"]) == ("Wins", "7")
    assert '<tr class="bad"><th>b</th>' in fragment(view)


def test_a_section_is_computed_only_where_it_appears():
    computed = []

    def words(text):
        return lambda: computed.append(text) or Paragraph(text)

    class Placed(View):
        title = "Placed"

        def sections(self):
            yield Section(Where.TEXT, words("text"), Section(Where.TERMINAL_ALL, words("all")))
            yield Section(Where.PAGE, words("page"))

    assert FORMATS["text"].write(Placed(None, Display())) == "text\n"
    assert FORMATS["text"].write(Placed(None, Display(all=True))) == "text\n\nall\n"
    assert computed == ["text", "text", "all"]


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
    assert results[kind].to_latex().count("\n% Warning: ") == len(bullets)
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


def test_what_rounds_to_zero_has_no_sign_unless_the_interval_excludes_zero():
    assert str(Change(-0.0002, -0.0004, 0.024)) == "0.000 [0.000, +0.024]"
    assert str(Change(-0.0004, -0.002, -0.0001)) == "-0.0004 [-0.002, -0.0001]"
    assert str(Figure(-0.0002, -0.0004, 0.1)) == "0.000 [0.000, 0.100]"


@pytest.mark.parametrize("suffix", ["txt", "md", "tex", "html", "svg"])
def test_no_format_shows_minus_zero(suffix, tmp_path):
    # Kappa is just below 0, and the new model breaks 2 rows in 40,000 and fixes 1.
    truth, count = list("aabbab"), [9_999, 10_000, 10_000, 9_998, 2, 1]
    old, new = (cw.evaluate(truth, list(pred), count=count) for pred in ("ababaa", "ababbb"))
    change = cw.compare(old, new)
    assert change["accuracy"].value == pytest.approx(-1 / 40_000)
    assert -0.0005 < new["kappa"].value < 0
    text = f"{change['accuracy']!r} {new['kappa']!r}"
    for each in (new, change, change.check("kappa>0.5", max_drop={"kappa": 0}, gate=True)):
        each.save(path := tmp_path / f"shown.{suffix}")
        text += re.sub(r"<[^>]*>", " ", path.read_text(encoding="utf-8"))
    assert not re.search(r"[-\u2212]\$?0\.0+(?!\d)", text)


def test_a_condition_shows_the_decimals_that_decide_it():
    report = cw.evaluate(["a", "a"], ["a", "b"], count=[79_996, 20_004])
    text = str(report.check("accuracy>=0.8"))
    assert "! accuracy is 0.79996, which is below 0.8." in text
    assert "accuracy>=0.8  FAILED  0.79996  below 0.8" in text


def test_a_requirement_shows_the_baselines_figure_for_each_class_and_group():
    truth, groups = list("aabb" * 2), list("xxxxyyyy")
    old, new = (cw.evaluate(truth, list(pred), by=groups) for pred in ("abbbbbbb", "aaabaabb"))
    text = " ".join(cw.compare(old, new).check("recall[*]>0.6").to_text(all=True).split())
    assert "recall[a]>0.6 passed 0.250 1.000 above 0.6 (4 of 4 found)" in text
    assert "x: recall[b]>0.6 FAILED 1.000 0.500 not above 0.6 (1 of 2 found)" in text
    assert "y: recall[a]>0.6 passed 0.000 1.000" in text


def test_a_loaded_check_gives_its_reasons_within_80_columns(results, tmp_path):
    check = results["comparison"].check()
    check.save(tmp_path / "check.json")
    lines = str(cw.load(tmp_path / "check.json")).splitlines()
    assert max(map(len, lines)) <= 80
    assert all(each.text in " ".join(" ".join(lines).split()) for each in check.conditions)
