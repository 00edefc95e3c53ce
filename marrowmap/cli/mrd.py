"""``marrowmap mrd``: residual disease in one follow-up."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from marrowmap.cli import options

if TYPE_CHECKING:
    from marrowmap.api.mrd import Count

_NOTICE = "For research use only."


def _not_nan(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    if value is not None and math.isnan(value):
        raise click.BadParameter("Give a number.")
    return value


@click.command("mrd")
@click.argument("file", type=options.EXISTING_FILE)
@click.option("--diagnosis", type=options.EXISTING_FILE, help="The patient's file at diagnosis.")
@click.option(
    "--normal",
    "normals",
    type=options.EXISTING_FILE,
    multiple=True,
    help="A normal or regenerating marrow of the same tube. Repeat it: 10 or more are best.",
)
@click.option(
    "--cutoff",
    type=click.FloatRange(0, 100, min_open=True),
    default=0.1,
    callback=_not_nan,
    show_default=True,
    help="The flow cut-off, in percent.",
)
@click.option(
    "--blood-percent",
    type=click.FloatRange(0, 100),
    callback=_not_nan,
    help="An estimate of haemodilution.",
)
@click.option(
    "--export",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the events to this new FCS file, with the counted cells marked in a channel.",
)
@options.transform
@options.seed
@options.as_json
def mrd_command(
    file: Path,
    diagnosis: Path | None,
    normals: tuple[Path, ...],
    cutoff: float,
    blood_percent: float | None,
    export: Path | None,
    transform: str,
    seed: int,
    as_json: bool,
) -> None:
    """Count the residual leukaemic cells in a follow-up FILE.

    Without --diagnosis, only cells that differ from normal marrow can be found.
    """
    from marrowmap.api.mrd import count_mrd
    from marrowmap.core.mrd import Settings

    if export and (export.exists() or not export.parent.is_dir()):
        raise click.BadParameter("Name a new file in a folder that exists.", param_hint="--export")
    count = count_mrd(
        file,
        normals=normals,
        diagnosis=diagnosis,
        settings=Settings(cutoff=cutoff),
        blood_percent=blood_percent,
        transform=transform,
        seed=seed,
        progress=options.echo_progress,
    )
    options.echo_warnings(f"{file.name}: {flag.text}" for flag in count.prepared.report.warnings)
    if export:
        _export(file, count, export)
    if as_json:
        options.echo_json(_summarise(count))
    else:
        click.echo("\n".join(_describe(count)))


def _export(file: Path, count: "Count", path: Path) -> None:
    from marrowmap.core.cytometry.fcs_export import write_fcs
    from marrowmap.core.cytometry.files import read_events
    from marrowmap.core.mrd import label_events
    from marrowmap.core.mrd.export import with_labels

    labels = label_events(count.findings, count.prepared.events)
    with path.open("xb") as out:
        write_fcs(with_labels(read_events(file), count.prepared.kept, labels), out)


def _summarise(count: "Count") -> dict[str, Any]:
    clusters = [
        {
            "number": cluster.number,
            "origin": cluster.origin,
            "events": len(cluster.rows),
            "phenotype": cluster.phenotype,
            "pairs": cluster.pairs,
            "counted": cluster.counted,
            "reason": cluster.reason,
        }
        for cluster in count.findings.clusters
    ]
    return {**count.result.model_dump(mode="json"), "clusters": clusters, "notice": _NOTICE}


def _describe(count: "Count") -> list[str]:
    from marrowmap.core.mrd import Status, format_percent

    result = count.result
    low, high = map(format_percent, result.interval)
    limits = {
        "blank": result.limit_of_blank,
        "detection": result.limit_of_detection,
        "quantification": result.limit_of_quantification,
    }
    problems = () if result.status is Status.INADEQUATE else result.problems
    return [
        f"{result.status}: {result.explanation}",
        "",
        f"MRD {format_percent(result.percent)} (95% interval {low} to {high}), from "
        f"{result.events:,} events in {result.denominator:,}",
        *(
            f"Limit of {name}: {format_percent(limit.percent)} ({limit.events:,} events)"
            for name, limit in limits.items()
        ),
        *(
            f"Cluster {c.number}, {len(c.rows):,} events, {'' if c.counted else 'not '}counted: "
            f"{c.phenotype}. {c.reason}"
            for c in count.findings.clusters
        ),
        "",
        *problems,
        *result.notes,
        _NOTICE,
    ]
