"""Class weights, calibration and a threshold, around any classifier."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from plainfit_models.core.attribution import Attribution
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.learner import Choice, Learner, Refit
from plainfit_models.core.model import Model
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema
from plainfit_models.core.splits import Splits, holdout, tested_rows
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation.calibration import Calibration, log_odds
from plainfit_models.evaluation.decisions import Decision, DecisionRule
from plainfit_models.meta.wrapping import Chosen, check_rows, inner_splits

_FOLDS, _MOST_ROWS_FOR_FOLDS = 5, 20_000
_SHARE_FOR_CHOOSING = 0.9


@dataclass(frozen=True)
class Adjusted(Learner):
    """A classifier with class weights, calibration or a threshold.

    `balanced` gives each class the same total weight, from the training rows of each fit.

    Each fit learns what the `rule` leaves open from folds of its own training rows, so no score
    comes from rows that the decision was fitted on. After `choose`, the `decision` is settled.
    """

    learner: Learner
    balanced: bool
    rule: DecisionRule = field(default_factory=DecisionRule)
    decision: Decision | None = None

    @property
    def _resamples(self) -> bool:
        return self.rule.needs_answers and self.decision is None

    def has_time_limit(self) -> bool:
        return self.learner.has_time_limit()

    def with_time_share(self, share: float) -> Self:
        if self._resamples:
            share *= _SHARE_FOR_CHOOSING if self.validates_itself() else 1 / (_FOLDS + 1)
        return replace(self, learner=self.learner.with_time_share(share))

    def validates_itself(self) -> bool:
        return self.learner.validates_itself()

    def check(self, schema: Schema, rows: int) -> None:
        self.learner.check(schema, rows)
        if self._resamples:
            check_rows(rows)

    def seconds(self, schema: Schema, rows: int) -> float:
        return self.learner.seconds(schema, rows) * (1 + _FOLDS * self._resamples)

    def leaves_one_out_quickly(self, schema: Schema) -> bool:
        is_plain = not (self.balanced or self._resamples)
        return is_plain and self.learner.leaves_one_out_quickly(schema)

    def choose(self, table: Table, splits: Splits | None, refit: Refit, run: Run) -> Choice:
        learner, rows, answers = self.learner.choose(self._weighted(table), splits, refit, run)
        tested = table.take(rows)
        settled = replace(self, learner=learner, decision=self.rule.fit(tested, answers))
        indices, decided = self.rule.cross_fitted(tested, answers, run.seed)
        return Choice(settled, rows[indices], decided)

    def spec(self) -> dict[str, Any]:
        """The inner learner's, since a request gives class weights and the rule as other keys."""
        return self.learner.spec()

    def _weighted(self, table: Table) -> Table:
        if not self.balanced:
            return table
        totals = table.class_totals()
        each = totals.sum() / np.count_nonzero(totals)
        return replace(table, weights=table.row_weights * each / totals[table.y])

    def fit(self, table: Table, run: Run) -> Model:
        decision = self.decision or Decision(None, self.rule.threshold)
        if self._resamples:
            decision = self._learn_decision(table, run.part(0, 0.8))
        fitting = run.part(0.8, 1) if self._resamples else run
        model = self.learner.fit(self._weighted(table), fitting)
        if decision.calibration:
            model = Calibrated(model.schema, model, {}, decision.calibration)
        if decision.threshold is not None:
            model = Thresholded(model.schema, model, {}, decision.threshold)
        return model

    def _learn_decision(self, table: Table, run: Run) -> Decision:
        rng, is_large = np.random.default_rng(run.seed), len(table) > _MOST_ROWS_FOR_FOLDS
        splits = holdout(table, 1 / _FOLDS, rng) if is_large else inner_splits(table, _FOLDS, run)
        splits = splits or inner_splits(table, _FOLDS, run)
        answers = Adjusted(self.learner, self.balanced).held_out(table, splits, run)
        return self.rule.fit(table.take(tested_rows(splits)), answers)

    def held_out(self, table: Table, splits: Splits, run: Run) -> Predictions:
        if self.balanced or self._resamples:
            return super().held_out(table, splits, run)
        decision = self.decision or Decision(None, self.rule.threshold)
        return decision.apply(self.learner.held_out(table, splits, run), table.schema.positive)


@dataclass(frozen=True, eq=False)
class Calibrated(Chosen, kind="calibrated"):
    calibration: Calibration

    def predict(self, table: Table) -> Predictions:
        found = self.inner.predict(table)
        calibrated = Decision(self.calibration).apply(found, self.schema.positive)
        return replace(calibrated, warnings=found.warnings)

    def attribute(self, table: Table, toward: Array) -> Attribution:
        def mapped(chances: Array) -> Array:
            """With more than two classes, the rest are taken as one."""
            scores, result = log_odds(np.column_stack([chances, 1 - chances]))[:, 0], chances.copy()
            for code in np.unique(toward):
                rows = toward == code
                result[rows] = self.calibration.maps[code].probabilities(scores[rows])
            return result

        figures = self.inner.predict(table).figures(toward)
        return self.inner.attribute(table, toward).through(mapped, figures)

    def explain(self, table: Table) -> list[Explanation]:
        return self.explain_answers(table)


@dataclass(frozen=True, eq=False)
class Thresholded(Chosen, kind="thresholded"):
    threshold: float

    def predict(self, table: Table) -> Predictions:
        return self.inner.predict(table).at_threshold(self.threshold, self.schema.positive or 0)

    def explain(self, table: Table) -> list[Explanation]:
        return self.inner.explain_as_answered(table, self.predict(table).values)

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.require(len(self.labels) == 2 and 0 <= self.threshold <= 1, "threshold")
