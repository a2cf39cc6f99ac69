"""Making a dataset of scored rows: its stored file, its original file and its columns' profiles."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from plainfit.datasets import downloads
from plainfit.datasets.profile import Profile, Summary
from plainfit.datasets.profiling import profiles
from plainfit.datasets.storage import StoredRows
from plainfit.settings import MIB
from plainfit.tabular import sql
from plainfit.tabular.inference.columns import InferredColumn
from plainfit.tabular.recipe import Reading
from plainfit.tabular.values.numbers import PLAIN
from plainfit.tabular.values.simple_numbers import AMBIGUOUS
from plainfit_models.core.schema import ColumnType

_ISO_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9:]{8})?"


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


def of_sent_cells(
    lines: Lines, names: Sequence[str], decimal: str | None, scratch: Path
) -> ScoredDataset:
    """A file's columns and then the answers. `decimal` is the file's mark, if that is known."""
    source = lines.source(len(names))
    with _connect(scratch) as database:
        sent = _lossless_columns(database, source, names, decimal)
    return _dataset(source, [], [], sent + lines.answers(len(names)), lines.row_count, scratch)


def _lossless_columns(
    database: sql.Database, source: str, names: Sequence[str], decimal: str | None
) -> list[tuple[InferredColumn, str]]:
    """A column is numbers or dates only if every cell can be read in just that way."""
    number = sql.literal(PLAIN.replace(r"\.", ",") if decimal == "," else PLAIN)
    is_number = f"regexp_full_match(COLUMN, {number})"
    if decimal is None:
        is_number += f" AND NOT regexp_full_match(COLUMN, '{AMBIGUOUS}')"
    is_date = f"regexp_full_match(COLUMN, '{_ISO_DATE}') AND TRY_CAST(COLUMN AS TIMESTAMP) NOTNULL"
    found: list[tuple[InferredColumn, str]] = []
    for start in range(0, len(names), 5 * sql.BAND):
        band = names[start : start + 5 * sql.BAND]
        cells = [f"c{index}" for index in range(start, start + len(band))]
        tests = ", ".join(
            f"bool_and({test.replace('COLUMN', cell)}) FILTER ({cell} NOTNULL)"
            for cell in cells
            for test in (is_number, is_date)
        )
        answers = iter(sql.one(database, f"SELECT {tests} FROM {source}"))
        for name, cell in zip(band, cells, strict=True):
            are_numbers, are_dates = next(answers), next(answers)
            if are_numbers:
                found.append((_column(name, "numeric"), f"replace({cell}, ',', '.')::DOUBLE"))
            elif are_dates:
                found.append((_column(name, "date"), f"{cell}::TIMESTAMP"))
            else:
                found.append((_column(name, "categorical"), cell))
    return found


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
    with _connect(scratch) as database:
        downloads.write_named(database.sql(f"FROM {source}"), rows, cells)
        inferred = [column for column, _ in new]
        columns = known + profiles(database, rows, inferred, row_count, first_index=len(known))
    with StoredRows(rows, columns, scratch) as scored:
        scored.database.execute("SET threads = 1")
        downloads.write_parquet(scored, original)
    read_as = {"format": "parquet", "decimal": ".", "weighted": False}
    summary = Summary(row_count=row_count, columns=columns, read_as=read_as, warnings=[])
    return ScoredDataset(rows, original, summary)


def _connect(scratch: Path) -> sql.Database:
    """With one thread, the rows pass through a few at a time."""
    database = sql.connect(scratch)
    database.execute("SET threads = 1")
    return database
