"""Partial dependence: the mean answer as one column alone varies."""

from dataclasses import replace

import numpy as np

from plainfit_models.core.model import Model
from plainfit_models.core.schema import Column
from plainfit_models.core.table import Array, Table

MOST_VALUES = 25


def values_to_try(column: Column, rows: Table) -> Array:
    """The grid of values at which to compute a column's partial dependence.

    They are the commonest categories, or numbers that the rows hold, from the 2nd to the 98th
    centile.
    """
    cells = rows[column.name][~rows.missing(column)]
    values, counts = np.unique(cells, return_counts=True)
    if len(values) <= MOST_VALUES:
        return values
    if not column.is_number:
        return np.sort(values[np.argsort(-counts, kind="stable")[:MOST_VALUES]])
    return np.unique(np.quantile(cells, np.linspace(0.02, 0.98, MOST_VALUES), method="nearest"))


def mean_answers(
    model: Model, rows: Table, column: Column, values: Array, toward: int
) -> list[float]:
    """The partial dependence at each value: the mean answer with every row given that value.

    The answer is the predicted number, or the probability of the class `toward`.
    """

    def mean_answer(value: float) -> float:
        cells = np.full(len(rows), value, dtype=values.dtype)
        answers = model.predict(replace(rows, columns=rows.columns | {column.name: cells}))
        figures = answers.figures(np.full(len(rows), toward))
        return float(np.average(figures, weights=rows.weights))

    return [mean_answer(value) for value in values]
