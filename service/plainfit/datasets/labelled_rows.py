"""A dataset's rows with their true targets, read for a model that is to be scored on them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from plainfit.datasets import dataset_rows
from plainfit.datasets.storage import StoredRows
from plainfit.errors import unusable
from plainfit.tabular import column_names
from plainfit.tabular.grid import quoted
from plainfit.tabular.issues import Issues
from plainfit.tabular.policy import REQUEST, SCORING, TEST_TARGET
from plainfit.tabular.raw_table import Columns
from plainfit.tabular.recipe import Reading, Recipe
from plainfit.tabular.row_reader import RowReader
from plainfit_models.core.errors import MOST_ROW_INDICES, DataWarning
from plainfit_models.core.schema import Schema, to_text
from plainfit_models.core.table import Array, Table


def labelled_table(
    stored: StoredRows,
    schema: Schema,
    readings: Mapping[str, Reading],
    sequence: str | None,
    warnings: list[DataWarning],
) -> Table:
    """Another dataset's rows, read as a model's training rows were."""
    if schema.target and not schema.traits.finds_clusters:
        column_names.require([schema.target.name], stored.profiles)
    return rows_with_target(whole_table(stored, schema, readings, sequence, warnings), warnings)


def whole_table(
    stored: StoredRows,
    schema: Schema,
    readings: Mapping[str, Reading],
    sequence: str | None,
    warnings: list[DataWarning],
) -> Table:
    """The same, with the rows that have no target. The dataset need not have that column."""
    reader = dataset_rows.reader_for(RowReader(schema, readings, sequence), stored.profiles)
    names = reader.needed(stored.profiles, target=True)
    columns = dataset_rows.joined(dataset_rows.chunks(stored, names, reader))
    batch = reader.read(Columns(columns), SCORING)
    warnings += [*dataset_rows.warnings(stored, reader), *batch.warnings]
    table, weights = batch.table, stored.weights()
    if weights is not None:
        table = replace(table, weights=weights[table.rows])
    for name, recipe in reader.recipes_among(names).items():
        if recipe.column == schema.target:
            target = _targets(recipe, columns[name], schema, warnings)
            table = replace(table, target=target[table.rows])
    return table


def _targets(
    recipe: Recipe, values: Sequence[Any], schema: Schema, warnings: list[DataWarning]
) -> Array:
    """A few unreadable numbers are missing. Many, or a new class, mean another column."""
    goal = recipe.column
    issues = Issues(TEST_TARGET if goal.is_number else REQUEST)
    target = issues.read(recipe, values, ())
    if faults := issues.faults.get("invalid_value"):
        raise unusable("label_mismatch", faults[0]["detail"], "dataset")
    warnings += [each for each in issues.warnings if each["code"] == "invalid_value"]
    strange = list(dict.fromkeys(issues.unseen.get(goal.name, {}).values()))
    if strange and not schema.traits.finds_clusters:
        theirs, ours = (
            ", ".join(quoted(to_text(v)) for v in each[:5]) for each in (strange, goal.levels)
        )
        detail = (
            f"The test set's {quoted(goal.name)} has {theirs}, where training had {ours}. "
            'If they are the same, upload the test set with "replace".'
        )
        raise unusable("label_mismatch", detail, "dataset")
    return target if goal.is_number else np.minimum(target, len(goal.levels))


def rows_with_target(table: Table, warnings: list[DataWarning]) -> Table:
    goal, kept = table.schema.target, table.row_weights > 0
    if goal and not table.schema.traits.finds_clusters:
        known = ~np.isnan(table.y) if goal.is_number else table.y < len(goal.levels)
        if len(rows := table.rows[~known].tolist()):
            detail = f"{len(rows):,} rows have no {quoted(goal.name)}, and were left out."
            warnings.append(
                DataWarning(
                    code="missing_target",
                    detail=detail,
                    column=goal.name,
                    count=len(rows),
                    row_indices=rows[:MOST_ROW_INDICES],
                )
            )
        kept &= known
    if not kept.any():
        raise unusable("too_few_rows", "No row has both a target and a weight above 0.", "dataset")
    return table if kept.all() else table.take(kept)
