"""Putting a file's cells into DuckDB, as `loaded`, with text columns c0, c1, … and `line`.

Users' text reaches SQL only as a parameter or in a file.
"""

import csv
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from plainfit.settings import MIB, Settings
from plainfit.tabular.formats.layout import TAIL_ROWS
from plainfit.tabular.grid import Grid, Plain, distinct_names, too_large, unreadable
from plainfit.tabular.values.typed import marked

Database = duckdb.DuckDBPyConnection
Bands = Callable[[int], str]
MANY_ROWS = 20_000
_BAND = 100
_GROUP_CELLS = 5_000_000


def connect(scratch: Path) -> Database:
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "disabled_optimizers": "join_order",  # Ordering many look-ups costs more than they do.
        "max_expression_depth": 1000 + 10 * _BAND,
        "memory_limit": "1500MB",
        "temp_directory": str(scratch / "spilled"),
    }
    return duckdb.connect(config=config)


def one(database: Database, query: str, *parameters: Any) -> tuple[Any, ...]:
    [row] = database.execute(query, parameters).fetchall()
    return row


def bands(database: Database, source: str, key: str, width: int) -> Bands:
    """From a column's place in `source` to a narrow relation that holds it and `key`.

    Planning a query costs as much as its source is wide, so a wide one is copied into bands,
    each when it is first asked for.
    """

    @cache
    def copy(start: int) -> str:
        cells = ", ".join(f"c{place}" for place in range(start, min(start + _BAND, width)))
        database.execute(f"CREATE TABLE {source}{start} AS SELECT {key}, {cells} FROM {source}")
        return f"{source}{start}"

    return lambda place: source if width <= _BAND else copy(place - place % _BAND)


def group_rows(width: int, most: int) -> str:
    """The option that keeps a Parquet row group, which is built in memory, to so many cells."""
    return f"ROW_GROUP_SIZE {min(max(_GROUP_CELLS // width, 2048), most)}"


def _read_csv(types: dict[str, str], longest: int) -> str:
    """Every option is pinned, since DuckDB's guesses misread quietly."""
    return (
        f"read_csv($path, columns={types!r}, delim=$delimiter, quote=$quote, escape=$quote, "
        f"skip=$skip, header=false, auto_detect=false, comment='', max_line_size={longest}, "
        f"buffer_size={max(2 * longest, 4 * MIB)})"
    )


