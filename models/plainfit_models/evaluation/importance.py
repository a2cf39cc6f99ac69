"""Permutation importance: the score that is lost when one column is shuffled."""

from dataclasses import replace
from typing import Any

import numpy as np

from plainfit_models.core.model import Model
from plainfit_models.core.run import Run
from plainfit_models.core.splits import sample
from plainfit_models.core.table import Table
from plainfit_models.evaluation import metrics
from plainfit_models.evaluation.decisions import Decision

_MOST_ROWS, _SHUFFLES = 5000, 5


def by_permutation(
    model: Model, test: Table, rng: np.random.Generator, run: Run, threshold: float | None = None
) -> list[dict[str, Any]]:
    """By the usual metric, the most important column first."""
    metric, rows = metrics.suitable(test.schema, False)[0], sample(test, _MOST_ROWS, rng)

    def scored(table: Table) -> float:
        answers = Decision(None, threshold).apply(model.predict(table), test.schema.positive)
        return metrics.measure(metric, table, answers) or 0.0

    whole, sign = scored(rows), -1 if metric in metrics.LOWER_IS_BETTER else 1

    def loss(name: str, child: Run) -> dict[str, Any]:
        shuffles = (
            rows.columns | {name: child.rng.permutation(rows[name])} for _ in range(_SHUFFLES)
        )
        drops = [sign * (whole - scored(replace(rows, columns=each))) for each in shuffles]
        return {"column": name, "importance": float(np.mean(drops)), "spread": float(np.std(drops))}

    return sorted(
        run.each(loss, list(test.columns), "column"), key=lambda each: -each["importance"]
    )
