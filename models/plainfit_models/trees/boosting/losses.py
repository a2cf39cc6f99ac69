"""What boosting lowers. Scores are (outputs, rows). A class is its index among those present.

The losses' derivatives are in `loss_kernels`.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

import numpy as np

from plainfit_models.core.table import Array, weighted_median
from plainfit_models.linear.solvers import log_softmax

Link = Literal["identity", "log", "logit"]
"""The scale of the scores: the target's own, its logarithm, or log odds."""


class Loss(ABC):
    name: ClassVar[str]
    link: ClassVar[Link] = "identity"
    longest_step: ClassVar[float] = np.inf

    @abstractmethod
    def best_constant(self, y: Array, weights: Array) -> Array:
        """The score of each output before any tree."""

    @abstractmethod
    def of_rows(self, scores: Array, y: Array) -> Array: ...


class SquaredLoss(Loss):
    """½·(y − F)², which the mean lowers."""

    name = "squared"

    def best_constant(self, y: Array, weights: Array) -> Array:
        return np.array([np.average(y, weights=weights)])

    def of_rows(self, scores: Array, y: Array) -> Array:
        return np.asarray((scores[0] - y) ** 2 / 2)


class AbsoluteLoss(Loss):
    """|y − F|, which the median lowers. It has no curvature, so each leaf takes a median."""

    name = "absolute"

    def best_constant(self, y: Array, weights: Array) -> Array:
        return np.array([weighted_median(y, weights)])

    def of_rows(self, scores: Array, y: Array) -> Array:
        return np.asarray(np.abs(scores[0] - y))


class PoissonLoss(Loss):
    """Half the deviance of y from the mean exp(F), for counts and other amounts."""

    name = "poisson"
    link = "log"
    longest_step = 3.0

    def best_constant(self, y: Array, weights: Array) -> Array:
        return np.log([max(np.average(y, weights=weights), 1e-300)])

    def of_rows(self, scores: Array, y: Array) -> Array:
        return np.asarray(np.exp(scores[0]) - y + y * (np.log(np.maximum(y, 1e-300)) - scores[0]))


class LogLoss(Loss):
    """−ln P(y). Two classes have one score, the log odds of the second; more have one each."""

    name = "log"
    link = "logit"
    longest_step = 10.0

    def best_constant(self, y: Array, weights: Array) -> Array:
        logs = np.log(np.bincount(y, weights))
        return np.asarray(np.diff(logs) if len(logs) == 2 else logs - logs.mean())

    def of_rows(self, scores: Array, y: Array) -> Array:
        return np.asarray(-log_softmax(scores.T)[np.arange(len(y)), y])


REGRESSION_LOSSES = {loss.name: loss() for loss in (SquaredLoss, AbsoluteLoss, PoissonLoss)}
