"""Options and output that several commands share."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
NODES = click.IntRange(2, 1024)

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
seed = click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
scaling = click.option(
    "--scaling",
    type=click.Choice(["cohort", "per-sample", "none"]),
    default="cohort",
    show_default=True,
    help="Z-score the markers over the cohort, in each sample, or not at all.",
)
day_first = click.option(
    "--day-first/--month-first", default=None, help="How to read a sheet's 03/04/2024."
)
transform = click.option(
    "--transform",
    type=click.Choice(["auto", "none", "logicle", "arcsinh"]),
    default="auto",
    show_default=True,
    help="How to transform fluorescence. 'auto' leaves transformed data alone.",
)


def echo_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False))


def echo_progress(stage: str, share: float) -> None:
    """Name each stage on standard error as it starts."""
    if share == 0:
        click.echo(f"{stage}…", err=True)


def echo_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)
