"""Trees as ONNX's `TreeEnsemble`, which keeps thresholds in doubles and tests sets of levels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plainfit_models.core.table import Array
from plainfit_models.export.onnx.graph import ML_DOMAIN, Tensor
from plainfit_models.export.onnx.preprocessing import Rows, calendar_part
from plainfit_models.preprocessing.target_encoding import TargetEncoding
from plainfit_models.trees.binary_trees import BinaryTrees
from plainfit_models.trees.decision.routes import STOP
from plainfit_models.trees.decision.tree import FlatTrees
from plainfit_models.trees.inputs import MOST_LEVELS, TreeInputs

_AT_MOST, _MEMBER = 0, 6
"""The operator's BRANCH_LEQ and BRANCH_MEMBER."""


class _Node(NamedTuple):
    """A test of whether an input is one of `members`, or else is at most `threshold`.

    `if_true` and `if_false` are indices among the nodes, or ~index among the leaves.
    """

    input: int
    if_true: int
    if_false: int
    threshold: float = 0.0
    missing_is_true: bool = False
    members: Sequence[int] = ()


def _number(side: int) -> int:
    """Its index among the nodes, or among the leaves."""
    return max(side, ~side)


class _Ensemble:
    """It is built from the leaves up: adding a leaf or a node returns the way to refer to it."""

    def __init__(self) -> None:
        self._nodes, self._roots = list[_Node](), list[int]()
        self._targets, self._weights = list[int](), list[float]()

    def leaf(self, target: int, weight: float) -> int:
        self._targets.append(target)
        self._weights.append(weight)
        return ~(len(self._targets) - 1)

    def node(self, node: _Node) -> int:
        """ONNX Runtime 1.23 takes a test for a leaf if its two sides have the same number.

        Leaves and nodes are numbered apart, so such a test gets a copy of its leaf.
        """
        if node.if_true < 0 and _number(node.if_true) == _number(node.if_false):
            node = node._replace(if_true=self._copy_of(node.if_true))
        elif node.if_false < 0 and _number(node.if_true) == _number(node.if_false):
            node = node._replace(if_false=self._copy_of(node.if_false))
        self._nodes.append(node)
        return len(self._nodes) - 1

    def _copy_of(self, leaf: int) -> int:
        return self.leaf(self._targets[~leaf], self._weights[~leaf])

    def add_tree(self, root: int) -> None:
        """A tree must start with a test, so a lone leaf lies on both sides of one."""
        self._roots.append(self.node(_Node(0, root, root)) if root < 0 else root)

    def sums(self, inputs: Tensor, targets: int) -> Tensor:
        nodes = self._nodes
        members = [level for node in nodes if node.members for level in (*node.members, np.nan)]
        return inputs.op(
            "TreeEnsemble",
            domain=ML_DOMAIN,
            n_targets=targets,
            tree_roots=self._roots,
            nodes_featureids=[node.input for node in nodes],
            nodes_modes=np.array([_MEMBER if n.members else _AT_MOST for n in nodes], np.uint8),
            nodes_splits=np.array([node.threshold for node in nodes], np.float64),
            nodes_missing_value_tracks_true=[int(node.missing_is_true) for node in nodes],
            nodes_truenodeids=[_number(node.if_true) for node in nodes],
            nodes_trueleafs=[int(node.if_true < 0) for node in nodes],
            nodes_falsenodeids=[_number(node.if_false) for node in nodes],
            nodes_falseleafs=[int(node.if_false < 0) for node in nodes],
            membership_values=np.array(members, np.float64) if members else None,
            leaf_targetids=self._targets,
            leaf_weights=np.array(self._weights, np.float64),
        )

    def looked_up_sums(self, inputs: Tensor, values: Array) -> Tensor:
        """For leaves of several values: each tree is a target, and its leaves name rows of them."""
        indices = self.sums(inputs, len(self._roots)).as_index()
        return inputs.graph.op("Gather", values, indices).reduce("Sum", keep_axis=False)


