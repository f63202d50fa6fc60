"""Kernels on the nodes of a graph or the cells of a complex, made from responses."""

import copy
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp import hodge
from jgsp.engine.arrays import along_rows, as_inexact, check_memory, inner, quotient
from jgsp.engine.deferred import Deferred
from jgsp.engine.fit import sample_points
from jgsp.engine.tracing import is_traced, known, nan_unless, require
from jgsp.filters import apply
from jgsp.filters.approximation import interval_of
from jgsp.filters.response import as_response
from jgsp.filters.routes import operator_of
from jgsp.gp.covariances import Matern, Part, Through, root
from jgsp.gp.kernels import Kernel
from jgsp.graphs import Graph
from jgsp.graphs.checks import number
from jgsp.hodge.filters import PARTS
from jgsp.operators import Operator, as_operator, laplacian
from jgsp.operators.graph_operators import Kind
from jgsp.operators.measures import EXACT_LIMIT
from jgsp.spectral import Basis, fourier_basis
from jgsp.spectral.basis import single
from jgsp.spectral.exact import evaluation_points

MAX_ORDER = 8192
"""Enough for a Matérn length-scale of several hundred hops."""
PROBES = 32
"""The random signals that estimate the mean variance on a large domain."""
BATCH = 64
"""The impulses to filter at once for a diagonal."""

_MATERN = Matern()
_LEAVES = "response", "variance", "weights", "_domain", "_basis"
_SETTINGS = "kind", "normalized", "weight_spread"


