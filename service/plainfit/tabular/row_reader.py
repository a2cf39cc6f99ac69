"""Rows to predict as a table, with each column read by its recipe."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from operator import itemgetter
from struct import Struct
from typing import Any

import numpy as np

from plainfit.tabular import column_names
from plainfit.tabular.issues import ABSENT, Policy, Troubles, Unseen
from plainfit.tabular.raw_table import Columns, Records
from plainfit.tabular.recipe import Reading, Recipe
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.schema import Schema, Value
from plainfit_models.core.table import LARGEST_NUMBER, Array, Table

_NUMBERS = {int, float, type(None)}


@dataclass
class Batch:
    """`table` holds the valid ones of `count` rows; its `rows` are their indices among them."""

    table: Table
    count: int
    warnings: list[DataWarning]
    unseen: Unseen = field(default_factory=dict)
    sequences: list[Value | None] = field(default_factory=list)


class RowReader:
    """`sequence` names the column, if any, whose equal values make rows one sequence."""

    def __init__(
        self, schema: Schema, readings: Mapping[str, Reading], sequence: str | None
    ) -> None:
        self.schema, self.readings, self.sequence = schema, readings, sequence
        self.recipes = {c.name: Recipe(c, readings.get(c.name, {})) for c in schema.features}
        self.features = list(self.recipes)
        self._in_bulk = _BulkReader(self.recipes.values())
        self._names = self.features + ([sequence] if sequence else [])
        # Given one name alone, it would return no tuple.
        self._cells_of = itemgetter(*self._names, self._names[0])

    def matches(self, name: str, sent: Collection[str]) -> list[str]:
        return column_names.matches(name, sent, self.recipes)

    def needed(self, names: Collection[str], target: bool = False) -> list[str]:
        """Those of a dataset's columns that are read. One that is absent is refused."""
        wanted, optional = list(self.features), [self.sequence] if self.sequence else []
        if target and self.schema.target:
            only_scores = self.schema.traits.finds_clusters
            (optional if only_scores else wanted).append(self.schema.target.name)
        column_names.require(wanted, names)
        found = (self.matches(name, names) for name in (*wanted, *optional))
        return list(dict.fromkeys(each[0] for each in found if each))

    def read(self, rows: Records | Columns, policy: Policy) -> Batch:
        count, troubles = len(rows), Troubles(policy)
        if isinstance(rows, Records):
            rows = Columns(self._as_columns(rows.rows))
        if rows.empty_rows:
            troubles.skip_empty(rows.empty_rows)
        given, cells = rows.values, self._in_bulk.read(rows, count)
        for name, recipe in self.recipes.items():
            if name not in cells:
                spare = given.keys() - self.recipes.keys() if name not in given else ()
                values = self._column(name, given) or [ABSENT] * count
                cells[name] = troubles.read(recipe, values, spare)
        table = Table(self.schema, {name: cells[name] for name in self.features}, np.arange(count))
        batch = Batch(table, count, troubles.settle(), troubles.unseen)
        if troubles.skipped:
            batch.table = table.take(np.setdiff1d(table.rows, list(troubles.skipped)))
        if self.schema.traits.reads_sequences:
            ids = self._column(self.sequence, given) if self.sequence else None
            _group(batch, [None if each is ABSENT else each for each in ids or [None] * count])
        return batch

    def _column(self, name: str, given: Mapping[str, Sequence[Any]]) -> Sequence[Any] | None:
        found = [name] if name in given else self.matches(name, given)
        return given[found[0]] if found else None

    def _as_columns(self, rows: Sequence[Mapping[str, Any]]) -> Mapping[str, Sequence[Any]]:
        with suppress(KeyError):
            cells = zip(*map(self._cells_of, rows), strict=False)
            return dict(zip(self._names, cells, strict=False))
        keys = dict.fromkeys(key for row in rows for key in row)
        found = {name: self.matches(name, keys) for name in self._names}
        columns = {
            name: [next((row[key] for key in spellings if key in row), ABSENT) for row in rows]
            for name, spellings in found.items()
            if spellings
        }
        # The other keys are kept without their values, in case one is a feature misspelt.
        used = set(chain(*found.values()))
        return columns | {key: [] for key in keys if key not in used}


def _group(batch: Batch, ids: Sequence[Any]) -> None:
    """Put the batch's rows into sequences, by their ids."""
    codes: dict[str, int] = {}
    groups = [codes.setdefault(repr(ids[row]), len(codes)) for row in batch.table.rows.tolist()]
    table = batch.table = batch.table.in_sequences(np.array(groups, dtype=np.int64))
    assert table.offsets is not None
    batch.sequences = [ids[row] for row in table.rows[table.offsets[:-1]]]


class _BulkReader:
    """Reads whole columns at once where their recipes would change nothing, as is usual."""

    def __init__(self, recipes: Collection[Recipe]) -> None:
        numeric = [r for r in recipes if r.column.type == "numeric" and "" not in r.replacements]
        self._numeric = [recipe.column.name for recipe in numeric]
        self._special = {r.column.name: found for r in numeric if (found := r.special_numbers())}
        self._codes = {
            r.column.name: r.known_codes() for r in recipes if r.column.type == "categorical"
        }

    def read(self, given: Columns, count: int) -> dict[str, Array]:
        """The columns that could be read so."""
        try:
            cells = self._numbers(given.values, count, given.are_numbers_checked)
        except (KeyError, OverflowError, ValueError):
            cells = {}
        return cells | self._categories(given.values, count)

    def _numbers(
        self, given: Mapping[str, Sequence[Any]], count: int, are_checked: bool
    ) -> dict[str, Array]:
        """If all are JSON's numbers, the columns in which none is replaced or a marker."""
        values = [given[name] for name in self._numeric]
        if not (are_checked or _NUMBERS.issuperset(map(type, chain(*values)))):
            return {}
        numbers = np.fromiter(chain(*values), float).reshape(len(values), count)
        if not are_checked and np.count_nonzero(abs(numbers) > LARGEST_NUMBER):
            return {}
        cells = dict(zip(self._numeric, numbers, strict=True))
        for name, special in self._special.items():
            if not special.isdisjoint(given[name]):
                del cells[name]
        return cells

    def _categories(self, given: Mapping[str, Sequence[Any]], count: int) -> dict[str, Array]:
        """The columns in which every value is spelt as training had it."""
        # Looking up a last None makes a tuple even of one row. Packing is quicker than np.array.
        pack, packed = Struct(f"{count + 1}i").pack, {}
        for name, codes in self._codes.items():
            try:
                packed[name] = pack(*itemgetter(*given[name], None)(codes))
            except (KeyError, TypeError):
                continue
        matrix = np.frombuffer(bytearray().join(packed.values()), np.int32).reshape(-1, count + 1)
        return dict(zip(packed, matrix[:, :-1], strict=True))
