import jax
import numpy as np
import pytest

from jgsp.engine.dense import eigh_rounded


def matrices(rng, n):
    noise = rng.normal(size=(n, n))
    graded = 10.0 ** -np.linspace(0, 12, n)
    wilkinson = np.diag(abs(np.arange(n) - n // 2)) + np.eye(n, k=1) + np.eye(n, k=-1)
    scaled = [scale * (noise + noise.T) for scale in (1, 1e-200, 1e200, np.outer(graded, graded))]
    return np.array([*scaled, wilkinson, np.zeros((n, n)), np.eye(n), np.ones((n, n))])


@pytest.mark.parametrize("size", [0, 1, 2, 7, 8, 9, 33, 40])
def test_small_matrices_are_decomposed_within_their_padding(x64, lowering, rng, size):
    dense = matrices(rng, 40)
    values, vectors = jax.jit(jax.vmap(eigh_rounded, (0, None)))(dense, size)
    for matrix, lam, U in zip(
        dense[:, :size, :size], *map(np.asarray, (values, vectors)), strict=True
    ):
        assert not (lam[size:].any() or U[size:].any() or U[:, size:].any())
        lam, U, slack = lam[:size], U[:size, :size], 1e-13 * np.abs(matrix).max(initial=0)
        np.testing.assert_allclose(lam, np.linalg.eigvalsh(matrix), atol=slack)
        np.testing.assert_allclose(U * lam @ U.T, matrix, atol=slack)
        np.testing.assert_allclose(U.T @ U, np.eye(size), atol=1e-13)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_what_is_not_finite_gives_nan(bad):
    assert np.isnan(jax.jit(eigh_rounded)(np.diag([1, bad, 2]), 3)[0]).any()
