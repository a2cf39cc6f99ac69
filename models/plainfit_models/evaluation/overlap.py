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


def rows_trained_on(trained: Table, test: Table) -> Array:
    """The indices of the test rows that equal a training row, unless chance would explain them.

    Rows of a few categories repeat by nature: a fresh one matches about as often as a training row
    matches another (Good and Turing's estimate). Copies among those show as a long run of matches.
    """
    known, tested = fingerprints(trained.select(test.columns)), fingerprints(test)
    shared = np.flatnonzero(np.isin(tested, known))
    _, counts = np.unique(known, return_counts=True)
    chance = (counts[counts > 1].sum() + 1) / (len(known) + 2)  # Never 0, as Laplace has it.
    # The estimate has an error of its own, beside the test rows' noise.
    variance = chance * (1 - chance) * (1 / len(tested) + 2 / len(known))
    if len(shared) / len(tested) > chance + 3 * variance**0.5:
        return shared
    length = min(_TELLING_RUN, len(known), len(tested))
    return shared if np.isin(_runs(tested, length), _runs(known, length)).any() else shared[:0]


def _runs(prints: Array, length: int) -> Array:
    """A fingerprint for each run of so many rows, which depends on their order."""
    multipliers = np.cumprod(np.full(length, _GOLDEN_RATIO))
    return np.asarray(sliding_window_view(prints, length) @ multipliers)
