"""Ranges round forecasts, from the errors made at rolling origins. They widen with the step."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array

USUAL_LEVEL = 0.8
_EXPONENTS = np.linspace(0.05, 1, 20)
_RANDOM_WALK, _LEAST_UNTESTED_EXPONENT = 0.5, 0.25
_MOST_SCORES = 2000


@dataclass(frozen=True, eq=False)
class Ranges(Stored, kind="forecast_ranges"):
    """A range reaches a quantile of the `scores` × the series' spread × step^`exponent`.

    The scores are errors divided by those two, in order. Past `last_step`, the longest that was
    tested, the exponent is at least a quarter.
    """

    scores: Array
    exponent: float
    last_step: int

    @classmethod
    def fit(cls, errors: Array, spreads: Array, steps: Array) -> Self:
        """The exponent is the likeliest for Laplace errors, with the wildest 1% reined in."""
        has_scale = spreads > 0
        if not has_scale.any():
            return cls(np.ones(1), _RANDOM_WALK, 1)
        scaled, logs = np.abs(errors[has_scale]) / spreads[has_scale], np.log(steps[has_scale])
        tamed = np.minimum(scaled, np.quantile(scaled, 0.99))
        costs = [np.mean(tamed * np.exp(power * (logs.mean() - logs))) for power in _EXPONENTS]
        exponent = float(_EXPONENTS[np.argmin(costs)])
        scores = np.sort(scaled * np.exp(-exponent * logs))
        kept = min(len(scores), _MOST_SCORES)
        ranks = np.ceil(np.arange(1, kept + 1) * len(scores) / kept).astype(np.int64)
        return cls(scores[ranks - 1], exponent, int(steps.max()))

    def quantile(self, level: float) -> float:
        """The conformal quantile. Past the largest score, it grows as a normal one does."""
        count = len(self.scores)
        rank = max(math.ceil(round((count + 1) * level, 9)), 1)
        if rank <= count:
            return float(self.scores[rank - 1])
        wanted, shown = (-NormalDist().inv_cdf(tail / 2) for tail in (1 - level, 1 / (count + 1)))
        return float(self.scores[-1] * wanted / shown)

    def reach(self, level: float, spreads: Array, steps: Array) -> Array:
        tested = np.clip(steps, 1, self.last_step)
        beyond = np.maximum(steps / tested, 1) ** max(self.exponent, _LEAST_UNTESTED_EXPONENT)
        return np.asarray(self.quantile(level) * spreads * tested**self.exponent * beyond)

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.require(len(checks.non_negative("scores", ANY_LENGTH)), "scores")
        checks.require(0 <= self.exponent <= 1 and self.last_step >= 1, "exponent")
