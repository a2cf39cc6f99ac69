"""Ranking columns by how far each, alone, is related to the target."""

import numpy as np

from plainfit_models.core.schema import Column
from plainfit_models.core.table import Array, Table

_CELLS_AT_ONCE = 1_000_000


def most_related_columns(table: Table, count: int) -> set[str]:
    """The names of `count` columns, and of every text column, which cannot be judged this way.

    Each column has a χ² statistic, from the share of variance that it explains. Their degrees of
    freedom differ, so they are compared in standard deviations above chance.
    """
    schema = table.schema.without_exposure()
    step = max(_CELLS_AT_ONCE // len(table), 1)
    numbers = schema.numbers
    statistics = [
        statistic
        for start in range(0, len(numbers), step)
        for statistic in _of_numbers(table, numbers[start : start + step])
    ]
    statistics += [_of_category(table, column) for column in schema.categories]
    strengths = [
        (chi_squared - freedom) / (2 * freedom) ** 0.5 for chi_squared, freedom in statistics
    ]
    judged = [*numbers, *schema.categories]
    best = np.argsort(-np.array(strengths), kind="stable")[:count]
    return {judged[index].name for index in best} | {column.name for column in schema.texts}


def _standardized(cells: Array, weights: Array) -> Array:
    """Each column with a weighted mean of 0 and variance of 1. A missing cell becomes the mean."""
    known = ~np.isnan(cells)
    means = weights @ np.where(known, cells, 0) / np.maximum(weights @ known, 1e-300)
    centred = np.where(known, cells - means, 0)
    spreads = np.sqrt(weights @ centred**2 / weights.sum())
    return np.asarray(centred / np.where(spreads > 1e-12 * np.abs(means), spreads, np.inf))


def _weights(table: Table) -> Array:
    return np.asarray(table.row_weights / table.row_weights.mean())


def _standardized_target(table: Table) -> Array:
    return _standardized((table.y / table.exposures)[:, None], _weights(table))


def _between_groups(groups: Array, cells: Array, weights: Array) -> tuple[Array, int]:
    """Each standardised column's sum of squares between the groups, and its degrees of freedom."""
    from scipy.sparse import csr_array

    members = csr_array((weights, (groups, np.arange(len(groups)))))
    totals = members.sum(axis=1)
    squares = ((members @ cells)[totals > 0] ** 2 / totals[totals > 0, None]).sum(axis=0)
    return squares, max(int(np.count_nonzero(totals)) - 1, 1)


def _of_numbers(table: Table, columns: tuple[Column, ...]) -> list[tuple[float, int]]:
    weights = _weights(table)
    cells = _standardized(table.numbers(columns), weights)
    if table.schema.classes:
        squares, freedom = _between_groups(table.y, cells, weights)
    else:
        products = (weights * _standardized_target(table)[:, 0]) @ cells
        squares, freedom = products**2 / len(table), 1
    return [(each, freedom) for each in squares.tolist()]


def _of_category(table: Table, column: Column) -> tuple[float, int]:
    codes, weights = table[column.name], _weights(table)
    if not table.schema.classes:
        squares, freedom = _between_groups(codes, _standardized_target(table), weights)
        return float(squares[0]), freedom
    classes = len(table.schema.classes)
    cells, cell_of_row = np.unique(codes.astype(np.int64) * classes + table.y, return_inverse=True)
    of_levels, of_classes = np.bincount(codes, weights), np.bincount(table.y, weights)
    expected = of_levels[cells // classes] * of_classes[cells % classes] / len(table)
    chi_squared = (np.bincount(cell_of_row, weights) ** 2 / expected).sum() - len(table)
    freedom = int((np.count_nonzero(of_levels) - 1) * (np.count_nonzero(of_classes) - 1))
    return float(chi_squared), max(freedom, 1)
