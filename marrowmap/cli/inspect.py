"""``marrowmap inspect``: what one file of events holds."""

from pathlib import Path
from typing import Any

import click

from marrowmap.cli import options


@click.command("inspect")
@click.argument("file", type=options.EXISTING_FILE)
@options.as_json
def inspect_command(file: Path, as_json: bool) -> None:
    """Show the events, channels and spillover matrix of an FCS, LMD or CSV file.

    Medians have log amplification undone, and no gain, time step, compensation or transform.
    """
    summary = _summarise(file)
    if as_json:
        options.echo_json(summary)
    else:
        click.echo("\n".join(_describe(summary)))


def _summarise(file: Path) -> dict[str, Any]:
    import numpy as np

    from marrowmap.core.cytometry.files import read_events

    recording = read_events(file)
    spillover = recording.spillover
    return {
        "events": len(recording.values),
        "channels": [
            {
                "name": channel.name,
                "marker": channel.label,
                "median": float(np.median(column.astype(np.float64), overwrite_input=True)),
            }
            for channel, column in zip(recording.channels, recording.values.T, strict=True)
        ],
        "non_finite": recording.non_finite,
        "instrument": recording.instrument,
        "acquired": recording.acquired and recording.acquired.isoformat(),
        "spillover": spillover
        and {
            "source": spillover.source,
            "channels": spillover.channels,
            "matrix": spillover.matrix.tolist(),
        },
        "notes": [note for note in (*recording.notes, recording.no_spillover_reason) if note],
    }


def _describe(summary: dict[str, Any]) -> list[str]:
    facts = [f"{summary['events']:,} events", summary["instrument"], summary["acquired"]]
    rows = [("Channel", "Marker", "Median")]
    rows += [(c["name"], c["marker"], f"{c['median']:,.2f}") for c in summary["channels"]]
    a, b, c = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = [", ".join(filter(None, facts)), ""]
    lines += [f"{name:{a}}  {marker:{b}}  {median:>{c}}" for name, marker, median in rows]
    lines.append("")
    if spillover := summary["spillover"]:
        lines.append(
            f"Spillover matrix ({spillover['source']}): {', '.join(spillover['channels'])}"
        )
    else:
        lines.append("No spillover matrix to apply.")
    if summary["non_finite"]:
        lines.append(f"Events dropped for a missing or infinite value: {summary['non_finite']:,}")
    # A file's own text must not reach the terminal as control codes.
    return ["".join(filter(str.isprintable, line)) for line in (*lines, *summary["notes"])]
