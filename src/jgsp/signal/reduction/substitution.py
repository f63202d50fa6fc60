"""Resistances from a finished elimination. Importing this loads Numba, so do it lazily."""

import numpy as np
from numba import njit
from numpy import ndarray

NEGLIGIBLE = 1e-13
"""A share of the unit current that is rounding. Leaving it out changes a resistance by as much."""


@njit(cache=True)
def follow_currents(
    starts: ndarray,
    heads: ndarray,
    shares: ndarray,
    totals: ndarray,
    parents: ndarray,
    pairs: ndarray,
) -> ndarray:
    """Give each pair's resistance, by handing its current on to the nodes eliminated later.

    Nodes are numbered in order of elimination, and a node's parent is its first later neighbour.
    """
    n = len(totals)
    currents, results = np.zeros(n), np.zeros(len(pairs))
    for i in range(len(pairs)):
        u, v = pairs[i, 0], pairs[i, 1]
        currents[u] += 1
        currents[v] -= 1
        while min(u, v) < n:
            k = min(u, v)
            current, currents[k] = currents[k], 0
            if abs(current) > NEGLIGIBLE and totals[k] > 0:
                results[i] += current * current / totals[k]
                for entry in range(starts[k], starts[k + 1]):
                    currents[heads[entry]] += current * shares[entry]
            u, v = parents[k] if u == k else u, parents[k] if v == k else v
    return results


@njit(cache=True)
def link_resistances(starts: ndarray, heads: ndarray, shares: ndarray, totals: ndarray) -> ndarray:
    """Give the resistance between each node and each of its later neighbours, last node first.

    With the node's shares ``p``, ``R[k, v] = 1 / d + Σ pⱼ R[j, v] - Σ pᵢ pⱼ R[i, j] / 2``.
    """
    results, places = np.zeros(len(heads)), np.full(len(totals), -1)
    for k in range(len(totals) - 1, -1, -1):
        first, last = starts[k], starts[k + 1]
        for i in range(first, last):
            places[heads[i]] = i
        for i in range(first, last):
            gathered = 0.0
            for entry in range(starts[heads[i]], starts[heads[i] + 1]):
                j = places[heads[entry]]
                if j >= 0:
                    gathered += shares[j] * results[entry]
                    results[j] += shares[i] * results[entry]
            results[i] += gathered
        offset = 1 / totals[k] if totals[k] > 0 else 0.0
        for i in range(first, last):
            offset -= shares[i] * results[i] / 2
        for i in range(first, last):
            results[i], places[heads[i]] = results[i] + offset, -1
    return results
