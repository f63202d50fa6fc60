"""The original graph neural network, whose states are the fixed point of a contraction."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array, lax
from jax.tree_util import Partial

from jgsp.engine.arguments import checked_tolerance, count
from jgsp.engine.arrays import working_dtype
from jgsp.engine.blocks import Blocks
from jgsp.engine.segments import spread
from jgsp.engine.tracing import nan_unless
from jgsp.filters.approximation import TOLERANCES
from jgsp.graphs.graph import Graph
from jgsp.nn.arcs import Arcs, require_of_each
from jgsp.nn.features import Linear, as_features, is_sparse

Step = Callable[[Array], Array]


class FixedPointNetwork(nnx.Module):
    r"""The graph neural network of Scarselli et al. (2009). Its states solve

    .. math:: s_v = \tanh\Big(b_v + \sum_{u \to v} w_{uv} \big(b_{uv}
        + \frac{\mu}{d_v} A_{uv} s_u\big)\Big), \qquad d_v = \sum_{u \to v} |w_{uv}|.

    A network makes :math:`A_{uv}` and :math:`b_{uv}` from the features of an arc and its two ends,
    and another makes the output from a node's state and features. The magnitudes in a row of
    :math:`A_{uv}` sum to less than 1, so the map shrinks the largest difference between two sets
    of states by :math:`\mu`, whatever the graph and the parameters. Gradients are implicit: their
    memory does not grow with the number of iterations. Edge types are ignored.

    Args:
        state_features: The width of a state. Each arc holds a square matrix of this size.
        hidden_features: The width of the two networks.
        edge_features: The number of features an edge.
        contraction: :math:`\mu`, below 1. Nearer to 1, states reach further and converge slower.
        linear: Leave out the tanh, as the paper's linear model does.
        tol: Stop when a step changes no state by more than this, relative to the largest. The
            error is then at most :math:`\mu / (1 - \mu)` times as much. By default 1e-5 in
            float32 and 1e-10 in float64.
        max_iterations: By default, twice as many as the contraction can need.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        *,
        state_features: int = 5,
        hidden_features: int = 20,
        edge_features: int = 0,
        contraction: float = 0.9,
        linear: bool = False,
        tol: float | None = None,
        max_iterations: int | None = None,
        rngs: nnx.Rngs,
    ) -> None:
        if not 0 <= contraction < 1:
            raise ValueError(f"contraction must be at least 0 and below 1, not {contraction}.")
        if tol is not None and not 0 < tol < 1:
            raise ValueError(f"tol must lie between 0 and 1, not {tol}.")
        self.contraction, self.linear, self.tol = float(contraction), bool(linear), tol
        self.max_iterations = (
            None if max_iterations is None else count(max_iterations, "max_iterations", 1)
        )
        self.in_features = count(in_features, "in_features", 1)
        self.edge_features = count(edge_features, "edge_features")
        self.state_features = state = count(state_features, "state_features", 1)
        hidden = count(hidden_features, "hidden_features", 1)

        self.from_source = Linear(in_features, hidden, rngs=rngs)
        self.from_target = Linear(in_features, hidden, use_bias=False, rngs=rngs)
        self.from_edge = (
            Linear(edge_features, hidden, use_bias=False, rngs=rngs) if edge_features else None
        )
        self.arc_terms = Linear(hidden, state * (state + 1), rngs=rngs)
        self.node_term = Linear(in_features, state, rngs=rngs)
        self.from_node = Linear(in_features, hidden, rngs=rngs)
        self.from_state = Linear(state, hidden, use_bias=False, rngs=rngs)
        self.output = Linear(hidden, out_features, rngs=rngs)

    def __call__(self, graph: Graph, x: Any, edge_features: Any = None) -> Array:
        """Give each node's output. An undirected edge has the same features both ways.

        ``x`` may also be the pair of node and edge features, as :func:`fit` passes it.
        """
        arcs, x, transition = self._prepared(graph, x, edge_features)
        hidden = jnp.tanh(self.from_node(x) + self.from_state(self._states(arcs, transition)))
        return arcs.masked(self.output(hidden)).astype(x.dtype)

    def states(self, graph: Graph, x: Any, edge_features: Any = None) -> Array:
        """Give the fixed point, shape ``(nodes, state_features)``."""
        arcs, x, transition = self._prepared(graph, x, edge_features)
        return self._states(arcs, transition).astype(x.dtype)

    def transition(self, graph: Graph, x: Any, edge_features: Any = None) -> Step:
        """Give the contraction, as a function from states to states."""
        return self._prepared(graph, x, edge_features)[2]

    def _prepared(self, graph: Graph, x: Any, edge_features: Any) -> tuple[Arcs, Any, Step]:
        if isinstance(x, tuple) and len(x) == 2 and edge_features is None:
            x, edge_features = x
        arcs = Arcs.of(graph)
        x = as_features(x, arcs.num_nodes, self.in_features)
        if jnp.issubdtype(x.dtype, jnp.complexfloating):
            raise TypeError("Features must be real. Pass their two parts side by side.")
        dtype, width = working_dtype(x.dtype), self.state_features
        arcs, x = arcs.astype(dtype), x if is_sparse(x) else arcs.masked(x)

        hidden = spread(self.from_source(x), arcs.sources)
        hidden += spread(self.from_target(x), arcs.targets)
        if edge_features is not None or self.from_edge is not None:
            hidden += self._from_edges(graph, edge_features, dtype)

        terms = self.arc_terms(jnp.tanh(hidden).astype(dtype)).reshape(-1, width, width + 1)
        matrices, offsets = terms[..., :-1], terms[..., -1]
        matrices *= self.contraction / (1 + jnp.abs(matrices).sum(-1, keepdims=True))
        forcing = arcs.masked(self.node_term(x) + arcs.sum(offsets))
        step = _affine if self.linear else _squashed
        return arcs, x, Partial(step, arcs.averaging(), matrices, forcing)

    def _from_edges(self, graph: Graph, features: Any, dtype: Any) -> Array:
        built = f"This layer was built with edge_features={self.edge_features}"
        if features is None:
            raise ValueError(f"{built}, but got none. Call layer(graph, x, edge_features).")
        features = as_features(features, graph.num_edges, None, "edge")
        if self.from_edge is None or features.shape[1] != self.edge_features:
            raise ValueError(
                f"{built}, but got shape {features.shape}. "
                f"Build it with edge_features={features.shape[1]}."
            )
        if not is_sparse(features):
            features = jnp.where(graph.edge_mask[:, None], features, 0).astype(dtype)
        return jnp.tile(self.from_edge(features), (1 if graph.directed else 2, 1))

    def _states(self, arcs: Arcs, transition: Step) -> Array:
        dtype = arcs.weights.dtype
        tol = checked_tolerance(self.tol, dtype, *TOLERANCES)
        needed = math.log(tol / 2) / math.log(max(self.contraction, 0.1))
        limit = self.max_iterations or 2 * math.ceil(needed) + 2
        start = jnp.zeros((arcs.num_nodes, self.state_features), dtype)
        states, is_settled = _fixed_point(transition, start, arcs.members, tol, limit)
        message = (
            f"The states did not settle to tol={tol:g} in {limit:,} iterations. Check that "
            "features and parameters are finite; raise max_iterations or tol, lower the "
            "contraction, or use float64."
        )
        return require_of_each(is_settled | ~arcs.node_mask, message, arcs.masked(states))


