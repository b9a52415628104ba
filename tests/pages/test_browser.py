"""What a reader can do with a page, in a real browser."""

import numpy as np
import pytest
from support import EXAMPLES

import classwise as cw

# Rows are actual classes: ant has 10 rows, bee 4 and cow 6.
COUNTS = np.array([[7, 2, 1], [3, 1, 0], [0, 0, 6]])
NAMES = np.array(["ant", "bee", "cow"])
HOSTILE = ["<img src=x onerror=alert(1)>", "</script><b>", '"><svg onload=alert(2)>', "$x$", "_x"]
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True}
CLASS_NAMES = "#classes tbody tr:visible th"
PANEL = ".panel:visible"
CHROMIUM_ONLY = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


def small():
    actual, predicted = (codes.ravel().repeat(COUNTS.ravel()) for codes in np.indices((3, 3)))
    return cw.evaluate(NAMES[actual], NAMES[predicted], id=[f"r{i}" for i in range(20)])


def digits(name="a"):
    return cw.evaluate_table(EXAMPLES / f"digits_{name}.csv")


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def cells(page):
    return np.reshape(texts(page, "#matrix :is(.right, .wrong)"), (3, 3)).tolist()


def panel_of(page, name):
    page.locator(f"{PANEL} > h3").get_by_text(name, exact=True).wait_for()
    return page.locator(PANEL)


def test_the_verdict_is_on_the_first_screen(visit):
    page = visit(cw.evaluate_table(EXAMPLES / "imbalanced.csv"))
    for text in ("513 of 533 right", "wolf is never predicted"):
        box = page.get_by_text(text).first.bounding_box()
        assert box["y"] + box["height"] < page.viewport_size["height"]


def test_sorting_and_searching(visit):
    page = visit(small())
    for column, rising in (("recall", ["bee", "ant", "cow"]), ("rows", ["bee", "cow", "ant"])):
        for expected in (rising, rising[::-1]):
            page.locator("#classes button", has_text=column).click()
            assert texts(page, CLASS_NAMES) == expected
    page.get_by_label("Find a class").fill("BE")
    assert texts(page, CLASS_NAMES) == ["bee"]
    page.get_by_label("Find a class").fill("")
    assert len(texts(page, CLASS_NAMES)) == 3


def test_shares_and_transposing(visit):
    page = visit(small())
    assert cells(page) == COUNTS.astype(str).tolist()
    page.get_by_label("Show").select_option("actual")
    assert cells(page)[:2] == [["70%", "20%", "10%"], ["75%", "25%", "0"]]
    page.get_by_label("Show").select_option("predicted")
    assert cells(page)[0] == ["70%", "67%", "14%"]
    page.get_by_label("Show").select_option("count")
    page.get_by_role("button", name="Transpose").click()
    assert cells(page) == COUNTS.T.astype(str).tolist()
    assert texts(page, "#matrix :is(.across, .down)") == ["actual", "predicted"]
    page.locator("#matrix .wrong").first.click()
    assert texts(page, ".readout h3") == ["Actual bee, predicted ant"]


def test_a_cell_gives_its_rows_and_their_ids_by_mouse_and_by_keyboard(visit):
    page = visit(small())
    page.locator("#matrix .wrong").first.click()
    assert texts(page, ".readout p")[0] == "2 rows. Example ids: r7, r8"
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowLeft")
    assert texts(page, ".readout p") == [
        "3 rows. Example ids: r10, r11, r12",
        "75% of the rows that are bee, 30% of those predicted as ant, and 15% of all.",
    ]
    page.get_by_role("button", name="Transpose").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowUp")
    assert texts(page, ".readout h3") == ["Actual ant, predicted ant"]


@CHROMIUM_ONLY
@pytest.mark.parametrize("has_scripts", [True, False])
def test_choosing_a_class(visit, has_scripts):
    page = visit(small(), java_script_enabled=has_scripts)
    assert texts(page, f"{PANEL} > h3") == ["bee"]
    page.get_by_role("link", name="ant", exact=True).press("Enter")
    panel = panel_of(page, "ant")
    assert texts(panel, ".right, .wrong") == [
        *("7found", "3missed"),
        *("3false alarms", "7rightly rejected"),
    ]
    assert "7 / (7 + 3)" in panel.inner_text()
    assert texts(panel, ".bars li") == [
        "2 bee ids r7, r8",
        "1 cow ids r9",
        "3 bee ids r10, r11, r12",
    ]
    assert page.get_by_label("Find a class").is_visible() == has_scripts


def test_a_class_has_its_curves_and_an_address(visit):
    page = visit(digits(), at="#class-3")
    assert texts(panel_of(page, "nine"), "figcaption") == ["ROC", "Precision and recall"]
    page.locator("#chosen-class").select_option(label="two")
    assert panel_of(page, "two").locator("figure > svg .line").count() == 2


