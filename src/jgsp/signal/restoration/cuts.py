"""Exact total-variation denoising by repeated minimum cuts (Hochbaum 2001), in Numba.

Suppose that a connected group of nodes shares one level, its mean. Nodes above it have an excess
and the others a deficit, and edges carry at most their price. If a flow cancels them, the group is
a plateau. If not, the minimum cut parts the nodes that end above the level from those below. Its
edges stay full, and each side goes on alone from the flow that it has.
"""

from typing import Any, NamedTuple

import numba
import numpy as np

from jgsp.engine.layout import arcs_of

_compiled = numba.njit(cache=True, nogil=True, error_model="numpy")
UNREACHED = 2**30


class Network(NamedTuple):
    """Both arcs of each edge, sorted by their tails.

    Attributes:
        starts: Each node's first arc.
        heads: The node that each arc leads to.
        mirror: The opposite arc.
        room: What each arc can still carry.
    """

    starts: np.ndarray
    heads: np.ndarray
    mirror: np.ndarray
    room: np.ndarray


def network(tails: np.ndarray, heads: np.ndarray, capacities: np.ndarray, size: int) -> Network:
    """Arrange undirected edges, none of them a loop."""
    pattern = arcs_of(np.stack([tails, heads], 1), size)
    places = np.empty(len(pattern.data), np.uint32)
    places[pattern.data] = np.arange(len(places), dtype=np.uint32)
    starts, heads = pattern.indptr.astype(np.uint32), pattern.indices.astype(np.uint32)
    return Network(starts, heads, places[pattern.data ^ 1], capacities[pattern.data >> 1])


def flatten(edges: Network, mass: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each node's level and plateau. Of two that touch, the higher has the larger number."""
    size, levels, mass = len(x), x.astype(float), mass.astype(float)
    edges = edges._replace(room=edges.room.astype(float))
    order, groups = np.arange(size, dtype=np.uint32), np.zeros(size, np.int32)
    state = np.zeros(size), np.zeros(size, np.int32), np.zeros(size, np.uint32)
    _divide(*edges, mass, levels, order, groups, *state, np.zeros((size + 1, 2), np.int64))
    return levels, groups


@_compiled
def _divide(
    starts: Any,
    heads: Any,
    mirror: Any,
    room: Any,
    mass: Any,
    levels: Any,
    order: Any,
    groups: Any,
    excess: Any,
    heights: Any,
    queue: Any,
    stack: Any,
) -> None:
    """Split runs of ``order`` until each is a plateau. A group's number is its first place."""
    # A cut edge has no room either way, so no search or flow leaves a group.
    parents, depth = queue.copy(), 1
    stack[0, 1] = len(order)
    while depth:
        depth -= 1
        low, high = stack[depth, 0], stack[depth, 1]
        for place in range(low, high):
            queue[place] = order[place]
            heights[order[place]] = UNREACHED
        end = low
        for place in range(low, high):
            root = queue[place]
            if heights[root] != UNREACHED:
                continue
            first = end
            end = _component(starts, heads, mirror, room, root, order, first, heights, parents)
            nodes, total, surplus = order[first:end], 0.0, 0.0
            for u in nodes:
                excess[u] += mass[u] * (levels[u] - levels[root])
                total, surplus = total + mass[u], surplus + excess[u]
            level = levels[root] + surplus / total
            for u in nodes:
                excess[u] -= mass[u] * surplus / total
                levels[u], groups[u] = level, first
            if end - first == 1:
                continue
            _along_tree(heads, mirror, room, excess, nodes, parents)
            middle = first + _cut(starts, heads, mirror, room, excess, nodes, heights, parents)
            if first < middle < end:
                stack[depth, 0], stack[depth, 1] = first, middle
                stack[depth + 1, 0], stack[depth + 1, 1] = middle, end
                depth += 2
            for u in nodes:
                heights[u] = 0


@_compiled
def _component(
    starts: Any,
    heads: Any,
    mirror: Any,
    room: Any,
    root: Any,
    order: Any,
    first: int,
    heights: Any,
    parents: Any,
) -> int:
    """Write the root's component into ``order``, breadth first, and each node's arc towards it."""
    order[first], heights[root], end = root, 0, first + 1
    while first < end:
        u, first = order[first], first + 1
        for arc in range(starts[u], starts[u + 1]):
            v = heads[arc]
            if heights[v] == UNREACHED and room[arc] + room[mirror[arc]] > 0:
                order[end], heights[v], parents[v], end = v, 0, mirror[arc], end + 1
    return end


@_compiled
def _along_tree(heads: Any, mirror: Any, room: Any, excess: Any, nodes: Any, parents: Any) -> None:
    """Send what fits of each excess or deficit to the root: one sweep for flows that go far."""
    for place in range(len(nodes) - 1, 0, -1):
        u = nodes[place]
        arc = parents[u]
        flow = max(min(excess[u], room[arc]), -room[mirror[arc]])
        room[arc] -= flow
        room[mirror[arc]] += flow
        excess[u] -= flow
        excess[heads[arc]] += flow


@_compiled
def _cut(
    starts: Any,
    heads: Any,
    mirror: Any,
    room: Any,
    excess: Any,
    nodes: Any,
    heights: Any,
    ring: Any,
) -> int:
    """Push and relabel; then put the nodes that still reach a deficit first, and count them."""
    size, queue = len(nodes), nodes.copy()
    while True:
        reached = 0  # A height is the number of arcs with room on the way to a deficit.
        for u in nodes:
            heights[u] = 0 if excess[u] < 0 else UNREACHED
            if excess[u] < 0:
                queue[reached], reached = u, reached + 1
        place = 0
        while place < reached:
            u, place = queue[place], place + 1
            for arc in range(starts[u], starts[u + 1]):
                v = heads[arc]
                if heights[v] == UNREACHED and room[mirror[arc]] > 0:
                    heights[v], queue[reached], reached = heights[u] + 1, v, reached + 1
        waiting = 0
        for place in range(reached - 1, -1, -1):
            if excess[queue[place]] > 0:
                ring[waiting], waiting = queue[place], waiting + 1
        if not waiting:
            break
        front, back, relabels = 0, waiting, 0  # Heights go stale, so search again now and then.
        while waiting and relabels < size // 2 + 4:
            u = ring[front]
            front, waiting = front + 1 if front + 1 < size else 0, waiting - 1
            while excess[u] > 0 and heights[u] < size:
                lowest = UNREACHED - 1
                for arc in range(starts[u], starts[u + 1]):
                    if room[arc] <= 0:
                        continue
                    v = heads[arc]
                    if heights[v] >= heights[u]:
                        lowest = min(lowest, heights[v])
                        continue
                    flow, was_idle = min(excess[u], room[arc]), excess[v] <= 0
                    room[arc] -= flow
                    room[mirror[arc]] += flow
                    excess[u] -= flow
                    excess[v] += flow
                    if was_idle and excess[v] > 0:
                        ring[back] = v
                        back, waiting = back + 1 if back + 1 < size else 0, waiting + 1
                    if excess[u] <= 0:
                        break
                if excess[u] > 0:
                    heights[u], relabels = lowest + 1, relabels + 1
    end = reached  # Close the cut.
    for u in nodes:
        if heights[u] == UNREACHED:
            queue[end], end = u, end + 1
            for arc in range(starts[u], starts[u + 1]):
                if heights[heads[arc]] != UNREACHED:
                    room[arc] = room[mirror[arc]] = 0
    for place in range(size):
        nodes[place] = queue[place]
    return reached
