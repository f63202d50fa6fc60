"""The ``jgsp`` command."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def main() -> None:
    """Differentiable spectral signal processing on graphs."""


@app.command("demo")
def run_demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="Where to save the figure: PNG, PDF or SVG.")
    ] = Path("jgsp-demo.png"),
    sensors: Annotated[
        int, typer.Option(min=100, max=2_000_000, help="How many sensors to scatter.")
    ] = 50_000,
    noise: Annotated[
        float, typer.Option(min=0.1, max=1000, help="The noise's standard deviation, in metres.")
    ] = 30.0,
    seed: Annotated[int, typer.Option(min=0, help="Decides the positions and the noise.")] = 0,
) -> None:
    """Learn a filter that denoises sensors scattered over real terrain."""
    from jgsp.cli import demo, figure

    try:
        if not noise > 0:
            raise ValueError(f"--noise must be a number, not {noise}.")
        figure.check_destination(output)
        outcome = demo.run(sensors, noise, seed)
        demo.report(outcome)
        figure.save(figure.draw(outcome), output)
    except (OSError, ValueError) as error:
        typer.echo(f"jgsp: {error}", err=True)
        raise typer.Exit(1) from None
    typer.echo(f"Saved the figure to {output}")
