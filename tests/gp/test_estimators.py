import pickle

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

import jgsp
from experiments import graph_gp, vector_fields
from jgsp import Graph, gp, hodge
from jgsp.gp import descriptions
from jgsp.gp.collection import read_items
from jgsp.gp.describer import Describer

FEATURES = "cross", "fourier", "wavelet", "hodgelet"
RANDOM = np.random.default_rng(0)
# Rings carry slow or fast waves. Every fit has 24 graphs, so that it is compiled only once.
RINGS = [jgsp.graphs.ring(n) for n in RANDOM.integers(10, 16, 48)]
IS_FAST = np.arange(48) % 2 == 1
WAVES = [
    np.sin(2 * np.pi * (1 + 3 * fast) * np.arange(n) / n) + 0.1 * RANDOM.normal(size=n)
    for n, fast in zip((ring.num_nodes for ring in RINGS), IS_FAST, strict=True)
]
NAMES = np.where(IS_FAST, "fast", "slow")


@pytest.mark.slow_variants
@pytest.mark.parametrize("features", FEATURES[:3])
def test_cross_validation_tells_slow_waves_from_fast(features):
    pairs = list(zip(RINGS, WAVES, strict=True))
    scores = cross_val_score(gp.GraphClassifier(features), pairs, NAMES, cv=2, error_score="raise")
    assert scores.tolist() == [1, 1]


@pytest.mark.parametrize("names", [("b", "a"), (7, -1), (True, False), ((1, 2), "other")])
def test_labels_of_any_type_come_back(names):
    labels = [names[int(fast)] for fast in IS_FAST]
    model = gp.GraphClassifier("fourier").fit(RINGS[:24], WAVES[:24], labels[:24])
    model = pickle.loads(pickle.dumps(model))
    assert model.predict(RINGS[24:], WAVES[24:]).tolist() == labels[24:]
    shares = model.predict_proba(RINGS[24:], WAVES[24:])
    assert model.classes_[shares.argmax(1)].tolist() == labels[24:]
    np.testing.assert_allclose(shares.sum(1), 1)


def test_the_regressor_finds_an_amplitude_with_honest_error_bars(rng):
    amplitudes = rng.uniform(1, 2, 48)
    signals = [a * wave / wave.std() for a, wave in zip(amplitudes, WAVES, strict=True)]
    targets = np.c_[1e9 + amplitudes + 0.05 * rng.normal(size=48), 1e-200 * rng.normal(size=48)]
    model = gp.GraphRegressor("fourier").fit(RINGS[:24], signals[:24], targets[:24])
    mean, deviation = model.predict(RINGS[24:], signals[24:], return_std=True)
    assert np.std(mean[:, 0] - targets[24:, 0]) < 0.15
    np.testing.assert_allclose(np.std((mean - targets[24:]) / deviation, axis=0), 1, atol=0.8)


def molecules(random, count=8):
    """Graphs with triangles, types and weights, and every kind of signal."""
    for _ in range(count):
        edges = np.argwhere(np.triu(random.random((7, 7)) < 0.5, 1))
        size = len(edges)
        nodes = np.c_[random.normal(size=7), random.random(7) < 0.3, np.ones(7)]
        signals = {"nodes": nodes, "flows": random.normal(size=size), "edges": random.random(size)}
        yield edges, random.uniform(1, 2, size), random.integers(2, size=size), signals


def described(examples, features):
    pairs = [(Graph.from_edges(e, w, types=t, num_nodes=7), x) for e, w, t, x in examples]
    items = read_items(pairs, None)
    return Describer(items, features, True).fit(items, 0)[1]


@pytest.mark.parametrize("features", FEATURES)
def test_units_numbering_and_orientation_change_no_description(rng, features):
    examples, changed = list(molecules(rng)), []
    for edges, weights, types, x in examples:
        order, signs = rng.permutation(7), rng.choice([-1, 1], len(edges))
        edges = np.argsort(order)[np.where(signs[:, None] > 0, edges, edges[:, ::-1])]
        signals = {
            "nodes": x["nodes"][order] * [1.8, 1e-12, 3] + [273, 0, 0],
            "flows": 1e9 * signs * x["flows"],
            "edges": 100 * x["edges"] - 40,
        }
        changed.append((edges, 1e-6 * weights, types, signals))
    expected, actual = described(examples, features), described(changed, features)
    assert any("curl" in name and np.ptp(table) > 0.1 for name, table in expected.items())
    for name, table in expected.items():
        np.testing.assert_allclose(actual[name], table, atol=1e-4, rtol=1e-5, err_msg=name)


def test_the_default_sees_a_sign_among_many_channels_beside_an_outlier(rng):
    signals = [
        rng.normal(size=(len(w), 40)) + 2 * f - 1 for w, f in zip(WAVES, IS_FAST, strict=True)
    ]
    signals[0][0], signals[-1][0] = 9999, 1e36
    model = gp.GraphClassifier().fit(RINGS[:24], signals[:24], IS_FAST[:24])
    assert model.score(RINGS[24:], signals[24:], IS_FAST[24:]) > 0.95
    assert np.isfinite(model.predict_proba(RINGS[24:], signals[24:])).all()


