"""Checks that flat arrays are trees: every walk ends, and every index stays inside its array."""

import numpy as np

from plainfit_models.export.arrays import ANY_LENGTH, ArrayChecks, are_dates
from plainfit_models.preprocessing.target_encoding import TargetEncoding
from plainfit_models.trees.binary_trees import BinaryTrees
from plainfit_models.trees.decision.routes import SPREAD
from plainfit_models.trees.decision.tree import FlatTrees
from plainfit_models.trees.inputs import MOST_LEVELS, TreeInputs
from plainfit_models.trees.text_score import TextScore

_DEEPEST = 10_000
_MOST_OUTPUTS = 10**6


def check_binary_trees(trees: BinaryTrees, its: ArrayChecks) -> None:
    """Kernels walk these. Other types of array would make Numba compile them again."""
    count = len(its.of_type("thresholds", np.float64, ANY_LENGTH))
    outputs = its.indices("outputs", _MOST_OUTPUTS, ANY_LENGTH, dtype=np.int64)
    starts = its.indices("starts", count + 1, len(outputs) + 1, dtype=np.int64)
    sizes = np.diff(starts)
    its.require(len(sizes) and starts[0] == 0 and starts[-1] == count and sizes.min() > 0, "starts")
    its.of_type("inputs", np.uint32, count)
    its.of_type("masks", np.uint64, count)
    its.positive("covers", count)
    its.numbers("gains", count)
    values = its.of_type("values", np.floating, count, ANY_LENGTH)
    its.require(values.size and np.isfinite(values).all(), "values")

    children = its.indices("children", count, count, dtype=np.uint32).astype(np.int64)
    nodes, ends, is_leaf = np.arange(count), np.repeat(starts[1:], sizes), trees.is_leaf
    its.require((is_leaf | ((nodes < children) & (children + 1 < ends))).all(), "children")
    lefts = children[~is_leaf]
    ways_in = np.bincount(np.concatenate([starts[:-1], lefts, lefts + 1]), minlength=count)
    its.require((ways_in == 1).all(), "children")
    # A row that passed a leaf's test would walk on to the node after it.
    its.require((trees.thresholds[is_leaf] == np.inf).all(), "thresholds")
    its.require(not np.isnan(trees.thresholds).any(), "thresholds")
    its.require(not trees.masks[is_leaf].any(), "masks")

    level = starts[:-1]
    for _ in range(_DEEPEST):
        lefts = children[level[~is_leaf[level]]]
        if not len(level := np.concatenate([lefts, lefts + 1])):
            break
    its.require(not len(level), "children")


def check_tree_inputs(inputs: TreeInputs, its: ArrayChecks) -> None:
    """`matrices` must come out as wide as `inputs.inputs` is long."""
    columns = {column.name: column for column in inputs.schema.features}
    dates = {name for name, column in columns.items() if column.type == "date"}
    its.require(inputs.calendar.keys() <= dates, "calendar")
    its.require(inputs.encoders.keys() <= columns.keys(), "encoders")
    for name, column in columns.items():
        match inputs.encoders.get(name):
            case TargetEncoding(statistics=statistics):
                fits = column.type == "categorical" and len(statistics) == len(column.levels) + 1
            case TextScore():
                fits = column.type == "text"
            case _:
                fits = column.type != "text" and len(column.levels) <= MOST_LEVELS
        its.require(fits, "encoders")


def check_flat_trees(forest: FlatTrees, its: ArrayChecks) -> None:
    """The nodes must be in breadth-first order, with the roots first."""
    features = forest.schema.features
    counts = its.non_negative("counts", ANY_LENGTH, len(forest.schema.classes))
    count, roots = len(counts), its.of_type("roots", np.signedinteger, ANY_LENGTH)
    its.require(len(roots) and np.array_equal(roots, np.arange(len(roots))), "roots")
    its.require((forest.totals > 0).all(), "counts")
    its.of_type("gains", np.float64, count, 2)
    branches = its.indices("branches", count, count)
    firsts, is_split = its.of_type("firsts", np.signedinteger, count), branches > 0
    its.require(len(roots) + branches.sum() == count, "branches")
    its.require(np.array_equal(firsts, len(roots) + np.cumsum(branches) - branches), "firsts")
    its.require((firsts > np.arange(count))[is_split].all(), "firsts")
    level_start = 0
    for _ in range(_DEEPEST):
        if (level_start := firsts[level_start]) == count:
            break
    its.require(level_start == count, "firsts")

    columns = its.of_type("columns", np.signedinteger, count)
    tested = columns[is_split]
    its.require(((tested >= 0) & (tested < len(features))).all(), "columns")
    its.require((columns[~is_split] == -1).all(), "columns")
    is_number = np.array([column.is_number for column in features])
    thresholds = its.of_type("thresholds", np.float64, count)
    its.require(np.array_equal(np.isfinite(thresholds[is_split]), is_number[tested]), "thresholds")
    is_date = np.array([column.type == "date" for column in features])
    its.require(not np.isinf(thresholds).any(), "thresholds")
    its.require(are_dates(thresholds[is_split][is_date[tested]]), "thresholds")

    routes = its.of_type("routes", np.signedinteger, ANY_LENGTH)
    starts = its.indices("starts", len(routes) + 1, count + 1)
    slots = np.array([3 if column.is_number else len(column.levels) + 1 for column in features])
    sizes = np.where(is_split, slots[columns], 0)
    its.require(np.array_equal(starts, np.cumsum(np.append(0, sizes))), "starts")
    its.require(starts[-1] == len(routes), "routes")
    its.require(((routes >= SPREAD) & (routes < np.repeat(branches, sizes))).all(), "routes")
    for node in np.flatnonzero(is_split & np.isnan(thresholds) & (sizes > 2)):
        of_levels = routes[starts[node] : starts[node + 1] - 1]
        its.require(of_levels.min() < max(of_levels.max(), 0), "routes")
