"""The compiled parts of training: one update, and one measurement."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.sharding import Mesh

from jgsp.engine.arrays import along_rows, widened
from jgsp.nn.parallel import replicated
from jgsp.nn.running import Variables, for_each_model, run


class Task(NamedTuple):
    """All that decides the compiled code; equal tasks share it.

    Attributes:
        structure: The model's.
        optimizer: Optax's.
        loss: The user's, or ``None`` for cross-entropy.
        classes: For that, one more than the largest label.
        several: Whether the variables, the masks and their usual sizes have an axis of models.
        stacked: Whether the inputs have an axis of graphs.
        mesh: The devices that share those, or the rows of one graph.
    """

    structure: Any
    optimizer: Any
    loss: Callable[[Array, Array], Array] | None
    classes: int
    several: bool
    stacked: bool
    mesh: Mesh | None


def _totals(task: Task, variables: Variables, data: Any, mask: Array, training: bool) -> Any:
    """Sum the losses and the hits of the labels that count; also give the model's other arrays."""
    inputs, labels, rows = data
    outputs, extra, others = run(
        task.structure, variables, *inputs, training=training, stacked=task.stacked, mesh=task.mesh
    )
    _check_outputs(task, outputs, labels, mask.ndim)
    if rows is not None:
        outputs, labels = outputs[rows], labels[rows]
    # A loss may be NaN at a label that does not count, and so may its gradient.
    outputs = jnp.where(along_rows(mask, outputs), outputs, jax.lax.stop_gradient(outputs))
    scores: Callable[..., Any] = partial(_scores, task.loss)
    for _ in mask.shape:
        scores = jax.vmap(scores)
    losses, hits = scores(widened(outputs), labels)
    losses += along_rows(extra, losses)
    sums = (jnp.where(mask, values, 0).sum() for values in (losses, hits, 1))
    return jnp.stack(list(sums)), others


def _scores(loss: Any, output: Array, label: Array) -> tuple[Array, Array]:
    """Give one label's loss and whether it is hit. A loss that saw more could mix or leak them."""
    if loss is not None:
        label = label.reshape(output.shape) if output.size == 1 else label
        return jnp.mean(loss(output, label)), jnp.array(jnp.nan)
    is_label = jnp.arange(len(output)) == label
    return -jnp.where(is_label, jax.nn.log_softmax(output), 0).sum(), output.argmax() == label


def _check_outputs(task: Task, outputs: Array, labels: Array, axes: int) -> None:
    is_class = labels.ndim == axes and outputs.shape[:-1] == labels.shape
    is_target = outputs.shape == labels.shape or (*outputs.shape, 1) == labels.shape
    if not (is_class or (is_target and task.loss is not None)):
        raise ValueError(
            f"The model gives shape {outputs.shape[task.stacked :]} for a graph, whose labels have "
            f"shape {labels.shape[task.stacked :]}. It must give a row for each label. Check the "
            "labels; a GraphClassifier gives one row a graph, and a NodeClassifier one a node."
        )
    if task.loss is None and jnp.iscomplexobj(outputs):
        raise ValueError("Logits must be real. End with a linear layer on both complex parts.")
    if task.classes > outputs.shape[-1]:
        raise ValueError(
            f"The label {task.classes - 1} is out of range: the model has the classes 0 to "
            f"{outputs.shape[-1] - 1}. Build it with num_classes={task.classes}, or number the "
            "labels from 0."
        )


@partial(jax.jit, static_argnames="task")
def begin(task: Task, variables: Variables) -> Any:
    """Give the optimiser's first state."""
    state = for_each_model(task.optimizer.init, task.several)(variables.parameters)
    return replicated(task.mesh, state)


@partial(jax.jit, static_argnames="task", donate_argnames="state")
def update(task: Task, variables: Variables, state: Any, data: Any, mask: Any, usual: Any) -> Any:
    """Take one step. Dividing by a batch's usual size gives each label the same weight."""

    def one(variables: Variables, state: Any, mask: Array, usual: Array) -> Any:
        def loss(parameters: Any) -> Any:
            results = _totals(task, variables._replace(parameters=parameters), data, mask, True)
            return results[0][0] / usual, results

        (value, (totals, others)), gradients = jax.value_and_grad(loss, has_aux=True)(
            variables.parameters
        )
        gradients = jax.tree.map(jnp.conj, gradients)
        changes, state = optax.with_extra_args_support(task.optimizer).update(
            gradients,
            state,
            variables.parameters,
            value=value,
            grad=gradients,
            value_fn=lambda p: loss(p)[0],
        )
        parameters = optax.apply_updates(variables.parameters, changes)
        return Variables(parameters, variables.keys, others), state, totals

    return replicated(task.mesh, for_each_model(one, task.several)(variables, state, mask, usual))


@partial(jax.jit, static_argnames="task")
def measure(task: Task, variables: Variables, data: Any, mask: Any) -> Any:
    """Give the summed loss, the hits and the number of labels."""

    def one(variables: Variables, mask: Array) -> Array:
        return _totals(task, variables, data, mask, False)[0]

    return replicated(task.mesh, for_each_model(one, task.several)(variables, mask))
