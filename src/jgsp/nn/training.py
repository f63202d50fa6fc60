"""The one training loop, for nodes or graphs, and for one model or several at once."""

import warnings
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Literal, NamedTuple, get_args

import jax
import numpy as np
import optax
from flax import nnx
from jax import Array
from jax.sharding import Mesh
from rich.console import Console
from rich.progress import Progress

from jgsp.engine.arguments import check_choice, count
from jgsp.io.atomic import PathLike
from jgsp.nn import steps
from jgsp.nn.checkpoints import Checkpoints
from jgsp.nn.examples import TRAINING, VALIDATION, Examples
from jgsp.nn.loader import is_list
from jgsp.nn.models import NodeClassifier
from jgsp.nn.parallel import mesh_for, off_mesh, on_mesh
from jgsp.nn.prediction import raise_the_cause
from jgsp.nn.running import Variables, refuse_stack, taken_apart
from jgsp.nn.standing import Run, Standing

Monitor = Literal["loss", "accuracy", "last"]

_FOR_ONE_GRAPH = optax.chain(optax.add_decayed_weights(5e-4), optax.adam(0.01))
_FOR_BATCHES = optax.adam(1e-3)


class History(NamedTuple):
    """One row an epoch; several models add an axis, which is NaN after a model has stopped.

    Attributes:
        loss: On the training examples, as they were trained on.
        accuracy: The same; NaN under a loss of your own.
        validation_loss: After the epoch; NaN without validation.
        validation_accuracy: The same.
        kept_epochs: How many epochs the kept parameters had been trained for.
        diverged: Whether training ended because the loss was not finite.
    """

    loss: np.ndarray
    accuracy: np.ndarray
    validation_loss: np.ndarray
    validation_accuracy: np.ndarray
    kept_epochs: Any
    diverged: Any


def fit(
    model: Any,
    graph: Any,
    x: Any,
    labels: Any,
    *,
    train: Any = None,
    validation: Any = None,
    optimizer: optax.GradientTransformation | None = None,
    loss: Callable[[Array, Array], Array] | None = None,
    epochs: int = 200,
    patience: int | Callable[[list[float]], bool] | None = None,
    monitor: Monitor = "loss",
    batch_size: int = 64,
    seed: int = 0,
    mesh: Mesh | None = None,
    checkpoints: PathLike | None = None,
    checkpoint_seconds: float = 60.0,
    progress: bool = True,
) -> History:
    """Train a model in place, and leave it with its best parameters and without dropout.

    A loss that is not finite ends training with a warning; the best parameters are kept then too,
    as they are after Ctrl-C.

    Args:
        model: A module that is called as ``model(graph, x)``. It may return a pair, whose second
            part is added to the loss. A list of models that are built alike trains under ``vmap``.
        graph: One graph, or whatever the model takes in its place; or a list, for :class:`Loader`.
        x: Its features, which may be sparse; or a list of them.
        labels: One for each row that the model gives. For a list of graphs, see :class:`Loader`.
        train: The nodes, or the graphs of a list, to train on: a mask or indices, or one of either
            for each model. By default, all but those for validation.
        validation: Likewise, those that choose the parameters to keep. Without any, the last are.
        optimizer: It sees the parameters as nested dictionaries, by attribute name. The default is
            Adam: for one graph at a rate of 0.01 with an L2 term of 5e-4, for a list at 0.001.
        loss: Maps one row of the outputs and its label to a loss, or to several that are averaged.
            By default, cross-entropy.
        epochs: The most passes over the examples.
        patience: Stop after this many epochs without a new best; or a function that is given the
            losses so far, on the validation examples if there are any, and tells when to stop.
        monitor: Keep the parameters with the best validation ``"loss"`` or ``"accuracy"``, or the
            ``"last"``.
        batch_size: The most graphs in a step.
        seed: For shuffling.
        mesh: Split each batch of a list over these devices; the result is that of one device. One
            large graph is spread by :func:`jgsp.shard` instead.
        checkpoints: A folder for this run alone. The same call resumes from it, on any devices.
        checkpoint_seconds: Save after an epoch if this long has passed, and after the last.
        progress: Show a bar on standard error.
    """
    check_choice("monitor", monitor, get_args(Monitor))
    if monitor == "accuracy" and loss is not None:
        raise ValueError('monitor="accuracy" needs the default loss. Use monitor="loss".')
    if patience is not None and not callable(patience):
        count(patience, "patience", 1)
    structure, variables = taken_apart(model)
    several = not isinstance(model, nnx.Module)
    models, shape = (list(model), (len(model),)) if several else ([model], ())
    _refuse_shared(models)
    refuse_stack(graph)
    count(epochs, "epochs", 1)
    mesh, given = mesh_for(graph, mesh, stacked=is_list(graph)), graph
    if type(models[0]) is NodeClassifier and not is_list(graph):
        graph = models[0].operator(graph)
    options: dict[str, Any] = {"classify": loss is None, "batch_size": batch_size, "seed": seed}
    examples = Examples((graph, x, labels), (train, validation), shape, mesh=mesh, **options)
    optimizer = optimizer or (_FOR_BATCHES if examples.stacked else _FOR_ONE_GRAPH)
    task = steps.Task(structure, optimizer, loss, examples.classes, several, examples.stacked, mesh)
    keeps_best = examples.has_validation and monitor != "last"

    start = on_mesh(mesh, variables)
    standing = Standing(start, steps.begin(task, start), len(models), examples.shuffling)
    with ExitStack() as stack:
        folder = None
        if checkpoints is not None:
            identity = {
                "model": (nnx.merge(structure, *variables), shape),
                "graph": given,
                "features": x,
                "labels": labels,
                "split": examples.masks,
                "optimizer": optimizer,
                "loss": loss,
                "patience": "a function" if callable(patience) else patience,
                "monitor": monitor,
                "batch_size": batch_size,
                "seed": seed,
                "precision": jax.dtypes.canonicalize_dtype(float),
            }
            folder = Checkpoints(checkpoints, checkpoint_seconds, mesh, identity)
            stack.enter_context(folder.resumed(standing, variables, epochs))
        try:
            with Progress(console=Console(stderr=True), disable=not progress) as bar:
                line = bar.add_task("Training", total=epochs, completed=standing.epochs)
                while not standing.is_over(epochs):
                    _epoch(task, examples, standing)
                    _review(standing, examples.has_validation, monitor, patience)
                    if folder and (folder.is_due or standing.is_over(epochs)):
                        folder.save(standing)
                    bar.update(line, advance=1, description=_summary(standing.rows[-1]))
                bar.update(line, total=standing.epochs)
        finally:
            kept = [_kept(standing, index, task, keeps_best) for index in range(len(models))]
            for own, (arrays, _) in zip(models, kept, strict=True):
                nnx.update(own, *arrays)
                own.eval()
            if folder:
                folder.recognise(taken_apart(model)[1])
    runs, rows = standing.runs, standing.rows
    for index, run in enumerate(runs):
        if run.has_diverged and not run.losses:
            raise_the_cause(models[index], graph, x)
        if run.has_diverged:
            warnings.warn(
                f"The loss{f' of model {index}' * several} was NaN or infinite in epoch "
                f"{len(run.losses) + 1}, so training stopped. The best parameters, from after "
                f"{kept[index][1]} epochs, are kept. Lower the learning rate, and check that "
                "the features are finite.",
                RuntimeWarning,
                stacklevel=2,
            )
    columns = np.stack(rows, 1).reshape(4, len(rows), *shape)
    ends = [epoch for _, epoch in kept], [run.has_diverged for run in runs]
    return History(*columns, *(np.reshape(end, shape)[()] for end in ends))


