import itertools
import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a result's page, or some HTML. Any error, dialog or request fails the test."""
    troubles, pages, numbers = [], [], itertools.count()

    def opened(shown, *, at="", **settings):
        path = tmp_path / f"page-{next(numbers)}.html"
        if isinstance(shown, str):
            path.write_text(shown, encoding="utf-8")
        else:
            shown.save(path)
        page = browser.new_page(**settings)
        pages.append(page)
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", troubles.append)
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.is_navigation_request() or troubles.append(sent.url))
        page.goto(path.as_uri() + at)
        return page

    yield opened
    for page in pages:
        page.close()
    assert troubles == []
