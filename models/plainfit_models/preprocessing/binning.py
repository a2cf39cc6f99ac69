"""Cutting each input into a few bins once, so that trees search bins and never sort rows."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from plainfit_models.core.table import Array

_MOST_SAMPLED = 100_000


class Bins(NamedTuple):
    """One input's bins, in order. A last one, after these, holds the missing values.

    Bin i held the training values from `lows[i]` to `highs[i]`. A category's bins are its levels.
    """

    lows: Array
    highs: Array
    categorical: bool

    @classmethod
    def fit(cls, values: Array, levels: int | None, most: int) -> Self:
        """A bin for each distinct number, or else up to `most` bins of about equal counts."""
        if levels is not None:
            return cls(np.arange(levels), np.arange(levels), True)
        if len(values) > _MOST_SAMPLED:
            values = values[np.random.default_rng(0).integers(len(values), size=_MOST_SAMPLED)]
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        if len(distinct) <= most:
            return cls(distinct, distinct, False)
        # A very common value needs only one bin, which leaves more for the others.
        capped = np.minimum(counts, counts.sum() / most)
        capped = np.minimum(capped, capped.sum() / most)
        bin_of_value = ((capped.cumsum() - capped / 2) * most / capped.sum()).astype(np.int64)
        firsts = np.flatnonzero(np.diff(bin_of_value, prepend=-1))
        return cls(distinct[firsts], distinct[np.append(firsts[1:], len(distinct)) - 1], False)

    @property
    def size(self) -> int:
        """The number of bins, including the one for missing values."""
        return len(self.lows) + 1

    def assign(self, values: Array, out: Array) -> None:
        """Write each value's bin. A value between two bins goes to the nearer."""
        if self.categorical:
            out[:] = values
            return
        from plainfit_models.preprocessing.binning_kernels import find_bins

        edges = (self.highs[:-1] + self.lows[1:]) / 2
        find_bins(np.require(values, np.float64, ("C", "W")), edges, self.size - 1, out)


def thresholds_between(bins: Sequence[Bins], inputs: Array, below: Array, above: Array) -> Array:
    """For each split, the number halfway between bin `below` and bin `above` of its input.

    It is infinite for a category, and where only missing values are above.
    """
    starts = np.cumsum([0, *(each.size for each in bins)])[inputs]
    highs = np.concatenate([np.append(each.highs, np.inf) for each in bins])
    lows = np.concatenate([np.append(each.lows, np.inf) for each in bins])
    categorical = np.array([each.categorical for each in bins])[inputs]
    return np.where(categorical, np.inf, (highs[starts + below] + lows[starts + above]) / 2)
