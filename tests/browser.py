"""Open a report in headless Chromium."""

import shutil
from contextlib import contextmanager
from functools import cache

import pytest
from playwright.sync_api import sync_playwright

from sociolect.results.evidence import MADE_UP, DataDescription
from sociolect.results.page import Page, render


@cache
def _browser():
    """One Chromium for all of a process's tests. It ends with that process."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs Chromium on the PATH")
    return sync_playwright().start().chromium.launch(executable_path=program)


@contextmanager
def opened(path):
    """Yield the page. It must make no request, log no error, and fit a phone."""
    problems = []
    address = path.absolute().as_uri()
    with _browser().new_page() as page:
        page.on("request", lambda request: request.url == address or problems.append(request.url))
        page.on("console", lambda message: problems.append(message.text))
        for event in ("pageerror", "dialog"):
            page.on(event, lambda error: problems.append(error))
        page.goto(address)
        yield page
        page.emulate_media(media="screen")
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert charts_that_overflow(page) == []
        assert page.locator("script").count() == 1
    assert problems == []


def charts_that_overflow(page):
    """The titles of the charts that reach past the screen's edge, or whose text is too small."""
    return page.locator("figure:visible").evaluate_all(
        """figures => figures.filter(figure => {
            const svg = figure.querySelector("svg");
            const box = svg.getBoundingClientRect();
            const scale = svg.hasAttribute("viewBox") ? box.width / svg.getAttribute("width") : 1;
            return box.left < 0 || box.right > innerWidth || scale < 0.7;
        }).map(figure => figure.querySelector("figcaption").textContent)"""
    )


def shown(tmp_path, *blocks):
    """Render a page with some blocks, and open it."""
    path = tmp_path / "page.html"
    path.write_text(
        render(Page("A page", DataDescription(MADE_UP), [], {"Part": blocks})), encoding="utf-8"
    )
    return opened(path)
