"""What merely moving a filter's arrays costs on this machine."""

import numba
import numpy as np


@numba.njit(parallel=True, fastmath=True)
def _stream(term, previous, entries, steps):
    sums = np.zeros(len(term), np.float32)
    for core in numba.prange(len(term)):
        a, b, matrix, total = term[core], previous[core], entries[core], np.float32(0)
        for _ in range(steps):
            for i in range(len(a)):
                b[i] = a[i] - b[i]
            for i in range(len(matrix)):
                total += matrix[i]
            a, b = b, a
        sums[core] = total
    return sums


def streaming(matrix, x, steps):
    """Each step reads the CSR arrays and two terms in order, and writes one; no core waits."""
    cores = numba.get_num_threads()
    sizes = x.size, x.size, 2 * matrix.nnz + len(x)
    arrays = [np.ones((cores, size // cores), np.float32) for size in sizes]
    return lambda: _stream(*arrays, steps)
