"""From an uploaded file to a dataset: one Parquet file with columns c0, c1, …, and a summary."""

import gc
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from types import MappingProxyType

from plainfit.datasets.profile import Profile, Summary, type_to_read
from plainfit.datasets.profiling import Figures, profiles, stored_figures
from plainfit.datasets.replacements import replace_cells
from plainfit.settings import Settings
from plainfit.tabular import column_names, sql
from plainfit.tabular.formats.detection import open_table, rename
from plainfit.tabular.grid import Grid, quoted, unreadable
from plainfit.tabular.inference.column_types import decide
from plainfit.tabular.inference.columns import Decision, Earlier
from plainfit.tabular.inference.far_values import far_markers, take_as_missing
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.policy import UPLOAD, Policy
from plainfit.tabular.staging.interface import Cells, Tally
from plainfit.tabular.staging.stage import check_lengths, stage_grid, stage_parquet
from plainfit.tabular.totals.search import rows_of_totals
from plainfit.tabular.values.markers import MISSING_WORD
from plainfit_models.core.errors import DataWarning, suggestion


def read_file(
    source: Path,
    destination: Path,
    options: ReadOptions,
    settings: Settings,
    like: Mapping[str, Profile] = MappingProxyType({}),
    policy: Policy = UPLOAD,
) -> Summary:
    """Any of the file's columns that is among those in `like` is read by that one's recipe."""
    with _collector_paused(), ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(dir=destination.parent)))
        # DuckDB takes as long to start as a small file does to open, so they are done at once.
        with ThreadPoolExecutor(1) as beside:
            connecting = beside.submit(lambda: stack.enter_context(sql.connect(scratch)))
            opened = open_table(source, options, settings, scratch, like.keys())
        database = connecting.result()
        grid, cells, options = _stage(opened, options, like, settings, database, scratch)
        _check_names(grid, options)
        replacements = replace_cells(cells, grid, options, like)
        tallies = cells.tallies(MISSING_WORD if options.missing is None else options.missing)
        earlier = {
            name: Earlier(each["read_as"], _extremes(each))
            for name, each in like.items()
            if each["distinct"]
        }
        decisions = decide(cells, grid, _used(grid, tallies), options, earlier, policy)
        weights = grid.weights if any(weight != 1 for weight in grid.weights) else []
        columns = _store(cells, decisions, weights, database, destination)
        may_infer_markers = options.missing is None and not like
        if may_infer_markers and (far := _far_markers(columns, cells, database, destination)):
            grid.warnings += [take_as_missing(decisions[i], numbers) for i, numbers in far.items()]
            database.execute("SET parquet_metadata_cache = false")  # It has the first file's.
            columns = _store(cells, decisions, weights, database, destination)
    for column in columns:
        if changes := replacements.get(column["name"]):
            column["read_as"]["replace"] = changes
    marks = {column["read_as"].get("decimal") for column in columns}
    read_as = grid.read_as | {"decimal": "," if "," in marks else ".", "weighted": bool(weights)}
    warnings = _warnings(grid, columns)
    return Summary(row_count=cells.row_count, columns=columns, read_as=read_as, warnings=warnings)


def _store(
    cells: Cells,
    decisions: list[Decision],
    weights: list[float],
    database: sql.Database,
    destination: Path,
) -> list[Profile]:
    """Write the dataset's file, and profile its columns."""
    destination.unlink(missing_ok=True)
    cells.write([decision.conversion for decision in decisions], weights, destination)
    return profiles(database, destination, [each.column for each in decisions], cells.row_count)


def _far_markers(
    columns: list[Profile], cells: Cells, database: sql.Database, path: Path
) -> dict[int, dict[float, int]]:
    def figures(index: int) -> Figures:
        return next(stored_figures(database, path, {index: "numeric"}, cells.row_count))

    extremes = {index: ends for index, each in enumerate(columns) if (ends := _extremes(each))}
    return far_markers(extremes, figures)


def _extremes(column: Profile) -> list[float]:
    """The least and the greatest of its numbers, if it has any."""
    has_numbers = column["type"] == "numeric" and column["distinct"]
    return [float(column["min"]), float(column["max"])] if has_numbers else []


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Cells and counts are millions of objects with no cycle, which it would search many times."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _stage(
    grid: Grid | Path,
    options: ReadOptions,
    like: Mapping[str, Profile],
    settings: Settings,
    database: sql.Database,
    scratch: Path,
) -> tuple[Grid, Cells, ReadOptions]:
    """The file's rows of data: without totals, and without the last ones if that was asked."""
    if isinstance(grid, Path):
        grid, cells = stage_parquet(grid, settings, database, scratch)
        check_lengths(cells, grid, settings)
        rename(grid, options.names or grid.names)
        options = _matched(grid, options, like)
        left_out = [*range(cells.row_count)[::-1][: options.skip_last_rows]]
    elif grid.names:
        options = _matched(grid, options, like)
        cells = stage_grid(grid, options, database, scratch)
        check_lengths(cells, grid, settings)
        left_out = rows_of_totals(cells, grid, options)
    if not grid.names or cells.row_count == len(left_out):
        raise unreadable("empty_file", "The file has no rows of data.")
    if left_out:
        cells.drop(left_out)
    return grid, cells, options


def _matched(grid: Grid, options: ReadOptions, like: Mapping[str, Profile]) -> ReadOptions:
    """Spell the grid's names as `like` does, and add its types and replacements to the options."""
    spelling = {sent: name for name, sent in column_names.best(like, grid.names).items()}
    grid.names = [spelling.get(name, name) for name in grid.names]
    types, changes = dict(options.types), dict(options.replace)
    for column in (like[name] for name in grid.names if name in like):
        name = column["name"]
        if column["distinct"]:
            types[name] = type_to_read(column)
        if made := column["read_as"].get("replace"):
            changes[name] = made | changes.get(name, {})
    return replace(options, types=types, replace=changes)


def _check_names(grid: Grid, options: ReadOptions) -> None:
    known = set(grid.names)
    for option in ("types", "replace"):
        for name in getattr(options, option):
            if name not in known:
                detail = (
                    f'"{option}" names {quoted(name)}, which is no column. '
                    f"{suggestion(name, grid.names)}"
                )
                raise unreadable("unknown_column", detail, column=name)


def _used(grid: Grid, tallies: list[Tally]) -> dict[int, Tally]:
    """By their index, the tallies of every column but those with neither a name nor a value."""
    made_up = {each["column"] for each in grid.warnings if each["code"] == "renamed_column"}
    if grid.read_as.get("header") is False:
        made_up = set(grid.names)
    empty = {
        name
        for name, tally in zip(grid.names, tallies, strict=True)
        if name in made_up and name.startswith("column_") and not tally.counts
    }
    if len(empty) == len(grid.names):
        raise unreadable("empty_file", "The file has no rows of data.")
    grid.warnings[:] = [each for each in grid.warnings if each.get("column") not in empty]
    return {index: tally for index, tally in enumerate(tallies) if grid.names[index] not in empty}


def _warnings(grid: Grid, columns: list[Profile]) -> list[DataWarning]:
    identifiers = [column["name"] for column in columns if column["type"] == "identifier"]
    warnings = [
        w for w in grid.warnings if w["code"] != "mixed_column" or w["column"] not in identifiers
    ]
    for name in identifiers:
        detail = f'{quoted(name)} identifies rows, so it will be no feature. "types" changes this.'
        warnings.append({"code": "identifier", "detail": detail, "column": name})
    return warnings
