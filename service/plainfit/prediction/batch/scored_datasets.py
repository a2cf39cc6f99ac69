"""Making a dataset of scored rows: its stored file, its original file and its columns' profiles."""

from pathlib import Path
from typing import NamedTuple

from plainfit.datasets import downloads
from plainfit.datasets.profile import Profile, Summary, is_numeric_or_temporal
from plainfit.datasets.profiling import profiles
from plainfit.datasets.storage import StoredRows
from plainfit.datasets.upload import read_file
from plainfit.prediction.batch.sent_types import SentTypes
from plainfit.settings import MIB, Settings
from plainfit.tabular import sql
from plainfit.tabular.inference.column_types import Decision
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.recipe import Reading
from plainfit.tabular.staging.interface import Conversion, Tally


class Lines(NamedTuple):
    """CSV files of `row_count` scored rows, which end in columns `added`, of these SQL types.

    They are read in the order of their names. DuckDB would keep one long file in memory.
    """

    folder: Path
    added: dict[str, str]
    longest: int
    row_count: int

    def source(self, types: dict[str, str]) -> str:
        longest = max(4 * self.longest, MIB // 8)
        return sql.csv_source(self.folder / "*.csv", types, longest, parallel=False)


class ScoredDataset(NamedTuple):
    """`original` has the same rows under their columns' names, and stands as the uploaded file."""

    rows: Path
    original: Path
    summary: Summary


def beside_stored(stored: StoredRows, answers: Lines, scratch: Path) -> ScoredDataset:
    """A dataset's columns with the answers. Only the answers need profiling."""
    rows, original = scratch / "rows.parquet", scratch / "scored.parquet"
    database, width = stored.database, len(stored.cells)
    types = {f"c{width + index}": kind for index, kind in enumerate(answers.added.values())}
    cells = {cell: cell for cell in stored.cells.values()} | {
        cell: f"{cell}::VARCHAR" if kind == "BOOLEAN" else cell for cell, kind in types.items()
    }
    # Joined straight from their files, and by one thread, the rows pass through a few at a time.
    joined = f"FROM {sql.parquet_source(stored.path)} POSITIONAL JOIN {answers.source(types)}"
    database.execute("SET threads = 1")
    downloads.write_named(database.sql(joined), rows, cells)
    decisions = [
        _decision(width + index, name, kind)
        for index, (name, kind) in enumerate(answers.added.items())
    ]
    added = profiles(database, rows, decisions, answers.row_count, first_place=width)
    columns = [*map(_as_written, stored.profiles.values()), *added]
    with StoredRows(rows, columns, scratch) as scored:
        scored.database.execute("SET threads = 1")
        downloads.write_parquet(scored, original)
    read_as = {"format": "parquet", "decimal": ".", "weighted": False}
    summary = Summary(row_count=answers.row_count, columns=columns, read_as=read_as, warnings=[])
    return ScoredDataset(rows, original, summary)


def _decision(index: int, name: str, kind: str) -> Decision:
    if kind == "DOUBLE":
        numbers = Conversion(index, "cast", "DOUBLE", None)
        return Decision(
            name, "numeric", False, Reading(decimal=".", missing=[]), numbers, Tally({})
        )
    reading = Reading(missing=[], boolean=True) if kind == "BOOLEAN" else Reading(missing=[])
    words = Conversion(index, "copy", "VARCHAR", None)
    return Decision(name, "categorical", False, reading, words, Tally({}))


def _as_written(column: Profile) -> Profile:
    """Its cells are now spelt our way. Its replacements are kept, so that none is made again."""
    reading = (
        Reading(decimal=".", missing=[]) if is_numeric_or_temporal(column) else Reading(missing=[])
    )
    if column["type"] in ("date", "time"):
        reading = Reading(missing=[])
    if column["read_as"].get("boolean"):
        reading["boolean"] = True
    if made := column["read_as"].get("replace"):
        reading["replace"] = made
    return column | {"read_as": reading}


def of_sent_cells(
    lines: Lines, sent: SentTypes, scratch: Path, settings: Settings
) -> ScoredDataset:
    """Lines that start with a file's cells, as they were sent. They are read as an upload is."""
    rows, original = scratch / "rows.parquet", scratch / "scored.parquet"
    sent_types = sent.found()
    names = [*sent_types, *lines.added]
    kinds = ["VARCHAR"] * len(sent_types) + list(lines.added.values())
    cells = {f"c{index}": kind for index, kind in enumerate(kinds)}
    with sql.connect(scratch) as database:
        database.execute("SET threads = 1")
        named = dict(zip(names, cells, strict=True))
        downloads.write_named(database.sql(f"FROM {lines.source(cells)}"), original, named)
    types = sent_types | {
        name: "numeric" if kind == "DOUBLE" else "categorical" for name, kind in lines.added.items()
    }
    options = ReadOptions(names=names, decimal=sent.decimal, missing=[], types=types)
    summary = read_file(original, rows, options, settings, one_thread=True)
    return ScoredDataset(rows, original, summary)
