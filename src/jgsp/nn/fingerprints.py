"""Recognising a model, data or settings again in another process, on other devices."""

import dataclasses
import hashlib
from collections.abc import Iterator, Mapping
from enum import Enum
from functools import partial
from numbers import Number
from types import CodeType, FunctionType, MethodType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from jgsp.engine.arrays import inner, widened
from jgsp.engine.deferred import Deferred
from jgsp.graphs import Graph
from jgsp.graphs.convert import as_csr
from jgsp.nn.features import is_sparse
from jgsp.nn.parallel import on_host
from jgsp.operators import Operator

Fingerprint = list[Any]
"""A digest, and then some numbers for each operator, whose layout depends on its devices."""

_PLAIN = Number | str | bytes | Enum | np.dtype | range | None
_ROUNDING = 1e-5


def fingerprint(value: Any) -> Fingerprint:
    digest, sketches = hashlib.sha256(), []
    for part in _parts(value, ()):
        if isinstance(part, Operator):
            sketches.append(on_host(_sketch(part)).tolist())
        elif isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(part.tobytes())
        else:
            digest.update(f"{part!r},".encode())
    return [digest.hexdigest(), *sketches]


def is_same(first: Fingerprint, second: Fingerprint) -> bool:
    return first[0] == second[0] and all(
        np.abs(np.subtract(a, b)).max() <= _ROUNDING * np.abs(a).max()
        for a, b in zip(first[1:], second[1:], strict=True)
    )


@jax.jit
def _sketch(operator: Operator) -> Array:
    """Give the operator's products between a few random signals."""
    x = jax.random.normal(jax.random.key(0), (operator.size, 4), jnp.float32)
    products = inner(x, widened(operator @ x))
    return jnp.stack([products.real, products.imag])


def _parts(value: Any, within: tuple[int, ...]) -> Iterator[Any]:
    """Go through the plain values, arrays and operators that something is made of."""
    if isinstance(value, np.generic) and isinstance(value.item(), _PLAIN):
        yield value.item()
    elif isinstance(value, _PLAIN):
        yield value
    elif isinstance(value, Operator):
        yield from (value.size, value)
    elif isinstance(value, Array | np.ndarray) and value.dtype != np.dtype(object):
        yield on_host(value)
    elif id(value) not in within:
        contents = list(_contents(value))
        yield len(contents)
        for part in contents:
            yield from _parts(part, (*within, id(value)))


def _contents(value: Any) -> Any:
    if isinstance(value, type):
        return [value.__name__]
    if isinstance(value, Graph):
        arrays = value.edges, value.weights, value.types, value.coordinates
        return *arrays, value.num_nodes, value.directed, value._members
    if isinstance(value, Deferred):
        return [value.value]
    if isinstance(value, nnx.Variable):
        return [type(value), jax.tree.map(jnp.shape, jax.tree.leaves(value))]
    if isinstance(value, nnx.Pytree):
        own = {name: part for name, part in vars(value).items() if "_pytree__" not in str(name)}
        return type(value), own, _users_methods(type(value))
    if isinstance(value, Mapping):
        return sorted(value.items(), key=lambda item: str(item[0]))
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, list | tuple | np.ndarray):
        return value
    if dataclasses.is_dataclass(value):
        return type(value), *(getattr(value, field.name) for field in dataclasses.fields(value))
    if is_sparse(value):
        csr = as_csr(value, square=False)
        return csr.shape, csr.indptr, csr.indices, csr.data
    if hasattr(type(value), "__array__"):
        return [np.asarray(value)]
    return _code(value) if callable(value) or isinstance(value, CodeType) else [type(value)]


def _users_methods(kind: type) -> dict[str, Any]:
    """The libraries' own are left out, so that checkpoints outlive their upgrades."""
    return {
        f"{base.__name__}.{name}": method
        for base in kind.__mro__
        for name, method in vars(base).items()
        if isinstance(method, FunctionType) and (name == "__call__" or not name.startswith("__"))
        if method.__module__.partition(".")[0] not in ("flax", "jgsp", "typing")
    }


def _code(function: Any) -> Any:
    """Give what a function does and the values that it has captured, such as a learning rate."""
    if isinstance(function, CodeType):
        return function.co_code, function.co_consts, function.co_names
    if isinstance(function, partial):
        return function.func, function.args, function.keywords
    if isinstance(function, MethodType):
        return function.__func__, function.__self__
    if isinstance(function, FunctionType):
        code, cells = function.__code__, function.__closure__ or ()
        named = [function.__globals__.get(name) for name in code.co_names]
        constants = [value for value in named if isinstance(value, Number | Array | np.ndarray)]
        return code, function.__defaults__, function.__kwdefaults__, constants, *map(_held, cells)
    if hasattr(function, "__wrapped__"):
        return [function.__wrapped__]
    return [
        getattr(function, "__name__", None) or (type(function), getattr(function, "__dict__", 0))
    ]


def _held(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # The variable was never set.
        return None
