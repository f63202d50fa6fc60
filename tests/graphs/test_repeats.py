import numpy as np
import pytest

from jgsp.graphs import repeats
from jgsp.graphs.edges import group_pairs


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("is_hash_poor", [False, True])
def test_groups_are_those_of_a_dictionary(directed, is_hash_poor, rng, monkeypatch):
    if is_hash_poor:
        monkeypatch.setattr(repeats, "_ODD", np.uint64(1 << 62))
    monkeypatch.setattr(repeats, "PIECE", 1)
    edges, types, seen = rng.integers(0, 12, (300, 2)), rng.integers(0, 2, 300), {}
    keys = [
        (*(e if directed else sorted(e)), t) for e, t in zip(edges.tolist(), types, strict=True)
    ]
    expected = [seen.setdefault(key, len(seen)) for key in keys]
    firsts, groups = group_pairs(edges, directed=directed, types=types)
    assert (firsts.tolist(), groups.tolist()) == (list(map(keys.index, seen)), expected)
