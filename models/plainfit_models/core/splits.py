"""Dividing a table into rows to train on and rows to test on.

Every split is made here, so every one respects what the table carries. No group or sequence has
rows on both sides, and where the rows have an order, all training rows precede all test rows.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from plainfit_models.core.table import Array, Table


class Split(NamedTuple):
    """The indices of the rows on each side, in ascending order."""

    train: Array
    test: Array


Splits = Sequence[Split]
"""No row is tested twice. There are no splits at all if the rows cannot be divided."""


@dataclass(frozen=True, eq=False)
class Partition(Sequence[Split]):
    """Splits that test each fold in turn. They are made on demand, since there may be thousands."""

    fold_of_row: Array
    fold_count: int

    def __len__(self) -> int:
        return self.fold_count if self.fold_count > 1 else 0

    def __getitem__(self, index: Any) -> Any:
        tested = self.fold_of_row == range(len(self))[index]
        return Split(np.flatnonzero(~tested), np.flatnonzero(tested))


def k_fold(table: Table, count: int, rng: np.random.Generator) -> Splits:
    """Up to `count` folds that keep each class's share. Ordered rows are validated forward."""
    if table.order is not None:
        return _forward(table, np.arange(1, count + 1) / (count + 1))
    fold_of_row = np.empty(len(table), dtype=np.int64)
    if not _has_groups(table):
        fold_of_row[_shuffled_within_classes(table, rng)] = np.arange(len(table)) % count
        return Partition(fold_of_row, min(count, len(table)))
    group_of_row, sizes = _groups(table)
    shuffled, labels = rng.permutation(len(sizes)), _class_of_groups(table, group_of_row)
    by_class_then_size = shuffled[np.lexsort((-sizes[shuffled], labels[shuffled]))]
    fold_of_group = np.empty(len(sizes), dtype=np.int64)
    folds = [(0, fold) for fold in range(min(count, len(sizes)))]
    for group, size in zip(by_class_then_size, sizes[by_class_then_size].tolist(), strict=True):
        filled, emptiest = folds[0]
        fold_of_group[group] = emptiest
        heapq.heapreplace(folds, (filled + size, emptiest))
    return Partition(fold_of_group[group_of_row], len(folds))


def forward(table: Table, count: int, fraction: float) -> Splits:
    """Up to `count` periods in the latest `fraction` of the rows, each tested on its past."""
    return _forward(table, 1 - fraction + fraction * np.arange(count) / count)


def can_split_by_group_and_time(table: Table) -> bool:
    """Whether enough rows come before the latest groups start. Not so if all groups start early."""
    splits = _forward(table, np.array([0.8]))
    return bool(splits) and len(splits[0].train) >= len(table) / 4


def holdout(table: Table, fraction: float, rng: np.random.Generator) -> Splits:
    """One split that tests about `fraction` of the rows: the latest, if they have an order."""
    if table.order is not None:
        return _forward(table, np.array([1 - fraction]))
    tested = _drawn(table, fraction, rng)
    return [Split(np.flatnonzero(~tested), np.flatnonzero(tested))] if tested.any() else []


def leave_one_out(table: Table) -> Splits:
    """A split for each row, or else for each sequence. The rows must have no groups or order."""
    examples = table.examples()
    return Partition(examples, int(examples[-1]) + 1)


def leaves_each_row_out(splits: Splits, table: Table) -> bool:
    return isinstance(splits, Partition) and len(splits) == len(table)


def tested_rows(splits: Splits) -> Array:
    """The rows that some split tests, in ascending order."""
    if isinstance(splits, Partition):
        return np.arange(len(splits.fold_of_row))
    return np.sort(np.concatenate([split.test for split in splits]))


def sample(table: Table, count: int, rng: np.random.Generator) -> Table:
    """About `count` rows from all over the table, in whole groups and sequences."""
    if count >= len(table):
        return table
    drawn = _drawn(table, count / len(table), rng)
    return table.take(drawn) if drawn.any() else table


def _forward(table: Table, shares: Array) -> Splits:
    """Cut time where these shares of the rows have passed, and test from each cut to the next.

    A group is tested, whole, in the stretch where it starts.
    """
    assert table.order is not None
    group_of_row, sizes = _groups(table)
    group_starts = np.full(len(sizes), np.inf)
    np.minimum.at(group_starts, group_of_row, table.order)
    starts = group_starts[group_of_row]
    moments, counts = np.unique(starts, return_counts=True)
    if len(moments) < 2:
        return []
    rows_before = counts.cumsum()[:-1]
    nearest = [np.abs(rows_before - share * len(table)).argmin() for share in shares]
    cuts = [*np.unique(moments[1:][nearest]), np.inf]
    return [
        Split(np.flatnonzero(table.order < cut), np.flatnonzero((cut <= starts) & (starts < end)))
        for cut, end in pairwise(cuts)
    ]


def _drawn(table: Table, fraction: float, rng: np.random.Generator) -> Array:
    """A mask of about `fraction` of the rows. It leaves at least one row or group out."""
    if not _has_groups(table):
        count = min(max(round(len(table) * fraction), 1), len(table) - 1)
        evenly_spaced = ((np.arange(count) + 0.5) * len(table) / max(count, 1)).astype(np.int64)
        drawn = np.zeros(len(table), dtype=bool)
        drawn[_shuffled_within_classes(table, rng)[evenly_spaced]] = True
        return drawn
    group_of_row, sizes = _groups(table)
    shuffled = rng.permutation(len(sizes))
    shuffled = shuffled[_interleaved(_class_of_groups(table, group_of_row)[shuffled])]
    nearest = int(np.abs(np.cumsum(sizes[shuffled]) - fraction * len(table)).argmin())
    return np.isin(group_of_row, shuffled[: min(nearest + 1, len(sizes) - 1)])


def _shuffled_within_classes(table: Table, rng: np.random.Generator) -> Array:
    order = rng.permutation(len(table))
    if table.schema.traits.answers_classes:
        return order[np.argsort(table.y[order], kind="stable")]
    return order


def _class_of_groups(table: Table, group_of_row: Array) -> Array:
    """Each group's class, if nearly all groups have only one, and otherwise 0 for all."""
    labels = np.zeros(group_of_row.max() + 1, dtype=np.int64)
    if not table.schema.traits.answers_classes:
        return labels
    labels[group_of_row] = table.y
    return labels if (labels[group_of_row] == table.y).mean() > 0.9 else np.zeros_like(labels)


def _interleaved(labels: Array) -> Array:
    """An order of the items in which every stretch has about the same mix of labels."""
    by_label, counts = np.argsort(labels, kind="stable"), np.bincount(labels)
    ranks = np.arange(len(labels)) - np.repeat(counts.cumsum() - counts, counts)
    return by_label[np.argsort((ranks + 0.5) / np.repeat(counts, counts), kind="stable")]


def _has_groups(table: Table) -> bool:
    return table.groups is not None or table.offsets is not None


def _groups(table: Table) -> tuple[Array, Array]:
    """Each row's group, counting from 0, and each group's size."""
    keys = table.examples() if table.groups is None else table.groups
    _, group_of_row, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    return group_of_row, sizes
