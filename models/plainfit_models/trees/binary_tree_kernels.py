"""Walking rows down `BinaryTrees`, whose docstring says what the arrays hold."""

import numpy as np

from plainfit_models.core.compiler import Array, borrowing_kernel, inlined_kernel, kernel

_ROWS_IN_CACHE = 1024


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
def _find_leaves(tests: Array, roots: Array, x: Array, bits: Array) -> tuple[np.uint64, ...]:
    """One row descends eight trees in step and without branches, so that their waits overlap.

    A leaf is its own child and any other child has a higher index, so the sum of the indices
    rises until all eight are at leaves.
    """
    a, b, c, d = roots[0], roots[1], roots[2], roots[3]
    e, f, g, h = roots[4], roots[5], roots[6], roots[7]
    moved = True
    while moved:
        before = a + b + c + d + e + f + g + h
        a, b = _descend(tests, x, bits, a), _descend(tests, x, bits, b)
        c, d = _descend(tests, x, bits, c), _descend(tests, x, bits, d)
        e, f = _descend(tests, x, bits, e), _descend(tests, x, bits, f)
        g, h = _descend(tests, x, bits, g), _descend(tests, x, bits, h)
        moved = a + b + c + d + e + f + g + h > before
    return a, b, c, d, e, f, g, h


@borrowing_kernel
def add_trees(
    tests: Array,
    roots: Array,
    outputs: Array,
    values: Array,
    numbers: Array,
    bits: Array,
    sums: Array,
) -> None:
    """`roots` has the trees' first nodes in rows of eight, of which the last may have spares."""
    for first_row in range(0, len(numbers), _ROWS_IN_CACHE):
        for group in range(len(roots)):
            own_outputs = outputs[8 * group : 8 * group + 8]
            for row in range(first_row, min(first_row + _ROWS_IN_CACHE, len(numbers))):
                leaves = _find_leaves(tests, roots[group], numbers[row], bits[row])
                for index in range(values.shape[1]):
                    for tree in range(len(own_outputs)):
                        output = np.uint64(own_outputs[tree] + index)
                        sums[row, output] += values[leaves[tree], index]
