"""Whether rows hold the sums or means of other rows, and how unlikely that is by chance.

Evidence is counted in powers of ten: 3 means that an ordinary row would agree once in a thousand.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from plainfit_models.core.table import Array

_DECIMAL_PLACES = range(10)
_REFERENCE_ROWS = 5000
_TELLING = 1.3
"""The evidence at which one column's agreement starts to mean something: once in twenty."""
_BEYOND_DOUBT = 6


class Groups(NamedTuple):
    """For each candidate row and column, sums over its group.

    They are of the numbers, of 1 for each number, of 1 for each that is not 0, and of their squared
    distances from the column's centre.
    """

    sums: Array
    counts: Array
    nonzero: Array
    squares: Array


class Agreement(NamedTuple):
    """How well each candidate row matches its group. `columns` counts those that prove it."""

    agrees: Array
    evidence: Array
    columns: Array
    by_sum: Array
    by_mean: Array

    def or_better(self, other: "Agreement") -> "Agreement":
        better = other.agrees & (~self.agrees | (other.evidence > self.evidence))
        return Agreement(*(np.where(better, b, a) for a, b in zip(self, other, strict=True)))


def log_choose(n: int, k: int) -> float:
    """The evidence that is spent on picking the k that agree out of n."""
    return (math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)) / math.log(10)


def last_place(values: Array) -> Array:
    """What each value's last decimal place is worth, or 0 if it has all that a float can hold.

    >>> last_place(np.array([1200, 2.5, 0.07, 1 / 3])).tolist()
    [1.0, 0.1, 0.01, 0.0]
    """
    worth = np.zeros(values.shape)
    for places in reversed(_DECIMAL_PLACES):
        worth[np.abs(values.round(places) - values) <= 1e-13 * np.abs(values)] = 1 / 10**places
    return worth


