"""Random graphs in which blocks of nodes decide how likely each edge is."""

from typing import Any

import numpy as np
lazy from scipy.sparse import csgraph

from jgsp.engine.arguments import count
from jgsp.graphs.checks import check_size, number
from jgsp.graphs.graph import Graph
from jgsp.graphs.lattices import on_circle
from jgsp.graphs.pairs import ranges
from jgsp.graphs.points import knn, radius
from jgsp.graphs.seeds import Seed, random_source

_ATTEMPTS = 20


def erdos_renyi(
    n: int,
    p: float,
    *,
    directed: bool = False,
    self_loops: bool = False,
    connected: bool = False,
    seed: Seed = 0,
) -> Graph:
    """Join each pair of ``n`` nodes with probability ``p``, independently.

    This is the :func:`stochastic_block_model` with one block, and has its options.
    """
    sizes, table = [count(n, "n", 1)], [[number(p, "p", 0, 1)]]
    return stochastic_block_model(
        sizes, table, directed=directed, self_loops=self_loops, connected=connected, seed=seed
    )


def stochastic_block_model(
    sizes: Any,
    p: Any,
    q: float | None = None,
    *,
    directed: bool = False,
    self_loops: bool = False,
    connected: bool = False,
    seed: Seed = 0,
) -> Graph:
    """Join each pair of nodes independently, with a probability that their blocks decide.

    Nodes are numbered block by block: their labels are ``np.repeat(range(K), sizes)``.

    Args:
        sizes: The number of nodes in each of ``K`` blocks.
        p: Without ``q``, the ``(K, K)`` probabilities of an edge from one block to another.
            With ``q``, the probability within a block: one number, or one for each block.
        q: The probability between any two different blocks.
        directed: Draw the two arcs of a pair separately.
        self_loops: Also draw a loop at each node, like any other edge within its block.
        connected: Draw again until every node can reach every other, at most 20 times.
        seed: An integer, a NumPy ``Generator`` or a JAX key.

    Examples:
        >>> stochastic_block_model([2, 3], p=1, q=0).edges.tolist()
        [[0, 1], [2, 3], [2, 4], [3, 4]]
    """
    sizes, random = _checked_sizes(sizes), random_source(seed)
    n, tiles = int(sizes.sum()), _tiles(sizes, p, q, directed)
    for _ in range(_ATTEMPTS):
        edges = _draw_edges(random, n, tiles, directed=directed, self_loops=self_loops)
        graph = Graph.from_edges(edges, num_nodes=n, directed=directed)
        if not connected or _is_strongly_connected(graph):
            return graph
    raise ValueError(
        f"None of {_ATTEMPTS} graphs was connected. Raise the probabilities until nodes have "
        f"well over log(n) = {np.log(n):.1f} neighbours, or leave out connected=True."
    )


def community(
    sizes: Any,
    *,
    distance: float | None = None,
    k: int | None = None,
    q: float | None = None,
    seed: Seed = 0,
) -> Graph:
    """Scatter communities over discs around a circle, and join nearby nodes within each.

    A community of ``s`` nodes has radius ``√s``, and is densest at its centre. Nodes are
    numbered as in :func:`stochastic_block_model`.

    Args:
        sizes: The number of nodes in each community.
        distance: Join the members that are at most this far apart; by default, half the radius
            of a community of mean size.
        k: Instead, join each node to the ``k`` nearest in its community.
        q: The probability of an edge between communities; by default, one over the nodes.
        seed: An integer, a NumPy ``Generator`` or a JAX key.
    """
    sizes, random = _checked_sizes(sizes), random_source(seed)
    n, labels = int(sizes.sum()), np.repeat(np.arange(len(sizes)), sizes)
    if k is not None and distance is not None:
        raise ValueError("Members are joined by distance or by k. Give only one of them.")
    if k is not None and count(k, "k", 1) >= sizes[labels].min():
        raise ValueError(f"k must be below every community's size, {sizes[labels].min()}; got {k}.")
    between = _draw_edges(random, n, _tiles(sizes, 0, 1 / n if q is None else q, directed=False))

    offsets = (np.sqrt(sizes[labels]) * random.random(n))[:, None] * on_circle(random.random(n))
    # One search serves all communities if each lies on its own floor, out of the others' reach.
    diameter = 2 * np.sqrt(sizes.max())
    floors = np.c_[offsets, 2 * diameter * labels]
    if k is None:
        reach = np.sqrt(sizes.mean()) / 2 if distance is None else number(distance, "distance")
        within = radius(floors, min(reach, diameter))
    else:
        within = knn(floors, k)
    points = offsets + np.sqrt(n) * on_circle((labels + 1) / len(sizes))
    return Graph.from_edges(
        np.r_[np.asarray(within.edges), between], num_nodes=n, coordinates=points
    )


