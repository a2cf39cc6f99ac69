"""A dataset as the library's table."""

from dataclasses import replace

import numpy as np

from plainfit.datasets.labelled_rows import rows_with_target
from plainfit.datasets.storage import StoredRows
from plainfit.errors import unusable
from plainfit.tabular.grid import quoted
from plainfit.tabular.values.categories import merged_levels
from plainfit.training.spec import TrainingRequest
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.schema import NUMBER_TYPES, Column, Schema, to_text
from plainfit_models.core.table import Array, Table

_MOST_OTHER_COLUMNS = 12


def training_table(
    stored: StoredRows, outline: Schema, request: TrainingRequest, warnings: list[DataWarning]
) -> Table:
    """The columns that `outline` names, with their real levels. Rows with no target go."""
    features = [column_of(stored, column, warnings) for column in outline.features]
    schema, target = replace(outline, features=tuple(column for column, _ in features)), None
    if outline.target:
        goal, target = column_of(stored, outline.target, warnings)
        schema = replace(schema, target=goal)
    cells = {column.name: values for column, values in features}
    table = Table(schema, cells, np.arange(len(features[0][1])), target, stored.weights())
    if schema.traits.reads_sequences:
        sequence = request.sequence
        table = table.in_sequences(stored.coded(sequence)[1] if sequence else np.zeros(len(table)))
    return with_weights(rows_with_target(table, warnings), stored, request.weight)


def with_weights(table: Table, stored: StoredRows, name: str | None) -> Table:
    """The rows weighted by a column, if the dataset has it. Those with a weight of 0 go."""
    if name is None or name not in stored.profiles:
        return table
    weights = np.full(len(table), np.nan)
    if stored.is_numeric_or_temporal(name):
        weights = stored.figures(name)[table.rows]
    if count := np.count_nonzero(invalid := ~(weights >= 0)):
        detail = (
            f"The weight {quoted(name)} must be a number of 0 or more in every row. It is not in "
            f"{count:,} of {len(table):,}, first in row {table.rows[invalid.argmax()]:,}."
        )
        raise unusable("invalid_weight", detail, "weight")
    if not weights.any():
        raise unusable("invalid_weight", f"The weight {quoted(name)} is always 0.", "weight")
    return replace(table, weights=weights).take(weights > 0)


def with_other_columns(table: Table, stored: StoredRows, request: TrainingRequest) -> Table:
    """The table with the columns that are no features, but may date its rows or name their owner.

    Those are dates, and words or whole numbers that recur.
    """
    table, used = table.without_exposure(), {request.target, request.weight, request.exposure}
    others = [
        profile
        for name, profile in stored.profiles.items()
        if name not in table.columns and name not in used and profile["type"] != "text"
        if profile["type"] == "date"
        or (profile.get("whole", True) and 1 < profile["distinct"] < len(table))
    ]
    others.sort(key=lambda profile: profile["type"] not in ("date", "identifier"))
    read = [as_profiled(stored, profile["name"]) for profile in others[:_MOST_OTHER_COLUMNS]]
    features = (*table.schema.features, *(column for column, _ in read))
    cells = table.columns | {column.name: values[table.rows] for column, values in read}
    return replace(table, schema=replace(table.schema, features=features), columns=cells)


def as_profiled(stored: StoredRows, name: str) -> tuple[Column, Array]:
    """A column with its dataset's type. Text and identifiers are taken as categories."""
    kind = stored.profiles[name]["type"]
    return column_of(stored, Column(name, kind if kind in NUMBER_TYPES else "categorical"), [])


def column_of(
    stored: StoredRows, column: Column, warnings: list[DataWarning]
) -> tuple[Column, Array]:
    if column.is_number:
        return column, stored.figures(column.name)
    values, codes = stored.coded(column.name)
    if column.type == "text":
        return column, np.array([*map(to_text, values), ""], dtype=object)[codes]
    counts = np.bincount(codes, minlength=len(values))[: len(values)].tolist()
    levels, renumbered = merged_levels(values, counts, fold=not column.symbols)
    if len(levels) < len(values):
        other = next(
            value for value, code in zip(values, renumbered, strict=True) if value != levels[code]
        )
        same = to_text(levels[renumbered[values.index(other)]])
        detail = f"In {quoted(column.name)}, {quoted(other)} and {quoted(same)} are one category."
        warnings.append({"code": "merged_categories", "detail": detail, "column": column.name})
    new_codes = np.array([*renumbered, len(levels)], dtype=np.int32)
    return replace(column, levels=levels), new_codes[codes]
