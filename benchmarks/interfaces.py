"""Every feature through the page, the command and the Python API, on a small and a large cohort."""

import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
from playwright.sync_api import Page, expect

import marrowmap
import user
from benchmarks import crowd
from benchmarks.browser import PATIENCE, click_times, empty_round_trip, show_clicks, signed_in
from benchmarks.timing import command, seconds, seed_option
from marrowmap.core.cytometry.sample import Kind
from marrowmap.core.simulation import SimulatedCohort, write_cohort
from servers import Server

SIZES = {"small": (4, 5, 20_000), "large": (12, 12, 250_000)}
"""Patients, normals, and the events in a follow-up."""
FEATURES = ("Files to a map", "A follow-up's count", "Learning rules", "Comparing methods")


def without_server(cohort: SimulatedCohort, out: Path) -> tuple[list[float], list[float]]:
    """The seconds for each of ``FEATURES`` as a command, and in a process that is already warm."""
    sheet, new, diagnosis = cohort.sheet, cohort.extra[0].path, cohort.samples[0].path
    normals = [sample.path for sample in cohort.samples if sample.info.kind is Kind.NORMAL]
    commands = [
        ["map", sheet, "--out", out],
        ["mrd", new, "--diagnosis", diagnosis, *(f"--normal={path}" for path in normals)],
        ["rules", "learn", sheet, "--label", "kind", "--out", out],
        ["compare", sheet, "--label", "kind"],
    ]
    assay = marrowmap.fit_assay(normals, diagnosis)
    calls: list[Callable[[], object]] = [
        partial(marrowmap.map_cohort, sheet),
        partial(assay.count, new),
        partial(marrowmap.learn_rules, sheet, "kind"),
        partial(marrowmap.compare, sheet, "kind"),
    ]
    marrowmap.map_cohort(sheet, k=8)
    return [command(*words).seconds for words in commands], list(map(seconds, calls))


def on_the_page(page: Page, server: Server, cohort: SimulatedCohort, name: str) -> list[float]:
    address = user.create_cohort(page, server.address, name)

    def press(button: str, drawn: str) -> None:
        page.get_by_role("button", name=button).click(timeout=PATIENCE)
        page.wait_for_selector(drawn, state="attached", timeout=PATIENCE)

    def files_to_map() -> None:
        user.upload(page, [cohort.sheet, *(sample.path for sample in cohort.samples)])
        user.wait_for_import(page, len(cohort.samples))
        page.get_by_role("link", name="Next: build the atlas").click()
        press("Build the atlas", "#map .point")

    def on_tab(tab: str, button: str, drawn: str) -> float:
        crowd.wait_until_idle(server)
        page.goto(f"{address}/{tab}", wait_until="networkidle")
        return seconds(partial(press, button, drawn))

    mapping = seconds(files_to_map)
    crowd.wait_until_idle(server)
    counting = crowd.follow_up_seconds(page, server, "SIM-001", cohort.extra[0].path)
    comparing = on_tab("methods", "Compare the four methods", "#methods-map-kme .point")
    return [mapping, counting, on_tab("rules", "Learn the rules", "#rules-table .point"), comparing]


def measure_rule_clicks(page: Page) -> None:
    """On the page of a rule set that has just been learnt."""
    empty, links = empty_round_trip(page), page.locator("#rules-table tbody a")
    expect(page.locator("#rules-population h2")).to_contain_text(re.compile(r"^1\."))
    clicks = [links.nth(turn % links.count()).click for turn in range(1, 21)]
    show_clicks("a rule", click_times(page, "#rules-population h2", clicks), empty)


@click.command(help=__doc__)
@seed_option
def main(seed: int) -> None:
    for size, (patients, normals, events) in SIZES.items():
        with tempfile.TemporaryDirectory() as name:
            folder, shape = Path(name), {"patients": patients, "normals": normals, "events": events}
            cohort = write_cohort(folder / "files", **shape, seed=seed, extra_follow_ups=1)
            print(f"{len(cohort.samples)} simulated files of up to {events:,} events; seed {seed}")
            commands, calls = without_server(cohort, folder / "out")
            with signed_in(folder / "home") as (page, server):
                pages = on_the_page(page, server, cohort, size)
                print(f"{'Seconds':22}{'page':>9}{'command':>9}{'API':>9}")
                for feature, *times in zip(FEATURES, pages, commands, calls, strict=True):
                    print(f"{feature:22}" + "".join(f"{time:9.2f}" for time in times), flush=True)
                measure_rule_clicks(page)


if __name__ == "__main__":
    main()
