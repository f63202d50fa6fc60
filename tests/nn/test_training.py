import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx
from scipy import sparse, special

import jgsp
from jgsp import nn
from tests import reference as ref

RING, SGD = jgsp.graphs.ring(12), optax.sgd(0.5)
X = np.random.default_rng(0).normal(size=(12, 3))
LABELS, TRAIN = np.arange(12) % 2, np.arange(12) < 8


class Plain(nnx.Module):
    """A linear model, whose training NumPy can follow."""

    def __init__(self, seed=0, pooled=False):
        self.linear, self.pooled = nn.Linear(3, 2, use_bias=False, rngs=nnx.Rngs(seed)), pooled

    def __call__(self, graph, x):
        return nn.readout(graph, self.linear(x)) if self.pooled else self.linear(x)

    @property
    def kernel(self):
        return np.asarray(self.linear.kernel[...], float)


def descent(kernel, x, labels, train, epochs):
    """Give the kernel before and after each step, and its loss on the other examples."""
    kernels = [kernel]
    for _ in range(epochs):
        errors = special.softmax(x @ kernels[-1], 1) - np.eye(2)[labels]
        kernels.append(kernels[-1] - 0.5 * x[train].T @ errors[train] / train.sum())
    losses = -special.log_softmax(x @ np.array(kernels), 2)[:, np.arange(len(x)), labels]
    return kernels, losses[:, ~train].mean(1) if not train.all() else None


def fit(model, x=X, labels=LABELS, **options):
    return nn.fit(model, RING, x, labels, **{"optimizer": SGD, "progress": False, **options})


def test_training_is_gradient_descent_on_the_training_nodes_alone():
    model = Plain()
    kernels, _ = descent(model.kernel, X, LABELS, TRAIN, 5)
    history = fit(model, labels=np.where(TRAIN, LABELS, -1), train=np.arange(8), epochs=5)
    ref.assert_close(model.kernel, kernels[-1], 1e-5)
    assert (history.kept_epochs, history.diverged, history.loss.shape) == (5, False, (5,))
    ref.assert_close(nn.predict_proba(model, RING, X), special.softmax(X @ kernels[-1], 1), 1e-5)
    assert nn.predict(model, RING, X).tolist() == (X @ kernels[-1]).argmax(1).tolist()


def test_models_that_train_at_once_each_stop_early_and_keep_their_best():
    models, splits = (
        [Plain(seed) for seed in range(3)],
        np.stack([np.roll(TRAIN, k) for k in (0, 3, 6)]),
    )
    expected = [descent(m.kernel, X, LABELS, s, 60) for m, s in zip(models, splits, strict=True)]
    history = fit(models, validation=~splits, epochs=60, patience=4)
    bests = [1 + losses[1:].argmin() for _, losses in expected]
    assert history.kept_epochs.tolist() == bests
    assert len(set(bests)) > 1 and min(bests) < 50
    for model, (kernels, losses), best, seen in zip(
        models, expected, bests, history.validation_loss.T, strict=True
    ):
        ref.assert_close(model.kernel, kernels[best], 1e-5)
        ref.assert_close(seen[: best + 4], losses[1 : best + 5], 1e-5)
        assert np.isnan(seen[best + 4 :]).all()
    assert nn.predict(models, RING, X).shape == (3, 12)


def test_a_stopping_rule_of_ones_own_and_the_last_parameters():
    model = Plain()
    kernels, _ = descent(model.kernel, X, LABELS, TRAIN, 7)
    fit(model, validation=~TRAIN, patience=lambda losses: len(losses) == 7, monitor="last")
    ref.assert_close(model.kernel, kernels[7], 1e-5)


