"""Making a dataset of scored rows: its stored file, its original file and its columns' profiles."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from plainfit.datasets import downloads
from plainfit.datasets.profile import Profile, Summary
from plainfit.datasets.profiling import profiles
from plainfit.datasets.storage import StoredRows
from plainfit.settings import MIB
from plainfit.tabular import sql
from plainfit.tabular.inference.columns import InferredColumn
from plainfit.tabular.raw_table import Columns
from plainfit.tabular.recipe import Reading
from plainfit.tabular.values.numbers import PLAIN
from plainfit.tabular.values.simple_numbers import AMBIGUOUS
from plainfit_models.core.schema import ColumnType

_ISO_DATE = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9]{2}(:[0-9]{2}){2})?")
_ROWS_A_PASS, _MOST_PASSES = 50_000, 32
"""Counting distinct values takes memory for each, so a long result is profiled in passes."""


class Lines(NamedTuple):
    """CSV files of `row_count` scored rows, which end in columns `added`, of these SQL types.

    They are read in the order of their names. DuckDB would keep one long file in memory.
    """

    folder: Path
    added: dict[str, str]
    longest: int
    row_count: int

    def source(self, sent: int, first_index: int = 0) -> str:
        """SQL for lines that start with `sent` cells of text, in columns named from an index on."""
        kinds = ["VARCHAR"] * sent + list(self.added.values())
        types = {f"c{index}": kind for index, kind in enumerate(kinds, first_index)}
        longest = max(4 * self.longest, MIB // 8)
        return sql.csv_source(self.folder / "*.csv", types, longest, parallel=False)

    def answers(self, first_index: int) -> list[tuple[InferredColumn, str]]:
        """The added columns, each with the SQL for its stored values."""
        found = []
        for index, (name, kind) in enumerate(self.added.items(), first_index):
            column = _column(name, "numeric" if kind == "DOUBLE" else "categorical")
            if kind == "BOOLEAN":
                column.reading["boolean"] = True
            found.append((column, f"c{index}" if kind == "DOUBLE" else f"c{index}::VARCHAR"))
        return found


class ScoredDataset(NamedTuple):
    """`original` has the same rows under their columns' names, and stands as the uploaded file."""

    rows: Path
    original: Path
    summary: Summary


def beside_stored(stored: StoredRows, lines: Lines, scratch: Path) -> ScoredDataset:
    """A dataset's columns, as they are, and then the answers."""
    width = len(stored.cells)
    source = f"{sql.parquet_source(stored.path)} POSITIONAL JOIN {lines.source(0, width)}"
    own = [*stored.cells.values(), *stored.kept.values()]
    known = list(stored.profiles.values())
    return _dataset(source, own, known, lines.answers(width), lines.row_count, scratch)


class SentTypes:
    """The types of a file's columns: numbers or dates only if every cell can be read just so.

    `decimal` is the file's mark, if that is known.
    """

    def __init__(self, decimal: str | None) -> None:
        number = PLAIN.replace(r"\.", ",") if decimal == "," else PLAIN
        is_number = re.compile(number if decimal else f"(?!{AMBIGUOUS}$){number}").fullmatch
        self._tests: dict[ColumnType, Callable[[str], object]]
        self._tests = {"numeric": is_number, "date": _is_iso_date}
        self._possible: dict[str, list[ColumnType]] = {}

    def note(self, chunk: Columns) -> Columns:
        """Rule out the types that these rows do not fit, and hand them on."""
        for name, cells in chunk.values.items():
            if (possible := self._possible.get(name, self._tests)) and (texts := set(cells) - {""}):
                self._possible[name] = [k for k in possible if all(map(self._tests[k], texts))]
        return chunk

    def of(self, name: str) -> ColumnType:
        return next(iter(self._possible.get(name, ())), "categorical")


def _is_iso_date(text: str) -> bool:
    with suppress(ValueError):
        return bool(_ISO_DATE.fullmatch(text) and datetime.fromisoformat(text))
    return False


def of_sent_cells(
    lines: Lines, names: Sequence[str], types: SentTypes, scratch: Path
) -> ScoredDataset:
    """A file's columns and then the answers."""
    casts = {"numeric": "replace(c{}, ',', '.')::DOUBLE", "date": "c{}::TIMESTAMP"}
    sent = [
        (_column(name, types.of(name)), casts.get(types.of(name), "c{}").format(index))
        for index, name in enumerate(names)
    ]
    new = sent + lines.answers(len(names))
    return _dataset(lines.source(len(names)), [], [], new, lines.row_count, scratch)


def _column(name: str, kind: ColumnType) -> InferredColumn:
    reading = Reading(decimal=".", missing=[]) if kind == "numeric" else Reading(missing=[])
    return InferredColumn(name, kind, reading)


def _dataset(
    source: str,
    own: list[str],
    known: list[Profile],
    new: list[tuple[InferredColumn, str]],
    row_count: int,
    scratch: Path,
) -> ScoredDataset:
    """Store the source's `own` columns, whose profiles are `known`, and then the `new` ones."""
    rows, original = scratch / "rows.parquet", scratch / "scored.parquet"
    cells = dict(zip(own, own, strict=True))
    cells |= {f"c{index}": value for index, (_, value) in enumerate(new, len(known))}
    with sql.connect(scratch, threads=1) as database:
        downloads.write_named(database.sql(f"FROM {source}"), rows, cells)
        inferred = [column for column, _ in new]
        passes = min(math.ceil(row_count / _ROWS_A_PASS), _MOST_PASSES)
        columns = known + profiles(database, rows, inferred, row_count, len(known), passes)
    with StoredRows(rows, columns, scratch, threads=1) as scored:
        downloads.write_parquet(scored, original)
    read_as = {"format": "parquet", "decimal": ".", "weighted": False}
    summary = Summary(row_count=row_count, columns=columns, read_as=read_as, warnings=[])
    return ScoredDataset(rows, original, summary)
