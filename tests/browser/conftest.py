"""Chromium and real servers. A test fails on a console error, or a request to another host."""

import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

import user
from servers import start_server
from support import require

expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
def browser():
    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    require(path, "Chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def open_page(browser):
    """Opens a page in a browser profile of its own. `page.problems` must be empty at the end."""
    pages = []

    def open_page(cookies=None):
        size = {"width": 1366, "height": 768}
        page = browser.new_context(viewport=size, storage_state=cookies).new_page()
        page.problems = problems = []

        def check_host(request):
            address = urlsplit(request.url)
            if address.scheme not in ("data", "blob") and address.hostname != "127.0.0.1":
                problems.append(f"A request to {request.url}")

        page.on("request", check_host)
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert [problem for page in pages for problem in page.problems] == []


def _signed_in(browser, server, sign_in):
    try:
        with browser.new_context() as context:
            sign_in(context.new_page())
            server.cookies = context.storage_state()
        yield server
    finally:
        server.stop()
    assert server.log == ""


@pytest.fixture(scope="session")
def lab(browser, tmp_path_factory):
    """A server that started empty, and has one administrator. Tests make cohorts of their own."""
    server = start_server(tmp_path_factory.mktemp("lab") / "home")
    yield from _signed_in(
        browser, server, lambda page: user.create_first_account(page, server.link)
    )


@pytest.fixture(scope="session")
def demo(browser, tmp_path_factory):
    """The demo server, with cohort 1 on its map. Tests share it, so they only add to it."""
    server = start_server(tmp_path_factory.mktemp("demo") / "home", "--demo")

    def sign_in(page):
        page.goto(server.link)
        user.wait_for_map(page)

    yield from _signed_in(browser, server, sign_in)


@pytest.fixture
def lab_page(open_page, lab):
    return open_page(lab.cookies)


@pytest.fixture
def demo_page(open_page, demo):
    return open_page(demo.cookies)
