"""The pages of every result but a report, as a stranger reads them."""

import re

import numpy as np
import polars as pl
import pytest
from support import EXAMPLES

import classwise as cw

PHONE = {"width": 390, "height": 664}
CHROMIUM_ONLY = pytest.mark.parametrize("browser", ["chromium"], indirect=True)
VERDICT = "header > p:is(.good, .bad, .strong)"
# Whether each element lies wholly in the window, with nothing drawn over its first line.
IN_VIEW = """(elements) => elements.map((each) => {
    const box = each.getBoundingClientRect();
    const [line] = each.getClientRects();
    const top = document.elementFromPoint(line.x + line.width / 2, line.y + line.height / 2);
    return box.x >= 0 && box.right <= innerWidth && box.y >= 0 && box.bottom <= innerHeight
        && each.contains(top);
})"""


def table(name, **options):
    return cw.evaluate_table(EXAMPLES / f"{name}.csv", **options)


def digits(name):
    return table(f"digits_{name}")


def old_and_new(classes):
    """Of 20 rows a class, the old model finds 16. The new finds 18, but none of close_account."""
    names = np.array(["close_account", *(f"report_lost_card_{i}" for i in range(1, classes))])
    truth, place = np.divmod(np.arange(20 * classes), 20)
    wrong = np.where(truth == 1, 2, 1)
    old = np.where(place < 16, truth, wrong)
    new = np.where((place < 18) & (truth > 0), truth, wrong)
    return cw.compare(*(cw.evaluate(names[truth], names[each]) for each in (old, new)))


def topics(abuse=1.0):
    rows = pl.read_csv(EXAMPLES / "topics.csv").with_columns(pl.col("p_abuse") * abuse)
    return cw.evaluate_table(rows, truth="labels", multilabel=True)


def recipes():
    return cw.evaluate_each(EXAMPLES / "digits_runs.csv", model="model", run="seed")


RESULTS = {
    "comparison": lambda: cw.compare(digits("a"), digits("b")),
    "3 classes": lambda: old_and_new(3),
    "77 classes": lambda: old_and_new(77),
    "several": lambda: cw.compare(digits("a"), digits("b"), digits("c")),
    "runs": lambda: cw.compare(*map(recipes().get, ("small", "wide"))),
    "unpaired": lambda: cw.compare(table("animals"), table("imbalanced"), unpaired=True),
    "multi-label": lambda: cw.compare(topics(), topics(0.6)),
    "check": lambda: cw.compare(digits("a"), digits("b")).check(),
    "check of 1,000": lambda: old_and_new(1000).check(),
    "passed": lambda: table("animals").check("accuracy>0.4"),
    "ranking": lambda: cw.rank(recipes()),
    "slices": lambda: table("tickets").slices(),
    "monitoring": lambda: cw.monitor(
        EXAMPLES / "intents_live.csv",
        baseline=EXAMPLES / "intents_test.csv",
        time="at",
        every="week",
    ),
    "tuning": lambda: digits("b").tune(recall={"nine": 0.8}),
    "calibration": lambda: digits("b").tune(calibrate="temperature"),
    "abstaining": lambda: digits("b").tune(answered_accuracy=0.95),
    "threshold": lambda: table("markers", scores="marker", positive="ill").tune(
        specificity={"ill": 0.95}
    ),
    "thresholds": lambda: topics().tune(maximize="macro_f1"),
}


@pytest.fixture(scope="session")
def markup(tmp_path_factory):
    """A result's page, made once for all the tests and browsers."""
    folder = tmp_path_factory.mktemp("pages")

    def made(name):
        if not (path := folder / f"{name}.html").exists():
            RESULTS[name]().save(path)
        return path.read_text(encoding="utf-8")

    return made


@pytest.fixture
def on_a_phone(visit, markup):
    return lambda name, **settings: visit(markup(name), viewport=PHONE, **settings)


def texts(page, selector):
    return [" ".join(each.split()) for each in page.locator(selector).all_text_contents()]


def in_view(locator):
    found = locator.evaluate_all(IN_VIEW)
    return bool(found) and all(found)


def rows(page, selector):
    """The words of each row's cells, by the row's name."""
    cells = page.locator(f"{selector} tbody tr").evaluate_all(
        "rows => rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim()))"
    )
    return {name: others for name, *others in cells}


