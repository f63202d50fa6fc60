import re
from functools import partial

import jax
import numpy as np
import optax
import pytest
from flax import nnx
from jax.sharding import Mesh
from scipy.sparse import csr_array

import jgsp
from jgsp import nn
from jgsp.nn import steps
from tests import reference as ref
from tests.nn.test_training import SGD, Plain, descent

GRAPHS = [jgsp.graphs.path(n) for n in range(3, 14)]
XS = [np.random.default_rng(n).normal(size=(n, 3)) for n in range(3, 14)]
LABELS = np.arange(11) % 2


@pytest.fixture
def mesh():
    return Mesh(jax.devices(), "graphs")  # The name of the batch's axis must not clash.


class Filtering(nnx.Module):
    def __init__(self, seed=0, *, pooled=True, norm=False, layer=nn.GCNConv):
        rngs, self.pooled = nnx.Rngs(seed), pooled
        self.dropout, self.layer = nn.Dropout(0.3, rngs=rngs), layer(3, 2, rngs=rngs)
        self.norm = nnx.BatchNorm(2, axis_name="graphs", rngs=rngs) if norm else None

    def __call__(self, graph, x):
        y = self.layer(graph, self.dropout(x))
        y = y if self.norm is None else self.norm(y, mask=graph.node_mask[:, None])
        return nn.readout(graph, y, "mean") if self.pooled else y


class Centring(Plain):
    def __call__(self, graph, x):
        y = super().__call__(graph, x)
        return y - jax.lax.pmean(y, "graphs")


def trained(model, *data, **options):
    """Give all that training leaves behind."""
    options = {"optimizer": SGD, "epochs": 3, "progress": False, **options}
    history = nn.fit(model, *data, **options)
    return jax.tree.leaves((history, nnx.state(model, (nnx.Param, nnx.BatchStat))))


def assert_alike(found, expected):
    for a, b in zip(found, expected, strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5)


@pytest.fixture
def programs(monkeypatch):
    """Collect the compiled text of the first step of each run."""
    texts, update = {}, steps.update

    def recording(task, *arguments):
        if task not in texts:
            texts[task] = update.lower(task, *arguments).compile().as_text()
        return update(task, *arguments)

    monkeypatch.setattr(steps, "update", recording)
    return texts


def kernel_calls(text):
    """Give the sizes of what each call of the CPU kernel returns."""
    results = re.findall(r"= \(?\w+\[([\d,]+)\].* custom-call\(.*jgsp", text)
    return sorted(np.prod(list(map(int, shape.split(",")))) for shape in results)


def test_fewer_graphs_than_devices_follow_gradient_descent(mesh):
    model, rows = Plain(pooled=True), np.array([x.sum(0) for x in XS[:2]])
    kernels, _ = descent(model.kernel, rows, LABELS[:2], np.ones(2, bool), 3)
    trained(model, GRAPHS[:2], XS[:2], LABELS[:2], mesh=mesh)
    ref.assert_close(model.kernel, kernels[3], 1e-5)
    ref.assert_close(nn.forward(model, GRAPHS[:2], XS[:2], mesh=mesh), rows @ kernels[3], 1e-5)
    assert len(model.linear.kernel[...].devices()) == 1


@pytest.mark.parametrize(
    ("size", "norm"), [(6, False), pytest.param(8, True, marks=pytest.mark.slow)]
)
def test_each_device_filters_its_share_and_the_result_is_that_of_one(mesh, programs, size, norm):
    data = GRAPHS, XS, LABELS
    options = {"batch_size": size, "validation": [0, 5], "monitor": "last"}
    expected = trained(Filtering(norm=norm), *data, **options)
    assert_alike(trained(Filtering(norm=norm), *data, mesh=mesh, **options), expected)
    whole, shared = map(kernel_calls, programs.values())
    assert whole and [size // 2 * values for values in shared] == whole  # Two graphs a device.


def test_a_sharded_graph_trains_like_a_whole_one(mesh, programs, rng):
    graph, x = jgsp.graphs.grid(15, 17), rng.normal(size=(255, 3))
    labels, models = rng.integers(2, size=255), [Filtering(pooled=False) for _ in range(2)]
    operator = models[0].layer.operator(graph)
    expected = trained(models[0], operator, x, labels, train=np.arange(0, 255, 9))
    sharded = jgsp.shard(operator, mesh)
    assert_alike(trained(models[1], sharded, x, labels, train=np.arange(0, 255, 9)), expected)
    whole, shared = map(kernel_calls, programs.values())
    assert max(shared) < min(whole) / 2
    assert "all-gather" not in list(programs.values())[1]
    with pytest.raises(ValueError, match="other devices"):
        nn.predict(models[1], sharded, x, mesh=Mesh(jax.devices()[:2], "nodes"))


@pytest.mark.slow
@pytest.mark.parametrize("sparse", [False, True])
def test_the_node_classifier_takes_a_sharded_graph(mesh, rng, sparse):
    graph, x, labels = jgsp.graphs.grid(7, 9), rng.normal(size=(63, 3)), rng.integers(2, size=63)
    x, results = csr_array(x) if sparse else x, []
    for own in graph, jgsp.shard(graph, mesh):
        model = nn.NodeClassifier(3, 2, hidden=4, rngs=nnx.Rngs(0))
        leaves = trained(model, own, x, labels, validation=np.arange(9))
        results.append([*leaves, nn.predict_proba(model, own, x)])
    assert_alike(*results)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "options"),
    [
        (lambda: Filtering(norm=True), {"batch_size": 6}),
        (lambda: Centring(pooled=True), {"batch_size": 8}),
        (lambda: [Filtering(0), Filtering(1)], {"validation": [[0, 1], [2, 3]], "batch_size": 4}),
        (lambda: Filtering(pooled=False), {"batch_size": 5}),
        (lambda: Plain(pooled=True), {"optimizer": optax.lbfgs()}),
        (lambda: Filtering(layer=partial(nn.ChebConv, order=3)), {"batch_size": 8}),
    ],
)
def test_all_kinds_of_training_on_a_mesh_of_two_axes(make, options):
    results, per_node = [], not getattr(make(), "pooled", True)
    labels = [np.arange(len(x)) % 2 for x in XS] if per_node else LABELS
    for mesh in None, jax.make_mesh((2, 2), ("a", "b")):
        leaves = trained(model := make(), GRAPHS, XS, labels, mesh=mesh, **options)
        results.append(jax.tree.leaves((leaves, nn.forward(model, GRAPHS, XS, mesh=mesh))))
    assert_alike(*results)


def test_a_mesh_that_makes_no_sense_is_refused(mesh):
    with pytest.raises(ValueError, match=r"jgsp.shard\(graph, mesh\)"):
        nn.fit(Plain(), GRAPHS[0], XS[0], [0, 1, 0], mesh=mesh)
    with pytest.raises(TypeError, match=r"Expected a jax\.sharding\.Mesh"):
        nn.predict(Plain(), GRAPHS, XS, mesh=jax.devices())
