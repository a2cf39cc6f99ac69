"""The tests that the nodes of a decision tree could make, and the choice among them."""

from typing import NamedTuple

import numpy as np

from plainfit_models.core.table import Array


class Candidates(NamedTuple):
    """Each column's best split of each node, as (nodes, columns). Where it has none, `tried` is 0.

    A cut lies between the codes `lows` and `highs`.
    """

    gains: Array
    split_information: Array
    lows: Array
    highs: Array
    tried: Array

    def gain_ratios(self) -> Array:
        return np.asarray(self.gains / np.maximum(self.split_information, 1e-12))


def first_highest(scores: Array, floor: float = -np.inf) -> Array:
    """In each row, the first index with the highest score above `floor`, or else -1."""
    from plainfit_models.trees.decision import split_kernels

    return split_kernels.first_highest(scores, float(floor))


def highest_gain(candidates: Candidates, weights: Array) -> Array:
    """Even a gain of 0 will do: it may open the way, as in XOR."""
    return first_highest(np.where(candidates.tried, candidates.gains, -np.inf))


def majorities(counts: Array) -> Array:
    """Each node's weightiest class."""
    return first_highest(counts / counts.sum(axis=1, keepdims=True))
