"""Cutting arrays into one part for each device of a mesh, whichever process holds it."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec, get_abstract_mesh

Parts = dict[int, np.ndarray]
"""An array for each device of this process, by its place in the mesh."""


def checked_mesh(mesh: Any) -> Mesh:
    """Give the same mesh with automatic axes: explicit ones refuse plain gathers."""
    if not isinstance(mesh, Mesh) or mesh.empty:
        raise TypeError(
            f"Expected a jax.sharding.Mesh, not {type(mesh).__name__}. "
            'Make one with jax.sharding.Mesh(jax.devices(), "nodes").'
        )
    return Mesh(mesh.devices, mesh.axis_names, (AxisType.Auto,) * len(mesh.axis_names))


def check_automatic(signal: Array) -> None:
    """Refuse a signal that has its sharding in its type, and so cannot meet a sharded matrix."""
    if jax.typeof(signal).sharding.mesh.explicit_axes or get_abstract_mesh().explicit_axes:
        raise TypeError(
            "A sharded operator cannot be used with the explicit axes that jax.make_mesh gives by "
            "default. Place the signal on a jax.sharding.Mesh(devices, names), whose axes are "
            "automatic, and give jax.set_mesh only such a mesh."
        )


def own_places(mesh: Mesh) -> list[int]:
    """Give the places of this process's devices."""
    devices = enumerate(mesh.devices.flat)
    return [place for place, device in devices if device.process_index == jax.process_index()]


def in_parts(mesh: Mesh) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec(mesh.axis_names))


def in_full(mesh: Mesh) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec())


def placed(mesh: Mesh, part: Callable[[int], np.ndarray]) -> Array:
    """Lay parts of one shape end to end, each on its own device."""
    with jax.core.eval_context():
        parts = [jax.device_put(part(i), mesh.devices.flat[i]) for i in own_places(mesh)]
        shape = mesh.size * len(parts[0]), *parts[0].shape[1:]
        return jax.make_array_from_single_device_arrays(shape, in_parts(mesh), parts)


def copied(mesh: Mesh, values: Any) -> Array:
    """Give every device a copy of what every process has."""
    with jax.core.eval_context():
        values = np.asarray(values)
        return jax.make_array_from_callback(values.shape, in_full(mesh), lambda _: values)


def shared(mesh: Mesh, parts: Parts) -> list[np.ndarray]:
    """Tell every process the lists of 32-bit integers that the others have."""
    if len(parts) == mesh.size:
        return [parts[place] for place in range(mesh.size)]

    def gathered(part: Callable[[int], Any]) -> np.ndarray:
        pieces = placed(mesh, lambda place: np.asarray(part(place), np.int32)[None])
        with jax.core.eval_context():
            return np.asarray(jax.jit(lambda a: a, out_shardings=in_full(mesh))(pieces))

    lengths = gathered(lambda place: len(parts[place]))
    padded = gathered(lambda place: np.resize(parts[place], lengths.max() + 1))
    return [row[:length] for row, length in zip(padded, lengths, strict=True)]


def on_each(mesh: Mesh, function: Callable[..., Any], *arrays: Any) -> Any:
    """Run a function on each device's part of the arrays, and lay its results end to end."""
    spec = PartitionSpec(mesh.axis_names)
    return jax.shard_map(function, mesh=mesh, in_specs=spec, out_specs=spec, check_vma=False)(
        *arrays
    )
