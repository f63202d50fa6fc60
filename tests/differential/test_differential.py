"""Seeded random cases against dense float64 NumPy; ``pytest -s`` prints each group's outcomes."""

import re
from itertools import cycle

import pytest

from tests.differential.kinds import KINDS, RESPONSES
from tests.differential.trials import Group, run

CASES = 100
CHANNELS = (), (3,), (7,), (17,), (2, 5)
ROUTES = ("jit", "chebyshev"), ("vmap", "auto"), ("plain", "auto"), ("jit", "basis")
LARGER = tuple(range(40, 129))
FURTHER = (
    Group("combinatorial", "jit", "chebyshev", "heat", (17,), 32, LARGER),
    Group("symmetric", "vmap", "chebyshev", "tikhonov", (3,), 32, LARGER),
    Group("signed", "jit", "auto", "heat", (), 32, LARGER),
    Group("combinatorial", "jit", "basis", "tikhonov", (3,), 64, LARGER),
    Group("combinatorial", "jit", "lanczos", "heat", (3,), 32),
    Group("random_walk", "jit", "lanczos", "function", (), 64),
    Group("combinatorial", "jit", "solve", "tikhonov", (3,), 32),
    Group("symmetric", "vmap", "solve", "tikhonov", (), 64),
    Group("combinatorial", "jit", "basis", "heat", (3,), 32),
    Group("symmetric", "jit", "basis", "heat", (), 32),
    Group("signed_normalized", "jit", "basis", "heat", (3,), 32),
    Group("magnetic_normalized", "jit", "basis", "heat", (), 32),
)
QUICK = (
    (Group("combinatorial", "jit", "chebyshev", "heat", (3,), 32), "kernel"),
    (Group("signed", "jit", "exact", "heat", (3,), 32), "kernel"),
    (Group("symmetric", "jit", "exact", "heat", (), 32), "portable"),
    (Group("directed", "vmap", "auto", "polynomial", (7,), 64), "portable"),
)
OPEN_FAULTS = (
    "seed 8004: .*: by weights is off",  # By 2.3 allowances, for a nearly flat response.
    "seed 8829: .*: by weights is off",  # By 68, for a nearly flat response and a large mean.
    "seed 8854: .*: by weights is off",  # By 1.1, for a large mean.
    "seed 5747: .*: by t is off",  # By 3 in float64, for a large mean.
    "seed (9923|9965|9966): .*: by weights is off",  # By up to 10 in float64, through a skew basis.
)


def plan():
    """Give each kind every route, and every precision on each lowering, in changing company."""
    channels = cycle(CHANNELS)
    for i, (name, kind) in enumerate(KINDS.items()):
        responses = [r for r in RESPONSES if kind.spectrum in RESPONSES[r].reach]
        for j, (mode, method) in enumerate(ROUTES):
            response = responses[(i // 4 + j) % len(responses)]
            if kind.spectrum == "complex" and method == "chebyshev":
                response = "polynomial"
            if method == "basis" and i % 3 == 0:
                mode = "vmap"
            if mode == "plain" and i % 3 == 1:
                mode = "grad"
            if not kind.traceable:
                mode = "plain"
            bits, lowering = [32, 64][(i + j) % 2], ["kernel", "portable"][(i + j) // 2 % 2]
            yield Group(name, mode, method, response, next(channels), bits), lowering
    yield from zip(FURTHER, cycle(["kernel", "portable"]))


def check(group, seeds):
    outcomes, faults = run(group, seeds)
    print(f"{group}: {dict(outcomes)}")
    unexpected = [fault for fault in faults if not re.match("|".join(OPEN_FAULTS), fault)]
    assert not unexpected, "\n".join(unexpected)
    assert outcomes["right"] >= len(seeds) / 2
    if faults:
        pytest.xfail(faults[0])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("index", "group", "lowering"),
    [pytest.param(i, *pair, id="{}-{}".format(*pair)) for i, pair in enumerate(plan())],
    indirect=["lowering"],
)
def test_a_hundred_cases(index, group, lowering):
    check(group, range(index * CASES, (index + 1) * CASES))


@pytest.mark.parametrize(("group", "lowering"), QUICK, indirect=["lowering"], ids=str)
def test_a_few_cases(group, lowering):
    check(group, range(40))
