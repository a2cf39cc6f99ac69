"""The inner loop of k-means."""

import numpy as np

from plainfit_models.kernels.compiler import Array, summing_kernel

_BLOCK = 256


@summing_kernel
def assign(
    columns: Array, weights: Array, centres: Array, start: int, end: int, labels: Array
) -> tuple[Array, Array, float]:
    """Label the rows from `start` to `end` of (terms, rows) with their first nearest centre.

    Returns each centre's sum of rows, its weight, and J.
    """
    sums, totals, cost = np.zeros_like(centres), np.zeros(len(centres)), 0.0
    squared, least = np.empty(_BLOCK), np.empty(_BLOCK)
    for first in range(start, end, _BLOCK):
        last = min(first + _BLOCK, end)
        nearest, shares = labels[first:last], weights[first:last]
        least[:] = np.inf
        for c in range(len(centres)):
            squared[:] = 0
            for term in range(len(columns)):
                cells, centre = columns[term, first:last], centres[c, term]
                for i in range(len(cells)):
                    squared[i] += (cells[i] - centre) * (cells[i] - centre)
            for i in range(len(nearest)):
                nearest[i] = c if squared[i] < least[i] else nearest[i]
                least[i] = min(squared[i], least[i])
        for i in range(len(nearest)):
            totals[nearest[i]] += shares[i]
            cost += shares[i] * least[i]
            for term in range(len(columns)):
                sums[nearest[i], term] += shares[i] * columns[term, first + i]
    return sums, totals, cost
