"""Rows to predict as a table, and what was amiss with them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from operator import itemgetter
from struct import Struct
from typing import Any, Literal

import numpy as np

from plainfit.errors import Fault, Problem
from plainfit.prediction.inputs import Columns, Records
from plainfit.tabular.grid import quoted
from plainfit.tabular.profile import Reading
from plainfit.tabular.values.cells import CellReader, Invalid, folded
from plainfit_models.core.errors import DataWarning, suggestion
from plainfit_models.core.schema import Column, Schema, Value, spell
from plainfit_models.core.table import LARGEST_NUMBER, Array, Table

_MOST_NAMED = 20
_NUMBERS = {int, float, type(None)}
_ABSENT: Any = object()


@dataclass(frozen=True)
class Policy:
    absent: Literal["error", "missing"] = "error"
    unseen: Literal["missing", "error"] = "missing"
    invalid: Literal["error", "skip"] = "error"


@dataclass
class Batch:
    """`table` holds the valid ones of `count` rows; its `rows` are their places among them."""

    table: Table
    count: int
    warnings: list[DataWarning]
    unseen: int = 0
    sequences: list[Value | None] = field(default_factory=list)


class RowReader:
    """Columns are matched by name, or failing that by name in another letter case."""

    def __init__(
        self, schema: Schema, readings: Mapping[str, Reading], sequence: str | None
    ) -> None:
        self.schema, self.sequence = schema, sequence
        self.readers = {c.name: CellReader(c, readings.get(c.name, {})) for c in schema.features}
        self.features = list(self.readers)
        self._numeric = [c.name for c in schema.features if c.type == "numeric"]
        self._codes = {c.name: self.readers[c.name].codes for c in schema.categories}
        # Given one name alone, it would return no tuple.
        self._cells_of = itemgetter(*self.readers, schema.features[0].name)

    def read(self, rows: Records | Columns, policy: Policy) -> Batch:
        if isinstance(rows, Records):
            return self.records(rows.rows, policy)
        return self.columns(rows.values, len(rows), policy)

    def records(self, rows: Sequence[Mapping[str, Any]], policy: Policy) -> Batch:
        columns: dict[str, Sequence[Any]]
        try:
            cells = zip(*map(self._cells_of, rows), strict=False)
            columns = dict(zip(self.readers, cells, strict=False))
        except KeyError:
            keys = dict.fromkeys(key for row in rows for key in row)
            columns = {
                name: [next((row[key] for key in found if key in row), _ABSENT) for row in rows]
                for name in self.readers
                if (found := self.matches(name, keys))
            }
            columns |= {
                key: [] for key in keys if not any(key in self.matches(n, [key]) for n in columns)
            }
        if self.sequence:
            columns[self.sequence] = [row.get(self.sequence) for row in rows]
        return self.columns(columns, len(rows), policy)

    def matches(self, name: str, keys: Collection[str]) -> list[str]:
        alike = (key for key in keys if folded(key) == folded(name))
        return sorted(
            (k for k in alike if k == name or k not in self.readers), key=lambda key: key != name
        )

    def needed(self, names: Collection[str], target: bool = False) -> list[str]:
        """Those of a dataset's columns that are read. One that is absent is refused."""
        wanted, optional = list(self.readers), [self.sequence]
        if target and self.schema.target:
            (optional if self.schema.task == "clustering" else wanted).append(
                self.schema.target.name
            )
        for name in wanted:
            if not self.matches(name, names):
                detail = (
                    f"The dataset has no column {quoted(name)}. "
                    f"{suggestion(name, set(names) - set(wanted))}"
                )
                raise Problem(422, "absent_column", detail, [{"detail": detail, "column": name}])
        found = (self.matches(name, names) for name in (*wanted, *filter(None, optional)))
        return list(dict.fromkeys(each[0] for each in found if each))

    def _quickly(self, given: Mapping[str, Sequence[Any]], count: int) -> dict[str, Array]:
        """The numbers if all are JSON's, and each category that is spelt as training had it."""
        cells: dict[str, Array] = {}
        with suppress(KeyError, OverflowError, ValueError):
            values = [given[name] for name in self._numeric]
            if _NUMBERS.issuperset(map(type, chain(*values))):
                numbers = np.fromiter(chain(*values), float).reshape(len(values), count)
                if not np.count_nonzero(abs(numbers) > LARGEST_NUMBER):
                    cells.update(zip(self._numeric, numbers, strict=True))
        # Looking up a last None makes a tuple even of one row. Packing is quicker than np.array.
        pack, packed = Struct(f"{count + 1}i").pack, {}
        for name, codes in self._codes.items():
            try:
                packed[name] = pack(*itemgetter(*given[name], None)(codes))
            except (KeyError, TypeError):
                continue
        matrix = np.frombuffer(bytearray().join(packed.values()), np.int32).reshape(-1, count + 1)
        cells.update(zip(packed, matrix[:, :-1], strict=True))
        return cells

    def columns(self, given: Mapping[str, Sequence[Any]], count: int, policy: Policy) -> Batch:
        troubles, cells = Troubles(policy), self._quickly(given, count)
        for name, reader in self.readers.items():
            if name not in cells:
                found = [name] if name in given else self.matches(name, given)
                values = given[found[0]] if found else [_ABSENT] * count
                cells[name] = troubles.read(
                    reader, values, lambda: given.keys() - self.readers.keys()
                )
        table = Table(self.schema, {name: cells[name] for name in self.readers}, np.arange(count))
        batch = Batch(table, count, troubles.settle(), troubles.unseen)
        if troubles.invalid:
            batch.table = table.take(np.setdiff1d(table.rows, list(troubles.invalid)))
        if self.schema.task == "sequence":
            ids = given.get(self.sequence or "") or [None] * count
            codes: dict[str, int] = {}
            groups = [
                codes.setdefault(repr(ids[row]), len(codes)) for row in batch.table.rows.tolist()
            ]
            batch.table = batch.table.in_sequences(np.array(groups, dtype=np.int64))
            assert batch.table.offsets is not None
            batch.sequences = [ids[row] for row in batch.table.rows[batch.table.offsets[:-1]]]
        return batch


