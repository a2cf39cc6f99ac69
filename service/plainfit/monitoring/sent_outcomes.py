"""Outcomes as callers send them: as objects, or in a file."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from plainfit.errors import unusable
from plainfit.monitoring.outcomes import target_of, weight_of
from plainfit.prediction import files
from plainfit.prediction.ids import ID_COLUMN, id_text
from plainfit.settings import Settings
from plainfit.store.versions import StoredVersion
from plainfit.tabular import column_names
from plainfit.tabular.grid import Grid, TypedCell, check_rows, quoted
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.policy import OUTCOMES
from plainfit.tabular.recipe import Invalid, Recipe
from plainfit.tabular.row_reader import RowReader
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.schema import Column, Schema, Value, to_text

Actuals = dict[str, Value | None]
"""By id. None withdraws an outcome, and the empty text says that there is none yet."""


class Sent(NamedTuple):
    """`weights` are by id, and come from the version's weight column, if it has one."""

    actuals: Actuals
    weights: dict[str, float]


def of_objects(
    rows: Sequence[Mapping[str, Any]], version: StoredVersion, settings: Settings
) -> Sent:
    check_rows(len(rows), settings)
    for index, row in enumerate(rows):
        if "id" not in row or not isinstance(row.get("actual", ...), str | int | float | None):
            detail = f'Outcome {index} needs an "id", and one value as its "actual".'
            raise unusable("invalid_request", detail, "outcomes")
    actuals = _by_id((index, row["id"], row["actual"]) for index, row in enumerate(rows))
    if not (recipe := _weight_recipe(version, {key: None for row in rows for key in row})):
        return Sent(actuals, {})
    cells = ((row["id"], row.get(recipe.column.name)) for row in rows)
    return Sent(actuals, _weights(cells, recipe))


def of_file(
    path: Path, options: ReadOptions, version: StoredVersion, settings: Settings
) -> tuple[Sent, list[DataWarning]]:
    """A file of answers with the truth added will do: its ids, and a column named as the target."""
    target = target_of(version.record) or Column("actual", "text")
    grid, left_out = files.read_grid(("id", "actual", target.name), path, options, settings)
    ids, actuals = _column(grid, ID_COLUMN, "id"), _column(grid, "actual", target.name)
    both = Schema(tuple(Column(name, "text") for name in {ids, actuals}), "clustering")
    rows = list(files.with_readable(RowReader(both, {}, None), grid, left_out))
    column = Column(actuals, target.type, target.levels)
    recipe = Recipe(column, version.readings.get(target.name, {}))
    of_weight = _weight_recipe(version, grid.names)
    recipes = [recipe, of_weight] if of_weight else [recipe]
    table, warnings = files.raw_table(recipes, grid, rows, options, OUTCOMES)
    recipe = recipe.in_notation(table.notations.get(actuals, {}))
    outcomes = [_as_json_would(cell, recipe) for cell in table.values[actuals]]
    pairs = enumerate(zip(map(str, table.values[ids]), outcomes, strict=True))
    found = _by_id((index, id, outcome) for index, (id, outcome) in pairs if id or outcome != "")
    if not of_weight:
        return Sent(found, {}), warnings
    name = of_weight.column.name
    cells = zip(table.values[ids], table.values[name], strict=True)
    weights = _weights(cells, of_weight.in_notation(table.notations.get(name, {})))
    return Sent(found, weights), warnings


def _weight_recipe(version: StoredVersion, names: Iterable[str]) -> Recipe | None:
    """For the version's weight column, under the name that it was sent by, if it was."""
    weight = weight_of(version.record)
    if not (weight and (sent := column_names.best([weight], names))):
        return None
    return Recipe(Column(sent[weight], "numeric"), version.readings.get(weight, {}))


def _weights(cells: Iterable[tuple[Any, Any]], recipe: Recipe) -> dict[str, float]:
    """From pairs of an id and a weight. A blank one is none."""
    weights = {}
    for index, (id, cell) in enumerate(cells):
        weight = -1.0
        with suppress(Invalid):
            weight = recipe.read(cell)
        if weight < 0:
            detail = (
                f"The weight of outcome {index}, {quoted(str(cell))}, is no number of 0 or more."
            )
            raise unusable("invalid_weight", detail, "outcomes")
        if id != "" and not math.isnan(weight):
            weights[id_text(id, index, "outcomes")] = weight
    return weights


def _column(grid: Grid, *names: str) -> str:
    """The first of these columns that the file has, as it spells it."""
    for sent in column_names.best(names, grid.names).values():
        return sent
    detail = f"The file has no column {' or '.join(map(quoted, dict.fromkeys(names)))}."
    raise unusable("absent_column", detail, "file")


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
