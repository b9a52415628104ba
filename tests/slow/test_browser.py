"""What a reader can do with a page, in a real browser."""

import re
import zlib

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
    for text in ("513 of 533 right", '"wolf" is never predicted'):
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
    page.locator("#classes").get_by_role("link", name="ant", exact=True).press("Enter")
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
    assert texts(panel_of(page, "nine"), "figcaption") == [
        *("ROC", "Precision and recall", "Calibration")
    ]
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
    page = visit(small())
    assert page.get_by_role("tooltip").count() == 0
    page.locator("#classes .term", has_text="recall").hover()
    assert "the share that the model found" in page.get_by_role("tooltip").inner_text()
    page.keyboard.press("Escape")
    assert page.get_by_role("tooltip").count() == 0
    page = visit(small().check("recall[bee]>=0.5"), **PHONE)
    page.locator("header .term").first.tap()
    assert "the share that the model found" in page.get_by_role("tooltip").inner_text()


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
    assert 'of 20 rows of "nine"' in panel_of(page, "nine").inner_text()


@CHROMIUM_ONLY
def test_hostile_text_stays_text(visit):
    # Enough classes that the strongest, which are the hostile ones, are packed.
    names = np.array([*(f"{'long' * 30}{i}" for i in range(20)), *HOSTILE])
    truth = np.arange(25).repeat(4)
    scores = np.eye(25)[np.where(truth < 20, (truth + 1) % 20, truth)]
    ids = [f"{HOSTILE[2]}{i}" for i in range(100)]
    result = cw.evaluate(
        names[truth],
        scores=scores,
        classes=names,
        id=ids,
        by=HOSTILE * 20,
        accept="labels-mismatched",
    )
    page = visit(result, **PHONE)
    for label in HOSTILE:
        page.locator("#chosen-class").select_option(label=label)
        assert texts(panel_of(page, label), ".legend:has(.metric) bdi") == [label, label]
    assert texts(page, "#matrix th[scope=row]")[20:] == HOSTILE
    assert sorted(texts(page, "#groups > .sheet tbody th")) == sorted(HOSTILE)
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


NARROW = {"viewport": {"width": 390, "height": 700}}
VERBS = "close open cancel verify transfer dispute update activate report change request"
NOUNS = "account refund card payment identity subscription direct_debit_not_recognised"
INTENTS = np.array([f"{verb}_{noun}" for verb in VERBS.split() for noun in NOUNS.split()])
# Whether an element is within the window, with nothing drawn over its top, middle or foot.
IN_SIGHT = """(each) => each.checkVisibility() && [...each.getClientRects()].every((box) => {
    if (!box.width) return true;
    const points = [[0.5, box.top + 3], [0.2, box.top + box.height / 2], [0.8, box.bottom - 3]];
    return points.every(([across, y]) =>
        each.contains(document.elementFromPoint(box.left + across * box.width, y)));
})"""


@pytest.fixture(scope="module")
def intents(tmp_path_factory):
    """77 made-up classes. Each has 20 rows in eu, all right, and 20 in apac, of which 12 are wrong.

    Three of those go to the next class, and one to each of the nine after it.
    """
    truth = np.arange(77).repeat(40)
    shifts = np.tile([1, 1, *range(1, 11), *[0] * 28], 77)
    region = np.tile(np.repeat(["apac", "eu"], 20), 77)
    path = tmp_path_factory.mktemp("intents") / "page.html"
    cw.evaluate(INTENTS[truth], INTENTS[(truth + shifts) % 77], by=region).save(path)
    return path.read_text(encoding="utf-8")


def in_sight(element):
    return element.evaluate(IN_SIGHT)


def tip_in_sight(page):
    """It lets the pointer through, so it must be made solid to be found."""
    tip = page.get_by_role("tooltip")
    tip.evaluate("tip => { tip.style.pointerEvents = 'auto'; }")
    return in_sight(tip)


def swipe(scroller, across, down=0):
    scroller.evaluate("(box, to) => { box.scrollIntoView(); box.scrollTo(...to); }", [across, down])


