"""A category of many levels as a few numbers: its rows' mean target, and their count."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.splits import Splits
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table

MOST_ENCODED_CLASSES = 10
_PRIOR_ROWS = 10


def encoded_classes(table: Table) -> Array:
    """The classes that get a number of their own: one of two, or else the commonest."""
    if len(table.schema.classes) == 2:
        return np.array([table.schema.positive or 0])
    return np.sort(np.argsort(-table.class_totals(), kind="stable")[:MOST_ENCODED_CLASSES])


def target_matrix(table: Table) -> Array:
    """The target as columns of numbers: itself, or 1 for the rows of each encoded class."""
    if table.schema.traits.answers_numbers:
        return table.y[:, None]
    return np.asarray(table.y[:, None] == encoded_classes(table), dtype=np.float64)


@dataclass(frozen=True, eq=False)
class TargetEncoding(Stored, kind="target_encoding"):
    """A row of `statistics` for each level, and a last for a missing or unseen one.

    It holds the level's means, each drawn toward the mean of all rows, and then its count.
    """

    statistics: Array

    @classmethod
    def fit(
        cls, codes: Array, levels: int, targets: Array, weights: Array, splits: Splits
    ) -> tuple[Self, Array]:
        """The encoding, and the training rows' numbers.

        A mean that included the row's own target would give it away, so a training row's means
        come from the other folds.
        """
        overall = np.average(targets, axis=0, weights=weights)

        def means(rows: Array | slice) -> Array:
            found, shares = codes[rows], weights[rows]
            sums = [np.bincount(found, shares * y, levels + 1) for y in targets[rows].T]
            totals = np.bincount(found, shares, levels + 1)[:, None]
            return np.asarray((np.transpose(sums) + _PRIOR_ROWS * overall) / (totals + _PRIOR_ROWS))

        out_of_fold = np.tile(overall, (len(codes), 1))
        for train, test in splits:
            out_of_fold[test] = means(train)[codes[test]]
        counts = np.bincount(codes, weights, levels + 1)
        statistics = np.column_stack([means(slice(None)), counts])
        return cls(statistics), np.column_stack([out_of_fold, counts[codes]])

    def encode(self, codes: Array) -> Array:
        return np.asarray(self.statistics[codes])

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.require(
            checks.numbers("statistics", ANY_LENGTH, ANY_LENGTH).shape[1] > 1, "statistics"
        )
