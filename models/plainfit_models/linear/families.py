"""The distributions of a linear model's target: how each is fitted, and how precisely."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from plainfit_models.core.run import Run
from plainfit_models.core.table import Array
from plainfit_models.linear import solvers
from plainfit_models.linear.solvers import Penalty, Solution
from plainfit_models.preprocessing.design_matrix import Sparse


@dataclass(frozen=True, eq=False)
class Family(ABC):
    """Holds the training rows' targets and weights. Scores are (rows, outputs)."""

    y: Array
    weights: Array

    can_separate: ClassVar[bool] = True
    """Whether the likelihood can go on rising as a coefficient goes to infinity."""

    @abstractmethod
    def solve(self, matrix: Array | Sparse, l2: Penalty, run: Run) -> Solution: ...

    @abstractmethod
    def gradients(self, scores: Array) -> Array:
        """The derivative of each row's log-likelihood by each score, at a dispersion of 1."""

    @abstractmethod
    def information(self, scores: Array, first: int, second: int) -> Array:
        """Each row's Fisher information for a pair of scores, at a dispersion of 1."""

    @property
    def outputs(self) -> int:
        return 1

    def null_information(self) -> float:
        """A row's information, on average, under a model that has only an intercept."""
        return 1.0

    def dispersion(self, scores: Array, degrees_of_freedom: float) -> float:
        """Pearson's χ² for each degree of freedom."""
        squares = self.gradients(scores)[:, 0] ** 2 / self.information(scores, 0, 0)
        return float(self.weights @ squares / degrees_of_freedom)

    def dispersion_notes(self, dispersion: float) -> list[str]:
        """What a reader should know about the dispersion that the standard errors use."""
        return []

    def critical_value(self, degrees_of_freedom: float) -> float:
        """How many standard errors a 95% interval reaches to each side."""
        return 1.959963984540054


class Gaussian(Family):
    """A number with errors of one variance, fitted by least squares."""

    can_separate = False

    def solve(self, matrix: Array | Sparse, l2: Penalty, run: Run) -> Solution:
        return solvers.least_squares(matrix, self.y, self.weights, l2)

    def gradients(self, scores: Array) -> Array:
        return np.asarray(self.y[:, None] - scores)

    def information(self, scores: Array, first: int, second: int) -> Array:
        return np.ones(len(scores))

    def critical_value(self, degrees_of_freedom: float) -> float:
        from scipy.special import stdtrit

        return float(stdtrit(degrees_of_freedom, 0.975))


class Multinomial(Family):
    """Classes 0, 1, … Each but the first has a score, its log odds against the first."""

    @property
    def outputs(self) -> int:
        return int(self.y.max())

    def solve(self, matrix: Array | Sparse, l2: Penalty, run: Run) -> Solution:
        return solvers.logistic(matrix, self.y, self.weights, l2, run)

    def null_information(self) -> float:
        rarest = float(np.bincount(self.y, self.weights).min() / self.weights.sum())
        return rarest * (1 - rarest)

    def _probabilities(self, scores: Array) -> Array:
        return np.asarray(np.exp(solvers.log_softmax(scores)[:, 1:]))

    def gradients(self, scores: Array) -> Array:
        return np.asarray(np.eye(self.outputs + 1)[self.y, 1:] - self._probabilities(scores))

    def information(self, scores: Array, first: int, second: int) -> Array:
        chances = self._probabilities(scores)
        return np.asarray(chances[:, first] * ((first == second) - chances[:, second]))

    def dispersion(self, scores: Array, degrees_of_freedom: float) -> float:
        return 1.0


@dataclass(frozen=True, eq=False)
class Tweedie(Family):
    """A mean of exposure × exp(score), and a variance in proportion to mean ** power.

    A power of 1 is Poisson's distribution, and 2 the gamma.
    """

    power: float
    exposures: Array

    @cached_property
    def _unit(self) -> float:
        """Amounts are measured in units of their mean, so that a penalty has no unit."""
        return 1.0 if self.power == 1 else float(np.average(self.y, weights=self.weights))

    def solve(self, matrix: Array | Sparse, l2: Penalty, run: Run) -> Solution:
        """An offset of ln(exposure) is the same as fitting rates under these weights."""
        exposures = self.exposures / self._unit
        weights = self.weights * exposures ** (2 - self.power)
        return solvers.log_linear(matrix, self.y / self.exposures, weights, self.power, l2, run)

    def _means(self, scores: Array) -> Array:
        return np.asarray(self.exposures * solvers.bounded_exp(scores[:, 0]) / self._unit)

    def gradients(self, scores: Array) -> Array:
        means = self._means(scores)
        return np.asarray(((self.y / self._unit - means) * means ** (1 - self.power))[:, None])

    def information(self, scores: Array, first: int, second: int) -> Array:
        return np.asarray(self._means(scores) ** (2 - self.power))

    def null_information(self) -> float:
        return float(np.average(self.y, weights=self.weights) / self._unit)

    def dispersion(self, scores: Array, degrees_of_freedom: float) -> float:
        """Poisson's is 1, unless Pearson's estimate is over three standard errors from that."""
        estimate = super().dispersion(scores, degrees_of_freedom)
        if self.power > 1:
            return estimate
        variance = 2 + 1 / np.average(self._means(scores), weights=self.weights)
        is_poisson = abs(estimate - 1) < 3 * np.sqrt(variance / degrees_of_freedom)
        return 1.0 if is_poisson else estimate

    def dispersion_notes(self, dispersion: float) -> list[str]:
        if self.power > 1 or dispersion == 1:
            return []
        return [
            f"The target's variance is {dispersion:.3g} times a Poisson count's, and they allow "
            "for that (quasi-Poisson)."
        ]
