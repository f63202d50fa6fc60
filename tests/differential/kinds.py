"""Every kind of operator and several responses, each beside its dense definition."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from scipy import linalg

import jgsp
from jgsp import filters, hodge
from tests import reference as ref
from tests.hodge import dense as cells


class Kind(NamedTuple):
    build: Callable  # Makes the operator of a structure, given a unit for its weights.
    dense: Callable  # Gives the matrix as a function of the weights, for a structure and a unit.
    spectrum: str = "positive"  # Or "real", or "complex".
    directed: bool = False
    signed: bool = False
    rank: int | None = None
    ignores_mean: bool = False
    traceable: bool = True
    is_dense: bool = False
    mass: Callable | None = None  # Of a structure and weights: what makes a skew matrix symmetric.


def _of_graph(build, dense, spectrum="positive", **facts):
    def matrix(graph, _):
        return lambda weights: dense(ref.weight_matrix(graph, *weights))

    return Kind(lambda graph, _: build(graph), matrix, spectrum, **facts)


def _dense_laplacian(W, kind="combinatorial", charge=0.25, normalized=False):
    """Leave out positive loops, which cancel: even float64 cannot add 1e-9 to 1e9."""
    plain = "combinatorial" if kind in ("symmetric", "random_walk") else kind
    L = ref.laplacian(W - np.diag(np.diag(W).clip(0)), plain, charge)
    degrees = (np.abs(W) + np.abs(W.T)).sum(1) / 2
    if kind == "random_walk":
        return ref.power(degrees, -1.0) @ L
    roots = ref.power(degrees, -0.5)
    return roots @ L @ roots if normalized or kind == "symmetric" else L


def _laplacian(kind, normalized=False, **facts):
    options = {"kind": kind, "normalized": normalized}
    dense = partial(_dense_laplacian, **options)
    return _of_graph(partial(jgsp.laplacian, **options), dense, **facts)


def _degrees(graph, weights):
    degrees = ref.weight_matrix(graph, *weights).sum(1)
    return np.where(degrees > 0, degrees, 1)


def _magnetic(normalized):
    """Phases are in proportion to the weights, so the charge must suit their unit."""

    def dense(graph, unit):
        return lambda w: _dense_laplacian(
            ref.weight_matrix(graph, *w), "magnetic", 0.25 / unit, normalized
        )

    def build(graph, unit):
        return jgsp.laplacian(graph, "magnetic", normalized=normalized, charge=0.25 / unit)

    return Kind(build, dense, directed=True)


def _adjacency(normalization=None, self_loops=False, directed=False):
    options = {"normalization": normalization, "self_loops": self_loops}
    pair = partial(jgsp.adjacency, **options), partial(ref.adjacency, **options)
    spectrum = "complex" if directed else "real"
    return _of_graph(*pair, spectrum, directed=directed, signed=normalization is None)


def _scattered(graph):
    zeros = jnp.zeros((graph.num_nodes,) * 2, graph.weights.dtype)
    return zeros.at[tuple(graph.edges.T)].add(graph.weights * graph.edge_mask)


def _dense(change, spectrum):
    def build(graph):
        return jgsp.as_operator(change(_scattered(graph)), hermitian=spectrum != "complex")

    return _of_graph(build, change, spectrum, directed=True, signed=True, is_dense=True)


def _sparse(change, spectrum, **facts):
    def build(graph):
        from scipy.sparse import csr_array

        return jgsp.as_operator(csr_array(change(ref.weight_matrix(graph))))

    return _of_graph(build, change, spectrum, traceable=False, **facts)


def _hodge(k, part="full", symmetric=False, **facts):
    def dense(complex_, _):
        B = cells.boundaries(complex_)

        def matrix(w):
            lower, upper = cells.laplacians(B, [*w, np.ones(0)], k)
            L = {"lower": lower, "upper": upper, "full": lower + upper}[part]
            return np.sqrt(w[k])[:, None] * L / np.sqrt(w[k]) if symmetric else L

        return matrix

    return Kind(
        lambda complex_, _: hodge.laplacian(complex_, k, part, symmetric=symmetric),
        dense,
        rank=k,
        mass=None if symmetric else lambda _, w: w[k],
        **facts,
    )


def _edge_degrees(B2, w):
    return np.maximum(np.abs(B2) @ w[2], w[1])


def _walk_on_edges(complex_, _):
    """Schaub et al.'s normalised Laplacian, with degrees that count weights."""
    _, B1, B2, _ = cells.boundaries(complex_)

    def matrix(w):
        edges = _edge_degrees(B2, w)
        nodes = 2 * np.abs(B1) @ edges
        lower = edges[:, None] * B1.T @ ref.power(nodes, -1.0) @ B1
        return lower + B2 * w[2] / 3 @ B2.T / edges

    return matrix


