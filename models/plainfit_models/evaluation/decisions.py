"""From probabilities to answers: calibration and a threshold, learned from held-out answers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.splits import k_fold, tested_rows
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation.calibration import Calibration
from plainfit_models.evaluation.metrics import Sweep

_CHECKING_FOLDS = 5


@dataclass(frozen=True)
class Costs:
    """What each of the two mistakes costs."""

    false_positive: float
    false_negative: float

    def _totals(self, table: Table, probabilities: Array) -> tuple[Sweep, Array]:
        """The cost of calling no row positive, and then at each of the sweep's thresholds."""
        positive = table.schema.positive or 0
        sweep = Sweep.of(probabilities[:, positive], table.y == positive, table.row_weights)
        misses, alarms = sweep.hits[-1] - np.append(0, sweep.hits), np.append(0, sweep.alarms)
        return sweep, self.false_negative * misses + self.false_positive * alarms

    def by_threshold(self, table: Table, probabilities: Array) -> descriptions.Curve:
        sweep, totals = self._totals(table, probabilities)
        thresholds = np.arange(101) / 100
        passed = np.searchsorted(-sweep.thresholds, -thresholds, side="right")
        series = {"cost per row": (totals[passed] / table.row_weights.sum()).tolist()}
        return descriptions.curve(
            "Cost by threshold", "threshold", "cost per row", series, thresholds.tolist()
        )

    def cheapest_threshold(self, table: Table, probabilities: Array) -> float:
        """Midway between two rows' probabilities. Of equals, the nearest to Bayes' threshold."""
        sweep, totals = self._totals(table, probabilities)
        above, below = np.append(1, sweep.thresholds), np.append(sweep.thresholds, 0)
        thresholds = np.maximum((above + below) / 2, np.nextafter(below, 1))
        thresholds[-1] = 0
        if sweep.thresholds[0] >= 1:  # No threshold refuses a row that is certain.
            totals[0] = np.inf
        cheapest = thresholds[totals <= totals.min() * (1 + 1e-12)]
        bayes = self.false_positive / (self.false_positive + self.false_negative)
        return float(cheapest[np.abs(cheapest - bayes).argmin()])

    def of_rows(self, table: Table, called: Array) -> Array:
        """What each row costs, where those that are `called` are answered as positive."""
        is_positive = table.y == table.schema.positive
        return np.where(is_positive, self.false_negative * ~called, self.false_positive * called)

    def of_answers(self, table: Table, answers: Array) -> dict[str, float]:
        """The mean cost: of these answers, of calling no row positive, and of calling all so."""
        choices = {
            "per_row": answers == table.schema.positive,
            "baseline": np.zeros(len(table), dtype=bool),
            "all_positive": np.ones(len(table), dtype=bool),
        }
        return {
            name: float(np.average(self.of_rows(table, called), weights=table.weights))
            for name, called in choices.items()
        }


class Decision(NamedTuple):
    calibration: Calibration | None = None
    threshold: float | None = None

    def apply(self, answers: Predictions, positive: int | None) -> Predictions:
        if self.calibration:
            assert answers.probabilities is not None
            answers = Predictions.most_probable(self.calibration.apply(answers.probabilities))
        if self.threshold is None:
            return answers
        return answers.at_threshold(self.threshold, positive or 0)


@dataclass(frozen=True)
class DecisionRule:
    """What was asked for. A `threshold` that is given stands, whatever the `costs`."""

    threshold: float | None = None
    costs: Costs | None = None
    calibrate: bool = False

    @property
    def needs_answers(self) -> bool:
        return self.calibrate or (self.costs is not None and self.threshold is None)

    def fit(self, table: Table, answers: Predictions) -> Decision:
        """From answers for rows that the model was not trained on."""
        probabilities = answers.beliefs(len(table.schema.classes))
        calibration = Calibration.fit(table, probabilities) if self.calibrate else None
        if self.costs is None or self.threshold is not None:
            return Decision(calibration, self.threshold)
        calibrated = calibration.apply(probabilities) if calibration else probabilities
        return Decision(calibration, self.costs.cheapest_threshold(table, calibrated))

    def cross_fitted(
        self, table: Table, answers: Predictions, seed: int
    ) -> tuple[Array, Predictions]:
        """Indices among the rows, and their answers by a decision that was fitted without them."""
        positive = table.schema.positive
        splits = k_fold(table, _CHECKING_FOLDS, np.random.default_rng(seed))
        if not (self.needs_answers and splits):
            return np.arange(len(table)), Decision(None, self.threshold).apply(answers, positive)
        decided = [
            self.fit(table.take(train), answers.take(train)).apply(answers.take(test), positive)
            for train, test in splits
        ]
        return tested_rows(splits), Predictions.gather(decided, [split.test for split in splits])
