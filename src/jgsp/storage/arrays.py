"""NumPy and JAX arrays, scalars and random keys."""

import re
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jgsp.storage.kinds import Kind, OnDevice, Tensor
from jgsp.storage.sequences import listed, unlisted

_NATIVE = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)")
"""The types that safetensors gives NumPy."""
_AS_BYTES = re.compile(
    r"complex(64|128)|bfloat16|float8_\w+|(datetime|timedelta)64(\[\w+\])?|[US]\d+"
)


def _described(array: Any) -> dict[str, Any]:
    array = np.asarray(array)
    dtype = array.dtype.str[1:] if array.dtype.kind in "US" else array.dtype.name
    if not (_NATIVE.fullmatch(dtype) or _AS_BYTES.fullmatch(dtype)):
        raise TypeError(f"Files hold no arrays of type {array.dtype}. Convert it with astype.")
    array = array.astype(dtype, order="C", copy=False)
    if _NATIVE.fullmatch(dtype):
        return {"data": Tensor(array)}
    return {"data": Tensor(array[..., None].view(np.uint8)), "dtype": dtype}


def _array(data: np.ndarray, dtype: str | None = None) -> np.ndarray:
    if not isinstance(data, np.ndarray):
        raise ValueError("An array's data are no tensor.")
    if dtype is None:
        return data
    if not _AS_BYTES.fullmatch(dtype) or data.shape[-1] != np.dtype(dtype).itemsize:
        raise ValueError(f"An array's bytes are not of type {dtype:.40}.")
    return data.view(dtype)[..., 0]


def _described_for_device(array: Any) -> dict[str, Any]:
    if isinstance(array, OnDevice):
        return _described(array.values)
    return _described(array) | ({"weak": True} if array.weak_type and not array.ndim else {})


def on_device(array: OnDevice, narrow: bool) -> jax.Array:
    """Make the JAX array, unless JAX would drop digits that it was not asked to."""
    values = array.values
    with np.errstate(over="ignore"):
        kept = values.astype(jax.dtypes.canonicalize_dtype(values.dtype), copy=False)
    if not (narrow or kept.dtype == values.dtype or np.array_equal(kept, values, equal_nan=True)):
        raise ValueError(
            f"It holds {values.dtype} values, which JAX would cut to {kept.dtype}. Keep them with "
            'jax.config.update("jax_enable_x64", True), or pass narrow=True.'
        )
    weak = jnp.asarray(kept.item()) if array.is_weak and not kept.ndim else None
    return weak if weak is not None and weak.dtype == kept.dtype else jax.device_put(kept)


def _is_key(array: Any) -> bool:
    return bool(jnp.issubdtype(array.dtype, jax.dtypes.prng_key))


def _objects(shape: tuple[int, ...], **fields: Any) -> np.ndarray:
    return np.fromiter(unlisted(**fields), object).reshape(shape)


KINDS = [
    Kind(
        "key",
        (jax.Array,),
        lambda key: {"data": jax.random.key_data(key), "generator": str(jax.random.key_impl(key))},
        lambda data, generator: jax.random.wrap_key_data(data, impl=generator),
        _is_key,
        inherits=True,
    ),
    Kind(
        "array",
        (jax.Array, OnDevice),
        _described_for_device,
        lambda weak=False, **fields: OnDevice(_array(**fields), bool(weak)),
        inherits=True,
    ),
    Kind(
        "numpy.objects",
        (np.ndarray,),
        lambda array: {"shape": array.shape, **listed(list(array.flat))},
        _objects,
        lambda array: array.dtype == object,
    ),
    Kind("numpy.array", (np.ndarray, np.memmap), _described, _array),
    Kind("numpy.scalar", (np.generic,), _described, lambda **f: _array(**f)[()], inherits=True),
]
