"""``marrowmap serve``."""

from pathlib import Path

import click
import platformdirs

from marrowmap.cli import options


@click.command("serve")
@click.option("--demo", is_flag=True, help="Show a simulated cohort, and print a sign-in link.")
@click.option("--port", type=click.IntRange(0, 65535), default=8050, show_default=True)
@click.option("--home", type=options.FOLDER, help="The store's folder. [default: your data folder]")
def serve_command(demo: bool, port: int, home: Path | None) -> None:
    """Start the dashboard and its workers, on this machine only."""
    from marrowmap.app.serving import serve

    name = "marrowmap-demo" if demo else "marrowmap"
    serve(home or platformdirs.user_data_path(name), port=port, demo=demo, say=click.echo)
