"""Where to measure a signal that lies in the span of a basis."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine import arguments
from jgsp.engine.arrays import as_key, inner, matmul
from jgsp.engine.padding import SMALL, bucket, in_numpy_if_small, resize
from jgsp.engine.tracing import array_module, is_traced, known
from jgsp.signal.inputs import live_nodes
from jgsp.spectral.basis import Basis, single

TIE = 1e-4
"""Scores this close count as equal, so that rounding does not choose between like nodes."""


def orthonormal(basis: Basis, action: str) -> Array:
    """Give such columns for a basis' span, padded so that small graphs share their compilation."""
    single(basis).operator._refuse_union(action)
    vectors = basis.eigenvectors
    if len(vectors) <= SMALL and not is_traced(vectors):
        vectors = resize(vectors, bucket(len(vectors)))
    return vectors if basis.dual is None else _orthonormalised(vectors, basis.mask)


@jax.jit
def _orthonormalised(vectors: Array, mask: Array) -> Array:
    extended = jnp.concatenate([vectors, jnp.diag(~mask).astype(vectors.dtype)])
    return jnp.linalg.qr(extended)[0][: len(vectors)] * mask[None]


def _squares(rows: Array) -> Array:
    return (rows * rows.conj()).real.sum(-1)


def coherence(basis: Basis) -> Array:
    """Give the largest magnitude in any eigenvector: from ``1 / √N``, spread evenly, up to 1.

    By its definition it depends on the choice of vectors inside a repeated eigenvalue, which
    :func:`sampling_probabilities` does not. A union gives one value a member.

    Examples:
        >>> import jgsp
        >>> round(float(coherence(jgsp.fourier_basis(jgsp.laplacian(jgsp.graphs.path(2))))), 4)
        0.7071
    """
    (vectors,), members = in_numpy_if_small(single(basis).eigenvectors), basis.operator._members
    peaks = jax.device_put(abs(vectors).max(1, initial=0))
    return peaks.max(initial=0) if members is None else members.max(peaks)


def sampling_probabilities(basis: Basis) -> Array:
    """Give each node's share of the energy of the basis' span: ``‖U[i]‖² / k`` if orthonormal.

    Drawing nodes by these odds needs the fewest samples (Puy et al. 2018).
    """
    shares = _shares(orthonormal(basis, "One distribution"), basis.mask)
    return resize(shares, len(basis.eigenvectors))


@jax.jit
def _shares(vectors: Array, mask: Array) -> Array:
    return _squares(vectors) / mask.sum().astype(vectors.real.dtype)


def _checked(basis: Basis, count: Any, rows: int) -> tuple[int, Array]:
    """Give the number of sensors, and which of so many rows may hold one."""
    count, live, mask = arguments.count(count, "count", 1), live_nodes(basis.operator), basis.mask
    most = len(live) if array_module(live) is jnp else int(live.sum())
    if count > most:
        raise ValueError(f"count may be at most the number of nodes, {most:,}, but is {count:,}.")
    if (pairs := known(mask)) is not None:
        check_enough(count, int(pairs.sum()))
    return count, resize(live, rows)


def check_enough(samples: int, bandwidth: int) -> None:
    """Refuse fewer samples than unknowns."""
    if samples < bandwidth:
        raise ValueError(
            f"{samples:,} samples are too few for a bandwidth of {bandwidth:,}. Take at least that "
            f"many, or keep fewer frequencies with jgsp.fourier_basis(L, k)."
        )


def greedy_sensors(basis: Basis, count: int) -> Array:
    """Choose nodes one by one, each where those before it say least about the signal.

    Each step maximises the volume of the sampled rows of the basis, which shrinks the confidence
    region of :func:`reconstruct_bandlimited` most. The first ``k`` always determine the signal.
    Ties go to the lower node, and the choice depends only on the span of the basis.

    Args:
        basis: The ``k`` frequencies that signals have, from ``jgsp.fourier_basis(L, k)``.
        count: At least ``k``.

    Returns:
        Distinct nodes in the order of choice; -1 once a padded graph has none left.

    Examples:
        >>> import jgsp
        >>> greedy_sensors(jgsp.fourier_basis(jgsp.laplacian(jgsp.graphs.path(9)), 3), 3).tolist()
        [0, 8, 4]
    """
    vectors = lax.stop_gradient(orthonormal(basis, "Choosing sensors"))
    count, live = _checked(basis, count, len(vectors))
    return resize(_greedy(vectors, basis.mask, live, count, bucket(count)), count)


@partial(jax.jit, static_argnames="room")
def _greedy(vectors: Array, mask: Array, live: Array, count: Any, room: int) -> Array:
    """Keep each row's square in a metric: what the chosen leave unseen, then their covariance."""

    def choose(noise: int, step: Array, state: Any) -> Any:
        chosen, scores, metric = state
        best = scores.max()
        node = jnp.argmax(scores >= best - TIE * jnp.abs(best)).astype(jnp.int32)
        image = matmul(metric, vectors[node].conj())
        image /= jnp.sqrt(noise + matmul(vectors[node], image).real)
        scores -= jnp.abs(matmul(vectors, image)) ** 2
        chosen = chosen.at[step].set(jnp.where(best > -jnp.inf, node, -1))
        return chosen, scores.at[node].set(-jnp.inf), metric - jnp.outer(image, image.conj())

    rank, identity = jnp.minimum(mask.sum(), count), jnp.eye(len(mask), dtype=vectors.dtype)
    start = jnp.full(room, -1, jnp.int32), jnp.where(live, _squares(vectors), -jnp.inf), identity
    chosen, scores, _ = lax.fori_loop(0, rank, partial(choose, 0), start)

    def beyond_the_rank() -> Array:
        rows = jnp.where(chosen[:, None] >= 0, vectors[chosen], 0)
        covariance = jnp.linalg.inv(inner(rows, rows) + identity * ~mask[None])
        variances = (matmul(vectors, covariance) * vectors.conj()).real.sum(1)
        start = chosen, jnp.where(scores > -jnp.inf, variances, -jnp.inf), covariance
        return lax.fori_loop(rank, count, partial(choose, 1), start)[0]

    return lax.cond(count > rank, beyond_the_rank, lambda: chosen)


def random_sensors(basis: Basis, count: int, *, key: Any) -> Array:
    """Draw distinct nodes one after another by their :func:`sampling_probabilities`.

    About ``k log k`` of them determine a signal of ``k`` frequencies; ``k`` alone seldom do so
    well. ``key`` is a JAX random key or an integer. The rest is as for :func:`greedy_sensors`.
    """
    vectors = orthonormal(basis, "Choosing sensors")
    count, live = _checked(basis, count, len(vectors))
    return resize(_drawn(vectors, live, as_key(key), min(bucket(count), len(vectors))), count)


@partial(jax.jit, static_argnames="room")
def _drawn(vectors: Array, live: Array, key: Array, room: int) -> Array:
    odds = jnp.maximum(_squares(vectors), np.finfo(np.float32).tiny)
    scores = jnp.where(
        live, jnp.log(odds) + jax.random.gumbel(key, live.shape, odds.dtype), -np.inf
    )
    best, nodes = lax.top_k(scores, room)
    return jnp.where(best > -np.inf, nodes, -1)
