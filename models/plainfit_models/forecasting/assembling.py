"""From a table's rows to a panel: one value for each series and period."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plainfit_models.core.errors import DataWarning, Refusal, about_rows
from plainfit_models.core.schema import Column
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation.series import key_codes
from plainfit_models.forecasting.layout import Layout
from plainfit_models.forecasting.panel import Key, Panel
from plainfit_models.forecasting.time_axis import TimeAxis

MOST_VALUES = 20_000_000
_MOST_COPIES = 0.03
"""Up to this share of rows may be copies of others. More of them are orders that look alike."""
_MOST_REPEATED_HOURS = 0.001


@dataclass(frozen=True)
class PeriodRows:
    """At most one row for a series and a period, in order of both. A value may be unknown.

    `keys` and `attributes` have one cell a series.
    """

    keys: list[Key]
    attributes: dict[str, Array]
    series: Array
    periods: Array
    values: Array
    known: dict[str, Array]

    def take(self, rows: Array) -> Self:
        known = {name: cells[rows] for name, cells in self.known.items()}
        series, periods, values = self.series[rows], self.periods[rows], self.values[rows]
        return replace(self, series=series, periods=periods, values=values, known=known)

    def starts_period(self) -> Array:
        """Whether each row is the first of its series and period."""
        return np.append(True, (np.diff(self.series) != 0) | (np.diff(self.periods) != 0))

    def count_absent(self) -> int:
        """The periods that have no row, between a series' first and last."""
        return int((np.diff(self.periods) - 1)[np.diff(self.series) == 0].sum())


def dated_rows(table: Table, time: TimeAxis, warnings: list[DataWarning]) -> Table:
    is_undated = np.isnan(time.days(table))
    name = time.names[0]
    return _without(table, is_undated, f'have no "{name}"', warnings, code="missing_time")


def _without(table: Table, bad: Array, why: str, warnings: list[DataWarning], code: str) -> Table:
    if not (count := int(bad.sum())):
        return table
    detail = f"{count:,} of the rows {why}, and were left out."
    warnings.append(about_rows({"code": code, "detail": detail}, table.rows[bad]))
    return table.take(~bad)


def keys_of(table: Table, layout: Layout) -> tuple[list[Key], Array, Array]:
    """The table's distinct keys, the first row of each, and each row's index among them."""
    columns = {column.name: column for column in table.schema.features}
    names = [key.name for key in layout.keys]
    series = key_codes(table, names) if len(table) > 1 else np.zeros(1, dtype=np.int64)
    firsts = np.unique(series, return_index=True)[1]
    shown = [[columns[name].show(cell) for cell in table[name][firsts].tolist()] for name in names]
    return list(zip(*shown, strict=True)) or [()], firsts, series


def period_rows(table: Table, layout: Layout, warnings: list[DataWarning]) -> PeriodRows:
    """For dated rows. Those that share a period are combined, or else refused.

    A row with no target, such as a plan, is no repeat, and gives way to one that has a target.
    """
    table = _in_whole_periods(table, layout, warnings)
    keys, firsts, series = keys_of(table, layout)
    attributes = {c.name: _attribute(table, c, firsts) for c in layout.attributes}
    periods = layout.calendar.periods(layout.time.days(table))
    order = np.lexsort((np.isnan(table.y), periods, series))
    known = {column.name: table[column.name] for column in layout.known}
    rows = PeriodRows(keys, attributes, series, periods, table.y, known).take(order)
    rows = rows.take(rows.starts_period() | ~np.isnan(rows.values))
    if (is_first := rows.starts_period()).all():
        return rows
    if not layout.combine:
        has_target = ~np.isnan(rows.values)
        warnings.append(_about_copies(rows.take(has_target), is_first[has_target], layout))
    return _combined(rows, np.flatnonzero(is_first), layout)


def period_totals(table: Table, layout: Layout) -> Table:
    """The earliest row of each series and whole period, with the total of their targets."""
    table = dated_rows(table.take(~np.isnan(table.y)), layout.time, [])
    table = _in_whole_periods(table, layout, [])
    table = table.take(np.argsort(layout.time.days(table), kind="stable"))
    cells = [keys_of(table, layout)[2], layout.calendar.periods(layout.time.days(table))]
    _, firsts, group = np.unique(cells, axis=1, return_index=True, return_inverse=True)
    totals = np.bincount(group, table.y)[group]
    return replace(table, target=totals).take(firsts[table.rows[firsts].argsort()])


