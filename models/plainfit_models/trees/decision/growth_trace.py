"""The record of a decision tree's growth, node by node, for a reader to check by hand."""

from collections.abc import Callable, Sequence
from typing import Any

from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema, to_text
from plainfit_models.trees.decision.candidates import Candidates, first_highest
from plainfit_models.trees.decision.tree import Node, branch_text

_MOST_STEPS = 100
_LONGEST_NAME = 300


class GrowthTrace:
    """Names each node by the tests that lead to it. Only a full trace goes past the first nodes."""

    def __init__(
        self, schema: Schema, run: Run, entropy: Callable[[Sequence[float]], float]
    ) -> None:
        self.features, self.run, self.entropy = schema.features, run, entropy
        self._names: dict[Node, str] = {}

    @property
    def is_finished(self) -> bool:
        return not self.run.full_trace and len(self.run.traced) >= _MOST_STEPS

    def record_choice(
        self,
        node: Node,
        candidates: Candidates,
        chosen: int | None,
        threshold: Callable[[int, Candidates], float],
    ) -> None:
        step: dict[str, Any] = {
            "node": self._names.get(node, "root"),
            "rows": sum(node.counts),
            "entropy": self.entropy(node.counts),
            "attribute": None if chosen is None else self.features[chosen].name,
            "gain": None if chosen is None else candidates.gains[chosen],
        }
        if self.run.full_trace:
            step["candidates"] = {}
            for j, column in enumerate(self.features):
                if not candidates.tried[j]:
                    continue
                figures: dict[str, Any] = {
                    "gain": candidates.gains[j],
                    "gain_ratio": candidates.gain_ratio(j),
                }
                if column.is_number:
                    figures["threshold"] = column.show(threshold(j, candidates))
                step["candidates"][column.name] = figures
        self.run.trace(**step)

    def name_children(self, node: Node) -> None:
        column, above = self.features[node.column], self._names.get(node)
        for route, child in enumerate(node.children):
            test = branch_text(column, node.threshold, node.routes, route)
            self._names[child] = test if above is None else f"{above[-_LONGEST_NAME:]}, {test}"


def rules_text(root: Node, schema: Schema, most_leaves: int | None) -> str:
    """A tree on one line, a rule for each leaf: "x <= 2.5: yes; x > 2.5: no"."""
    rules, pending = list[str](), [(root, "")]
    while pending and len(rules) != most_leaves:
        node, tests = pending.pop()
        if not node.children:
            total = sum(node.counts)
            answer = first_highest(enumerate(count / total for count in node.counts)) or 0
            rules.append(f"{tests or 'always'}: {to_text(schema.classes[answer])}")
        for route in reversed(range(len(node.children))):
            test = branch_text(schema.features[node.column], node.threshold, node.routes, route)
            pending.append((node.children[route], f"{tests} and {test}" if tests else test))
    return "; ".join(rules + ["…"] * bool(pending))