def _checked_sizes(values: Any) -> np.ndarray:
    sizes = np.asarray(values)
    if sizes.ndim != 1 or sizes.dtype.kind not in "iu" or (sizes < 0).any() or not sizes.any():
        raise ValueError(
            "sizes must list a whole number of nodes for each block, such as [30, 20], "
            f"not {values!r}."
        )
    check_size(int(sizes.sum(dtype=float)), 0)
    return sizes.astype(np.int64)


def _tiles(sizes: np.ndarray, p: Any, q: float | None, directed: bool) -> tuple[np.ndarray, ...]:
    """Cover the adjacency matrix, or its upper half, with rectangles of one probability.

    Returns:
        Each rectangle's first row, first column, height, width and probability.
    """
    p, blocks, starts = np.asarray(p, float), len(sizes), np.cumsum(sizes) - sizes
    if p.shape not in ([(blocks, blocks)] if q is None else [(), (blocks,)]):
        raise ValueError(
            f"For {blocks} blocks, give p of shape ({blocks}, {blocks}) and no q, or else q and "
            f"a p that is one number or has shape ({blocks},). Got shape {p.shape} and q={q}."
        )
    for extreme in (p.min(), p.max()):
        number(float(extreme), "p", 0, 1)
    if q is None:
        if not directed and not np.allclose(p, p.T, rtol=1e-6, atol=0):
            raise ValueError("p must be symmetric. Make it so, or pass directed=True.")
        rows, columns = np.nonzero(p if directed else np.triu(p))
        return starts[rows], starts[columns], sizes[rows], sizes[columns], p[rows, columns]

    # Strips beside the diagonal blocks keep the cost linear in the number of blocks.
    ends, between = starts + sizes, np.full(blocks, number(q, "q", 0, 1))
    squares = starts, starts, sizes, sizes, np.broadcast_to(p, blocks)
    right = starts, ends, sizes, ends[-1] - ends, between
    left = starts, 0 * starts, sizes, starts, between * bool(directed)
    return tuple(map(np.concatenate, zip(squares, right, left, strict=True)))


def _draw_edges(
    random: np.random.Generator,
    n: int,
    tiles: tuple[np.ndarray, ...],
    *,
    directed: bool = False,
    self_loops: bool = False,
) -> np.ndarray:
    """Toss a coin for each cell of the ``tiles``, in time proportional to the heads."""
    rows, columns, heights, widths, chances = tiles
    areas, is_dense = heights * widths, chances > 0.5
    kept = np.where((rows == columns) & (not directed), 0.5, 1)
    check_size(n, (areas * chances * kept).sum(), "Lower the probabilities, or use fewer nodes.")

    # A Poisson number of darts, -log(1 - p) a cell on average, hits each cell independently
    # and with probability exactly p. Dense tiles would take too many, and get real coins.
    darts = random.poisson(areas * -np.log1p(-np.where(is_dense, 0, chances)))
    hit = np.repeat(np.arange(len(areas)), darts)
    tossed, places = ranges(areas * is_dense)
    won = random.random(len(tossed)) < chances[tossed]
    tile, cell = np.r_[hit, tossed[won]], np.r_[random.integers(areas[hit]), places[won]]

    tails, heads = rows[tile] + cell // widths[tile], columns[tile] + cell % widths[tile]
    wanted = np.where(tails == heads, bool(self_loops), (tails < heads) | bool(directed))
    keys = np.sort((tails * n + heads)[wanted])
    return np.stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], n), axis=1)


def _is_strongly_connected(graph: Graph) -> bool:
    return csgraph.connected_components(graph.to_scipy(), connection="strong")[0] == 1
