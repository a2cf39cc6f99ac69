"""A table whose cells are the distances between its rows, as exercises give them."""

from dataclasses import replace

import numpy as np

from plainfit_models.core.errors import Refusal
from plainfit_models.core.schema import Column
from plainfit_models.core.table import Array, Table

_FEWEST_ROWS_TO_RECOGNISE = 3


def holds_distances(column: Column) -> bool:
    """A triangle leaves one column empty, and an empty column may have any type."""
    return column.type == "numeric" or (column.type == "categorical" and not column.levels)


def distance_columns(table: Table) -> list[Column]:
    return [column for column in table.schema.features if holds_distances(column)]


def distance_cells(table: Table, columns: list[Column]) -> Array:
    """As (rows, columns), with NaN where a cell is empty."""
    cells = table.numbers(columns)
    cells[:, [not column.is_number for column in columns]] = np.nan
    return cells


def is_distance_table(table: Table) -> bool:
    """Whether it can only be meant as one: coordinates never have such a shape by chance."""
    if not _FEWEST_ROWS_TO_RECOGNISE <= len(table) == len(distance_columns(table)):
        return False
    try:
        read_distances(table)
    except Refusal:
        return False
    return True


def read_distances(table: Table) -> tuple[Array, Table]:
    """The full symmetric matrix, and the table with feature i as the column that names row i."""
    columns = distance_columns(table)
    if len(columns) != len(table):
        raise _not_distances(
            f"must have a column of numbers for each row, and this one has {len(table):,} rows "
            f"and {len(columns):,} such columns"
        )
    by_name = {column.name: column for column in columns}
    if table.names is not None and set(table.names) == by_name.keys():
        columns = [by_name[name] for name in table.names]
    cells = distance_cells(table, columns)
    if np.nan_to_num(cells.diagonal()).any():
        raise _not_distances("must have 0 or nothing on its diagonal")
    distances = np.fmax(cells, cells.T)
    np.fill_diagonal(distances, 0)
    if not (distances >= 0).all() or (cells < 0).any():
        raise _not_distances("must give a distance of 0 or more for every pair of rows")
    if not np.allclose(np.where(np.isnan(cells), distances, cells), distances, rtol=1e-9, atol=0):
        raise _not_distances("must be symmetric, or leave one of its triangles empty")
    names = np.array([column.name for column in columns], dtype=object)
    schema = replace(table.schema, features=tuple(columns))
    return distances, replace(table.select(by_name), schema=schema, names=names)


def _not_distances(cause: str) -> Refusal:
    return Refusal("invalid_parameter", f"A table of distances {cause}.", "params.metric")
