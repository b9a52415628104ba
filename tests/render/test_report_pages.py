"""What a page holds and how large it is, for every kind of input."""

import html
import re
from pathlib import Path

import numpy as np
import pytest
from support import EXAMPLES

import classwise as cw

pytestmark = pytest.mark.usefixtures("workspace")

TRUTH, PRED = list("aaabbc"), list("aabbbb")


def page(result, **display):
    result.save("page.html", **display)
    return Path("page.html").read_text(encoding="utf-8")


def words(markup):
    """The text that a reader can come to see."""
    markup = re.sub(
        r"<(style|script|template).*?</\1>|<wbr>|</?a\b[^>]*>", "", markup, flags=re.DOTALL
    )
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def classes_listed(markup):
    return markup.partition('id="classes"')[2].partition("</section>")[0].count('href="#class-')


def random_run(classes, rows, *, has_scores=True):
    rng = np.random.default_rng(0)
    names = np.array([rng.bytes(20).hex() for _ in range(classes)])
    truth = np.arange(rows) % classes
    ids = [rng.bytes(18).hex() for _ in range(rows)]
    if not has_scores:
        return cw.evaluate(names[truth], rng.choice(names, rows), id=ids)
    scores = rng.random((rows, classes), "f4")
    scores[np.arange(rows), truth] += rng.random(rows)
    return cw.evaluate(names[truth], scores=scores, classes=names, id=ids)


def test_ten_classes_take_under_400_kb():
    assert len(page(random_run(10, 50_000)).encode()) < 400_000


def test_a_thousand_classes_take_under_2_mb_with_none_left_out():
    markup = page(random_run(1000, 8000))
    assert len(markup.encode()) < 2_000_000
    assert classes_listed(markup) == 1000
    assert "no view of their own" not in markup
    assert "The matrix shows 20 of 1,000 labels" in markup


def test_what_is_hidden_is_said_and_all_shows_it(monkeypatch):
    monkeypatch.setattr("classwise._render.html.report._MOST_FIGURES", 3 * 25)
    result = random_run(40, 400, has_scores=False)
    assert "The 25 weakest of 40 classes" in page(result)
    whole = page(result, all=True)
    assert classes_listed(whole) == 40
    assert "The matrix shows" not in whole


def test_stray_answers_do_not_crowd_out_the_classes():
    truth = ["cat", "dog"] * 2000
    markup = page(cw.evaluate(truth, truth[:1000] + [f"answer {i}" for i in range(3000)]))
    assert len(markup) < 100_000
    matrix = markup[markup.index('id="matrix"') : markup.index('id="one-class"')]
    assert re.findall('scope="row"><span>(.*?)<', matrix) == ["cat", "dog"]


def test_the_same_input_gives_the_same_bytes():
    first, second = (page(random_run(30, 600)) for _ in range(2))
    assert first == second


def test_display_options():
    text = words(page(cw.evaluate(TRUTH, PRED), transpose=True, normalize="actual"))
    assert "actual predicted a b c a 67% 0 0 b 33% 100% 100% c 0 0 0" in text


def test_the_class_asked_about_comes_first(command):
    command("report", "imbalanced.csv", "--class", "cat", "--output", "cat.html")
    text = words(Path("cat.html").read_text(encoding="utf-8"))
    assert text.index("511 found") < text.index("0 found", text.index("One class against"))
    assert text.index("511 found") < text.index("Class by class")


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: cw.evaluate_matrix([[5, 1], [2, 4]], ["x", "y"], rows="actual"), "x 5 1 y 2 4"),
        (lambda: cw.evaluate(TRUTH, PRED, weight=[0.5, 1, 1, 1, 1, 2]), "a 1.5 1 0 b 0 2 0 c 0 2"),
        (
            lambda: cw.evaluate(["a", "b"], ["a", None], missing="wrong"),
            "(no answer) a 1 0 0 b 0 0 1",
        ),
        (lambda: cw.evaluate(TRUTH, PRED, classes=list("abcd")), "c 0 1 0 0 d 0 0 0 0"),
        (lambda: cw.evaluate(TRUTH, PRED, by=list("xxxyyy")), "Group by group"),
        (lambda: cw.evaluate(TRUTH, PRED, confidence=[0.9] * 6), "0.900 0.667"),
        (lambda: cw.evaluate(TRUTH, PRED, metrics="mcc"), "MCC"),
        (lambda: cw.evaluate(TRUTH, PRED, metrics="f2"), "F2"),
        (lambda: cw.evaluate([0, 0, 1, 1], scores=[-3, 2, 1, 5]), "Macro AUC 0.750"),
        (lambda: cw.evaluate(["a"], ["a"]), "1 of 1 right"),
        (lambda: cw.evaluate(["a\x1b[31m\u202e", "b"], ["b", "b"]), r"a\x1b[31m\u202e"),
        (lambda: cw.evaluate_table(EXAMPLES / "digits_a.csv", keep_rows=False), "679 of 754"),
    ],
)
def test_unusual_evaluations(make, expected):
    result = make()
    assert expected in words(page(result))
    for shown in (result, result.of(result.classes[-1]), cw.load(saved(result))):
        assert not re.search(r"\b(nan|None|inf)\b", words(shown._repr_html_()))
    assert not re.search(r"\bnan\b", words(page(result)))


