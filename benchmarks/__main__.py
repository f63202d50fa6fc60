import argparse
import os
import platform
import sys
import warnings
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from benchmarks import budget

# A section's module is imported only to run it, and so needs only its own peers.
SECTIONS = {
    "filtering": "filtering.run",
    "untuned": "filtering.run_untuned",
    "tiny": "everyday.run_tiny",
    "loops": "everyday.run_loops",
    "busy": "everyday.run_busy",
    "portable": "portable.run",
    "gradients": "gradients.run",
    "memory": "gradients.run_memory",
    "interfaces": "interfaces.run",
    "wavelets": "wavelets.run",
    "heat": "wavelets.run_heat",
    "eigenpairs": "spectra.run",
    "clustering": "spectra.run_clustering",
    "molecules": "spectra.run_molecules",
    "eigenpair_memory": "spectra.run_memory",
    "decomposition": "complexes.run_decomposition",
    "hodge_filter": "complexes.run_filter",
    "complexes": "complexes.run_building",
    "hodge_memory": "complexes.run_memory",
    "layers": "networks.run_layers",
    "layer_memory": "networks.run_memory",
    "training": "networks.run_training",
    "graph_gp": "graph_gp.run",
    "graph_gp_scale": "graph_gp.run_scale",
    "matern": "matern.run",
    "matern_memory": "matern.run_memory",
    "restoration": "restoration.run",
    "restoration_memory": "restoration.run_memory",
    "reduction": "reduction.run",
    "reduction_memory": "reduction.run_memory",
    "features": "features.run",
    "features_memory": "features.run_memory",
    "sharding": "sharding.run",
    "largest": "sharding.run_largest",
    "reading": "reading.run",
    "reading_memory": "reading.run_memory",
    "building": "setting_up.run_building",
    "starting": "setting_up.run_starting",
    "survey": "survey.run",
}
# These run on either device. The largest graphs come last, so that a budget drops only them.
GPU_SECTIONS = {
    "gpu_repeats": "gpu_filtering.run_repeats",
    "gpu_layers": "gpu_networks.run_nodes",
    "gpu_molecules": "gpu_networks.run_graphs",
    "gpu_filtering": "gpu_filtering.run",
}
GPU_SECONDS = 450


def parsed():
    parser = argparse.ArgumentParser(description="Check that jgsp and its peers agree; time them.")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--only", nargs="+", choices=SECTIONS | GPU_SECTIONS)
    parser.add_argument("--sizes", nargs="+", type=int, help="numbers of nodes, not the usual")
    limit = f"time for the gpu_ sections, which drop rows to keep it; {GPU_SECONDS} on a GPU"
    parser.add_argument("--seconds", type=float, help=limit)
    options = parser.parse_args()
    if options.device == "gpu":
        options.only = options.only or list(GPU_SECTIONS)
        options.seconds = GPU_SECONDS if options.seconds is None else options.seconds
        if set(options.only) - set(GPU_SECTIONS):
            parser.error(f"a GPU runs only {', '.join(GPU_SECTIONS)}")
    return options


def started(device):
    """Start JAX on this kind of device, and describe it."""
    if device == "cpu":
        os.environ["JAX_PLATFORMS"] = "cpu"
    # XLA would take three quarters of the memory at once, and starve the peers.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if "XLA_CLIENT_MEM_FRACTION" not in os.environ:
        os.environ.setdefault("XLA_PYTHON_CLIENT_MEM_FRACTION", "0.5")
    import jax

    if jax.default_backend() != device:
        sys.exit('JAX finds no GPU. Install "jax[cuda13]" beside one, or leave out --device gpu.')
    return f"{jax.devices()[0].device_kind}, {platform.machine()}, {os.cpu_count()} cores"


def versions(*names):
    from benchmarks.optional import optional

    modules = {name: optional(name) for name in names}
    return ", ".join(f"{name} {m.__version__ if m else 'absent'}" for name, m in modules.items())


def run(name, sizes):
    module, function = (SECTIONS | GPU_SECTIONS)[name].split(".")
    print(f"\n## {name}\n", flush=True)
    if module == "gpu_networks" and not import_module("benchmarks.devices").has_pyg:
        print("Skipped: PyTorch Geometric is absent, or cannot use this device.")
    else:
        getattr(import_module(f"benchmarks.{module}"), function)(*[sizes] if sizes else [])


options = parsed()
if options.seconds is not None:
    budget.start(options.seconds)
if not find_spec("jgsp"):
    sys.path.insert(0, str(Path(__file__).parents[1] / "src"))
warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
machine = started(options.device)
peers = ("torch_geometric", "cupy") if options.device == "gpu" else ("scipy", "pygsp")
print(f"{machine}; {versions('jax', 'torch', *peers)}")
for section in options.only or SECTIONS:
    run(section, options.sizes)
