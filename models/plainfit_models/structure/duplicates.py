"""Rows that are copies of one another, as opposed to rows that are equal by chance."""

from dataclasses import replace

import numpy as np

from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation.overlap import fingerprints

_LEAST_SHARE = 0.02
_MANY_VALUES = 20


def duplicate_groups(table: Table) -> Array | None:
    """A number for each row, which rows with equal features share. None if chance explains them."""
    repeats = _repeats(table)
    if repeats < max(_LEAST_SHARE * len(table), 3):
        return None
    groups = np.unique(fingerprints(replace(table, target=None)), return_inverse=True)[1]
    if _has_free_text(table):
        return groups
    if _has_many_values(table) and _repeats(_shuffled(table)) < repeats / 10:
        return groups
    copies = np.unique(fingerprints(table), return_counts=True)[1]
    return groups if _has_a_usual_count(copies) else None


def _repeats(table: Table) -> int:
    return len(table) - len(np.unique(fingerprints(table)))


def _has_free_text(table: Table) -> bool:
    """Texts that were written, and not picked from a list, are never equal by chance."""
    return any(len(set(table[column.name])) > len(table) / 3 for column in table.schema.texts)


def _has_many_values(table: Table) -> bool:
    """Rows of a few related categories repeat by nature, and new rows repeat them as well."""
    columns = table.schema.numbers
    return any(len(np.unique(table[column.name])) > _MANY_VALUES for column in columns)


def _shuffled(table: Table) -> Table:
    """With each column in an order of its own, so that its rows repeat only by chance."""
    rng = np.random.default_rng(0)
    columns = {name: rng.permutation(cells) for name, cells in table.columns.items()}
    return replace(table, columns=columns)


def _has_a_usual_count(copies: Array) -> bool:
    """Whether far more rows come exactly k times than independent draws could give.

    Let n(k) be the number of rows that come k times. Whatever the rows' probabilities, k! · n(k)
    is log-convex in expectation, so n(k)² ≤ (1 + 1/k) · n(k − 1) · n(k + 1).
    """
    n = np.bincount(np.minimum(copies, 22), minlength=23)[:22].astype(float)
    least, most = np.maximum(n - 2 * n**0.5, 0), n + 2 * n**0.5 + 4
    k = np.arange(2, 21)
    return bool((least[k] ** 2 > (1 + 1 / k) * most[k - 1] * most[k + 1]).any())
