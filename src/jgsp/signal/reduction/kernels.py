"""Eliminating nodes one at a time, in Numba. Importing this loads Numba, so do it lazily.

Eliminating a node of total weight ``d`` joins each two of its neighbours by ``wᵢ wⱼ / d``. Nothing
is subtracted, so the results are accurate however much the weights differ.
"""

import numpy as np
from numba import njit
from numpy import ndarray


@njit(cache=True, fastmath={"contract"}, error_model="numpy")
def eliminate(
    lists: tuple[ndarray, ndarray, ndarray, ndarray],
    is_kept: ndarray,
    limits: tuple[float, float],
    results: tuple[ndarray, ndarray, ndarray, ndarray, ndarray],
) -> bool:
    """Eliminate all but the kept nodes, fewest neighbours first, unless that exceeds the limits.

    Args:
        lists: Where each node's neighbours begin and how many they are; their ids and weights,
            with spare room after them. These are used up.
        is_kept: Which nodes to leave. Their lists are never read or updated.
        limits: The most entries that the lists may hold at once, and the most multiplications.
        results: Receives the order; the starts, neighbours and shares of each node in that order;
            and their total weights.
    """
    (begins, sizes, heads, weights), (order, starts, later, shares, totals) = lists, results
    n, end, step, work = len(sizes), sizes.sum(), 0, 0.0
    rooms, degrees, is_gone, live = sizes.copy(), sizes.copy(), np.zeros(n, np.bool_), end
    places, spots, near, seen = np.full(n, -1), np.full(n, -1), np.full(n, -1), np.full(n, -1)
    fills, given = np.zeros(n), live
    # Each degree has a ring of its nodes, through the extra node `n + degree`.
    after, before, least = np.arange(2 * n + 1), np.arange(2 * n + 1), 0

    def enter(u: int) -> None:
        ring = n + min(degrees[u], n)
        after[u], before[u] = ring, before[ring]
        after[before[u]], before[ring] = u, u

    for u in range(n):
        if not is_kept[u]:
            enter(u)
    while step < len(order):
        while after[n + least] == n + least:
            least += 1
        v = after[n + least]
        sizes[v] = _tidied(heads[begins[v] :], weights[begins[v] :], sizes[v], is_gone, spots)
        d, near[0], places[v], group, free = sizes[v] + 1, v, 0, 1, 0
        for i in range(1, d):
            near[i] = heads[begins[v] + i - 1]
            places[near[i]], free = i, free + (not is_kept[near[i]])
        # Neighbours that have no further ones go with it, so that the rest are updated only once.
        for i in range(1, d):
            u = near[i]
            k, last = begins[u], begins[u] + sizes[u]
            if not is_kept[u] and sizes[u] < d:
                while k < last and (places[heads[k]] >= 0 or is_gone[heads[k]]):
                    k += 1
                if k == last:
                    near[i], places[near[group]] = near[group], i
                    near[group], places[u], group = u, group, group + 1
        foreseen = work + (len(order) - step) * free * (d / 3)  # Degrees seldom fall again.
        growth = (live - given) * (len(order) / step if 64 < step < len(order) / 8 else 1)
        is_full = starts[step] + group * d > len(later)
        if given + growth > limits[0] or foreseen > limits[1] or is_full:
            return False

        for i in range(group):
            u, first = near[i], starts[step + i]
            after[before[u]], before[after[u]], live = after[u], before[u], live - degrees[u]
            _fill(fills, i, i + 1, d, shares, starts[step:], totals[step : step + i])
            for k in range(begins[u], begins[u] + sizes[u]):
                if places[heads[k]] > i:
                    fills[places[heads[k]]] += weights[k]
            total = 0.0
            for j in range(i + 1, d):
                total += fills[j]
            for j in range(i + 1, d):
                later[first + j - i - 1] = near[j]
                shares[first + j - i - 1] = fills[j] / total if total else 0.0
            order[step + i], totals[step + i], is_gone[u] = u, total, True
            starts[step + i + 1] = first + d - i - 1

        for i in range(group, d):
            u = near[i]
            if is_kept[u]:
                continue
            is_hub = sizes[u] > 16 * d + 64  # Searching its list each time would be quadratic.
            degree, needed = degrees[u], sizes[u] + d - group
            if is_hub and needed > rooms[u]:
                degree = _tidied(heads[begins[u] :], weights[begins[u] :], sizes[u], is_gone, spots)
                sizes[u], needed = degree, 5 * (degree + d - group) // 4
                degree += 1
            if needed > rooms[u]:
                rooms[u] = 3 * needed // 2
                if end + rooms[u] > len(heads):
                    return False
                for k in range(sizes[u]):
                    heads[end + k], weights[end + k] = heads[begins[u] + k], weights[begins[u] + k]
                begins[u], end = end, end + rooms[u]
            _fill(fills, i, group, d, shares, starts[step:], totals[step : step + group])
            size, seen[i], work = sizes[u], i, work + group * d
            others, links = heads[begins[u] :], weights[begins[u] :]
            if not is_hub:
                size = 0
                for k in range(sizes[u]):
                    other, link, j = others[k], links[k], places[others[k]]
                    if j >= group and seen[j] != i:
                        link, seen[j] = link + fills[j], i
                    others[size], links[size] = other, link
                    size += not is_gone[other]
            for j in range(group, d):
                if seen[j] != i:
                    others[size], links[size], size = near[j], fills[j], size + 1
            degree = degree + d - group - 2 if is_hub else size
            sizes[u], degrees[u], live = size, degree, live + degree - degrees[u]
            after[before[u]], before[after[u]], least = after[u], before[u], min(least, degree)
            enter(u)
        for i in range(d):
            places[near[i]], seen[i] = -1, -1
        step += group
    return True


