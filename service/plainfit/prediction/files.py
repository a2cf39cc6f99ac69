"""A file of rows to predict. Rows keep their place, so that each answer lands beside its own."""

import heapq
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from plainfit.errors import Problem
from plainfit.records import Json
from plainfit.settings import Settings
from plainfit.tabular import reader_process
from plainfit.tabular.formats.unpacking import unpack
from plainfit.tabular.grid import Grid, Row, without_last
from plainfit.tabular.issues import Policy
from plainfit.tabular.notation import FileNotation
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.raw_table import Columns
from plainfit.tabular.row_reader import RowReader
from plainfit.tabular.sent_rows import SentFile
from plainfit_models.core.errors import DataWarning

_STRICT = Policy(unseen="error")


def read_options(given: Json) -> ReadOptions:
    """Those of a request's options that say how to read a file."""
    return ReadOptions(**{k: v for k, v in given.items() if k in ReadOptions.__annotations__})


def read_file(
    reader: RowReader, path: Path, options: ReadOptions, settings: Settings
) -> tuple[Columns, list[DataWarning]]:
    """A request's file, and the warnings of reading it."""
    grid, left_out = _read(reader, path, options, settings)
    grid.rows = with_readable(reader, grid, left_out)
    return as_columns(grid, in_own_notation(reader, grid, options)), grid.warnings


def read_as_pandas_would(
    reader: RowReader, path: Path, settings: Settings
) -> tuple[Columns, list[DataWarning]]:
    """Every line but a blank one is a row, and an empty row is one of missing values."""
    grid, _ = _read(reader, path, ReadOptions(keep_rows=True), settings)
    delimiter = re.escape(grid.read_as.get("delimiter", ",").encode())
    is_empty = re.compile(rb' *+("")? *+(%b *+("")? *+)*' % delimiter).fullmatch
    lines = path.read_bytes().rsplit(b"\n", settings.max_prediction_rows + 1)
    last_lines = takewhile(is_empty, (line.strip(b" \r") for line in reversed(lines)))
    empty_row = 0, [""] * len(grid.names)
    ending = [empty_row for line in last_lines if line]  # A grid leaves these out.
    grid.rows = [*grid.rows, *ending]
    rows = in_own_notation(reader, grid, ReadOptions())
    return Columns(as_columns(grid, rows).values), grid.warnings


def in_own_notation(reader: RowReader, grid: Grid, options: ReadOptions) -> list[Row]:
    """All of a grid's rows. It gains any warnings."""
    rows, notation = list(grid.rows), FileNotation(reader, grid, options)
    notation.note(rows)
    grid.warnings += notation.warnings()
    return list(notation.applied(rows))


def _read(
    reader: RowReader, path: Path, options: ReadOptions, settings: Settings
) -> tuple[Grid, list[Row]]:
    limits = replace(settings, max_unpacked_bytes=settings.max_prediction_bytes)
    path, binary = unpack(path, path.parent, limits)
    if binary == "parquet":
        detail = "To predict a Parquet file, send it to POST /predictions."
        raise Problem(415, "unsupported_format", detail)
    file = SentFile(path, options, limits, path.parent, reader.features)
    # A small workbook can need gigabytes, so it is not opened in this process.
    return reader_process.read_sent(file) if binary else file.read()


def as_columns(grid: Grid, rows: Sequence[Row]) -> Columns:
    values = {name: [cells[index] for _, cells in rows] for index, name in enumerate(grid.names)}
    if grid.read_as.get("format") == "arff":  # Its row of "?" is one of missing values.
        return Columns.checked(values)
    empty = [index for index, (_, cells) in enumerate(rows) if not any(cells)]
    return replace(Columns.checked(values), empty_rows=empty)


def with_readable(reader: RowReader, grid: Grid, left_out: Iterable[Row]) -> Iterable[Row]:
    """The grid's rows, and those it left out that the model can read whole, less their warnings."""
    restored = [row for row in left_out if not any(row[1]) or _is_readable(reader, grid, row)]
    if not restored:
        return grid.rows
    lines = {line for line, _ in restored}
    grid.warnings[:] = [
        each
        for each in grid.warnings
        if each["code"] != "skipped_row" or each.get("line") not in lines
    ]
    return without_last(heapq.merge(grid.rows, restored), 0)


def _is_readable(reader: RowReader, grid: Grid, row: Row) -> bool:
    """Nothing in it is amiss, and it has either a known category or every feature."""
    with suppress(Problem):
        table = reader.read(as_columns(grid, [row]), _STRICT).table
        known = [column for column in reader.schema.features if not table.missing(column)[0]]
        return len(known) == len(reader.features) or any(c.type == "categorical" for c in known)
    return False