@pytest.mark.parametrize(
    ("name", "outcome", "answer"),
    [
        ("comparison", "Worse", '"eight" and "nine" are no longer predicted'),
        ("3 classes", "Worse", '"close_account" is no longer predicted'),
        ("77 classes", "Mixed", '"close_account" is no longer predicted'),
        ("several", "Unclear", 'For digits_b.csv: "eight" and "nine" are no longer predicted'),
        ("runs", "Better", "0.913"),
        ("unpaired", "Unclear", '"wolf" is no longer predicted'),
        ("multi-label", "Worse", 'Found less often: "abuse"'),
        ("check", "Check failed", '"eight" is no longer predicted'),
        ("check of 1,000", "Check failed", '"close_account" is no longer predicted'),
        ("passed", "Check passed", "above 0.4"),
        ("ranking", "Ranking", "wide is the best model"),
        ("slices", "Slices", "Where channel is phone and language is es"),
        ("monitoring", "Alarm", "The alarms began in 2026-W06"),
        ("tuning", "Reached", 'The rule: multiply the probability of "nine"'),
        ("calibration", "Better", "The rule: calibrate with a temperature"),
        ("abstaining", "Reached", "abstain if its probability is below"),
        ("threshold", "Reached", 'The rule: answer "ill" if its score is at least'),
        ("thresholds", "Better", 'The rule: give "billing" from'),
    ],
)
def test_a_phone_shows_the_answer_at_once_and_every_verdict_without_a_swipe(
    on_a_phone, name, outcome, answer
):
    page = on_a_phone(name)
    assert page.title().startswith(outcome)
    assert in_view(page.locator(VERDICT))
    assert in_view(page.locator("header").get_by_text(answer).first)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    hidden = page.locator(":is(header, #changes, [id^=candidate]) .sheet td > b").evaluate_all(
        """(verdicts) => verdicts.filter((each) => each.getBoundingClientRect().right
            > each.closest(".scroller").getBoundingClientRect().right).length"""
    )
    assert hidden == 0
    assert not re.search(
        r"-0\.0+(?!\d)|--[a-z]|[a-z]{2}=|errors\(", page.locator("body").inner_text()
    )


@CHROMIUM_ONLY
def test_a_desktop_shows_every_column_of_the_changes(visit, markup):
    boxes = visit(markup("77 classes")).locator("#changes .scroller:visible")
    assert set(boxes.evaluate_all("all => all.map((x) => x.scrollWidth - x.clientWidth)")) == {0}


@CHROMIUM_ONLY
def test_the_menu_shows_the_whole_of_the_link_that_has_the_focus(on_a_phone):
    page = on_a_phone("several")
    page.locator("nav a").last.focus()
    for _ in range(page.locator("nav a").count() - 1):
        page.keyboard.press("Shift+Tab")
        assert in_view(page.locator("nav a:focus"))


@CHROMIUM_ONLY
def test_charts_side_by_side_are_level(visit, markup):
    charts = visit(markup("calibration")).locator("#reliability figure > svg").all()
    before, after = (each.bounding_box() for each in charts)
    assert (before["y"], before["height"]) == (after["y"], after["height"])


def test_the_two_models_are_named_and_their_figures_stand_apart(on_a_phone):
    page = on_a_phone("comparison")
    assert texts(page, "h1") == ["Baseline: digits_a.csv → Candidate: digits_b.csv"]
    # The loss comes first.
    assert texts(page, "header .tiles dt b") == ["worse", "unclear"]
    accuracy = page.locator("header .tiles > div", has_text="Accuracy")
    assert texts(accuracy, ".steps p")[:2] == [
        f"baseline {679 / 754:.3f}",
        f"candidate {690 / 754:.3f}",
    ]
    before, after, _ = (each.bounding_box() for each in accuracy.locator(".steps b").all())
    assert before["y"] == after["y"]
    assert after["x"] > before["x"] + before["width"] + 10
    assert rows(page, "#changes > .sheet:has(input)")["nine"][:4] == ["worse", "20", "17", "0"]


def test_whose_figures_they_are_stays_in_view(on_a_phone):
    page = on_a_phone("several")
    for link, section, whose in (
        ("digits_b.csv", "#candidate-2", "Baseline: digits_a.csv · Candidate: digits_b.csv"),
        ("digits_c.csv", "#candidate-1", "Baseline: digits_a.csv · Candidate: digits_c.csv"),
        ("Classes", "#classes", "Candidate: digits_c.csv, on its own"),
    ):
        page.locator("nav").get_by_role("link", name=link, exact=True).press("Enter")
        assert texts(page, f"{section} .whose") == [whose]
        for scrolled in (0, 300):
            page.evaluate(f"scrollBy(0, {scrolled})")
            assert in_view(page.locator(f"{section} .whose"))
    page.locator("#classes").get_by_role("link", name="nine", exact=True).press("Enter")
    page.locator(".panel:focus").wait_for()
    assert in_view(page.locator("#one-class .whose"))
    assert in_view(page.locator(".panel:focus > h3"))


