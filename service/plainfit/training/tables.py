"""A dataset as the library's table."""

from dataclasses import replace

import numpy as np

from plainfit.datasets.labelled_rows import rows_with_target
from plainfit.datasets.storage import StoredRows
from plainfit.tabular.grid import quoted
from plainfit.tabular.values.categories import merged_levels
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.schema import Column, Schema, to_text
from plainfit_models.core.table import Array, Table


def training_table(
    stored: StoredRows, outline: Schema, sequence: str | None, warnings: list[DataWarning]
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
        table = table.in_sequences(stored.coded(sequence)[1] if sequence else np.zeros(len(table)))
    return rows_with_target(table, warnings)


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
