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
    for place in range(len(edges)):
        padded[place] = edges[place]
    counts = np.empty(_BLOCK, np.uint64)
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK]
        counts[:] = 0
        step = size // 2
        while step:
            reach, stride = np.uint64(step - 1), np.uint64(step)
            for place in range(len(block)):
                counts[place] += stride * np.uint64(padded[counts[place] + reach] < block[place])
            step //= 2
        for place in range(len(block)):
            out[start + place] = missing_bin if np.isnan(block[place]) else np.int64(counts[place])
