"""Layers that filter each channel on its own, and leave mixing them to the layers around."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.arguments import count
from jgsp.engine.arrays import matmul, working_dtype
from jgsp.engine.families import three_term_to_chebyshev
from jgsp.engine.fusion import stored
from jgsp.engine.series import product
from jgsp.filters import Polynomial, apply
from jgsp.graphs import Graph
from jgsp.nn.features import as_features, constant, dense, like
from jgsp.nn.operators import Domain, SpectralLayer, checked_top, fitted, propagation
from jgsp.operators import Operator


class APPNP(SpectralLayer):
    """``order`` steps of ``z ← (1 - alpha) Â z + alpha x`` (Gasteiger et al. 2019).

    ``Â`` is that of :class:`GCNConv`. There is nothing to train.
    """

    def __init__(self, order: int = 10, alpha: float = 0.1) -> None:
        if not 0 <= alpha <= 1:
            raise ValueError(f"alpha must lie between 0 and 1, not {alpha}.")
        self.order, self.alpha = count(order, "order"), float(alpha)

    def __call__(self, graph: Any, x: Any) -> Array:
        operator = self._any_operator(graph)
        return apply(self.response(), operator, dense(as_features(x, operator.size, None)))

    def response(self, graph: Any = None) -> Polynomial:
        """Give the filter, in the eigenvalues of :meth:`operator`."""
        return Polynomial(self._page_rank, "monomial")

    @property
    def _page_rank(self) -> np.ndarray:
        decay = (1 - self.alpha) ** np.arange(self.order + 1)
        return np.r_[self.alpha * decay[:-1], decay[-1]]

    def _operator(self, graph: Graph) -> Operator:
        return propagation(graph, self_loops=True)


class GPRGNN(APPNP):
    """``Σₖ coefficients[k] Âᵏ x``, which starts as :class:`APPNP` (Chien et al. 2021)."""

    def __init__(self, order: int = 10, alpha: float = 0.1) -> None:
        super().__init__(order, alpha)
        self.coefficients = constant(self._page_rank)

    def response(self, graph: Any = None) -> Polynomial:
        """Give the filter, in the eigenvalues of :meth:`operator`."""
        return Polynomial(self.coefficients[...], "monomial")


class _OnDomain(SpectralLayer):
    """A polynomial that is laid over the spectrum; one for all channels, or one for each."""

    _usual: Domain = 0.0, 2.0
    features: int | None = None

    def __call__(self, graph: Any, x: Any) -> Array:
        operator, domain = fitted(self.operator(graph), self.lambda_max)
        x, polynomial = dense(as_features(x, operator.size, self.features)), self._on(domain)
        if self.features is None:
            return apply(polynomial, operator, x)
        return jax.vmap(lambda own, column: apply(own, operator, column), 1, 1)(polynomial, x)

    def response(self, graph: Any = None) -> Polynomial:
        """Give the filter, or the bank of one a channel, in the eigenvalues of :meth:`operator`."""
        return self._on(self._domain(graph, self._usual))

    def _on(self, domain: Domain) -> Polynomial:
        raise NotImplementedError


class BernNet(_OnDomain):
    """A Bernstein polynomial with coefficients ``relu(heights)`` (He et al. 2021).

    A graph stands for its symmetric Laplacian. See :class:`PolynomialConv` for ``lambda_max``.
    """

    def __init__(self, order: int = 10, *, lambda_max: float | None = None) -> None:
        self.heights = constant(np.ones(count(order, "order") + 1))
        self.lambda_max = checked_top(lambda_max)

    def _on(self, domain: Domain) -> Polynomial:
        return Polynomial(jax.nn.relu(self.heights[...]), "bernstein", domain=domain)


class ChebNetII(BernNet):
    """The polynomial through ``relu(heights)`` at the rising Chebyshev nodes (He, Wei, Wen 2022).

    Examples:
        >>> print(ChebNetII(order=4).response()([0.0, 2.0]).round(4))
        [1. 1.]
    """

    def _on(self, domain: Domain) -> Polynomial:
        k = np.arange(self.heights.shape[0])
        cosines = np.cos(np.pi * np.outer(k, k[::-1] + 0.5) / len(k))
        change = np.where(k[:, None], 2, 1) / len(k) * cosines
        heights = jax.nn.relu(self.heights[...])
        return Polynomial(matmul(jnp.asarray(change, heights.dtype), heights), domain=domain)


class JacobiConv(_OnDomain):
    """``Σₖ coefficients[k, c] γ₁ … γₖ Pₖ(Ā)`` for each channel ``c`` (Wang, Zhang 2022).

    ``Pₖ`` are Jacobi's polynomials with parameters ``alpha`` and ``beta``, ``Ā`` is the normalised
    adjacency matrix, and ``γ = gain tanh(ratios)``.
    """

    _usual = -1.0, 1.0

    def __init__(
        self,
        features: int,
        order: int = 10,
        *,
        alpha: float = 1.0,
        beta: float = 1.0,
        gain: float = 1.0,
        lambda_max: float | None = None,
    ) -> None:
        if not gain > 0:
            raise ValueError(f"gain must be positive, not {gain}.")
        self.features, self.lambda_max = count(features, "features", 1), checked_top(lambda_max)
        self.alpha, self.beta, self.gain = float(alpha), float(beta), float(gain)
        self.coefficients = constant(np.ones((count(order, "order") + 1, features)))
        self.ratios = constant(np.full(order, min(1 / gain, 1)))

    def _on(self, domain: Domain) -> Polynomial:
        factors = jnp.pad(self.gain * jnp.tanh(self.ratios[...]), (1, 0), constant_values=1)
        scaled = jnp.cumprod(factors)[:, None] * self.coefficients[...]
        return Polynomial(scaled, "jacobi", domain=domain, alpha=self.alpha, beta=self.beta)

    def _operator(self, graph: Graph) -> Operator:
        return propagation(graph, self_loops=False)


def _orthonormal(coefficients: Array, centres: Array, norms: Array, domain: Domain) -> Polynomial:
    """Sum ``v₀ = 1 / norms[0]`` and ``norms[k+1] vₖ₊₁ = (z - centres[k]) vₖ - norms[k] vₖ₋₁``."""
    inverse = jnp.where(norms > 0, 1 / jnp.where(norms > 0, norms, 1), 0)
    steps = inverse[1:], -centres * inverse[1:], norms[:-1] * inverse[1:]
    return Polynomial(three_term_to_chebyshev(coefficients * inverse[:1], *steps), domain=domain)


def _starting_as_identity(order: int, features: int) -> Any:
    return constant(np.eye(count(order, "order") + 1, 1).repeat(count(features, "features", 1), 1))


class Favard(_OnDomain):
    """For each channel, a polynomial in an orthonormal family that is learned too (Guo, Wei 2023).

    The family is ``v₀ = x / norms[0]``, ``norms[k+1] vₖ₊₁ = (Â - centres[k]) vₖ - norms[k] vₖ₋₁``,
    with ``Â`` as in :class:`GCNConv` and norms of at least 0.01.
    """

    _usual = -1.0, 1.0

    def __init__(self, features: int, order: int = 10, *, lambda_max: float | None = None) -> None:
        self.coefficients = _starting_as_identity(order, features)
        self.centres = constant(np.zeros((order, features)))
        self.norms = constant(np.ones((order + 1, features)))
        self.features, self.lambda_max = features, checked_top(lambda_max)

    def _on(self, domain: Domain) -> Polynomial:
        norms = jnp.maximum(self.norms[...], 0.01)
        return _orthonormal(self.coefficients[...], self.centres[...], norms, domain)

    def _operator(self, graph: Graph) -> Operator:
        return propagation(graph, self_loops=True)


class OptBasis(SpectralLayer):
    """For each channel, ``Σₖ coefficients[k] vₖ`` over its own Lanczos vectors (Guo, Wei 2023).

    They start from the normalised channel, with ``Â`` as in :class:`GCNConv`. Where a small or
    symmetric graph has no further direction, the remaining vectors are zero.
    """

    def __init__(self, features: int, order: int = 10) -> None:
        self.coefficients = _starting_as_identity(order, features)

    def __call__(self, graph: Any, x: Any) -> Array:
        return self._run(self.operator(graph), x)[0]

    def response(self, graph: Any, x: Any) -> Polynomial:
        """Give the bank of one filter a channel that the layer amounts to on these features."""
        operator = self.operator(graph)
        operator._refuse_union("One response")
        low, high = self._domain(operator, (-1.0, 1.0))
        _, centres, norms = self._run(operator, x)
        radius = (high - low) / 2
        centres, norms = (centres[:, 0] - low) / radius - 1, norms[:, 0].at[1:].divide(radius)
        return _orthonormal(self.coefficients[...], centres, norms, (low, high))

    def _run(self, operator: Operator, x: Any) -> tuple[Array, Array, Array]:
        if not operator.hermitian or operator._matrix.is_complex:
            raise ValueError("OptBasis needs a real symmetric operator. Use graph.undirected().")
        x = dense(as_features(x, operator.size, self.coefficients.shape[1]))
        start = jnp.where(operator._matrix.live[: len(x), None], x, 0).astype(
            working_dtype(x.dtype)
        )
        vectors, centres, norms = _lanczos(operator, start, self.coefficients.shape[0] - 1)
        y = (like(start, self.coefficients)[:, None] * vectors).sum(0)
        return y.astype(x.dtype), centres, norms

    def _operator(self, graph: Graph) -> Operator:
        return propagation(graph, self_loops=True)


@partial(jax.jit, static_argnames="order")
def _lanczos(operator: Operator, x: Array, order: int) -> tuple[Array, Array, Array]:
    """Give each channel's orthonormal Krylov vectors, and the recurrence that they obey.

    Small graphs run out of directions, and then a three-term recurrence would go on with its own
    rounding errors. So each vector is held against all before it, twice.
    """
    blocks, size, rounding = operator._parts, len(x), 10 * jnp.finfo(x.dtype).eps

    def products(vectors: tuple[Array, ...], other: Array) -> Array:
        return jnp.concatenate([vector * other for vector in vectors], 1)

    @jax.checkpoint
    def step(*vectors: Array) -> tuple[Array, Array, Array]:
        rest = image = product(operator._matrix, vectors[-1])
        for _ in range(2):
            overlaps = blocks.spread(blocks.sum(stored(partial(products, vectors, rest))), size)
            rest -= sum(
                map(jnp.multiply, jnp.split(overlaps, len(vectors), 1), vectors, strict=True)
            )
        is_new = blocks.dot(rest, rest) > rounding * blocks.dot(image, image)
        following, norm = blocks.normalised(jnp.where(blocks.spread(is_new, size), rest, 0))
        return following, norm, blocks.dot(vectors[-1], image)

    first, norm = blocks.normalised(x)
    rows = [(first, norm, jnp.zeros_like(norm))]
    for _ in range(order):
        rows.append(step(*(row[0] for row in rows)))
    vectors, norms, centres = map(jnp.stack, zip(*rows, strict=True))
    return vectors, centres[1:], norms
