import itertools
import shutil
from collections import defaultdict
from importlib.metadata import version

import pytest

# Playwright drives a stock Firefox through WebDriver BiDi, which it calls the moz-firefox channel.
# That cannot emulate dark mode, print, touch or scripts off: those tests ask for chromium.
BROWSERS = {
    "chromium": (["chromium"], {}),
    "firefox": (["firefox-esr", "firefox"], {"channel": "moz-firefox"}),
}
DESKTOP = {"width": 1280, "height": 720}


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    playwright = pytest.importorskip("playwright.sync_api")
    programs, settings = BROWSERS[request.param]
    if not (path := next(filter(None, map(shutil.which, programs)), None)):
        pytest.skip(f"{request.param} is not on PATH")
    if settings and [*map(int, version("playwright").split(".")[:2])] >= [1, 65]:
        pytest.skip("Firefox needs the Playwright that the integration extra asks for")
    with playwright.sync_playwright() as driver:
        launched = getattr(driver, request.param).launch(executable_path=path, **settings)
        yield launched
        launched.close()


@pytest.fixture(scope="module")
def tabs(browser):
    """Those that are idle, by their settings, and the troubles seen in any. A new one is slow."""
    return defaultdict(list), []


@pytest.fixture
def visit(browser, tabs, tmp_path):
    """Opens a result's page, or some HTML. Any error, dialog or request fails the test."""
    (idle, troubles), taken, numbers = tabs, [], itertools.count()
    troubles.clear()

    def new_tab(settings):
        page = browser.new_page(**settings)
        page.set_default_timeout(15_000)
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", lambda error: troubles.append(error.message))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.is_navigation_request() or troubles.append(sent.url))
        return page

    def opened(shown, *, at="", tab=None, viewport=DESKTOP, **settings):
        path = tmp_path / f"page-{next(numbers)}.html"
        if isinstance(shown, str):
            path.write_text(shown, encoding="utf-8")
        else:
            shown.save(path)
        if not (page := tab):
            spare = idle[repr(settings)]
            page = spare.pop() if spare else new_tab(settings)
            taken.append((spare, page))
        if page.viewport_size != viewport:
            page.set_viewport_size(viewport)
        # Firefox tells only the tab in front about the focus.
        page.bring_to_front()
        page.goto(path.as_uri() + at)
        return page

    yield opened
    for spare, page in taken:
        page.mouse.move(0, 0)
        spare.append(page)
    assert troubles == []