@jax.tree_util.register_pytree_with_keys_class
class Spectral(Kernel):
    """The covariance ``response(L)``, scaled. Its inputs are the numbers of nodes or cells.

    Up to 2,048 of those, a fixed domain is decomposed once. Any other is only ever filtered on.
    With cell weights ``W``, under which ``L`` is self-adjoint, it is ``response(L) W⁻¹``.

    Args:
        response: Any JAX function of the eigenvalue that is never negative. Or a
            :class:`jgsp.hodge.Filter` of those, each of whose parts gains a variance.
        domain: A graph, a symmetric operator or matrix, or a full or partial basis. Or a complex
            or its basis; a plain response on a complex is one of the edges' Hodge Laplacian.
        variance: The mean over all nodes. With no basis and more than 2,048 of them, that mean
            is estimated from fixed random signals.
        kind: Which Laplacian of a graph.
        normalized: If false, ``variance`` simply multiplies the response.
        learn_weights: Make a graph's edge weights the hyper-parameter ``weights``.
        weight_spread: The deviation of their logarithms' normal prior about the graph's own.

    Examples:
        >>> import jgsp
        >>> print(np.round(Spectral(Matern(1.0, 2.0), jgsp.graphs.path(2))([0, 1]).tolist(), 3))
        [[1.    0.667]
         [0.667 1.   ]]
    """

    def __init__(
        self,
        response: Any,
        domain: Any,
        variance: Any = 1.0,
        *,
        kind: Kind = "combinatorial",
        normalized: bool = True,
        learn_weights: bool = False,
        weight_spread: float = 0.2,
    ) -> None:
        self.response, self.variance = _checked_response(response, domain), variance
        self.kind, self.normalized, self.weights = kind, bool(normalized), None
        self.weight_spread = number(weight_spread, "weight_spread", 1e-6)
        if isinstance(domain, Graph) and learn_weights:
            message = "Only positive weights can be learned. Drop the others, or make them small."
            self.weights = require((domain.weights > 0).all(), message, domain.weights)
        elif isinstance(domain, Graph):
            domain = laplacian(domain, kind)
        elif learn_weights or kind != "combinatorial":
            raise TypeError(f"kind and learn_weights need a Graph, not {type(domain).__name__}.")
        elif not isinstance(domain, hodge.Complex):
            domain = single(domain) if isinstance(domain, Basis) else as_operator(domain)
        self._domain: Any = domain
        self._basis: Deferred | None = None

        operator = self._operator
        if operator._matrix.is_complex or not (operator.hermitian or self._rank is not None):
            raise ValueError(
                "A covariance needs a real, symmetric operator. For a directed graph, use "
                'graph.undirected(); for the random-walk Laplacian, kind="symmetric"; and for a '
                "weighted complex, pass the complex itself or its hodge.fourier_basis."
            )
        # Eigenvectors have no derivatives at repeated eigenvalues, while filters do.
        if learn_weights or is_traced(operator):
            return
        if isinstance(domain, Basis):
            self._basis = Deferred.of(domain)
        elif operator.size <= EXACT_LIMIT and self._rank is None:
            self._basis = Deferred(fourier_basis, operator)
        elif operator.size <= EXACT_LIMIT:
            self._basis = Deferred(hodge.fourier_basis, domain, self._rank)

    @classmethod
    def from_complex(
        cls,
        complex: Any,
        gradient: Any = _MATERN,
        curl: Any = _MATERN,
        harmonic: Any = 1.0,
        **options: Any,
    ) -> Spectral:
        """Make the Hodge-compositional kernel of Yang et al. (2024), on edges or a basis's rank.

        Each part learns its own variance and parameters, and ``None`` rules a part out. The
        options are those of the class.
        """
        k = complex.k if isinstance(complex, hodge.HodgeBasis) else 1
        return cls(hodge.Filter(gradient, curl, harmonic, k=k), complex, **options)

    @property
    def _rank(self) -> int | None:
        if isinstance(self._domain, hodge.Complex):
            return self.response.k if isinstance(self.response, hodge.Filter) else 1
        return self._domain.k if isinstance(self._domain, hodge.HodgeBasis) else None

    @property
    def _is_oriented(self) -> bool:
        return bool(self._rank) or self._operator._matrix.is_factored  # As Hodge Laplacians are.

    @property
    def _operator(self) -> Operator:
        if isinstance(self._domain, Graph):
            return laplacian(self._domain.with_weights(self.weights), self.kind)
        if isinstance(self._domain, hodge.Complex):
            return hodge.laplacian(self._domain, self._rank or 0)
        return operator_of(self._domain)

    @property
    def _size(self) -> int:
        return self._domain.num_nodes if isinstance(self._domain, Graph) else self._operator.size

    @property
    def _scales(self) -> Array:
        """``W^(-1/2)`` as a column, which stands on both sides of a symmetric filter."""
        if self._rank is None:
            return jnp.ones((self._size, 1), self._dtype)
        return self._operator._matrix.unbalancing[: self._size, None]

    @property
    def _dtype(self) -> np.dtype:
        return jnp.result_type(self._operator.dtype, float)

    def _log_prior(self) -> Any:
        if self.weights is None:
            return 0.0
        return (
            -(jnp.log(self.weights / self._domain.weights) ** 2).sum() / self.weight_spread**2 / 2
        )

    def _with(self, **changes: Any) -> Spectral:
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed

    def _scaled(self, factor: Any) -> Spectral:
        return self._with(variance=as_inexact(self.variance) * factor)

    def _typical_variance(self, x: Any) -> Array:
        return as_inexact(self.variance) * (1 if self.normalized else _compiled_level(self))

    def _checked(self, x: Any) -> Array:
        unit = {0: "node", 1: "edge"}.get(self._rank or 0, "cell")
        if isinstance(x, dict | tuple):
            raise TypeError(f"Pass an array of {unit}s, or choose an entry with kernel.on(key).")
        x = jnp.asarray(x) if is_traced(x) else np.asarray(x)
        if x.ndim != 1 or (x.size and x.dtype.kind not in "iu"):
            raise TypeError(
                f"Inputs must be a row of integer {unit} numbers, not {x.dtype} of shape "
                f"{x.shape}. For a mask, use numpy.flatnonzero."
            )
        if not is_traced(x) and (outside := x[(x < 0) | (x >= self._size)]).size:
            raise ValueError(
                f"There is no {unit} {outside[0]}. They are numbered from 0 to {self._size - 1}."
            )
        self._check_gains()
        return x if is_traced(x) else jax.device_put(x.astype(np.int32))

    def _check_gains(self) -> None:
        """Name the fault now, since compiled code could only give NaN."""
        gains, variance = self._gains(), known(as_inexact(self.variance))
        if gains.ndim != 1 or jnp.iscomplexobj(gains):
            raise ValueError("A covariance needs one real response. For a bank, add up kernels.")
        if variance is not None and not (variance.ndim == 0 and 0 <= variance < np.inf):
            raise ValueError(f"variance must be one finite number from 0 up, not {variance}.")
        if (values := known(gains)) is None:
            return
        where = "on the spectrum" if self._has_spectrum else "between the operator's bounds"
        if not np.isfinite(values).all() or values.min() < 0:
            raise ValueError(
                f"The response is negative or not finite {where}, so it gives no covariance. "
                'Square or shift it; RandomWalk needs kind="symmetric", and Matern a Laplacian.'
            )
        if not values.any():
            raise ValueError(f"The response is zero everywhere {where}. Shorten its length-scale.")
        is_cut = isinstance(self._domain, Basis) and known(self._domain.cuts_eigenspace)
        if is_cut and values[-1] > 1e-5 * values.max():
            raise ValueError(
                "This basis cuts through its last eigenspace, so the kernel would depend on an "
                "arbitrary choice of vectors. Choose another k."
            )

    @property
    def _has_spectrum(self) -> bool:
        return self._basis is not None or isinstance(self._domain, Basis)

    def _gains(self) -> Array:
        """Give the response at the eigenvalues or, if they are unknown, wherever they may lie."""
        response = self.response
        if self._has_spectrum:
            basis = self._domain if self._basis is None else self._basis.value
            if isinstance(response, hodge.Filter):
                response, basis = response._on(basis)
            return response(evaluation_points(basis))
        points = sample_points(interval_of(self._operator, self._dtype), 256)
        if not isinstance(response, hodge.Filter):
            return response(points)
        parts = response._given.items()
        return jnp.concatenate([part((name != "harmonic") * points) for name, part in parts])

    def _filter(self, function: Callable[..., Array], x: Array, *given: Any, **options: Any) -> Any:
        """Apply the symmetric filter whose gains are ``function(response(λ), *given)``."""
        response, target, scales = self.response, self._domain, self._scales
        if isinstance(response, hodge.Filter):
            parts = (as_response(getattr(response, name) or 0) for name in PARTS)
            response = hodge.Filter(*(Through(p, given, function) for p in parts), k=response.k)
        else:
            response = Through(response, given, function)
            target = target if isinstance(target, Basis) else self._operator
        y = apply(response, target, scales * x, max_order=MAX_ORDER, **options)
        return y / along_rows(scales, y)

    def _features(self, x: Array) -> Array:
        """Give columns whose products are covariances, which thus stay semi-definite."""
        if self._basis is not None:
            features = root(self._gains())[:, None] * self._basis.value.eigenvectors[x].T
        else:
            what = f"Filtering {len(x):,} impulses on {self._size:,} nodes"
            remedy = "Use fewer examples, inducing points, or a partial basis."
            check_memory(32 * self._size * len(x), what, remedy)
            impulses = jnp.arange(self._size)[:, None] == x[None]
            features = self._filter(root, self._scales * impulses)
        return nan_unless(self._holds(x), features)

    def _holds(self, x: Array) -> Array:
        return ((x >= 0) & (x < self._size)).all()

    def _level(self, **options: Any) -> Array:
        """Give the mean of the diagonal before scaling."""
        size, live = self._size, self._operator._matrix.live[: self._size, None]
        if self._basis is not None:
            lengths = (self._basis.value.eigenvectors**2).sum(0)
            return (self._gains() * lengths).sum() / live.sum()
        if isinstance(self._domain, Basis):
            probes = lax.stop_gradient(self._domain.eigenvectors / self._scales)
        elif size <= EXACT_LIMIT:
            probes = jnp.eye(size, dtype=self._dtype)
        else:
            signs = np.random.default_rng(0).integers(2, size=(size, PROBES), dtype=bool)
            probes = jnp.where(signs, 1, -1).astype(self._dtype) / PROBES**0.5
        filtered = self._scales * self._filter(root, live * probes, **options)
        return (filtered**2).sum() / live.sum()

    def _factor(self) -> Array:
        variance = as_inexact(self.variance)
        return quotient(variance, self._level()) if self.normalized else variance

    def _matrix(self, pairs: Any) -> Array:
        x, y = pairs
        if y is not None and len(y) < len(x):
            return self._matrix((y, x)).T
        features = self._features(x)
        if y is None or self._basis is not None:
            return self._factor() * inner(features, features if y is None else self._features(y))
        columns = self._scales * self._filter(root, features)
        return self._factor() * nan_unless(self._holds(y), columns[y].T)

    def _diagonal(self, x: Array) -> Array:
        def squares(x: Array) -> Array:
            return (self._features(x) ** 2).sum(0)

        if self._basis is not None or len(x) <= BATCH:
            return self._factor() * squares(x)
        batches = jnp.pad(x, (0, -len(x) % BATCH)).reshape(-1, BATCH)
        return self._factor() * lax.map(jax.checkpoint(squares), batches).ravel()[: len(x)]

    def tree_flatten_with_keys(self) -> tuple[Any, Any]:
        leaves = [(jax.tree_util.GetAttrKey(name), getattr(self, name)) for name in _LEAVES]
        return leaves, tuple(getattr(self, name) for name in _SETTINGS)

    @classmethod
    def tree_unflatten(cls, settings: Any, leaves: Any) -> Spectral:
        self = object.__new__(cls)
        vars(self).update(zip(_LEAVES + _SETTINGS, [*leaves, *settings], strict=True))
        return self

    def __repr__(self) -> str:
        return f"Spectral({self.response!r}, {self._domain!r}, variance={self.variance!r})"


_compiled_level = jax.jit(Spectral._level)


def _checked_response(response: Any, domain: Any) -> Any:
    if isinstance(response, Graph | Operator | Basis | hodge.Complex | Kernel):
        raise TypeError(f"Expected Spectral(response, domain), but got {response!r} first.")
    if not isinstance(response, hodge.Filter):
        return as_response(response)
    if not isinstance(domain, hodge.Complex | hodge.HodgeBasis) or response.separate:
        raise TypeError(
            "A hodge.Filter must add up its parts, and needs a complex or its hodge.fourier_basis."
        )
    parts = (getattr(response, name) for name in PARTS)
    parts = (part if isinstance(part, Part | None) else Part(part) for part in parts)
    return hodge.Filter(*parts, k=response.k)
