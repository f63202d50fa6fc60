"""Operators on graphs, and what can be said of their spectra without a basis."""

from jgsp.operators.graph_operators import adjacency, degree, laplacian
from jgsp.operators.incidence import Incidence, divergence, gradient, incidence
from jgsp.operators.matrices import as_operator
from jgsp.operators.measures import lambda_max, smoothness
from jgsp.operators.operator import Operator
from jgsp.operators.sharding import shard, sharded_laplacian

__all__ = [
    "Incidence",
    "Operator",
    "adjacency",
    "as_operator",
    "degree",
    "divergence",
    "gradient",
    "incidence",
    "lambda_max",
    "laplacian",
    "shard",
    "sharded_laplacian",
    "smoothness",
]
