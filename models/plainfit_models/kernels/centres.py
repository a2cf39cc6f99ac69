"""The inner loop of k-means."""

import numpy as np

from plainfit_models.kernels.compiler import Array, summing_kernel


@summing_kernel
def assign(
    blocks: Array, weights: Array, centres: Array, labels: Array
) -> tuple[Array, Array, float]:
    """Label rows with their first nearest centre. Returns each one's sum and weight, and J.

    `blocks` is (blocks, terms, rows), so that a block stays in the cache. Terms go four at a time.
    `labels` starts as zeros.
    """
    count, terms, size = blocks.shape
    sums, totals, cost = np.zeros_like(centres), np.zeros(len(centres)), 0.0
    squared, least = np.empty(size), np.empty(size)
    for b in range(count):
        block, nearest, least[:] = blocks[b], labels[b], np.inf
        for c in range(len(centres)):
            squared[:] = 0
            for four in range(terms // 4):
                t = 4 * four
                w, x, y, z = centres[c, t], centres[c, t + 1], centres[c, t + 2], centres[c, t + 3]
                for i in range(size):
                    p, q = block[t, i] - w, block[t + 1, i] - x
                    r, s = block[t + 2, i] - y, block[t + 3, i] - z
                    squared[i] += p * p + q * q + r * r + s * s
            for i in range(size):
                nearest[i] = max(nearest[i], c * (squared[i] < least[i]))
                least[i] = min(squared[i], least[i])
        for i in range(size):
            cluster, weight = np.uint32(nearest[i]), weights[b, i]
            totals[cluster] += weight
            cost += weight * least[i]
            for t in range(terms):
                sums[cluster, t] += weight * block[t, i]
    return sums, totals, cost