def _refuse_shared(models: list[Any]) -> None:
    parts = (dict(nnx.iter_graph(model)).values() for model in models)
    owned = [{id(part) for part in own if isinstance(part, nnx.Variable)} for own in parts]
    if len(set[int]().union(*owned)) < sum(map(len, owned)):
        raise ValueError(
            "These models share a layer, which could keep only one model's parameters. "
            "Build a new one for each."
        )


def _epoch(task: steps.Task, examples: Examples, standing: Standing) -> None:
    """Train and measure once, and note the figures of :class:`History`, a column a model."""
    variables, state = standing.variables[standing.epochs], standing.state
    totals: tuple[list[Array], list[Array]] = [], []
    for data, mask in examples.batches(TRAINING):
        variables, state, sums = steps.update(task, variables, state, data, mask, examples.usual)
        totals[TRAINING].append(sums)
    if examples.has_validation:
        batches = examples.batches(VALIDATION)
        totals[VALIDATION].extend(steps.measure(task, variables, *batch) for batch in batches)
    added = [np.sum([np.asarray(sums) for sums in part], 0, float) for part in totals if part]
    row = np.concatenate([sums[..., :2] / sums[..., 2:] for sums in added], -1)
    row = row.reshape(-1, 2 * len(added)).T
    row = np.r_[row, np.full((4 - len(row), row.shape[1]), np.nan)]
    row[:, [run.has_stopped for run in standing.runs]] = np.nan
    standing.advance(variables, state, row)


def _review(standing: Standing, validates: bool, monitor: Monitor, patience: Any) -> None:
    now = standing.epochs
    for run, figures in zip(standing.runs, standing.rows[-1].T, strict=True):
        if run.has_stopped:
            continue
        loss, accuracy = figures[2:] if validates else figures[:2]
        run.has_diverged = not np.isfinite(figures[0] + loss)
        if not run.has_diverged:
            score = -accuracy if monitor == "accuracy" else loss
            # A training loss speaks of the parameters that its epoch began with.
            run.record(now if validates else now - 1, loss, score)
            run.last = now
        run.has_stopped = run.has_diverged or _is_out_of(patience, run)


def _is_out_of(patience: Any, run: Run) -> bool:
    if callable(patience):
        return bool(patience(run.losses))
    return patience is not None and bool(run.last - run.best >= patience)


def _kept(
    standing: Standing, index: int, task: steps.Task, keeps_best: bool
) -> tuple[Variables, int]:
    def own(epochs: int) -> Any:
        variables = off_mesh(task.mesh, standing.variables[epochs])
        return _member(variables, index) if task.several else variables

    run = standing.runs[index]
    arrays = own(run.last)
    # No loss has seen what the last step left behind.
    run.has_diverged |= not all(np.isfinite(a).all() for a in jax.tree.leaves(arrays.parameters))
    if keeps_best or run.has_diverged:
        return own(run.best), run.best
    return arrays, run.last


@jax.jit
def _member(variables: Variables, index: int) -> Variables:
    return jax.tree.map(lambda leaf: leaf[index], variables)


def _summary(row: np.ndarray) -> str:
    names = "loss", "accuracy", "validation loss", "accuracy"
    known = ((name, values[np.isfinite(values)]) for name, values in zip(names, row, strict=True))
    return ", ".join(f"{name} {values.mean():.3f}" for name, values in known if len(values))
