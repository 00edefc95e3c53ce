"""``marrowmap compare``."""

from pathlib import Path
from typing import Any

import click

from marrowmap.cli import options

_REFERENCES = [
    "barycenter", "exact-barycenter", "uniform", "one-sample", "two-samples", "mean", "normals",
]  # fmt: skip


class _ManyKs(click.Command):
    """Reads ``--k 16 32`` as ``--k 16 --k 32``, which click has no setting for."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelt: list[str] = []
        for word in args:
            spelt += ["--k", word] if word.isdecimal() and spelt[-2:-1] == ["--k"] else [word]
        return super().parse_args(ctx, spelt)


@click.command("compare", cls=_ManyKs)
@click.argument("sheet", type=options.EXISTING_FILE)
@click.option(
    "--label",
    required=True,
    help="The column whose groups should separate; 'class' is diagnosis, normal, MRD+ and MRD−.",
)
@click.option(
    "--k",
    "ks",
    type=options.NODES,
    multiple=True,
    default=[64],
    show_default=True,
    help="The number of nodes. Give several to sweep.",
)
@click.option(
    "--seed",
    "seeds",
    type=click.IntRange(0, 2**32 - 1),
    multiple=True,
    default=[0],
    show_default=True,
    help="Repeat it to see how steady the scores are.",
)
@click.option(
    "--reference",
    type=click.Choice(_REFERENCES),
    default="barycenter",
    show_default=True,
    help="The measure from which LOT starts.",
)
@click.option(
    "--bandwidth", type=float, help="KME's σ.  [default: the median distance between cells]"
)
@options.scaling
@options.transform
@options.day_first
@options.as_json
def compare_command(sheet: Path, label: str, as_json: bool, **settings: Any) -> None:
    """Score four embeddings of the files that SHEET lists, by silhouette."""
    from marrowmap.api.compare import compare

    comparison = compare(sheet, label, **settings, progress=options.echo_progress)
    options.echo_warnings(comparison.warnings)
    if as_json:
        options.echo_json([vars(score) for score in comparison.scores])
        return
    click.echo(f"{'method':16}{'K':>5}{'seed':>6}{'raw':>7}{'PCA':>7}{'elbow':>7}{'seconds':>9}")
    for s in comparison.scores:
        scores = f"{s.silhouette_raw:7.2f}{s.silhouette_pca:7.2f}"
        click.echo(f"{s.method:16}{s.k:5} {s.seed:5}{scores}{s.elbow:7}{s.seconds:9.1f}")