def test_faces_are_seen_and_edges_that_carry_no_flow_are_allowed():
    edges = [(0, 1), (1, 2), (0, 2)]
    hollow, filled = (hodge.Complex.from_triangles(f, edges=edges) for f in ([], [(0, 1, 2)]))
    odd = Graph.from_edges([(0, 3), *edges, (3, 3)], [0, 1, 1, 1, 1])
    items = read_items([hollow, filled, odd], None)
    faces = Describer(items[:2], "cross", True).channels.on_edges
    np.testing.assert_allclose(
        np.concatenate(list(map(faces, items)), None), [0] * 3 + [1] * 3 + [0, 1, 1, 1, 0]
    )
    np.testing.assert_allclose(items[2].graph._of_edges.values, [-3, 3, 3])


def test_cross_features_keep_the_strongest_of_many_channels(rng, monkeypatch):
    monkeypatch.setattr(descriptions, "MAX_CHANNELS", 2)
    tables = rng.normal(size=(2, 5, 2)) @ rng.normal(size=(2, 6))
    cross = descriptions.Cross(descriptions.Strongest(list(tables), 3), 2, of_matrix=True)
    a, b = (cross(gp.Spectrum(np.zeros(5), table))[0] for table in tables)
    roots = [v.T @ np.diag(s) @ v for _, s, v in (np.linalg.svd(t, False) for t in tables)]
    assert np.linalg.norm(a - b) == pytest.approx(np.linalg.norm(roots[0] - roots[1]), rel=1e-3)


@pytest.mark.slow_variants
@pytest.mark.parametrize("features", ["cross", "hodgelet"])
def test_tiny_duplicate_graphs_and_a_rare_class_give_sound_probabilities(features):
    point, dust = (Graph.from_edges([], num_nodes=n) for n in (1, 3))
    triangle = hodge.Complex.from_triangles([(0, 1, 2)])
    graphs, labels = [point] * 6 + [triangle] * 6 + [dust], [0] * 6 + [1] * 6 + [2]
    signals = [np.full(graph.num_nodes, 0.1) for graph in graphs]
    shares = (
        gp.GraphClassifier(features).fit(graphs, signals, labels).predict_proba(graphs, signals)
    )
    assert shares.argmax(1)[:12].tolist() == labels[:12]
    assert shares[12, 2] > 2 * shares[:12, 2].max() > 0


def test_identical_graphs_give_the_share_of_each_class():
    graphs, labels = RINGS[:1] * 24, np.arange(24) < 6
    shares = gp.GraphClassifier("fourier").fit(graphs, labels).predict_proba(graphs)
    np.testing.assert_allclose(shares[:, 1], 0.25, atol=0.05)


def fit(graphs=RINGS[:2], signals=WAVES[:2], labels=(0, 1), **settings):
    return gp.GraphClassifier(**settings).fit(graphs, signals, labels)


def fitted():
    return fit(RINGS[:24], WAVES[:24], NAMES[:24], features="fourier")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit(signals=[WAVES[0], WAVES[1] * np.nan]), "In graph 1.* nan in row 0"),
        (lambda: fit(labels="aa"), "must be a list"),
        (lambda: fit(labels=["a", "a"]), "one class 'a'"),
        (lambda: fit(labels=[0, np.nan]), "label of graph 1 is nan"),
        (lambda: fit(RINGS, WAVES, np.arange(48) / 7), "GraphRegressor"),
        (lambda: fit(labels=[0, 1, 1]), "2 graphs but 3 labels"),
        (lambda: fit(labels=None), "labels missing"),
        (lambda: fit(signals=WAVES[:3]), "2 graphs but 3 signals"),
        (lambda: fit(signals=[WAVES[0], WAVES[1][1:]]), "In graph 1.* a row for each node"),
        (lambda: fit(signals=[WAVES[0], None]), "numbers of channels"),
        (lambda: fit(signals=[{"flow": WAVES[0]}] * 2), "not 'flow'"),
        (lambda: fit([jgsp.graphs.ring(4, directed=True)] * 2, None), r"undirected\(\)"),
        (lambda: fit([np.eye(3)] * 2, None), "Graph.from_adjacency"),
        (lambda: fit(jgsp.stack(RINGS[:2]), None), "must be a list"),
        (lambda: fit(features="wavelets"), "features must be one of"),
        (lambda: fitted().predict(RINGS[:2]), "those of the first training graph"),
        (lambda: gp.GraphRegressor().fit(RINGS[:2], [1, np.inf]), "target of graph 1"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_predicting_needs_fitting():
    with pytest.raises(NotFittedError, match="fit"):
        gp.GraphClassifier().predict(RINGS, WAVES)


def test_the_protocols_parts_share_no_graph():
    labels = np.arange(100) % 2
    parts = [graph_gp.split(labels, fold) for fold in range(10)]
    assert all(sorted(np.concatenate(three)) == list(range(100)) for three in parts)
    assert sorted(np.concatenate([test for *_, test in parts])) == list(range(100))


@pytest.mark.slow
def test_mutagens_are_told(data, quick):
    assert min(quick(graph_gp)) > 75  # The larger class is 66 %.


@pytest.mark.slow
def test_the_hodge_split_tells_vector_fields(quick):
    assert min(quick(vector_fields)) > 75
