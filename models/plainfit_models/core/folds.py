"""Dividing rows for resampling. Folds are one number for each row."""

from collections.abc import Iterator

import numpy as np

from plainfit_models.core.table import Array, Table

ALWAYS_TRAINED = -1
"""The fold of a row that is never held out, such as the training part of a holdout."""


def deal(table: Table, count: int, rng: np.random.Generator, groups: Array | None = None) -> Array:
    """Deal rows into up to `count` folds, keeping each class's share and each group whole.

    A sequence is a group. There are fewer folds than asked for only if there are fewer groups.
    """
    if groups is None and table.offsets is None:
        folds = np.empty(len(table), dtype=np.int64)
        folds[_shuffled_within_classes(table, rng)] = np.arange(len(table)) % count
        return folds
    group, sizes = _groups(table, groups)
    shuffled = rng.permutation(len(sizes))
    largest_first = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    fold_of_group = np.empty(len(sizes), dtype=np.int64)
    filled = np.zeros(min(count, len(sizes)))
    for member in largest_first:
        fold_of_group[member] = emptiest = filled.argmin()
        filled[emptiest] += sizes[member]
    return fold_of_group[group]


def hold_out(
    table: Table, fraction: float, rng: np.random.Generator, groups: Array | None = None
) -> Array:
    """Folds in which about `fraction` of the rows are fold 0, and the rest are always trained on.

    Both parts have a row whenever there are two groups.
    """
    if groups is None and table.offsets is None:
        held = min(max(round(len(table) * fraction), 1), len(table) - 1)
        evenly_spaced = ((np.arange(held) + 0.5) * len(table) / max(held, 1)).astype(np.int64)
        folds = np.full(len(table), ALWAYS_TRAINED)
        folds[_shuffled_within_classes(table, rng)[evenly_spaced]] = 0
        return folds
    group, sizes = _groups(table, groups)
    order = rng.permutation(len(sizes))
    nearest = int(np.abs(np.cumsum(sizes[order]) - fraction * len(table)).argmin())
    held_groups = order[: min(nearest + 1, len(sizes) - 1)]
    return np.where(np.isin(group, held_groups), 0, ALWAYS_TRAINED)


def splits(folds: Array) -> Iterator[tuple[Array, Array]]:
    """The training rows and the held-out rows of each fold."""
    for fold in range(int(folds.max()) + 1):
        yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def _shuffled_within_classes(table: Table, rng: np.random.Generator) -> Array:
    order = rng.permutation(len(table))
    if table.schema.task == "classification":
        return order[np.argsort(table.y[order], kind="stable")]
    return order


def _groups(table: Table, groups: Array | None) -> tuple[Array, Array]:
    keys = table.examples() if groups is None else groups
    _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    return group, sizes