@njit(cache=True, fastmath={"contract"})
def _fill(
    fills: ndarray, i: int, first: int, d: int, shares: ndarray, starts: ndarray, totals: ndarray
) -> None:
    """Add up what a group's eliminations put between the ``i``-th of ``d`` nodes and later ones."""
    sums = fills[first:d]
    for j in range(len(sums)):
        sums[j] = 0
    for k in range(len(totals)):
        weight, row = totals[k] * shares[starts[k] + i - k - 1], shares[starts[k] + first - k - 1 :]
        for j in range(len(sums)):
            sums[j] += weight * row[j]


@njit(cache=True)
def _tidied(heads: ndarray, weights: ndarray, size: int, is_gone: ndarray, places: ndarray) -> int:
    """Merge a list's repeats and drop its eliminated nodes, in place; give its new size."""
    count = 0
    for k in range(size):
        u = heads[k]
        if places[u] >= 0:
            weights[places[u]] += weights[k]
        elif not is_gone[u]:
            heads[count], weights[count], places[u] = u, weights[k], count
            count += 1
    for k in range(count):
        places[heads[k]] = -1
    return count


@njit(cache=True)
def eliminate_at_random(
    edges: ndarray, weights: ndarray, size: int, removed: int, random: np.random.Generator
) -> ndarray:
    """Eliminate the first nodes, each for a random tree on its neighbours, in place.

    The tree's mean is the exact clique (Gao, Kyng, Spielman 2023). Gives which edges are left.
    """
    firsts, nexts, places = np.full(size, -1), np.full(len(edges), -1), np.full(size, -1)
    is_left, slots = np.zeros(len(edges), np.bool_), np.full(size, -1)
    near, links, sums = np.full(size, -1), np.zeros(size), np.zeros(size + 1)

    def add(edge: int, u: int, v: int, weight: float) -> None:
        first = min(u, v)
        edges[edge, 0], edges[edge, 1], weights[edge] = first, max(u, v), weight
        nexts[edge], firsts[first], is_left[edge] = firsts[first], edge, first >= removed

    for edge in range(len(edges)):
        add(edge, edges[edge, 0], edges[edge, 1], weights[edge])
    for node in range(removed):
        d, edge = 0, firsts[node]
        while edge >= 0:
            u = edges[edge, 1]
            if places[u] < 0:
                places[u], near[d], links[d], slots[d] = d, u, 0, edge
                d += 1
            links[places[u]] += weights[edge]
            edge = nexts[edge]
        rising, sums[d] = np.argsort(links[:d]), 0
        for i in range(d - 1, -1, -1):
            sums[i], places[near[i]] = sums[i + 1] + links[rising[i]], -1
        for i in range(d - 1):  # Join each neighbour to a heavier one, chosen by weight.
            mark, low, high = random.random() * sums[i + 1], i + 1, d - 1
            while low < high:
                middle = (low + high + 1) // 2
                low, high = (middle, high) if sums[middle] > mark else (low, middle - 1)
            weight = links[rising[i]] * (sums[i + 1] / sums[0]) if sums[0] else 0.0
            add(slots[i], near[rising[i]], near[rising[low]], weight)
    return is_left
