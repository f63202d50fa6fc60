"""Where a command's table and picture go."""

import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer
lazy from matplotlib.figure import Figure

from jgsp.cli.messages import step
from jgsp.io.atomic import check_destination, replacing
from jgsp.io.files import suffix
lazy from jgsp.io import writing

Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="Save the table, as .csv or .tsv, and do not print it."),
]
Plot = Annotated[Path | None, typer.Option(help="Save a picture, as .png, .pdf or .svg.")]

TABLES, PICTURES = (".csv", ".tsv", ".tab", ".txt"), (".png", ".pdf", ".svg")


def check(path: Path | None, endings: tuple[str, ...], inputs: Iterable[Path | None] = ()) -> None:
    """Refuse a path that a result could not or must not be saved to, before any work is done."""
    if path is None:
        return
    file = check_destination(path)
    for source in (source.expanduser() for source in inputs if source):
        if file.exists() and source.exists() and file.samefile(source):
            raise ValueError(f"Cannot save to {path}: it is an input. Choose another name.")
    if endings and (suffix(path) if endings == TABLES else path.suffix.lower()) not in endings:
        raise ValueError(f"Cannot save to {path}: the name must end in {', '.join(endings)}.")


class Results:
    """A command's two destinations, which are checked at once."""

    def __init__(self, output: Path | None, plot: Path | None, *inputs: Path | None) -> None:
        check(output, TABLES, inputs)
        check(plot, PICTURES, inputs)
        self.output, self.plot = output, plot

    def table(self, columns: Any) -> None:
        if self.output is None:
            try:
                writing.write_table(sys.stdout.buffer, columns, ",")
                sys.stdout.buffer.flush()
            except BrokenPipeError:  # The reader, such as head, has seen enough.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return
        with step(f"Writing {self.output}"), writing.created(self.output) as file:
            writing.write_table(file, columns, writing.delimiter_for(self.output))

    def picture(self, draw: Callable[[Any], Any], size: tuple[float, float] = (8, 6.5)) -> None:
        """Have a function draw on a figure, if one is wanted."""
        if self.plot is not None:
            with step(f"Drawing {self.plot}"):
                draw(figure := Figure(figsize=size, layout="constrained"))
                with replacing(self.plot) as draft:
                    figure.savefig(draft, dpi=110, bbox_inches="tight")
