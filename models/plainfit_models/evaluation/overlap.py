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

    A sequence counts as one row. Among rows that repeat by nature, copies show as a long run of
    matches. A sample of the training rows matches few test rows, but many of its own are matched.
    """
    known, tested = _of_examples(trained.select(test.columns)), _of_examples(test)
    length = min(_TELLING_RUN, len(known), len(tested))
    are_copies = (
        _match_beyond_chance(known, tested)
        or (len(known) < len(tested) and _match_beyond_chance(tested, known))
        or np.isin(_runs(tested, length), _runs(known, length)).any()
    )
    return np.flatnonzero(np.isin(tested, known)[test.examples()] & are_copies)


def _of_examples(table: Table) -> Array:
    """A fingerprint for each row, or else for each sequence."""
    if table.offsets is None:
        return fingerprints(table)
    positions = np.arange(len(table)) - table.offsets[table.examples()]
    terms = fingerprints(table) * _multipliers(positions.max() + 1)[positions]
    return np.add.reduceat(terms, table.offsets[:-1])


def _match_beyond_chance(known: Array, others: Array) -> bool:
    expected, deviation = matches_by_chance(known, len(others))
    return bool(np.isin(others, known).sum() > expected + 3 * deviation)


def _runs(prints: Array, length: int) -> Array:
    """A fingerprint for each run of so many rows, which depends on their order."""
    return np.asarray(sliding_window_view(prints, length) @ _multipliers(length))


def _multipliers(count: int) -> Array:
    return np.cumprod(np.full(count, _GOLDEN_RATIO))
