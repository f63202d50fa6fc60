"""Models as pure functions of their arrays: one or several alike, on a graph or on a stack."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jax.sharding import Mesh

from jgsp.nn.features import converted, is_sparse
from jgsp.nn.parallel import for_each_graph, on_mesh, split, trimmed


class Variables(NamedTuple):
    """A model's arrays in plain dictionaries, which pass into ``jit`` faster than its state."""

    parameters: Any
    keys: Any
    others: Any


def taken_apart(model: Any) -> tuple[Any, Variables]:
    """Give a model's structure and its arrays; those of several models are stacked."""
    if isinstance(model, nnx.Module):
        model = nnx.clone(model)
        model.eval()  # Its mode is part of its structure, and would compile everything again.
        return _split(model)
    if not isinstance(model, Sequence) or not model:
        raise TypeError(f"Expected an nnx.Module or a list of them, not {type(model).__name__}.")
    structures, variables = zip(*map(taken_apart, model), strict=True)
    shapes = [jax.tree.map(jnp.shape, own) for own in variables]
    if any(pair != (structures[0], shapes[0]) for pair in zip(structures, shapes, strict=True)):
        raise ValueError(
            "Models that run at once must differ only in the values of their parameters. "
            "Build them with the same arguments, and with different seeds."
        )
    return structures[0], _stacked(variables)


def _split(model: nnx.Module) -> tuple[Any, Variables]:
    structure, *states = nnx.split(model, nnx.Param, nnx.RngKey, ...)
    return structure, Variables(*map(nnx.to_pure_dict, states))


def _known(before: Any, after: Any) -> Any:
    """Leave out the variables that a call has made, such as intermediates."""
    if not isinstance(before, dict):
        return after
    return {name: _known(value, after[name]) for name, value in before.items()}


@jax.jit
def _stacked(trees: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *leaves: jnp.stack(leaves), *trees)


def run(
    structure: Any,
    variables: Variables,
    graph: Any,
    x: Any,
    *,
    training: bool,
    stacked: bool,
    mesh: Mesh | None,
) -> tuple[Array, Array, Any]:
    """Give the outputs, a loss that the model may add, and its other arrays afterwards."""

    def one(axes: Any, variables: Variables, keys: Any, graph: Any, x: Any) -> Any:
        model = nnx.merge(structure, *variables._replace(keys=keys))
        (model.train if training else model.eval)()
        if stacked and training:
            _span_norms(model, axes)
        result = model(graph, x)
        outputs, extra = result if isinstance(result, tuple) else (result, 0.0)
        return outputs, jnp.mean(extra), _known(variables.others, _split(model)[1].others)

    if not stacked:
        return one(None, variables, variables.keys, graph, trimmed(x))
    size = len(jax.tree.leaves(trimmed(graph))[0])
    # A graph's key depends on its place in the batch, and not on its device.
    keys = jax.tree.map(partial(jax.random.split, num=size), variables.keys)
    outputs, extra, others = for_each_graph(one, mesh, size, variables, keys, graph, x)
    # Counters agree between members, and so do statistics that were shared over the named axis.
    return outputs, extra, jax.tree.map(lambda leaf: leaf[0], others)


def _span_norms(model: nnx.Module, axes: Any) -> None:
    """Have each batch norm average over the whole batch, on whichever devices it lies."""
    for _, part in nnx.iter_graph(model):
        if not isinstance(part, nnx.BatchNorm):
            continue
        if part.axis_name != "graphs":
            raise ValueError(
                'This BatchNorm would see one graph at a time. Build it with axis_name="graphs" '
                "and call it with mask=graph.node_mask[:, None], or use jgsp.nn.GraphNorm."
            )
        part.axis_name = axes


def for_each_model(function: Callable[..., Any], several: bool) -> Callable[..., Any]:
    return jax.vmap(function) if several else function


def refuse_stack(graph: Any) -> None:
    if getattr(getattr(graph, "edges", None), "ndim", 2) != 2:
        raise ValueError("Pass the list of graphs, not their stack: it is padded in batches here.")


def on_device(graph: Any, x: Any, mesh: Mesh | None = None) -> tuple[Any, Any]:
    """Convert the inputs of a model that runs on one graph, which may be sharded over a mesh."""
    refuse_stack(graph)
    parts = x if isinstance(x, tuple) else (x,)
    parts = tuple(None if part is None else converted(part) for part in parts)
    parts = tuple((on_mesh if is_sparse(part) else split)(mesh, part) for part in parts)
    return on_mesh(mesh, graph), parts if isinstance(x, tuple) else parts[0]