def binary_tree_sums(trees: BinaryTrees, inputs: TreeInputs, rows: Rows) -> Tensor:
    """What `BinaryTrees.sums` gives."""
    matrix, sizes = _input_matrix(inputs, rows), np.diff(trees.starts)
    if trees.values.shape[1] == 1:
        ensemble = _of_binary(trees, inputs, np.repeat(trees.outputs, sizes), trees.values[:, 0])
        return ensemble.sums(matrix, int(trees.outputs.max()) + 1)
    leaf_numbers = np.cumsum(trees.is_leaf) - 1.0
    ensemble = _of_binary(trees, inputs, np.repeat(np.arange(len(trees)), sizes), leaf_numbers)
    return ensemble.looked_up_sums(matrix, trees.values[trees.is_leaf])


def _input_matrix(inputs: TreeInputs, rows: Rows) -> Tensor:
    columns = list[Tensor]()
    for column in inputs.schema.features:
        cells = rows[column.name]
        if isinstance(encoder := inputs.encoders.get(column.name), TargetEncoding):
            columns.append(cells.look_up(encoder.statistics))
        else:
            columns.append(cells.as_double())
            columns += [calendar_part(cells, part) for part in inputs.calendar.get(column.name, ())]
    return rows.graph.beside(columns)


def _of_binary(trees: BinaryTrees, inputs: TreeInputs, targets: Array, weights: Array) -> _Ensemble:
    ensemble, added = _Ensemble(), dict[int, int]()
    is_category = [each.levels is not None for each in inputs.inputs]
    fields = trees.children, trees.inputs, trees.thresholds, trees.masks, targets, weights
    nodes = list(enumerate(zip(*(field.tolist() for field in fields), strict=True)))
    for index, (child, input, threshold, mask, target, weight) in reversed(nodes):
        if child == index:
            added[index] = ensemble.leaf(target, weight)
            continue
        left, right = added.pop(child), added.pop(child + 1)
        if is_category[input]:
            codes = range(min(mask.bit_length(), MOST_LEVELS + 1))
            members = [code for code in codes if mask >> code & 1] or [-1]
            added[index] = ensemble.node(_Node(input, right, left, members=members))
        else:
            added[index] = ensemble.node(_Node(input, left, right, threshold, not mask & 1))
    for root in trees.starts[:-1].tolist():
        ensemble.add_tree(added[root])
    return ensemble


def votes(forest: FlatTrees, alphas: Array, rows: Rows) -> Tensor:
    """Σ α over the trees that answer each class. A split of many branches is a chain of tests."""
    ensemble, added = _Ensemble(), dict[int, int]()
    for index in reversed(range(len(forest.branches))):
        routes = forest.routes[forest.starts[index] : forest.starts[index + 1]].tolist()
        ends = {route: added[forest.firsts[index] + route] for route in routes if route != STOP}
        if not routes or STOP in routes:
            ends[STOP] = ensemble.leaf(int(forest.trees[index]), index)
        input, threshold = int(forest.columns[index]), float(forest.thresholds[index])
        if not routes:
            added[index] = ends[STOP]
        elif np.isnan(threshold):
            added[index] = _by_level(ensemble, input, [ends[route] for route in routes])
        else:
            added[index] = _by_threshold(ensemble, input, threshold, *(ends[r] for r in routes))
    for root in forest.roots.tolist():
        ensemble.add_tree(added[root])
    matrix = rows.graph.beside([rows[c.name].as_double() for c in forest.schema.features])
    # ONNX Runtime can confuse leaves that differ only in their target, as a tree's votes would.
    one_vote = np.eye(len(forest.schema.classes))[forest.winners]
    return ensemble.looked_up_sums(matrix, one_vote * alphas[forest.trees, None])


def _by_level(ensemble: _Ensemble, input: int, ends: list[int]) -> int:
    """`ends` says where each code leads. The end of the most codes needs no test."""
    codes: dict[int, list[int]] = {}
    for code, end in enumerate(ends):
        codes.setdefault(end, []).append(code)
    otherwise, *others = sorted(codes, key=lambda end: -len(codes[end]))
    for end in others:
        otherwise = ensemble.node(_Node(input, end, otherwise, members=codes[end]))
    return otherwise


def _by_threshold(
    ensemble: _Ensemble, input: int, threshold: float, at_most: int, above: int, missing: int
) -> int:
    test = ensemble.node(_Node(input, at_most, above, threshold, missing == at_most))
    if missing in (at_most, above):
        return test
    return ensemble.node(_Node(input, test, missing, np.inf))
