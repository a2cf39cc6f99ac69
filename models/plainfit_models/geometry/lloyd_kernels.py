"""The inner loop of k-means.

A row's lead is a lower bound on how much nearer its own centre is than any other. As in Hamerly's
method, the row is measured again only once the centres have moved far enough to use that up.
A missing number is NaN, and adds to no distance, sum or total.
"""

import numpy as np

from plainfit_models.core.compiler import Array, summing_kernel

_BLOCK = 256  # This many rows stay in the cache.
_CENTRES_AT_ONCE = 4  # A row's ranking stays in registers while this many are compared.


@summing_kernel
def _nearest(points: Array, row: int, centres: Array) -> tuple[int, float]:
    """A row's first nearest centre and its lead, less a margin for rounding."""
    nearest, least, second = 0, np.inf, np.inf
    for cluster in range(len(centres)):
        squared = 0.0
        for t in range(points.shape[1]):
            gap = points[row, t] - centres[cluster, t]
            squared += (0.0 if np.isnan(gap) else gap) ** 2
        nearest = cluster if squared < least else nearest
        least, second = min(least, squared), min(second, max(least, squared))
    return nearest, (1 - 1e-9) * np.sqrt(second) - np.sqrt(least)


@summing_kernel
def _rank(lengths: Array, products: Array, nearest: Array, least: Array, second: Array) -> None:
    """Find each row's centre with the least score, that score, and the second least."""
    least[:], second[:] = np.inf, 1e20
    for first in range(0, len(lengths), _CENTRES_AT_ONCE):
        for i in range(_BLOCK):
            best, low, next_low = nearest[i], least[i], second[i]
            for offset in range(_CENTRES_AT_ONCE):
                c = np.uint32(first + offset)
                score = lengths[c] + products[c, i]
                best, beaten = (np.float32(c), low) if score < low else (best, score)
                next_low = beaten if beaten < next_low else next_low
                low = score if score < low else low
            nearest[i], least[i], second[i] = best, low, next_low


@summing_kernel
def _label(
    points: Array, norms: Array, centres: Array, rows: Array, labels: Array, leads: Array
) -> None:
    """Give each of the `rows` its first nearest centre, and its lead.

    ‖μ‖² − 2x·μ, a matrix product in single precision, picks the centre. Where its rounding or its
    range could matter, or a number is missing, the row is measured by its differences.
    """
    k, terms = centres.shape
    padded = k + -k % _CENTRES_AT_ONCE
    rough, lengths = np.zeros((padded, terms), np.float32), np.zeros(padded, np.float32)
    lengths[k:] = np.inf
    for c in range(k):
        for t in range(terms):
            term = max(min(centres[c, t], 1e15), -1e15)
            rough[c, t], lengths[c] = -2 * term, lengths[c] + term * term
    block, products = np.zeros((_BLOCK, terms), np.float32), np.empty((padded, _BLOCK), np.float32)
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
        _rank(lengths, products, nearest, least, second)
        for i in range(_BLOCK):  # Bounds on the squared distances to the two nearest centres.
            norm = own_norms[i]
            at_most = norm + least[i] + rounding * (2 * norm + least[i]) + 1e-30
            at_least = norm + second[i] - rounding * (2 * norm + second[i])
            own_leads[i] = np.sqrt(max(at_least, 0)) - np.sqrt(at_most) if norm < 1e20 else 0
        for i in range(len(own)):
            row = own[i]
            if own_leads[i] > 0:
                labels[row], leads[row] = np.int32(nearest[i]), own_leads[i]
            else:
                labels[row], leads[row] = _nearest(points, row, centres)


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
    """Label the rows, and return what their moves add to the clusters' sums and totals, and to J.

    A row whose `former` label is -1 was in no cluster. `losses` holds, for each cluster, the most
    by which its rows' leads can have shrunk.
    """
    doubtful: Array = np.empty(len(labels), np.uint32)
    count = 0
    for row in range(len(labels)):
        label = former[row]
        lead = leads[row] - losses[np.uint32(max(label, 0))]
        labels[row], leads[row], doubtful[np.uint32(count)] = label, lead, row
        count += not lead > 0
    doubtful = doubtful[:count]
    _label(points, norms, centres, doubtful, labels, leads)
    moved, count = np.empty(len(labels), np.uint32), 0
    for row in doubtful:
        moved[count] = row
        count += labels[row] != former[row]
    sums, totals, cost = np.zeros_like(centres), np.zeros_like(centres), 0.0
    for sign, side in ((1.0, labels), (-1.0, former)):
        for row in moved[:count]:
            if side[row] >= 0:
                cluster, weight = np.uint32(side[row]), sign * weights[row]
                for t in range(points.shape[1]):
                    is_known = not np.isnan(points[row, t])
                    term, share = (points[row, t], weight) if is_known else (0.0, 0.0)
                    totals[cluster, t] += share
                    sums[cluster, t] += share * term
                    cost += share * (term - centres[cluster, t]) ** 2
    return sums, totals, cost
