"""Tuning by a grid of parameter values."""

import math
import random
from dataclasses import dataclass
from typing import Any

from plainfit_models.core.errors import Refusal
from plainfit_models.core.params import param
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema
from plainfit_models.core.table import Table
from plainfit_models.meta.leaderboard import Leaderboard, Trial, combinations, tuning_grid
from plainfit_models.meta.wrapping import (
    Chosen,
    Search,
    chosen,
    chosen_metric,
    inner_splits,
    usable,
)

MOST_TRIED, LARGEST_GRID = 1000, 100_000


@dataclass(frozen=True)
class GridSearch(Search):
    """Any learner, with the parameter values that score best in cross-validation.

    Clusterings are compared on the rows that they were fitted to, except by log-likelihood.
    """

    name = "grid_search"
    tasks = ("classification", "regression", "clustering", "sequence")

    grid: dict[str, Any] | None = param(
        None, help="Each parameter's list of values. By default, some usual values."
    )
    samples: int | None = param(
        None, minimum=1, maximum=MOST_TRIED, help="Try only this many combinations, at random."
    )
    folds: int = param(5, minimum=2, maximum=100, help="Folds that judge each combination.")

    def holdout_fraction(self) -> float:
        return 0.2

    def _grid(self) -> dict[str, list[Any]]:
        grid = tuning_grid(self.learner) if self.grid is None else self.grid
        for name, values in grid.items():
            if not isinstance(values, list) or not 0 < len(values) <= MOST_TRIED:
                detail = f'In "grid", "{name}" must be a list of 1 to {MOST_TRIED:,} values.'
                raise Refusal("invalid_parameter", detail, "params.grid")
        size = math.prod(map(len, grid.values()))
        if size > (most := LARGEST_GRID if self.samples else MOST_TRIED):
            detail = f'The grid has over {most:,} combinations. Shorten it, or set "samples".'
            raise Refusal("invalid_parameter", detail, "params.grid")
        return grid

    def check(self, schema: Schema, rows: int) -> None:
        super().check(schema, rows)
        for name, values in self._grid().items():
            for value in values:
                varied = self.learner.with_params({name: value})
                chosen_metric(self.metric, schema, varied.gives_probabilities())

    def seconds(self, schema: Schema, rows: int) -> float:
        tried = self.samples or math.prod(map(len, self._grid().values()))
        return self.learner.seconds(schema, rows) * tried * self.folds

    def fit(self, table: Table, run: Run) -> Chosen:
        settings = combinations(self._grid())
        if self.samples and self.samples < len(settings):
            settings = random.Random(run.seed).sample(settings, self.samples)
        metric = chosen_metric(self.metric, table.schema, self.gives_probabilities())
        trials = [Trial(self.learner.with_params(changes), changes) for changes in settings]
        board = Leaderboard(table, inner_splits(table, self.folds, run), metric, trials)
        board.score_all(run.part(0, 0.9))
        for trial in trials:
            run.trace(params=trial.changes, score=trial.score, fold_scores=trial.scores)
        best, results = board.winner().learner, board.describe("The combinations tried")
        return chosen(best, usable(best, table), {"results": results}, run.part(0.9, 1))
