"""Exact TreeSHAP (Lundberg et al., 2020), as an integral that Gauss's rule takes exactly.

On the path to a leaf of value v, let z_j be the share of training rows that pass the tests of
input j, and o_j be 1 if this row passes them and otherwise 0. With f_j(t) = z_j + (o_j − z_j)·t,
the leaf gives input i the Shapley value

    v · ∫₀¹ (o_i − z_i) / f_i(t) · Π_j f_j(t) dt.

Each branch changes one input's f. So one pass down a tree finds the products, and one pass up sums
them over the leaves under each branch, which is credited with its change in (o − z) / f.
"""

import numpy as np

from plainfit_models.core.compiler import Array, kernel, summing_kernel

# How a row stands to a branch: it failed an earlier test of this input, fails this one, or passes.
_FAILED_BEFORE, _FAILS, _PASSES = 0, 1, 2


@kernel
def _branches(
    start: int, end: int, inputs: Array, children: Array, covers: Array, points: Array, rule: Array
) -> tuple[Array, Array, Array, Array]:
    """What does not depend on the row, for the branch that leads to each node of one tree.

    That is its parent; the last branch above it that tested the same input, or else the root; and
    for each standing, the factor that changes the product and the credit, at each of the points.
    """
    count = end - start
    parents, earlier = np.zeros(count, np.int64), np.zeros(count, np.int64)
    shares = np.ones(count)
    factors, credits = np.zeros((count, 3, len(points))), np.zeros((count, 3, len(points)))
    for parent in range(count):
        left = np.int64(children[start + parent]) - start
        if left == parent:
            continue
        above = parent
        while above and inputs[start + parents[above]] != inputs[start + parent]:
            above = parents[above]
        for node in range(left, left + 2):
            parents[node], earlier[node] = parent, above
            shares[node] = shares[above] * covers[start + node] / covers[start + parent]
            for standing in range(3):
                old = (standing != _FAILED_BEFORE) - shares[above]
                new = (standing == _PASSES) - shares[node]
                for index in range(len(points)):
                    before = shares[above] + old * points[index]
                    after = shares[node] + new * points[index]
                    factors[node, standing, index] = after / before
                    credits[node, standing, index] = rule[index] * (new / after - old / before)
    return parents, earlier, factors, credits


@summing_kernel
def add_shapley_values(
    starts: Array,
    outputs: Array,
    inputs: Array,
    thresholds: Array,
    masks: Array,
    children: Array,
    values: Array,
    covers: Array,
    points: Array,
    rule: Array,
    numbers: Array,
    bits: Array,
    mixes: Array,
    found: Array,
) -> None:
    for tree in range(len(outputs)):
        start, end = starts[tree], starts[tree + 1]
        parents, earlier, factors, credits = _branches(
            start, end, inputs, children, covers, points, rule
        )
        count = end - start
        standings = np.full(count, _PASSES)
        products, totals = np.ones((count, len(points))), np.zeros((count, len(points)))
        for row in range(len(numbers)):
            if values.shape[1] == 1 and mixes[row, outputs[tree]] == 0:
                continue
            for node in range(1, count):
                test = start + parents[node]
                above = numbers[row, inputs[test]] > thresholds[test]
                listed = (bits[row, inputs[test]] & masks[test]) != 0
                passes = np.int64(children[test]) + (above | listed) == start + node
                standing = (standings[earlier[node]] == _PASSES) * (_FAILS + passes)
                standings[node], value = standing, 0.0
                if children[start + node] == start + node:
                    for index in range(values.shape[1]):
                        value += values[start + node, index] * mixes[row, outputs[tree] + index]
                for index in range(len(points)):
                    product = products[parents[node], index] * factors[node, standing, index]
                    products[node, index], totals[node, index] = product, product * value
            for node in range(count - 1, 0, -1):
                credit = 0.0
                for index in range(len(points)):
                    credit += totals[node, index] * credits[node, standings[node], index]
                    totals[parents[node], index] += totals[node, index]
                found[row, inputs[start + parents[node]]] += credit
