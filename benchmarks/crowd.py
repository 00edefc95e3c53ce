"""Ten people browsing while an atlas builds, and a follow-up that arrives meanwhile."""

import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import requests
from playwright.sync_api import Page, Request, expect

import user
from benchmarks.browser import PATIENCE
from benchmarks.timing import show
from marrowmap.core.simulation import SimulatedCohort
from servers import Server

PEOPLE = 10
_PAUSE = 3.0
"""The mean seconds between one person's actions."""
_LONGEST = 300

Action = list[tuple[str, dict[str, str], str]]
"""The callbacks that one action in the browser made: address, headers and body."""


def wait_until_idle(server: Server) -> None:
    with closing(sqlite3.connect(server.home / "marrowmap.sqlite")) as db:
        while db.execute("SELECT 1 FROM job WHERE state IN ('QUEUED', 'RUNNING')").fetchone():
            time.sleep(0.2)


def record_browsing(page: Page, server: Server, cohort: str) -> list[Action]:
    """Browse once in Chromium, for the crowd to repeat: ten browsers would take the cores."""
    actions: list[Action] = []

    def note(request: Request) -> None:
        if "_dash-update-component" in request.url:
            actions[-1].append((request.url, request.all_headers(), request.post_data or ""))

    def open_page(address: str) -> None:
        actions.append([])
        page.goto(address, wait_until="networkidle")

    page.goto("about:blank")
    page.on("request", note)
    for address in server.address, f"{cohort}/samples", f"{server.address}/follow-ups/2":
        open_page(address)
    open_page(f"{cohort}/map?sample=1&node=1")
    diagnoses = next(t for t in user.plotted(page, "map") if t.get("legendgroup") == "Diagnosis")
    for sample in diagnoses["customdata"][:4]:
        actions.append([])
        user.click_point(page, "map", sample)
        page.wait_for_timeout(1500)
    page.remove_listener("request", note)
    return actions


def browse(actions: list[Action], seed: int, stop: threading.Event) -> list[tuple[float, bool]]:
    """The seconds that each request took, and whether it succeeded."""
    rng, answers, deadline = np.random.default_rng(seed), [], time.monotonic() + _LONGEST
    with requests.Session() as session:
        while not stop.wait(rng.exponential(_PAUSE)) and time.monotonic() < deadline:
            for address, headers, body in actions[rng.integers(len(actions))]:
                start = time.perf_counter()
                answer = session.post(address, body.encode(), headers=headers)
                worked = answer.ok and '"problem":true' not in answer.text
                answers.append((time.perf_counter() - start, worked))
    return answers


def follow_up_seconds(page: Page, server: Server, patient: str, path: Path) -> float:
    """From the end of its upload until the result is on the page."""
    page.goto(server.address)
    with page.expect_response(
        lambda answer: (
            answer.request.method == "PATCH" and answer.json()["offset"] == path.stat().st_size
        )
    ):
        user.drop_follow_up(page, patient, [path])
    start = time.perf_counter()
    page.wait_for_selector(".verdict h2", timeout=PATIENCE)
    return time.perf_counter() - start


def measure_crowd(page: Page, server: Server, address: str, cohort: SimulatedCohort) -> None:
    def follow_ups(extra: slice) -> float:
        times = [
            follow_up_seconds(page, server, s.info.patient, s.path) for s in cohort.extra[extra]
        ]
        return float(np.median(times))

    show("Follow-up, end of upload to result on the page: quiet server", follow_ups(slice(3)))
    wait_until_idle(server)
    actions, stop = record_browsing(page, server, address), threading.Event()
    page.get_by_text("Advanced settings").click()
    page.get_by_label("Nodes (K)").fill("256")  # Slow enough to outlast the follow-ups.
    with ThreadPoolExecutor(PEOPLE) as pool:
        people = [pool.submit(browse, actions, seed, stop) for seed in range(PEOPLE)]
        try:
            page.get_by_role("button", name="Build").click()
            expect(page.get_by_role("heading", name="Building the atlas")).to_be_visible()
            show(
                f"The same, with {PEOPLE} people browsing and an atlas building",
                follow_ups(slice(3, 6)),
            )
            wait_until_idle(server)
        finally:
            stop.set()
    times, worked = np.transpose([answer for person in people for answer in person.result()])
    median, slow, slowest = 1000 * np.percentile(times, [50, 95, 100])
    print(
        f"  their {len(times)} requests: {int((worked == 0).sum())} failed; "
        f"median {median:.0f} ms, 95% within {slow:.0f} ms, slowest {slowest:.0f} ms"
    )
