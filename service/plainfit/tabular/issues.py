"""Applying a recipe to a column under a policy, which makes each issue an error or a warning."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from plainfit.errors import Fault, Problem
from plainfit.tabular.column_names import listed, misspellings
from plainfit.tabular.grid import quoted
from plainfit.tabular.policy import Policy
from plainfit.tabular.recipe import Invalid, Recipe
from plainfit_models.core.errors import MOST_ROW_INDICES, DataWarning
from plainfit_models.core.schema import Column, to_text
from plainfit_models.core.table import Array

ABSENT: Any = object()
"""In place of the value of a row that lacks the column."""

Unseen = dict[str, dict[int, str]]
"""The categories that training never held, by column and then by row."""

_MISSING = "It was taken as missing."
_MOST_NAMED = 20
_REMEDIES = {
    "absent_column": "Send null for a missing value, or add ?absent=missing.",
    "invalid_value": "Correct it, or add ?invalid=skip.",
    "invalid_exposure": "Correct it, or add ?invalid=skip.",
    "unseen_category": "Leave out ?unseen=error to take it as missing.",
}


@dataclass
class Issues:
    """What was amiss in some rows.

    `skipped` are the rows that will get no answer, and `unseen` has the new categories.
    """

    policy: Policy
    faults: dict[str, list[Fault]] = field(default_factory=dict)
    warnings: list[DataWarning] = field(default_factory=list)
    skipped: set[int] = field(default_factory=set)
    unseen: Unseen = field(default_factory=dict)

    def read(self, recipe: Recipe, values: Sequence[Any], spare: Collection[str]) -> Array:
        """A column as a table holds it. One of the `spare` names may be its own, misspelt."""
        column = recipe.column
        cells, absent, invalid = _read_each(recipe, values)
        if absent:
            has_many = len(self.faults.get("absent_column", self.warnings)) >= _MOST_NAMED
            hint = "" if has_many else misspellings([column.name], spare)
            detail = f"The column {quoted(column.name)} is absent.{hint}"
            refused = self.policy.absent == "error"
            self._note("absent_column", column, dict.fromkeys(absent, detail), refused, _MISSING)
        if invalid:
            self._note_invalid("invalid_value", column, invalid, len(values))
        if column.type == "categorical" and (
            rows := np.flatnonzero(cells > recipe.missing).tolist()
        ):
            unseen = self.unseen[column.name] = {row: to_text(values[row]) for row in rows}
            details = {
                row: f"{quoted(column.name)} never held {quoted(value)} in training."
                for row, value in unseen.items()
            }
            outcome = "It was taken as a rare symbol." if column.symbols else _MISSING
            self._note("unseen_category", column, details, self.policy.unseen == "error", outcome)
            cells[rows] = recipe.missing + column.symbols
        return cells

    def check_exposures(self, column: Column, cells: Array) -> None:
        """A row whose exposure is missing or negative has no answer."""
        rows = [row for row in np.flatnonzero(~(cells >= 0)).tolist() if row not in self.skipped]
        if rows:
            said = f"The exposure {quoted(column.name)} must be a number of 0 or more"
            details = {row: f"{said} (row {row})." for row in rows}
            self._note_invalid("invalid_exposure", column, details, len(cells))

    def skip_empty(self, rows: Sequence[int]) -> None:
        self.skipped.update(rows)
        self.warnings.append(
            DataWarning(
                code="empty_row",
                detail=f"Row {rows[0]} is empty. Such rows keep their place, and get no answer.",
                count=len(rows),
                row_indices=list(rows[:MOST_ROW_INDICES]),
            )
        )

    def raise_if_errors(self) -> list[DataWarning]:
        """Raise what the policy refuses, or else return the warnings."""
        for code, remedy in _REMEDIES.items():
            if faults := self.faults.get(code):
                detail = faults[0]["detail"]
                if code == "absent_column" and len(faults) > 1:
                    others = [fault["column"] for fault in faults[1:]]
                    detail += f" Also absent: {listed(others)}."
                raise Problem(422, code, f"{detail} {remedy}", faults[:100])
        return self.warnings

    def _note_invalid(self, code: str, column: Column, details: dict[int, str], rows: int) -> None:
        outcome = _MISSING
        if self.policy.invalid != "missing":
            self.skipped |= details.keys()
            outcome = "Such rows get no answer."
        self._note(code, column, details, self.policy.refuses_invalid(len(details), rows), outcome)

    def _note(
        self, code: str, column: Column, details: dict[int, str], refused: bool, outcome: str
    ) -> None:
        rows = list(details)
        if refused:
            shown = rows[: 1 if code == "absent_column" else _MOST_NAMED]
            faults = [Fault(detail=details[row], row=row, column=column.name) for row in shown]
            self.faults.setdefault(code, []).extend(faults)
            return
        self.warnings.append(
            DataWarning(
                code=code,
                detail=f"{details[rows[0]]} {outcome}",
                column=column.name,
                count=len(rows),
                row_indices=rows[:MOST_ROW_INDICES],
            )
        )


def _read_each(recipe: Recipe, values: Sequence[Any]) -> tuple[Array, list[int], dict[int, str]]:
    """The cells, the rows that lack the column, and a sentence for each that cannot be read."""
    column = recipe.column
    texts: dict[str, Any] = {}
    cells, absent, invalid = [], [], {}
    for row, value in enumerate(values):
        cell = recipe.blank
        try:
            if value is ABSENT:
                absent.append(row)
            elif type(value) is not str:
                cell = recipe.read(value)
            elif value in texts:
                cell = texts[value]
            else:
                cell = texts[value] = recipe.read(value)
        except Invalid as why:
            invalid[row] = f"In {quoted(column.name)}, {quoted(str(value))} (row {row}) {why}."
        cells.append(cell)
    kind = {"categorical": np.int32, "text": object}.get(column.type, float)
    return np.array(cells, dtype=kind), absent, invalid
