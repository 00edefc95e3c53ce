"""The command line. Commands import the science when they run, so ``--help`` is instant."""

from typing import Any

import click

from marrowmap.core.errors import InputError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands)
@click.version_option(package_name="marrowmap")
def main() -> None:
    """Maps and residual disease counts for AML flow cytometry. For research use only."""