@dataclass
class Troubles:
    """What was amiss with some rows, to be refused or warned of as the policy says."""

    policy: Policy
    faults: dict[str, list[Fault]] = field(default_factory=dict)
    warnings: list[DataWarning] = field(default_factory=list)
    invalid: set[int] = field(default_factory=set)
    unseen: int = 0

    def read(
        self, reader: CellReader, values: Sequence[Any], spare: Callable[[], Collection[str]]
    ) -> Array:
        column, blank, name = reader.column, reader.read(None), quoted(reader.column.name)
        known: dict[str, Any] = {}
        cells, absent, invalid = [], [], {}
        for row, value in enumerate(values):
            try:
                if value is _ABSENT:
                    absent.append(row)
                    cells.append(blank)
                elif type(value) is str:
                    cells.append(
                        known[value]
                        if value in known
                        else known.setdefault(value, reader.read(value))
                    )
                else:
                    cells.append(reader.read(value))
            except Invalid as why:
                invalid[row] = f"In {name}, {quoted(str(value))} (row {row}) {why}."
                cells.append(blank)
        array = np.array(
            cells, dtype={"categorical": np.int32, "text": object}.get(column.type, float)
        )
        if absent:
            hint = suggestion(column.name, spare())
            near = hint.replace("Did you mean", " Is it").replace(
                '"?', '" misspelt?'
            ) * hint.startswith("Did")
            detail = f"The column {name} is absent.{near}"
            self._note(
                "absent_column",
                column,
                dict.fromkeys(absent, detail),
                self.policy.absent == "error",
            )
        if invalid:
            self.invalid |= invalid.keys()
            self._note("invalid_value", column, invalid, self.policy.invalid == "error")
        if column.type == "categorical" and (
            rows := np.flatnonzero(array > reader.missing).tolist()
        ):
            self.unseen += len(rows)
            details = {
                row: f"{name} never held {quoted(spell(values[row]))} in training." for row in rows
            }
            self._note("unseen_category", column, details, self.policy.unseen == "error")
            array[rows] = reader.missing + column.symbols
        return array

    def _note(self, code: str, column: Column, details: dict[int, str], refused: bool) -> None:
        rows = list(details)
        if refused:
            shown = rows[: 1 if code == "absent_column" else _MOST_NAMED]
            faults = [Fault(detail=details[row], row=row, column=column.name) for row in shown]
            self.faults.setdefault(code, []).extend(faults)
            return
        outcome = (
            "Such rows get no answer." if code == "invalid_value" else "It was taken as missing."
        )
        if code == "unseen_category" and column.symbols:
            outcome = "It was taken as a rare symbol."
        detail = f"{details[rows[0]]} {outcome}"
        self.warnings.append(
            DataWarning(
                code=code,
                detail=detail,
                column=column.name,
                count=len(rows),
                row_indices=rows[:100],
            )
        )

    def settle(self) -> list[DataWarning]:
        remedies = {
            "absent_column": "Send null for a missing value, or add ?absent=missing.",
            "invalid_value": "Correct it, or add ?invalid=skip.",
            "unseen_category": "Leave out ?unseen=error to take it as missing.",
        }
        for code, remedy in remedies.items():
            if faults := self.faults.get(code):
                raise Problem(422, code, f"{faults[0]['detail']} {remedy}", faults[:100])
        return self.warnings
