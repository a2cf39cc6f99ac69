"""From an uploaded file to a dataset: one Parquet file with columns c0, c1, …, and a summary."""

from pathlib import Path
from tempfile import TemporaryDirectory

from plainfit.settings import Settings
from plainfit.tabular.formats.detection import open_grid, rename
from plainfit.tabular.grid import Grid, quoted, unreadable
from plainfit.tabular.inference.column_types import Decider, Decision
from plainfit.tabular.inference.profiling import profiles
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.profile import Profile, Summary
from plainfit.tabular.storage import loading
from plainfit.tabular.storage.loading import Bands, Database, one
from plainfit_models.core.errors import DataWarning, suggestion


def read_file(source: Path, destination: Path, options: ReadOptions, settings: Settings) -> Summary:
    with (
        TemporaryDirectory(dir=destination.parent) as folder,
        loading.connect(Path(folder)) as database,
    ):
        scratch = Path(folder)
        grid = open_grid(source, options, settings, scratch)
        if isinstance(grid, Path):
            grid = loading.load_parquet(database, grid, settings)
            rename(grid, options.names or grid.names)
        elif grid.names:
            loading.load(database, grid, scratch)
        if not grid.names or not (rows := one(database, "SELECT count(*) FROM loaded")[0]):
            raise unreadable("empty_file", "The file has no rows of data.")
        _check_names(grid, options)
        _replace(database, grid, options)
        band = loading.bands(database, "cells", "line", len(grid.names))
        decider = Decider(database, band, grid, options, settings, scratch, rows)
        decisions = decider.decide(_used(database, band, grid))
        columns = profiles(database, _write(decider, decisions, destination), decisions, rows)
    replacements = _replacements(options)
    for column in columns:
        if changes := replacements.get(column["name"]):
            column["read_as"]["replace"] = changes
    marks = {column["read_as"].get("decimal") for column in columns}
    read_as = grid.read_as | {"decimal": "," if "," in marks else ".", "weighted": _weighted(grid)}
    return Summary(
        row_count=rows, columns=columns, read_as=read_as, warnings=_warnings(grid, columns)
    )


def _weighted(grid: Grid) -> bool:
    return any(weight != 1 for weight in grid.weights)


def _check_names(grid: Grid, options: ReadOptions) -> None:
    for option in ("types", "replace"):
        for name in getattr(options, option):
            if name not in grid.names:
                detail = (
                    f'"{option}" names {quoted(name)}, which is no column. '
                    f"{suggestion(name, grid.names)}"
                )
                raise unreadable("unknown_column", detail, column=name)


def _replacements(options: ReadOptions) -> dict[str, dict[str, str | None]]:
    """As they are applied: without padding, and with None for an empty cell."""
    return {
        name: {old.strip(): (new or "").strip() or None for old, new in changes.items()}
        for name, changes in options.replace.items()
    }


def _replace(database: Database, grid: Grid, options: ReadOptions) -> None:
    """Make `cells`: what was loaded, with the replacements that were asked for."""
    changed = []
    for name, changes in _replacements(options).items():
        cell = f"c{grid.names.index(name)}"
        database.execute(f"SET VARIABLE old_{cell} = ?::VARCHAR[]", [[*changes]])
        new = list(changes.values())
        database.execute(f"SET VARIABLE new_{cell} = ?::VARCHAR[]", [new])
        place = f"list_position(getvariable('old_{cell}'), coalesce(rtrim({cell}), ''))"
        changed.append(f"if({place} > 0, getvariable('new_{cell}')[{place}], {cell}) AS {cell}")
        [count] = one(database, f"SELECT count(*) FROM loaded WHERE {place} > 0")
        detail = f"In {quoted(name)}, {count:,} values were replaced."
        grid.warnings.append({"code": "replaced", "detail": detail, "column": name, "count": count})
    replacing = f"REPLACE ({', '.join(changed)})" if changed else ""
    database.execute(f"CREATE VIEW cells AS SELECT * {replacing} FROM loaded")


def _used(database: Database, band: Bands, grid: Grid) -> list[int]:
    """Every column but those with neither a name nor a value."""
    made_up = {each["column"] for each in grid.warnings if each["code"] == "renamed_column"}
    if grid.read_as.get("header") is False:
        made_up = set(grid.names)
    unnamed = {name for name in made_up if name.startswith("column_")}
    empty = {
        name
        for place, name in enumerate(grid.names)
        if name in unnamed and not one(database, f"SELECT count(c{place}) FROM {band(place)}")[0]
    }
    grid.warnings[:] = [each for each in grid.warnings if each.get("column") not in empty]
    return [place for place, name in enumerate(grid.names) if name not in empty]


def _converted(band: str, decisions: dict[int, Decision]) -> str:
    """The query for one band's columns, each under its place in the dataset."""
    cells = [f"{each.cell} AS c{place}" for place, each in decisions.items()]
    joins = [
        f"LEFT JOIN values{each.place} ON values{each.place}.text = {band}.{each.source}"
        for each in decisions.values()
        if each.looked_up
    ]
    order = "ORDER BY line" if joins else ""
    return f"SELECT {', '.join(cells)} FROM {band} {' '.join(joins)} {order}"


def _write(decider: Decider, decisions: list[Decision], destination: Path) -> list[str]:
    """Write the dataset's rows, and give for each column a narrow relation that holds it."""
    database, grid = decider.database, decider.grid
    banded: dict[str, dict[int, Decision]] = {}
    for place, each in enumerate(decisions):
        banded.setdefault(decider.band(each.place), {})[place] = each
    queries = {f"typed_{band}": _converted(band, found) for band, found in banded.items()}
    path = str(destination)
    to_file = f"TO ? (FORMAT parquet, {loading.group_rows(len(decisions), 122_880)})"
    if len(queries) == 1 and not _weighted(grid):
        [(name, query)] = queries.items()
        database.execute(f"COPY ({query}) {to_file}", [path])
        database.read_parquet(path).create_view(name)
    else:
        for name, query in queries.items():
            database.execute(f"CREATE TABLE {name} AS {query}")
        parts = list(queries)
        if _weighted(grid):
            weights = zip(grid.weights)
            loading.load_rows(database, "weights", {"weight": "DOUBLE"}, weights, decider.scratch)
            parts.append("weights")
        database.execute(f"COPY (FROM {' POSITIONAL JOIN '.join(parts)}) {to_file}", [path])
    return [f"typed_{decider.band(each.place)}" for each in decisions]


def _warnings(grid: Grid, columns: list[Profile]) -> list[DataWarning]:
    identifiers = [column["name"] for column in columns if column["type"] == "identifier"]
    warnings = [
        w for w in grid.warnings if w["code"] != "mixed_column" or w["column"] not in identifiers
    ]
    for name in identifiers:
        detail = f'{quoted(name)} identifies rows, so it will be no feature. "types" changes this.'
        warnings.append({"code": "identifier", "detail": detail, "column": name})
    return warnings
