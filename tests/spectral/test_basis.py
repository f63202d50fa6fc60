import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jgsp
from jgsp.graphs import path, ring
from tests import reference as ref


def strongly_connected(rng, n=9):
    return jgsp.Graph.from_adjacency(
        rng.random((n, n)) * (rng.random((n, n)) < 0.5) + np.roll(np.eye(n), 1, 1)
    )


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    ("directed", "name", "option"),
    [
        (False, "laplacian", "combinatorial"),
        (False, "laplacian", "random_walk"),
        (False, "adjacency", None),
        (True, "laplacian", "magnetic"),
        (True, "laplacian", "directed"),
        (True, "adjacency", None),
    ],
)
def test_basis_diagonalises_the_operator(directed, name, option, tol, rng):
    graph = strongly_connected(rng) if directed else ref.random_graph(rng)
    dense = getattr(ref, name)(ref.weight_matrix(graph), option)
    basis = jgsp.fourier_basis(getattr(jgsp, name)(graph, option))
    U, values = np.asarray(basis.eigenvectors), np.asarray(basis.eigenvalues)
    ref.assert_close(dense @ U, U * values, tol)
    assert (basis.dual is None) == np.allclose(dense, dense.conj().T)

    x = rng.normal(size=(len(U), 2, 3))
    ref.assert_close(jgsp.gft(basis, x), np.tensordot(np.linalg.inv(U), x, 1), tol)
    ref.assert_close(jgsp.igft(basis, jgsp.gft(basis, x)), x, tol)
    exact = np.linalg.eigvals(dense)
    frequencies = np.abs(1 - exact / np.abs(exact).max() if name == "adjacency" else exact)
    ref.assert_close(basis.frequencies, np.sort(frequencies), tol)


def test_small_eigenvalues_keep_their_relative_accuracy_in_float32():
    expected = 4 * np.sin(np.pi * np.arange(400) / 800) ** 2
    np.testing.assert_allclose(
        jgsp.fourier_basis(jgsp.laplacian(path(400))).eigenvalues, expected, rtol=1e-6
    )


@pytest.mark.parametrize("directed", [False, True])
def test_simple_eigenpairs_are_differentiable(directed, x64, rng):
    graph = (
        strongly_connected(rng)
        if directed
        else jgsp.graphs.complete(6).with_weights(rng.random(15))
    )
    kind, probe = "directed" if directed else "symmetric", rng.normal(size=graph.num_nodes)

    def ours(w):
        basis = jgsp.fourier_basis(jgsp.laplacian(graph.with_weights(w), kind))
        return basis.eigenvalues[1].real + probe @ jnp.abs(basis.eigenvectors[:, 1]) ** 2

    def theirs(w):
        values, vectors = np.linalg.eig(ref.laplacian(ref.weight_matrix(graph, w), kind))
        k = np.argsort(np.abs(values))[1]
        return values[k].real + probe @ np.abs(vectors[:, k]) ** 2

    expected = ref.numerical_gradient(theirs, graph.weights, 1e-4)
    ref.assert_close(jax.jit(jax.grad(ours))(graph.weights), expected, 1e-6)


def test_projector_on_a_repeated_eigenvalue_is_differentiable(x64, rng):
    graph, x = ring(8), rng.normal(size=8)

    def ours(w):
        return (
            jgsp.gft(jgsp.fourier_basis(jgsp.laplacian(graph.with_weights(w))), x)[1:3] ** 2
        ).sum()

    def theirs(w):
        return ((x @ np.linalg.eigh(ref.laplacian(ref.weight_matrix(graph, w)))[1])[1:3] ** 2).sum()

    ref.assert_close(
        jax.grad(ours)(graph.weights), ref.numerical_gradient(theirs, graph.weights), 1e-7
    )


def test_a_defective_operator_has_no_basis():
    A = jgsp.adjacency(path(4, directed=True))
    with pytest.raises(ValueError, match="not diagonalisable"):
        jgsp.fourier_basis(A)
    assert np.isnan(jax.jit(jgsp.fourier_basis)(A).eigenvectors).all()


def test_a_basis_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match=r"1,000,000 nodes needs about .* GiB"):
        jgsp.fourier_basis(jgsp.laplacian(path(1_000_000)))


def test_transforms_check_their_arguments():
    L = jgsp.laplacian(path(3))
    with pytest.raises(ValueError, match="one row for each node"):
        jgsp.gft(jgsp.fourier_basis(L), np.ones(4))
    with pytest.raises(TypeError, match="fourier_basis"):
        jgsp.igft(L, np.ones(3))


def test_transforms_of_a_stack_under_jit_grad_and_vmap(rng):
    graphs = [ring(n, directed=True) for n in (5, 18)]
    xs, ys = ([rng.normal(size=graph.num_nodes) for graph in graphs] for _ in range(2))

    def transforms(graph, x, y):
        basis = jgsp.fourier_basis(jgsp.adjacency(graph).T)
        first = jax.grad(lambda x: jgsp.convolve(basis, x, y)[0].real)(x)
        return jgsp.igft(basis, jgsp.gft(basis, x)), jgsp.convolve(basis, x, y), first

    results = jax.jit(jax.vmap(transforms))(*map(jgsp.stack, (graphs, xs, ys)))
    for i, (x, y) in enumerate(zip(xs, ys, strict=True)):
        circular = np.fft.ifft(np.fft.fft(x) * np.fft.fft(y)) / np.sqrt(len(x))
        reflected = np.roll(y[::-1], 1) / np.sqrt(len(x))
        for result, expected in zip(results, (x, circular, reflected), strict=True):
            ref.assert_close(result[i], np.pad(expected, (0, 32 - len(x))), 1e-5)
