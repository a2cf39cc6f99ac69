"""The product that Newton's method spends its time in."""

import numpy as np

from plainfit_models.core.compiler import Array, kernel


@kernel
def sparse_gram(pointers: Array, terms: Array, values: Array, weights: Array, width: int) -> Array:
    """Xᵀ·diag(weights)·X for a matrix of compressed rows."""
    half = np.zeros((width, width))
    for row in range(len(weights)):
        end = np.uint64(pointers[row + 1])
        for first in range(np.uint64(pointers[row]), end):
            term, amount = np.uint32(terms[first]), weights[row] * values[first]
            half[term, term] += amount * values[first] / 2
            for second in range(first + np.uint64(1), end):
                half[term, np.uint32(terms[second])] += amount * values[second]
    return half + half.T
