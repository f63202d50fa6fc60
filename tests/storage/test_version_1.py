"""A file from the first release opens whole, and what it holds can be saved again."""

from importlib import import_module
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from flax import nnx
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import expm
from scipy.special import eval_jacobi, expit

import jgsp
from jgsp import filters, gp, hodge, nn
from jgsp.storage import container, records
from tests.storage import sample
from tests.storage.sample import EDGES, NAMES, NOISE, POINTS, SEEN, SIGNAL, WEIGHTS

FILE = Path(__file__).with_name("version-1.jgsp")
TAILS, HEADS = np.transpose(EDGES)
B1, B2 = (np.eye(5)[HEADS] - np.eye(5)[TAILS]).T, np.array([[1.0, -1, 0, 1, 0]]).T
W = np.diag(WEIGHTS)
L = B1 @ W @ B1.T
LOWER, UPPER = B1.T @ B1 @ W, 2 * np.linalg.inv(W) @ B2 @ B2.T


def close(actual, expected, tol=2e-5):
    assert np.shape(actual) == np.shape(expected)
    assert_allclose(actual, expected, rtol=tol, atol=tol)


@pytest.fixture(scope="module")
def original():
    return jgsp.load(FILE)


@pytest.fixture(scope="module", params=["as released", "saved again"])
def path(request, original, tmp_path_factory):
    if request.param == "as released":
        return FILE
    jgsp.save(path := tmp_path_factory.mktemp("again") / "again.jgsp", original)
    return path


@pytest.fixture(scope="module")
def loaded(path, original):
    return original if path == FILE else jgsp.load(path)


def test_values_keep_their_types(loaded):
    assert repr(loaded["values"]) == repr(sample.values())
    assert_array_equal(jax.random.key_data(loaded["key"]), [0, 7])


def test_graphs(loaded):
    graph, typed, union, stack = map(loaded["structures"].get, ["graph", "typed", "union", "stack"])
    assert repr(graph.names) == repr(NAMES) and not graph.directed
    assert_array_equal(graph.edges, EDGES)
    assert_array_equal(graph.weights, np.float32(WEIGHTS), strict=True)
    assert_array_equal(graph.coordinates, np.float32(POINTS), strict=True)
    assert typed.directed and typed.types.tolist() == [2, 0, 1]
    assert typed.edges.tolist() == [[1, 0], [0, 1], [1, 0]]
    assert union.graph_ids.tolist() == [0, 0, 1, 1, 1, 1, 1]
    assert_array_equal(union.edges[1:], np.add(EDGES, 2))
    assert (stack.num_nodes, stack.num_edges) == (16, 16)
    assert np.sum(np.asarray(stack.node_mask), 1).tolist() == [5, 2]
    assert_array_equal(np.asarray(stack.weights)[:, :5], [WEIGHTS, [1, 0, 0, 0, 0]])
    hierarchy = loaded["structures"]["hierarchy"]
    assert hierarchy.graphs[0] is graph and set(np.ravel(hierarchy.pairs[0])) == set(range(5))


def test_complexes(loaded):
    complex_, mixed, stack = map(loaded["structures"].get, ["complex", "mixed", "complexes"])
    assert complex_.faces == [(0, 2, 1)]
    assert_array_equal(complex_.edges, EDGES)
    assert_array_equal(complex_.weights(1), WEIGHTS)
    assert complex_.weights(2).tolist() == [2]
    exact = np.asarray(complex_.coordinates, float) + np.asarray(complex_._rounded_off)
    assert_allclose(exact, POINTS, rtol=1e-13)
    triangles = [(5, 6, 7), (5, 6, 8), (5, 7, 8), (6, 7, 8)]
    assert mixed.faces == [(0, 1, 2, 3), (3, 2, 4), *triangles]
    assert mixed.simplices(3).tolist() == [[5, 7, 6, 8]]
    assert mixed.graph_ids(2).tolist() == [0, 0, 1, 1, 1, 1]
    assert np.ravel(hodge.boundary(mixed, 3).todense()).tolist() == [0, 0, 1, -1, 1, -1]
    assert stack.sizes == (16,) * 4
    assert np.sum(np.asarray(stack.mask(2)), 1).tolist() == [2, 4]


def test_operators(loaded):
    operators, arcs = loaded["operators"], np.zeros((5, 5))
    arcs[TAILS, HEADS] = WEIGHTS
    both = (arcs + arcs.T) / 2
    expected = {
        "walk": (L / np.diag(L)[:, None]).T,
        "magnetic": np.diag(both.sum(1)) - both * np.exp(0.5j * np.pi * (arcs - arcs.T)),
        "shift": arcs,
        "dense": np.diag(SIGNAL),
    }
    for name, matrix in expected.items():
        close(operators[name].todense(), matrix)
    close(operators["shift"].T.todense(), arcs.T)
    assert [operators[name].hermitian for name in expected] == [False, True, False, True]
    assert [operators[name].shift for name in expected] == [False, False, True, False]
    assert operators["walk"].bounds.tolist() == [0, 2]
    dense = np.asarray(jax.vmap(jgsp.Operator.todense)(operators["stack"]))
    close(dense, [np.pad(L, (0, 11)), np.pad([[1, -1], [-1, 1]], (0, 14))])


