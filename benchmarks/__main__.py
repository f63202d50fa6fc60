import argparse
import os
import platform
import warnings
from importlib.metadata import version

from benchmarks import (
    complexes,
    features,
    filtering,
    gradients,
    graph_gp,
    interfaces,
    matern,
    networks,
    reading,
    reduction,
    restoration,
    setting_up,
    spectra,
    wavelets,
)

SECTIONS = {
    "filtering": filtering.run,
    "gradients": gradients.run,
    "memory": gradients.run_memory,
    "interfaces": interfaces.run,
    "wavelets": wavelets.run,
    "heat": wavelets.run_heat,
    "eigenpairs": spectra.run,
    "clustering": spectra.run_clustering,
    "molecules": spectra.run_molecules,
    "eigenpair_memory": spectra.run_memory,
    "decomposition": complexes.run_decomposition,
    "hodge_filter": complexes.run_filter,
    "complexes": complexes.run_building,
    "hodge_memory": complexes.run_memory,
    "layers": networks.run_layers,
    "layer_memory": networks.run_memory,
    "training": networks.run_training,
    "graph_gp": graph_gp.run,
    "graph_gp_scale": graph_gp.run_scale,
    "matern": matern.run,
    "matern_memory": matern.run_memory,
    "restoration": restoration.run,
    "restoration_memory": restoration.run_memory,
    "reduction": reduction.run,
    "reduction_memory": reduction.run_memory,
    "features": features.run,
    "features_memory": features.run_memory,
    "reading": reading.run,
    "reading_memory": reading.run_memory,
    "building": setting_up.run_building,
    "starting": setting_up.run_starting,
}

parser = argparse.ArgumentParser(description="Check that jgsp and its peers agree; time them.")
parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
parser.add_argument("--sizes", nargs="+", type=int, help="numbers of nodes, instead of the usual")
options = parser.parse_args()

warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
packages = ", ".join(f"{name} {version(name)}" for name in ("jax", "torch", "scipy", "pygsp"))
print(f"{platform.machine()}, {os.cpu_count()} cores; {packages}")
for name in options.only:
    print(f"\n## {name}\n")
    SECTIONS[name](*[options.sizes] if options.sizes else [])
