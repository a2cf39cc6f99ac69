"""The inner loop of k-means. A block is (terms, rows), and small enough to stay in the cache."""

import numpy as np

from plainfit_models.core.compiler import Array, summing_kernel


@summing_kernel
def _nearest(points: Array, row: int, centres: Array) -> int:
    nearest, least = 0, np.inf
    for cluster in range(len(centres)):
        squared = 0.0
        for t in range(points.shape[1]):
            squared += (points[row, t] - centres[cluster, t]) ** 2
        if squared < least:
            nearest, least = cluster, squared
    return nearest


@summing_kernel
def _label(blocks: Array, points: Array, norms: Array, centres: Array, labels: Array) -> None:
    """Give each row its first nearest centre.

    ‖μ‖² − 2x·μ, a matrix product in single precision, picks the centre. Where its rounding or its
    range could matter, the row is measured against every centre by its differences.
    """
    (k, terms), size = centres.shape, blocks.shape[2]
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
        own_norms, own_labels = norms[b * size : b * size + size], labels[b * size :]
        for i in range(len(own_norms)):
            reach, lead = 2 * own_norms[i] + least[i], second[i] - least[i]
            is_sure = (reach < 1e20) & (lead > 6e-7 * (terms + 4) * reach + 1e-30)
            own_labels[i] = np.int32(nearest[i]) if is_sure else np.int32(-1)
    for row in range(len(labels)):
        if labels[row] < 0:
            labels[row] = _nearest(points, row, centres)


@summing_kernel
def reassign(
    blocks: Array,
    points: Array,
    norms: Array,
    weights: Array,
    centres: Array,
    former: Array,
    labels: Array,
) -> tuple[Array, Array, float]:
    """Label the rows, and return what their moves add to each cluster's sum and weight, and to J.

    A row whose `former` label is -1 was in no cluster.
    """
    _label(blocks, points, norms, centres, labels)
    moved, count = np.empty(len(labels), np.uint32), 0
    for row in range(len(labels)):
        moved[count] = row
        count += labels[row] != former[row]
    sums, totals, cost = np.zeros_like(centres), np.zeros(len(centres)), 0.0
    for sign, side in ((1.0, labels), (-1.0, former)):
        for row in moved[:count]:
            if side[row] >= 0:
                cluster, weight = np.uint32(side[row]), sign * weights[row]
                totals[cluster] += weight
                for t in range(points.shape[1]):
                    sums[cluster, t] += weight * points[row, t]
                    cost += weight * (points[row, t] - centres[cluster, t]) ** 2
    return sums, totals, cost
