"""What goes to standard error: progress, warnings, and one line for a mistake."""

import re
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from typer.core import TyperGroup
lazy from rich.console import Console
lazy from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

PATIENCE = 3.0
"""The seconds after which a step is announced in a log."""

# The library's errors name its arguments, and these are the options that stand for them.
_OPTIONS = {
    r"directed=True": "--directed",
    r"graph\.undirected\(\)": "--undirected",
    r"weight=False": "--unweighted",
    r"header=True": "--header",
    r"header=False": "--no-header",
    r"skip_unknown=True": "--skip-unknown",
    r"node_column=": "--node-column ",
    r'ends=\((".*?"), (".*?")\)': r"--ends \1 \2",
    r"\bkind=": "--laplacian ",
    r"\b(weight|duplicates|delimiter|decimal|comments|encoding|variable|missing|order)=": r"--\1 ",
}


def tell(message: Any) -> None:
    text = " ".join(str(message).splitlines())
    for argument, option in _OPTIONS.items():
        text = re.sub(argument, option, text)
    print("jgsp:", "".join(c if c.isprintable() else repr(c)[1:-1] for c in text), file=sys.stderr)


@contextmanager
def step(description: str, *, is_one_of_many: bool = False) -> Iterator[None]:
    """Show a spinner on a terminal; elsewhere, write a line if the work takes long."""
    if sys.stderr.isatty():
        columns = (
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            TimeElapsedColumn(),
        )
        with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
            progress.add_task(description)
            yield
        return
    timer = threading.Timer(
        PATIENCE / 10 if is_one_of_many else PATIENCE, tell, [f"{description} ..."]
    )
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


class OneLineErrors(TyperGroup):
    def main(self, *args: Any, **options: Any) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: tell(message)
                options["standalone_mode"] = False
                status = super().main(*args, **options)
        except (OSError, ValueError, ArithmeticError, MemoryError) as error:
            name = getattr(error, "filename", None)
            tell(f"Cannot open {name}: {error.strerror}." if name else error)  # type: ignore[union-attr]
            status = 1
        except Exception as error:
            if not hasattr(error, "format_message"):  # Typer exports no type for usage errors.
                raise
            tell(f"{error.format_message().rstrip('.')}. See --help.")
            status = 2
        sys.exit(status or 0)
