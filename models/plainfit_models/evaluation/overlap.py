"""Recognising rows by their values, to tell whether tested rows were also trained on."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from plainfit_models.core.table import Array, Table

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_TELLING_RUN = 20


def fingerprints(table: Table) -> Array:
    """A hash of each row's features, and of its target if the table has one."""
    prints = np.zeros(len(table), dtype=np.uint64)
    for cells in (*table.columns.values(), *([] if table.target is None else [table.target])):
        if cells.dtype == object:
            cells = np.array([hash(text) for text in cells], dtype=np.int64)
        bits = np.nan_to_num(cells.astype(np.float64) + 0.0, nan=-1e300).view(np.uint64)
        prints = (prints ^ bits ^ (bits >> np.uint64(32))) * _GOLDEN_RATIO
        prints ^= prints >> np.uint64(29)
    return prints


def matches_by_chance(known: Array, count: int) -> tuple[float, float]:
    """How many of `count` fresh rows would equal a known one, and that number's deviation.

    Rows of a few categories repeat by nature. By Good and Turing's estimate, a fresh row equals a
    known one as often as a known one has a twin.
    """
    _, counts = np.unique(known, return_counts=True)
    chance = (counts[counts > 1].sum() + 1) / (len(known) + 2)  # Never 0, as Laplace has it.
    # The estimate has an error of its own, beside the fresh rows' noise.
    variance = count * chance * (1 - chance) * (1 + 2 * count / len(known))
    return count * chance, variance**0.5


def rows_trained_on(trained: Table, test: Table) -> Array:
    """The indices of the test rows that equal a training row, unless chance would explain them.

    Among rows that repeat by nature, copies show as a long run of matches.
    """
    known, tested = fingerprints(trained.select(test.columns)), fingerprints(test)
    shared = np.flatnonzero(np.isin(tested, known))
    expected, deviation = matches_by_chance(known, len(tested))
    if len(shared) > expected + 3 * deviation:
        return shared
    length = min(_TELLING_RUN, len(known), len(tested))
    return shared if np.isin(_runs(tested, length), _runs(known, length)).any() else shared[:0]


def _runs(prints: Array, length: int) -> Array:
    """A fingerprint for each run of so many rows, which depends on their order."""
    multipliers = np.cumprod(np.full(length, _GOLDEN_RATIO))
    return np.asarray(sliding_window_view(prints, length) @ multipliers)