def test_a_tuning_says_which_rows_each_figure_is_for(on_a_phone):
    page = on_a_phone("tuning")
    assert texts(page, "h1") == ["digits_b.csv"]
    # Of 20 nines, the rule finds the 16 that it was tuned to, and the folds' rules find 15.
    assert texts(page, VERDICT)[0].endswith("is expected to be 0.750, not 0.8.")
    assert [each.split(" [")[0] for each in texts(page, "header .steps p")] == [
        *("today 0.000", "on these rows 0.800", "expected on new rows 0.750")
    ]
    assert in_view(page.locator("header .steps :is(span, b)"))
    assert rows(page, "#trade-off")["the rule"][-2] == "16"
    assert "differ from those that are expected on new rows" in texts(page, "#trade-off")[0]
    assert texts(page, "#changes h3")[0].startswith("15 rows fixed")
    here, *new = texts(page, "section:not(#meanings) > :first-child")
    assert here.startswith("On these rows")
    assert set(new) == {"Expected on new rows, with the tuned rule"}


def test_a_rule_that_is_too_long_to_show_opens_by_keyboard(visit):
    rng = np.random.default_rng(0)
    truth = rng.random((60, 14)) < 0.4
    scores = (truth + rng.random(truth.shape) * 2) / 3
    names = [f"topic_{i}" for i in range(14)]
    result = cw.evaluate(truth, scores=scores, classes=names, multilabel=True)
    page = visit(result.tune(maximize="macro_f1"), viewport=PHONE)
    assert texts(page, VERDICT)[1].endswith("and 3 more.")
    page.get_by_text("The whole rule").press("Enter")
    assert re.findall(r"topic_\d+", page.locator("header details p").inner_text()) == names


def test_a_check_gives_before_after_and_why_for_each_condition(on_a_phone):
    page = on_a_phone("check")
    conditions = rows(page, "header")
    assert conditions["recall[nine] not worse"] == [
        *("FAILED", "0.850", "0.000", "beyond chance (p<0.001)")
    ]
    # Eight rows broke and none was fixed, so p = 2 / 2 ** 8. It is the third least of 12 tests.
    assert conditions["recall[eight] not worse"] == [
        *("inconclusive", "0.667", "0.000", f"may be chance (p={10 * 2 / 2**8:.3f})")
    ]
    assert conditions["accuracy not worse"] == ["passed", "0.901", "0.915", "rose"]
    assert len(conditions) == 14
    assert all(all(cells) for cells in conditions.values())
    failures = texts(page, ".failed span")
    assert len(failures) == 5
    assert not [each for each in failures if "not worse" in each or "still predicted" in each]


def test_every_condition_of_a_thousand_classes_is_on_a_page_of_under_2_mb(markup):
    page = markup("check of 1,000")
    assert len(page.encode()) < 2_000_000
    assert len(re.findall(">(?:passed|FAILED)<", page)) == 1003


@CHROMIUM_ONLY
@pytest.mark.parametrize("name", ["several", "tuning"])
def test_labels_can_be_read_in_dark_mode(on_a_phone, name):
    page = on_a_phone(name, color_scheme="dark")
    # Each element's backgrounds and then its ink are painted on a canvas, and read back.
    pairs = page.locator(f".whose, .steps span, .steps b, dt b, {VERDICT}").evaluate_all(
        """(elements) => elements.map((each) => {
            const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
            const paint = (colour) => {
                pen.fillStyle = colour;
                pen.fillRect(0, 0, 1, 1);
                return [...pen.getImageData(0, 0, 1, 1).data].slice(0, 3);
            };
            const behind = (at) => at && (behind(at.parentElement),
                paint(getComputedStyle(at).backgroundColor));
            return [behind(each), paint(getComputedStyle(each).color)];
        })"""
    )
    # WCAG's contrast ratio, and its least for ordinary text.
    paper, ink = ((((np.array(pairs) / 255 + 0.055) / 1.055) ** 2.4) @ [0.2126, 0.7152, 0.0722]).T
    assert ((ink + 0.05) / (paper + 0.05)).min() >= 4.5


@CHROMIUM_ONLY
def test_a_period_opens_to_its_classes(on_a_phone):
    page = on_a_phone("monitoring")
    assert not page.locator("#periods .linked:visible").count()
    page.get_by_role("link", name="2026-W06").click()
    assert texts(page, "#periods .linked:visible > h3") == ["2026-W06"]
    assert rows(page, ".linked:target")["refund"][1].startswith("est. ")
