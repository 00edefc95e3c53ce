"""A signed-in page on a server of its own, and the time that a click takes in it."""

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from dash import Dash, Input, Output, html
from playwright.sync_api import Page, expect, sync_playwright
from waitress import create_server

import user
from benchmarks.timing import verdict
from servers import Server, start_server

PATIENCE = 1_800_000

# From the release of the mouse button to the first frame after the last graph was drawn.
_STOPWATCH = """(selector) => {
    window.answered = new Promise((stop) => {
        let start;
        const begin = () => (start = performance.now());
        document.addEventListener("mouseup", begin, {capture: true, once: true});
        const done = () => start && requestAnimationFrame(() => stop(performance.now() - start));
        const target = document.querySelector(selector);
        const plot = target.querySelector(".js-plotly-plot");
        const changes = {childList: true, characterData: true, subtree: true};
        if (plot) plot.once("plotly_afterplot", done);
        else new MutationObserver(done).observe(target, changes);
    });
}"""


@contextmanager
def signed_in(home: Path) -> Iterator[tuple[Page, Server]]:
    user.JOB_TIMEOUT = PATIENCE
    expect.set_options(timeout=60_000)
    server = start_server(home)
    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_context(viewport={"width": 1920, "height": 1080}).new_page()
            user.create_first_account(page, server.link)
            yield page, server
    finally:
        server.stop()


def click_times(page: Page, answer: str, clicks: list[Callable[[], object]]) -> list[float]:
    """Milliseconds until the element or graph ``answer`` is redrawn, for each of ``clicks``."""
    times = []
    for click in clicks:
        page.evaluate(_STOPWATCH, answer)
        click()
        times.append(page.evaluate("() => window.answered"))
        page.wait_for_timeout(500)  # A user looks before the next click.
    return times


def empty_round_trip(page: Page) -> float:
    """The median milliseconds of a Dash callback that does nothing, in the same browser."""
    app = Dash(enable_mcp=False)
    app.layout = html.Div([html.Button("Press", id="press"), html.Div("0", id="count")])
    app.callback(Output("count", "children"), Input("press", "n_clicks"))(str)
    server = create_server(app.server, host="127.0.0.1", port=0)
    threading.Thread(target=server.run, daemon=True).start()
    with page.context.new_page() as other:
        other.goto(f"http://127.0.0.1:{server.effective_port}")
        expect(other.locator("#count")).to_have_text("None")
        return float(np.median(click_times(other, "#count", [other.locator("#press").click] * 15)))


def show_clicks(what: str, times: list[float], empty: float) -> None:
    median, slow = np.percentile(times, [50, 95]) - empty
    print(
        f"A click on {what:26} median {median:+5.0f} ms, 95% within {slow:+5.0f} ms"
        f"  {verdict(slow <= 200)} 200 ms",
        flush=True,
    )