def go_back(page):
    page.evaluate(
        """() => new Promise((done) => {
            addEventListener("hashchange", () => requestAnimationFrame(done));
            history.back();
        })"""
    )


def test_the_address_and_the_view_agree(visit, intents):
    page = visit(intents)
    page.locator("#classes button", has_text="class").click()
    link = page.locator("#classes tbody a").first
    link.click()
    assert in_sight(panel_of(page, "activate_account").locator("h3"))
    first = page.evaluate("location.hash")
    page.locator("#chosen-class").select_option(label="verify_card")
    panel_of(page, "verify_card")
    shared = page.evaluate("location.hash")
    go_back(page)
    panel_of(page, "activate_account")
    assert page.evaluate("location.hash") == first
    go_back(page)
    assert in_sight(link)
    assert link.evaluate("link => link === document.activeElement")
    assert in_sight(panel_of(visit(intents, at=shared), "verify_card").locator("h3"))


def test_a_group_opens_to_its_classes(visit, intents):
    page = visit(intents)
    for region, recall in (("apac", "0.40"), ("eu", "1.00")):
        page.get_by_role("link", name=region, exact=True).press("Enter")
        group = page.locator("#groups .linked:visible", has_text=f"is {region}")
        assert in_sight(group.get_by_text(f"Only the 1,540 rows where group is {region}"))
        assert page.locator(".linked:visible tbody tr").count() == 77
        rows, own, overall = texts(group.locator("tbody tr").first, "td")[:3]
        assert (rows, own.split()[0], overall) == ("20", recall, "0.70")


def test_a_sort_shows_its_top_row(visit, intents):
    page = visit(intents)
    heading = page.locator("#classes button", has_text="F1")
    # With room above the heading for its meaning, and without.
    for room in (200, 50):
        page.locator("#classes .scroller").evaluate("box => box.scrollTo(0, 900)")
        heading.evaluate("(x, room) => scrollBy(0, x.getBoundingClientRect().top - room)", room)
        box = heading.bounding_box()
        page.mouse.click(box["x"] + 10, box["y"] + 8)
        top = page.locator("#classes tbody tr").first
        assert in_sight(top)
        tips = [each.bounding_box() for each in page.get_by_role("tooltip").all()]
        assert len(tips) == (room == 200)
        assert all(tip["y"] + tip["height"] <= top.bounding_box()["y"] for tip in tips)


def test_nothing_covers_what_the_keyboard_chooses(visit, intents):
    page = visit(intents)
    page.locator("#classes tbody a").nth(9).focus()
    for key in ["Tab"] * 5 + ["Shift+Tab"] * 12:
        page.keyboard.press(key)
        assert page.evaluate(f"({IN_SIGHT})(document.activeElement)")
    page.set_viewport_size(NARROW["viewport"])
    page.locator("#matrix .right").nth(8).click()
    for key in ["ArrowDown"] * 7 + ["ArrowRight"] * 3 + ["ArrowLeft"] * 8:
        page.keyboard.press(key)
        assert page.evaluate(f"({IN_SIGHT})(document.activeElement)")
    assert in_sight(page.locator(".readout h3"))


def test_names_stay_whole_and_in_sight_on_a_phone(visit, intents):
    page = visit(intents, **NARROW)
    broken = """(links) => links.flatMap((link) => {
        const texts = [...link.childNodes].filter((each) => each.data);
        return texts.flatMap((text) => [...text.data.matchAll(/[a-z]+/g)].filter((word) => {
            const range = new Range();
            range.setStart(text, word.index);
            range.setEnd(text, word.index + word[0].length);
            return new Set([...range.getClientRects()].map((box) => box.top)).size > 1;
        }));
    })"""
    assert page.locator("main table a").evaluate_all(broken) == []
    swipe(page.locator("#classes .scroller"), 999, 9999)
    for name in ("thead th:first-child", "tbody tr:last-child th", "tfoot tr:first-child th"):
        assert in_sight(page.locator(f"#classes {name}"))
    swipe(page.locator(".live .scroller"), 999, 999)
    for name in ("th[scope=row]", "th[scope=col]"):
        assert in_sight(page.locator(f".live {name}").last)
    # No column's name shows through beside the rows' names.
    stray = """(box) => {
        const { left, top } = box.getBoundingClientRect();
        return document.elementFromPoint(left + 8, top + 60).closest("th") !== null;
    }"""
    assert not page.locator(".live .scroller").evaluate(stray)


