"""The command that decomposes flows."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
lazy import numpy as np

import jgsp
from jgsp.cli.inputs import Joining, Reading, command
from jgsp.cli.messages import step, tell
from jgsp.cli.outputs import Output, Plot, Results
lazy from jgsp.io.files import suffix
lazy from jgsp.io.mesh_formats import READERS as MESHES
lazy from jgsp.io.names import texts
lazy from jgsp.io.writing import ends_of

PARTS = "gradient", "curl", "harmonic"


@command
def hodge(
    file: Annotated[
        Path, typer.Argument(help="An edge list with a column of flows; or a graph, or a mesh.")
    ],
    reading: Reading,
    flows: Annotated[
        Path | None, typer.Argument(help="Such an edge list, if the first file has no flows.")
    ] = None,
    column: Annotated[
        str | None, typer.Option("--column", "-c", help="The column of the flows.")
    ] = None,
    missing: Annotated[
        float | None, typer.Option(help="The flow on edges that the table gives none.")
    ] = None,
    max_ring: Annotated[
        int, typer.Option(min=3, help="Fill a graph's chordless cycles up to this length.")
    ] = 3,
    potential: Annotated[
        bool,
        typer.Option("--potential", help="Give the gradient's potential on the nodes instead."),
    ] = False,
    output: Output = None,
    plot: Plot = None,
) -> None:
    """Split a flow into its gradient, curl and harmonic parts."""
    results = Results(output, plot, file, flows)
    if suffix(file) in MESHES:
        if flows is None:
            raise ValueError(f"{file} is a mesh, which has no flows. Name their table after it.")
        complex_ = jgsp.read_mesh(file)
    else:
        # In a single file, repeats are those of the flows, and weights only count if named.
        is_bare = flows is None and reading.weight is None
        own = replace(reading, unweighted=True, duplicates=None) if is_bare else reading
        if flows is None and not is_bare and reading.duplicates:
            own = replace(own, duplicates="mean")
        graph = _without_loops(replace(own, directed=False).graph(file))
        with step("Filling the cycles"):
            complex_ = jgsp.hodge.Complex.from_graph(graph, max_ring=max_ring)

    options: Any = {"duplicates": reading.duplicates, "missing": Joining(missing=missing).fill}
    options |= reading.dialect | ({} if flows else {"ends": reading.ends, "header": reading.header})
    with step(f"Reading {flows or file}"):
        flow = _only_flow(jgsp.read_flows(flows or file, complex_, column, **options), reading)
    with step("Decomposing"):
        parts = jgsp.hodge.decompose(complex_, flow)
    if potential:
        results.table([("node", texts(complex_.graph)), ("potential", parts.gradient_potential)])
    else:
        ends = ends_of(complex_.graph, np.asarray(complex_.edges))
        results.table([*ends, ("flow", flow), *zip(PARTS, parts, strict=False)])
    results.picture(lambda figure: jgsp.plot.hodge(complex_, parts, figure=figure), (11, 9.5))


def _without_loops(graph: Any) -> Any:
    edges, weights, _ = graph._on_host()
    rows = edges[:, 0] != edges[:, 1]
    fields = {name: getattr(graph, name) for name in ("num_nodes", "names", "coordinates")}
    return jgsp.Graph.from_edges(edges[rows], weights[rows], **fields)


def _only_flow(table: Any, reading: Reading) -> Any:
    names = [name for name in table if name.casefold() != str(reading.weight).casefold()]
    called = [name for name in names if name.casefold() == "flow"]
    if len(chosen := called or names or list(table)) != 1:
        raise ValueError(f"The flows could be any of {', '.join(chosen[:20])}. Choose with -c.")
    if unused := [name for name in names if name != chosen[0] and not reading.unweighted]:
        tell(f"Not using {', '.join(unused[:20])}. To weigh the edges, pass --weight.")
    return table[chosen[0]].to_numpy()
