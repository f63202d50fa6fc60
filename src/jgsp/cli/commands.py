"""The commands that take one graph."""

import json
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer
lazy import numpy as np

import jgsp
from jgsp.cli import outputs
from jgsp.cli.inputs import GraphFile, Joining, Laplacian, Reading, command
from jgsp.cli.messages import step, tell
from jgsp.cli.outputs import Output, Plot, Results
lazy from jgsp import filters
lazy from jgsp.cli import terrain, terrain_figure
lazy from jgsp.io.names import texts

WHOLE_SPECTRUM, USUAL_PAIRS = 6000, 20
EXACT_FILTER = 1000
"""Up to this many nodes, a dense basis takes less time than compiling the sparse kernel."""

_TABLE_HELP = "A table of node names and values."


def _gain(text: str, **settings: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="Filters", **settings)


@command
def info(
    file: GraphFile,
    reading: Reading,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Count a graph's nodes, edges and components."""
    graph = reading.graph(file)
    edges, weights = np.asarray(graph.edges), np.asarray(graph.weights)
    with step("Finding components"):
        sizes = np.bincount(jgsp.connected_components(graph))
    facts = {
        "nodes": graph.num_nodes,
        "edges": graph.num_edges,
        "directed": graph.directed,
        "components": len(sizes),
        "largest_component": int(sizes.max()),
        "isolated_nodes": int((sizes == 1).sum()),
        "self_loops": int((edges[:, 0] == edges[:, 1]).sum()),
        "weighted": bool((weights != 1).any()),
        "negative_weights": int((weights < 0).sum()),
        "total_weight": float(weights.sum()),
    }
    if as_json:
        print(json.dumps(facts))
        return
    for name, fact in facts.items():
        shown = ("no", "yes")[fact] if isinstance(fact, bool) else f"{fact:,.12g}"
        print(f"{name.replace('_', ' '):19}{shown}")


@command
def spectrum(
    file: GraphFile,
    reading: Reading,
    joining: Joining,
    signals: Annotated[
        Path | None, typer.Argument(help=f"{_TABLE_HELP} Adds their Fourier coefficients.")
    ] = None,
    k: Annotated[
        int | None,
        typer.Option("-k", min=1, help="How many; by default all, or 20 beyond 6,000 nodes."),
    ] = None,
    laplacian: Laplacian = "combinatorial",
    vectors: Annotated[
        bool, typer.Option("--vectors", help="Give the eigenvectors instead, a row for each node.")
    ] = False,
    output: Output = None,
    plot: Plot = None,
) -> None:
    """Give the lowest eigenvalues of a graph's Laplacian, and a signal's spectrum."""
    results = Results(output, plot, file, signals)
    if vectors and signals:
        raise ValueError("--vectors gives a row for each node, so it takes no signals. Drop one.")
    graph = reading.graph(file)
    x: Any = signals and joining.signals(signals, graph, reading)
    L = jgsp.laplacian(graph, laplacian)
    if k is not None and k > graph.num_nodes:
        raise ValueError(f"-k may be at most the number of nodes, {graph.num_nodes:,}, not {k:,}.")
    if k is None and graph.num_nodes > WHOLE_SPECTRUM:
        tell(f"Giving the lowest {(k := USUAL_PAIRS)} eigenvalues. Ask for more with -k.")
    with step("Finding eigenpairs"), warnings.catch_warnings():
        if x is None and not vectors:
            warnings.filterwarnings("ignore", "k=.* cuts through")
        basis = jgsp.fourier_basis(L, k)
        values = np.asarray(basis.eigenvalues)
    if vectors:
        modes = [(f"vector_{i}", u) for i, u in enumerate(np.asarray(basis.eigenvectors).T)]
        results.table([("node", texts(graph)), *modes])
        results.picture(lambda f: jgsp.plot.eigenvectors(graph, basis, figure=f), (12, 7))
        return
    columns = [("index", np.arange(len(values))), ("eigenvalue", values)]
    if x is not None:
        columns += zip(x.columns, np.asarray(jgsp.gft(basis, x)).T, strict=True)
    results.table(columns)
    first, title = (None, None) if x is None else (x.iloc[:, 0], x.columns[0])
    results.picture(
        lambda f: jgsp.plot.spectrum(basis, first, title=title, ax=f.subplots()), (8, 4)
    )


@command
def filter(
    file: GraphFile,
    signals: Annotated[Path, typer.Argument(metavar="SIGNALS", help=_TABLE_HELP)],
    reading: Reading,
    joining: Joining,
    heat: Annotated[float | None, _gain("exp(-Tλ)", metavar="T", min=0)] = None,
    tikhonov: Annotated[float | None, _gain("1 / (1 + Gλ)", metavar="G", min=0)] = None,
    low_pass: Annotated[float | None, _gain("Keep λ up to this.", metavar="CUTOFF")] = None,
    high_pass: Annotated[float | None, _gain("Keep λ above this.", metavar="CUTOFF")] = None,
    band_pass: Annotated[
        tuple[float, float] | None, _gain("Keep λ between these.", metavar="LOW HIGH")
    ] = None,
    width: Annotated[float | None, _gain("Soften a cut-off over this range of λ.")] = None,
    order: Annotated[
        int | None, _gain("Use a polynomial of this degree, whatever its error.", min=0)
    ] = None,
    laplacian: Laplacian = "combinatorial",
    output: Output = None,
    plot: Plot = None,
) -> None:
    """Filter signals on a graph."""
    results = Results(output, plot, file, signals)
    smooth = {filters.Heat: heat, filters.Tikhonov: tikhonov}
    passes = {filters.LowPass: low_pass, filters.HighPass: high_pass, filters.BandPass: band_pass}
    given = [(design, value) for design, value in (smooth | passes).items() if value is not None]
    if len(given) != 1:
        raise ValueError(
            "Choose one filter: --heat, --tikhonov, --low-pass, --high-pass or --band-pass."
        )
    design, value = given[0]
    if width is not None and design in smooth:
        raise ValueError("--width softens a cut-off, and this filter has none. Drop it.")
    parameters = [*np.ravel(value).tolist(), *([] if width is None else [width])]
    if not np.isfinite(parameters).all():
        raise ValueError(f"A filter's parameters must be finite numbers, not {parameters}.")
    response = design(*parameters)
    graph = reading.graph(file)
    x, L = joining.signals(signals, graph, reading), jgsp.laplacian(graph, laplacian)
    is_ideal = design in passes and width is None
    is_small = graph.num_nodes <= (WHOLE_SPECTRUM if is_ideal else EXACT_FILTER)
    method: Any = "exact" if is_small and order is None else "auto"
    with step("Filtering"):
        y = np.asarray(jgsp.apply(response, L, x, order=order, method=method))
    y = y if graph.directed and laplacian == "magnetic" else y.real
    results.table([("node", texts(graph)), *zip(x.columns, y.T, strict=True)])

    def draw(figure: Any) -> None:
        maps, curve = figure.subfigures(1, 2, width_ratios=[3, 1])
        after = abs(y[:, 0]) if np.iscomplexobj(y) else y[:, 0]
        panels = {x.columns[0]: x.iloc[:, 0], f"{x.columns[0]}, filtered": after}
        jgsp.plot.signals(graph, panels, figure=maps)
        jgsp.plot.response(response, L, title=repr(response), ax=curve.subplots())

    results.picture(draw, (15, 4.6))


@command
def cluster(
    file: GraphFile,
    reading: Reading,
    k: Annotated[int, typer.Option("-k", min=1, help="How many clusters.")] = 2,
    output: Output = None,
    plot: Plot = None,
) -> None:
    """Split a graph into clusters with few edges between them."""
    results = Results(output, plot, file)
    graph = reading.plain_graph(file)
    with step("Clustering"):
        labels = np.asarray(jgsp.spectral_clustering(graph, k))
    results.table([("node", texts(graph)), ("cluster", labels)])
    results.picture(lambda figure: jgsp.plot.clusters(graph, labels, ax=figure.subplots()))


@command
def explore(
    reading: Reading,
    joining: Joining,
    file: Annotated[
        Path | None, typer.Argument(metavar="[GRAPH]", help="By default, four small examples.")
    ] = None,
    signals: Annotated[Path | None, typer.Argument(help=_TABLE_HELP)] = None,
    laplacian: Laplacian = "combinatorial",
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to save the page.")] = Path(
        "jgsp-explore.html"
    ),
) -> None:
    """Write a web page on which to see what filters do on a graph."""
    outputs.check(output, (".html", ".htm"), [file, signals])
    graph = reading.graph(file) if file else None
    x = signals and dict(joining.signals(signals, graph, reading).items())
    with step("Making the page"):
        jgsp.explore(graph, x, kind=laplacian, title=file.name if file else None).save(output)
    print(f"Saved the page to {output}")


def demo(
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
    if not noise > 0:
        raise ValueError(f"--noise must be a number, not {noise}.")
    results = Results(None, output)

    outcome = terrain.run(sensors, noise, seed)
    terrain.report(outcome)
    results.picture(lambda figure: terrain_figure.draw(figure, outcome), (11, 9.6))
    print(f"Saved the figure to {output}")
