"""Edge lists from and to other libraries' graphs. None of those libraries is needed to read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
lazy import networkx as nx
lazy from scipy import sparse
lazy from scipy.sparse import csr_array

from jgsp.engine.layout import check_index_range
from jgsp.engine.tracing import is_traced
from jgsp.graphs.edges import group_pairs


def as_csr(matrix: Any, *, square: bool = True) -> Any:
    """Copy a dense, SciPy or JAX sparse matrix to canonical CSR, without stored zeros."""
    if is_traced(matrix):
        raise TypeError(
            "A traced matrix has no fixed edges. Build the graph outside jit, grad or vmap and "
            "use graph.with_weights, or pass a dense matrix itself as the operator."
        )
    shape = np.shape(matrix)
    if square and (len(shape) != 2 or shape[0] != shape[1]):
        raise ValueError(
            f"The matrix must be square, but has shape {shape}. "
            "For a list of node pairs, use Graph.from_edges."
        )
    check_index_range(shape[0], "nodes")
    if hasattr(matrix, "nse"):
        matrix = matrix.to_bcoo() if hasattr(matrix, "to_bcoo") else matrix
        matrix = matrix.update_layout(n_batch=0, n_dense=0)
        indices = np.asarray(matrix.indices)
        stored = (indices < shape).all(axis=1)  # JAX pads with indices out of range.
        matrix = sparse.coo_array((np.asarray(matrix.data)[stored], indices[stored].T), shape)
    elif not sparse.issparse(matrix):
        dense = np.asarray(matrix)
        stored = np.nonzero(dense)
        is_native = dense.dtype in (np.float32, np.complex64, np.complex128)
        matrix = sparse.coo_array(
            (dense[stored].astype(dense.dtype if is_native else float), stored), shape
        )
    if matrix.dtype.kind in "biu":  # Small integers would wrap round when repeats are summed.
        matrix = matrix.astype(float)
    matrix = sparse.csr_array(matrix, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def is_hermitian(matrix: Any) -> bool:
    """Tell whether a canonical CSR matrix equals its conjugate transpose, up to rounding."""
    other = matrix.T.tocsr()
    return (
        np.array_equal(matrix.indptr, other.indptr)
        and np.array_equal(matrix.indices, other.indices)
        and _equal_up_to_rounding(matrix.data, other.data.conj())
    )


def _equal_up_to_rounding(a: np.ndarray, b: np.ndarray) -> bool:
    return np.array_equal(a, b) or np.allclose(a, b, rtol=8 * np.finfo(a.dtype).eps, atol=0)


def read_adjacency(matrix: Any) -> dict[str, Any]:
    matrix = as_csr(matrix)
    directed = not is_hermitian(matrix)
    rows = np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))
    kept = slice(None) if directed else np.flatnonzero(rows <= matrix.indices)
    return {
        "edges": np.stack([rows[kept], matrix.indices[kept]], axis=1),
        "weights": matrix.data[kept],
        "num_nodes": matrix.shape[0],
        "directed": directed,
    }


def read_networkx(graph: Any, weight: str | None) -> dict[str, Any]:
    ids = {name: i for i, name in enumerate(graph)}
    edges = list(graph.edges(data=True))
    weights = [data.get(weight) for *_, data in edges]
    types = [data.get("type") for *_, data in edges]
    points = [point for _, point in graph.nodes(data="pos")]
    is_weighted = any(w is not None for w in weights)
    is_typed = graph.is_multigraph() and edges and all(type(t) is int and t >= 0 for t in types)
    is_placed = points and all(np.ndim(point) == 1 for point in points)
    return {
        "edges": [(ids[u], ids[v]) for u, v, _ in edges],
        "weights": [1.0 if w is None else float(w) for w in weights] if is_weighted else None,
        "types": types if is_typed else None,
        "num_nodes": len(ids),
        "directed": graph.is_directed(),
        "names": ids,
        "coordinates": np.array(points) if is_placed else None,
    }


def _scalar_features(features: Any) -> np.ndarray | None:
    """Take edge features for weights if there is one number an edge."""
    shape = getattr(features, "shape", ())
    return np.asarray(features).reshape(-1) if shape and shape[1:] in ((), (1,)) else None


def read_pyg(data: Any) -> tuple[dict[str, Any], np.ndarray | None]:
    def field(name: str) -> Any:
        value = getattr(data, name, None)
        return None if value is None else value.detach().cpu().numpy()

    arcs, weights, starts = field("edge_index"), field("edge_weight"), field("ptr")
    if arcs is None:
        raise ValueError("The Data object has no edge_index. Give it one, even an empty one.")
    fields = {
        "edges": arcs.T,
        "weights": _scalar_features(field("edge_attr")) if weights is None else weights.ravel(),
        "types": field("edge_type"),
        "num_nodes": data.num_nodes,
        "coordinates": field("pos"),
    }
    return fields, None if starts is None else np.diff(starts)


def read_jraph(graphs: Any) -> tuple[dict[str, Any], np.ndarray | None]:
    sizes = np.asarray(graphs.n_node).ravel()
    fields: dict[str, Any] = {
        "edges": [] if graphs.senders is None else np.stack([graphs.senders, graphs.receivers], 1),
        "weights": _scalar_features(graphs.edges),
        "num_nodes": int(sizes.sum()),
    }
    return fields, sizes if len(sizes) > 1 else None


def one_way_half(arcs: np.ndarray, weights: np.ndarray, types: Any) -> np.ndarray | None:
    """Give the first arc of each pair, if all have a reverse of like type and weight.

    No arc may be listed twice. Weights may differ by rounding.
    """
    repeats = group_pairs(arcs, directed=False, types=types)
    firsts, groups = (np.arange(len(arcs)),) * 2 if repeats is None else repeats
    is_paired = 2 * len(firsts) == len(arcs) + np.count_nonzero(arcs[:, 0] == arcs[:, 1])
    return firsts if is_paired and _equal_up_to_rounding(weights, weights[firsts][groups]) else None


def write_scipy(edges: np.ndarray, weights: np.ndarray, size: int, *, directed: bool) -> Any:
    if not directed:
        between = edges[:, 0] != edges[:, 1]
        edges, weights = np.r_[edges, edges[between, ::-1]], np.r_[weights, weights[between]]
    return csr_array((weights, (edges[:, 0], edges[:, 1])), (size, size))


def write_networkx(
    edges: np.ndarray,
    weights: np.ndarray,
    types: np.ndarray | None,
    names: Sequence[Any],
    coordinates: Any,
    directed: bool,
) -> Any:
    kinds = (nx.Graph, nx.DiGraph) if types is None else (nx.MultiGraph, nx.MultiDiGraph)
    graph = kinds[directed]()
    graph.add_nodes_from(names)
    if coordinates is not None:
        points = np.asarray(coordinates).tolist()
        nx.set_node_attributes(graph, dict(zip(names, points, strict=False)), "pos")
    for i, ((u, v), weight) in enumerate(zip(edges.tolist(), weights.tolist(), strict=True)):
        extra = {} if types is None else {"type": int(types[i])}
        graph.add_edge(names[u], names[v], weight=weight, **extra)
    return graph
