"""An uploaded Parquet file, as a query for its cells."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import duckdb

from plainfit.settings import Settings
from plainfit.tabular.grid import (
    Grid,
    Row,
    TypedCell,
    check_columns,
    check_unpacked_size,
    distinct_names,
    skipped_column,
    unreadable,
    without_last,
)
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.sql import Database, connect, fit_to_width, one, parquet_source


def read_parquet(path: Path, options: ReadOptions, settings: Settings, scratch: Path) -> Grid:
    """Open the file as a grid whose rows are fetched when they are asked for."""
    database = connect(scratch)
    with open_parquet(database, path, settings) as (grid, query, _):
        rows = _rows(database, query, grid)
    grid.rows = without_last(rows, options.skip_last_rows)
    return grid


def _rows(database: Database, query: str, grid: Grid) -> Iterator[Row]:
    numeric = [grid.declared.get(index) == "numeric" for index in range(len(grid.names))]
    with database, _refusing_damage():
        result = database.execute(query)
        rows = chain.from_iterable(iter(lambda: result.fetchmany(1000), []))
        for line, row in enumerate(rows, 1):
            yield line, list(map(_cell, row, numeric))


def _cell(stored: str | None, is_number: bool) -> str:
    text = (stored or "").strip()
    return TypedCell(text, float(text)) if text and is_number else text


@contextmanager
def open_parquet(
    database: Database, path: Path, settings: Settings
) -> Iterator[tuple[Grid, str, int]]:
    """A grid with no rows, SQL for the rows as text columns c0, c1, …, and their number.

    Damage shows only when a page is read, so the query must be run inside this context.
    """
    with _refusing_damage():
        yield _describe(database, path, settings)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, UnicodeDecodeError) as error:
        if isinstance(error, duckdb.OutOfMemoryException) or "Could not write" in str(error):
            raise
        raise unreadable("damaged_file", "The file is not whole Parquet.") from None


def _describe(database: Database, path: Path, settings: Settings) -> tuple[Grid, str, int]:
    sizes = "SELECT sum(total_uncompressed_size) FROM parquet_metadata(?)"
    check_unpacked_size(one(database, sizes, str(path))[0] or 0, settings)
    source = parquet_source(path)
    columns = database.execute(f"DESCRIBE FROM {source}").fetchall()
    check_columns(len(columns), settings)
    grid, cells = Grid([], (), {"format": "parquet"}), list[str]()
    names = distinct_names([column[0] for column in columns], grid.warnings)
    for number, (name, (_, kind, *_)) in enumerate(zip(names, columns, strict=True), 1):
        if kind.endswith("]") or kind.startswith("MAP"):
            grid.warnings.append(skipped_column(name, "holds lists, not single values"))
            continue
        index = len(cells)
        text, declared = _as_text(f"#{number}", kind)
        cells.append(f"{text} AS c{index}")
        grid.names.append(name)
        if declared:
            grid.declared[index] = declared
        if kind == "BOOLEAN":
            grid.booleans.add(index)
    if not cells:
        raise unreadable("empty_file", "The file has no column of single values.")
    fit_to_width(database, len(cells))
    [count] = one(database, f"SELECT count(*) FROM {source}")
    return grid, f"SELECT {', '.join(cells)} FROM {source}", count


def _as_text(cell: str, kind: str) -> tuple[str, str | None]:
    """SQL for a column as the text of its values, and the type that the file declares by it."""
    if kind.startswith(("DOUBLE", "FLOAT", "DECIMAL")):
        as_text = rf"regexp_replace({cell}::VARCHAR, '\.0$', '')"
        return f"CASE WHEN NOT isnan({cell}) THEN {as_text} END", "numeric"
    if kind.startswith("TIMESTAMP"):
        zone = "Z" if kind.endswith("WITH TIME ZONE") else ""  # Parquet stores the instant alone.
        return f"make_timestamp(epoch_us({cell}))::VARCHAR || '{zone}'", "date"
    if kind.startswith("TIME"):
        return f"{cell}::TIME::VARCHAR", "time"
    if kind == "INTERVAL":
        return f"to_seconds(epoch({cell}))::VARCHAR", "time"
    return f"nullif({cell}::VARCHAR, '')", "date" if kind == "DATE" else None
