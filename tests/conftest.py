import gc
import os
import re
from pathlib import Path

import jax
import numpy as np
import pytest
from hypothesis import HealthCheck, settings

# Compiling takes most of the time, so do it hastily. Set XLA_FLAGS= to test as users run.
HASTE = "--xla_backend_optimization_level=0 --xla_cpu_parallel_codegen_split_count=1"
os.environ.setdefault("XLA_FLAGS", HASTE)
jax.config.update("jax_num_cpu_devices", 4)
jax.config.update("jax_numpy_rank_promotion", "raise")
jax.config.update("jax_traceback_in_locations_limit", 0)
gc.set_threshold(200_000, 50, 100)  # Tracing makes many objects, and few cycles.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=12,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def compilation_cache(tmp_path_factory):
    """Different tests often trace to the same program. Each run starts afresh."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent  # The workers share it.
    jax.config.update("jax_compilation_cache_dir", str(folder / "compiled"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def mesh():
    return jax.sharding.Mesh(jax.devices(), "devices")


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield


@pytest.fixture(params=["float32", "float64"])
def tol(request):
    """Run in each precision, and give the tolerance that ``apply`` promises in it."""
    with jax.enable_x64(request.param == "float64"):
        yield {"float32": 1e-5, "float64": 1e-10}[request.param]


@pytest.fixture(params=["kernel", "portable"])
def lowering(request, monkeypatch):
    """Force each lowering."""
    monkeypatch.setenv("JGSP_LOWERING", request.param.replace("kernel", "auto"))
    return request.param


def is_portable(item):
    return hasattr(item, "callspec") and item.callspec.params.get("lowering") == "portable"


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    seen = set()
    for item in items:
        if item.get_closest_marker("slow_variants"):
            if (test := (item.function, is_portable(item))) in seen:
                item.add_marker("slow")
            seen.add(test)
    yield
    # Change the lowering only once, since everything must then be traced again.
    items.sort(key=is_portable, reverse=True)


def is_short_of_mappings():
    """Linux lets a process have 65,530, and a compiled program takes about twenty."""
    maps = Path("/proc/self/maps")
    return maps.exists() and maps.read_bytes().count(b"\n") > 40_000


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item, nextitem):
    """The lowering is chosen when code is compiled, so forget what was when it changes."""
    result = yield
    if nextitem and (
        is_portable(item) != is_portable(nextitem)
        or (item.path != nextitem.path and is_short_of_mappings())
    ):
        jax.clear_caches()
    return result


@pytest.fixture
def data():
    if "JGSP_DATA" not in os.environ:
        pytest.skip("set JGSP_DATA to a folder of data sets")
    return Path(os.environ["JGSP_DATA"])


@pytest.fixture
def quick(monkeypatch, capsys):
    """Run an experiment's quick mode, and give the accuracy in each row that it prints."""

    def run(experiment):
        monkeypatch.setattr("sys.argv", [experiment.__name__, "--quick"])
        experiment.main()
        rows = capsys.readouterr().out.splitlines()[1:]
        return [float(re.search(r"\d+\.\d+", row)[0]) for row in rows]

    return run


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("JGSP_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
