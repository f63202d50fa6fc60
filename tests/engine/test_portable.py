"""What an accelerator runs: gathers alone, in a program that does not grow with the job."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.sparse.csgraph import laplacian

import jgsp
from jgsp.engine import segments
from jgsp.filters import Polynomial
from tests import reference as ref

pytestmark = pytest.mark.parametrize("lowering", ["portable"], indirect=True)


def energy(graph, w, c, x, kind="symmetric"):
    L = jgsp.laplacian(graph.with_weights(w), kind)
    return (
        jgsp.apply(Polynomial(c, domain=(0, 2 if kind == "symmetric" else 99)), L, x) ** 2
    ).sum()


def for_cuda(graph, order, kind):
    step = jax.jit(jax.value_and_grad(energy, (1, 2, 3)), static_argnums=4)
    arguments = graph, graph.weights, np.ones(order + 1), np.ones((graph.num_nodes, 3)), kind
    module = step.trace(*arguments).lower(lowering_platforms=("cuda",)).compiler_ir("hlo")
    return module.as_hlo_text()


def within_loops(text):
    """Give the text of all that a loop's body runs."""
    bodies = dict(re.findall(r"^(\S+) \{\n(.*?)^\}", text, re.S | re.M))
    names, seen = re.findall(r"body=([\w.]+)", text), set()
    while names:
        if (name := names.pop()) not in seen:
            seen.add(name)
            names += re.findall(r"(?:to_apply|body|calls)=([\w.]+)", bodies[name])
    return "".join(bodies[name] for name in seen)


@pytest.mark.parametrize("kind", ["symmetric", "directed"])
def test_loops_hold_no_scatter_and_do_not_grow_with_the_order(kind, lowering, rng):
    graph = ref.random_graph(rng, directed=kind == "directed")
    short, long = (for_cuda(graph, order, kind) for order in (20, 200))
    assert " gather(" in within_loops(short)
    assert " scatter(" not in within_loops(short)
    assert short.count("\n") == long.count("\n")


@pytest.mark.parametrize("size", [1000, 6000])
def test_hubs_are_right_with_and_without_a_profile(size, lowering, rng):
    graph = jgsp.graphs.barabasi_albert(size, 3)
    L, c, x = jgsp.laplacian(graph, "symmetric"), rng.normal(size=5), rng.normal(size=(size, 2))
    assert (L._matrix.layout.profile is None) == (size == 1000)
    expected = ref.chebyshev(c, laplacian(graph.to_scipy().astype(float), normed=True), x, (0, 2))
    ref.assert_close(jgsp.apply(Polynomial(c, domain=(0, 2)), L, x), expected, 1e-6)


def test_padding_is_bounded_on_a_power_law(lowering):
    graph = jgsp.graphs.barabasi_albert(50_000, 5)
    layout = graph._pattern.value[0]
    width, height, chunks, _ = layout.profile
    assert width * layout.rows + 16 * height * chunks < 2 * (2 * graph.num_edges)


def test_tiny_batched_graphs_multiply_densely_and_keep_constants(lowering, rng):
    graphs = [ref.random_graph(rng) for _ in range(3)]
    L, c, x = jax.vmap(jgsp.laplacian)(jgsp.stack(graphs)), rng.normal(size=6), rng.normal(size=24)
    response = Polynomial(np.r_[0, c[1:]], "monomial")
    filtered = jax.jit(jax.vmap(lambda L, x: jgsp.apply(response, L, x), (0, None)))
    padded = np.pad(x, (0, L.size - 24))
    assert "dot_general" in filtered.lower(L, padded).as_text()
    assert not filtered(L, 0 * padded + 1e6).any()
    for graph, y in zip(graphs, filtered(L, padded), strict=True):
        dense = ref.laplacian(ref.weight_matrix(graph))
        expected = sum(c[k] * np.linalg.matrix_power(dense, k) @ x for k in range(1, 6))
        ref.assert_close(y[:24], expected, 1e-5)


def test_bfloat16_accumulates_in_float32(lowering):
    # In bfloat16 the hub's sum would stop growing at 256.
    y = jgsp.adjacency(jgsp.graphs.star(769)) @ jnp.ones(769, jnp.bfloat16)
    assert (y.dtype, float(y.max())) == (jnp.bfloat16, 768)


def test_segment_sums_and_their_derivatives(lowering, rng):
    labels = np.int32(rng.choice(9, (2, 700), p=[0.8, 0, *[0.2 / 7] * 7]) - [[0], [1]])
    values, probe = rng.normal(size=(2, 700, 2)), rng.normal(size=(8, 2))
    members = labels[..., None] == np.arange(8)

    @jax.jit
    @jax.vmap
    def both(values, labels):
        sums, pull = jax.vjp(lambda v: segments.total(v, labels, 8), values)
        back = jax.vjp(lambda p: segments.spread(p, labels.clip(0, 7)), jnp.asarray(probe))[1]
        return sums, pull(jnp.asarray(probe))[0], back(values)[0]

    sums, spread, again = both(values, labels)
    ref.assert_close(sums, members.swapaxes(1, 2) @ values, 1e-6)
    ref.assert_close(spread, members @ probe, 1e-6)
    ref.assert_close(again, (labels.clip(0, 7)[:, None] == np.arange(8)[:, None]) @ values, 1e-6)
