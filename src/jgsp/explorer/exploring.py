"""The entry point, and the examples that it offers without a graph."""

from itertools import combinations
from typing import Any

import numpy as np

from jgsp.engine.arguments import check_choice
from jgsp.explorer.page import Page, assemble
from jgsp.explorer.scenes import scene
from jgsp.graphs import Graph, path, ring
from jgsp.hodge import Complex

KINDS = "combinatorial", "symmetric", "random_walk", "signed"


def explore(
    graph: Graph | Complex | None = None,
    signals: Any = None,
    *,
    kind: str = "combinatorial",
    title: str | None = None,
) -> Page:
    """Make a self-contained page that filters eigenvectors, impulses and signals on a graph.

    Up to 3,000 nodes the page holds the whole Fourier basis. Up to 50,000 it holds the lowest
    eigenpairs, and offers only the filters that those determine. Directions are dropped, and
    negative weights take the signed Laplacian; the page says so.

    Args:
        graph: Of a complex, its nodes and edges. By default, four small examples.
        signals: Shape ``(N,)`` or ``(N, C)``, or a mapping from names to such arrays. A pandas
            ``Series`` or ``DataFrame`` is joined to the nodes by its index. NaN marks a missing
            value, which is filtered as the mean of the others.
        kind: The Laplacian: ``"combinatorial"``, ``"symmetric"``, ``"random_walk"`` or
            ``"signed"``.
        title: The page's heading.

    Examples:
        >>> explore(ring(8), {"ramp": np.arange(8)}, title="A ring")
        Page('A ring', 0.5 MB)
    """
    check_choice("kind", kind, KINDS)
    if graph is not None:
        scenes = [scene("", graph.graph if isinstance(graph, Complex) else graph, signals, kind)]
    elif signals is None:
        scenes = [scene(*example, kind) for example in _examples()]
    else:
        raise ValueError("Signals need the graph that they lie on. Pass it first.")
    return assemble("Graph filter explorer" if title is None else str(title), scenes)


def _examples() -> list[tuple[str, Graph, dict[str, Any]]]:
    circle, nodes = ring(8), np.arange(8)
    lake = np.array([18.0, 18.6, 19.4, 20.1, 20.3, 19.8, 19.0, 18.4])
    temperatures = {
        "Lake temperatures": lake,
        "The same, with a fault at node 3": lake + 1.2 * (nodes == 3),
    }
    chord = Graph.from_edges([*circle.edges.tolist(), (0, 4)], coordinates=circle.coordinates)
    cliques = Graph.from_edges(
        [*combinations(range(4), 2), *combinations(range(4, 8), 2), (3, 4)],
        coordinates=[(-3, 0), (-2, 1), (-2, -1), (-1, 0), (1, 0), (2, 1), (2, -1), (3, 0)],
    )
    steps = {"Step": nodes >= 4, "Ramp": nodes}
    return [
        ("Ring", circle, temperatures),
        ("Path", path(8), steps),
        ("Ring with a chord", chord, temperatures),
        ("Two cliques", cliques, steps),
    ]
