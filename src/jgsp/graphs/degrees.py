"""Random graphs that are defined by their degrees: all equal, or following a power law."""

import numpy as np

from jgsp.engine.arguments import count
from jgsp.engine.arrays import check_memory
from jgsp.graphs.checks import check_size
from jgsp.graphs.graph import Graph
from jgsp.graphs.pairs import around, pair_keys
from jgsp.graphs.seeds import Seed, random_source


def barabasi_albert(n: int, m: int = 1, *, offset: int = 0, seed: Seed = 0) -> Graph:
    """Grow a graph by preferential attachment (Barabási and Albert, 1999).

    Node ``m`` joins all nodes before it. Each later node draws ``m`` different earlier ones, with
    probabilities proportional to their degrees plus ``offset``. The share of nodes with a large
    degree ``d`` falls as ``d ** -(3 + offset / m)``.

    Examples:
        >>> barabasi_albert(100, 2)
        Graph(100 nodes, 196 edges, undirected)
    """
    n, m, offset = count(n, "n", 2), count(m, "m", 1), count(offset, "offset")
    if m >= n:
        raise ValueError(f"m, the edges of each new node, must be below n = {n}, but is {m}.")
    check_size(n, (n - m) * m)
    check_memory(8 * n * offset, f"An offset of {offset:,}", "Lower it.", on_host=True)
    random, newcomers = random_source(seed), np.arange(m, n, dtype=np.int32)

    # The urn holds a ticket for each unit of a node's appeal. A newcomer adds a row to it: first
    # the nodes that it chose, which are -1 until they are known, and then itself.
    founders, width = np.repeat(np.arange(m, dtype=np.int32), offset), 2 * m + offset
    urn = np.r_[founders, np.repeat(newcomers, width)]
    choices = urn[len(founders) :].reshape(-1, width)[:, :m]
    choices[0], choices[1:] = np.arange(m), -1

    start = 1
    while start < len(choices):
        # In a batch of this size few rows draw from each other, so few have to wait.
        rows = np.arange(start, min(start + 1 + start // m, len(choices)))
        start += len(rows)
        tickets = random.integers(len(founders) + width * rows[:, None], size=(len(rows), m))
        while len(rows):
            tickets = np.take_along_axis(tickets, np.argsort(urn[tickets], kind="stable"), axis=1)
            drawn = urn[tickets]
            repeated = np.diff(drawn, prepend=-1) == 0
            done = ~repeated.any(axis=1)  # A leading -1 counts as a repeat, and so waits too.
            choices[rows[done]] = drawn[done]
            row, column = np.nonzero(repeated & (drawn >= 0))
            tickets[row, column] = random.integers(len(founders) + width * rows[row])
            rows, tickets = rows[~done], tickets[~done]
    return Graph.from_edges(np.c_[choices.ravel(), np.repeat(newcomers, m)])


def random_regular(n: int, degree: int, *, seed: Seed = 0) -> Graph:
    """Draw a graph in which every node has the same ``degree``, with no loops.

    A ring lattice is shuffled by a Markov chain of edge switches, whose limit is uniform over
    all such graphs. The result need not be connected, but from degree 3 it nearly always is.

    Examples:
        >>> np.bincount(random_regular(6, 3).edges.ravel()).tolist()
        [3, 3, 3, 3, 3, 3]
    """
    n, degree = count(n, "n", 1), count(degree, "degree")
    if degree >= n:
        raise ValueError(f"degree must be below n = {n}, but is {degree}.")
    if n * degree % 2:
        raise ValueError(
            f"Edges have two ends, so n * degree must be even, not {n} * {degree}. "
            "Change either by 1."
        )
    check_size(n, n * degree // 2)
    random = random_source(seed)

    # Switches need room, so a dense graph is drawn as its sparse complement.
    sparse = min(degree, n - 1 - degree)
    half = np.arange(n // 2 * (sparse % 2))  # An odd degree needs the ring's diameters.
    lattice = random.permutation(n)[np.r_[around(n, sparse // 2), np.c_[half, half + n // 2]]]
    keys = pair_keys(lattice[:, 0], lattice[:, 1], n)
    if sparse > 1:  # Otherwise all graphs are alike, and the random numbering is enough.
        # Go on until the chance that any edge has never moved is about 1%, and a little longer.
        refused = -np.expm1(-7 * sparse / n)
        for _ in range(3 + int(np.log(100 * len(keys)) / -np.log(refused))):
            _switch(random, keys, n)
    if sparse < degree:
        keys = np.setdiff1d(np.flatnonzero(~np.tri(n, dtype=bool)), keys, assume_unique=True)
    return Graph.from_edges(np.stack(np.divmod(np.sort(keys), n), axis=1), num_nodes=n)


def _switch(random: np.random.Generator, keys: np.ndarray, n: int) -> None:
    """Pair up the edges at random, and let each pair exchange ends where nothing clashes.

    A pair switches only if none of its two old and two new edges occurs elsewhere, as old or as
    new. The same rule would undo the step, so the chain is symmetric and favours no graph.
    """
    random.shuffle(keys)
    old = keys[: len(keys) // 2 * 2].reshape(2, -1)
    (a, c), (b, d) = np.divmod(old, n)
    c, d = np.where(random.random(len(c)) < 0.5, (c, d), (d, c))
    new = np.stack([pair_keys(a, c, n), pair_keys(b, d, n)])
    named = np.sort(np.concatenate([keys, *new]))
    clashes = np.isin(np.concatenate([old, new]), named[1:][named[1:] == named[:-1]])
    np.copyto(old, new, where=~clashes.any(axis=0) & (a != c) & (b != d))
