"""Outcomes as callers send them: as objects, or in a file."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from plainfit.errors import unusable
from plainfit.monitoring.outcomes import target_of
from plainfit.prediction import files
from plainfit.prediction.ids import ID_COLUMN, id_text
from plainfit.settings import Settings
from plainfit.store.versions import StoredVersion
from plainfit.tabular import column_names
from plainfit.tabular.grid import Grid, Row, TypedCell, check_rows, quoted
from plainfit.tabular.notation import RowNotations
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.recipe import Invalid, Recipe
from plainfit.tabular.row_reader import RowReader
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.schema import Column, Schema, Value, to_text

Actuals = dict[str, Value | None]
"""By id. None withdraws an outcome, and the empty text says that there is none yet."""


def of_objects(rows: Sequence[Mapping[str, Any]], settings: Settings) -> Actuals:
    check_rows(len(rows), settings)
    for index, row in enumerate(rows):
        if "id" not in row or not isinstance(row.get("actual", ...), str | int | float | None):
            detail = f'Outcome {index} needs an "id", and one value as its "actual".'
            raise unusable("invalid_request", detail, "outcomes")
    return _by_id((index, row["id"], row["actual"]) for index, row in enumerate(rows))


def of_file(
    path: Path, options: ReadOptions, version: StoredVersion, settings: Settings
) -> tuple[Actuals, list[DataWarning]]:
    """A file of answers with the truth added will do: its ids, and a column named as the target."""
    target = target_of(version.record) or Column("actual", "text")
    grid, left_out = files.read_grid(("id", "actual"), path, options, settings)
    ids, actuals = (_index(grid, names) for names in ((ID_COLUMN, "id"), ("actual", target.name)))
    both = tuple(Column(grid.names[index], "text") for index in {ids, actuals})
    rows = list(
        files.with_readable(RowReader(Schema(both, "clustering"), {}, None), grid, left_out)
    )
    column = Column(grid.names[actuals], target.type, target.levels)
    recipe = Recipe(column, version.readings.get(target.name, {}))
    recipe, warnings = _in_files_notation(recipe, grid, rows, options)
    found = _by_id(
        (index, str(cells[ids]), _as_json_would(cells[actuals], recipe))
        for index, (_, cells) in enumerate(rows)
        if cells[ids] or cells[actuals]
    )
    return found, grid.warnings + warnings


def _index(grid: Grid, names: Sequence[str]) -> int:
    """Of the first of these columns that the file has."""
    for sent in column_names.best(names, grid.names).values():
        return grid.names.index(sent)
    detail = f"The file has no column {' or '.join(map(quoted, dict.fromkeys(names)))}."
    raise unusable("absent_column", detail, "file")


def _in_files_notation(
    recipe: Recipe, grid: Grid, rows: list[Row], options: ReadOptions
) -> tuple[Recipe, list[DataWarning]]:
    """Outcomes are stored, so a number that is in doubt is refused, as it is in an upload."""
    notations = RowNotations(grid, options, [recipe])
    notations.note(rows)
    notations.raise_if_in_doubt(rows)
    notation = notations.overrides().get(recipe.column.name, {})
    return recipe.in_notation(notation), notations.warnings()


def _as_json_would(cell: str, recipe: Recipe) -> Value:
    """A number leaves its file's notation and unit here. Each version's recipe does the rest."""
    if recipe.column.is_number and recipe.replaced_text(cell) is None:
        with suppress(Invalid):
            number: float = recipe.read(cell)
            return "" if math.isnan(number) else number
    if isinstance(cell, TypedCell) and isinstance(cell.value, int | float) and not cell.unit:
        return cell.value
    return str(cell)


def _by_id(rows: Iterable[tuple[int, Any, Value | None]]) -> Actuals:
    """An id may come twice only with the same outcome, or with a blank one."""
    actuals: Actuals = {}
    for index, id, actual in rows:
        key = id_text(id, index, "outcomes")
        if actuals.get(key, "") == "":
            actuals[key] = actual
        elif actual not in ("", actuals[key]):
            first, second = (
                "null" if each is None else to_text(each) for each in (actuals[key], actual)
            )
            detail = (
                f"The id {quoted(key)} has two outcomes, {quoted(first)} and {quoted(second)}. "
                'Send each period\'s outcomes by themselves, with "since" and "until".'
            )
            raise unusable("ambiguous_id", detail, "outcomes")
    return actuals