def latest_outcomes(table: Table, names: Sequence[str]) -> Table:
    """Of the rows that agree in these columns, the last that has a target, or else the last."""
    best_first = np.argsort(~np.isnan(table.y), kind="stable")[::-1]
    firsts = np.unique(key_codes(table, names)[best_first], return_index=True)[1]
    return table.take(np.sort(best_first[firsts]))


def _in_whole_periods(table: Table, layout: Layout, warnings: list[DataWarning]) -> Table:
    calendar = layout.calendar
    is_closed = calendar.is_closed(layout.time.days(table))
    table = _without(table, is_closed, "fall between periods", warnings, code="between_periods")
    if layout.combine == "sum" and not np.isnan(table.y).all():
        why = f"are in a first or last {calendar.step_name} that the table covers only in part"
        table = _without(table, _is_partial(table, layout), why, warnings, code="partial_period")
    if np.isnan(table.y).all():
        detail = f"No whole {calendar.step_name} has a row with a time and a target."
        raise Refusal("too_few_rows", detail)
    return table


def _attribute(table: Table, column: Column, firsts: Array) -> Array:
    """It is missing where newer rows lack the column, or have a level that training did not."""
    cells = (table if column.name in table.columns else table.blank(column))[column.name][firsts]
    return np.asarray(cells if column.is_number else np.minimum(cells, len(column.levels)))


def _is_partial(table: Table, layout: Layout) -> Array:
    """A period is cut short if the targets stop further from its edge than their usual gap."""
    days, has_target = layout.time.days(table), ~np.isnan(table.y)
    periods = layout.calendar.periods(days)
    first, last = periods[has_target].min(), periods[has_target].max()
    starts, ends = layout.calendar.bounds(np.array([first, last]))
    dates = np.unique(np.floor(days[has_target]))
    gap = np.quantile(np.append(np.diff(dates), layout.row_gap), 0.95, method="higher")
    starts_late, ends_early = dates[0] - starts[0] > gap, ends[1] - dates[-1] > gap
    return np.asarray((starts_late & (periods == first)) | (ends_early & (periods == last)))


def _about_copies(rows: PeriodRows, is_first: Array, layout: Layout) -> DataWarning:
    """A few rows may be copies, or of the hour that a clock repeats in autumn. More are refused."""
    repeats = np.flatnonzero(~is_first)
    differing = repeats[np.abs(rows.values[repeats] - rows.values[repeats - 1]) > 0]
    example = (differing if len(differing) else repeats)[0]
    where = ", ".join(
        [*map(str, rows.keys[rows.series[example]]), layout.period_name(rows.periods[example])]
    )
    is_clock = layout.calendar.step_days < 1
    allowed = len(rows.keys) + _MOST_REPEATED_HOURS * len(is_first) if is_clock else 0
    if len(differing) > allowed or len(repeats) > 1 + _MOST_COPIES * len(is_first):
        detail = (
            f"{len(repeats):,} of the rows share their {layout.calendar.step_name} with another, "
            f'as at {where[:200]}. To add them up, train with "combine": "sum", and perhaps a '
            '"step" such as "month". If they are different series, name the columns that tell '
            'them apart in "keys".'
        )
        raise Refusal("repeated_periods", detail, "forecast.combine")
    detail = (
        f"{len(repeats):,} of the rows repeat a period, as at {where[:200]}. Their mean counts."
    )
    return {"code": "repeated_rows", "detail": detail, "count": len(repeats)}


def _combined(rows: PeriodRows, firsts: Array, layout: Layout) -> PeriodRows:
    """A known number becomes its mean, and a known category keeps its first value."""

    def combined(cells: Array, is_sum: bool) -> Array:
        counts = np.add.reduceat(~np.isnan(cells), firsts, dtype=np.int64)
        sums = np.add.reduceat(np.nan_to_num(cells), firsts)
        return np.asarray(sums / np.where(counts > 0, 1 if is_sum else counts, np.nan))

    one_each = rows.take(firsts)
    means = {c.name: combined(rows.known[c.name], False) for c in layout.known if c.is_number}
    values = combined(rows.values, layout.combine == "sum")
    return replace(one_each, values=values, known=one_each.known | means)


