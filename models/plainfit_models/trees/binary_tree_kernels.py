"""Walking rows down `BinaryTrees`, whose docstring says what the arrays hold."""

import numpy as np

from plainfit_models.core.compiler import Array, borrowing_kernel, inlined_kernel, kernel


@kernel
def bits_of(numbers: Array, is_category: Array) -> Array:
    """What masks test: the bit of a category's level, 1 for a missing number, and otherwise 0."""
    bits = np.empty(numbers.shape, np.uint64)
    for row in range(len(numbers)):
        for input in range(len(is_category)):
            number = numbers[row, input]
            if is_category[input]:
                bits[row, input] = np.uint64(1) << np.uint64(number)
            else:
                bits[row, input] = np.isnan(number)
    return bits


@inlined_kernel
def _descend(tests: Array, numbers: Array, bits: Array, node: np.uint64) -> np.uint64:
    test = tests[node]
    is_above = numbers[test["input"]] > test["threshold"]
    is_listed = (bits[test["input"]] & test["mask"]) != 0
    return np.uint64(test["child"]) + np.uint64(is_above | is_listed)


@inlined_kernel
def _find_leaves(
    tests: Array, roots: Array, depth: int, x: Array, bits: Array, leaves: Array
) -> None:
    """One row descends eight trees in step and without branches, so that their waits overlap.

    A leaf is its own child and any other child has a higher index, so the sum of the indices
    rises until all eight are at leaves.
    """
    a, b, c, d = roots[0], roots[1], roots[2], roots[3]
    e, f, g, h = roots[4], roots[5], roots[6], roots[7]
    for _ in range(depth):
        before = a + b + c + d + e + f + g + h
        a, b = _descend(tests, x, bits, a), _descend(tests, x, bits, b)
        c, d = _descend(tests, x, bits, c), _descend(tests, x, bits, d)
        e, f = _descend(tests, x, bits, e), _descend(tests, x, bits, f)
        g, h = _descend(tests, x, bits, g), _descend(tests, x, bits, h)
        if a + b + c + d + e + f + g + h == before:
            break
    leaves[0], leaves[1], leaves[2], leaves[3] = a, b, c, d
    leaves[4], leaves[5], leaves[6], leaves[7] = e, f, g, h


@borrowing_kernel
def add_trees(
    tests: Array,
    roots: Array,
    depths: Array,
    outputs: Array,
    values: Array,
    numbers: Array,
    bits: Array,
    leaves: Array,
    sums: Array,
) -> None:
    """`roots` has the trees' first nodes in groups of eight, and `depths` each group's greatest.

    The last group may have spares. `leaves` is room for a group's leaves of a block of rows.
    """
    for first in range(0, len(numbers), len(leaves)):
        rows = slice(first, first + len(leaves))
        x, own_bits, own_sums = numbers[rows], bits[rows], sums[rows]
        for group in range(len(roots)):
            for row in range(len(x)):
                _find_leaves(tests, roots[group], depths[group], x[row], own_bits[row], leaves[row])
            own_outputs = outputs[8 * group : 8 * group + 8]
            for tree in range(len(own_outputs)):
                for index in range(values.shape[1]):
                    output = np.uint64(own_outputs[tree] + index)
                    for row in range(len(x)):
                        own_sums[row, output] += values[leaves[row, tree], index]