def test_the_strongest_of_many_classes_is_unpacked_on_demand(visit):
    truth = np.arange(60).repeat(3)
    page = visit(cw.evaluate(truth, np.where(truth < 50, (truth + 1) % 50, truth)))
    assert page.locator("#class-59").count() == 0
    page.get_by_label("Find a class").fill("59")
    page.get_by_role("link", name="59").click()
    assert "177 / (177 + 0)" in panel_of(page, "59").inner_text()


def test_a_class_that_did_not_fit_says_so(visit, monkeypatch):
    monkeypatch.setattr("classwise._render.html.pages._FULL_PAGE", 0)
    page = visit(cw.evaluate(range(30), range(30)))
    assert "the 10 strongest classes" in page.locator("footer").inner_text()
    page.get_by_role("link", name="29").click()
    assert "left out" in panel_of(page, "29").inner_text()


@CHROMIUM_ONLY
def test_meanings_are_a_hover_or_a_tap_away(visit):
    def tooltip(term):
        return term.evaluate("term => getComputedStyle(term, '::after').content")

    term = visit(small()).locator("#classes .term", has_text="recall")
    assert tooltip(term) == "none"
    term.hover()
    assert "the share that the model found" in tooltip(term)
    term = visit(small().check("recall[bee]>=0.5"), **PHONE).locator("header .term")
    term.tap()
    assert "the share that the model found" in tooltip(term)


@CHROMIUM_ONLY
def test_dark_mode_and_print(visit):
    def brightness():
        colour = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0])

    page = visit(digits(), color_scheme="dark", viewport={"width": 720, "height": 900})
    assert brightness() < 50
    page.emulate_media(media="print")
    assert brightness() == 255
    assert page.locator("nav, input, select").filter(visible=True).count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 720
    page.emulate_media(media="null")


@pytest.mark.parametrize(
    ("make", "verdict"),
    [
        (lambda: cw.compare(digits(), digits("b")), "Worse"),
        (lambda: cw.compare(digits(), digits("b"), digits("c")), "Unclear"),
        (lambda: cw.compare(digits(), digits("b")).check(), "Check failed"),
        (lambda: digits().tune(recall={"eight": 0.9}), "Reached"),
    ],
)
def test_other_results_lead_with_their_verdict_and_fit_a_phone(visit, make, verdict):
    page = visit(make(), **PHONE)
    assert texts(page, "header p:is(.good, .bad, .strong)")[0].startswith(verdict)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("link", name="nine", exact=True).click()
    assert "of 20 rows of nine" in panel_of(page, "nine").inner_text()


def test_hostile_text_stays_text(visit):
    # Enough classes that the strongest, which are the hostile ones, are packed.
    names = np.array([*(f"{'long' * 30}{i}" for i in range(20)), *HOSTILE])
    truth = np.arange(25).repeat(4)
    scores = np.eye(25)[np.where(truth < 20, (truth + 1) % 20, truth)]
    ids = [f"{HOSTILE[2]}{i}" for i in range(100)]
    result = cw.evaluate(names[truth], scores=scores, classes=names, id=ids, by=HOSTILE * 20)
    page = visit(result, **PHONE)
    for label in HOSTILE:
        page.locator("#chosen-class").select_option(label=label)
        assert texts(panel_of(page, label), ".legend bdi") == [label, label]
    assert texts(page, "#matrix th[scope=row]")[20:] == HOSTILE
    assert sorted(texts(page, "#groups tbody th")) == sorted(HOSTILE)
    page.locator("#matrix .right").last.click()
    assert ids[96] in page.locator(".readout").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    others = result.check("recall[*]>=0.5"), cw.compare(result, {HOSTILE[0]: result})
    views = "".join(each._repr_html_() for each in (result, result.of(HOSTILE[0]), *others))
    for each in (page, *map(visit, (*others, views))):
        assert HOSTILE[0] in each.locator("body").text_content()
        assert each.locator("img, [onerror], [onload]").count() == 0


def test_a_view_changes_nothing_else_in_a_notebook(visit):
    host = """<!doctype html><body style="background: #111; color: rgb(240, 240, 240)">
    <div id="host" class="sheet heatmap charts"><p class="good quiet"><b>a</b><i>b</i></p>
    <table><tr><th>c<td class="right">d</table><ul class="notices"><li>e</ul></div>"""
    styles = """[...document.querySelectorAll(":root, body, #host *")].map((each) => {
        const style = getComputedStyle(each);
        return [...style].filter((name) => !/height|width|origin|(block|inline)-size/.test(name))
            .map((name) => style.getPropertyValue(name)).join();
    })"""
    page = visit(host + small()._repr_html_() + digits().of("nine")._repr_html_())
    assert page.evaluate(styles) == visit(host).evaluate(styles)
    assert page.locator("[id]:not(#host), script").count() == 0
    figure = page.locator(".classwise .figure").first
    assert figure.evaluate("each => getComputedStyle(each).color") == "rgb(240, 240, 240)"
