"""The search for each value's bin."""

import numpy as np

from plainfit_models.core.compiler import Array, kernel

_BLOCK = 64


@kernel
def find_bins(values: Array, edges: Array, missing_bin: int, out: Array) -> None:
    """Count the edges below each value.

    A block of values is bisected in step and without branches, which is several times as fast as
    `np.searchsorted`.
    """
    size = 1
    while size <= len(edges):
        size *= 2
    padded = np.full(size, np.inf)
    for index in range(len(edges)):
        padded[index] = edges[index]
    counts = np.empty(_BLOCK, np.uint64)
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK]
        counts[:] = 0
        step = size // 2
        while step:
            reach, stride = np.uint64(step - 1), np.uint64(step)
            for index in range(len(block)):
                counts[index] += stride * np.uint64(padded[counts[index] + reach] < block[index])
            step //= 2
        for index in range(len(block)):
            out[start + index] = missing_bin if np.isnan(block[index]) else np.int64(counts[index])
