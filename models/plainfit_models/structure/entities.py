"""Columns whose values recur because one patient, customer or machine has several rows."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from plainfit_models.core.schema import Column, to_text
from plainfit_models.core.table import Array, Table
from plainfit_models.structure import vocabulary

_FEWEST_VALUES, _MANY_VALUES = 10, 20
_FEW_ROWS_EACH = 6
_MOST_COLUMNS, _MOST_ROWS_FOR_UNNAMED = 100, 100_000
_CODE = re.compile(r"(\D*)\d+|[\da-fA-F-]{8,}|\S+@\S+")


class Entity(NamedTuple):
    """A column that may name an entity, and the entity of each row.

    One that `is_named` so is no feature, whatever a measurement says. One that `is_label` is none
    if its rows do depend on each other. Any other is a quantity that happens to tell the entities
    apart, such as a height, and stays a feature.
    """

    name: str
    groups: Array
    is_named: bool
    is_label: bool


def find_entities(table: Table) -> list[Entity]:
    """The candidates, by their names and shapes, with the surest first."""
    columns = [c for c in table.schema.features if c.type in ("categorical", "numeric")]
    if len(table) > _MOST_ROWS_FOR_UNNAMED:
        columns = [c for c in columns if c.type == "categorical" or _has_a_telling_name(c)]
    columns.sort(key=lambda column: not _has_a_telling_name(column))
    found = [entity for column in columns[:_MOST_COLUMNS] for entity in _as_entity(table, column)]
    return sorted(found, key=lambda each: (not each.is_named, not each.is_label))


def groups_of(table: Table, column: Column) -> Array:
    """A number for each of the column's values, in order. A row with none is a group of its own."""
    codes = np.unique(table[column.name], return_inverse=True)[1]
    return np.where(table.missing(column), len(codes) + np.arange(len(codes)), codes)


def has_one_target_each(table: Table, groups: Array) -> bool:
    """Whether the target belongs to the entity, as a diagnosis does, and not to each row."""
    order = np.argsort(groups, kind="stable")
    changes = (np.diff(table.y[order]) != 0)[np.diff(groups[order]) == 0]
    by_chance = 1 - ((np.unique(table.y, return_counts=True)[1] / len(table)) ** 2).sum()
    return bool(len(changes) and changes.mean() < 0.01 * by_chance)


def _has_a_telling_name(column: Column) -> bool:
    tests = (vocabulary.names_people, vocabulary.is_id, vocabulary.is_serial_number)
    return any(test(column.name) for test in tests)


def _as_entity(table: Table, column: Column) -> Iterator[Entity]:
    name, known = column.name, table[column.name][~table.missing(column)]
    values, sizes = np.unique(known, return_counts=True)
    if len(values) < 3 or len(values) > 0.97 * len(known) or vocabulary.names_catalogue(name):
        return
    is_whole = column.type == "categorical" or bool((values % 1 == 0).all())
    has_many_values = len(values) >= sizes.mean()
    if vocabulary.names_people(name):
        is_named = has_many_values or len(values) >= _MANY_VALUES
        is_named |= vocabulary.names_subjects(name) and len(values) >= _FEWEST_VALUES / 2
    else:
        is_named = vocabulary.is_id(name) and has_many_values
        is_named &= sizes.mean() <= _FEW_ROWS_EACH or vocabulary.is_row_index(name)
    if is_named and is_whole:
        yield Entity(name, groups_of(table, column), is_named=True, is_label=True)
    elif has_many_values and len(values) >= _FEWEST_VALUES:
        is_marked = _has_a_telling_name(column) or _are_codes(column)
        if not (is_marked or _recur_by_design(known, sizes, is_whole)):
            return
        groups = groups_of(table, column)
        if _has_traits(table, name, groups):
            are_serial = np.ptp(values) < 1.5 * len(values)
            is_label = is_whole and (is_marked or not column.is_number or bool(are_serial))
            yield Entity(name, groups, is_named=False, is_label=is_label)


def _recur_by_design(cells: Array, sizes: Array, is_whole: bool) -> bool:
    """Whether the values come equally often, or in runs, or are many with a few rows each.

    A quantity's values also recur, but mostly singly, or heaped on a few such as zero.
    """
    if np.median(sizes) < 2 or sizes.max() > 5 * sizes.mean():
        return False
    are_even = np.bincount(sizes)[2:].max() >= 0.8 * len(sizes)
    are_in_runs = np.count_nonzero(np.diff(cells) == 0) > 0.9 * (len(cells) - len(sizes))
    are_many = len(sizes) >= 50 and sizes.mean() <= 2 * _FEW_ROWS_EACH
    return bool(are_even or are_in_runs or (is_whole and are_many))


def _are_codes(column: Column) -> bool:
    """Whether the levels are numbers after one prefix, hashes or email addresses."""
    matches = (_CODE.fullmatch(to_text(level)) for level in column.levels[:200])
    prefixes = Counter(match[1] for match in matches if match)
    return max(prefixes.values(), default=0) > 0.9 * len(column.levels[:200])


def _has_traits(table: Table, name: str, groups: Array) -> bool:
    """Whether some other column, or the target, is far more alike within a group than in the next.

    That is not so of a plain category, which leaves the other columns free, nor of a quantity,
    whose neighbouring values are alike as well.
    """
    shuffled = np.random.default_rng(0).permutation(len(groups))
    order = shuffled[np.argsort(groups[shuffled], kind="stable")]
    within = np.diff(groups[order]) == 0

    def is_trait(cells: Array, is_number: bool, most: float) -> bool:
        gaps = np.abs(np.diff(np.unique(cells, return_inverse=True)[1][order]))
        gaps = gaps if is_number else gaps > 0
        is_varied = np.count_nonzero(gaps[~within]) >= _FEWEST_VALUES / 2
        return bool(is_varied and gaps[within].mean() < most * gaps[~within].mean())

    others = [c for c in table.schema.features if c.name != name and c.type != "text"]
    if any(is_trait(table[c.name], c.is_number, 0.6) for c in others[:_MANY_VALUES]):
        return True
    return table.target is not None and is_trait(table.y, False, 0.01)
