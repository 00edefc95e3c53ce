"""The paper's size: 512 raw files of about 170 million events. Needs 40 GB of disk."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import click
import numpy as np
from playwright.sync_api import Page, expect

import user
from benchmarks import crowd
from benchmarks.browser import PATIENCE, click_times, empty_round_trip, show_clicks, signed_in
from benchmarks.preparation import with_flowkit
from benchmarks.timing import command, medians, seconds, seed_option, show, verdict
from marrowmap.core.cytometry.acquisition import acquire
from marrowmap.core.cytometry.files import read_events
from marrowmap.core.cytometry.proposal import propose_panel
from marrowmap.core.simulation import SimulatedCohort, write_cohort
from servers import Server

_PEER_SHARE = 16
"""FlowKit is timed on every sixteenth file, and its time scaled by their share of the bytes."""
_CLICKS = 30


def flowkit_seconds(cohort: SimulatedCohort) -> float:
    paths = [sample.path for sample in cohort.samples]
    recording = read_events(paths[0])
    panel = propose_panel([recording])
    signals = acquire(recording, panel).signals
    channels = [recording.channels[signals[name].column].name for name in panel.names]
    some = paths[::_PEER_SHARE]
    spent = sum(seconds(partial(with_flowkit, path, panel, channels)) for path in some)
    return spent * sum(p.stat().st_size for p in paths) / sum(p.stat().st_size for p in some)


def measure_without_server(cohort: SimulatedCohort, out: Path, peer: float) -> None:
    process = command("map", cohort.sheet, "--out", out)
    show("Raw FCS to a map: command, beside flowkit.Sample", process.seconds, peer, least=4)
    print(f"  peak memory {process.gigabytes:.2f} GB: {verdict(process.gigabytes < 2)} 2 GB")
    script = f"import marrowmap; marrowmap.map_cohort({str(cohort.sheet)!r})"
    ours = seconds(lambda: subprocess.run([sys.executable, "-c", script], check=True))
    show("Raw FCS to a map: Python API", ours, peer, least=4)


def build(page: Page, version: int, k: int) -> None:
    page.get_by_text("Advanced settings").click()
    page.get_by_label("Nodes (K)").fill(str(k))
    page.get_by_role("button", name="Build").click()
    expect(page.get_by_role("heading", name=f"on atlas version {version}")).to_be_visible(
        timeout=PATIENCE
    )
    user.wait_for_map(page)


def measure_page(page: Page, server: Server, cohort: SimulatedCohort, peer: float) -> str:
    address = user.create_cohort(page, server.address, "Hospital")

    def upload() -> None:
        user.upload(page, [cohort.sheet, *(sample.path for sample in cohort.samples)])
        expect(page.locator("#tray .upload")).to_have_count(1)
        expect(page.locator("#tray .upload")).to_have_count(0, timeout=PATIENCE)

    def first_map() -> None:
        page.goto(f"{address}/map")
        expect(page.get_by_role("button", name="Build the atlas")).to_be_visible(timeout=PATIENCE)
        build(page, 1, 64)

    show("Page: uploading, with files read as they arrive", seconds(upload))
    show("Page: from the end of the upload to a map", seconds(first_map), peer, least=4)

    def read_stored() -> None:
        for path in server.home.glob("arrays/*.events.npy"):
            np.load(path)

    for version, k in enumerate((32, 128, 64), start=2):
        page.reload()
        [reading], ours = medians(read_stored, rounds=1), seconds(partial(build, page, version, k))
        show(f"Page: rebuilding at K = {k}, beside reading the stored events", ours, reading)
        print(f"  {ours / reading:.1f} times as long: {verdict(ours <= 5 * reading)} 5")
    return address


def measure_clicks(page: Page, address: str, seed: int) -> None:
    rng, empty = np.random.default_rng(seed), empty_round_trip(page)
    print(f"An empty callback's round trip takes {empty:.0f} ms; the clicks take this much more:")
    page.goto(f"{address}/map?sample=1&node=1")
    expect(page.locator("#node-title")).to_contain_text("cells")
    # Only the diagnoses lie far enough apart for the mouse to tell which one it is on.
    traces = [
        trace for trace in user.plotted(page, "map") if trace.get("legendgroup") == "Diagnosis"
    ]
    samples = rng.permutation(traces[0]["customdata"])[:_CLICKS].tolist()
    clicks = [partial(user.click_point, page, "map", sample) for sample in samples]
    show_clicks("the map", click_times(page, "#trees", clicks), empty)

    nodes = [trace for trace in user.plotted(page, "trees") if "customdata" in trace][-1]
    fullest = np.argsort(nodes["marker"]["size"])[-_CLICKS:]
    clicks = [partial(user.click_point, page, "trees", nodes["customdata"][i]) for i in fullest]
    show_clicks("a node", click_times(page, "#node-plot-2", clicks), empty)

    page.goto(f"{address.partition('/cohorts')[0]}/samples/2")
    expect(page.get_by_role("figure", name="Removing debris")).to_be_visible()
    boxes = [
        [[x, 0.1], [x + 0.3, 0.1], [x + 0.3, 0.6], [x, 0.6]] for x in rng.uniform(0.3, 0.6, _CLICKS)
    ]
    clicks = [partial(user.draw_round, page, page.locator("#cells-0"), box) for box in boxes]
    show_clicks("a dot plot (a lasso)", click_times(page, "#cells-3", clicks), empty)


@click.command()
@seed_option
@click.option("--events", default=425_000, show_default=True, help="In a follow-up or a normal.")
def main(seed: int, events: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cohort = write_cohort(
            folder / "files", patients=147, normals=22, events=events, seed=seed, extra_follow_ups=6
        )
        total = sum(len(read_events(sample.path).values) for sample in cohort.samples)
        print(f"{len(cohort.samples)} simulated files of {total:,} events; seed {seed}")
        peer = flowkit_seconds(cohort)
        measure_without_server(cohort, folder / "out", peer)
        with signed_in(folder / "home") as (page, server):
            address = measure_page(page, server, cohort, peer)
            crowd.wait_until_idle(server)
            measure_clicks(page, address, seed)
            crowd.measure_crowd(page, server, address, cohort)


if __name__ == "__main__":
    main()
