"""A trained model's outputs, on one graph or on a list of them."""

from collections.abc import Callable
from functools import partial
from itertools import zip_longest
from typing import Any

import jax
import numpy as np
from flax import nnx
from jax import Array
from jax.sharding import Mesh
lazy from scipy.special import softmax

from jgsp.nn.loader import Loader, is_list, signal_lengths
from jgsp.nn.parallel import mesh_for, on_mesh, replicated, split
from jgsp.nn.running import Variables, for_each_model, on_device, run, taken_apart


@partial(jax.jit, static_argnames=("structure", "several", "stacked", "mesh"))
def _outputs(
    structure: Any,
    variables: Any,
    inputs: Any,
    *,
    several: bool,
    stacked: bool,
    mesh: Mesh | None = None,
) -> Any:
    def outputs(own: Variables) -> Array:
        return run(structure, own, *inputs, training=False, stacked=stacked, mesh=mesh)[0]

    return replicated(mesh, for_each_model(outputs, several)(variables))


def forward(
    model: Any, graph: Any, x: Any, *, batch_size: int = 64, mesh: Mesh | None = None
) -> Any:
    """Give a model's outputs in NumPy, without dropout; the arguments are those of :func:`fit`.

    For a list of graphs, outputs of a fixed shape come in one array, and those with a row for each
    node or edge in a list. Several models add a first axis to each array.
    """
    structure, variables = taken_apart(model)
    several = not isinstance(model, nnx.Module)
    mesh = mesh_for(graph, mesh, stacked=is_list(graph))
    outputs = partial(_outputs, structure, on_mesh(mesh, variables), several=several)
    if not is_list(graph):
        return np.array(outputs(on_device(graph, x, mesh), stacked=False, mesh=mesh))

    graphs, signals = list(graph), [None] * len(graph) if x is None else list(x)
    results: list[Any] = [None] * len(graphs)
    padded = results.copy()
    for batch in Loader(graphs, signals, batch_size=batch_size, shuffle=False):
        stack = outputs(split(mesh, batch[:2]), stacked=True, mesh=mesh)
        rows = np.moveaxis(np.array(stack), int(several), 0)
        for index, row in zip(batch.indices, rows, strict=True):
            results[index], padded[index] = row, signal_lengths(batch.graphs)

    def length_alone(index: int) -> int:
        inputs = on_device(graphs[index], signals[index])
        return jax.eval_shape(partial(outputs, inputs, stacked=False)).shape[several]

    if results[0].ndim > several:
        given = np.array([row.shape[several] for row in results])
        lengths = _true_lengths(given, padded, list(map(signal_lengths, graphs)), length_alone)
        if lengths is not None:
            return [y[:, :n] if several else y[:n] for y, n in zip(results, lengths, strict=True)]
    return np.stack(results, int(several))


def _true_lengths(
    given: np.ndarray, padded: list[Any], true: list[Any], length_alone: Callable[[int], int]
) -> np.ndarray | None:
    """Find which kind of cell the outputs have a row for, or ``None`` if their length is fixed.

    Padding can make lengths coincide. Tracing the model on a graph that tells them apart decides.
    """
    fixed = np.full(len(given), given[0])
    kinds = zip(*(zip_longest(*table, fillvalue=0) for table in (padded, true)), strict=False)
    options = [np.array(lengths) for room, lengths in kinds if (given == room).all()]
    options = [fixed] * bool((given == fixed).all()) + options
    while len(options) > 1 and (differs := np.ptp(options, axis=0)).any():
        length = length_alone(index := int(differs.argmax()))
        options = [lengths for lengths in options if lengths[index] == length]
    if not options:
        raise ValueError(
            "The model's outputs have neither a fixed length nor a row for each node or edge, so "
            "their padding cannot be cut off. Pass one graph at a time."
        )
    return None if options[0] is fixed else options[0]


def raise_the_cause(model: Any, graph: Any, x: Any) -> None:
    """Call the model directly where it gives NaN, so that its layers can name the bad input."""
    for own in [model] if isinstance(model, nnx.Module) else model:
        inputs = graph, x
        if is_list(graph):
            index = int(np.argmax([np.isnan(y).any() for y in forward(own, graph, x)]))
            inputs = list(graph)[index], None if x is None else list(x)[index]
        nnx.clone(own)(*on_device(*inputs))


def predict_proba(
    model: Any, graph: Any, x: Any, *, batch_size: int = 64, mesh: Mesh | None = None
) -> Any:
    """Give the probability of each class: the softmax of :func:`forward`."""

    def probabilities(logits: np.ndarray) -> np.ndarray:
        if logits.shape[-1:] in ((), (1,)):
            raise ValueError("The model has one output, not one a class. Read it by nn.forward.")
        if np.isnan(logits).any():
            raise_the_cause(model, graph, x)
            raise ValueError("The model gave NaN. Check that features and parameters are finite.")
        return softmax(logits, axis=-1)

    return jax.tree.map(probabilities, forward(model, graph, x, batch_size=batch_size, mesh=mesh))


def predict(
    model: Any, graph: Any, x: Any, *, batch_size: int = 64, mesh: Mesh | None = None
) -> Any:
    """Give the likeliest class of each node, or of each graph; see :func:`forward`."""
    probabilities = predict_proba(model, graph, x, batch_size=batch_size, mesh=mesh)
    return jax.tree.map(lambda table: table.argmax(-1), probabilities)
