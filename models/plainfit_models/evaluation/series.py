"""Recognising time series by their shape, and the baseline that a forecast has to beat."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from plainfit_models.core.schema import Column
from plainfit_models.core.splits import Splits
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation.time_columns import Time, days, find_times

FEWEST_MOMENTS = 12
_MOST_KEYS, _MOST_KEY_CANDIDATES = 4, 12
_MOST_REPEATS = 0.03
_SAMPLE_ROWS, _MOST_SAMPLED_CELLS = 500, 5_000_000


class Series(NamedTuple):
    """One row for each moment of the `time` and each combination of the `keys`, such as a shop.

    `step` is the usual number of days from one moment to the next.
    """

    time: Time
    keys: tuple[str, ...]
    step: float

    @property
    def season(self) -> str:
        """What the baseline repeats."""
        if self.step < 1:
            return "the same hour of the week before"
        return "the same weekday before" if self.step < 7 else "the same season before"

    @property
    def season_steps(self) -> int:
        """The steps in a week, or for weekly and longer steps in a year."""
        return max(round((7 if self.step < 7 else 365.25) / self.step), 1)

    def codes(self, table: Table) -> Array:
        """The number of each row's series."""
        return key_codes(table, self.keys)


def find_series(table: Table, fewest: int = FEWEST_MOMENTS) -> Series | None:
    """Rows at regular moments, where the usual series has at least the `fewest` of them.

    Series may have gaps, start late or stop, and a few rows may repeat a moment.
    """
    for time in find_times(table):
        moments = days(table, time)
        if (dated := ~np.isnan(moments)).mean() < 0.9:
            continue
        rows, moments = (table, moments) if dated.all() else (table.take(dated), moments[dated])
        if len(np.unique(moments)) < fewest or (step := regular_step(moments)) is None:
            continue
        keys = series_keys(rows, moments)
        if keys is not None and np.median(np.bincount(key_codes(rows, keys))) >= fewest:
            return Series(time, keys, step)
    return None


def regular_step(moments: Array) -> float | None:
    """The days between one moment and the next, if most such gaps are alike."""
    gaps = np.diff(np.unique(moments))
    if not len(gaps):
        return None
    # Months, quarters and years differ a little in length.
    usual = np.abs(gaps / np.quantile(gaps, 0.5, method="lower") - 1) < 0.11
    return float(gaps[usual].mean()) if usual.mean() >= 0.55 else None


def series_keys(table: Table, moments: Array) -> tuple[str, ...] | None:
    """The fewest columns that tell apart the rows of a moment, or None if no columns do.

    Categories are tried before whole numbers, since a price can tell products apart too.
    """
    moment_of_row = _codes(moments)
    if _repeats(np.zeros(len(table), np.int64), moment_of_row) <= _allowed_repeats(len(table)):
        return ()
    rows = _latest_rows(moment_of_row)
    sample, sample_moments = table.take(rows), moment_of_row[rows]
    codes = {
        c.name: _codes(sample[c.name]) for c in table.schema.features if _may_be_key(sample, c)
    }
    words = [column.name for column in table.schema.categories if column.name in codes]
    for names in dict.fromkeys((tuple(words), (*words, *(n for n in codes if n not in words)))):
        for size in range(1, _MOST_KEYS + 1):
            choices = combinations(names[:_MOST_KEY_CANDIDATES], size)
            affordable = islice(choices, max(_MOST_SAMPLED_CELLS // len(rows), 20))
            fitting = _series_counts(affordable, codes, sample_moments)
            _, keys = min(fitting, key=lambda each: each[0], default=(0, ()))
            if keys and _tells_rows_apart(key_codes(table, keys), moment_of_row):
                return keys
    return None


def key_codes(table: Table, keys: Sequence[str]) -> Array:
    """A number for each row, from 0, which rows share if they agree in all these columns."""
    return _joined([_codes(table[key]) for key in keys], len(table))


def _codes(cells: Array) -> Array:
    return np.unique(cells, return_inverse=True)[1]


def _joined(columns: Sequence[Array], rows: int) -> Array:
    codes = np.zeros(rows, dtype=np.int64)
    for column in columns:
        codes = _codes(codes * (column.max() + 1) + column)
    return codes


def _latest_rows(moment_of_row: Array) -> Array:
    """All the rows of the last few moments, on which keys can be tried quickly."""
    rows_since = np.bincount(moment_of_row)[::-1].cumsum()
    count = max(int(rows_since.searchsorted(_SAMPLE_ROWS)) + 1, 3)
    return np.flatnonzero(moment_of_row > moment_of_row.max() - count)


def _may_be_key(table: Table, column: Column) -> bool:
    cells = table[column.name]
    is_whole = column.type == "numeric" and bool((cells % 1 == 0).all())
    is_discrete = is_whole or column.type in ("categorical", "text")
    return is_discrete and 1 < len(np.unique(cells)) < len(table)


def _series_counts(
    choices: Iterator[tuple[str, ...]], codes: dict[str, Array], moment_of_row: Array
) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Each choice of keys that leaves few repeats, with the number of series that it makes."""
    allowed = 2 * _allowed_repeats(len(moment_of_row))
    sizes = {name: int(cells.max()) + 1 for name, cells in codes.items()}
    for keys in choices:
        series = np.zeros(len(moment_of_row), dtype=np.int64)
        for key in keys:
            series = series * sizes[key] + codes[key]
        if _repeats(series, moment_of_row) <= allowed:
            yield _distinct(series), keys


def _distinct(codes: Array) -> int:
    ordered = np.sort(codes)
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))


def _allowed_repeats(rows: int) -> float:
    return 1 + _MOST_REPEATS * rows


def _repeats(series: Array, moment_of_row: Array) -> int:
    return len(series) - _distinct(series * (moment_of_row.max() + 1) + moment_of_row)


def _tells_rows_apart(series: Array, moment_of_row: Array) -> bool:
    """Whether a series seldom has two rows at one moment, and far more seldom than by chance.

    Sparse series need more evidence, since any category is free of repeats now and then.
    """
    sizes, shares = np.bincount(series), np.bincount(moment_of_row) / len(series)
    load = sizes * (shares @ shares)
    by_chance = float((sizes - 1) @ (1 + np.expm1(-load) / load))
    repeats = _repeats(series, moment_of_row)
    is_full = load.mean() >= 0.5
    most_repeats = min(_allowed_repeats(len(series)), by_chance / 5 - (1 if is_full else 4))
    return bool(repeats <= most_repeats)


def seasonal_naive(series: Series, table: Table, splits: Splits) -> Array:
    """For each tested row, the last target that its split trained on at that point of the season.

    Failing that, it is the last of the same series, or else the last of all. Other rows get NaN.
    The table's order is in days. Like the model, this knows only the keys that are features.
    """
    assert table.order is not None
    forecasts = np.full(len(table), np.nan)
    steps = np.round((table.order - table.order.min()) / series.step)
    codes = key_codes(table, [key for key in series.keys if key in table.columns])
    phases = codes * series.season_steps + steps % series.season_steps
    for train, test in splits:
        latest_first = train[np.argsort(-steps[train], kind="stable")]
        forecasts[test] = table.y[latest_first[0]]
        for kinds in (codes, phases):
            known, firsts = np.unique(kinds[latest_first], return_index=True)
            indices = np.minimum(known.searchsorted(kinds[test]), len(known) - 1)
            found = known[indices] == kinds[test]
            forecasts[test[found]] = table.y[latest_first[firsts[indices[found]]]]
    return forecasts
