"""The tests that a node of a decision tree could make, and the choice among them."""

from collections.abc import Iterable
from itertools import compress
from typing import NamedTuple

import numpy as np


class Candidates(NamedTuple):
    """Each column's best split of a node. A column with none has `tried` 0."""

    gains: list[float]
    split_information: list[float]
    lows: list[float]
    highs: list[float]
    tried: list[float]

    def gain_ratio(self, column: int) -> float:
        return self.gains[column] / max(self.split_information[column], 1e-12)


def first_highest(scores: Iterable[tuple[int, float]], floor: float = -np.inf) -> int | None:
    """The first index with the highest score above `floor`. Rounding error breaks no tie."""
    best = None
    for index, score in scores:
        if score > floor + 1e-12:
            best, floor = index, score
    return best


def highest_gain(candidates: Candidates, weight: float) -> int | None:
    """Even a gain of 0 will do: it may open the way, as in XOR."""
    return first_highest(compress(enumerate(candidates.gains), candidates.tried))
