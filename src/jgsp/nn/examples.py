"""Labelled data as the training loop sees it: checked, split, and cut into batches."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh

from jgsp.engine.padding import bucket
from jgsp.nn.loader import Batch, Loader, as_mask, is_list, labels_nodes
from jgsp.nn.parallel import on_mesh, split
from jgsp.nn.running import on_device

TRAINING, VALIDATION = range(2)


class Labelled(NamedTuple):
    """A model's inputs, a label for each row that it gives, and the rows to score, if not all."""

    inputs: Any
    labels: Any
    rows: Any = None


class Examples:
    """One graph or a list of them, and for each model a training and a validation mask.

    Attributes:
        classes: One more than the largest label, or 0 if labels are not classes.
        stacked: Whether a batch is a stack.
        usual: The labels in an average training batch, for each model.
        masks: The examples to train on, and those to validate on.
        shuffling: What orders the batches.
    """

    def __init__(
        self,
        data: tuple[Any, Any, Any],
        parts: tuple[Any, Any],
        models: tuple[int, ...],
        *,
        classify: bool,
        batch_size: int,
        seed: int,
        mesh: Mesh | None,
    ) -> None:
        graph, x, labels = data
        self.stacked, self._mesh = is_list(graph), mesh
        self.shuffling = np.random.default_rng(seed)
        self.masks = _split(*parts, (*models, len(labels)))
        is_used = self.masks.reshape(-1, len(labels)).any(0)
        if self.stacked and labels_nodes(labels):
            sizes = np.array([len(own) for own in labels])
            flat = _checked(np.concatenate(labels), is_used.repeat(sizes), classify)
            labels = np.split(flat, np.cumsum(sizes)[:-1])
        else:
            sizes, labels = np.ones(len(labels)), _checked(np.asarray(labels), is_used, classify)
            flat = labels
        self.classes, batches = int(flat.max()) + 1 if classify else 0, 1
        if self.stacked:
            self._loader = Loader(graph, x, labels, batch_size=batch_size, seed=self.shuffling)
            batches = sum(1 for _ in self._loaded(TRAINING))
        else:
            inputs, labels = on_device(graph, x, mesh), np.asarray(labels)
            self._whole = on_mesh(mesh, [_picked(inputs, labels, mask) for mask in self.masks])
        usual = (self.masks[TRAINING] @ sizes / batches).astype(np.float32)
        self.usual = on_mesh(mesh, jax.device_put(usual))

    @property
    def has_validation(self) -> bool:
        return bool(self.masks[VALIDATION].any())

    def batches(self, part: int) -> Iterator[tuple[Labelled, Any]]:
        """Give one epoch's inputs with their labels, and the masks of the labels that count."""
        if not self.stacked:
            yield self._whole[part]
            return
        for batch in self._loaded(part):
            chosen = self.masks[part][(..., batch.indices, *(None,) * (batch.mask.ndim - 1))]
            labels, mask = on_mesh(self._mesh, (batch.labels, batch.mask & chosen))
            yield Labelled(split(self._mesh, batch[:2]), labels), mask

    def _loaded(self, part: int) -> Iterator[Batch]:
        return self._loader.batches(self.masks[part].reshape(-1, self.masks.shape[-1]).any(0))


def _picked(inputs: Any, labels: np.ndarray, masks: np.ndarray) -> Any:
    """Spare the loss the rows that do not count."""
    rows = np.flatnonzero(masks.reshape(-1, len(labels)).any(0))
    if not len(rows) or (size := bucket(len(rows))) >= len(labels):
        return Labelled(inputs, jax.device_put(labels)), jax.device_put(masks)
    is_real, rows = np.arange(size) < len(rows), np.resize(rows, size).astype(np.int32)
    labels, rows, masks = jax.device_put((labels, rows, masks[..., rows] & is_real))
    return Labelled(inputs, labels, rows), masks


def _split(train: Any, validation: Any, shape: tuple[int, ...]) -> np.ndarray:
    def masks(chosen: Any, name: str) -> np.ndarray:
        mask = as_mask(chosen, shape[-1], name)
        if mask.shape not in (shape, shape[-1:], (1, shape[-1])):
            raise ValueError(
                f"{name} holds {len(mask)} splits. Pass a list of as many models, or one split."
            )
        return np.broadcast_to(mask[0] if len(mask) == 1 < mask.ndim else mask, shape)

    held_out = masks([] if validation is None else validation, "validation")
    chosen = ~held_out if train is None else masks(train, "train")
    if (chosen & held_out).any():
        index = np.argwhere(chosen & held_out)[0, -1]
        raise ValueError(f"train and validation both hold example {index}. Keep them apart.")
    if not chosen.any(-1).all() or held_out.any(-1).all() != held_out.any():
        raise ValueError("Each model needs examples to train on, and all or none to validate on.")
    return np.stack([chosen, held_out])


def _checked(labels: np.ndarray, is_used: Any, classify: bool) -> np.ndarray:
    """Blank the labels that are not used, which may then be anything."""
    remedy = (
        "Leave unlabelled examples out of train, number the classes from 0 as by "
        "np.unique(labels, return_inverse=True), or pass a loss for regression."
    )
    if labels.dtype.kind not in "biuf" or (classify and labels.ndim != 1):
        found = f"{labels.dtype} in shape {labels.shape}"
        raise ValueError(f"Expected one class number an example, but got {found}. {remedy}")
    labels = np.where(is_used.reshape(-1, *(1,) * (labels.ndim - 1)), labels, labels.dtype.type(0))
    is_valid = np.isfinite(labels)
    if classify:
        is_valid &= (labels >= 0) & (labels < 2**31) & (labels == np.floor(labels))
    if not is_valid.all():
        raise ValueError(f"The label {labels[~is_valid][0]} is out of range. {remedy}")
    return labels.astype(np.int32) if classify else labels