def load_rows(
    database: Database,
    name: str,
    types: dict[str, str],
    rows: Iterable[Sequence[Any]],
    scratch: Path,
) -> None:
    """Make a table of rows from Python. A file is by far the fastest way in."""
    path, longest = scratch / "rows.csv", 0
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
        longest = max(map(writer.writerow, rows), default=0)
    source = {"path": str(path), "delimiter": ",", "quote": '"', "skip": 0}
    reader = _read_csv(types, max(4 * longest, MIB // 8))
    database.execute(f"CREATE OR REPLACE TABLE {name} AS SELECT * FROM {reader}", source)


def _fit_threads(database: Database, width: int) -> None:
    """Threads that keep rows in order hold many in memory, and very wide rows do not fit."""
    if width > 5 * _BAND:
        database.execute("SET threads = 1")


def load(database: Database, grid: Grid, scratch: Path) -> None:
    _fit_threads(database, len(grid.names))
    types = {f"c{place}": "VARCHAR" for place in range(len(grid.names))}
    large = grid.plain if grid.plain and grid.plain.lines >= MANY_ROWS else None
    if not (large and _load_plain(database, large, types, scratch)):
        rows = (
            [line, *(map(marked, cells) if grid.is_typed else cells)] for line, cells in grid.rows
        )
        load_rows(database, "loaded", {"line": "BIGINT", **types}, rows, scratch)


def _trimmed(database: Database, source: str, cells: Sequence[str]) -> str:
    """SQL for these cells less their padding, as c0, c1, …. Most columns need no trimming."""
    asked = [
        f"2 * bool_or(contains({c}, chr(9)))::INT + bool_or(strlen(trim({c})) < strlen({c}))::INT"
        for c in cells
    ]
    queries = (
        f"SELECT {', '.join(asked[start : start + _BAND])} FROM {source}"
        for start in range(0, len(asked), _BAND)
    )
    needs = [need for query in queries for need in one(database, query)]
    ways = {0: "{}", 1: "nullif(trim({}), '')"}
    tabs_too = r"nullif(regexp_replace({}, '^[\t\pZ]+|[\t\pZ]+$', '', 'g'), '')"
    return ", ".join(
        f"{ways.get(need, tabs_too).format(cell)} AS c{place}"
        for place, (cell, need) in enumerate(zip(cells, needs, strict=True))
    )


def _load_plain(database: Database, plain: Plain, types: dict[str, str], scratch: Path) -> bool:
    """The fast way for a large regular file. Anything irregular leaves it to the careful reader.

    The cells wait on disk as Parquet, whose dictionaries make each later pass cheap.
    """
    source = {"path": str(plain.path), "delimiter": plain.delimiter, "quote": plain.quote}
    reader, spool = _read_csv(types, 2 * MIB), str(scratch / "cells.parquet")
    try:
        database.execute(
            f"COPY (FROM {reader}) TO $spool "
            f"(FORMAT parquet, CODEC uncompressed, {group_rows(len(types), 30_720)})",
            source | {"skip": plain.skip, "spool": spool},
        )
    except duckdb.InvalidInputException:
        return False
    database.read_parquet(spool, file_row_number=True).create_view("spooled")
    cells = _trimmed(database, "spooled", list(types))
    rows = f"SELECT file_row_number + {plain.skip + 1} AS line, {cells} FROM spooled"
    first, last = (plain.header[0], plain.header[-1]) if plain.header else (None, None)
    odd = f"coalesce({', '.join(types)}) IS NULL OR c0 = ? AND c{len(types) - 1} = ?"
    count, irregular = one(database, f"SELECT count(*), count_if({odd}) FROM ({rows})", first, last)
    if count != plain.lines or irregular:
        return False
    ending = database.execute(f"{rows} WHERE file_row_number >= {count - TAIL_ROWS}").fetchall()
    tail = [(line, [cell or "" for cell in row]) for line, *row in ending]
    kept = plain.without_footer(tail)[-1][0] - plain.skip
    database.execute(f"CREATE VIEW loaded AS {rows} WHERE file_row_number < {kept}")
    return True


def load_parquet(database: Database, path: Path, settings: Settings) -> Grid:
    try:
        size = "SELECT sum(total_uncompressed_size) FROM parquet_metadata(?)"
        if (one(database, size, str(path))[0] or 0) > settings.max_unpacked_bytes:
            raise too_large(
                "The file's size once unpacked", settings.max_unpacked_bytes, "max_unpacked_bytes"
            )
        columns = database.execute("DESCRIBE SELECT * FROM read_parquet(?)", [str(path)]).fetchall()
        if len(columns) > settings.max_columns:
            raise too_large("The number of columns", settings.max_columns, "max_columns")
        _fit_threads(database, len(columns))
        grid, cells = Grid([], (), {"format": "parquet"}), []
        grid.names = distinct_names([column[0] for column in columns], grid.warnings)
        for place, (_, kind, *_) in enumerate(columns):
            cell = f"#{place + 1}"
            if kind == "BOOLEAN":
                grid.booleans.add(place)
            elif kind.startswith(("DOUBLE", "FLOAT", "DECIMAL")):
                grid.declared[place] = "numeric"
                cell = f"regexp_replace(nullif({cell}::VARCHAR, 'nan'), '\\.0$', '')"
            elif kind.startswith("TIMESTAMP"):
                cell = f"make_timestamp(epoch_us({cell}))"
            cells.append(f"nullif({cell}::VARCHAR, '')")
        database.read_parquet(str(path)).create_view("sent")
        query = f"SELECT {_trimmed(database, 'sent', cells)}, row_number() OVER () AS line"
        database.execute(f"CREATE TABLE loaded AS {query} FROM sent")
    except (
        duckdb.InvalidInputException,
        duckdb.IOException,
        duckdb.ConversionException,
        duckdb.BinderException,
    ):
        raise unreadable("damaged_file", "The file is not whole Parquet.") from None
    return grid
