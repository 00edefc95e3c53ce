"""Run the speed benchmarks, each in a process of its own: all of them, or those named."""

import subprocess
import sys

import click

SPEED = (
    "atlas",
    "preparation",
    "follow_up",
    "rules",
    "embeddings",
    "interfaces",
    "hospital",
    "extremes",
)


@click.command(help=__doc__)
@click.argument("names", type=click.Choice(SPEED), nargs=-1)
def main(names: tuple[str, ...]) -> None:
    failed = []
    for name in names or SPEED:
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
            failed.append(name)
    if failed:
        raise SystemExit(f"Failed: {', '.join(failed)}")


main()
