"""Reading raw rows into a model's table, each column by its recipe."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from operator import itemgetter
from struct import Struct
from typing import Any

import numpy as np

from plainfit.tabular import column_names
from plainfit.tabular.issues import ABSENT, Issues, Unseen
from plainfit.tabular.policy import Policy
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
        self._wanted = set(self._names)
        # Given one name alone, it would return no tuple.
        self._cells_of = itemgetter(*self._names, self._names[0])

    def recipes_among(self, names: Collection[str]) -> dict[str, Recipe]:
        """The features' recipes and the target's, by the names under which they were sent."""
        recipes = dict(self.recipes)
        if target := self.schema.target:
            recipes[target.name] = Recipe(target, self.readings.get(target.name, {}))
        return {sent: recipes[name] for name, sent in column_names.best(recipes, names).items()}

    def needed(self, names: Collection[str], target: bool = False) -> list[str]:
        """Those of a dataset's columns that are read. An absent feature is refused."""
        column_names.require(self.features, names)
        wanted = self._names + ([self.schema.target.name] if target and self.schema.target else [])
        return list(dict.fromkeys(column_names.best(wanted, names).values()))

    def read(self, rows: Records | Columns, policy: Policy) -> Batch:
        count, issues = len(rows), Issues(policy)
        rows = self._as_columns(rows)
        if rows.empty_rows:
            issues.skip_empty(rows.empty_rows)
        given, cells = rows.values, self._in_bulk.read(rows, count)
        if len(cells) < len(self.recipes):
            spare = given.keys() - self.recipes.keys()
            for name, recipe in self.recipes.items():
                if name not in cells:
                    if notation := rows.notations.get(name):
                        recipe = recipe.in_notation(notation)
                    values = given.get(name) or [ABSENT] * count
                    cells[name] = issues.read(recipe, values, () if name in given else spare)
        if exposure := self.schema.exposure:
            issues.check_exposures(self.recipes[exposure].column, cells[exposure])
        table = Table(self.schema, {name: cells[name] for name in self.features}, np.arange(count))
        batch = Batch(table, count, issues.raise_if_errors(), issues.unseen)
        if issues.skipped:
            batch.table = table.take(np.setdiff1d(table.rows, list(issues.skipped)))
        if self.schema.traits.reads_sequences:
            ids = given.get(self.sequence) if self.sequence else None
            _group(batch, [None if each is ABSENT else each for each in ids or [None] * count])
        return batch

    def joined(self, parts: Sequence[Records | Columns]) -> Columns | None:
        """Several requests' JSON rows as one table, or None if that could change how one is read.

        So each must have rows, with every feature under its exact name, and they form no sequences.
        """
        if self.schema.traits.reads_sequences or not all(map(len, parts)):
            return None
        rows = list[tuple[Any, ...]]()
        try:
            for part in parts:
                if isinstance(part, Records):
                    rows += map(self._cells_of, part.rows)
                else:
                    rows += zip(*self._cells_of(part.values), strict=True)
        except KeyError:
            return None
        are_checked = all(isinstance(each, Columns) and each.are_numbers_checked for each in parts)
        columns = dict(zip(self._names, zip(*rows, strict=True), strict=False))
        return Columns(columns, are_numbers_checked=are_checked)

    def _as_columns(self, rows: Records | Columns) -> Columns:
        """Under the model's own names. Any others stay, in case one is a feature misspelt."""
        if isinstance(rows, Records):
            return Columns(self._transposed(rows.rows))
        if self._wanted <= rows.values.keys():
            return rows
        names = {sent: name for name, sent in column_names.best(self._names, rows.values).items()}
        return replace(rows, values={names.get(k, k): cells for k, cells in rows.values.items()})

    def _transposed(self, rows: Sequence[Mapping[str, Any]]) -> Mapping[str, Sequence[Any]]:
        with suppress(KeyError):
            cells = zip(*map(self._cells_of, rows), strict=False)
            return dict(zip(self._names, cells, strict=False))
        keys = dict.fromkeys(key for row in rows for key in row)
        found = column_names.match(self._names, keys)
        columns = {
            name: [next((row[key] for key in spellings if key in row), ABSENT) for row in rows]
            for name, spellings in found.items()
        }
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
                encode_categories = itemgetter(*given[name], None)
                packed[name] = pack(*encode_categories(codes))
            except (KeyError, TypeError):
                continue
        matrix = np.frombuffer(bytearray().join(packed.values()), np.int32).reshape(-1, count + 1)
        return dict(zip(packed, matrix[:, :-1], strict=True))
