"""Round trips that the sample does not cover, and refusals."""

import json
import os
from functools import partial

import jax
import numpy as np
import pandas as pd
import pytest
from flax import nnx
from numpy.testing import assert_array_equal
from safetensors import safe_open
from safetensors.numpy import save_file

import jgsp
from jgsp import Graph, filters, gp, hodge, nn
from jgsp.graphs.batching import unstacked
from jgsp.storage import container


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.jgsp"


@pytest.fixture
def again(path):
    def run(value):
        jgsp.save(path, value)
        return jgsp.load(path)

    return run


@pytest.mark.parametrize(
    "name",
    [str, int, float, np.int32, np.str_, lambda i: (i, ("a",) * (i % 3), np.float32(i))],
)
def test_many_names_take_few_records(again, path, name):
    names = tuple(map(name, range(300)))
    assert repr(again(Graph.from_edges([(299, 0)], names=names)).names) == repr(names)
    assert len(container.read(path)[0]["records"]) < 20


def test_arrays_of_any_layout(again):
    table = np.arange(6).reshape(2, 3)
    arrays = [table.T, table[:, ::2], (table * 1j).T, np.zeros((0, 2), complex), np.array(1.5)]
    for loaded, array in zip(again(arrays), arrays, strict=True):
        assert_array_equal(loaded, array, strict=True)
        assert loaded.flags.writeable
    assert_array_equal(again(table.astype(">i4")), table)


@pytest.mark.parametrize("rows", [0, 3, 30])
def test_tables(again, rows):
    days = pd.date_range("2020-03-28", periods=3, tz="Europe/Paris")
    columns = {
        "rain": [0.1, np.nan, 2],
        "text": ["a", None, "=b"],
        7: pd.array([2**62 + 1, None, 3], "Int64"),
        "mixed": np.array([1, "a", None], object),
        "kind": pd.Categorical(["x", None, "y"], ["y", "x", "z"], ordered=True),
        "day": days,
        "wait": days - days[0],
    }
    frame = pd.DataFrame(columns, pd.Index(["b", "a", "b"], name="node")).iloc[np.arange(rows) % 3]
    frames = [
        frame,
        frame.set_index(["day", "kind"]),
        frame.reset_index(),
        frame[[]],
        frame[[7, 7]],
    ]
    for loaded, table in zip(again(frames), frames, strict=True):
        pd.testing.assert_frame_equal(loaded, table, check_exact=True)
    pd.testing.assert_series_equal(again(frame["rain"]), frame["rain"], check_exact=True)


def test_a_column_of_another_type_is_refused(path):
    with pytest.raises(TypeError, match=r"object\['month'\].*period\[M\].*astype"):
        jgsp.save(path, pd.DataFrame({"month": pd.period_range("2020-01", periods=2, freq="M")}))


def test_float64_is_never_cut_silently(path):
    with jax.enable_x64(True):
        jgsp.save(path, Graph.from_edges([(0, 1)], [0.1]))
        assert jgsp.load(path).weights.tolist() == [0.1]
    with pytest.raises(ValueError, match=r"float64.*jax_enable_x64.*narrow=True"):
        jgsp.load(path)
    assert jgsp.load(path, narrow=True).weights.tolist() == [np.float32(0.1)]
    with jax.enable_x64(True):
        jgsp.save(path, [jax.device_put(np.array([0.5, np.nan])), np.array([0.1])])
    exact, on_host = jgsp.load(path)
    assert_array_equal(exact, np.float32([0.5, np.nan]), strict=True)
    assert on_host.tolist() == [0.1]


def test_padding_outlasts_the_member_that_needed_it(again):
    small, large = jgsp.union([jgsp.graphs.path(2)] * 2), jgsp.union([jgsp.graphs.path(9)] * 2)
    part = again(jax.tree.map(lambda array: np.asarray(array)[:1], jgsp.stack([small, large])))
    assert (part.num_nodes, part.num_edges, part.num_graphs) == (32, 16, 2)
    assert np.asarray(part.graph_ids)[0, :4].tolist() == [0, 0, 1, 1]
    complexes = [hodge.Complex.from_polygons([range(n)]) for n in (3, 20)]
    member = again(unstacked(jgsp.stack(complexes))[0])
    assert member.sizes == (32, 32, 16) and member.faces == [(0, 1, 2)]


def test_a_stack_keeps_types_directions_and_coordinates(again):
    edges, points = [(1, 0), (1, 0), (0, 1)], np.arange(3.0)[:, None]
    graphs = [
        Graph.from_edges(
            edges[:n], types=range(n), directed=True, num_nodes=n, coordinates=points[:n]
        )
        for n in (3, 0, 2)
    ]
    stack = jgsp.stack(graphs)
    jax.tree.map(partial(assert_array_equal, strict=True), again(stack), stack)


def test_unfitted_estimators_and_trained_settings(again):
    assert vars(again(gp.GraphRegressor("fourier", seed=3))) == vars(
        gp.GraphRegressor("fourier", seed=3)
    )
    free = jax.jit(lambda top: filters.Polynomial([1.0], domain=(0, top)))(2.0)
    assert jax.tree.structure(again(free)) == jax.tree.structure(free)


class Mine(filters.Heat):
    pass


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"a": [1, lambda lam: lam]}, r"object\['a'\]\[1\]\. It is a function"),
        (filters.Heat(1.0) + np.exp, r"object\.parts\[1\]\. It is a function.*least_squares"),
        ([*range(20), Mine(1.0)], r"object\[20\]\. It is a .*Mine"),
        (np.zeros(1, "i4,i4"), "no arrays of type"),
        (np.ma.array([1], mask=True), "MaskedArray"),
    ],
)
def test_a_refusal_names_the_place_and_keeps_the_old_file(path, value, message):
    jgsp.save(path, "old")
    with pytest.raises(TypeError, match=message):
        jgsp.save(path, value)
    assert jgsp.load(path) == "old" and os.listdir(path.parent) == [path.name]


