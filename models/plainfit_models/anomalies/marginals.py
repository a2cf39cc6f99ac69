"""Marginal distributions of single columns: the class that each value falls in, and its rarity.

A rarity is near 1, or below, for a usual value, and grows without bound for a strange one.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.schema import Column
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table
from plainfit_models.preprocessing.calendar import CalendarPart, calendar_part
from plainfit_models.trees.inputs import MOST_LEVELS, TreeInputs

CLASSES = 16
"""The most classes that a column's values are put in, for the other columns to predict."""

_JUDGED_PARTS: dict[CalendarPart, int] = {"weekday": 7, "month": 13, "hour": 24}
_QUANTILES = 200
_NEIGHBOURS = 4
_LEAST_SPREAD = 0.01
_DAYS_IN_YEAR = 365


@dataclass(frozen=True, eq=False)
class Levels(Stored, kind="level_marginal"):
    """The marginal of a category, or of one `part` of a date. Missing is a level like any other.

    `ranks` numbers the levels from the commonest. Rare ones share the last class.
    """

    column: Column
    part: CalendarPart | None
    ranks: Array
    rarities: Array

    @classmethod
    def fit(cls, table: Table, column: Column, part: CalendarPart | None = None) -> Self:
        size = _JUDGED_PARTS[part] if part else len(column.levels)
        counts = np.bincount(_codes(table[column.name], part), table.row_weights, size + 1)
        ranks = np.argsort(np.argsort(-counts, kind="stable"))
        # The count of a typical row's level, so that no level is rare where all of them are.
        typical = np.exp(np.average(np.log(counts + 0.5), weights=counts))
        rarities = typical / (counts + 0.5)
        if part:
            rarities[-1] = 0  # The date's own marginal judges its gaps.
        return cls(column, part, ranks, rarities)

    def as_input(self, name: str) -> Column:
        return Column(name, "categorical", tuple(range(min(len(self.ranks), MOST_LEVELS))))

    def inputs(self, cells: Array) -> Array:
        return np.asarray(np.minimum(self.ranks[_codes(cells, self.part)], MOST_LEVELS - 1))

    def classes(self, cells: Array) -> Array:
        return np.asarray(np.minimum(self.inputs(cells), CLASSES - 1))

    def rarity(self, cells: Array) -> Array:
        return np.asarray(self.rarities[_codes(cells, self.part)])

    def blurred(self, shares: Array) -> Array:
        """Return the shares unsmoothed, since levels have no neighbours to share with."""
        return shares

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        count = len(checks.non_negative("rarities", ANY_LENGTH))
        checks.indices("ranks", count, count)
        checks.require(self.column.type == ("date" if self.part else "categorical"), "column")


