"""The inner loop of k-means. A block is (terms, rows), and small enough to stay in the cache."""

import numpy as np

from plainfit_models.core.compiler import Array, summing_kernel


@summing_kernel
def _squared(points: Array, row: int, centres: Array, cluster: int) -> float:
    squared = 0.0
    for t in range(points.shape[1]):
        squared += (points[np.uint32(row), t] - centres[np.uint32(cluster), t]) ** 2
    return squared


@summing_kernel
def assign(
    blocks: Array, points: Array, norms: Array, weights: Array, centres: Array, labels: Array
) -> tuple[Array, Array, float]:
    """Label rows with their first nearest centre. Returns each one's sum and weight, and J.

    ‖μ‖² − 2x·μ, a matrix product in single precision, picks the centre. Where its rounding or its
    range could matter, the row is measured against every centre by its differences.
    """
    (k, terms), size = centres.shape, blocks.shape[2]
    sums, totals, cost = np.zeros_like(centres), np.zeros(k), 0.0
    rough, lengths = np.empty((k, terms), np.float32), np.zeros(k, np.float32)
    for c in range(k):
        for t in range(terms):
            term = max(min(centres[c, t], 1e15), -1e15)
            rough[c, t], lengths[c] = -2 * term, lengths[c] + term * term
    products, nearest = np.empty((k, size), np.float32), np.zeros(size, np.float32)
    least, second = np.empty(size, np.float32), np.empty(size, np.float32)
    for b in range(len(blocks)):
        np.dot(rough, blocks[b], products)
        least[:], second[:] = np.inf, np.inf
        for c in range(k):
            length = lengths[c]
            for i in range(size):
                score = length + products[c, i]
                nearest[i] = np.float32(c) if score < least[i] else nearest[i]
                second[i], least[i] = min(second[i], max(score, least[i])), min(score, least[i])
        for row in range(b * size, min(b * size + size, len(points))):
            lane, at = np.uint32(row - b * size), np.uint32(row)
            cluster, lead = int(nearest[lane]), second[lane] - least[lane]
            squared = _squared(points, row, centres, cluster)
            reach = norms[at] + squared
            if reach > 1e20 or lead <= 6e-7 * (terms + 4) * reach + 1e-30:
                squared = np.inf
                for c in range(k):
                    other = _squared(points, row, centres, c)
                    if other < squared:
                        cluster, squared = c, other
            labels[at], own, weight = cluster, np.uint32(cluster), weights[at]
            totals[own] += weight
            cost += weight * squared
            for t in range(terms):
                sums[own, t] += weight * points[at, t]
    return sums, totals, cost