@pytest.mark.parametrize("validation", [None, ~TRAIN])
def test_a_nan_loss_stops_training_and_keeps_the_best(validation):
    model = Plain()
    kernels, losses = descent(model.kernel, X, LABELS, TRAIN, 4)
    spoiling = optax.sgd(lambda step: jnp.where(step < 4, 0.5, jnp.nan))
    with pytest.warns(RuntimeWarning, match="NaN or infinite in epoch"):
        history = fit(model, train=TRAIN, validation=validation, optimizer=spoiling)
    assert history.diverged and len(history.loss) <= 6
    best = 4 if validation is None else 1 + losses[1:].argmin()
    ref.assert_close(model.kernel, kernels[best], 1e-5)


def test_an_interruption_keeps_what_was_learned():
    def interrupt(losses):
        if len(losses) == 3:
            raise KeyboardInterrupt

    model = Plain()
    kernels, _ = descent(model.kernel, X, LABELS, TRAIN, 3)
    with pytest.raises(KeyboardInterrupt):
        fit(model, train=TRAIN, patience=interrupt)
    ref.assert_close(model.kernel, kernels[3], 1e-5)


def test_regression_reaches_least_squares():
    model, targets = Plain(), np.random.default_rng(1).normal(size=(12, 2))
    fit(model, labels=targets, loss=optax.squared_error, epochs=400)
    ref.assert_close(model.kernel, np.linalg.lstsq(X, targets)[0], 1e-4)


@pytest.mark.parametrize("pooled", [True, False])
def test_padding_and_filling_count_for_nothing(pooled, rng):
    graphs = [jgsp.graphs.path(n) for n in (3, 4, 5, 6, 7)]
    xs, is_trained = [rng.normal(size=(g.num_nodes, 3)) for g in graphs], np.arange(5) < 3
    labels = np.arange(5) % 2 if pooled else [rng.integers(2, size=len(x)) for x in xs]
    rows = np.array([x.sum(0) for x in xs]) if pooled else np.concatenate(xs)
    train = is_trained if pooled else is_trained.repeat([len(x) for x in xs])
    model = Plain(pooled=pooled)
    kernels, losses = descent(model.kernel, rows, np.hstack(labels), train, 3)
    options = {"optimizer": SGD, "epochs": 3, "monitor": "last", "progress": False}
    history = nn.fit(model, graphs, xs, labels, validation=~is_trained, **options)
    ref.assert_close(history.validation_loss, losses[1:], 1e-5)
    ref.assert_close(
        np.vstack(nn.forward(model, graphs, xs, batch_size=2)), rows @ kernels[3], 1e-5
    )


def test_the_node_classifier_finds_communities_from_sparse_one_hot_features(rng, capsys):
    labels = np.arange(60) // 30
    edges = np.argwhere(
        np.triu(rng.random((60, 60)) < np.where(labels[:, None] == labels, 0.4, 0.02), 1)
    )
    graph, x = jgsp.Graph.from_edges(edges), sparse.eye_array(60)
    model = nn.NodeClassifier(60, 2, rngs=nnx.Rngs(0))
    nn.fit(model, graph, x, labels, train=np.arange(0, 60, 5), epochs=60)
    assert (nn.predict(model, graph, x) == labels).mean() > 0.9
    assert "accuracy" in capsys.readouterr().err


@pytest.mark.slow
def test_the_graph_classifier_tells_unseen_rings_from_paths():
    graphs = [make(n) for n in range(4, 16) for make in (jgsp.graphs.ring, jgsp.graphs.path)]
    xs, labels = [np.ones((g.num_nodes, 1)) for g in graphs], np.arange(24) % 2
    model = nn.GraphClassifier(1, 2, hidden=16, depth=2, rngs=nnx.Rngs(0))
    nn.fit(model, graphs, xs, labels, train=np.arange(24) % 8 < 6, epochs=150, progress=False)
    assert nn.predict(model, graphs, xs).tolist() == labels.tolist()
    together = nn.forward(model, jgsp.union(graphs), np.concatenate(xs))
    ref.assert_close(together, nn.forward(model, graphs, xs), 1e-3)


