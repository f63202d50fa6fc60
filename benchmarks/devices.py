"""Putting the peers on JAX's device, and waiting for them there."""

import jax
import numpy as np
from scipy import sparse

from benchmarks import peers
from benchmarks.optional import optional, torch

ON_GPU = jax.default_backend() == "gpu"
DEVICE = "cuda" if ON_GPU else "cpu"
CHECKED_ROWS = 100_000

cupy = optional("cupy") if ON_GPU else None
has_torch = bool(torch) and (not ON_GPU or torch.cuda.is_available())
has_pyg = has_torch and bool(optional("torch_geometric"))


class Answer:
    """An array that stays on its device until it is checked; then evenly spaced rows are read."""

    def __init__(self, array, to_host):
        self.array, self.to_host = array, to_host

    def __array__(self, dtype=None, copy=None):
        rows = self.array[:: 1 + len(self.array) // CHECKED_ROWS]
        return np.asarray(self.to_host(rows), dtype)


def in_jax(run):
    """Make a contestant of a function that gives one array, as do ``in_torch`` and ``in_cupy``."""
    return lambda: Answer(jax.block_until_ready(run()), np.asarray)


def wait_for_torch():
    if ON_GPU:
        torch.cuda.synchronize()


def in_torch(run):
    def finished():
        result = run()
        wait_for_torch()
        return Answer(result, lambda rows: rows.detach().cpu().numpy())

    return finished


def in_cupy(run):
    def finished():
        result = run()
        cupy.cuda.Device().synchronize()
        return Answer(result, cupy.asnumpy)

    return finished


def release_memory():
    """Each library keeps what it has freed, where the others cannot use it."""
    if ON_GPU and has_torch:
        torch.cuda.empty_cache()
    if cupy:
        cupy.get_default_memory_pool().free_all_blocks()


def torch_filter(matrix, coefficients, x):
    matrix, x = peers.to_torch(matrix).to(DEVICE), torch.from_numpy(x).to(DEVICE)
    return in_torch(lambda: peers.torch_filter(matrix, coefficients, x))


def cupy_filter(matrix, coefficients, x):
    """Take each step in place, in one call of cuSPARSE. CuPy gives it column-major arrays only."""
    from cupyx import cusparse
    from cupyx.scipy.sparse import csr_matrix

    matrix, x = csr_matrix(sparse.csr_matrix(matrix)), cupy.asfortranarray(cupy.asarray(x))
    matrix.sum_duplicates()
    multiply_add = cusparse.spmv if x.ndim == 1 else cusparse.spmm
    add = cupy.ElementwiseKernel("float32 c, float32 term", "float32 y", "y += c * term", "add_to")

    def run():
        previous, term = x.copy(order="F"), multiply_add(matrix, x, alpha=0.5)
        y = x.T * float(coefficients[0])  # Transposed, they are read in the order of memory.
        add(coefficients[1], term.T, y)
        for coefficient in coefficients[2:]:
            previous, term = term, multiply_add(matrix, term, previous, beta=-1)
            add(coefficient, term.T, y)
        return y.T

    return in_cupy(run)
