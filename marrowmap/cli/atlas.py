"""``marrowmap map`` and ``marrowmap place``."""

from pathlib import Path
from typing import Any

import click

from marrowmap.cli import options


@click.command("map")
@click.argument("sheet", type=options.EXISTING_FILE)
@click.option("--out", type=options.FOLDER, required=True, help="The folder to write to.")
@click.option("--k", type=options.NODES, default=64, show_default=True, help="The number of nodes.")
@options.scaling
@options.seed
@options.transform
@options.day_first
@options.as_json
def map_command(sheet: Path, out: Path, as_json: bool, **settings: Any) -> None:
    """Build the atlas of the files that SHEET lists.

    Writes the atlas, coordinates.csv, nodes.csv, weights.csv and map.html.
    """
    from marrowmap.api.atlas import map_cohort

    mapped = map_cohort(sheet, **settings, progress=options.echo_progress)
    mapped.save(out)
    options.echo_warnings(mapped.warnings)
    atlas = mapped.saved.atlas
    samples, cells = len(mapped.coordinates), int(atlas.quantization.counts.sum())
    if as_json:
        summary = {"samples": samples, "cells": cells, "markers": mapped.saved.panel.names}
        options.echo_json(
            summary | {"explained": atlas.projection.explained.tolist(), "out": str(out)}
        )
    else:
        click.echo(f"Mapped {samples:,} samples and {cells:,} cells. Open {out / 'map.html'}")


@click.command("place")
@click.argument("atlas", type=options.EXISTING_FOLDER)
@click.argument("files", type=options.EXISTING_FILE, nargs=-1, required=True)
@options.as_json
def place_command(atlas: Path, files: tuple[Path, ...], as_json: bool) -> None:
    """Place FILES on the atlas that 'marrowmap map' saved in the folder ATLAS."""
    from marrowmap.api.atlas import place

    rows = []
    for placed in place(atlas, files):
        unlike = ["It is unlike anything in the atlas, so its place means little."] * placed.unlike
        options.echo_warnings(f"{placed.file}: {text}" for text in [*placed.warnings, *unlike])
        axes = {f"PC{n}": value for n, value in enumerate(placed.coordinates[:3], 1)}
        rows.append({"file": placed.file, **axes, **vars(placed)})
        if not as_json:
            where = ", ".join(f"{name} {value:.3f}" for name, value in axes.items())
            click.echo(f"{placed.file}: {where}; nearest to {placed.nearest[0]}")
    if as_json:
        options.echo_json(rows)
