"""The complex: an immutable pytree of oriented cells and their weights."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.arguments import count
from jgsp.engine.arrays import as_signal
from jgsp.engine.blocks import Blocks
from jgsp.engine.deferred import Deferred
from jgsp.engine.layout import NOWHERE
from jgsp.engine.padding import bucket, leading, resize
from jgsp.engine.tracing import eager_unless_traced, is_traced, known, require
from jgsp.graphs import Graph
from jgsp.graphs.checks import number
from jgsp.graphs.edges import checked_weights
from jgsp.hodge import filling, stacks, unions
from jgsp.hodge.arrangement import arranged
from jgsp.hodge.cells import MAX_CELLS, Level, by_length, polygon_levels, simplex_levels
from jgsp.hodge.checks import checked_cells, simple_edges
from jgsp.hodge.networks import dual_of, network_of


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, repr=False)
class Complex:
    """Nodes (rank 0), edges (rank 1), faces (rank 2) and higher cells, each with an orientation.

    Cells that you list keep their order and orientation, and a repeat counts once. Those that
    they imply follow, with rising vertices and in lexical order.

    Attributes:
        sizes: The length of a signal on each rank, padding included. Rank 2 always exists.
    """

    _skeleton: Graph
    _rounded_off: Array | None  # What the coordinates lost, which on a map exceeds short edges.
    _levels: tuple[Level, ...]  # From rank 1 on, padded to buckets.
    _weights: tuple[Array | None, ...]  # None stands for ones, and keeps operators Hermitian.
    _counts: Array  # The cells of each rank that are not padding.
    _arrangement: Deferred
    _primal: Deferred
    _dual: Deferred
    sizes: tuple[int, ...] = field(metadata={"static": True})
    _total: int = field(metadata={"static": True})  # The length of a signal on all ranks.
    _is_simplicial: bool = field(metadata={"static": True})
    _members: tuple[Blocks, ...] | None = None  # A union's, for each rank.

    _joined = staticmethod(unions.joined)  # What jgsp.union calls.
    padding_sizes, padded, _padded_to = stacks.padding_sizes, stacks.padded, stacks.padded_to

    @classmethod
    def from_triangles(
        cls, faces: Any, *, edges: Any = (), num_nodes: int | None = None, coordinates: Any = None
    ) -> Complex:
        """Build a complex from triangles.

        Args:
            faces: Integers from 0, shape ``(T, 3)``.
            edges: Node pairs to number first, as they are. They need not belong to a face.
            num_nodes: By default, as many as there are coordinates or as the ids need.
            coordinates: A point for each node, shape ``(N, D)``.

        Examples:
            >>> Complex.from_triangles([(0, 1, 2), (2, 1, 3)]).edges.tolist()
            [[0, 1], [0, 2], [1, 2], [1, 3], [2, 3]]
        """
        corners, lengths, edges, num_nodes = checked_cells(faces, edges, num_nodes, coordinates)
        if (lengths != 3).any():
            raise ValueError(
                f"A triangle has 3 vertices, not {lengths[lengths != 3][0]}. Pass one a row; "
                "for other cells use Complex.from_polygons or Complex.from_simplices."
            )
        levels = simplex_levels({2: edges, 3: corners.reshape(-1, 3)}, 2, MAX_CELLS)
        return cls._from_levels(levels, num_nodes, coordinates)

    @classmethod
    def from_polygons(
        cls, faces: Any, *, edges: Any = (), num_nodes: int | None = None, coordinates: Any = None
    ) -> Complex:
        """Build a complex from faces of any length, each listed once round its boundary.

        The other arguments are those of :meth:`from_triangles`.
        """
        corners, lengths, edges, num_nodes = checked_cells(faces, edges, num_nodes, coordinates)
        return cls._from_levels(polygon_levels(corners, lengths, edges), num_nodes, coordinates)

    @classmethod
    def from_simplices(
        cls,
        simplices: Any,
        *,
        num_nodes: int | None = None,
        coordinates: Any = None,
        max_cells: int = MAX_CELLS,
    ) -> Complex:
        """Build a complex from simplices of any dimensions, and all their faces.

        ``max_cells`` limits the faces that they imply beyond their edges, and the memory for them.

        Examples:
            >>> Complex.from_simplices([(0, 1, 2, 3), (3, 4)]).sizes
            (5, 7, 4, 1)
        """
        corners, lengths, _, num_nodes = checked_cells(simplices, (), num_nodes, coordinates)
        listed = by_length(corners, lengths)
        levels = simplex_levels(listed, max([3, *listed]) - 1, count(max_cells, "max_cells"))
        return cls._from_levels(levels, num_nodes, coordinates)

    @classmethod
    def from_points(cls, points: Any, *, max_length: float | None = None) -> Complex:
        """Build the Delaunay triangulation of points in the plane or in space.

        Cells with an edge longer than ``max_length`` are left out, which opens holes and bays. On
        a lattice in space, some tetrahedra are flat: they join cubes that were cut up differently.
        """
        limit = np.inf if max_length is None else number(max_length, "max_length")
        listed = filling.delaunay(np.asarray(points, float), limit)
        levels = simplex_levels(listed, max(listed) - 1, NOWHERE)
        return cls._from_levels(levels, len(points), points)

    @classmethod
    def from_graph(
        cls, graph: Graph, *, max_rank: int = 2, max_ring: int = 3, max_cells: int = MAX_CELLS
    ) -> Complex:
        """Fill a graph's cliques or rings, keeping its edges, weights, coordinates and names.

        Args:
            graph: A graph without loops. Directions only orient its edges. A union gives a union.
            max_rank: Fill cliques of up to ``max_rank + 1`` nodes; 1 fills nothing.
            max_ring: Fill every cycle of up to this length that has no chord, such as a molecule's
                rings. Beyond 3 this needs ``max_rank=2``.
            max_cells: The most cells to fill before raising an error.

        Examples:
            >>> import jgsp
            >>> Complex.from_graph(jgsp.graphs.grid(2, 3), max_ring=4).faces
            [(0, 1, 4, 3), (1, 2, 5, 4)]
        """
        edges, size = simple_edges(graph)
        max_rank, max_ring = count(max_rank, "max_rank", 1), count(max_ring, "max_ring", 3)
        max_cells = count(max_cells, "max_cells")
        if max_ring == 3:
            listed = {2: edges, **filling.cliques(edges, size, max_rank, max_cells)}
            levels = simplex_levels(listed, max(3, *listed) - 1, NOWHERE)
        elif max_rank == 2:
            rings = filling.rings(edges, size, max_ring, max_cells)
            lengths = np.repeat([r.shape[1] for r in rings], [len(r) for r in rings])
            polygons = unions.by_member(np.concatenate(rings, None), lengths, graph)
            levels = polygon_levels(*polygons, edges)
        else:
            raise ValueError("Rings are faces of rank 2. With max_ring, leave out max_rank.")
        with eager_unless_traced(graph.coordinates):
            points = None if graph.coordinates is None else resize(graph.coordinates, size)
        complex_ = unions.with_members(cls._from_levels(levels, size, points, graph.names), graph)
        with eager_unless_traced(graph.weights):
            weights = resize(graph.weights, len(edges))
        is_plain = not is_traced(weights) and (np.asarray(weights) == 1).all()
        return complex_ if is_plain else complex_.with_weights(weights)

    @classmethod
    def _from_levels(
        cls, levels: list[Level], num_nodes: int, coordinates: Any, names: Any = None
    ) -> Complex:
        edges = levels[0].corners.reshape(-1, 2)
        graph = Graph.from_edges(edges, num_nodes=num_nodes, coordinates=coordinates, names=names)
        sizes = (
            num_nodes,
            *(int(level.cells[-1:].sum()) + bool(level.cells.size) for level in levels),
        )
        with eager_unless_traced():
            padded = tuple(stacks.padded_level(level, bucket(len(level.cells))) for level in levels)
            counts = jax.device_put(np.array(sizes, np.int32))
            lost = jax.tree.map(lambda kept: _rounded_off(coordinates, kept), graph.coordinates)
        return cls(
            graph,
            lost,
            padded,
            (None,) * len(sizes),
            counts,
            Deferred(arranged, levels, sizes, graph._pattern),
            Deferred(network_of, edges, graph._pattern),
            Deferred(dual_of, levels[1], *sizes[1:3]),
            sizes,
            sum(sizes),
            len(levels[1].cells) == 3 * sizes[2],
        )

    @property
    def dimension(self) -> int:
        """The highest rank."""
        return len(self.sizes) - 1

    @property
    def num_nodes(self) -> int:
        return self.sizes[0]

    @property
    def num_edges(self) -> int:
        return self.sizes[1]

    @property
    def num_graphs(self) -> int:
        """The number of members in a union; otherwise 1."""
        return self._skeleton.num_graphs

    @property
    def edges(self) -> Array:
        """Node pairs, shape ``(E, 2)``. Positive flow runs from the first to the second."""
        return self._skeleton.edges

    @property
    def triangles(self) -> Array:
        """The faces of a simplicial complex, shape ``(T, 3)``."""
        return self.simplices(2)

    @property
    def faces(self) -> list[tuple[int, ...]]:
        """The vertices round each face, whatever its length."""
        level = self._on_host(2)
        corners = iter(level.corners.tolist())
        return [tuple(islice(corners, length)) for length in np.bincount(level.cells).tolist()]

    @property
    def coordinates(self) -> Array | None:
        """One point a node, or ``None``."""
        return self._skeleton.coordinates

    @property
    def graph(self) -> Graph:
        """The nodes and the weighted edges."""
        weights = self._weights[1]
        return self._skeleton if weights is None else replace(self._skeleton, weights=weights)

    def simplices(self, k: int) -> Array:
        """Give the vertices of the cells of rank ``k``, shape ``(sizes[k], k + 1)``."""
        if self._rank(k, stacked=True) == 2 and not self._is_simplicial:
            raise ValueError("Not all faces of this complex are triangles. Use complex.faces.")
        size, batch = self.sizes[k], self._counts.shape[:-1]
        if k == 0:
            return jnp.broadcast_to(jnp.arange(size)[:, None], (*batch, size, 1))
        corners = jnp.moveaxis(self._levels[k - 1].corners, -1, 0)
        return jnp.moveaxis(resize(corners, size * (k + 1)), 0, -1).reshape(*batch, size, k + 1)

    def mask(self, k: int = 1) -> Array:
        """Tell which cells of rank ``k`` are not padding."""
        counts = self._counts[..., self._rank(k, stacked=True), None]
        return leading(counts, self.sizes[k])

    def graph_ids(self, k: int = 1) -> Array:
        """Give the member of a union that each cell of rank ``k`` belongs to; otherwise zeros."""
        if (blocks := self._blocks(k)) is None:
            return jnp.zeros((*self._counts.shape[:-1], self.sizes[k]), jnp.int32)
        return jnp.asarray(blocks.ids[..., : self.sizes[k]])

    def weights(self, k: int = 1) -> Array:
        """Give the weights of rank ``k``."""
        weights = self._weights[self._rank(k, stacked=True)]
        return jnp.ones((*self._counts.shape[:-1], self.sizes[k])) if weights is None else weights

    def with_weights(self, weights: Any, k: int = 1) -> Complex:
        """Give the cells of rank ``k`` new weights, which must be positive and may be traced."""
        k = self._rank(k)
        with eager_unless_traced(weights, self._counts):
            weights = checked_weights(weights, self.sizes[k], _unit(k), finite=False)
            values, used = known(weights), known(self._counts)
            if used is None or used[k] < len(weights):  # Padding may hold anything.
                weights = jnp.where(self.mask(k), weights, 1)
                values = known(weights)
            checked: Any = weights if values is None else values
            is_positive = (checked > 0) & (checked < np.inf)

            def message() -> str:
                i = np.argmin(is_positive)
                return (
                    f"Weights must be positive and finite, but {_unit(k)} {i} has {checked[i]}. "
                    "Leave that cell out, or give it a small weight."
                )

            weights = require(is_positive.all(), message, weights)
        return replace(self, _weights=(*self._weights[:k], weights, *self._weights[k + 1 :]))

    def _rank(self, k: Any, *, stacked: bool = False) -> int:
        """Check a rank, and that this is one complex."""
        if self._counts.ndim > 1 and not stacked:
            raise ValueError("This is a stack of complexes. Map over it with jax.vmap.")
        if count(k, "k") > self.dimension:
            raise ValueError(f"This complex has ranks 0 to {self.dimension}, but k is {k}.")
        return int(k)

    def _blocks(self, k: int) -> Blocks | None:
        """Give a union's members on rank ``k``."""
        k = self._rank(k, stacked=True)
        return None if self._members is None else self._members[k]

    def _signal(self, x: Any, k: int) -> Array:
        return as_signal(x, self.sizes[self._rank(k)], _unit(k))

    def _masses(self, ranks: Iterable[int]) -> list[Array]:
        """Give the weights of these ranks in one type, padded to buckets."""
        dtype = jnp.result_type(float, *jax.tree.leaves(self._weights))

        def padded(k: int) -> Array:
            weights: Any = np.ones(0) if self._weights[k] is None else self._weights[k]
            with eager_unless_traced(weights):
                return resize(weights.astype(dtype), bucket(self.sizes[k]), 1)

        return [padded(k) for k in ranks]

    def _on_host(self, k: int) -> Level:
        """Give the boundary map of rank ``k`` in NumPy, without padding."""
        level = self._levels[self._rank(k) - 1]
        if is_traced(level):
            raise TypeError("This operation runs on the host. Call it outside jit and vmap.")
        used = np.count_nonzero(level.signs)
        return Level(*(np.asarray(array)[:used] for array in level))

    @cached_property
    def _memo(self) -> dict[Any, Any]:
        """The operators that have been made of this complex, apart from traced ones."""
        return {}

    def __repr__(self) -> str:
        stack = "".join(f"stack of {n}, " for n in getattr(self._counts, "shape", (0,))[:-1])
        cells = (f"{size} {_unit(k)}s" for k, size in enumerate(self.sizes))
        return f"Complex({stack}{', '.join(cells)})"


def check_complex(complex_: Any) -> Complex:
    """Refuse anything but one complex."""
    if not isinstance(complex_, Complex):
        raise TypeError(
            f"Expected a jgsp.hodge.Complex, but got {type(complex_).__name__}. "
            "Make one with Complex.from_graph, Complex.from_triangles or their like."
        )
    complex_._rank(0)
    return complex_


def _unit(k: int) -> str:
    return ("node", "edge", "face")[k] if k < 3 else f"{k}-cell"


def _rounded_off(given: Any, kept: Array) -> Array:
    lost = np.zeros(kept.shape) if is_traced(kept) else np.asarray(given, float) - np.asarray(kept)
    return jax.device_put(lost.astype(kept.dtype))
