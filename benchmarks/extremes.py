"""Ten times the usual size, one dimension at a time: how time and memory grow."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
from playwright.sync_api import expect

import user
from benchmarks import crowd
from benchmarks.browser import PATIENCE, signed_in
from benchmarks.timing import Process, command, seconds, seed_option, show
from marrowmap.core.cytometry.fcs_export import write_fcs
from marrowmap.core.cytometry.recording import Channel, Recording
from marrowmap.core.simulation import write_cohort


def write_mixtures(folder: Path, seed: int, *, samples: int, cells: int, markers: int) -> Path:
    """Simulated files of thirty Gaussian populations in shares that differ, and their sheet."""
    folder.mkdir()
    rng = np.random.default_rng(seed)
    centres = rng.uniform(0, 4, (30, markers))
    channels = tuple(Channel(f"CD{number + 1}") for number in range(markers))
    for number in range(samples):
        kinds = rng.choice(30, cells, p=rng.dirichlet(np.full(30, 2.0)))
        values = (centres[kinds] + rng.normal(0, 0.35, (cells, markers))).astype(np.float32)
        with (folder / f"{number}.fcs").open("wb") as stream:
            write_fcs(Recording("", values, channels), stream)
    rows = (f"{number}.fcs,SIM-{number // 3},site {number % 4}" for number in range(samples))
    (folder / "samples.csv").write_text("\n".join(["file,patient,site", *rows]))
    return folder / "samples.csv"


def grow(what: str, usual: int, large: int, run: Callable[[int], Process]) -> None:
    before, after = run(usual), run(large)
    print(
        f"{what:22} {usual:>9,} to {large:>9,}: {before.seconds:5.1f} to {after.seconds:5.1f} s, "
        f"{before.gigabytes:.2f} to {after.gigabytes:.2f} GB",
        flush=True,
    )


def measure_pages(folder: Path, sheet: Path, samples: int) -> None:
    with signed_in(folder / "home") as (page, server):
        cohort = user.create_cohort(page, server.address, "Large")

        def take_in() -> None:
            user.upload(page, sheet.parent, "Choose a folder")
            expect(page.locator("#tray .upload")).to_have_count(1)
            expect(page.locator("#tray .upload")).to_have_count(0, timeout=PATIENCE)
            crowd.wait_until_idle(server)

        def build() -> None:
            page.goto(f"{cohort}/map")
            page.get_by_role("button", name="Build the atlas").click()
            user.wait_for_map(page)

        def open_page(tab: str, drawn: str) -> None:
            page.goto(f"{cohort}/{tab}")
            page.wait_for_selector(drawn, state="attached")

        def choose() -> None:
            user.click_point(page, "map", "7")
            page.wait_for_selector("#trees .point", state="attached")

        show(f"Page: uploading and importing {samples:,} files", seconds(take_in))
        show("Page: building their atlas", seconds(build))
        crowd.wait_until_idle(server)
        show("Page: opening their table", seconds(lambda: open_page("samples", ".ag-row")))
        show("Page: opening their map", seconds(lambda: open_page("map", "#map .point")))
        show("Page: hovering over a sample, and clicking it for its trees", seconds(choose))


@click.command(help=__doc__)
@seed_option
def main(seed: int) -> None:
    print(f"Seed {seed}. Whole commands on simulated files: seconds and peak memory.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def mapped(
            samples: int = 63, cells: int = 50_000, markers: int = 11, k: int = 64
        ) -> Process:
            files = folder / f"{samples}-{markers}"
            if not files.exists():
                write_mixtures(files, seed, samples=samples, cells=cells, markers=markers)
            return command("map", files / "samples.csv", "--out", folder / "out", "--k", k)

        grow("map: markers", 11, 40, lambda markers: mapped(markers=markers))
        grow("map: nodes", 64, 256, lambda k: mapped(k=k))
        grow("map: samples", 500, 5000, lambda samples: mapped(samples, cells=5000))

        cohort = write_cohort(folder / "marrow", patients=1, normals=6, seed=seed)
        diagnosis = cohort.samples[0]
        references = ["--diagnosis", diagnosis.path]
        references += [part for normal in cohort.samples[-6:] for part in ("--normal", normal.path)]

        def counted(events: int) -> Process:
            path = diagnosis.patient.follow_up(events, percent=0.05).write(folder / "large.fcs")
            return command("mrd", path, *references)

        grow("mrd: events in a file", 500_000, 5_000_000, counted)
        measure_pages(folder, folder / "5000-11" / "samples.csv", 5000)


if __name__ == "__main__":
    main()