def _codes(cells: Array, part: CalendarPart | None) -> Array:
    if part is None:
        return cells
    values = calendar_part(cells, part)
    return np.where(np.isnan(values), _JUDGED_PARTS[part], values).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Numbers(Stored, kind="number_marginal"):
    """The marginal of a number, date or time.

    `edges` cut it into classes of equal counts, and a missing value is in the last class. A value
    is rare if it is far from its nearest `quantiles`, compared with their `spread`. Both are on the
    scale asinh((x − origin) / unit), which is logarithmic beyond the unit, so that a hundredth of a
    usual value is as far away as a hundred times it.
    """

    column: Column
    edges: Array
    origin: float
    unit: float
    quantiles: Array
    spread: float
    gap_rarity: float
    latest: float = np.inf
    horizon: float = 0.0

    @classmethod
    def fit(cls, table: Table, column: Column) -> Self:
        gaps, weights = table.missing(column), table.row_weights
        gap_rarity = float(weights[~gaps].sum() / (weights[gaps].sum() + 0.5))
        known = table[column.name][~gaps]
        if not len(known):
            return cls(column, known, 0.0, 1.0, np.zeros(1), 1.0, gap_rarity)

        def quantiles(count: int) -> Array:
            shares = (np.arange(count) + 0.5) / count
            return np.quantile(known, shares, method="inverted_cdf", weights=weights[~gaps])

        values = quantiles(min(_QUANTILES, len(known)))
        origin, unit = _scale(column, values)
        scaled = np.arcsinh((values - origin) / unit)
        varying = scaled[scaled != 0] if scaled.any() else scaled
        spread = float(np.ptp(np.quantile(varying, [0.05, 0.95])) or np.ptp(scaled))
        centres = np.unique(values)
        if len(centres) >= CLASSES:
            centres = np.unique(quantiles(CLASSES - 1))
        edges = (centres[:-1] + centres[1:]) / 2
        latest, horizon = np.inf, 0.0
        if column.type == "date":
            latest, horizon = float(values[-1]), float(max(np.ptp(values), _DAYS_IN_YEAR))
        spread = max(spread, _LEAST_SPREAD)
        return cls(column, edges, origin, unit, scaled, spread, gap_rarity, latest, horizon)

    def as_input(self, name: str) -> Column:
        return Column(name, "numeric")

    def inputs(self, cells: Array) -> Array:
        return cells

    def classes(self, cells: Array) -> Array:
        return np.where(np.isnan(cells), CLASSES - 1, self.edges.searchsorted(cells))

    def rarity(self, cells: Array) -> Array:
        """Each value's rarity, from its distance to the nearest quantiles.

        New rows have later dates, so a date up to `horizon` past the `latest` counts as the latest.
        """
        cells = np.where(cells > self.latest, np.maximum(cells - self.horizon, self.latest), cells)
        scaled = np.arcsinh((cells - self.origin) / self.unit)
        count = min(_NEIGHBOURS, len(self.quantiles))
        # The nearest quantiles are a run of them: try each run that touches the value.
        firsts = self.quantiles.searchsorted(scaled) - np.arange(count + 1)[:, None]
        firsts = np.minimum(np.maximum(firsts, 0), len(self.quantiles) - count)
        below, above = scaled - self.quantiles[firsts], self.quantiles[firsts + count - 1] - scaled
        reach = np.maximum(below, above).min(axis=0)
        sparseness = reach / self.spread * len(self.quantiles) / count
        return np.where(np.isnan(cells), self.gap_rarity, sparseness**2)

    def blurred(self, shares: Array) -> Array:
        """Smooth (rows, classes) shares, by moving a little of each class to its neighbours."""
        indices = np.arange(len(self.edges) + 1)
        width = len(indices) / CLASSES
        kernel = np.exp(-2 * np.abs(indices[:, None] - indices) / width)
        blur = np.eye(CLASSES)
        blur[: len(indices), : len(indices)] = kernel / kernel.sum(axis=1, keepdims=True)
        return np.asarray(shares @ blur)

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.require(self.column.is_number, "column")
        checks.require(len(checks.numbers("edges", ANY_LENGTH)) < CLASSES, "edges")
        checks.require(len(checks.numbers("quantiles", ANY_LENGTH)), "quantiles")


def _scale(column: Column, values: Array) -> tuple[float, float]:
    """The origin and the unit of a column's asinh scale.

    The origin is 0 only for a quantity of one sign, since only its sizes compare by their ratio.
    """
    is_size = column.type == "numeric" and np.prod(np.sign(np.quantile(values, [0.02, 0.98]))) >= 0
    origin = 0.0 if is_size else float(np.median(values))
    sizes = np.abs(values[values != origin] - origin)
    if not len(sizes):
        return origin, 1.0
    unit = np.quantile(sizes, 0.05) / 10 if is_size else np.quantile(sizes, 0.9)
    return origin, max(float(unit), 1e-100)


Marginal = Levels | Numbers


def fit_marginals(table: Table) -> list[Marginal]:
    """Fit a marginal to each column, and to each part of a date whose cycle the rows cover."""
    features = table.schema.features
    dates = table.select([column.name for column in features if column.type == "date"])
    calendar = TreeInputs.fit(dates, 0)[0].calendar
    marginals = list[Marginal]()
    for column in features:
        marginals.append((Numbers if column.is_number else Levels).fit(table, column))
        parts = [part for part in calendar.get(column.name, ()) if part in _JUDGED_PARTS]
        marginals += [Levels.fit(table, column, part) for part in parts]
    return marginals
