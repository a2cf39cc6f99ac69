"""Feature attribution: an answer divided among the columns, to scale and add across models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

import numpy as np

from plainfit_models.core.schema import Column
from plainfit_models.core.table import Array, Table

Amount = TypeVar("Amount", float, Array)


@dataclass(frozen=True, eq=False)
class Attribution:
    """Each column's contribution to each row's answer, held in `amounts`.

    `parts` divides a date's figures. `words` has, for each row, what a text's words weighed.
    """

    amounts: dict[str, Array]
    parts: dict[str, dict[str, Array]] = field(default_factory=dict)
    words: dict[str, list[dict[str, float]]] = field(default_factory=dict)

    def total(self) -> Array:
        return np.asarray(sum(self.amounts.values()))

    def scaled(self, factors: Array) -> Self:
        """Each row's figures times that row's factor."""

        def scale(named: dict[str, Array]) -> dict[str, Array]:
            return {name: amounts * factors for name, amounts in named.items()}

        def scale_words(rows: list[dict[str, float]]) -> list[dict[str, float]]:
            pairs = zip(rows, factors.tolist(), strict=True)
            return [{word: each * factor for word, each in row.items()} for row, factor in pairs]

        parts = {name: scale(each) for name, each in self.parts.items()}
        words = {name: scale_words(rows) for name, rows in self.words.items()}
        return type(self)(scale(self.amounts), parts, words)

    def through(self, function: Callable[[Array], Array], figures: Array) -> Self:
        """Convert an attribution of `figures` to one of `function(figures)`.

        The function must be non-decreasing.
        """
        totals = self.total()
        rises = function(figures) - function(figures - totals)
        step = 1e-6 * np.maximum(np.abs(figures), 1e-3)
        tangents = (function(figures + step) - function(figures - step)) / (2 * step)
        is_flat = np.abs(totals) < step
        return self.scaled(np.where(is_flat, tangents, rises / np.where(is_flat, 1, totals)))

    def plus(self, other: Self) -> Self:
        """The sum of two attributions.

        Where only one divides a date's figure into parts, the other's goes under "whole date".
        """
        parts = {
            name: _added(self._parts_of(name), other._parts_of(name))
            for name in self.parts | other.parts
        }
        words = self.words | other.words
        for name in self.words.keys() & other.words.keys():
            pairs = zip(self.words[name], other.words[name], strict=True)
            words[name] = [_added(mine, theirs) for mine, theirs in pairs]
        return type(self)(_added(self.amounts, other.amounts), parts, words)

    def _parts_of(self, name: str) -> dict[str, Array]:
        undivided = {"whole date": self.amounts[name]} if name in self.amounts else {}
        return self.parts.get(name, undivided)


def _added(first: dict[str, Amount], second: dict[str, Amount]) -> dict[str, Amount]:
    return first | second | {key: first[key] + second[key] for key in first.keys() & second.keys()}


def by_revealing(
    answer: Callable[[Table], Array], table: Table, columns: Sequence[Column]
) -> Attribution:
    """Shapley values from two orders: reveal the columns one by one, forward and then backward.

    A row's figures add up to its answer, less the answer for a row with every column missing.
    """
    hidden = table
    for column in columns:
        hidden = hidden.blank(column)
    amounts, unknown = {column.name: np.zeros(len(table)) for column in columns}, answer(hidden)
    for order in (columns, columns[::-1]):
        shown, before = hidden, unknown
        for column in order:
            shown = replace(shown, columns=shown.columns | {column.name: table[column.name]})
            after = answer(shown)
            amounts[column.name] += (after - before) / 2
            before = after
    return Attribution(amounts)
