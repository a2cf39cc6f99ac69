"""An uploaded SQLite file, whose tables are chosen as a workbook's sheets are."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from plainfit.settings import Settings
from plainfit.tabular.formats.sheets import Candidate, choose_table
from plainfit.tabular.formats.typed_values import grid_with_names
from plainfit.tabular.grid import Grid, check_unpacked_size, skipped_column, unreadable
from plainfit.tabular.options import ReadOptions

# Views, virtual tables and computed columns would run the file's own SQL, so they are not read.
_TABLES = (
    "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 "
    r"AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY rowid"
)
_COLUMNS = "SELECT name, upper(type) FROM pragma_table_xinfo(?) WHERE hidden IN (0, 3)"
_DAMAGED = "The SQLite file is damaged or cut short. Copy it again while nothing writes to it."


def read_sqlite(
    path: Path, options: ReadOptions, settings: Settings, expected: Collection[str]
) -> Grid:
    with _opened(path) as database:
        names = [name for (name,) in database.execute(_TABLES)]
        if not names:
            raise unreadable("empty_file", "The database has no tables.")
        choice = choose_table(names, lambda name: _measure(database, name), options, expected)
        columns = dict(database.execute(_COLUMNS, [choice.name]))
    types = {name: kind for name, kind in columns.items() if kind != "BLOB"}
    rows = _rows(path, choice.name, types, settings)
    grid = grid_with_names(list(types), rows, {"format": "sqlite"}, options)
    grid.warnings += [skipped_column(name, "holds bytes") for name in columns if name not in types]
    choice.note_on(grid)
    return grid


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    address = f"{path.absolute().as_uri()}?immutable=1"
    try:
        with closing(sqlite3.connect(address, uri=True)) as opened:
            opened.execute("PRAGMA trusted_schema = OFF")
            opened.execute("PRAGMA cell_size_check = ON")
            yield opened
    except (sqlite3.Error, UnicodeDecodeError):
        raise unreadable("damaged_file", _DAMAGED) from None


def _measure(database: sqlite3.Connection, table: str) -> Candidate:
    names = [name for name, _ in database.execute(_COLUMNS, [table])]
    [count] = database.execute(f"SELECT count(*) FROM {_identifier(table)}").fetchone()
    return Candidate(names, count * len(names))


def _rows(
    path: Path, table: str, types: dict[str, str], settings: Settings
) -> Iterator[tuple[int, list[Any]]]:
    """SQLite stores a boolean as 0 or 1, and only the column's type tells it from a number."""
    booleans = [index for index, kind in enumerate(types.values()) if kind.startswith("BOOL")]
    query, size = f"SELECT {', '.join(map(_identifier, types))} FROM {_identifier(table)}", 0
    with _opened(path) as database:
        for line, row in enumerate(database.execute(query), 1):
            values = [value.hex() if isinstance(value, bytes) else value for value in row]
            for index in booleans:
                values[index] = bool(row[index]) if row[index] in (0, 1) else values[index]
            # A column's default is stored once, however many rows it fills.
            size += sum(len(value) if isinstance(value, str) else 1 for value in values)
            check_unpacked_size(size, settings)
            yield line, values


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
