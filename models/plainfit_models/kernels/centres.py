"""The inner loop of k-means. A block is (terms, rows), and small enough to stay in the cache."""

import numpy as np

from plainfit_models.kernels.compiler import Array, summing_kernel


@summing_kernel
def _nearest_exactly(block: Array, row: int, centres: Array) -> tuple[int, float]:
    nearest, least = 0, np.inf
    for c in range(len(centres)):
        squared = 0.0
        for t in range(len(block)):
            squared += (block[t, row] - centres[c, t]) ** 2
        if squared < least:
            nearest, least = c, squared
    return nearest, least


@summing_kernel
def assign(
    blocks: Array, norms: Array, weights: Array, centres: Array, labels: Array
) -> tuple[Array, Array, float]:
    """Label rows with their first nearest centre. Returns each one's sum and weight, and J.

    ‖x − μ‖² = ‖x‖² + ‖μ‖² − 2x·μ is a matrix product. Where its rounding could matter, for a near
    tie or a small distance far from the origin, the row is measured again by its differences.
    """
    k, size = len(centres), blocks.shape[2]
    sums, totals, cost = np.zeros_like(centres), np.zeros(k), 0.0
    products, held, added = np.empty((k, size)), np.zeros((k, size)), np.empty_like(centres)
    least, second, nearest = np.empty(size), np.empty(size), np.zeros(size)
    lengths = [np.dot(centres[c], centres[c]) for c in range(k)]
    for b in range(len(blocks)):
        np.dot(centres, blocks[b], products)
        least[:], second[:] = np.inf, np.inf
        for c in range(k):
            length = lengths[c]
            for i in range(size):
                score = length - 2 * products[c, i]
                nearest[i] = float(c) if score < least[i] else nearest[i]
                second[i], least[i] = min(second[i], max(score, least[i])), min(score, least[i])
        for i in range(size):
            cluster, squared = int(nearest[i]), least[i] + norms[b, i]
            if min(1e4 * (second[i] - least[i]), squared) <= 1e-5 * (norms[b, i] + squared):
                cluster, squared = _nearest_exactly(blocks[b], i, centres)
            labels[b, i], held[np.uint32(cluster), i] = cluster, weights[b, i]
            totals[np.uint32(cluster)] += weights[b, i]
            cost += weights[b, i] * squared
        np.dot(held, blocks[b].T, added)
        for c in range(k):
            for t in range(sums.shape[1]):
                sums[c, t] += added[c, t]
        for i in range(size):
            held[np.uint32(labels[b, i]), i] = 0
    return sums, totals, cost