def test_a_wide_table_shows_its_verdicts_and_says_that_it_scrolls(visit):
    truth = np.arange(300) % 3
    result = cw.evaluate(
        truth,
        np.where(np.arange(300) < 100, 0, truth),
        by=["north"] * 100 + ["south"] * 200,
        metrics=["accuracy", "macro_f1", "macro_recall", "mcc", "kappa"],
    )
    page = visit(result, **NARROW)
    sheet = page.locator("#groups > .sheet")
    swipe(sheet.locator(".scroller"), 0)
    assert in_sight(sheet.get_by_text("lower", exact=True))
    sheet.get_by_text("Scroll sideways").wait_for()
    page.set_viewport_size({"width": 1280, "height": 720})
    sheet.get_by_text("Scroll sideways").wait_for(state="hidden")


def test_a_meaning_is_drawn_over_the_cells_and_within_the_window(visit):
    page = visit(small().check([f"recall[{name}]>=0.5" for name in NAMES]), **NARROW)
    for term in (page.locator("tbody .term").first, page.locator("#classes button").last):
        term.focus()
        assert tip_in_sight(page)


def test_search_goes_by_words_and_puts_the_very_name_first(visit, intents):
    page = visit(intents)
    for text in ("close refund", "Refund close", "close-ref", "closerefund"):
        page.locator("#classes input").fill(text)
        assert texts(page, CLASS_NAMES) == ["close_refund"]
    # Class 7 is the strongest, and so the last.
    truth = np.arange(80).repeat(2)
    visit(cw.evaluate(truth, np.where(truth == 7, 7, 0)), tab=page)
    before = texts(page, CLASS_NAMES)
    page.locator("#classes input").fill("7")
    assert texts(page, CLASS_NAMES)[:2] == ["7", "70"]
    page.locator("#classes input").fill("")
    assert texts(page, CLASS_NAMES) == before


def test_confusions_are_links_and_the_smaller_ones_open(visit, intents):
    page = visit(intents)
    pair = page.locator("#matrix .sheet tbody tr").last
    actual, predicted = texts(pair, "a")
    pair.get_by_role("link", name=actual).click()
    panel = panel_of(page, actual)
    panel.get_by_text("5 more, with 5 rows").first.press("Enter")
    code = INTENTS.tolist().index(actual)
    mistaken = texts(panel.locator(".pairs > div").first, "a:visible")
    assert sorted(mistaken) == sorted(INTENTS[(code + np.arange(1, 11)) % 77])
    panel.get_by_role("link", name=predicted).first.click()
    panel_of(page, predicted)


def test_shares_of_a_class_that_is_never_predicted_are_undefined(visit):
    page = visit(cw.evaluate(list("aabbcc"), list("aabbab")))
    page.get_by_label("Show").select_option("predicted")
    assert cells(page) == [["67%", "0", "n/a"], ["0", "67%", "n/a"], ["33%", "33%", "n/a"]]
    page.get_by_label("Show").select_option("actual")
    assert [row[2] for row in cells(page)] == ["0"] * 3


