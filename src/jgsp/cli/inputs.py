"""The options that say how to read files, which the commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
lazy import jax

from jgsp.cli.messages import step
lazy from jgsp import read_graph, read_signals

GraphFile = Annotated[
    Path,
    typer.Argument(
        metavar="GRAPH", help="An edge list, or a GraphML, GEXF, GML, Pajek, matrix or mesh file."
    ),
]
Laplacian = Annotated[
    Literal["combinatorial", "symmetric", "random_walk", "signed", "magnetic", "directed"],
    typer.Option(metavar="KIND", help="Or symmetric, random_walk, signed, magnetic or directed."),
]


def _option(text: str, *names: str, panel: str = "Reading files", **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, show_default=False, **settings)


@dataclass(frozen=True)
class Reading:
    """Each field is an option."""

    directed: Annotated[
        bool | None, _option("Overrule what the file says.", "--directed/--undirected")
    ] = None
    weight: Annotated[str | None, _option("The column of the weights.", metavar="COLUMN")] = None
    unweighted: Annotated[bool, _option("Ignore any weights.", "--unweighted")] = False
    duplicates: Annotated[
        Literal["sum", "mean", "max"] | None, _option("How to merge repeated edges.")
    ] = None
    ends: Annotated[
        tuple[str, str] | None, _option("The columns of the nodes.", metavar="SOURCE TARGET")
    ] = None
    header: Annotated[
        bool | None, _option("Whether an edge list starts with headings.", "--header/--no-header")
    ] = None
    delimiter: Annotated[str | None, _option("What parts the cells.", metavar="CHAR")] = None
    decimal: Annotated[Literal[".", ","] | None, _option("The decimal mark.")] = None
    comments: Annotated[str | None, _option("What starts a comment.", metavar="CHARS")] = None
    encoding: Annotated[str, _option("If not UTF-8.", metavar="NAME")] = "utf-8"
    variable: Annotated[str | None, _option("The matrix in a MATLAB file.", metavar="NAME")] = None

    @property
    def dialect(self) -> dict[str, Any]:
        """The options that hold for every table."""
        delimiter = "\t" if self.delimiter in ("tab", r"\t") else self.delimiter
        names = "decimal", "comments", "encoding"
        return {"delimiter": delimiter, **{name: getattr(self, name) for name in names}}

    def graph(self, path: Path) -> Any:
        if self.unweighted and self.weight is not None:
            raise ValueError("--weight and --unweighted contradict each other. Drop one.")
        names = "directed", "duplicates", "ends", "header", "variable"
        options = {name: getattr(self, name) for name in names} | self.dialect
        with step(f"Reading {path}"):
            graph = read_graph(path, weight=False if self.unweighted else self.weight, **options)
        if not graph.num_nodes:
            raise ValueError(f"{path} has no nodes. List one edge a row.")
        return graph

    def plain_graph(self, path: Path) -> Any:
        """Read one for a command that has no choice of Laplacian."""
        graph = self.graph(path)
        if graph.directed:
            raise ValueError(f"{path} is directed. Pass --undirected to drop the directions.")
        if (graph._on_host()[1] < 0).any():
            raise ValueError(f"{path} has negative weights. Pass --unweighted to drop all weights.")
        return graph


@dataclass(frozen=True)
class Joining:
    """Each field is an option."""

    column: Annotated[
        list[str] | None,
        _option(
            "A column to read; by default all numbers.",
            "--column",
            "-c",
            panel="Signals",
            metavar="COLUMN",
        ),
    ] = None
    node_column: Annotated[
        str | None, _option("The column of the names.", panel="Signals", metavar="COLUMN")
    ] = None
    missing: Annotated[
        float | None, _option("The value where the table has none.", panel="Signals")
    ] = None
    skip_unknown: Annotated[
        bool, _option("Pass over names that are no nodes.", "--skip-unknown", panel="Signals")
    ] = False

    def signals(self, path: Path, graph: Any, reading: Reading) -> Any:
        options: Any = {"missing": self.fill, "skip_unknown": self.skip_unknown} | reading.dialect
        options["node_column"] = self.node_column
        with step(f"Reading {path}"):
            return read_signals(path, graph, self.column or None, **options)

    @property
    def fill(self) -> float | None:
        if self.missing is not None and not abs(self.missing) < float("inf"):
            raise ValueError(f"--missing must be a finite number, not {self.missing}.")
        return self.missing


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Spread parameters of the two types above into options, and compute in double precision."""
    own = inspect.signature(function).parameters
    groups = {name: p.annotation for name, p in own.items() if p.annotation in (Reading, Joining)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(function)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field: values.pop(field) for field in fields[name]})
        with jax.enable_x64(True):
            function(**values)

    spread = [p for name in own for p in (fields[name].values() if name in groups else [own[name]])]
    named = [p.replace(kind=p.KEYWORD_ONLY) for p in spread]
    run.__signature__ = inspect.Signature(named)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in named}
    return run
