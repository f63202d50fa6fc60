"""JAX's ``philox4x32`` generator, bit for bit, for programs that run on several devices.

JAX 0.10 and 0.11 cannot compile their own for them: they fail on ``lax.mulhi``.
The algorithm is that of Salmon et al. (2011), with ten rounds.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.random import define_prng_impl

_FACTORS, _KEY_STEPS = (0xD2511F53, 0xCD9E8D57), (0x9E3779B9, 0xBB67AE85)
_ZERO = np.uint32(0)


def _product(factor: int, x: Any) -> tuple[Array, Array]:
    """Give the high and the low word of a product, from products of half words."""
    (a, b), c, d = np.array(divmod(factor, 1 << 16), np.uint32), x >> 16, x & 0xFFFF
    middle = a * d + (b * d >> 16)
    return a * c + (middle >> 16) + (b * c + (middle & 0xFFFF) >> 16), np.uint32(factor) * x


def _round(_: Any, state: tuple[list[Array], Array]) -> tuple[list[Array], Array]:
    words, key = state
    first, second = map(_product, _FACTORS, words[::2], strict=True)
    words = [second[0] ^ words[1] ^ key[0], second[1], first[0] ^ words[3] ^ key[1], first[1]]
    return words, key + np.array(_KEY_STEPS, np.uint32)


def _hashed(key: Array, *counter: Any, unroll: bool = False) -> Any:
    """Unrolled rounds run faster, and take longer to compile."""
    state = list(jnp.broadcast_arrays(*counter)), key
    return jax.lax.fori_loop(0, 10, _round, state, unroll=unroll)[0]


def _counting(shape: tuple[int, ...]) -> Array:
    if math.prod(shape) > 2**32:
        raise ValueError(f"An array of shape {shape} is too large for dropout. Set its rate to 0.")
    return jnp.arange(math.prod(shape), dtype=np.uint32).reshape(shape)


def _derived(key: Array, numbers: Any) -> Array:
    return jnp.stack(_hashed(key, _ZERO, _ZERO, _ZERO, jnp.uint32(numbers))[:2], -1)


def _bits(key: Array, width: int, shape: tuple[int, ...]) -> Array:
    a, b, c, d = _hashed(key, _ZERO, _counting(shape), _ZERO, _ZERO, unroll=True)
    if width == 64:
        return a.astype(np.uint64) << 32 | b.astype(np.uint64)
    return (a ^ b ^ c ^ d).astype(f"uint{width}")


_PARTITIONABLE = define_prng_impl(
    key_shape=(2,),
    seed=lambda seed: jax.random.key_data(jax.random.key(seed, impl="philox4x32")),
    split=lambda key, shape: _derived(key, _counting(shape)),
    random_bits=_bits,
    fold_in=_derived,
    name="partitionable_philox4x32",
    tag="phx4p",
)


def partitionable(key: Any) -> Any:
    """Give a key that draws the same numbers, and compiles for a mesh."""
    if str(jax.random.key_impl(key)) != "philox4x32":
        return key
    return jax.random.wrap_key_data(jax.random.key_data(key), impl=_PARTITIONABLE)
