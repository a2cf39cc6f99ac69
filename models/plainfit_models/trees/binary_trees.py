"""Many binary trees as one set of flat arrays, and the sum of their answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from plainfit_models.core.integrity import ANY_LENGTH, DEEPEST_TREE, FieldChecks
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array
from plainfit_models.preprocessing.binning import Bins, thresholds_between

SPLIT_FIELDS = [
    ("input", np.int32),
    ("child", np.int32),
    ("bin_below", np.int32),
    ("bin_above", np.int32),
    ("mask", np.uint64),
    ("gain", np.float64),
    ("cover", np.float64),
]
"""What a grower records of each node. A leaf's `child` is 0, and its other fields are stale."""
_MOST_OUTPUTS = 10**6
_BLOCK_ROWS = 512
"""So many rows stay in the processor's cache while they go down every tree."""


class GrownTree(NamedTuple):
    """A tree as it leaves its grower. Its `values` add to the outputs from `output` on."""

    nodes: Array
    values: Array
    output: int = 0


@dataclass(frozen=True, eq=False)
class BinaryTrees(Stored, kind="binary_trees"):
    """Tree t is the nodes from `starts[t]` up to `starts[t + 1]`, each before its children.

    A row goes from a node to `children[node]`, or to the node after that if its number is above
    the threshold or its bit is in the mask. A category's bit is that of its level, a missing
    number's is 1, and any other number has none. A leaf is its own child, and lets no row pass.
    Its `values` add to the outputs from `outputs[t]` on. `covers` count the training rows.
    """

    starts: Array
    outputs: Array
    inputs: Array
    thresholds: Array
    masks: Array
    children: Array
    values: Array
    covers: Array
    gains: Array

    @classmethod
    def of(cls, trees: Sequence[GrownTree], bins: Sequence[Bins]) -> Self:
        sizes = [len(tree.nodes) for tree in trees]
        starts = np.cumsum([0, *sizes])

        def joined(field: str) -> Array:
            return np.concatenate([tree.nodes[field] for tree in trees])

        child = joined("child")
        is_split = child > 0
        inputs, below, above, masks, gains = (
            joined(field) * is_split
            for field in ("input", "bin_below", "bin_above", "mask", "gain")
        )
        children = np.where(is_split, child + np.repeat(starts[:-1], sizes), np.arange(starts[-1]))
        return cls(
            starts=starts,
            outputs=np.array([tree.output for tree in trees]),
            inputs=inputs.astype(np.uint32),
            thresholds=np.where(is_split, thresholds_between(bins, inputs, below, above), np.inf),
            masks=masks,
            children=children.astype(np.uint32),
            values=np.concatenate([tree.values for tree in trees]),
            covers=joined("cover"),
            gains=gains,
        )

    def __len__(self) -> int:
        return len(self.outputs)

    @cached_property
    def is_leaf(self) -> Array:
        return np.asarray(self.children == np.arange(len(self.children)))

    @cached_property
    def depths(self) -> Array:
        """The most tests that a row meets in each tree."""
        depths = np.zeros(len(self), dtype=np.int64)
        nodes, trees = self.starts[:-1], np.arange(len(self))
        while (is_split := ~self.is_leaf[nodes]).any():
            lefts, trees = self.children[nodes[is_split]], trees[is_split]
            depths[trees] += 1
            nodes, trees = np.concatenate([lefts, lefts + 1]), np.tile(trees, 2)
        return depths

    @cached_property
    def output_count(self) -> int:
        return int(self.outputs.max() + self.values.shape[1])

    @cached_property
    def _packed(self) -> tuple[Array, Array, Array]:
        """Each node's test as one record, and the roots and depth of each group of eight trees."""
        fields = {"threshold": self.thresholds, "mask": self.masks}
        fields |= {"input": self.inputs, "child": self.children}
        tests = np.empty(len(self.inputs), [(name, each.dtype) for name, each in fields.items()])
        for name, each in fields.items():
            tests[name] = each
        spares = 0, -len(self) % 8
        roots = np.pad(self.starts[:-1], spares, "edge").astype(np.uint64).reshape(-1, 8)
        return tests, roots, np.pad(self.depths, spares).reshape(-1, 8).max(axis=1)

    def sums(self, numbers: Array, bits: Array) -> Array:
        """What the trees add up to, as (rows, outputs)."""
        from plainfit_models.trees.binary_tree_kernels import add_trees

        sums = np.zeros((len(numbers), self.output_count))
        leaves = np.empty((_BLOCK_ROWS, 8), np.uint32)
        add_trees(*self._packed, self.outputs, self.values, numbers, bits, leaves, sums)
        return sums

    @cached_property
    def expected_sums(self) -> Array:
        """The mean of `sums` over the training rows."""
        tree_of_node = np.repeat(np.arange(len(self)), np.diff(self.starts))
        shares = self.is_leaf * self.covers / self.covers[self.starts[tree_of_node]]
        means = np.add.reduceat(self.values * shares[:, None], self.starts[:-1])
        output_of_mean = np.add.outer(self.outputs, np.arange(self.values.shape[1]))
        return np.bincount(output_of_mean.ravel(), means.ravel())

    def shapley_values(self, numbers: Array, bits: Array, mixes: Array) -> Array:
        """Each input's exact TreeSHAP value for Σ mix·sum, as (rows, inputs).

        `mixes` is (rows, outputs). A row's values add up to mix·(its sums − `expected_sums`).
        """
        from plainfit_models.trees.shap_kernels import add_shapley_values

        # A path that tests d inputs gives a polynomial of degree d − 1 to integrate.
        degree = min(int(self.depths.max()), numbers.shape[1])
        points, weights = np.polynomial.legendre.leggauss(degree // 2 + 1)
        rule = (points + 1) / 2, weights / 2
        found = np.zeros(numbers.shape)
        tests = self.inputs, self.thresholds, self.masks, self.children
        trees = self.starts, self.outputs, *tests, self.values, self.covers
        add_shapley_values(*trees, *rule, numbers, bits, np.ascontiguousarray(mixes), found)
        return found

    def check_fields(self, checks: FieldChecks) -> None:
        """Kernels walk these. Other types of array would make Numba compile them again."""
        super().check_fields(checks)
        count = len(checks.of_type("thresholds", np.float64, ANY_LENGTH))
        outputs = checks.indices("outputs", _MOST_OUTPUTS, ANY_LENGTH, dtype=np.int64)
        starts = checks.indices("starts", count + 1, len(outputs) + 1, dtype=np.int64)
        sizes = np.diff(starts)
        checks.require(
            len(sizes) and starts[0] == 0 and starts[-1] == count and sizes.min() > 0, "starts"
        )
        checks.of_type("inputs", np.uint32, count)
        checks.of_type("masks", np.uint64, count)
        checks.positive("covers", count)
        checks.numbers("gains", count)
        values = checks.of_type("values", np.floating, count, ANY_LENGTH)
        checks.require(values.size and np.isfinite(values).all(), "values")

        children = checks.indices("children", count, count, dtype=np.uint32).astype(np.int64)
        nodes, ends, is_leaf = np.arange(count), np.repeat(starts[1:], sizes), self.is_leaf
        checks.require((is_leaf | ((nodes < children) & (children + 1 < ends))).all(), "children")
        lefts = children[~is_leaf]
        ways_in = np.bincount(np.concatenate([starts[:-1], lefts, lefts + 1]), minlength=count)
        checks.require((ways_in == 1).all(), "children")
        # A row that passed a leaf's test would walk on to the node after it.
        checks.require((self.thresholds[is_leaf] == np.inf).all(), "thresholds")
        checks.require(not np.isnan(self.thresholds).any(), "thresholds")
        checks.require(not self.masks[is_leaf].any(), "masks")

        level = starts[:-1]
        for _ in range(DEEPEST_TREE):
            lefts = children[level[~is_leaf[level]]]
            if not len(level := np.concatenate([lefts, lefts + 1])):
                break
        checks.require(not len(level), "children")
