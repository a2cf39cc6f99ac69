"""Which number each cluster gets, and which clusters of two models are the same one."""

import numpy as np

from plainfit_models.core.run import Run
from plainfit_models.core.table import Array, Table


def largest_first(labels: Array, k: int, weights: Array | None = None) -> Array:
    """The old number of each new cluster. Of two as large, the one with the earlier row leads."""
    firsts = np.full(k, len(labels))
    firsts[labels[::-1]] = np.arange(len(labels))[::-1]
    return np.lexsort((firsts, -np.bincount(labels, weights, k)))


def cluster_order(labels: Array, k: int, table: Table, run: Run) -> Array:
    """The old number of each new cluster, given the cluster of each of the table's rows.

    A cluster takes the number of the earlier version's cluster that it matches, if that is below
    k. The others take the numbers that are left, the largest cluster first.
    """
    by_size, order = largest_first(labels, k, table.weights), np.full(k, -1)
    if run.earlier_clusters is not None:
        earlier = run.earlier_clusters[table.rows]
        for cluster, number in best_matches(labels[earlier >= 0], earlier[earlier >= 0]).items():
            if number < k:
                order[number] = cluster
    order[order < 0] = by_size[~np.isin(by_size, order)]
    return order


def best_matches(first: Array, second: Array) -> dict[int, int]:
    """Pairs the clusters of two labellings one to one, so that the most rows agree.

    >>> best_matches(np.array([0, 0, 1, 1, 2]), np.array([1, 1, 0, 0, 0]))
    {0: 1, 1: 0}
    """
    from scipy.optimize import linear_sum_assignment

    shared = np.zeros((first.max(initial=0) + 1, second.max(initial=0) + 1))
    np.add.at(shared, (first, second), 1)
    pairs = zip(*linear_sum_assignment(shared, maximize=True), strict=True)
    return {int(own): int(other) for own, other in pairs if shared[own, other]}


def renumbered_like(labels: Array, others: Array) -> Array:
    """Each row's cluster under the number of its best match in `others`, or -1 if it has none."""
    matches = best_matches(labels, others)
    return np.array([matches.get(label, -1) for label in range(labels.max() + 1)])[labels]
