"""The two graphs on which a complex's most common solves take place: its own, and its dual."""

from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from jgsp.engine.layout import NOWHERE, build_layout, extended_permutation
from jgsp.engine.matrix import Matrix
from jgsp.engine.padding import bucket, resize
from jgsp.engine.preconditioners import Clusters, two_level
from jgsp.engine.projection import System
from jgsp.engine.segments import spread, total
from jgsp.engine.series import product
from jgsp.graphs.pattern import Pattern
from jgsp.hodge.cells import Level
from jgsp.operators.graph_operators import normalized_by


class Network(NamedTuple):
    """A graph that is ready for solves, with its nodes numbered as its layout's rows.

    Edges may repeat. Loops, like padding, count for nothing.

    Attributes:
        position: The number here of each of the graph's own nodes.
        turns: In a dual graph, the sign that orients each cell like its neighbours.
    """

    edges: Array
    pattern: Pattern
    clusters: Clusters
    position: Array
    turns: Array | None = None

    def system(self, weights: Array) -> System:
        """Give the normal equations of taking differences along the edges."""
        (layout, slots), (tails, heads) = self.pattern.value, self.edges.T
        values = layout.scatter(slots, -weights)
        matrix, degrees = Matrix(layout, values, differences=True), -layout.sum_rows(values)
        walk = normalized_by(matrix, degrees, symmetric=False)
        return System(
            lambda x: spread(x, heads) - spread(x, tails),
            lambda x: product(matrix, x),
            two_level(matrix, walk, self.clusters, self.edges, weights),
            degrees,
        )

    def to_rows(self, x: Array) -> Array:
        """Renumber a signal on the graph's own nodes."""
        return jnp.zeros_like(x).at[self.position].set(x, unique_indices=True)

    def centred(self, x: Array, masses: Array | None = None) -> Array:
        """Subtract each component's mean, or all of an isolated node; undo :meth:`to_rows`."""
        layout = self.pattern.value[0]
        labels, count = layout.components, len(layout.component_sizes)
        masses = jnp.ones(len(x), x.dtype) if masses is None else masses
        shares = (masses / spread(total(masses, labels, count), labels))[:, None]
        for _ in range(2):  # The second pass removes what rounding left of a large mean.
            x -= spread(total(shares * x, labels, count), labels)
        return jnp.where(labels[:, None] == 0, 0, x)[self.position]

    def on_cells(self, x: Array) -> Array:
        """Turn values on a dual graph's nodes into the least ones on cells with their boundary."""
        assert self.turns is not None
        labels, x = self.pattern.value[0].components[self.position], self.centred(x)
        x -= jnp.where(labels[:, None] == labels[0], x[:1], 0)
        return self.turns[:, None].astype(x.dtype) * resize(x[1:], len(self.turns))

    def padding_sizes(self) -> tuple[int, ...]:
        return self.pattern.sizes()

    def padded(self, cells: int, nodes: int, edges: int, *inner: int) -> Network:
        return Network(
            resize(self.edges, edges),
            self.pattern.padded(nodes, edges, *inner),
            replace(self.clusters, ids=resize(self.clusters.ids, nodes, NOWHERE)),
            extended_permutation(self.position, nodes),
            None if self.turns is None else resize(self.turns, cells),
        )


def network_of(edges: np.ndarray, pattern: Pattern) -> Network:
    """Prepare the graph of these edges. In row order, each product need not shuffle its signal."""
    layout, slots = pattern.value
    edges, rows = np.asarray(layout.position).take(edges), np.arange(layout.rows, dtype=np.int32)
    rows, labels = jax.device_put((rows, np.asarray(layout.components)[np.asarray(layout.order)]))
    ordered = Pattern.of((replace(layout, order=rows, position=rows, components=labels), slots))
    clusters = Clusters.grown(edges, int(layout.size), layout.rows)
    return Network(resize(edges, len(slots)), ordered, clusters, layout.position)


def dual_of(level: Level, num_faces: int, num_cells: int) -> Network | None:
    """Join the cells across their faces, with the outside as node 0, if that makes a graph.

    It does on an orientable manifold. The boundary map then takes differences along its edges.
    """
    cells, faces, signs, _ = level
    if np.bincount(faces).max(initial=0) > 2:
        return None
    turns = _turns(level, num_faces, num_cells)
    if turns is None:
        return None
    edges = np.zeros((num_faces, 2), np.int32)
    edges.ravel()[2 * faces + (signs == turns[cells])] = cells + 1
    used, size = np.flatnonzero(edges[:, 0] != edges[:, 1]), num_cells + 1
    layout, places = build_layout(edges.take(used, axis=0), size, bucket(size), mirrored=False)
    slots = np.full((bucket(num_faces), 2), NOWHERE, np.int32)
    slots[used] = places
    network = network_of(edges, Pattern.of((layout, jax.device_put(slots))))
    return network._replace(turns=resize(turns, bucket(num_cells)))


def _turns(level: Level, num_faces: int, num_cells: int) -> np.ndarray | None:
    """Orient neighbours alike, through the graph that has a node for each side of each cell."""
    if np.bincount(2 * level.faces + (level.signs > 0)).max(initial=0) <= 1:
        return np.ones(num_cells, np.int8)
    entries, one_of = np.arange(len(level.faces)), np.zeros(num_faces, np.int64)
    one_of[level.faces] = entries
    entries = entries[one_of[level.faces] != entries]
    sides = 2 * level.cells + (level.signs > 0)
    tails, heads = sides[entries], sides[one_of[level.faces[entries]]]
    pairs = np.r_[tails, tails ^ 1], np.r_[heads ^ 1, heads]
    links = coo_array((np.ones(len(pairs[0])), pairs), (2 * num_cells,) * 2)
    labels = connected_components(links, directed=False)[1]
    turns = np.sign(labels[1::2] - labels[::2]).astype(np.int8)
    return turns if turns.all() else None