class RunningSums:
    """A table's numbers, with NaN where it has none, and their running sums."""

    def __init__(self, values: Array) -> None:
        self.values = values
        self.reference = np.arange(0, len(values), len(values) // _REFERENCE_ROWS + 1)
        sample = np.nan_to_num(values[self.reference])
        self.places = last_place(sample).min(axis=0)
        self._centre = sample.mean(axis=0)
        self._unrelated_sums = _unrelated(sample)
        # For a mean, a multiple plus a constant is related too, as any two counters are.
        self._unrelated_means = _unrelated(sample - self._centre)
        self._running = Groups(*map(_running, self._terms(values)))
        self._float_error = 1e-13 * np.nansum(np.abs(values), axis=0)

    def _terms(self, values: Array) -> Groups:
        """What each cell adds to a group."""
        numbers, known = np.nan_to_num(values), ~np.isnan(values)
        return Groups(numbers, known, numbers != 0, known * (numbers - self._centre) ** 2)

    def neighbouring_groups(self, candidates: Array) -> Iterator[Groups]:
        """The rows up to the candidate above, those down to the one below, and all of them."""
        running, own = self._running, self._terms(self.values[candidates])
        above = np.append(0, candidates[:-1] + 1)
        below = np.append(candidates[1:], len(self.values))
        yield Groups(*(each[candidates] - each[above] for each in running))
        yield Groups(*(each[below] - each[candidates + 1] for each in running))
        rest = (each[-1] - mine.sum(axis=0) for each, mine in zip(running, own, strict=True))
        yield Groups(*(np.tile(each, (len(candidates), 1)) for each in rest))

    def named_groups(self, candidates: Array, keys: Array, named: Array) -> Groups:
        """The rows, wherever they are, whose key is the one that each candidate has `named`."""
        size = max(keys.max(), named.max()) + 2
        keys = keys.copy()
        keys[candidates] = size - 1
        by_key = (
            np.column_stack([np.bincount(keys, column, size) for column in term.T])
            for term in self._terms(self.values)
        )
        return Groups(*(each[named] for each in by_key))

    def _sum_tolerance(self, values: Array, counts: Array) -> Array:
        """Rounded figures need not add up exactly, but they miss by very little."""
        rounding = self.places * (0.5 + 0.7 * np.sqrt(counts))
        tolerance: Array = np.minimum(rounding, 1e-3 * np.abs(values)) + self._float_error
        return tolerance

    def _deviations(self, groups: Groups) -> Array:
        """Each group's standard deviation, less what rounding could have made of a constant."""
        counts = np.maximum(groups.counts, 1)
        variance = groups.squares / counts - (groups.sums / counts - self._centre) ** 2
        rounding = 1e-10 * self._running.squares[-1]
        return np.asarray(np.sqrt(np.maximum(variance - rounding, 0)))

    def agreement(self, candidates: Array, groups: Groups) -> Agreement:
        values, (sums, counts, nonzero, _) = self.values[candidates], groups
        sum_tolerance = self._sum_tolerance(values, counts)
        mean_tolerance = last_place(values) / 2 + self._float_error
        by_sum = (counts > 0) & (np.abs(values - sums) <= sum_tolerance)
        by_mean = (counts > 1) & (np.abs(values - sums / np.maximum(counts, 1)) <= mean_tolerance)
        # Neighbours are often alike, so a mean proves only as much as its own group varies.
        spread = np.maximum(2.5 * self._deviations(groups), 2 * mean_tolerance) + 1e-300
        least_chance = np.where(by_sum, 0, 2 * mean_tolerance / spread)
        # A zero, a copy of the only other number or the mean of equals is right, but no proof.
        right = (by_sum | by_mean) & (values != 0) & (nonzero > 1) & (least_chance < 1)
        wrong = ~np.isnan(values) & ~by_sum & ~by_mean
        tolerance, evidence = np.where(by_sum, sum_tolerance, mean_tolerance), np.zeros(sums.shape)
        ordinary = self.reference[~np.isin(self.reference, candidates)]
        proof = right & np.where(by_sum, self._unrelated_sums, self._unrelated_means)
        for column in np.flatnonzero(proof.any(axis=0)):
            rows = proof[:, column]
            others = self.values[ordinary, column]
            chance = _chance(values[rows, column], tolerance[rows, column], others)
            surprise = -np.log10(np.maximum(chance, least_chance[rows, column]))
            evidence[rows, column] = surprise / _duplicate_counts(
                [each[rows, column] for each in groups]
            )
        rights, wrongs, total = right.sum(axis=1), wrong.sum(axis=1), evidence.sum(axis=1)
        for row in np.flatnonzero(total):
            total[row] = max(total[row] - log_choose(rights[row] + wrongs[row], rights[row]), 0)
        return Agreement(
            agrees=(rights >= wrongs) | (total >= _BEYOND_DOUBT),
            evidence=total,
            columns=(evidence >= _TELLING).sum(axis=1),
            by_sum=by_sum.any(axis=1),
            by_mean=by_mean.any(axis=1),
        )

    def chain_of_sums(self) -> Array:
        """Rows that each hold, in several columns, the sums of the rows since the one before."""
        sums, counts = self._running.sums, self._running.counts
        found, start, reach = [], 0, 64
        while start + 2 < len(self.values):
            rows = np.arange(start + 2, min(start + reach, len(self.values)))
            values = self.values[rows]
            tolerance = self._sum_tolerance(values, counts[rows] - counts[start])
            right = (np.abs(values - (sums[rows] - sums[start])) <= tolerance) & (values != 0)
            needed = np.maximum((np.nan_to_num(values) != 0).sum(axis=1) / 2, 2)
            if len(hits := rows[right.sum(axis=1) >= needed]):
                found.append(hits[0])
                start, reach = hits[0] + 1, 64
            elif start + reach < len(self.values):
                reach *= 8
            else:
                break
        return np.array(found, dtype=int)


def _running(terms: Array) -> Array:
    """Row i is the sum of the rows before i."""
    sums = np.zeros((len(terms) + 1, terms.shape[1]), float if terms.dtype == float else np.int32)
    np.cumsum(terms, axis=0, out=sums[1:])
    return sums


def _duplicate_counts(sums: list[Array]) -> Array:
    """How many of the groups are just like each one. A pattern that repeats is proof only once."""
    described = np.column_stack(sums).astype(np.float32)  # This drops the sums' rounding errors.
    _, indices, counts = np.unique(described, axis=0, return_inverse=True, return_counts=True)
    return counts[indices]


def _unrelated(sample: Array) -> Array:
    """The columns that are no multiple of an earlier one, which would agree whenever it does."""
    scaled = sample / np.maximum(np.abs(sample).max(axis=0), 1e-300)
    directions = scaled / np.maximum(np.linalg.norm(scaled, axis=0), 1)
    parallel = np.abs(directions.T @ directions) > 1 - 1e-9
    return np.asarray(~np.triu(parallel, 1).any(axis=0))


def _chance(values: Array, tolerance: Array, others: Array) -> Array:
    """How likely a row like the `others` is to come within `tolerance` of each value."""
    others = np.sort(others[~np.isnan(others)])
    if not (count := len(others)) or not others.any():
        return np.ones(len(values))
    first = others.searchsorted(values - tolerance)
    last = others.searchsorted(values + tolerance, side="right")
    step = _step(others)
    on_step = np.abs(values - step * np.round(values / (step or 1))) <= 1e-9 * np.abs(values)
    width = np.where(on_step, np.maximum(2 * tolerance, step), 2 * tolerance / (count + 1))
    # The density is that of the whole column, or of the nearest values where they crowd.
    spread = np.maximum(np.abs(values - others.mean()), 2.5 * others.std())
    lower, upper = others[np.maximum(first - 2, 0)], others[np.minimum(last + 1, count - 1)]
    nearby = (np.maximum(upper, values) - np.minimum(lower, values)) * count / 4
    chance = width / np.maximum(np.minimum(spread, nearby), 1e-300)
    # One row in count + 1 is the largest, and far fewer are several times the next.
    size = np.abs(values) / np.abs(others).max()
    chance = np.minimum(chance, 1) * np.where(size > 1, (count + 1.0) ** -np.minimum(size, 6), 1)
    return np.asarray(np.clip(np.maximum(chance, (last - first) / count), 1e-30, 1))


def _step(values: Array) -> float:
    """The largest amount of which all are multiples, such as 0.01, 500 or a third; or 0."""
    place = last_place(values).min()
    if not place or np.abs(values).max() / place > 2**53:
        distinct = np.unique(values)
        repeats = len(distinct) < len(values)
        return float(np.diff(np.union1d(distinct, 0)).min()) if repeats else 0.0
    return float(place * np.gcd.reduce(np.round(values / place).astype(np.int64)))
