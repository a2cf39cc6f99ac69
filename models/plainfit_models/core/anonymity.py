"""Facts about a column that give away no value that only a row or two hold."""

import math

import numpy as np

from plainfit_models.core.schema import Column
from plainfit_models.core.table import Array, Table

FEWEST_HOLDERS = 3


def common_levels(column: Column, table: Table) -> Array:
    """For each level of a category, whether enough rows hold it for it to be shown."""
    counts = np.bincount(table[column.name], minlength=len(column.levels))
    return np.asarray(counts[: len(column.levels)] >= FEWEST_HOLDERS)


def rounded_range(least: float, most: float) -> tuple[float, float]:
    """Round numbers that enclose a column's extremes.

    >>> rounded_range(20_113, 251_877), rounded_range(18, 93)
    ((0.0, 300000.0), (10.0, 100.0))
    """
    if least >= most:
        return least, most
    digits = _digits_to_show((most - least) / 2)
    step = 10.0**-digits
    low, high = math.floor(least / step) * step, math.ceil(most / step) * step
    return round(low, digits), round(high, digits)


def rounded_median(numbers: Array) -> float | None:
    """The median, rounded to a fraction of the spread unless enough rows hold it exactly.

    >>> rounded_median(np.array([51.5012, 51.5189, 51.5234, 51.5301, 51.5477]))
    51.523
    """
    if len(numbers) < FEWEST_HOLDERS:
        return None
    lower, middle, upper = np.quantile(numbers, (0.25, 0.5, 0.75)).tolist()
    if lower == upper or np.count_nonzero(numbers == middle) >= FEWEST_HOLDERS:
        return float(middle)
    digits = _digits_to_show((upper - lower) / 2)
    return float(round(middle, min(digits, 0) if (numbers == numbers.round()).all() else digits))


def _digits_to_show(amount: float) -> int:
    """How many decimals it takes to show the first digit of `amount`: -2 for hundreds."""
    return -math.floor(math.log10(max(amount, 1e-300)))