def test_dropout_differs_between_graphs_and_between_steps():
    class Noisy(Plain):
        def __init__(self):
            super().__init__()
            self.dropout = nn.Dropout(0.5, rngs=nnx.Rngs(0))

        def __call__(self, graph, x):
            return self.dropout(x)[0]

    count, options = 16, {"loss": lambda y, _: y[0], "epochs": 20, "progress": False}
    history = nn.fit(
        Noisy(), [RING] * count, [np.ones((12, 1))] * count, np.zeros(count), **options
    )
    assert 0.1 < history.loss.std() < 0.5  # One mask for all graphs would give 1, not 1/4.


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": LABELS + 1}, "label 2 is out of range.*num_classes=3"),
        ({"labels": LABELS - 1}, "label -1 is out of range"),
        ({"labels": LABELS / 2}, "label 0.5 is out of range"),
        ({"labels": ["a"] * 12}, "np.unique"),
        ({"labels": LABELS[:5]}, "a row for each label"),
        ({"x": np.ones((12, 5))}, "built for 3 features"),
        ({"train": TRAIN, "validation": [7, 8]}, "both hold example 7"),
        ({"train": TRAIN.astype(int)}, "astype"),
        ({"train": np.stack([TRAIN] * 2)}, "holds 2 splits"),
        ({"train": []}, "examples to train on"),
        ({"train": 5}, "list of indices"),
        ({"labels": np.ones((12, 1)), "loss": optax.huber_loss}, "a row for each label"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        fit(Plain(), **options)


def test_unlike_models_are_refused():
    with pytest.raises(ValueError, match="differ only in the values"):
        fit([Plain(), Plain(pooled=True)])


def test_models_that_share_a_layer_are_refused():
    first, second = Plain(), Plain()
    second.linear = first.linear
    with pytest.raises(ValueError, match="share a layer"):
        fit([first, second], train=[np.arange(3), np.arange(4)])


def test_an_unknown_relation_is_named():
    graphs = [jgsp.Graph.from_edges([(0, 1)], types=[kind]) for kind in (0, 0, 2)]
    model, xs = nn.RGCNConv(1, 2, 2, rngs=nnx.Rngs(0)), [np.ones((2, 1))] * 3
    with pytest.raises(ValueError, match="unknown relation 2"):
        nn.fit(model, graphs, xs, [np.arange(2)] * 3, progress=False)


class Calling(nnx.Module):
    def __init__(self, function, part=None):
        self.function, self.part = function, part

    def __call__(self, graph, x):
        self.seen = nnx.Intermediate(x)
        return self.function(graph, x if self.part is None else self.part(x))


def test_a_loss_of_ones_own_sees_one_label_at_a_time():
    model = Calling(lambda graph, y: y, nn.Linear(3, 1, use_bias=False, rngs=nnx.Rngs(0)))
    targets = X @ [1, 2, 3]
    options = {
        "loss": lambda y, t: ((y - t) * t / t) ** 2,
        "optimizer": optax.lbfgs(),
        "epochs": 12,
    }
    fit(model, labels=targets, train=TRAIN, **options)  # Labels that do not count are 0 inside.
    ref.assert_close(model.part.kernel[:, 0], [1, 2, 3], 1e-3)
    with pytest.raises(ValueError, match="one output"):
        nn.predict(model, RING, X)


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda graph, x: x[:, 0], [(4,), (9,)]),
        (lambda graph, x: x[graph.edges[:, 0]], [(4, 1), (12, 1)]),
        (lambda graph, x: jnp.ones((16, 2)), [(16, 2), (16, 2)]),
    ],
)
def test_outputs_lose_their_padding_and_nothing_else(function, shapes):
    graphs, xs = [jgsp.graphs.ring(4), jgsp.graphs.grid(3, 3)], [np.ones((4, 1)), np.ones((9, 1))]
    assert [y.shape for y in nn.forward(Calling(function), graphs, xs)] == shapes


def test_a_batch_norm_must_span_the_batch():
    model = Calling(nn.readout, nnx.BatchNorm(3, rngs=nnx.Rngs(0)))
    with pytest.raises(ValueError, match="axis_name"):
        nn.fit(model, [RING] * 2, [X] * 2, [0, 1], progress=False)
