"""Choosing where a file's cells wait."""

from itertools import chain, islice
from pathlib import Path

from plainfit.settings import Settings
from plainfit.tabular import sql
from plainfit.tabular.formats.parquet import open_parquet
from plainfit.tabular.grid import Grid, quoted, too_large
from plainfit.tabular.inference.numbered_dates import names_dates
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.sql import Database
from plainfit.tabular.staging import spooling
from plainfit.tabular.staging.in_memory import CellsInMemory
from plainfit.tabular.staging.interface import Cells
from plainfit.tabular.staging.on_disk import CellsOnDisk
from plainfit.tabular.values.typed import marked

_MOST_CELLS_IN_MEMORY = 2_000_000


def _many_rows(width: int) -> int:
    """So many rows, or more, wait on disk."""
    return min(sql.MANY_ROWS, _MOST_CELLS_IN_MEMORY // width)


def stage_grid(grid: Grid, options: ReadOptions, database: Database, scratch: Path) -> Cells:
    width = len(grid.names)
    many = _many_rows(width)
    sql.fit_to_width(database, width)
    if grid.regular and grid.regular.lines >= many:
        free = _free_of_options(grid, options)
        if spool := spooling.spool_text(database, grid.regular, width, free, scratch):
            return CellsOnDisk(spool, database, scratch)
    rows = iter(grid.rows)
    if grid.is_typed:
        rows = ((line, list(map(marked, cells))) for line, cells in rows)
    if len(first := list(islice(rows, many))) < many:
        return CellsInMemory(first, database, scratch)
    spool = spooling.spool_rows(database, chain(first, rows), width, scratch)
    spool.has_marks = grid.is_typed
    return CellsOnDisk(spool, database, scratch)


def stage_parquet(
    path: Path, settings: Settings, database: Database, scratch: Path
) -> tuple[Grid, Cells]:
    with open_parquet(database, path, settings) as (grid, query, count):
        width = len(grid.names)
        if count < _many_rows(width):
            found = enumerate(database.execute(query).fetchall(), 1)
            rows = [(line, [(cell or "").strip() for cell in cells]) for line, cells in found]
            return grid, CellsInMemory(rows, database, scratch)
        spool = spooling.spool_query(database, query, width, scratch, "file_row_number + 1")
    spooling.measure(database, spool, strip=True)
    return grid, CellsOnDisk(spool, database, scratch)


def _free_of_options(grid: Grid, options: ReadOptions) -> set[int]:
    """The columns in which a simple number means what it says."""
    if options.decimal == "," or options.missing:
        return set()
    return {
        index
        for index, name in enumerate(grid.names)
        if options.types.get(name, "numeric") == "numeric"
        and name not in options.replace
        and not names_dates(name)
    }


def check_lengths(cells: Cells, grid: Grid, settings: Settings) -> None:
    for index, length in cells.longest.items():
        if length > settings.max_cell_bytes:
            what = f"A cell of {quoted(grid.names[index])}"
            raise too_large(what, settings.max_cell_bytes, "max_cell_bytes")