def saved(result):
    result.save("saved.json")
    return "saved.json"


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda a, b: a, "679 of 754 right"),
        (cw.compare, "46 rows fixed, 35 broken"),
        (lambda a, b: cw.compare(a, b).check(), "Check failed"),
        (lambda a, b: a.tune(recall={"eight": 0.9}), 'of "eight"'),
    ],
)
def test_a_loaded_document_has_a_page_and_a_view(make, expected):
    loaded = cw.load(saved(make(*(cw.evaluate_table(f"digits_{name}.csv") for name in "ab"))))
    assert expected in words(page(loaded))
    assert expected in words(loaded._repr_html_())


def test_example_ids_pass_over_rows_that_do_not_count():
    result = cw.evaluate(
        ["x", "a", "a", "a", "b"],
        ["b"] * 5,
        id=["ignored", "weightless", "first", "second", "other"],
        weight=[1, 0, 1, 1, 1],
        ignore="x",
    )
    assert re.findall('Example ids: (.*?)"', page(result)) == ["first, second", "other"]


def test_a_file_too_large_to_hold_gives_the_same_ids(monkeypatch):
    def ids():
        return re.findall('Example ids: (.*?)"', page(cw.evaluate_table("digits_a.csv")))

    held = ids()
    monkeypatch.setattr("classwise._engines.first_pass.MOST_HELD_SCORES", 0)
    assert ids() == held != []


def test_the_curve_that_is_drawn_has_the_area_that_is_stated():
    sklearn_metrics = pytest.importorskip("sklearn.metrics")
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 20_000)
    score = rng.normal(truth)
    view = cw.evaluate(truth, scores=score).of(1)._repr_html_()
    roc, steps = (
        np.array(path.split(), float).reshape(-1, 2).T / 1000
        for path in re.findall(r'class="line" d="M([\d ]+)"', view)
    )
    scorers = sklearn_metrics.roc_auc_score, sklearn_metrics.average_precision_score
    for (x, down), scorer in zip((roc, steps), scorers, strict=True):
        assert np.trapezoid(1 - down, x) == pytest.approx(scorer(truth, score), abs=0.002)


def test_intervals_are_drawn_to_scale():
    stats = pytest.importorskip("scipy.stats")
    view = cw.evaluate(["a"] * 400, ["a"] * 300 + ["b"] * 100)._repr_html_()
    drawn = re.search(r"--l:(\d+);--v:(\d+);--h:(\d+)", view).groups()
    low, high = stats.binomtest(300, 400).proportion_ci()
    assert list(map(int, drawn)) == pytest.approx([100 * low, 75, 100 * high], abs=1)


@pytest.mark.parametrize("suffix", ["html", "svg"])
@pytest.mark.parametrize(
    "arguments",
    [
        "report {}/new/run.csv",
        "report {}/new/run.csv --class b",
        "compare {0}/old/run.csv {0}/new/run.csv",
        "compare {0}/old/run.csv {0}/new/run.csv {0}/newer/run.csv",
        "check {0}/new/run.csv --baseline {0}/old/run.csv",
        "check {}/new/run.csv --require accuracy>0",
        "tune {}/new/run.csv --maximize macro_f1",
    ],
)
def test_what_is_sent_on_names_no_folder(command, arguments, suffix):
    folder = "/".join(["secret"] * 12)
    for model, last in (("old", "b"), ("new", "B"), ("newer", "")):
        Path(folder, model).mkdir(parents=True)
        rows = "label,pred,p_a,p_b\n" + "a,a,0.9,0.1\nb,b,0.2,0.8\n" * 9 + f"b,{last},0.3,0.7\n"
        Path(folder, model, "run.csv").write_text(rows)
    Path(folder, "truth.csv").write_text("label\n" + "a\nb\n" * 9 + "b\n")
    options = "--truth-file", f"{folder}/truth.csv", "--missing", "wrong"
    command(*arguments.format(folder).split(), *options, "--output", f"sent.{suffix}")
    sent = Path(f"sent.{suffix}").read_text(encoding="utf-8")
    assert "truth.csv" in sent
    assert not re.search("secret|/run|/truth", sent)


