"""The record of a decision tree's growth, node by node, for a reader to check by hand."""

from collections.abc import Callable, Iterator, Sequence
from itertools import starmap
from typing import Any

import numpy as np

from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column, to_text
from plainfit_models.core.table import Table
from plainfit_models.trees.decision.candidates import Candidates, majorities
from plainfit_models.trees.decision.induction import SplitRules, TreeGrower
from plainfit_models.trees.decision.tree import FlatTrees, Level

_MOST_STEPS = 100
_LONGEST_NAME = 300


def grow_and_trace(
    table: Table, rules: SplitRules, run: Run, entropy: Callable[[Sequence[float]], float]
) -> FlatTrees:
    """Grow a tree, and trace its choices in the order of the textbook's recursion.

    A node is named by the tests that lead to it. Only a full trace goes past the first nodes.
    """
    grower, features = TreeGrower(table, rules), table.schema.features
    levels = grower.grow(table.row_weights, run)
    tree = FlatTrees.of(table.schema, levels)
    candidates = dict(_by_node(levels))
    for node, depth, name in _depth_first(tree, lambda above: f"{above[-_LONGEST_NAME:]}, "):
        if not run.full_trace and len(run.traced) >= _MOST_STEPS:
            break
        if rules.may_split(tree.counts[node], depth):
            counts, is_split = tree.counts[node].tolist(), tree.branches[node] > 0
            step = {
                "node": name or "root",
                "rows": sum(counts),
                "entropy": entropy(counts),
                "attribute": features[tree.columns[node]].name if is_split else None,
                "gain": tree.gains.item(node, 0) if is_split else None,
            }
            if run.full_trace:
                step["candidates"] = _figures(candidates[node], features, grower)
            run.trace(**step)
    return tree


def _by_node(levels: list[Level]) -> Iterator[tuple[int, Candidates]]:
    first = 0
    for level in levels:
        yield from enumerate(starmap(Candidates, zip(*level.candidates or (), strict=True)), first)
        first += len(level.counts)


def _figures(node: Candidates, features: Sequence[Column], grower: TreeGrower) -> dict[str, Any]:
    """The best test of each column at one node."""
    figures, ratios = dict[str, Any](), node.gain_ratios()
    for j in np.flatnonzero(node.tried).tolist():
        column = features[j]
        figures[column.name] = {"gain": node.gains.item(j), "gain_ratio": ratios.item(j)}
        if column.is_number:
            cut = grower.threshold(j, node.lows[j], node.highs[j])
            figures[column.name]["threshold"] = column.show(cut)
    return figures


def _depth_first(tree: FlatTrees, prefix: Callable[[str], str]) -> Iterator[tuple[int, int, str]]:
    """Each node with its depth and its name, which is a `prefix` of its parent's and its test."""
    pending = [(0, 0, "")]
    while pending:
        node, depth, name = pending.pop()
        yield node, depth, name
        above = prefix(name) if name else ""
        for route in reversed(range(tree.branches[node])):
            pending.append((tree.firsts[node] + route, depth + 1, above + tree.branch(node, route)))


def rules_text(tree: FlatTrees, most_leaves: int | None) -> str:
    """A tree on one line, a rule for each leaf: "x <= 2.5: yes; x > 2.5: no"."""
    rules, answers = list[str](), majorities(tree.counts)
    for node, _, tests in _depth_first(tree, lambda above: f"{above} and "):
        if len(rules) == most_leaves:
            return "; ".join([*rules, "…"])
        if not tree.branches[node]:
            rules.append(f"{tests or 'always'}: {to_text(tree.schema.classes[answers[node]])}")
    return "; ".join(rules)
