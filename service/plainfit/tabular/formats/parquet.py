"""An uploaded Parquet file, as a query for its cells."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from plainfit.settings import Settings
from plainfit.tabular.grid import Grid, distinct_names, quoted, too_large, unreadable
from plainfit.tabular.storage.loading import Database, one, parquet_source


@contextmanager
def open_parquet(
    database: Database, path: Path, settings: Settings
) -> Iterator[tuple[Grid, str, int]]:
    """A grid with no rows, SQL for the rows as text columns c0, c1, …, and their number.

    Damage shows only when a page is read, so the query must be run inside this context.
    """
    try:
        yield _describe(database, path, settings)
    except (duckdb.Error, UnicodeDecodeError) as error:
        if isinstance(error, duckdb.OutOfMemoryException) or "Could not write" in str(error):
            raise
        raise unreadable("damaged_file", "The file is not whole Parquet.") from None


def _describe(database: Database, path: Path, settings: Settings) -> tuple[Grid, str, int]:
    sizes = "SELECT sum(total_uncompressed_size) FROM parquet_metadata(?)"
    if (one(database, sizes, str(path))[0] or 0) > settings.max_unpacked_bytes:
        raise too_large(
            "The file's size once unpacked", settings.max_unpacked_bytes, "max_unpacked_bytes"
        )
    source = parquet_source(path)
    columns = database.execute(f"DESCRIBE FROM {source}").fetchall()
    if len(columns) > settings.max_columns:
        raise too_large("The number of columns", settings.max_columns, "max_columns")
    grid, cells = Grid([], (), {"format": "parquet"}), list[str]()
    names = distinct_names([column[0] for column in columns], grid.warnings)
    for number, (name, (_, kind, *_)) in enumerate(zip(names, columns, strict=True), 1):
        if kind.endswith("]") or kind.startswith("MAP"):
            detail = f"{quoted(name)} holds lists, not single values, and was left out."
            grid.warnings.append({"code": "skipped_column", "detail": detail, "column": name})
            continue
        place = len(cells)
        text, declared = _as_text(f"#{number}", kind)
        cells.append(f"nullif({text}::VARCHAR, '') AS c{place}")
        grid.names.append(name)
        if declared:
            grid.declared[place] = declared
        if kind == "BOOLEAN":
            grid.booleans.add(place)
    if not cells:
        raise unreadable("empty_file", "The file has no column of single values.")
    [count] = one(database, f"SELECT count(*) FROM {source}")
    return grid, f"SELECT {', '.join(cells)} FROM {source}", count


def _as_text(cell: str, kind: str) -> tuple[str, str | None]:
    """SQL for a column as we spell its values, and the type that the file declares by it."""
    if kind.startswith(("DOUBLE", "FLOAT", "DECIMAL")):
        return rf"regexp_replace(nullif({cell}::VARCHAR, 'nan'), '\.0$', '')", "numeric"
    if kind.startswith("TIMESTAMP"):
        return f"make_timestamp(epoch_us({cell}))", "date"
    if kind.startswith("TIME"):
        return f"{cell}::TIME", "time"
    if kind == "INTERVAL":
        return f"to_seconds(epoch({cell}))", "time"
    return cell, "date" if kind == "DATE" else None
