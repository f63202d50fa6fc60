"""Line searches on the dual problem, for one group of nodes after another."""

from typing import Any

import numba
import numpy as np

_MOST_TRIALS = 100


@numba.njit(cache=True, error_model="numpy")
def search_groups(
    incidence: Any, order: Any, labels: Any, direction: Any, barrier: float, prices: Any, slack: Any
) -> None:
    """Move each group along its part of ``direction``, to near the lowest point on that line.

    Args:
        incidence: Where each node's edges start, their numbers, and their other ends.
        order: The nodes to move, with each group's together.
        labels: The group of each node.
        direction: One number a node; either sign will do.
        barrier: The weight of the logarithms.
        prices: One a node, changed in place.
        slack: One an edge, changed in place.
    """
    starts, edges, others = incidence
    touched, levels, rates = np.empty_like(edges), np.empty(len(slack)), np.empty(len(slack))
    first = 0
    while first < len(order):
        last, size, label = first, 0, labels[order[first]]
        low, high = -np.inf, np.inf  # Prices must stay positive.
        while last < len(order) and labels[order[last]] == label:
            node, last = order[last], last + 1
            if direction[node] > 0:
                low = max(low, -prices[node] / direction[node])
            elif direction[node] < 0:
                high = min(high, -prices[node] / direction[node])
            for at in range(starts[node], starts[node + 1]):
                is_inside = labels[others[at]] == label
                if not is_inside or node < others[at]:
                    touched[size], levels[size] = edges[at], slack[edges[at]]
                    rates[size] = (direction[node] + is_inside * direction[others[at]]) / 2
                    size += 1

        step, goal = 0.0, 0.0
        for trial in range(_MOST_TRIALS):
            slope, curvature = 0.0, 0.0
            for i in range(size):
                weight = max(levels[i] + step * rates[i], 0.0)
                slope += 2 * weight * rates[i]
                curvature += 2 * (weight > 0) * rates[i] ** 2
            for i in range(first, last):
                share = direction[order[i]] / (prices[order[i]] + step * direction[order[i]])
                slope -= barrier * share
                curvature += barrier * share**2
            if abs(slope) <= goal:
                break
            if trial == 0:
                goal = abs(slope) / 100
            low, high = (step, high) if slope < 0 else (low, step)
            better = step - slope / curvature
            better = better if low < better < high else (low + high) / 2
            if not low < better < high:
                break
            step = better

        for i in range(size):
            slack[touched[i]] = levels[i] + step * rates[i]
        for i in range(first, last):
            prices[order[i]] += step * direction[order[i]]
        first = last
