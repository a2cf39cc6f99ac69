"""Finding a good model within a time limit, and scoring it truly."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from plainfit_models.core.descriptions import Description
from plainfit_models.core.learner import Choice, Learner, Refit
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema
from plainfit_models.core.splits import Splits, holdout, k_fold, tested_rows
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation.metrics import Metric
from plainfit_models.evaluation.plan import MOST_ROWS_FOR_OWN_FOLDS, own_folds
from plainfit_models.meta.blending import Blend
from plainfit_models.meta.ensemble import Ensemble
from plainfit_models.meta.search import TimedSearch
from plainfit_models.meta.transformed_target import TransformedTarget
from plainfit_models.meta.wrapping import (
    check_rows,
    chosen,
    chosen_metric,
    inner_splits,
    proper_metric,
)

_CHECKING_FOLDS = 5


@dataclass(frozen=True)
class Auto(Learner):
    """Try the methods that suit the table, and keep the best one or the best blend.

    All predict the same held-out rows, and the choice is made from those answers. To score it,
    the choice is made again without each fifth of the rows, and tested on that fifth.
    """

    name = "auto"
    tasks = ("classification", "regression", "forecast")

    time_limit: float = param(60, above=0, maximum=86_400, help="Seconds for the whole job.")
    metric: Metric | None = param(
        None, help="The metric to choose by. By default log_loss, or rmse."
    )

    def has_time_limit(self) -> bool:
        return True

    def with_time_share(self, share: float) -> Self:
        return replace(self, time_limit=self.time_limit * share)

    def validates_itself(self) -> bool:
        return True

    def takes_exposure(self) -> bool:
        return True

    def uses_encoder(self) -> bool:
        return True

    def seconds(self, schema: Schema, rows: int) -> float:
        return self.time_limit

    def check(self, schema: Schema, rows: int) -> None:
        super().check(schema, rows)
        chosen_metric(self.metric, schema, probabilities=True)
        check_rows(rows)

    def fit(self, table: Table, run: Run) -> Model:
        choice = self.choose(table, None, Refit(len(table), table.y.min()), run.part(0, 0.8))
        return choice.learner.fit(table, run.part(0.8, 1))

    def choose(self, table: Table, splits: Splits | None, refit: Refit, run: Run) -> Choice:
        metric = self.metric or proper_metric(table.schema)
        search = TimedSearch(
            table, splits or _own_splits(table, run), metric, refit, self.time_limit
        )
        search.run(run)
        blend = search.select(search.blender)
        recipe = _recipe([trial.learner for trial in search.finished], blend)
        learner = Settled(recipe, {"leaderboard": search.describe(recipe, blend)})
        rows, answers = _cross_fitted_answers(search, blend, run)
        return Choice(learner, tested_rows(search.splits)[rows], answers)


def _own_splits(table: Table, run: Run) -> Splits:
    if len(table) > MOST_ROWS_FOR_OWN_FOLDS:
        return holdout(table, 0.1, np.random.default_rng(run.seed)) or inner_splits(table, 2, run)
    return inner_splits(table, own_folds(table.schema, len(table)), run)


def _recipe(learners: list[Learner], blend: Blend) -> Learner:
    """The simplest learner that gives the blend's answers."""
    kept = [index for index in np.argsort(-blend.weights, kind="stable") if blend.weights[index]]
    if len(kept) > 1 or blend.temperature != 1:
        return Ensemble(
            members=tuple(learners[index] for index in kept),
            weights=tuple(blend.weights[kept].round(4).tolist()),
            temperature=blend.temperature,
            non_negative=blend.non_negative,
        )
    alone: Learner = learners[kept[0]]
    if not blend.non_negative:
        return alone
    wrapped = alone if isinstance(alone, TransformedTarget) else TransformedTarget(learner=alone)
    return replace(wrapped, non_negative=True)


def _cross_fitted_answers(search: TimedSearch, blend: Blend, run: Run) -> tuple[Array, Predictions]:
    """Indices among the held-out rows, and their answers by a blend chosen without them."""
    blender = search.blender
    splits = k_fold(blender.table, _CHECKING_FOLDS, np.random.default_rng(run.seed + 1))
    if not splits:
        return np.arange(len(blender.table)), blend.combine(blender.figures)
    blends = run.child(parallel=True).each(
        lambda split, _: search.select(blender.take(split.train)), splits, ""
    )
    tests = [split.test for split in splits]
    answers = [b.combine(blender.figures[:, test]) for b, test in zip(blends, tests, strict=True)]
    return tested_rows(splits), Predictions.gather(answers, tests)


@dataclass(frozen=True)
class Settled(Learner):
    """The learner that was chosen. Its models also show the `account` of the choosing."""

    learner: Learner
    account: Description

    def spec(self) -> dict[str, Any]:
        return self.learner.spec()

    def fit(self, table: Table, run: Run) -> Model:
        return chosen(self.learner, table, self.account, run)
