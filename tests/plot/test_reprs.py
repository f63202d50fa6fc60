import jax
import numpy as np
import pytest

import jgsp
from jgsp.filters import Bank, Heat, LowPass, Polynomial, Tikhonov, meyer

RING = jgsp.graphs.ring(4)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: jgsp.union([RING, RING]), "Graph(union of 2, 8 nodes, 8 edges, undirected)"),
        (lambda: jgsp.laplacian(RING), "Operator(4 x 4, Hermitian, bounds [0, 4])"),
        (lambda: jgsp.incidence(RING).T, "Incidence(4 edges x 4 nodes)"),
        (lambda: LowPass(np.float32(0.1)), "LowPass(cutoff=0.1)"),
        (lambda: 1 - Heat(1.0) * Tikhonov(2.0), "(1 - Heat(t=1) * Tikhonov(gamma=2))"),
        (lambda: Bank([np.cos] * 9), "Bank([cos, cos, cos, cos, ... 5 more])"),
        (lambda: Polynomial(np.ones(21), "monomial"), "Polynomial(float32[21], 'monomial')"),
        (lambda: meyer(2.0, scales=[3.0, 0.5]), "meyer(num_filters=3, scales=[3, 0.5])"),
    ],
)
def test_reprs_are_short_and_need_no_values(make, expected):
    value = make()
    assert repr(value) == expected
    jax.eval_shape(lambda traced: len(repr(traced)), value)
    assert repr(jax.tree.map(lambda _: object(), value))[:4] == expected[:4]
