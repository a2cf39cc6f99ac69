"""Weighing several models by their answers for held-out rows (Caruana et al., 2004)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from plainfit_models.core.predictions import Predictions
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation import metrics
from plainfit_models.meta.wrapping import merit

_GREEDY_STEPS = 20
_MOST_FORECASTS, _NEAR_THE_BEST = 4, 1.5
# The time limit does not cover weighing, so it uses at most so many of a large table's figures.
_MOST_CELLS = 100_000
_LEAST_CHANCE = 1e-6
_TEMPERATURES = np.geomspace(0.25, 4, 25).round(3)
_PROPER_SCORES = ("log_loss", "rmse", "r2", "mae")


def tempered(probabilities: Array, temperature: float) -> Array:
    """Below 1 a temperature makes probabilities surer, and above 1 less sure."""
    if temperature == 1:
        return probabilities
    raised = (probabilities / probabilities.max(axis=1, keepdims=True)) ** (1 / temperature)
    return np.asarray(raised / raised.sum(axis=1, keepdims=True))


class Blend(NamedTuple):
    """A weighted mean of models, and what is done to it afterwards."""

    weights: Array
    temperature: float = 1.0
    non_negative: bool = False

    def combine(self, figures: Sequence[Array] | Array) -> Predictions:
        """`figures` are each model's numbers, or its probabilities."""
        mean = sum(w * each for w, each in zip(self.weights, figures, strict=True) if w)
        if np.ndim(mean) == 2:
            return Predictions.most_probable(tempered(np.asarray(mean), self.temperature))
        return Predictions(np.maximum(mean, 0) if self.non_negative else np.asarray(mean))


@dataclass(frozen=True, eq=False)
class Blender:
    """Chooses a blend. `figures[m]` are model m's numbers or probabilities for `table`'s rows.

    Weights lower a proper score: log loss, or squared or absolute error. Any other `metric` then
    chooses between the blend and each model alone.
    """

    table: Table
    figures: Array
    metric: str
    non_negative: bool = False
    is_series: bool = False

    def take(self, rows: Array) -> "Blender":
        return replace(self, table=self.table.take(rows), figures=self.figures[:, rows])

    def select(self, readable: Sequence[int] = (), calibrates: bool = False) -> Blend:
        """The best blend without its needless members, or a `readable` model that is as good."""
        if len(self.table) > (most := max(_MOST_CELLS // self.figures[0, 0].size, 5000)):
            some = np.random.default_rng(0).permutation(len(self.table))[:most]
            return self.take(np.sort(some)).select(readable, calibrates)
        weights = self._equal_weights() if self.is_series else self._pruned(self._greedy_weights())
        blend = self._blend(weights)
        blend = self._calibrated(blend) if calibrates else blend
        alone = [self._blend(each) for each in np.eye(len(self.figures))]
        if self.metric not in _PROPER_SCORES:
            return max([*alone, blend], key=lambda each: merit(self.metric, self.score(each)))
        simplest = min((alone[m] for m in readable), key=self.mean_loss, default=blend)
        return (
            blend if self._z_score(self._losses(simplest) - self._losses(blend)) > 1 else simplest
        )

    def score(self, blend: Blend) -> float | None:
        return metrics.measure(self.metric, self.table, blend.combine(self.figures))

    def mean_loss(self, blend: Blend) -> float:
        return float(self._losses(blend) @ self._shares)

    def _blend(self, weights: Array) -> Blend:
        return Blend(weights / weights.sum(), 1.0, self.non_negative)

    @cached_property
    def _shares(self) -> Array:
        return np.asarray(self.table.row_weights / self.table.row_weights.sum())

    @cached_property
    def _judged(self) -> Array:
        """What the loss depends on, as (models, rows): the number, or the true class's chance."""
        if self.figures.ndim == 2:
            return self.figures
        return np.asarray(self.figures[:, np.arange(len(self.table)), self.table.y])

    def _loss_of(self, judged: Array) -> Array:
        if self.figures.ndim == 3:
            return np.asarray(-np.log(np.maximum(judged, _LEAST_CHANCE)))
        errors = (np.maximum(judged, 0) if self.non_negative else judged) - self.table.y
        sizes = np.minimum(np.abs(errors), 1e150)
        return np.asarray(sizes if self.metric == "mae" else sizes**2)

    def _losses(self, blend: Blend) -> Array:
        if blend.temperature == 1:
            return self._loss_of(blend.weights @ self._judged)
        return self._loss_of(blend.combine(self.figures).figures(self.table.y))

    def _z_score(self, gaps: Array) -> float:
        """The rows' mean gap, in standard errors."""
        gaps = gaps / (np.abs(gaps).max() or 1)
        mean = gaps @ self._shares
        return float(mean / (np.sqrt((gaps - mean) ** 2 @ self._shares**2) + 1e-12))

    def _equal_weights(self) -> Array:
        """Weigh the few best models equally, since a series has too few independent errors."""
        losses = self._loss_of(self._judged) @ self._shares
        worst_kept = np.sort(losses)[:_MOST_FORECASTS][-1]
        return np.asarray(losses <= min(worst_kept, _NEAR_THE_BEST * losses.min()), dtype=float)

    def _greedy_weights(self) -> Array:
        """Add, again and again, the model that most lowers the loss of the mean."""
        counts, total = np.zeros(len(self.figures)), np.zeros(len(self.table))
        best, best_loss = counts, np.inf
        for step in range(1, _GREEDY_STEPS + 1):
            losses = self._loss_of((total + self._judged) / step) @ self._shares
            counts, total = counts.copy(), total + self._judged[losses.argmin()]
            counts[losses.argmin()] += 1
            if losses.min() < best_loss:
                best, best_loss = counts, losses.min()
        return best

    def _pruned(self, weights: Array) -> Array:
        """Drop, weakest first, each member whose weight is within a standard error of nothing.

        At the best weights the loss is flat, so that is a gain of half a standard error.
        """
        while len(members := np.flatnonzero(weights)) > 1:
            losses = self._losses(self._blend(weights))
            without = [weights * (np.arange(len(weights)) != member) for member in members]
            gains = [self._z_score(self._losses(self._blend(each)) - losses) for each in without]
            if min(gains) > 0.5:
                break
            weights = without[int(np.argmin(gains))]
        return weights

    def _calibrated(self, blend: Blend) -> Blend:
        """The blend at the temperature that lowers its loss, if that gain is more than chance."""
        if (mean := blend.combine(self.figures).probabilities) is None:
            return blend
        logs = np.log(np.maximum(mean / mean.max(axis=1, keepdims=True), 1e-300)).T.copy()
        of_truth = logs[self.table.y, np.arange(len(mean))]

        def losses(temperature: float) -> Array:
            odds = np.exp(logs / temperature).sum(axis=0)
            return self._loss_of(np.exp(of_truth / temperature) / odds)

        best = float(min(_TEMPERATURES, key=lambda each: losses(each) @ self._shares))
        helps = self._z_score(losses(1) - losses(best)) > 1
        return blend._replace(temperature=best) if helps else blend
