"""Opening a file of any format as a grid."""

from collections.abc import Collection
from pathlib import Path

from plainfit.settings import Settings
from plainfit.tabular.formats import decoding, unpacking
from plainfit.tabular.formats.arff import read_arff
from plainfit.tabular.formats.delimited import check_lines, read_delimited
from plainfit.tabular.formats.json_tables import read_json
from plainfit.tabular.formats.sqlite_files import read_sqlite
from plainfit.tabular.formats.unpivot import unpivoted
from plainfit.tabular.grid import Grid, check_columns, unreadable
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.totals.search import without_totals


def open_grid(
    path: Path,
    options: ReadOptions,
    settings: Settings,
    scratch: Path,
    expected: Collection[str] = (),
    *,
    keep_empty_rows: bool = False,
) -> Grid | Path:
    """The file's rows of data, or its path if it is Parquet.

    With `keep_empty_rows`, a row of empty cells inside the table keeps its place. Blank lines, and
    empty rows at the end, are never rows.
    """
    grid = open_table(path, options, settings, scratch, expected, keep_empty_rows=keep_empty_rows)
    if isinstance(grid, Grid):
        most = settings.max_prediction_rows + 1000  # With room for its totals.
        grid.rows = without_totals(iter(grid.rows), grid, options, most)
    return grid


def open_table(
    path: Path,
    options: ReadOptions,
    settings: Settings,
    scratch: Path,
    expected: Collection[str] = (),
    *,
    keep_empty_rows: bool = False,
) -> Grid | Path:
    """Open a file as `open_grid` does, but with its totals, since it may not fit in memory.

    The content decides the format, not the name.
    """
    if not path.stat().st_size:
        raise unreadable("empty_file", "The file is empty.")
    path, binary = unpacking.unpack(path, scratch, settings)
    if binary == "parquet" and not options.unpivot:
        return path
    if binary == "parquet":
        from plainfit.tabular.formats.parquet import read_parquet

        grid = read_parquet(path, options, settings, scratch)
    elif binary == "sqlite":
        grid = read_sqlite(path, options, settings, expected)
    elif binary:
        from plainfit.tabular.formats.workbooks import read_workbook

        grid = read_workbook(path, binary, options, expected)
    else:
        text = decoding.decode(path, options.encoding, scratch)
        grid = _read_text(text, options, settings, expected)
        grid.warnings += decoding.guess_warnings(text, options.encoding)
    check_columns(len(grid.names), settings)
    if options.names and not grid.is_laid_out:
        rename(grid, options.names)
    # ARFF's row of "?" is data, and has a weight.
    if not keep_empty_rows and grid.read_as["format"] != "arff":
        grid.rows = (row for row in grid.rows if any(row[1]))
    return unpivoted(grid, options) if options.unpivot else grid


def _read_text(
    text: decoding.Text, options: ReadOptions, settings: Settings, expected: Collection[str]
) -> Grid:
    kind = options.format or decoding.text_format(text.head)
    if kind in ("json", "jsonl"):
        return read_json(text, options, settings, expected)
    if kind not in ("arff", "csv", "tsv"):
        raise unreadable("invalid_option", f'The file is text, and not {kind}. Leave "format" out.')
    check_lines(text, settings)
    if kind == "arff":
        return read_arff(text, options, settings)
    return read_delimited(text, options, settings, expected)


def rename(grid: Grid, names: list[str]) -> None:
    if len(set(names)) != len(grid.names) or len(names) != len(grid.names):
        detail = f'"names" must give {len(grid.names)} different names, one for each column.'
        raise unreadable("invalid_option", detail)
    grid.names = names
