"""Many series of different lengths, held end to end in one array."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks, are_dates
from plainfit_models.core.schema import Schema, Value, to_text
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table, are_cells
from plainfit_models.forecasting.layout import Layout

Key = tuple[Value | None, ...]

_LEAST_SHARE_OF_ZEROS = 1 - 1 / 1.32
"""Demand is intermittent if it comes less often than every 1.32 periods (Syntetos and Boylan)."""
_LEAST_RECENT, _RECENT_SEASONS = 24, 3
_LEAST_USUAL = 7


class Query(NamedTuple):
    """What is to be forecast: a series and a period for each row, and the known columns there."""

    series: Array
    periods: Array
    known: dict[str, Array]

    def take(self, rows: Array | slice) -> "Query":
        known = {name: cells[rows] for name, cells in self.known.items()}
        return Query(self.series[rows], self.periods[rows], known)


class ChangeTotals(NamedTuple):
    """Running totals within each series.

    `sizes` are of the changes from a season before, or in the first season from a period before.
    The ratio of `products` to `squares` is the correlation of changes that are a cycle apart.
    """

    sizes: Array
    products: Array
    squares: Array


@dataclass(frozen=True, eq=False)
class Panel(Stored, kind="panel"):
    """Series i is `values[offsets[i]:offsets[i + 1]]`, one for each period from `starts[i]` on.

    An unknown value is NaN, but no series starts or ends with one. `known` has each known column
    beside the values, and `attributes` has one cell a series. Both hold a category as its code.
    """

    layout: Layout
    keys: list[Key]
    starts: Array
    offsets: Array
    values: Array
    known: dict[str, Array]
    attributes: dict[str, Array]

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    @cached_property
    def ends(self) -> Array:
        """The last period of each series."""
        return np.asarray(self.starts + self.lengths - 1)

    @cached_property
    def index_of_key(self) -> dict[Key, int]:
        return {key: index for index, key in enumerate(self.keys)}

    @cached_property
    def last_period(self) -> int:
        return int(self.ends.max())

    @cached_property
    def has_stopped(self) -> Array:
        """Whether each series ended more than a horizon before the last period."""
        return np.asarray(self.ends < self.last_period - self.layout.horizon)

    @cached_property
    def origins(self) -> Array:
        """The period that each series is forecast from: the last, or its own if it has stopped."""
        return np.where(self.has_stopped, self.ends, self.last_period)

    @property
    def value_counts(self) -> Array:
        """How many of each series' values surely came from rows, and not from an absent period."""
        is_held = ~np.isnan(self.values) & ((self.values != 0) | (self.layout.absent != "zero"))
        return np.add.reduceat(is_held, self.offsets[:-1], dtype=np.int64)

    @cached_property
    def key_cells(self) -> dict[str, Array]:
        """Each series' keys as a table holds them."""
        names = [column.name for column in self.layout.keys]
        values = dict(zip(names, zip(*self.keys, strict=True), strict=True))
        return Table.of(Schema(self.layout.keys, "forecast"), values).columns if names else {}

    def series_with(self, values: Mapping[str, Value | None]) -> list[int]:
        """The series that have these values of some keys."""
        names = tuple(column.name for column in self.layout.keys if column.name in values)
        if names not in self._indices:
            self._indices[names] = self._index_by(names)
        return self._indices[names].get(tuple(values[name] for name in names), [])

    @cached_property
    def _indices(self) -> dict[tuple[str, ...], dict[Key, list[int]]]:
        return {}

    def _index_by(self, names: tuple[str, ...]) -> dict[Key, list[int]]:
        parts = [index for index, column in enumerate(self.layout.keys) if column.name in names]
        found = dict[Key, list[int]]()
        for series, key in enumerate(self.keys):
            found.setdefault(tuple(key[part] for part in parts), []).append(series)
        return found

    def key_values(self, series: int) -> dict[str, Value | None]:
        return {c.name: value for c, value in zip(self.layout.keys, self.keys[series], strict=True)}

    def name(self, series: int) -> str:
        parts = ("(none)" if part is None else to_text(part) for part in self.keys[series])
        return ", ".join(parts) or "the series"

    def series(self, index: int) -> Array:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def everything(self) -> Query:
        """The series, the period and the known columns of each of the `values`."""
        series, steps = ragged_ranges(self.lengths)
        return Query(series, self.starts[series] + steps, self.known)

    def positions(self, series: Array, periods: Array) -> Array:
        """Where `values` has these periods, or the nearest that each series has."""
        steps = np.clip(periods - self.starts[series], 0, self.lengths[series] - 1)
        return np.asarray(self.offsets[series] + steps)

    def take(self, series: Array) -> Self:
        return self._slices(series, self.starts[series], self.ends[series])

    def tail(self, count: int) -> Self:
        """The last `count` periods of each series, less any unknown ones at their start."""
        if self.lengths.max() <= count:
            return self
        every = np.arange(len(self))
        firsts = self.positions(every, self.ends - count + 1)
        firsts = self._observed[self._observed.searchsorted(firsts)]
        return self._slices(every, self.starts + firsts - self.offsets[:-1], self.ends)

    def until(self, period: int) -> tuple[Self, Array]:
        """What was known at the end of a period, and the indices of the series that had begun."""
        begun = np.flatnonzero(self.starts <= period)
        lasts = self.positions(begun, np.full(len(begun), period))
        lasts = self._observed[self._observed.searchsorted(lasts, side="right") - 1]
        starts = self.starts[begun]
        return self._slices(begun, starts, starts + lasts - self.offsets[begun]), begun

    @cached_property
    def _observed(self) -> Array:
        return np.flatnonzero(~np.isnan(self.values))

    def _slices(self, series: Array, firsts: Array, lasts: Array) -> Self:
        lengths = lasts - firsts + 1
        owner, steps = ragged_ranges(lengths)
        cells = self.positions(series, firsts)[owner] + steps
        return replace(
            self,
            keys=[self.keys[index] for index in series.tolist()],
            starts=firsts,
            offsets=np.append(0, lengths.cumsum()),
            values=self.values[cells],
            known={name: column[cells] for name, column in self.known.items()},
            attributes={name: column[series] for name, column in self.attributes.items()},
        )

    @cached_property
    def filled(self) -> Array:
        """The values, with each unknown one taken from a season before, or else a period before."""
        if not np.isnan(self.values).any():
            return self.values
        from plainfit_models.forecasting.panel_kernels import fill_gaps

        return fill_gaps(self.values, self.offsets, self.layout.calendar.season)

    def _running_totals(self, cells: Array) -> Array:
        return np.concatenate([each.cumsum() for each in np.split(cells, self.offsets[1:-1])])

    @cached_property
    def totals(self) -> Array:
        """The running total of each series' filled values, which gives any window's mean."""
        return self._running_totals(self.filled)

    def window_means(self, series: Array, firsts: Array, length: int) -> Array:
        """The mean of `length` periods from each of `firsts` on, or the nearest such run."""
        lengths = np.minimum(self.lengths[series], length)
        starts = self.positions(series, np.minimum(firsts, self.ends[series] - lengths + 1))
        totals = self.totals[starts + lengths - 1] - self.totals[starts] + self.filled[starts]
        return np.asarray(totals / lengths)

    def _lagged(self, cells: Array, lag: int) -> Array:
        """Each cell's series' cell `lag` periods before, or NaN if it had not begun."""
        lagged = np.full(len(cells), np.nan)
        lagged[lag:] = cells[:-lag]
        lagged[ragged_ranges(self.lengths)[1] < lag] = np.nan
        return lagged

    @cached_property
    def change_totals(self) -> ChangeTotals:
        values, calendar = self.filled, self.layout.calendar
        changes = values - self._lagged(values, 1)
        seasonal = values - self._lagged(values, calendar.season)
        earlier = self._lagged(changes, calendar.cycle)
        sizes = np.abs(np.where(np.isnan(seasonal), changes, seasonal))
        sums = sizes, changes * earlier, (changes**2 + earlier**2) / 2
        return ChangeTotals(*(self._running_totals(np.nan_to_num(each)) for each in sums))

    @cached_property
    def known_totals(self) -> dict[str, Array]:
        """The running totals of each known column."""
        return {name: self._running_totals(cells) for name, cells in self.known.items()}

    @cached_property
    def first_negatives(self) -> Array:
        """The position of each series' first value below zero, or one past all the values."""
        positions = np.where(self.values < 0, np.arange(len(self.values)), len(self.values))
        return np.minimum.reduceat(positions, self.offsets[:-1])

    @cached_property
    def floors(self) -> Array:
        """The least that each series may be forecast: zero, unless it has been below zero."""
        return np.where(self.first_negatives < len(self.values), -np.inf, 0.0)

    @cached_property
    def _recent(self) -> Self:
        return self.tail(max(_LEAST_RECENT, _RECENT_SEASONS * self.layout.calendar.season))

    @cached_property
    def is_sparse(self) -> Array:
        """Whether each series has lately been zero so often that its demand is intermittent."""
        recent = self._recent
        zeros = recent.means(np.where(np.isnan(recent.values), np.nan, recent.values == 0))
        return np.asarray(zeros > _LEAST_SHARE_OF_ZEROS)

    def means(self, cells: Array) -> Array:
        """Each series' mean of cells that lie beside the values. NaN where all of them are."""
        is_known = ~np.isnan(cells)
        sums = np.add.reduceat(np.where(is_known, cells, 0), self.offsets[:-1])
        counts = np.add.reduceat(is_known, self.offsets[:-1], dtype=np.int64)
        return np.asarray(sums / np.where(counts > 0, counts, np.nan))

    def _changes(self, lag: int) -> Array:
        """The size of each value's change from `lag` periods before, or NaN if that is unknown."""
        return np.asarray(np.abs(self.values - self._lagged(self.values, lag)))

    def naive_errors(self, power: int) -> Array:
        """Each series' mean |error|^power of the seasonal naive, which MASE and RMSSE divide by.

        A series that is too short for it has the naive's.
        """
        seasonal, plain = (
            self.means(self._changes(lag) ** power) for lag in (self.layout.calendar.season, 1)
        )
        return np.where(np.isnan(seasonal), plain, seasonal)

    @cached_property
    def spreads(self) -> Array:
        """The scale of each series' errors: its mean recent change, by period or by season.

        One that has not changed lately has its change over all time, or else a tenth of its size.
        """
        recent, season = self._recent, self.layout.calendar.season
        spreads = recent.means(recent._changes(1))
        by_season = recent.means(recent._changes(season))
        is_seasonal = (recent.lengths >= 2 * season) & (by_season > 0)
        spreads = np.where(is_seasonal, np.fmin(spreads, by_season), spreads)
        for fallback in (self.means(self._changes(1)), self.means(np.abs(self.values)) / 10):
            spreads = np.where(spreads > 0, spreads, fallback)
        return spreads

    @cached_property
    def known_means(self) -> dict[str, Array]:
        return {name: self.means(cells) for name, cells in self.known.items()}

    @cached_property
    def usual_known(self) -> dict[str, Array]:
        """Each series' median of each known column lately, to stand in where none is given."""
        window = np.arange(max(self.layout.calendar.cycle, _LEAST_USUAL))
        lately = self.positions(np.arange(len(self))[:, None], self.ends[:, None] - window)
        return {
            name: np.sort(cells[lately], axis=1)[:, len(window) // 2]
            for name, cells in self.known.items()
        }

    def check_fields(self, checks: FieldChecks) -> None:
        """Kernels walk the values by the offsets."""
        super().check_fields(checks)
        layout, values = self.layout, checks.of_type("values", np.float64, ANY_LENGTH)
        offsets = checks.indices("offsets", len(values) + 1, len(self) + 1, dtype=np.int64)
        rises = len(self) and (np.diff(offsets) > 0).all()
        checks.require(rises and offsets[0] == 0 and offsets[-1] == len(values), "offsets")
        edges = values[np.append(offsets[:-1], offsets[1:] - 1)]
        checks.require(np.isfinite(edges).all() and not np.isinf(values).any(), "values")
        starts = checks.of_type("starts", np.int64, len(self))
        checks.require(are_dates(layout.calendar.dates(np.append(starts, self.ends))), "starts")
        checks.require(all(len(key) == len(layout.keys) for key in self.keys), "keys")
        for column in layout.known:
            checks.require(are_cells(self.known[column.name], column, len(values)), "known")
        for column in layout.attributes:
            checks.require(are_cells(self.attributes[column.name], column, len(self)), "attributes")


def ragged_ranges(lengths: Array) -> tuple[Array, Array]:
    """`range(length)` for each length, end to end, and the index of the length that each is of.

    >>> [each.tolist() for each in ragged_ranges(np.array([2, 3]))]
    [[0, 0, 1, 1, 1], [0, 1, 0, 1, 2]]
    """
    owner = np.repeat(np.arange(len(lengths)), lengths)
    return owner, np.arange(len(owner)) - (lengths.cumsum() - lengths)[owner]
