"""Where a model of many classes goes wrong: pairs that it confuses, and labels that look wrong."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from plainfit_models.core.predictions import Predictions
from plainfit_models.core.schema import Value
from plainfit_models.core.table import Array, Table

_MOST_PAIRS, _MOST_ROWS = 10, 20
_LEAST_PROBABILITY = 0.8


def confused_pairs(classes: Sequence[Value], counts: Array) -> list[dict[str, Any]]:
    """The pairs with most mistakes either way. `share` is of the two classes' rows."""
    both_ways, totals = np.triu(counts + counts.T, 1), counts.sum(axis=1)
    firsts, seconds = np.nonzero(both_ways)
    worst = np.argsort(-both_ways[firsts, seconds], kind="stable")[:_MOST_PAIRS]
    return [
        {
            "classes": [classes[a], classes[b]],
            "count": both_ways[a, b].item(),
            "share": float(both_ways[a, b] / (totals[a] + totals[b])),
        }
        for a, b in zip(firsts[worst], seconds[worst], strict=True)
    ]


def mislabelled(table: Table, answers: Predictions) -> list[dict[str, Any]]:
    """Rows that are given another class as surely as that class's own rows usually are.

    This is the rule of confident learning (Northcutt et al., 2021). The surest come first.
    """
    classes, confidences = table.schema.classes, answers.confidences
    sizes = np.bincount(table.y, minlength=len(classes))
    usual = np.bincount(table.y, answers.figures(table.y), len(classes)) / np.maximum(sizes, 1)
    is_sure = confidences >= np.maximum(usual[answers.values], _LEAST_PROBABILITY)
    is_likeliest = answers.figures(table.y) == confidences
    suspects = np.flatnonzero(is_sure & ~is_likeliest)
    suspects = suspects[np.argsort(-confidences[suspects], kind="stable")]
    _, first_of_each_row = np.unique(table.rows[suspects], return_index=True)
    return [
        {
            "row": int(table.rows[index]),
            "actual": classes[table.y[index]],
            "predicted": classes[answers.values[index]],
            "probability": float(confidences[index]),
        }
        for index in suspects[np.sort(first_of_each_row)][:_MOST_ROWS]
    ]
