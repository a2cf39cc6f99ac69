"""The columns that most account for each answer, in a few words each."""

import numpy as np

from plainfit_models.core.model import Model
from plainfit_models.core.schema import Column, to_text
from plainfit_models.core.table import Array, Table

_ROWS_AT_ONCE, _LONGEST_VALUE = 2000, 80
_NEGLIGIBLE = 1e-9


def reasons(model: Model, table: Table, toward: Array, count: int) -> list[list[str]]:
    """For each row, up to `count` values that push toward its class in `toward`, strongest first.

    For numbers they are the strongest either way, and say which.
    """
    step = _ROWS_AT_ONCE if table.offsets is None else len(table)
    pieces = (slice(start, start + step) for start in range(0, len(table), step))
    return [row for p in pieces for row in _reasons(model, table.take(p), toward[p], count)]


def _reasons(model: Model, table: Table, toward: Array, count: int) -> list[list[str]]:
    found, columns = model.attribute(table, toward).amounts, model.schema.features
    amounts = np.column_stack([found.get(c.name, np.zeros(len(table))) for c in columns])
    strengths = amounts if model.labels else np.abs(amounts)
    least = _NEGLIGIBLE * np.abs(amounts).max(axis=1)

    def reason(row: int, index: int) -> str:
        words = _value_in_words(columns[index], table, row)
        if model.labels:
            return words
        return f"{words} ({'raises' if amounts[row, index] > 0 else 'lowers'} it)"

    ranked = np.argsort(-strengths, axis=1, kind="stable")[:, :count].tolist()
    return [
        [reason(row, index) for index in indices if strengths[row, index] > least[row]]
        for row, indices in enumerate(ranked)
    ]


def _value_in_words(column: Column, table: Table, row: int) -> str:
    if (value := column.show(table[column.name][row])) is None:
        return f"{column.name} is missing"
    text = " ".join(to_text(value).split())
    return f"{column.name} = {text[:_LONGEST_VALUE]}{'…' if len(text) > _LONGEST_VALUE else ''}"
