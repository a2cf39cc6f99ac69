"""What a series had shown by an origin, as the columns of a regression. Nothing later is read."""

from typing import NamedTuple

import numpy as np

from plainfit_models.core.table import Array
from plainfit_models.forecasting.calendar import Calendar
from plainfit_models.forecasting.features import Features
from plainfit_models.forecasting.panel import Panel, Query

_RECENT_LAGS, _SPANS, _CYCLES_READ = 4, 4, 6
_LEAST_SPAN, _LEAST_SCALE_WINDOW = 3, 24
_WEEKS_A_YEAR = 52


class Lags(NamedTuple):
    """A plain forecast for each row, its `base`. The `features` are in units of its `scale`."""

    base: Array
    scale: Array
    features: Features


class _Past:
    """Each row's series up to its origin, as positions in the panel. Arrays are (rows, any)."""

    def __init__(self, panel: Panel, series: Array, origins: Array) -> None:
        self.panel, self.values = panel, panel.filled
        self.first = panel.offsets[series][:, None]
        self.last = panel.positions(series, origins)[:, None]
        self.length = self.last - self.first + 1
        self.is_positive = panel.first_negatives[series][:, None] > self.last

    def means(self, totals: Array, ends: Array, length: int) -> Array:
        """The mean of the `length` periods up to each of `ends`, or of as many as there are."""
        ends = np.minimum(np.maximum(ends, self.first), self.last)
        starts = np.maximum(ends - length + 1, self.first)
        before = totals[starts - 1] * (starts > self.first)
        return np.asarray((totals[ends] - before) / (ends - starts + 1))

    def in_phase(self, steps: Array | int, cycle: int, count: int) -> tuple[Array, Array]:
        """The latest `count` periods that are whole cycles before a step, and which exist."""
        found = self.last + steps + cycle * (-steps // cycle) - cycle * np.arange(count)
        return np.maximum(found, self.first), found >= self.first

    def effects(self, positions: Array, cycle: int) -> Array:
        """How far each value was from the mean of the cycle round it.

        Where a series is never negative, that is taken to grow and shrink with its level.
        """
        totals = self.panel.totals
        ends = np.maximum(positions + cycle // 2, self.first + cycle - 1)
        then, now = self.means(totals, ends, cycle), self.means(totals, self.last, cycle)
        is_relative = self.is_positive & (then > 0)
        growth = np.where(is_relative, np.minimum(now / np.where(is_relative, then, 1), 3), 1)
        return np.asarray((self.values[positions] - then) * growth)

    def mean_effect(self, steps: Array | int, cycle: int, count: int) -> tuple[Array, Array]:
        """The mean effect at a step's phase in the latest cycles, and how many there were."""
        positions, exists = self.in_phase(steps, cycle, count)
        counts = exists.sum(axis=1, keepdims=True)
        sums = (self.effects(positions, cycle) * exists).sum(axis=1, keepdims=True)
        return sums / np.maximum(counts, 1), counts


def lags_of(panel: Panel, query: Query, origins: Array) -> Lags:
    """The base is the recent level plus the seasonal effect, as far as that can be trusted."""
    calendar, past = panel.layout.calendar, _Past(panel, query.series, origins)
    steps, span = (query.periods - origins)[:, None], max(calendar.season, _LEAST_SPAN)
    spans = past.means(panel.totals, past.last - span * np.arange(_SPANS), span)
    level, sizes = spans[:, :1], panel.change_totals.sizes
    change = past.means(sizes, past.last, max(2 * calendar.season, _LEAST_SCALE_WINDOW))
    scale = np.where(change > 0, change, sizes[past.last] / past.length)
    recent = past.values[np.maximum(past.last - np.arange(_RECENT_LAGS), past.first)] - level
    amounts = {f"mean {k} spans before": spans[:, [k]] - level for k in range(1, _SPANS)}
    amounts["mean of all"] = panel.totals[past.last] / past.length - level
    first_level = past.means(panel.totals, past.first + span - 1, span)
    amounts["drift"] = (level - first_level) / np.maximum(past.length - span, 1)
    base, unit = level, np.where(scale > 0, scale, 1)
    plain = {"noise": unit / (np.abs(level) + unit)}
    if (cycle := calendar.cycle) > 1:
        strength = plain["seasonal strength"] = _seasonal_strength(past)
        effect, count = past.mean_effect(steps, cycle, _CYCLES_READ)
        trusted = _trust(strength, count) * effect
        latest = past.mean_effect(steps, cycle, 2)[0]
        amounts |= {"seasonal effect": trusted, "doubtful seasonal effect": effect - trusted}
        amounts["recent seasonal effect"] = (latest - effect) * strength
        base = level + trusted
        for k in range(_RECENT_LAGS):
            earlier, count = past.mean_effect(-k - cycle, cycle, _CYCLES_READ - 2)
            recent[:, [k]] -= _trust(strength, count) * earlier
        half = past.means(panel.totals, past.last - cycle * np.arange(2), max(cycle // 2, 1))
        amounts["rise of half a cycle"] = half[:, :1] - half[:, 1:]
        amounts["half a cycle"] = (half[:, :1] - level) * (1 - strength)
    for other in _other_cycles(calendar):
        effect = past.mean_effect(steps, other, _CYCLES_READ)[0]
        amounts[f"effect of {other} periods"] = effect - (base - level)
    amounts |= {f"lag {k + 1}": recent[:, [k]] for k in range(_RECENT_LAGS)}
    amounts["mean of the lags"] = recent.mean(axis=1, keepdims=True)
    columns = {name: cells / unit for name, cells in amounts.items()} | plain
    columns |= _known(past, query, steps, span)
    return Lags(base[:, 0], scale[:, 0], {name: cells[:, 0] for name, cells in columns.items()})


def _seasonal_strength(past: _Past) -> Array:
    _, products, squares = (each[past.last] for each in past.panel.change_totals)
    return np.asarray(np.maximum(products, 0) / np.where(squares > 0, squares, 1))


def _trust(strength: Array, count: Array) -> Array:
    """The best weight for a mean of `count` effects, any two of which correlate by `strength`."""
    return np.asarray(count * strength / (1 + np.maximum(count - 1, 0) * strength))


def _other_cycles(calendar: Calendar) -> list[int]:
    """Beside its week, an hourly series may repeat a day, and a daily one a year."""
    if calendar.season < calendar.cycle:
        return [calendar.season]
    return [_WEEKS_A_YEAR * calendar.cycle] if calendar.step_days == 1 else []


def _known(past: _Past, query: Query, steps: Array, span: int) -> Features:
    """Each known number against its past, since the lags already hold what that past did."""
    panel, found = past.panel, Features()
    positions, exists = past.in_phase(steps, panel.layout.calendar.cycle, _CYCLES_READ)
    for name in (column.name for column in panel.layout.known if column.is_number):
        cells, earlier = query.known[name][:, None], panel.known[name]
        lately = past.means(panel.known_totals[name], past.last, span)
        in_phase = np.where(exists, earlier[positions], lately).mean(axis=1, keepdims=True)
        references = {"recent mean": lately, "seasonal mean": in_phase, "lag": earlier[past.last]}
        for title, reference in references.items():
            found[f"{name}: over its {title}"] = panel.layout.change(name, cells, reference)
    return found