def newer_results():
    """Each with what its first screen must say."""
    yield cw.evaluate_table(EXAMPLES / "topics.csv", multilabel=True), ["of 400 right in every"]
    yield (
        cw.evaluate_table(EXAMPLES / "reviews.csv", pred="response", extract=True),
        ["16 of 20 right", "read from a longer answer"],
    )
    truth, pred = list("aaaabbbb") * 5, list("aaabbbbb") * 5
    yield cw.evaluate(truth, list("aa?bbbb?") * 5, abstain="?"), ["25 of 30 answers right"]
    yield cw.evaluate(truth, pred, confidence=[0.6] * 40, metrics="ece"), ["0.275"]
    yield cw.evaluate(truth, pred, prevalence={"a": 0.2}), ["0.950", "restated at a=0.2"]
    yield cw.evaluate(truth, pred, fold=np.arange(40) % 5), ["pooled folds", "35 of 40 right"]
    yield (
        cw.evaluate(truth, pred, strata=pred, stratum_sizes={"a": 100, "b": 400}),
        ["0.840", "estimated for 500 rows"],
    )
    yield (
        cw.evaluate(truth * 2, pred + truth, run=[0] * 40 + [1] * 40),
        ["37.5 of 40 right on average over the runs"],
    )
    yield (
        cw.evaluate(truth, scores=[1, 2, 3, 7, 4, 6, 8, 9] * 5, threshold=6.5, positive="b"),
        ['"b": 10 of 20 found', "15 of 20 others cleared", '"b": 10 of 15 flagged are right'],
    )


@CHROMIUM_ONLY
def test_each_kind_of_report_answers_on_a_phones_first_screen(visit):
    page = None
    for result, expected in newer_results():
        page = visit(result, tab=page, **NARROW)
        for text in expected:
            assert in_sight(page.locator("header").get_by_text(text).first), text
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


# The figures of which a part shows and a part is hidden, unless they are drawn without ink.
HALF_HIDDEN = """(box) => [...box.querySelectorAll("td, td small")].filter((cell) => {
    if (!/\\d/.test(cell.textContent)) return false;
    if (getComputedStyle(cell).webkitTextFillColor === "rgba(0, 0, 0, 0)") return false;
    const range = new Range();
    range.selectNodeContents(cell.firstChild);
    const { left, right, top, height } = range.getBoundingClientRect();
    const shows = (x) => cell.contains(document.elementFromPoint(x, top + height / 2));
    return shows(left + 1) !== shows(right - 1);
}).map((cell) => cell.textContent)"""