def panel_of(rows: PeriodRows, layout: Layout, most_values: int = MOST_VALUES) -> Panel:
    """Where an absent period is zero, a series goes on to the last period, unless it ends blank."""
    observed = rows.take(~np.isnan(rows.values))
    kept, firsts = np.unique(observed.series, return_index=True)
    starts = observed.periods[firsts]
    ends = np.maximum.reduceat(observed.periods, firsts)
    if layout.absent == "zero":
        so_far = rows.take(rows.periods <= ends.max())
        last_rows = so_far.series.searchsorted(kept, side="right") - 1
        ends = np.where(np.isnan(so_far.values[last_rows]), ends, ends.max())
    lengths = ends - starts + 1
    if lengths.sum() > most_values:
        detail = (
            f"By {layout.calendar.step_name} from {layout.period_name(starts.min())} to "
            f"{layout.period_name(ends.max())}, the series have {lengths.sum():,} periods, and "
            f'the limit is {most_values:,}. Check those times, or choose a longer "step".'
        )
        raise Refusal("too_large", detail, "forecast.step")
    offsets = np.append(0, lengths.cumsum())
    rows = rows.take(np.isin(rows.series, kept))
    series = kept.searchsorted(rows.series)
    is_inside = (starts[series] <= rows.periods) & (rows.periods <= ends[series])
    cells = (offsets[series] + rows.periods - starts[series])[is_inside]
    values = np.full(offsets[-1], 0.0 if layout.absent == "zero" else np.nan)
    values[cells] = rows.values[is_inside]
    known = {
        c.name: _carried_on(c, rows.known[c.name][is_inside], cells, offsets) for c in layout.known
    }
    attributes = {name: each[kept] for name, each in rows.attributes.items()}
    keys = [rows.keys[index] for index in kept.tolist()]
    return Panel(layout, keys, starts, offsets, values, known, attributes)


def is_given(column: Column, cells: Array) -> Array:
    return np.asarray(~np.isnan(cells) if column.is_number else cells < len(column.levels))


def _carried_on(column: Column, given: Array, cells: Array, offsets: Array) -> Array:
    """A known column for every period. Where it is missing, the value before goes on.

    A gap would otherwise give away that nothing was sold. A series' first value, if it is missing,
    is the column's median.
    """
    has_value = is_given(column, given)
    filled = np.zeros(offsets[-1], dtype=given.dtype)
    filled[offsets[:-1]] = np.sort(given[has_value])[has_value.sum() // 2] if has_value.any() else 0
    filled[cells[has_value]] = given[has_value]
    sources = np.zeros(offsets[-1], dtype=np.int64)
    for indices in (offsets[:-1], cells[has_value]):
        sources[indices] = indices
    return np.asarray(filled[np.maximum.accumulate(sources)])


def with_newer(panel: Panel, newer: PeriodRows, first_sent: int, most_values: int) -> Panel:
    """The series that the newer rows name, after what the panel has of them.

    The newer rows all have values, which win. Periods between the panel's last and the
    `first_sent` are unknown, never zero.
    """
    indices = np.array([panel.index_of_key.get(key, -1) for key in newer.keys])
    if not len(seen := np.flatnonzero(indices >= 0)):
        return panel_of(newer, panel.layout, most_values)
    old = panel.take(indices[seen])
    attributes = {name: cells.copy() for name, cells in newer.attributes.items()}
    for name, cells in old.attributes.items():
        attributes[name][seen] = cells
    earlier = old.everything()
    series = np.append(seen[earlier.series], newer.series)
    periods = np.append(earlier.periods, newer.periods)
    known = {name: np.append(cells, newer.known[name]) for name, cells in old.known.items()}
    values = np.append(old.values, newer.values)
    both = PeriodRows(newer.keys, attributes, series, periods, values, known)
    both = both.take(np.lexsort((periods, series)))
    is_last = np.roll(both.starts_period(), -1)
    joined = panel_of(both.take(is_last), panel.layout, most_values + len(old.values))
    periods = joined.everything().periods
    is_unsent = (panel.last_period < periods) & (periods < first_sent)
    return replace(joined, values=np.where(is_unsent, np.nan, joined.values))