def test_models_keep_names_that_tell_them_apart():
    for folder in ("old", "new"):
        Path(folder).mkdir()
        Path(folder, "run.csv").write_text("label,pred\nx/y,x/y\nb,x/y\n")
    old, new = cw.evaluate_table("old/run.csv"), cw.evaluate_table("new/run.csv")
    change = cw.compare(old, new)
    assert "new against old" in words(page(change))
    assert "x/y" in words(page(change))
    assert change.name == "new/run.csv"
    assert "lab/model against run.csv" in words(page(cw.compare(old, {"lab/model": new})))
    change.save("saved.json")
    assert "new/" not in page(cw.load("saved.json"))


def test_a_class_is_warned_of_with_its_own_figures(command):
    markup = page(cw.evaluate_table("imbalanced.csv"))
    panel = words(next(x for x in markup.split("<article") if "<h3>dog</h3>" in x))
    rows = Path("imbalanced.csv").read_text().count("\ndog,")
    for text in (panel, command.text("report", "imbalanced.csv", "--class", "dog")):
        assert f'With {rows} rows, the recall of "dog"' in " ".join(text.split())
        assert 'recall of "tiger"' not in text
    lost = cw.evaluate(list("aaabbccc"), list("aaaaaaaa"))
    assert '"b" is never predicted: 0 of 2 found' in words(lost.of("b")._repr_html_())


def test_a_finding_that_names_a_few_classes_lists_them_all():
    names = list("abcdefghijklmn")
    text = words(page(cw.evaluate(names, ["a"] * 14)))
    assert "9 more are never predicted: 0 of 13 found. All 13 " + ", ".join(names[1:]) in text


def test_arrays_in_files_go_by_the_files_names(command):
    truth, pred = np.array([0, 1, 1]), np.array([0, 1, 0])
    for name, array in {
        "y": truth,
        "p": pred,
        "s": np.eye(2)[pred],
        "both": np.c_[truth, pred],
    }.items():
        np.save(name, array)
    for arguments, expected in {
        "p.npy --truth-file y.npy": "actual: y.npy · predicted: p.npy",
        "s.npy --truth-file y.npy": "scores: s.npy",
        "both.npy --truth 1 --pred 2": "actual: column 1 · predicted: column 2",
    }.items():
        command("report", *arguments.split(), "--output", "page.html")
        assert expected in words(Path("page.html").read_text(encoding="utf-8"))


def test_every_section_says_when_its_figures_are_restated():
    markup = page(cw.evaluate(TRUTH, PRED, prevalence={"a": 0.2}))
    sections = re.findall(r'<section id="(?!meanings)(.*?)</section>', markup, flags=re.DOTALL)
    assert len(sections) == 4
    assert all("Restated at a=0.2" in each for each in sections)


def test_the_classes_of_many_groups_fit_too():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 10, 20_000)
    scores = rng.random((20_000, 10)) + np.eye(10)[truth] / 2
    markup = page(cw.evaluate(truth, scores=scores, by=rng.integers(0, 40, 20_000)))
    assert "30 of 40" in markup
    assert len(markup.encode()) < 400_000


@pytest.mark.parametrize("words", ["compare old.csv new.csv", "check new.csv --baseline old.csv"])
def test_a_page_holds_the_text_of_rows_only_on_request_and_then_says_so(command, words):
    for name, answer in (("old", "cat"), ("new", "dog")):
        rows = f"id,label,pred,note\nr1,cat,{answer},a secret\nr2,dog,dog,\nr3,cat,cat,\n"
        Path(f"{name}.csv").write_text(rows, encoding="utf-8")
    for is_asked in (False, True):
        asked = *words.split(), *["--all"] * is_asked, "--output", "page.html"
        told = command(*asked, status=int("check" in words)).err
        listed = Path("page.html").read_text(encoding="utf-8").partition('id="broken-rows"')[2]
        assert ">r1<" in listed
        assert ("a secret" in listed) == ("holds data from the rows" in listed) == is_asked
        assert ("page.html holds the broken rows" in told) == is_asked
