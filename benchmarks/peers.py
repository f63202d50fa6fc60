"""The same work without jgsp, written for speed: prescaled CSR, 32-bit indices, in place."""

import logging

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import laplacian

from benchmarks.optional import pygsp, torch


def doubled_shift(W, normalized=True, top=2.0, dtype=np.float32):
    """Give twice the Laplacian mapped from [0, top] to [-1, 1]."""
    matrix = 4 / top * laplacian(W.astype(float), normed=normalized) - 2 * sparse.eye_array(
        W.shape[0]
    )
    matrix = sparse.csr_array(matrix, dtype=dtype)
    matrix.eliminate_zeros()
    matrix.sort_indices()
    matrix.indices, matrix.indptr = np.int32(matrix.indices), np.int32(matrix.indptr)
    return matrix


def scipy_filter(matrix, coefficients, x):
    previous, term = x, matrix @ x
    term *= 0.5
    y, scratch = coefficients[0] * x + coefficients[1] * term, np.empty_like(x)
    for coefficient in coefficients[2:]:
        following = matrix @ term
        following -= previous
        previous, term = term, following
        y += np.multiply(term, coefficient, out=scratch)
    return y


def pygsp_graph(W, kind):
    logging.disable(logging.WARNING)
    graph = pygsp.graphs.Graph(W, lap_type=kind)
    graph.estimate_lmax("bounds")
    return graph


def pygsp_filter(graph, coefficients, x):
    return pygsp.filters.cheby_op(graph, np.r_[2 * coefficients[0], coefficients[1:]], x)


def to_torch(matrix):
    return torch.sparse_csr_tensor(matrix.indptr, matrix.indices, matrix.data, matrix.shape)


def _recur(matrix, term, previous, out=None):
    multiply_add = torch.addmv if term.ndim == 1 else torch.addmm
    return multiply_add(previous, matrix, term, beta=-1, out=out)


def _terms(matrix, x, count):
    """Yield the Chebyshev terms, in two buffers that are reused."""
    previous, term = x.clone(), (matrix @ x).mul_(0.5)
    yield from (previous, term)
    for _ in range(count - 2):
        previous, term = term, _recur(matrix, term, previous, out=previous)
        yield term


def torch_filter(matrix, coefficients, x):
    y = torch.zeros_like(x)
    for coefficient, term in zip(
        coefficients.tolist(), _terms(matrix, x, len(coefficients)), strict=True
    ):
        y.add_(term, alpha=coefficient)
    return y


def torch_gradients(matrix, coefficients, x):
    """Give ‖y‖² / 2 and its gradients in the coefficients and x, by a hand-written adjoint."""
    y = torch_filter(matrix, coefficients, x)
    by_x, by_coefficients = torch.zeros_like(x), []
    for coefficient, term in zip(
        coefficients.tolist(), _terms(matrix, y, len(coefficients)), strict=True
    ):
        by_x.add_(term, alpha=coefficient)
        by_coefficients.append(term.ravel() @ x.ravel())
    return y.ravel() @ y.ravel() / 2, torch.stack(by_coefficients), by_x


class TorchWeights:
    """The same loss on the combinatorial Laplacian, and its gradient in the weights, by hand."""

    def __init__(self, edges, size, top):
        (u, v), nodes = np.asarray(edges).T, np.arange(size)
        rows, columns = np.r_[u, v, nodes], np.r_[v, u, nodes]
        pattern = sparse.csr_array((np.arange(len(rows)), (rows, columns)), (size, size))
        self.pattern = [torch.from_numpy(np.int32(a)) for a in (pattern.indptr, pattern.indices)]
        self.order, self.back = (
            torch.from_numpy(a) for a in (pattern.data, np.argsort(pattern.data))
        )
        self.u, self.v, self.size, self.gain = (
            torch.tensor(u).long(),
            torch.tensor(v).long(),
            size,
            4 / top,
        )

    def __call__(self, w, coefficients, x):
        degrees = torch.zeros(self.size).index_add_(0, self.u, w).index_add_(0, self.v, w)
        values = torch.cat([-self.gain * w, -self.gain * w, self.gain * degrees - 2])[self.order]
        matrix = torch.sparse_csr_tensor(*self.pattern, values, (self.size, self.size))
        c, terms = coefficients.tolist(), [x, (matrix @ x).mul_(0.5)]
        y = c[0] * x + c[1] * terms[1]
        for coefficient in c[2:]:
            terms.append(_recur(matrix, terms[-1], terms[-2]))
            y.add_(terms[-1], alpha=coefficient)

        total = torch.sparse_csr_tensor(*self.pattern, torch.zeros_like(values), matrix.shape)
        later, adjoint, adjoints = torch.zeros_like(y), c[-1] * y, []
        for k in range(len(c) - 1, 0, -1):
            scale = 1 if k > 1 else 0.5
            if x.ndim == 1:  # One sampled product over all steps is faster than many thin ones.
                adjoints.insert(0, scale * adjoint)
            else:
                torch.sparse.sampled_addmm(total, adjoint, terms[k - 1].T, alpha=scale, out=total)
            if k > 1:
                later, adjoint = (
                    adjoint,
                    _recur(matrix, adjoint, later, out=later).add_(y, alpha=c[k - 1]),
                )
        if adjoints:
            total = torch.sparse.sampled_addmm(
                total, torch.stack(adjoints, 1), torch.stack(terms[:-1], 1).T
            )
        forward, backward, diagonal = total.values()[self.back].split([len(w), len(w), self.size])
        return y.ravel() @ y.ravel() / 2, self.gain * (
            diagonal[self.u] + diagonal[self.v] - forward - backward
        )
