"""Putting a file's cells into DuckDB, as the table `cells` of text columns c0, c1, … and `line`.

Users' text reaches SQL only as a parameter or in a file.
"""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import duckdb

from plainfit.ingest.delimited import LONGEST_LINE
from plainfit.ingest.grid import Grid, Plain, distinct_names, too_large, unreadable
from plainfit.ingest.layout import TAIL_ROWS
from plainfit.settings import MIB, Settings

Database = duckdb.DuckDBPyConnection
LEAST_PLAIN_LINES = 20_000
_SPACE = "' ' || chr(9) || chr(160)"


def connect(scratch: Path) -> Database:
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "memory_limit": "1500MB",
        "temp_directory": str(scratch / "spilled"),
    }
    return duckdb.connect(config=config)


def one(database: Database, query: str, *parameters: Any) -> tuple[Any, ...]:
    [row] = database.execute(query, parameters).fetchall()
    return row


def _read_csv(types: dict[str, str], longest: int) -> str:
    """Every option is pinned, since DuckDB's guesses misread quietly."""
    return (
        f"read_csv($path, columns={types!r}, delim=$delimiter, quote=$quote, escape=$quote, "
        f"skip=$skip, header=false, auto_detect=false, comment='', max_line_size={longest})"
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


def load(database: Database, grid: Grid, scratch: Path) -> None:
    types = {f"c{place}": "VARCHAR" for place in range(len(grid.names))}
    if (
        grid.plain
        and grid.plain.lines >= LEAST_PLAIN_LINES
        and _load_plain(database, grid.plain, types)
    ):
        return
    rows = ([line, *cells] for line, cells in grid.rows)
    load_rows(database, "cells", {"line": "BIGINT", **types}, rows, scratch)


def _load_plain(database: Database, plain: Plain, types: dict[str, str]) -> bool:
    """The fast way for a large regular file. Anything irregular leaves it to the careful reader."""
    source = {"path": str(plain.path), "delimiter": plain.delimiter, "quote": plain.quote}
    # Trimming is slow, and few cells need it.
    cells = ", ".join(
        f"CASE WHEN ascii({c}) IN (9, 32, 160) OR suffix({c}, ' ') OR suffix({c}, chr(9)) OR "
        f"suffix({c}, chr(160)) THEN nullif(regexp_replace({c}, '^[ \\t\\xa0]+|[ "
        "\\t\\xa0]+$', '', 'g'), '') "
        f"ELSE {c} END AS {c}"
        for c in types
    )
    try:
        database.execute(
            f"CREATE TABLE plain AS SELECT {cells} FROM "
            f"{_read_csv(types, min(LONGEST_LINE, 2 * MIB))}",
            source | {"skip": plain.skip},
        )
    except duckdb.InvalidInputException:
        return False
    odd = f"coalesce({', '.join(types)}) IS NULL OR c0 = ? AND c{len(types) - 1} = ?"
    header = plain.header or [None]  # type: ignore[list-item]
    count, irregular = one(
        database, f"SELECT count(*), count_if({odd}) FROM plain", header[0], header[-1]
    )
    if count != plain.lines or irregular:
        database.execute("DROP TABLE plain")
        return False
    last = database.execute(
        f"SELECT rowid, * FROM plain WHERE rowid >= {count - TAIL_ROWS} ORDER BY 1"
    )
    tail = [(row[0] + plain.skip + 1, [cell or "" for cell in row[1:]]) for row in last.fetchall()]
    database.execute(
        f"DELETE FROM plain WHERE rowid + {plain.skip + 1} > {plain.without_footer(tail)[-1][0]}"
    )
    database.execute(f"CREATE VIEW cells AS SELECT rowid + {plain.skip + 1} AS line, * FROM plain")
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
            cells.append(f"nullif(trim({cell}::VARCHAR, {_SPACE}), '') AS c{place}")
        query = f"SELECT {', '.join(cells)}, row_number() OVER () AS line FROM read_parquet(?)"
        database.execute(f"CREATE TABLE cells AS {query}", [str(path)])
    except (
        duckdb.InvalidInputException,
        duckdb.IOException,
        duckdb.ConversionException,
        duckdb.BinderException,
    ):
        raise unreadable("damaged_file", "The file is not whole Parquet.") from None
    return grid
