"""The record of boosting's rounds, by which a student can check them by hand."""

from typing import TYPE_CHECKING, Any

import numpy as np

from plainfit_models.core.run import Run
from plainfit_models.core.schema import to_text
from plainfit_models.trees.binary_trees import BinaryTrees, GrownTree
from plainfit_models.trees.branch_wording import branches

if TYPE_CHECKING:
    from plainfit_models.trees.boosting.booster import Booster

_MOST_ROUNDS_IN_FULL = 10
_MOST_ROUNDS = 200


def trace_round(
    run: Run, booster: "Booster", trees: list[GrownTree], held_out_loss: float | None
) -> None:
    """Add a round to the run's trace.

    A full trace gives the first rounds' figures for every row and node, a step for each tree.
    """
    number = booster.rounds_done
    in_full = run.full_trace and number <= _MOST_ROUNDS_IN_FULL
    if not in_full:
        if number <= _MOST_ROUNDS:
            leaves = sum((len(tree.nodes) + 1) // 2 for tree in trees)
            run.trace(round=number, leaves=leaves, held_out_loss=held_out_loss)
        return
    losses = booster.loss.of_rows(booster.training_scores, booster.y)
    scored = booster.present[-len(trees) :]
    for output, tree in enumerate(trees):
        step: dict[str, Any] = {"round": number}
        if len(scored):
            step["class"] = to_text(booster.table.schema.classes[scored[output]])
        if number == 1:
            step["start"] = float(booster.start[output])
        run.trace(
            **step,
            gradients=booster.derivatives[0, output].tolist(),
            hessians=booster.derivatives[1, output].tolist(),
            tree=_nodes(booster, tree),
            scores=booster.training_scores[output].tolist(),
            loss=float(np.average(losses, weights=booster.table.weights)),
        )


def _nodes(booster: "Booster", tree: GrownTree) -> list[dict[str, Any]]:
    """Each node's rows and sums, with the gain of its split or else its value as a leaf."""
    thresholds = BinaryTrees.of([tree], booster.bins).thresholds
    paths, shown = {0: list[str]()}, []
    for index, node in enumerate(tree.nodes):
        figures = {
            "where": " and ".join(paths[index]) or "all rows",
            "rows": int(node["cover"]),
            "gradient": float(node["gradient"]),
            "hessian": float(node["hessian"]),
        }
        if child := int(node["child"]):
            input = booster.inputs.inputs[node["input"]]
            left, right = branches(input, thresholds[index], int(node["mask"]))
            paths[child], paths[child + 1] = [*paths[index], left], [*paths[index], right]
            shown.append(figures | {"gain": float(node["gain"])})
        else:
            shown.append(figures | {"value": float(tree.values[index, 0])})
    return shown