def _affine(arcs: Arcs, matrices: Array, forcing: Array, states: Array) -> Array:
    # A product of matrices would be rounded to ten bits on a GPU, and never settle.
    return forcing + arcs.sum((matrices * spread(states, arcs.sources)[:, None]).sum(-1))


def _squashed(*arguments: Any) -> Array:
    return jnp.tanh(_affine(*arguments))


@partial(jax.jit, static_argnames=("tol", "limit"))
def _fixed_point(
    transition: Step, start: Array, members: Blocks, tol: float, limit: int
) -> tuple[Array, Array]:
    """Give the fixed point with its implicit derivatives, and the nodes where it was reached."""

    def iterate(residual: Step, first: Array, norm: Step) -> tuple[Array, Array]:
        def step(carry: Any) -> Any:
            i, old, is_moving = carry
            new = old - residual(old)
            kept = jnp.where(is_moving[members.ids][:, None], new, old)
            return i + 1, kept, is_moving & (norm(new - old) > tol * norm(new))

        _, last, is_moving = lax.while_loop(
            lambda carry: (carry[0] < limit) & carry[2].any(),
            step,
            (0, first, jnp.ones(members.count, bool)),
        )
        is_settled = ~is_moving & (members.sum(~jnp.isfinite(last).all(1) * 1) == 0)
        return last, is_settled[members.ids].astype(last.dtype)  # custom_root takes only floats.

    # The Jacobian contracts the largest magnitude, so its transpose contracts their sum.
    def largest(values: Array) -> Array:
        return members.max(jnp.abs(values).max(1))

    def total(values: Array) -> Array:
        return members.sum(jnp.abs(values).sum(1))

    def solve(product: Step, right: Array, norm: Step) -> Array:
        solution, is_settled = iterate(lambda y: product(y) - right, right, norm)
        return nan_unless(is_settled[:, None], solution)

    states, is_settled = lax.custom_root(
        lambda states: states - transition(states),
        start,
        partial(iterate, norm=largest),
        lambda product, right: lax.custom_linear_solve(
            product, right, partial(solve, norm=largest), partial(solve, norm=total)
        ),
        has_aux=True,
    )
    return states, is_settled > 0
