"""The command line. Commands import the science when they run, so ``--help`` is instant."""

from typing import Any

import click

from marrowmap.cli import atlas, compare, inspect, mrd, rules, serve, simulate
from marrowmap.core.errors import InputError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}.") from error


@click.group(cls=_Commands)
@click.version_option(package_name="marrowmap")
def main() -> None:
    """Maps and residual disease counts for AML flow cytometry. For research use only."""


for command in (
    serve.serve_command,
    serve.worker_command,
    serve.backup_command,
    serve.restore_command,
    serve.password_command,
    inspect.inspect_command,
    atlas.map_command,
    atlas.place_command,
    mrd.mrd_command,
    compare.compare_command,
    rules.rules_command,
    simulate.simulate_command,
):
    main.add_command(command)
