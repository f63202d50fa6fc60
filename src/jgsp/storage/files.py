"""``save`` and ``load``."""

import os
from typing import Any

import jax

from jgsp.io.atomic import PathLike, check_destination
from jgsp.storage import container
from jgsp.storage.records import Writer, rebuilt
lazy from jgsp.storage.models import restored


def save(path: PathLike, object: Any) -> None:
    """Write an object to one file, whole or not at all.

    Args:
        path: The file, by custom ``*.jgsp``.
        object: A graph, complex, operator, basis, built-in filter, kernel, posterior, GP
            estimator, array, pandas table, number or string; a Flax model or state, of which the
            variables are kept; or dictionaries, lists and tuples of these.

    Raises:
        TypeError: It holds a function, or an instance of another class. The message says where.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(
            f"save takes a path and then the object, not a {type(path).__name__} first."
        )
    check_destination(path)
    writer = Writer()
    description = writer.description(object)
    container.check_size(description, writer.tensors)
    try:  # Arithmetic on pytrees can make what no constructor would; find out now, not years on.
        with jax.core.eval_context():
            rebuilt(description, writer.tensors, narrow=True)
    except ValueError as error:
        raise ValueError(f"Cannot save this object, as it would not load again. {error}") from error
    container.write(path, description, writer.tensors)


def load(path: PathLike, *, into: Any = None, narrow: bool = False) -> Any:
    """Read what :func:`save` wrote, with this or any earlier release. No code in it can run.

    Args:
        path: The file.
        into: A Flax model, built like the saved one, to receive its variables and be returned.
            For models inside a dictionary or list, pass them in the same places of one. Without
            it, a model comes back as nested dictionaries of arrays.
        narrow: Round 64-bit JAX arrays to 32 bits if ``jax_enable_x64`` is off, where otherwise
            any loss of digits is an error.

    Raises:
        ValueError: The file is truncated, damaged, foreign or newer, or does not fit ``into``.
    """
    description, tensors = container.read(path)
    try:
        with jax.core.eval_context():
            loaded = rebuilt(description, tensors, narrow=narrow)
        if into is None:
            return loaded
        return restored(into, loaded)
    except ValueError as error:
        raise ValueError(f"Cannot load {path}. {error}") from error
    except MemoryError as error:
        raise MemoryError(f"Cannot load {path}. {error}") from error
