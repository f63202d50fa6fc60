"""One source of random numbers from any kind of seed."""

import jax
import numpy as np

from jgsp.engine.tracing import is_traced

Seed = int | np.random.Generator | jax.Array


def random_source(seed: Seed) -> np.random.Generator:
    """Give a NumPy generator: ``seed`` itself, or one that an integer or a JAX key decides."""
    if isinstance(seed, np.random.Generator):
        return seed
    if is_traced(seed):
        raise TypeError(
            "The seed decides the edges, so it cannot be traced. "
            "Pass an integer, or make the graph outside jit and vmap."
        )
    if isinstance(seed, jax.Array) and jax.dtypes.issubdtype(seed.dtype, jax.dtypes.prng_key):
        with jax.core.eval_context():
            words = np.asarray(jax.random.key_data(seed))
    else:
        words = np.asarray(seed)
    is_key = words.dtype == np.uint32 and words.shape in ((2,), (4,))
    is_whole = isinstance(seed, int) or (words.ndim == 0 and words.dtype.kind in "iu")
    if not (is_key or (is_whole and words >= 0)):
        raise ValueError(
            f"seed must be an integer from 0, a NumPy Generator or one JAX key, not {seed!r}. "
            "For a new graph at every call, pass np.random.default_rng()."
        )
    return np.random.default_rng(words.tolist())
