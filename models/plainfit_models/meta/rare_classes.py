"""Class weights and a threshold, around any classifier."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from plainfit_models.core.learner import Choice, Learner
from plainfit_models.core.model import Model
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.splits import Splits
from plainfit_models.core.table import Table
from plainfit_models.meta.wrapping import Chosen


@dataclass(frozen=True)
class Adjusted(Learner):
    """`balanced` gives each class the same total weight, from the training rows of each fit."""

    learner: Learner
    balanced: bool
    threshold: float | None

    def has_time_limit(self) -> bool:
        return self.learner.has_time_limit()

    def with_time_share(self, share: float) -> Self:
        return replace(self, learner=self.learner.with_time_share(share))

    def validates_itself(self) -> bool:
        return self.learner.validates_itself()

    def choose(self, table: Table, splits: Splits | None, refitted_rows: int, run: Run) -> Choice:
        learner, rows, answers = self.learner.choose(
            self._weighted(table), splits, refitted_rows, run
        )
        if self.threshold is not None:
            answers = answers.at_threshold(self.threshold, table.schema.positive or 0)
        return Choice(replace(self, learner=learner), rows, answers)

    def spec(self) -> dict[str, Any]:
        """A request gives the class weights and the threshold beside the learner, not in it."""
        return self.learner.spec()

    def _weighted(self, table: Table) -> Table:
        if not self.balanced:
            return table
        totals = table.class_totals()
        each = totals.sum() / np.count_nonzero(totals)
        return replace(table, weights=table.row_weights * each / totals[table.y])

    def fit(self, table: Table, run: Run) -> Model:
        model = self.learner.fit(self._weighted(table), run)
        return (
            model
            if self.threshold is None
            else Thresholded(model.schema, model, {}, self.threshold)
        )

    def held_out(self, table: Table, splits: Splits, run: Run) -> Predictions:
        if self.balanced or self.threshold is None:
            return super().held_out(table, splits, run)
        answers = self.learner.held_out(table, splits, run)
        return answers.at_threshold(self.threshold, table.schema.positive or 0)


@dataclass(frozen=True, eq=False)
class Thresholded(Chosen, kind="thresholded"):
    """Its explanations are the inner model's, and name the class that they push toward."""

    threshold: float

    def predict(self, table: Table) -> Predictions:
        return self.inner.predict(table).at_threshold(self.threshold, self.schema.positive or 0)
