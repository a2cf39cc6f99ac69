"""Opening DuckDB, and moving rows into it and out of it.

Users' text reaches SQL only as a parameter or in a file.
"""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from plainfit.settings import MIB

Database = duckdb.DuckDBPyConnection
MANY_ROWS = 20_000
BAND = 100
"""The columns of a narrow query."""
BATCH_CELLS = 5_000_000
"""The cells that one step may hold in memory."""
_MEGABYTES, _MEGABYTES_A_THREAD = 1500, 125


def connect(scratch: Path, threads: int | None = None) -> Database:
    """By default with a thread for each core, up to as many as its memory can feed.

    With one thread, rows pass through a few at a time. More would hold those they read ahead.
    """
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "disabled_optimizers": "join_order",  # Ordering many look-ups costs more than they do.
        "enable_external_file_cache": False,  # It would keep all that is read, up to the limit.
        "max_expression_depth": 1000 + 10 * BAND,
        "memory_limit": f"{_MEGABYTES}MB",
        "temp_directory": str(scratch / "spilled"),
    }
    if threads:  # Nor is freed memory kept for the next rows.
        config["allocator_bulk_deallocation_flush_threshold"] = "1MB"
    database = duckdb.connect(config=config)
    database.execute("SET parquet_metadata_cache = true")
    _limit_threads(database, threads or _MEGABYTES // _MEGABYTES_A_THREAD)
    return database


def fit_to_width(database: Database, width: int) -> None:
    """Threads that keep rows in order each hold thousands of them, so wide rows get fewer."""
    _limit_threads(database, max(20 * BAND // width, 1))
    if width > BAND:  # The search for shared expressions takes time as the square of the width.
        database.execute("SET disabled_optimizers = 'join_order,common_subexpressions'")


def _limit_threads(database: Database, most: int) -> None:
    if one(database, "SELECT current_setting('threads')")[0] > most:
        database.execute(f"SET threads = {most}")


def one(database: Database, query: str, *parameters: Any) -> tuple[Any, ...]:
    [row] = database.execute(query, parameters).fetchall()
    return row


def column_types(database: Database, source: str) -> dict[str, str]:
    return {row[0]: row[1] for row in database.execute(f"DESCRIBE FROM {source}").fetchall()}


def as_figure(cell: str, column_type: str) -> str:
    """SQL for a stored cell as a number. A time is stored as `HH:MM:SS`, and may pass 24 hours."""
    figures = {"time": f"epoch_us({cell}::INTERVAL) / 1e6", "date": f"epoch_us({cell}) / 864e8"}
    return figures.get(column_type, cell)


def literal(text: str) -> str:
    """A path, a delimiter or a pattern of ours, as SQL."""
    return "'" + text.replace("'", "''") + "'"


def batches(indices: Sequence[int], rows: int) -> Iterator[Sequence[int]]:
    """Columns of so many rows, as many at a time as fit in memory."""
    size = max(BATCH_CELLS // max(rows, 1), 1)
    return (indices[start : start + size] for start in range(0, len(indices), size))


def bands(database: Database, source: str, key: str, width: int) -> Callable[[int], str]:
    """From a column's place in `source` to a narrow relation that holds it and `key`.

    Planning a query costs as much as its source is wide, so a wide one is copied into bands,
    each when it is first asked for.
    """

    @cache
    def copy(start: int) -> str:
        cells = ", ".join(f"c{index}" for index in range(start, min(start + BAND, width)))
        database.execute(f"CREATE TABLE {source}{start} AS SELECT {key}, {cells} FROM {source}")
        return f"{source}{start}"

    return lambda index: source if width <= BAND else copy(index - index % BAND)


def parquet_source(path: Path, numbered: bool = False) -> str:
    """SQL for a Parquet file. A folder called `a=b` is only a folder, and adds no column."""
    options = f"hive_partitioning=false, file_row_number={numbered}"
    return f"read_parquet({literal(str(path))}, {options})"


def csv_source(
    path: Path,
    types: dict[str, str],
    longest: int,
    delimiter: str = ",",
    quote: str = '"',
    skip: int = 0,
    parallel: bool = True,
) -> str:
    """SQL for a CSV file. Every option is pinned, since DuckDB's guesses misread quietly."""
    return (
        f"read_csv({literal(str(path))}, columns={types!r}, delim={literal(delimiter)}, "
        f"quote={literal(quote)}, escape={literal(quote)}, skip={skip}, new_line='\\n', "
        "header=false, auto_detect=false, comment='', hive_partitioning=false, "
        f"parallel={parallel}, max_line_size={longest}, buffer_size={max(2 * longest, 4 * MIB)})"
    )


def rows_as_csv(types: dict[str, str], rows: Iterable[Sequence[Any]], scratch: Path) -> str:
    """SQL for rows from Python, good until the next call. A file is by far the fastest way in."""
    path = scratch / "rows.csv"
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
        longest = max(map(writer.writerow, rows), default=0)
    # Threads cannot always find where a row starts among cells of several lines.
    return csv_source(path, types, max(4 * longest, MIB // 8), parallel=False)


def load_rows(
    database: Database,
    name: str,
    types: dict[str, str],
    rows: Iterable[Sequence[Any]],
    scratch: Path,
) -> None:
    """Make a table of rows from Python."""
    database.execute(f"CREATE OR REPLACE TABLE {name} AS FROM {rows_as_csv(types, rows, scratch)}")


def write_parquet(
    database: Database, query: str, path: Path, width: int, temporary: bool = False
) -> int:
    """Write a query's rows, and count them. A row group is built in memory, so it is kept small."""
    group_rows = min(max(BATCH_CELLS // 2 // width, 2048), 30_720 if temporary else 61_440)
    codec = "uncompressed" if temporary else "snappy"
    options = f"FORMAT parquet, CODEC {codec}, ROW_GROUP_SIZE {group_rows}"
    return int(one(database, f"COPY ({query}) TO {literal(str(path))} ({options})")[0])
