"""A product of factors over one table, refitted at each step of EM."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from plainfit_models.core.table import Array, Table
from plainfit_models.preprocessing.words import Vocabulary
from plainfit_models.probability.factors import (
    BagOfWordsFactor,
    CategoricalFactor,
    Factor,
    GaussianFactor,
    Memberships,
)

_LEAST_VARIANCE = 1e-4


class Emissions:
    """Fits a factor to each column of one table, splitting each text into words only once.

    `smoothing` is added to each count of a category.
    """

    def __init__(self, table: Table, smoothing: float) -> None:
        self.table, self.smoothing = table, smoothing
        self.vocabularies = {c.name: Vocabulary.fit(table[c.name]) for c in table.schema.texts}
        self.words = {name: each.count(table[name]) for name, each in self.vocabularies.items()}
        everyone = Memberships(1, table.row_weights[:, None])
        self.floors = {
            c.name: _LEAST_VARIANCE * GaussianFactor.fit(c, table[c.name], everyone).variances[0]
            for c in table.schema.numbers
        }

    def fit(self, members: Memberships, kept: Mapping[str, Factor]) -> tuple[Factor, ...]:
        """Estimate every factor but the `kept` ones."""
        factors = list[Factor]()
        for column in self.table.schema.features:
            name, cells = column.name, self.table[column.name]
            if name in kept:
                factors.append(kept[name])
            elif column.is_number:
                gaussian = GaussianFactor.fit(column, cells, members)
                factors.append(
                    replace(gaussian, variances=np.maximum(gaussian.variances, self.floors[name]))
                )
            elif column.type == "text":
                m = 0.1 * len(self.vocabularies[name])
                factors.append(
                    BagOfWordsFactor.fit(
                        column, self.vocabularies[name], self.words[name], members, m
                    )
                )
            else:
                factors.append(
                    CategoricalFactor.fit(
                        column, cells, members, self.smoothing * len(column.levels)
                    )
                )
        return tuple(factors)

    def logs(self, factors: Sequence[Factor]) -> Array:
        table = self.table
        first, *rest = (
            factor.of_words(self.words[factor.column.name], len(table))
            if isinstance(factor, BagOfWordsFactor)
            else factor.log_likelihoods(table[factor.column.name])
            for factor in factors
        )
        return sum(rest, first)

    def random_members(self, k: int, rng: np.random.Generator) -> Memberships:
        """Random soft memberships of `k` groups, to start EM from.

        Similar rows lean the same way, so that the groups start out different.
        """
        table = self.table
        leanings = 0.1 * rng.normal(size=(len(table), k))
        for column in table.schema.features:
            cells = table[column.name]
            if column.is_number and self.floors[column.name] > 0:
                centres = rng.choice(cells[~np.isnan(cells)], k)
                squared = (
                    (cells[:, None] - centres) ** 2 * _LEAST_VARIANCE / self.floors[column.name]
                )
                leanings -= 2 * np.nan_to_num(squared)
            elif column.type == "categorical":
                leanings += rng.normal(size=(len(column.levels) + 2, k))[cells]
            elif column.type == "text":
                leanings += rng.normal(size=leanings.shape)
        odds = np.exp(leanings - leanings.max(axis=1, keepdims=True)) + 1e-3
        return Memberships(k, odds * (table.row_weights / odds.sum(axis=1))[:, None])
