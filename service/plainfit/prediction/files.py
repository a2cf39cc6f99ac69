"""A file of rows to predict. Rows keep their place, so that each answer lands beside its own."""

import heapq
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from plainfit.errors import Problem
from plainfit.records import Json
from plainfit.settings import Settings
from plainfit.tabular import column_names, reader_process
from plainfit.tabular.formats.unpacking import unpack
from plainfit.tabular.grid import Grid, Row, row_warning, without_last
from plainfit.tabular.notation import RowNotations
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.policy import REQUEST, Policy
from plainfit.tabular.raw_table import Columns
from plainfit.tabular.recipe import Reading, Recipe
from plainfit.tabular.row_reader import RowReader
from plainfit.tabular.sent_rows import SentFile
from plainfit.tabular.totals.labels import says_total
from plainfit.tabular.totals.search import KEPT_IN_DOUBT
from plainfit_models.core.errors import DataWarning

_STRICT = Policy(unseen="error")


def read_options(given: Json) -> ReadOptions:
    """Those of a request's options that say how to read a file."""
    return ReadOptions(**{k: v for k, v in given.items() if k in ReadOptions.__annotations__})


def read_file(
    reader: RowReader, path: Path, options: ReadOptions, settings: Settings
) -> tuple[Columns, list[DataWarning]]:
    """A request's file, and the warnings of reading it."""
    grid, left_out = read_grid(reader.features, path, options, settings)
    rows = list(with_readable(reader, grid, left_out))
    return raw_table(reader.recipes.values(), grid, rows, options, REQUEST)


def read_as_pandas_would(
    reader: RowReader, path: Path, settings: Settings
) -> tuple[Columns, list[DataWarning]]:
    """Every line but a blank one is a row, and an empty row is one of missing values."""
    options = ReadOptions(keep_rows=True)
    grid, _ = read_grid(reader.features, path, options, settings)
    delimiter = re.escape(grid.read_as.get("delimiter", ",").encode())
    is_empty = re.compile(rb' *+("")? *+(%b *+("")? *+)*' % delimiter).fullmatch
    lines = path.read_bytes().rsplit(b"\n", settings.max_prediction_rows + 1)
    last_lines = takewhile(is_empty, (line.strip(b" \r") for line in reversed(lines)))
    empty_row = 0, [""] * len(grid.names)
    ending = [empty_row for line in last_lines if line]  # A grid leaves these out.
    rows = [*grid.rows, *ending]
    columns, warnings = raw_table(reader.recipes.values(), grid, rows, options, REQUEST)
    return replace(columns, empty_rows=()), warnings


def read_grid(
    expected: Collection[str], path: Path, options: ReadOptions, settings: Settings
) -> tuple[Grid, list[Row]]:
    """A request's file with all its rows in memory, and those that were taken for totals."""
    limits = replace(settings, max_unpacked_bytes=settings.max_prediction_bytes)
    path, binary = unpack(path, path.parent, limits)
    file = SentFile(path, options, limits, path.parent, expected)
    # A small workbook or Parquet file can need gigabytes, so it is not opened in this process.
    return reader_process.read_sent(file) if binary else file.read()


def raw_table(
    recipes: Collection[Recipe], grid: Grid, rows: list[Row], options: ReadOptions, policy: Policy
) -> tuple[Columns, list[DataWarning]]:
    """The rows as columns, with the notation in which each recipe is to read them."""
    notations = RowNotations(grid, options, recipes, policy)
    notations.note_rows(rows)
    overrides, warnings = notations.choose_all(rows)
    return as_columns(grid, rows, overrides), grid.warnings + warnings


def as_columns(grid: Grid, rows: Sequence[Row], notations: Mapping[str, Reading]) -> Columns:
    values = {name: [cells[index] for _, cells in rows] for index, name in enumerate(grid.names)}
    empty = [index for index, (_, cells) in enumerate(rows) if not any(cells)]
    if grid.read_as.get("format") == "arff":  # Its row of "?" is one of missing values.
        empty = []
    return replace(Columns.checked(values), empty_rows=empty, notations=notations)


def with_readable(reader: RowReader, grid: Grid, left_out: Iterable[Row]) -> Iterable[Row]:
    """The grid's rows, and those it left out that the model can read whole.

    These lose their warnings, unless a cell that the model does not read calls one a total.
    """
    restored = [row for row in left_out if not any(row[1]) or _is_readable(reader, grid, row)]
    if not restored:
        return grid.rows
    warned = {each.get("line"): each for each in grid.warnings if each["code"] == "skipped_row"}
    for row in restored:
        if warning := warned.get(row[0]):
            grid.warnings.remove(warning)
            if any(map(says_total, _unread_cells(reader, grid, row))):
                grid.warnings.append(row_warning(row, KEPT_IN_DOUBT, "possible_total"))
    return without_last(heapq.merge(grid.rows, restored), 0)


def _unread_cells(reader: RowReader, grid: Grid, row: Row) -> list[str]:
    read = set(column_names.best(reader.features, grid.names).values())
    return [cell for name, cell in zip(grid.names, row[1], strict=True) if name not in read]


def _is_readable(reader: RowReader, grid: Grid, row: Row) -> bool:
    """Nothing in it is amiss, and it has either a known category or every feature."""
    with suppress(Problem):
        table = reader.read(as_columns(grid, [row], {}), _STRICT).table
        known = [column for column in reader.schema.features if not table.missing(column)[0]]
        return len(known) == len(reader.features) or any(c.type == "categorical" for c in known)
    return False
