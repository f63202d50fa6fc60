"""The ``jgsp`` command.

Each command imports what it needs when it runs, so that ``--help`` need not wait for JAX.
"""

import typer

from jgsp.cli import classify, commands, hodge
from jgsp.cli.messages import OneLineErrors

app = typer.Typer(cls=OneLineErrors, add_completion=False, pretty_exceptions_enable=False)


@app.callback(invoke_without_command=True)
def main(context: typer.Context) -> None:
    """Spectral signal processing on graphs, from files to tables and pictures."""
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


for command in (
    commands.info,
    commands.spectrum,
    commands.filter,
    commands.cluster,
    hodge.hodge,
    classify.classify,
    commands.explore,
    commands.demo,
):
    app.command()(command)
