"""Finding which cycles of a table's dates and times its target follows.

This is forward stagewise regression. What the columns explain in a straight line is taken from
the target, and each cycle in turn is kept if it explains more of the rest than chance would.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from plainfit_models.core.schema import Column
from plainfit_models.core.table import Array, Table
from plainfit_models.preprocessing.cycles import SECONDS_A_DAY, Cycle, Part, level_codes

_MOST_ROWS = 50_000
_MOST_NUMBERS = 200
_MOST_CLASSES = 10
_LEAST_SPARE_ROWS = 20
_AIC_MARGIN = 10
"""A cycle that means nothing clears this margin less than once in a hundred tables."""

# Each part with its harmonics, simplest first, and the days that the rows must span to show it.
_CANDIDATES: tuple[tuple[Part, tuple[int | None, ...], float], ...] = (
    ("hour", (1, 2, 3, None), 0.5),
    ("weekday", (None,), 6),
    ("hour_of_week", (None,), 6),
    ("day_of_year", (1, 2, 3), 360),
    ("month", (None,), 360),
)


def find_cycles(table: Table) -> tuple[Cycle, ...]:
    """The cycles that the rows support. A table with nothing to predict has none."""
    columns = [column for column in table.schema.features if column.type in ("date", "time")]
    if not columns or not table.schema.traits.is_supervised:
        return ()
    if len(table) > _MOST_ROWS:
        table = table.take(np.random.default_rng(0).choice(len(table), _MOST_ROWS, replace=False))
    targets = _targets(table)
    variance = float(targets.var(axis=0).sum())
    if not variance:
        return ()
    residuals = _unexplained(table, targets / variance**0.5)
    return tuple(cycle for c in columns for cycle in _cycles_of(c, table[c.name], residuals))


def _targets(table: Table) -> Array:
    """(rows, outputs): the number, or indicators of the commonest classes but one."""
    if table.schema.traits.answers_numbers:
        return np.asarray(table.y[:, None])
    classes, counts = np.unique(table.y, return_counts=True)
    commonest = classes[np.argsort(-counts, kind="stable")][:-1][:_MOST_CLASSES]
    return np.asarray(table.y[:, None] == commonest, dtype=np.float64)


def _unexplained(table: Table, targets: Array) -> Array:
    """The targets' residuals, after the categories' means and a linear fit to the numbers.

    Columns with so many terms that they could fit the targets by chance are skipped.
    """
    residuals, most_terms = targets - targets.mean(axis=0), len(table) // 5
    for column in table.schema.categories:
        if len(column.levels) <= most_terms:
            residuals = _less_means(residuals, table[column.name])
    if len(table.schema.numbers) <= min(most_terms, _MOST_NUMBERS):
        numbers = [_standardized(table[column.name]) for column in table.schema.numbers]
        residuals = _less_line(residuals, np.column_stack(numbers))
    return np.asarray(residuals)


def _candidates(column: Column, cells: Array) -> Iterator[Cycle]:
    """The candidate cycles: those whose period the known cells cover.

    A time has only its hours, and a duration none.
    """
    is_time = column.type == "time"
    if is_time and not 0 <= cells.min() <= cells.max() <= SECONDS_A_DAY:
        return
    span = np.ptp(cells) / (SECONDS_A_DAY if is_time else 1)
    for part, harmonics, least_span in _CANDIDATES:
        if span >= least_span:
            yield from (Cycle(column, part, harmonic) for harmonic in harmonics)


def _cycles_of(column: Column, cells: Array, residuals: Array) -> Iterator[Cycle]:
    known = ~np.isnan(cells)
    if not known.any():
        return
    cells, residuals = cells[known], residuals[known]
    if column.type == "date":
        # Rows of one date share whatever happened on it, so together they are one observation.
        cells, moments = np.unique(cells, return_inverse=True)
        residuals = _means(residuals, moments)
    basis = np.column_stack([np.ones(len(cells)), _standardized(cells)])
    residuals, spent = _less_line(residuals, basis), 2
    for cycle in _candidates(column, cells):
        if cycle.harmonic:
            wider = np.column_stack([basis, cycle.waves(cells)])
            left, terms = _less_line(residuals, wider), 2
        else:
            codes = level_codes(column, cells, cycle.part)
            wider, left, terms = basis, _less_means(residuals, codes), len(np.unique(codes)) - 1
        if _beats_chance(residuals, left, terms, spare_rows=len(cells) - spent - terms):
            yield replace(cycle, share=float((residuals**2 - left**2).sum() / len(cells)))
            basis, residuals, spent = wider, left, spent + terms


def _beats_chance(before: Array, after: Array, terms: int, spare_rows: int) -> bool:
    """Whether new terms lower Akaike's criterion, in Mallows' form, by more than the margin."""
    if not terms or spare_rows < max(terms, _LEAST_SPARE_ROWS):
        return False
    outputs, left = before.shape[1], (after**2).sum()
    noise = max(left / (spare_rows * outputs), 1e-12)  # Rounding error is no evidence.
    explained = (before**2).sum() - left
    return bool(explained / noise > 2 * terms * outputs + _AIC_MARGIN)


def _standardized(cells: Array) -> Array:
    known = cells[~np.isnan(cells)]
    if not len(known) or not np.ptp(known):
        return np.zeros(len(cells))
    return np.asarray(np.nan_to_num(cells - known.mean()) / (known.std() or 1))


def _means(values: Array, codes: Array) -> Array:
    """(codes, outputs): the mean of each code's rows."""
    sums = np.column_stack([np.bincount(codes, output) for output in values.T])
    return np.asarray(sums / np.maximum(np.bincount(codes), 1)[:, None])


def _less_means(values: Array, codes: Array) -> Array:
    return np.asarray(values - _means(values, codes)[codes])


def _less_line(values: Array, terms: Array) -> Array:
    weights = np.linalg.lstsq(terms.T @ terms, terms.T @ values, rcond=1e-10)[0]
    return np.asarray(values - terms @ weights)
