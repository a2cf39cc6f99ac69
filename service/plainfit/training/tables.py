"""A dataset as the library's table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from plainfit.errors import unusable
from plainfit.prediction.rows import Policy, RowReader
from plainfit.tabular.grid import quoted
from plainfit.tabular.profile import Reading
from plainfit.tabular.storage.stored_rows import StoredRows
from plainfit.tabular.values.cells import CellReader, Invalid, merged_levels
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.schema import Column, Schema, Value, spell
from plainfit_models.core.table import Array, Table


def training_table(
    stored: StoredRows, outline: Schema, sequence: str | None, warnings: list[DataWarning]
) -> Table:
    """The columns that `outline` names, with their real levels. Rows with no target go."""
    features = [_column(stored, column, warnings) for column in outline.features]
    schema, target = replace(outline, features=tuple(column for column, _ in features)), None
    if outline.target:
        goal, target = _column(stored, outline.target, warnings)
        schema = replace(schema, target=goal)
    cells = {column.name: values for column, values in features}
    table = Table(schema, cells, np.arange(len(features[0][1])), target, stored.weights())
    if schema.task == "sequence":
        table = table.in_sequences(stored.coded(sequence)[1] if sequence else np.zeros(len(table)))
    return _with_target(table, warnings)


def _column(
    stored: StoredRows, column: Column, warnings: list[DataWarning]
) -> tuple[Column, Array]:
    if column.is_number:
        return column, stored.figures(column.name)
    values, codes = stored.coded(column.name)
    if column.type == "text":
        return column, np.array([*map(spell, values), ""], dtype=object)[codes]
    counts = np.bincount(codes, minlength=len(values))[: len(values)].tolist()
    levels, renumbered = merged_levels(values, counts, fold=not column.symbols)
    if len(levels) < len(values):
        other = next(
            value for value, code in zip(values, renumbered, strict=True) if value != levels[code]
        )
        same = levels[renumbered[values.index(other)]]
        detail = (
            f"In {quoted(column.name)}, {quoted(other)} and {quoted(spell(same))} are one category."
        )
        warnings.append({"code": "merged_categories", "detail": detail, "column": column.name})
    return replace(column, levels=levels), np.array([*renumbered, len(levels)], dtype=np.int32)[
        codes
    ]


def _with_target(table: Table, warnings: list[DataWarning]) -> Table:
    goal, kept = table.schema.target, table.row_weights > 0
    if goal and table.schema.task != "clustering":
        known = ~np.isnan(table.y) if goal.is_number else table.y < len(goal.levels)
        if len(rows := table.rows[~known].tolist()):
            detail = f"{len(rows):,} rows have no {quoted(goal.name)}, and were left out."
            warnings.append(
                DataWarning(
                    code="missing_target",
                    detail=detail,
                    column=goal.name,
                    count=len(rows),
                    row_indices=rows[:100],
                )
            )
        kept &= known
    if not kept.any():
        raise unusable("too_few_rows", "No row has both a target and a weight above 0.", "dataset")
    return table if kept.all() else table.take(kept)


def keys(stored: StoredRows, name: str, ordered: bool) -> Array:
    """A number for each row of the dataset, to group or to order rows by."""
    values, codes = stored.coded(name)
    missing = codes == len(values)
    if ordered and missing.any():
        detail = (
            f"Row {missing.argmax()} has no {quoted(name)}, so the rows cannot be ordered by it."
        )
        raise unusable("invalid_value", detail, "evaluate.order_by")
    return np.where(missing, len(values) + np.arange(len(codes)), codes)


def test_table(
    stored: StoredRows,
    schema: Schema,
    readings: Mapping[str, Reading],
    sequence: str | None,
    warnings: list[DataWarning],
) -> Table:
    """Another dataset's rows, read as a model's training rows were."""
    reader = RowReader(schema, readings, sequence)
    columns = stored.whole(reader.needed(stored.profiles, target=True))
    batch = reader.columns(columns, len(next(iter(columns.values()))), Policy(invalid="skip"))
    warnings += batch.warnings
    table, weights, goal = batch.table, stored.weights(), schema.target
    if weights is not None:
        table = replace(table, weights=weights[table.rows])
    if goal and (found := reader.matches(goal.name, columns)):
        target = _targets(CellReader(goal, readings.get(goal.name, {})), columns[found[0]], schema)
        table = replace(table, target=target[table.rows])
    return _with_target(table, warnings)


def _targets(reader: CellReader, values: Sequence[Any], schema: Schema) -> Array:
    goal = reader.column
    try:
        cells = {value: reader.read(value) for value in dict.fromkeys(values)}
    except Invalid as why:
        raise unusable(
            "label_mismatch", f"A value of {quoted(goal.name)} {why}.", "dataset"
        ) from None
    target = np.array(
        [cells[value] for value in values], dtype=float if goal.is_number else np.int32
    )
    strange: list[Value] = [
        v for v, cell in cells.items() if goal.levels and cell > len(goal.levels)
    ]
    if strange and schema.task != "clustering":
        theirs, ours = (
            ", ".join(quoted(spell(v)) for v in each[:5]) for each in (strange, goal.levels)
        )
        detail = (
            f"The test set's {quoted(goal.name)} has {theirs}, where training had {ours}. "
            'If they are the same, upload the test set with "replace".'
        )
        raise unusable("label_mismatch", detail, "dataset")
    return target if goal.is_number else np.minimum(target, len(goal.levels))