def test_bases(loaded):
    basis, flows = loaded["operators"]["basis"], loaded["operators"]["hodge"]
    for own, matrix in (basis, L), (flows, LOWER + UPPER):
        values, vectors = np.asarray(own.eigenvalues), np.asarray(own.eigenvectors)
        dual = vectors if own.dual is None else np.asarray(own.dual)
        close(vectors * values @ dual.T, matrix)
        close(own.operator @ SIGNAL, matrix @ SIGNAL)
    close(flows._signed @ SIGNAL, (LOWER - UPPER) @ SIGNAL)
    close(np.asarray(flows.eigenvalues)[np.asarray(flows.curl)], [np.trace(UPPER)])
    assert flows.k == 1


def test_responses(loaded):
    lam = np.array([0.5, 1.75, 3.0], np.float32)
    turn = np.pi / 2 * np.clip((lam / 1.5 - 1) * 1.5, 0, 1)
    u = np.clip(lam[:, None] / 6 - np.arange(1, 5) / 3, -1, 0)
    rise = np.clip(0.5 + (1 - lam) / 4, 1e-3, 1)
    hat = (8 / 3) ** 0.5 / np.pi**0.25 * (lam / 2) ** 2 * np.exp(-((lam / 2) ** 2) / 2)
    expected = {
        "heat": np.exp(-2 * lam),
        "tikhonov": 1 / (1 + np.outer(lam, [1, 3])),
        "passes": np.c_[[1, 0, 0], expit(2 * lam - 2), [0, 1, 0]],
        "algebra": 3 * np.exp(-2 * lam) + 2 * np.exp(-lam),
        "jacobi": sum((n + 1) * eval_jacobi(n, 1, 0.5, lam / 2 - 1) for n in range(3)),
        "rational": (1 + 2 * lam) / (3 + 4 * lam),
        "hat": np.c_[1.2 / np.e * np.exp(-((lam / 0.08) ** 4)), 2 * lam * np.exp(-2 * lam)],
        "papadakis": np.c_[np.cos(turn), np.sin(turn)],
        "half_cosine": np.sin(np.pi * u) ** 2,
        "wave": np.cos(3 * np.arccos(1 - lam / 8)),
        "expwin": expit(1 / (1 - rise) - 1 / rise),
        "gabor": np.exp(-2 * np.c_[lam + 1, lam]),
        "matern": (1 + 9 * lam / 4) ** -2,
        "diffusion": np.exp(-2 * lam),
        "walk": (1 - lam / 4) ** 3,
        "learned": (1 / (1 + 2 * lam) + hat)[:, None],
    }
    responses = loaded["responses"]
    assert responses.keys() == expected.keys()
    warped, parts = loaded["warped"], loaded["hodge"]
    each = jax.jit(lambda: [{name: own(lam) for name, own in responses.items()}, warped(lam)])
    gains, adapted = each()
    for name in expected:
        close(gains[name], expected[name])
    knots, widths = np.exp(warped.log_knots), np.exp(warped.log_widths)
    steps = (expit((lam[:, None] - knots) / widths) - expit(-knots / widths)) / expit(
        knots / widths
    )
    close(adapted, np.exp(-np.linalg.eigvalsh(L)[-1] * steps.mean(1)), 2e-3)
    assert (parts.gradient.t, parts.curl, parts.harmonic.fixed) == (1, None, 2)
    assert parts.separate and parts.k == 1


def test_results(loaded):
    results = dict(loaded["results"])
    parts, ranking, density = map(results.pop, ["decomposition", "ranking", "density"])
    close(parts.curl, UPPER @ SIGNAL / np.trace(UPPER))
    close(B1.T @ np.asarray(parts.gradient_potential), SIGNAL - np.asarray(parts.curl))
    assert ranking.names == ("a", "b", "c")
    close(ranking.scores, np.array([4, 1, -5]) / 3)
    low, high = np.asarray(density.interval)
    close(np.asarray(density.moments)[0], 1)
    assert low <= 0 and np.linalg.eigvalsh(L)[-1] <= high
    classes = jgsp.Estimate, jgsp.Encoding, gp.Spectrum, gp.Prediction, nn.History
    for result, cls in zip(results.values(), classes, strict=True):
        assert type(result) is cls and result == tuple(range(1, len(result) + 1))


