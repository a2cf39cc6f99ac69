"""Walking rows down `BinaryTrees`, whose docstring says what the arrays hold."""

import numpy as np

from plainfit_models.core.compiler import Array, kernel

_WALKS = 64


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
    """Many walks descend in step and without branches, so that their waits for memory overlap.

    They are a block of rows in one tree or, where the rows are few, those rows in several trees.
    """
    nodes, rows = np.empty(_WALKS, np.uint32), np.empty(_WALKS, np.uint32)
    for first_row in range(0, len(numbers), _WALKS):
        row_count = min(len(numbers) - first_row, _WALKS)
        trees_at_once = _WALKS // row_count
        for walk in range(_WALKS):
            rows[walk] = first_row + walk % row_count
        for first_tree in range(0, len(outputs), trees_at_once):
            trees = range(first_tree, min(first_tree + trees_at_once, len(outputs)))
            walks, depth = 0, 0
            for tree in trees:
                nodes[walks : walks + row_count] = starts[tree]
                walks, depth = walks + row_count, max(depth, depths[tree])
            for _ in range(depth):
                for walk in range(walks):
                    node, row = nodes[walk], rows[walk]
                    above = numbers[row, inputs[node]] > thresholds[node]
                    listed = (bits[row, inputs[node]] & masks[node]) != 0
                    nodes[walk] = children[node] + np.uint32(above | listed)
            for tree in trees:
                first_walk = (tree - first_tree) * row_count
                for index in range(values.shape[1]):
                    for walk in range(first_walk, first_walk + row_count):
                        sums[rows[walk], outputs[tree] + index] += values[nodes[walk], index]
