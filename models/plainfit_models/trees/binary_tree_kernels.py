"""Walking many rows down `BinaryTrees`, whose docstring says what the arrays hold."""

import numpy as np

from plainfit_models.core.compiler import Array, kernel

_BLOCK = 64


@kernel
def add_trees(
    starts: Array,
    outputs: Array,
    depths: Array,
    inputs: Array,
    thresholds: Array,
    masks: Array,
    children: Array,
    values: Array,
    numbers: Array,
    bits: Array,
    sums: Array,
) -> None:
    """A block of rows descends in step and without branches, so their waits for memory overlap."""
    nodes = np.empty(_BLOCK, np.uint32)
    for first in range(0, len(numbers), _BLOCK):
        block, block_bits = numbers[first : first + _BLOCK], bits[first : first + _BLOCK]
        for tree in range(len(outputs)):
            nodes[:] = starts[tree]
            for _ in range(depths[tree]):
                for row in range(len(block)):
                    node = nodes[row]
                    above = block[row, inputs[node]] > thresholds[node]
                    listed = (block_bits[row, inputs[node]] & masks[node]) != 0
                    nodes[row] = children[node] + np.uint32(above | listed)
            for row in range(len(block)):
                for index in range(values.shape[1]):
                    sums[first + row, outputs[tree] + index] += values[nodes[row], index]