def next_frame(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")


def test_a_swiped_table_keeps_its_names_and_shows_no_part_of_a_figure(visit):
    page = visit(cw.compare(digits(), digits("b")), **NARROW)
    for table in ("#changes > .sheet:has(input)", "#classes"):
        scroller = page.locator(f"{table} .scroller")
        for across in (0, 25, 70, 115, 999):
            swipe(scroller, across)
            next_frame(page)
            assert in_sight(scroller.locator("tbody th").first)
            assert scroller.evaluate(HALF_HIDDEN) == []
        assert scroller.locator("td:last-child.clipped").count() == 0


def test_intervals_are_large_enough_to_read_on_a_phone(visit):
    page = visit(cw.compare(digits(), digits("b")), **NARROW)
    sizes = page.locator(":is(.sheet, .tiles) :is(small, i):visible").evaluate_all(
        """(all) => all.map((each) =>
            parseFloat(getComputedStyle(each)[each.matches("i") ? "height" : "fontSize"]))"""
    )
    assert min(sizes) >= 11


@pytest.mark.parametrize("at", ["", "#one-class"])
def test_back_returns_to_the_class_that_was_shown(visit, at):
    page = visit(small(), at=at)
    if not at:
        page.locator("nav").get_by_role("link", name="One class").click()
        page.wait_for_url("**#class-1")
    page.locator("#chosen-class").select_option(label="cow")
    page.locator("nav").get_by_role("link", name="One class").click()
    assert in_sight(panel_of(page, "cow").locator("h3"))
    assert page.evaluate("location.hash") == "#class-2"
    go_back(page)
    assert texts(page, f"{PANEL} > h3") == ["bee"]
    assert page.evaluate("location.hash") == (at or "#class-1")


def test_a_title_gives_the_order_that_its_table_is_in(visit, intents):
    page = visit(intents)
    assert texts(page, "#classes h3") == ["77 classes, weakest first"]
    for column in ("rows", "recall"):
        page.locator("#classes button", has_text=column).click()
        assert texts(page, "#classes h3") == [f"77 classes, sorted by {column}"]


def test_p_is_explained_on_the_slices_page_without_a_second_model(visit):
    page = visit(cw.evaluate_table(EXAMPLES / "tickets.csv").slices())
    page.locator("thead .term").last.hover()
    meaning = page.get_by_role("tooltip").inner_text()
    assert "chance" in meaning
    assert not re.search("model|change", meaning)


@pytest.mark.parametrize("name", ["wolf", "7", *HOSTILE[:3]])
def test_a_class_in_a_warning_or_a_tile_is_a_link(visit, name):
    page = visit(cw.evaluate(["dog"] * 70 + [name] * 7, ["dog"] * 77))
    for place in (page.locator("header li", has_text="never predicted"), page.locator(".tiles")):
        page.locator("#chosen-class").select_option(label="dog")
        place.get_by_role("link", name=name).first.click()
        assert in_sight(panel_of(page, name).locator("h3"))
    assert page.locator("img, [onerror], [onload]").count() == 0


def test_numbered_classes_are_links_and_counts_are_not(visit):
    # Classes 1 to 8 are never predicted. The warning names four, and counts "4 more" and 0 found.
    page = visit(cw.evaluate(np.arange(9).repeat(5), [0] * 45))
    warning = page.locator("header li", has_text="never predicted")
    assert texts(warning, "span a") == list("1234")
    warning.get_by_text("All 8").click()
    warning.get_by_role("link", name="8").click()
    assert in_sight(panel_of(page, "8").locator("h3"))


@CHROMIUM_ONLY
def test_ten_classes_can_be_told_apart_in_dark_mode(visit):
    page = visit(digits(), color_scheme="dark")
    painted = (
        page.locator("#scores .legend")
        .first.locator("path")
        .evaluate_all(
            """(lines) => lines.map((line) => {
            const pen = new OffscreenCanvas(1, 1).getContext("2d");
            ({ filter: pen.filter, stroke: pen.fillStyle } = getComputedStyle(line));
            pen.fillRect(0, 0, 1, 1);
            return [...pen.getImageData(0, 0, 1, 1).data].slice(0, 3);
        })"""
        )
    )
    colours = np.array(painted)
    assert len(np.unique(colours, axis=0)) == 10
    assert colours.min(axis=1).max() < 180
    # WCAG asks a contrast of 3 of a line. The background's luminance is 0.0085.
    luminance = ((colours / 255 + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]
    assert (luminance.min() + 0.05) / 0.0585 >= 3


@CHROMIUM_ONLY
def test_a_printed_table_has_its_headings_on_every_sheet(visit, intents):
    page = visit(intents)
    page.add_style_tag(content="#classes thead .term {color: #f0f} #classes td {color: #0ff}")
    streams = re.findall(rb"FlateDecode\s*/Length \d+>> stream\n(.*?)endstream", page.pdf(), re.S)
    sheets = [each for each in map(zlib.decompress, streams) if b"0 1 1 rg" in each]
    assert len(sheets) > 1
    assert all(b"1 0 1 rg" in each for each in sheets)


def test_the_rows_of_a_cut_down_matrix_sum_to_their_classes(visit, intents):
    page = visit(intents)
    assert texts(page, ".live th[scope=col]")[-1] == "(57 others)"
    counts = np.reshape(texts(page, ".live :is(.right, .wrong)"), (20, 21)).astype(int)
    assert counts.sum(axis=1).tolist() == [40] * 20


def test_warnings_beyond_the_third_are_counted_and_open(visit):
    truth = np.arange(6).repeat(30)
    baseline = cw.evaluate(truth, truth)
    # Each candidate loses one class, and so has warnings of its own.
    lost = {f"m{x}": cw.evaluate(truth, np.where(truth == x, 0, truth)) for x in range(1, 6)}
    page = visit(cw.compare(baseline, lost))
    warnings = page.locator("header .warning")
    assert warnings.filter(visible=True).count() == 3
    page.get_by_text(f"{warnings.count() - 3} more warnings").click()
    shown = " ".join(warnings.filter(visible=True).all_text_contents())
    assert all(name in shown for name in lost)
