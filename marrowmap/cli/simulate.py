"""``marrowmap simulate``."""

from pathlib import Path

import click

from marrowmap.cli import options


@click.command("simulate")
@click.option("--out", type=options.FOLDER, required=True, help="The folder to write to.")
@click.option("--patients", type=click.IntRange(0, 5_000), default=12, show_default=True)
@click.option("--normals", type=click.IntRange(0, 5_000), default=12, show_default=True)
@click.option(
    "--events",
    type=click.IntRange(1_000, 5_000_000),
    default=100_000,
    show_default=True,
    help="Events in a follow-up or normal marrow. A diagnosis has a quarter as many.",
)
@click.option(
    "--extra-follow-ups",
    type=click.IntRange(0),
    default=0,
    show_default=True,
    help="Later follow-ups to write to OUT/to-upload and leave out of the sheet.",
)
@options.seed
@options.as_json
def simulate_command(
    out: Path,
    patients: int,
    normals: int,
    events: int,
    extra_follow_ups: int,
    seed: int,
    as_json: bool,
) -> None:
    """Write a simulated AML cohort: FCS files and their sample sheet."""
    from marrowmap.core.simulation import write_cohort

    try:
        cohort = write_cohort(
            out,
            patients=patients,
            normals=normals,
            events=events,
            seed=seed,
            extra_follow_ups=extra_follow_ups,
            progress=options.echo_progress,
        )
    except OSError as error:
        raise click.ClickException(
            f"Cannot write to {out}: {error.strerror}. Choose another folder."
        ) from error
    if as_json:
        files = {
            key: [
                {"file": str(s.path), "patient": s.info.patient, "percent": s.percent}
                for s in samples
            ]
            for key, samples in (("samples", cohort.samples), ("extra", cohort.extra))
        }
        options.echo_json({"sheet": str(cohort.sheet), **files})
        return
    click.echo(f"Wrote {len(cohort.samples)} simulated samples, listed in {cohort.sheet}")
    for sample in cohort.extra:
        click.echo(f"Left out of the sheet: {sample.path} ({sample.percent:.3g}% leukaemic)")
