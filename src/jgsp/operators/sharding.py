"""Spreading graphs and operators over several devices."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, get_args

import jax
import numpy as np
from jax.sharding import Mesh

from jgsp.engine.arguments import check_choice, count
from jgsp.engine.explicit import explicit
from jgsp.engine.layout import SLICE, check_index_range
from jgsp.engine.shards import own_rows
from jgsp.engine.shards.dealing import Deal
from jgsp.engine.shards.devices import checked_mesh, copied, own_places
from jgsp.engine.shards.inlets import Inlets
from jgsp.engine.shards.layout import ShardedLayout, rows_for
from jgsp.engine.tracing import is_traced
from jgsp.graphs import Graph
from jgsp.graphs.convert import as_csr
from jgsp.graphs.pattern import Pattern
from jgsp.operators.graph_operators import laid_out_laplacian
from jgsp.operators.matrices import as_operator
from jgsp.operators.operator import Operator

UndirectedKind = Literal["combinatorial", "symmetric", "random_walk", "signed"]


def shard(target: Any, mesh: Mesh) -> Any:
    """Spread the rows of an operator over all devices of a mesh, with neighbours kept together.

    The result is used like any other operator, with signals in the same order of nodes.

    Args:
        target: An operator or a matrix, whose entries may be traced. Or a graph: its Laplacians
            and adjacency matrices then come sharded, whatever weights it is given.
        mesh: The devices. If they belong to several processes, each passes the same ``target``.

    Examples:
        >>> import jgsp
        >>> L = shard(jgsp.laplacian(jgsp.graphs.path(3)), Mesh(jax.devices(), "nodes"))
        >>> (L @ np.array([0, 1, 3])).tolist()
        [-1.0, -1.0, 2.0]
    """
    mesh = checked_mesh(mesh)
    if isinstance(target, Graph):
        target._check_single("shard")
        layout, slots = target._pattern.value
        deal = _deal(target, layout, target.num_nodes, mesh)
        inlets = Inlets.of(
            deal.slots(np.asarray(slots)[: len(target.edges)]), deal.tiers * SLICE, mesh
        )
        return replace(target, _pattern=Pattern.of((deal.layout(), inlets)), _members=None)
    operator = as_operator(target)
    matrix = operator._matrix
    if not is_traced(matrix.layout):
        matrix = explicit(matrix)
    matrix = _deal(operator, matrix.layout, operator.size, mesh).matrix(matrix)
    bounds, attained = (
        ends if is_traced(ends) else copied(mesh, ends)
        for ends in (operator.bounds, operator._attained)
    )
    return replace(operator, _matrix=matrix, bounds=bounds, _attained=attained, _members=None)


def _deal(target: Graph | Operator, layout: Any, length: int, mesh: Mesh) -> Deal:
    if isinstance(layout, ShardedLayout):
        raise ValueError("This is sharded already. Shard the whole graph or operator instead.")
    if target._members is not None and target._members.count > 1:
        raise ValueError(
            "A union cannot be sharded. To train on many graphs, pass the mesh to jgsp.nn.fit; "
            "to treat them as one, rebuild it with Graph.from_edges."
        )
    if is_traced(layout):
        raise TypeError(
            "The edges are traced, so they cannot be partitioned. Call jgsp.shard on the graph "
            "outside jit or vmap, and change its weights inside with graph.with_weights."
        )
    return Deal(layout, length, mesh)


def sharded_laplacian(
    rows: Callable[[slice], Any],
    num_nodes: int,
    mesh: Mesh,
    kind: UndirectedKind = "combinatorial",
) -> Operator:
    """Make a sharded Laplacian of an undirected graph that no process holds whole.

    Each device gets a run of consecutive nodes, so number them with neighbours close together.

    Args:
        rows: Gives the rows of the symmetric adjacency matrix in a slice of nodes, as a SciPy
            sparse array with ``num_nodes`` columns. It is called once for each device of this
            process that has any.
        num_nodes: The size of the whole graph.
        mesh: The devices. All their processes must make this call together.
        kind: As for :func:`laplacian`.
    """
    check_choice("kind", kind, get_args(UndirectedKind))
    if not callable(rows):
        raise TypeError("rows must be a function of a slice, such as lambda nodes: matrix[nodes].")
    mesh, size = checked_mesh(mesh), count(num_nodes, "num_nodes")
    check_index_range(size, "nodes")
    ends = (rows_for(size, mesh) * np.arange(mesh.size + 1)).clip(max=size).tolist()
    blocks = {i: _block(rows, slice(*ends[i : i + 2]), size, kind) for i in own_places(mesh)}
    if own_rows.asymmetry(blocks, size, mesh):
        raise ValueError(
            "The rows do not make a symmetric matrix. List each edge in the rows of both its "
            "nodes, with one weight."
        )
    return laid_out_laplacian(*own_rows.laid_out(blocks, size, mesh), size, kind)


def _block(rows: Callable[[slice], Any], nodes: slice, size: int, kind: str) -> Any:
    shape = nodes.stop - nodes.start, size
    given = as_csr(rows(nodes) if shape[0] else np.empty(shape), square=False)
    if given.shape != shape:
        raise ValueError(f"The rows of {nodes} must have shape {shape}, not {given.shape}.")
    if np.iscomplexobj(given.data):
        raise TypeError("Weights must be real.")
    csr = given.astype(jax.dtypes.canonicalize_dtype(float))
    if not np.isfinite(csr.data).all():
        raise ValueError(f"Weights must be finite in {csr.dtype}, but the rows of {nodes} are not.")
    if kind != "signed" and (csr.data < 0).any():
        raise ValueError(
            f'The "{kind}" Laplacian is not defined for negative weights. Use kind="signed".'
        )
    return csr
