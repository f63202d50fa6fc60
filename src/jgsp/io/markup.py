"""GraphML, GEXF and GML, through NetworkX."""

import re
from io import BytesIO
from typing import IO, Any

import networkx as nx
import numpy as np

from jgsp.graphs import Graph
from jgsp.io import headings
from jgsp.io.files import parsing
from jgsp.io.listing import Listing
from jgsp.io.names import texts


def read_graphml(data: bytes, weight: Any) -> Listing:
    with parsing("GraphML"):
        graph = nx.read_graphml(_xml(data), force_multigraph=True)
    return _listing(graph, list(graph), weight, graph.graph.get("edge_default", {}))


def read_gexf(data: bytes, weight: Any) -> Listing:
    with parsing("GEXF"):
        graph = nx.read_gexf(_xml(data))
    return _listing(graph, list(graph), weight, graph.graph.get("edge_default", {}))


def _xml(data: bytes) -> BytesIO:
    if b"<!ENTITY" in data:
        raise ValueError("it defines XML entities, which can expand without limit")
    return BytesIO(data.lstrip())


def read_gml(data: bytes, weight: Any) -> Listing:
    """Name the nodes by their labels if those tell them apart, and else by their ids."""
    # Without this flag NetworkX refuses a repeated edge, which real files have.
    text = re.sub(r"(?m)^([ \t]*multigraph\s+\d)", "", data.decode().replace("\r", "\n"))
    text = re.sub(r'((?:^|["\n])[ \t]*graph\s*\[)', r"\1 multigraph 1 ", text, count=1)
    # It also reads 3e-05, which has no point, as 3.
    text = re.sub(r'("[^"]*")|(\s[+-]?\d+)(?=[eE][+-]?\d)', lambda m: m[1] or f"{m[2]}.0", text)
    with parsing("GML"):
        graph = nx.parse_gml(text, label=None)
    labels = [str(label) for _, label in graph.nodes(data="label") if label is not None]
    return _listing(graph, labels if len(set(labels)) == len(graph) else list(graph), weight, {})


def _listing(graph: Any, names: list[Any], weight: Any, defaults: dict[str, Any]) -> Listing:
    numbers = {node: i for i, node in enumerate(graph)}
    listed = list(graph.edges(data=True))
    edges = np.array([(numbers[u], numbers[v]) for u, v, _ in listed], int).reshape(-1, 2)
    attributes = [defaults | own for *_, own in listed]
    types = [own.get("edge_type") for own in attributes]
    points = [_position(own) for _, own in graph.nodes(data=True)]
    return Listing(
        edges,
        _weights(attributes, weight),
        len(names),
        list(map(str, names)),
        graph.is_directed(),
        np.array(types) if types and all(type(kind) is int for kind in types) else None,
        np.array(points) if len(set(map(len, points))) == 1 and points[0] else None,
    )


def _weights(attributes: list[dict[str, Any]], weight: Any) -> np.ndarray | None:
    """An edge without a weight has one of 1, as these formats' own tools assume."""
    samples = {name: value for own in attributes for name, value in own.items()}
    if weight is None:
        numeric = [
            n for n, v in samples.items() if type(v) in (int, float) or headings.is_weight(n)
        ]
        weight = headings.weight_among([name for name in numeric if name != "networkx_key"])
    elif weight is not False and weight not in samples and attributes:
        raise ValueError(f"its edges have no {weight!r}, only {list(samples)}. Name one of those.")
    if not weight:
        return None
    try:
        return np.array([float(own.get(weight, 1)) for own in attributes])
    except (TypeError, ValueError) as error:
        raise ValueError(f"the {weight!r} of an edge is no number ({error}). Correct it.") from None


def _position(attributes: dict[str, Any]) -> list[float]:
    viz = attributes.get("viz")
    for place in (
        attributes,
        attributes.get("graphics"),
        isinstance(viz, dict) and viz.get("position"),
    ):
        if isinstance(place, dict):
            point = [place[axis] for axis in "xyz" if type(place.get(axis)) in (int, float)]
            if len(point) > 1:
                return point
    return []


def _exported(graph: Graph) -> Any:
    """Give a NetworkX graph whose attributes are plain numbers, as the formats need."""
    names, (edges, weights, types) = texts(graph), graph._on_host()
    if odd := next((name for name in names if re.search(r"[\0-\b\v\f\x0e-\x1f]", name)), None):
        raise ValueError(f"The name {odd!r} has a control character, which XML forbids. Remove it.")
    kinds = (nx.Graph, nx.DiGraph) if types is None else (nx.MultiGraph, nx.MultiDiGraph)
    exported = kinds[graph.directed]()
    points = [()] * len(names) if graph.coordinates is None else graph.coordinates.tolist()
    for name, point in zip(names, points, strict=False):
        exported.add_node(name, **dict(zip("xyz", point, strict=False)))
    for i, ((u, v), weight) in enumerate(zip(edges.tolist(), weights.tolist(), strict=True)):
        extra = {} if types is None else {"edge_type": int(types[i]), "key": i}
        exported.add_edge(names[u], names[v], weight=weight, **extra)
    return exported


def write_graphml(file: IO[bytes], graph: Graph) -> None:
    nx.write_graphml(_exported(graph), file)


def write_gexf(file: IO[bytes], graph: Graph) -> None:
    nx.write_gexf(_exported(graph), file)


def write_gml(file: IO[bytes], graph: Graph) -> None:
    nx.write_gml(_exported(graph), file)