@pytest.mark.parametrize("name", ["nodes", "edges", "matrix_free"])
def test_regressions(loaded, name):
    posterior, prior = loaded["processes"][name], 2 * expm(-L / 2)
    if name == "edges":
        prior = expm(-LOWER / 2 - 2 * UPPER) @ np.linalg.inv(W)
    gain = prior[:, SEEN] @ np.linalg.inv(prior[np.ix_(SEEN, SEEN)] + NOISE * np.eye(3))
    expected = 0.5 + gain @ (SIGNAL[SEEN] - 0.5)
    close(posterior.noise, NOISE)
    if name == "matrix_free":
        close(posterior.mean(np.arange(5)), expected, 1e-4)
    else:
        close(posterior.predict(np.arange(5)), [expected, np.diag(prior - gain @ prior[SEEN])])


def test_kernels_and_classification(loaded):
    processes, x = loaded["processes"], np.float32([-3, 0, 3])
    assert_array_equal(processes["learning"].weights, 2 * np.array(WEIGHTS))
    close(processes["learning"]._domain.weights, WEIGHTS)
    r = np.abs(x[:, None] - x)
    close(jax.jit(lambda: processes["points"](x))(), 3 * np.exp(-(r**2) / 8 - r / 4) + 1)
    assert np.asarray(processes["classes"].probabilities(x)).argmax(1).tolist() == [0, 1, 2]


@pytest.mark.parametrize("features", sample.FEATURES)
def test_classifiers_answer_as_they_did_before_saving(loaded, features):
    classifier, examples = loaded["estimators"][features], sample.examples([5, 7])
    assert classifier.get_params() == gp.GraphClassifier(features, steps=5).get_params()
    assert classifier.predict(*examples).tolist() == ["ring", "ring", "path", "path"]
    close(classifier.predict_proba(*examples), loaded["answers"][features], 1e-3)


def test_a_regressor_answers_as_it_did_before_saving(loaded):
    answers = loaded["estimators"]["regressor"].predict(*sample.examples([5, 7]), return_std=True)
    close(answers, loaded["answers"]["regressor"], 1e-3)


def test_every_layer_takes_its_variables():
    layers = nnx.eval_shape(lambda: sample.models(nnx.Rngs(0)))
    exported = {name: getattr(nn, name) for name in nn.__all__}
    modules = {n for n, v in exported.items() if isinstance(v, type) and issubclass(v, nnx.Module)}
    assert layers.keys() == modules
    assert jgsp.load(FILE, into={"models": layers})["models"] == layers
    for layer in layers.values():
        assert all(
            (np.asarray(a) == 0.25).all() for a in jax.tree.leaves(nnx.state(layer, nnx.Param))
        )
        assert all(isinstance(a, jax.Array) for a in jax.tree.leaves(nnx.state(layer)))


def test_the_results_of_the_signal_toolbox_open():
    spectrum, labelling, coarsening, pyramid, parts = jgsp.load(FILE.with_name("signal.jgsp"))
    fields = spectrum.centres, spectrum.powers, spectrum.counts
    assert np.array(fields).tolist() == [[0, 1, 2], [4, 2, 1], [3, 5, 7]]
    assert labelling.labels.tolist() == [0, 0, 1, 1]
    np.testing.assert_allclose(labelling.probabilities[:, 1], np.arange(4) / 3, atol=1e-5)
    assert coarsening.down([1, 2, 4, 3]).tolist() == [1.5, 3.5]
    assert pyramid.graphs[1].weights.tolist() == [0.5]  # Two unit resistors in series.
    np.testing.assert_allclose(jgsp.signal.pyramid_synthesis(pyramid, *parts), [3, 1, 4, 1], 1e-5)


def test_tables_open():
    frames, series = zip(jgsp.load(FILE.with_name("tables.jgsp")), sample.tables(), strict=True)
    pd.testing.assert_frame_equal(*frames)
    pd.testing.assert_series_equal(*series)


def test_the_samples_hold_every_kind():
    files = FILE.parent.glob("*.jgsp")
    held = {record["kind"] for file in files for record in container.read(file)[0]["records"]}
    assert held == {name for prefix in records._TABLES for name in records.table(prefix)}


def descendants(cls):
    own = [sub for sub in cls.__subclasses__() if sub.__module__.startswith("jgsp.")]
    return {cls}.union(*map(descendants, own))


def test_every_public_class_has_a_kind_or_a_reason():
    packages = (
        jgsp,
        filters,
        gp,
        hodge,
        nn,
        *map(import_module, ["jgsp.graphs", "jgsp.signal"]),
    )
    public = [getattr(package, name) for package in packages for name in package.__all__]
    classes = {cls for cls in public if isinstance(cls, type)}
    classes |= descendants(filters.Response) | descendants(gp.Kernel)
    missing = {cls.__name__ for cls in classes if not records.kinds_of(cls)}
    abstract = {"Response", "Design", "Kernel", "Combination", "Stationary"}
    remade = {"Batch", "Boundary", "Decomposed", "Loader", "Pooled", "SparseFeatures"}
    inner = {"Bell", "DiffusionWavelets", "Function", "Through"}
    assert {name for name in missing if name[0] != "_"} == abstract | remade | inner