def test_what_would_not_load_is_not_saved(path, monkeypatch):
    graph, loop = Graph.from_edges([(0, 1)]), []
    loop.append(loop)
    with pytest.raises(ValueError, match="over 200 deep"):
        jgsp.save(path, loop)
    with pytest.raises(TypeError, match="outside jit"):
        jax.eval_shape(lambda graph: jgsp.save(path, graph), graph)
    spoiled = jax.tree.map(lambda a: np.nan * np.asarray(a) if a.dtype == "f" else a, graph)
    with pytest.raises(ValueError, match=r"would not load.*finite"):
        jgsp.save(path, spoiled)
    monkeypatch.setattr(container, "MAX_HEADER", 1000)
    with pytest.raises(ValueError, match="several files"):
        jgsp.save(path, [np.zeros(1) for _ in range(10)])
    assert not path.exists()


def test_a_new_file_has_the_usual_permissions(path):
    jgsp.save(path, 1)
    path.with_name("plain").touch()
    assert path.stat().st_mode == path.with_name("plain").stat().st_mode


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[:-1], "truncated"),
        (lambda data: data[:50], "truncated"),
        (lambda data: b"", "truncated"),
        (lambda data: b"source,target\n0,1\n", "not written by jgsp.save"),
        (lambda data: data[:-1] + b"\1", "checksum"),
        (lambda data: data.replace(b"1234", b"1235"), "checksum"),
        (lambda data: data.replace(b"F64", b"I64"), "checksum"),
        (lambda data: data.replace(b'"version":"1"', b'"version":"2"'), "newer.*Upgrade"),
    ],
)
def test_files_that_are_not_whole(path, change, message):
    jgsp.save(path, [1234, np.ones(3)])
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        jgsp.load(path)


def test_other_files(path):
    with pytest.raises(FileNotFoundError):
        jgsp.load(path)
    save_file({"weights": np.ones(2)}, path)
    with pytest.raises(ValueError, match="safetensors package"):
        jgsp.load(path)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"kind": "hypergraph"}, "'hypergraph', which this release lacks"),
        ({"num_nodes": 1}, "out of range"),
        ({"num_nodes": 10**15}, "too many"),
        ({"padding": [10**15, 16]}, "memory"),
        ({"edges": {"record": 99}}, "graph is malformed"),
    ],
)
def test_records_are_checked_like_arguments(path, edit, message):
    jgsp.save(path, Graph.from_edges([(0, 1)]))
    description, tensors = container.read(path)
    description["records"][-1] |= edit
    container.write(path, description, tensors)
    with pytest.raises((ValueError, MemoryError), match=message):
        jgsp.load(path)


def test_nesting_is_limited_in_files_too(path):
    records = [{"kind": "list", "items": [{"record": i - 1}] * (i > 0)} for i in range(201)]
    container.write(path, {"root": {"record": 200}, "records": records}, {})
    with pytest.raises(ValueError, match="over 200 deep"):
        jgsp.load(path)


def test_other_programs_can_read_the_format(path):
    jgsp.save(path, Graph.from_edges([(2, 0)]))
    with safe_open(path, "np") as file:
        description = json.loads(file.metadata()["description"])
        graph = description["records"][description["root"]["record"]]
        edges = description["records"][graph["edges"]["record"]]
        assert file.get_tensor(edges["data"]["tensor"]).tolist() == [[2, 0]]


class Network(nnx.Module):
    def __init__(self, value, width=2, extra=False):
        self.layers = nnx.List([nn.GraphNorm(2)])
        self.weight = nnx.Param(jax.device_put(np.full(width, value, np.float32)))
        self.mean = nnx.BatchStat(jax.device_put(np.float32(value)))
        self.extra = nnx.Param(jax.device_put(np.float32(0))) if extra else None


def test_models_receive_all_their_state_or_only_parameters(path):
    jgsp.save(path, [Network(1), nnx.state(Network(2), nnx.Param)])
    whole, part = jgsp.load(path, into=[Network(0), Network(0)])
    assert (whole.weight[...].tolist(), whole.mean[...]) == ([1, 1], 1)
    assert (part.weight[...].tolist(), part.mean[...]) == ([2, 2], 0)
    nnx.update(part, jgsp.load(path)[0])
    assert part.mean[...] == 1


@pytest.mark.parametrize(
    ("saved", "own", "message"),
    [
        (
            {},
            {"width": 3},
            r"weight is of shape \(2,\) in the file, .* \(3,\) in into\[1\]",
        ),
        ({}, {"extra": True}, "extra is missing in the file"),
        ({"extra": True}, {}, "extra is .* in the file, but missing"),
    ],
)
def test_a_mismatch_changes_no_model(path, saved, own, message):
    jgsp.save(path, [Network(1), Network(1, **saved)])
    models = [Network(0), Network(0, **own)]
    with pytest.raises(ValueError, match=message):
        jgsp.load(path, into=models)
    assert [model.mean[...] for model in models] == [0, 0]
    with pytest.raises(ValueError, match="a list of 2 and not a model"):
        jgsp.load(path, into=models[0])


def test_swapped_arguments_are_named(path):
    with pytest.raises(TypeError, match="a path and then the object"):
        jgsp.save({"t": 1.0}, path)


def test_names_read_from_a_file_stay(again, tmp_path):
    (file := tmp_path / "edges.csv").write_text("source,target\n007,7\n7,NA\n")
    assert again(jgsp.read_graph(file)).names == ("007", "7", "NA")