def _dirac(complex_, _):
    B = cells.boundaries(complex_)

    def matrix(w):
        lower = linalg.block_diag(B[0], B[1], B[2], B[3])
        roots = np.sqrt(np.concatenate(w))
        half = lower * roots / roots[:, None]
        return half + half.T

    return matrix


KINDS = {
    "combinatorial": _laplacian("combinatorial", ignores_mean=True),
    "symmetric": _laplacian("symmetric"),
    "random_walk": _laplacian("random_walk", ignores_mean=True, mass=_degrees),
    "signed": _laplacian("signed", signed=True),
    "signed_normalized": _laplacian("signed", True, signed=True),
    "magnetic": _magnetic(False),
    "magnetic_normalized": _magnetic(True),
    "directed": _laplacian("directed", spectrum="complex", directed=True),
    "adjacency": _adjacency(),
    "adjacency_gcn": _adjacency("symmetric", True),
    "adjacency_walk": _adjacency("random_walk")._replace(mass=_degrees),
    "arcs": _adjacency(directed=True),
    "arcs_symmetric": _adjacency("symmetric", directed=True),
    "arcs_walk": _adjacency("random_walk", True, directed=True),
    "dense_symmetric": _dense(lambda W: W + W.T, "real"),
    "dense_hermitian": _dense(lambda W: (1 + 1j) * W + (1 - 1j) * W.T, "real"),
    "dense_general": _dense(lambda W: W, "complex"),
    "sparse_laplacian": _sparse(ref.laplacian, "positive"),
    "sparse_symmetric": _sparse(lambda W: W, "real", signed=True),
    "sparse_general": _sparse(lambda W: W, "complex", directed=True, signed=True),
    "hodge_0": _hodge(0, ignores_mean=True),
    "hodge_1": _hodge(1),
    "hodge_1_symmetric": _hodge(1, symmetric=True),
    "hodge_1_lower": _hodge(1, "lower", True),
    "hodge_1_normalized": Kind(
        lambda complex_, _: hodge.laplacian(complex_, normalized=True),
        _walk_on_edges,
        rank=1,
        mass=lambda complex_, w: 1 / _edge_degrees(cells.boundaries(complex_)[2], w),
    ),
    "hodge_2": _hodge(2),
    "dirac": Kind(lambda c, _: hodge.dirac(c, symmetric=True), _dirac, "real", rank=1),
}


class Response(NamedTuple):
    """A response with a parameter ``t``, on operators whose norm is about ``unit``."""

    build: Callable
    dense: Callable  # The same of a matrix, which need not be diagonalisable.
    reach: dict[str, Any]  # For each kind of spectrum that it suits, the largest t * unit to try.


def _eye(M):
    return np.eye(len(M))


def _powers(t, unit):
    return (t * unit) ** np.arange(7)


RESPONSES = {
    "heat": Response(
        lambda t, _: filters.Heat(t),
        lambda t, _, M: linalg.expm(-t * M),
        {"positive": 3000, "real": 2},
    ),
    "tikhonov": Response(
        lambda t, _: filters.Tikhonov(t),
        lambda t, _, M: np.linalg.inv(_eye(M) + t * M),
        {"positive": 1000, "real": 0.3, "complex": 0.3},
    ),
    "function": Response(
        lambda t, _: lambda lam: jnp.exp(-((t * lam) ** 2)),
        lambda t, _, M: linalg.expm(-(t * M) @ (t * M)),
        {"positive": 30, "real": 10},
    ),
    "polynomial": Response(
        lambda t, unit: filters.Polynomial(
            jnp.stack([(t * unit) ** k for k in range(7)]), domain=(-2 * unit, 2 * unit)
        ),
        lambda t, unit, M: ref.chebyshev(_powers(t, unit), M, _eye(M), (-2 * unit, 2 * unit)),
        {"positive": 1.5, "real": 1.5, "complex": 1.5},
    ),
}
