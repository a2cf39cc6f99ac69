"""The inner loop of k-means.

A row's lead is a lower bound on how much nearer its own centre is than any other. As in Hamerly's
method, the row is measured again only once the centres have moved far enough to use that up.
"""

import numpy as np

from plainfit_models.core.compiler import Array, summing_kernel

_BLOCK = 256  # This many rows stay in the cache.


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
def _label(
    points: Array, norms: Array, centres: Array, rows: Array, labels: Array, leads: Array
) -> None:
    """Give each of the `rows` its first nearest centre, and its lead.

    ‖μ‖² − 2x·μ, a matrix product in single precision, picks the centre. Where its rounding or its
    range could matter, the row is measured against every centre by its differences.
    """
    k, terms = centres.shape
    rough, lengths = np.empty((k, terms), np.float32), np.zeros(k, np.float32)
    for c in range(k):
        for t in range(terms):
            term = max(min(centres[c, t], 1e15), -1e15)
            rough[c, t], lengths[c] = -2 * term, lengths[c] + term * term
    block, products = np.zeros((_BLOCK, terms), np.float32), np.empty((k, _BLOCK), np.float32)
    least, second = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float32)
    nearest = np.zeros(_BLOCK, np.float32)
    own_norms, own_leads = np.zeros(_BLOCK), np.zeros(_BLOCK)
    rounding = 6e-7 * (terms + 4)
    for start in range(0, len(rows), _BLOCK):
        own = rows[start : start + _BLOCK]
        for i in range(len(own)):
            row = own[i]
            own_norms[i] = norms[row]
            for t in range(terms):
                block[i, t] = points[row, t]
        np.dot(rough, block.T, products)
        least[:], second[:] = np.inf, 1e20
        for c in range(k):
            length = lengths[c]
            for i in range(_BLOCK):
                score = length + products[c, i]
                nearest[i] = np.float32(c) if score < least[i] else nearest[i]
                second[i], least[i] = min(second[i], max(score, least[i])), min(score, least[i])
        for i in range(_BLOCK):  # Bounds on the squared distances to the two nearest centres.
            norm = own_norms[i]
            at_most = norm + least[i] + rounding * (2 * norm + least[i]) + 1e-30
            at_least = norm + second[i] - rounding * (2 * norm + second[i])
            own_leads[i] = np.sqrt(max(at_least, 0)) - np.sqrt(at_most) if norm < 1e20 else 0
        for i in range(len(own)):
            row, is_sure = own[i], own_leads[i] > 0
            labels[row] = np.int32(nearest[i]) if is_sure else _nearest(points, row, centres)
            leads[row] = own_leads[i] if is_sure else 0


@summing_kernel
def reassign(
    points: Array,
    norms: Array,
    weights: Array,
    former: Array,
    labels: Array,
    leads: Array,
    centres: Array,
    losses: Array,
) -> tuple[Array, Array, float]:
    """Label the rows, and return what their moves add to each cluster's sum and weight, and to J.

    A row whose `former` label is -1 was in no cluster. `losses` holds, for each cluster, the most
    by which its rows' leads can have shrunk.
    """
    doubtful: Array = np.empty(len(labels), np.uint32)
    count = 0
    for row in range(len(labels)):
        labels[row], doubtful[count] = former[row], row
        leads[row] -= losses[former[row]]
        count += not leads[row] > 0
    doubtful = doubtful[:count]
    _label(points, norms, centres, doubtful, labels, leads)
    moved, count = np.empty(len(labels), np.uint32), 0
    for row in doubtful:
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
