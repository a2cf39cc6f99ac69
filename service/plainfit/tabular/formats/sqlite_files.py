"""An uploaded SQLite file, whose tables are chosen as a workbook's sheets are."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from plainfit.settings import Settings
from plainfit.tabular.formats.sheets import Candidate, choose_table, named_table, note_choice
from plainfit.tabular.formats.typed_values import CellConverter
from plainfit.tabular.grid import Grid, distinct_names, quoted, too_large, unreadable, without_last
from plainfit.tabular.options import ReadOptions

# Views, virtual tables and computed columns would run the file's own SQL, so they are not read.
_TABLES = (
    "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 "
    r"AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY rowid"
)
_COLUMNS = "SELECT name, upper(type) FROM pragma_table_xinfo(?) WHERE hidden IN (0, 3)"


def read_sqlite(
    path: Path, options: ReadOptions, settings: Settings, expected: Collection[str]
) -> Grid:
    with _opened(path) as database:
        names = [name for (name,) in database.execute(_TABLES)]
        if not names:
            raise unreadable("empty_file", "The database has no tables.")
        if options.sheet is None:
            tables = {name: _measure(database, name) for name in names}
            filled = {name: table for name, table in tables.items() if table.size}
            chosen = choose_table(filled or tables, expected)
        else:
            chosen, filled = named_table(names, options.sheet), {}
        types = dict(database.execute(_COLUMNS, [chosen]))
    converter = CellConverter()
    grid = Grid([], (), {"format": "sqlite"}, booleans=converter.booleans)
    for name in [name for name, kind in types.items() if kind == "BLOB"]:
        del types[name]
        detail = f"{quoted(name)} holds bytes, and was left out."
        grid.warnings.append({"code": "skipped_column", "detail": detail, "column": name})
    grid.names = distinct_names(list(types), grid.warnings)
    rows = converter.rows(_rows(path, chosen, types, settings))
    grid.rows = without_last(rows, options.skip_last_rows)
    note_choice(grid, chosen, names, [name for name in filled if name != chosen])
    return grid


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(
            sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)
        ) as opened:
            opened.execute("PRAGMA trusted_schema = OFF")
            opened.execute("PRAGMA cell_size_check = ON")
            yield opened
    except (sqlite3.Error, UnicodeDecodeError):
        detail = (
            "The SQLite file is damaged or cut short. Copy it again while nothing writes to it."
        )
        raise unreadable("damaged_file", detail) from None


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
            if size > settings.max_unpacked_bytes:
                raise too_large(
                    "The table's size", settings.max_unpacked_bytes, "max_unpacked_bytes"
                )
            yield line, values


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
