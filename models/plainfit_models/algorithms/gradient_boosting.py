"""Gradient boosting (Friedman, 2001), with Newton steps on histograms (Ke et al., 2017)."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from plainfit_models.core.constant import Constant
from plainfit_models.core.errors import Refusal, suggestion
from plainfit_models.core.exposure import PerExposure, as_rates
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema
from plainfit_models.core.splits import Splits, holdout, k_fold, tested_rows
from plainfit_models.core.table import Table
from plainfit_models.trees.binary_trees import BinaryTrees, GrownTree
from plainfit_models.trees.boosting.early_stopping import stop_early
from plainfit_models.trees.boosting.losses import REGRESSION_LOSSES, LogLoss
from plainfit_models.trees.boosting.model import BoostedTrees
from plainfit_models.trees.boosting.trace import trace_round
from plainfit_models.trees.inputs import MOST_LEVELS

if TYPE_CHECKING:
    from plainfit_models.trees.boosting.booster import Booster

_FEWEST_ROWS_TO_SAMPLE, _MOST_ROWS_TO_SAMPLE = 100, 20_000
_FEWEST_ROWS_TO_STOP = 30
_FEWEST_ROWS_FOR_HOLDOUT = 5000


@dataclass(frozen=True)
class GradientBoosting(Learner):
    """A sum of small trees, each fitted to the gradient of the loss that those before it left.

    With G and H a leaf's sums of gradients and hessians, its value is −learning_rate·G / (H + l2),
    and a split gains the rise in Σ G² / (H + l2). Parameters left null follow the table's size.
    """

    name = "gradient_boosting"
    tasks = ("classification", "regression")

    rounds: int | None = param(
        None,
        minimum=1,
        maximum=100_000,
        help="The most rounds. By default up to 3,000, or up to 200 without early stopping.",
    )
    early_stopping: bool = param(
        True, help="Find the best number of rounds on held-out rows, then train on all rows."
    )
    learning_rate: float | None = param(
        None, above=0, maximum=1, help="The share of each step that is taken."
    )
    max_leaves: int | None = param(
        None, minimum=2, maximum=4096, help="The most leaves in a tree.", tune=(4, 16, 64)
    )
    min_leaf: int | None = param(
        None, minimum=1, maximum=10**9, help="The fewest rows in a leaf.", tune=(3, 20)
    )
    l2: float = param(1.0, minimum=0, help="The penalty on the leaves' values.")
    row_share: float | None = param(
        None, above=0, maximum=1, help="The share of rows, drawn at random, that each tree sees."
    )
    column_share: float | None = param(
        None, above=0, maximum=1, help="The share of columns that each tree sees, three at least."
    )
    thresholds: Literal["best", "random"] = param(
        "best", help="A node tries every threshold of a column, or a random one, which is smoother."
    )
    most_levels: int = param(
        16,
        minimum=2,
        maximum=MOST_LEVELS,
        help="A category with more levels is replaced by its levels' mean targets and counts.",
    )
    loss: Literal["squared", "absolute", "poisson"] | None = param(
        None,
        help="For numbers: by default squared, or poisson with an exposure. Classes have log loss.",
    )
    monotone: dict[str, Any] | None = param(
        None, help="{column: 1 or -1}: the answer may only rise, or only fall, as the column rises."
    )

    def sized(self, schema: Schema, rows: int) -> Self:
        """This learner with a value for each parameter that was left to the table's size."""
        outputs = len(schema.classes) if len(schema.classes) > 2 else 1
        samples = rows >= _FEWEST_ROWS_TO_SAMPLE
        usual_rate = min(max(0.03 * (rows / 5000) ** 0.25, 0.03) * outputs**0.4, 0.15)
        most_rounds = min(3000, 12_000 // outputs, 50 + 3 * rows)
        return replace(
            self,
            rounds=self.rounds or (most_rounds if self.early_stopping else min(most_rounds, 200)),
            learning_rate=self.learning_rate or round(float(usual_rate), 3),
            max_leaves=self.max_leaves or int(np.clip(1.1 * (rows / outputs) ** (1 / 3), 6, 127)),
            min_leaf=self.min_leaf or int(np.clip(rows ** (1 / 3) / 4, 1, 20)),
            row_share=self.row_share or (0.8 if samples and rows < _MOST_ROWS_TO_SAMPLE else 1),
            column_share=self.column_share or (0.4 if samples else 1),
        )

    def takes_exposure(self) -> bool:
        return self.loss in (None, "poisson")

    def seconds(self, schema: Schema, rows: int) -> float:
        outputs = len(schema.classes) if len(schema.classes) > 2 else 1
        trees = outputs * min(self.rounds or 500, 500) * (1 + self.early_stopping)
        return trees * (2e-4 + 2e-9 * rows * (len(schema.features) + 10))

    def memory(self, schema: Schema, rows: int) -> float:
        return super().memory(schema, rows) + 24.0 * rows * len(schema.classes)

    def check(self, schema: Schema, rows: int) -> None:
        super().check(schema, rows)
        if self.loss and not schema.traits.answers_numbers:
            detail = '"loss" is for numbers. Classes always have log loss.'
            raise Refusal("invalid_parameter", detail, "params.loss")
        if detail := self._monotone_trouble(schema):
            raise Refusal("invalid_parameter", detail, "params.monotone")

    def _monotone_trouble(self, schema: Schema) -> str:
        numbers = [column.name for column in schema.numbers]
        for name, sign in (self.monotone or {}).items():
            if name not in numbers:
                return f'"{name[:60]}" is not a numeric feature. {suggestion(name, numbers)}'
            if sign not in (1, -1) or isinstance(sign, bool):
                return f'In "monotone", "{name[:60]}" must be 1 or -1.'
        if self.monotone and (len(schema.classes) > 2 or self.loss == "absolute"):
            return '"monotone" needs two classes, or numbers with squared or poisson loss.'
        return ""

    def fit(self, table: Table, run: Run) -> Model:
        if table.schema.exposure:
            return PerExposure.of(table, replace(self, loss="poisson").fit(as_rates(table), run))
        if table.schema.classes and np.ptp(table.y) == 0:
            return Constant.fit(table, run)
        splits = _stopping_splits(table, run) if self.early_stopping else []
        learner = replace(self, early_stopping=bool(splits)).sized(table.schema, len(table))
        if not splits:
            return learner._boost(table, {}, run)
        stopped = stop_early(learner._start, table, splits, learner.rounds or 0, run.part(0, 0.6))
        best = replace(learner, rounds=stopped.rounds)
        return best._boost(table, stopped.losses, run.part(0.6, 1))

    def _boost(self, table: Table, held_out_losses: dict[int, float], run: Run) -> BoostedTrees:
        booster, trees = self._start(table, None, run), list[GrownTree]()
        with booster.grower.helped_by(run):
            for done in run.steps(self.rounds or 0, "round"):
                grown = booster.boost()
                trees += grown
                trace_round(run, booster, grown, held_out_losses.get(done + 1))
        in_force = self.spec()["params"] | {"loss": booster.loss.name}
        settings = {name: value for name, value in in_force.items() if name != "monotone"}
        summed = booster.inputs, BinaryTrees.of(trees, booster.bins), booster.present, booster.start
        return BoostedTrees(table.schema, *summed, booster.loss.link, settings, held_out_losses)

    def validated(
        self, table: Table, splits: Splits, stop_by: float, run: Run
    ) -> tuple[Learner, Predictions]:
        if table.schema.exposure:
            of_rates = replace(self, loss="poisson")
            chosen, rates = of_rates.validated(as_rates(table), splits, stop_by, run)
            return chosen, Predictions(rates.values * table.exposures[tested_rows(splits)])
        mixed = [split for split in splits if _has_classes_to_learn(table, [split])]
        if not self.early_stopping or not mixed:
            return super().validated(table, splits, stop_by, run)
        learner = self.sized(table.schema, len(table))
        stopped = stop_early(learner._start, table, mixed, learner.rounds or 0, run, stop_by)
        settled = replace(learner, rounds=stopped.rounds, early_stopping=False)
        if len(mixed) == len(splits):
            return settled, stopped.answers
        of_one_class = [split for split in splits if not _has_classes_to_learn(table, [split])]
        answers = stopped.answers, settled.held_out(table, of_one_class, run)
        return settled, Predictions.gather(answers, [tested_rows(mixed), tested_rows(of_one_class)])

    def _start(self, table: Table, held_out: Table | None, run: Run) -> "Booster":
        """For a learner that has been sized."""
        from plainfit_models.trees.boosting.booster import Booster
        from plainfit_models.trees.boosting.histogram_grower import TreeSettings

        assert self.max_leaves and self.min_leaf and self.learning_rate
        assert self.row_share and self.column_share
        if self.loss == "poisson" and table.y.min() < 0:
            detail = "Poisson loss needs a target that is never below zero."
            raise Refusal("invalid_parameter", detail, "params.loss")
        loss = LogLoss() if table.schema.classes else REGRESSION_LOSSES[self.loss or "squared"]
        sampling = self.row_share, self.column_share, self.thresholds == "random"
        settings = TreeSettings(self.max_leaves, self.min_leaf, self.l2, *sampling)
        columns = self.monotone or {}, self.most_levels
        return Booster(table, held_out, loss, settings, self.learning_rate, *columns, run)


def _stopping_splits(table: Table, run: Run) -> Splits:
    """A small table's holdout is too noisy to stop by, so it has folds. A tiny one has none."""
    rng = np.random.default_rng(run.seed)
    if len(table) < _FEWEST_ROWS_TO_STOP:
        return []
    if len(table) < _FEWEST_ROWS_FOR_HOLDOUT and table.order is None:
        splits = k_fold(table, 4, rng)
    else:
        splits = holdout(table, 0.15, rng)
    return splits if _has_classes_to_learn(table, splits) else []


def _has_classes_to_learn(table: Table, splits: Splits) -> bool:
    return not table.schema.classes or all(np.ptp(table.y[train]) > 0 for train, _ in splits)
