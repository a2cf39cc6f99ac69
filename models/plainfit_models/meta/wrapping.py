"""What learners that are made of other learners share."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plainfit_models.core.attribution import Attribution
from plainfit_models.core.descriptions import Clusters, Description
from plainfit_models.core.errors import Refusal
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Clustering, Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column, Schema, Value
from plainfit_models.core.splits import Splits, holdout, k_fold
from plainfit_models.core.table import Array, Table
from plainfit_models.core.tasks import Task
from plainfit_models.evaluation import metrics


@dataclass(frozen=True)
class Wrapper(Learner):
    """A learner made of one other."""

    learner: Learner = param(help="The algorithm to train, with its parameters.")

    def can_do(self, task: Task) -> bool:
        return task in self.tasks and self.learner.can_do(task)

    def can_use(self, column: Column) -> bool:
        return self.learner.can_use(column)

    def gives_probabilities(self) -> bool:
        return self.learner.gives_probabilities()

    def memory(self, schema: Schema, rows: int) -> float:
        return self.learner.memory(schema, rows)

    def has_time_limit(self) -> bool:
        return self.learner.has_time_limit()

    def with_time_share(self, share: float) -> Self:
        return replace(self, learner=self.learner.with_time_share(share))


@dataclass(frozen=True)
class Search(Wrapper):
    """A learner that searches for the best use of one other."""

    metric: metrics.Metric | None = param(
        None, help="The metric to choose by. By default accuracy, rmse or silhouette."
    )

    def check(self, schema: Schema, rows: int) -> None:
        self.learner.check(schema, rows)
        chosen_metric(self.metric, schema, self.gives_probabilities())
        check_rows(rows)


def check_rows(rows: int) -> None:
    if rows < 4:
        raise Refusal("too_few_rows", f"Comparing models takes at least 4 rows, not {rows}.")


def refuse_auto_inside(learner: Learner, field: str) -> None:
    """Refuse a nested `auto`, whose folds would each score another model than the one kept."""
    if learner.has_time_limit():
        detail = 'auto cannot be used inside this learner. Train it first, and use its "chosen".'
        raise Refusal("invalid_parameter", detail, field)


def chosen_metric(metric: str | None, schema: Schema, probabilities: bool) -> str:
    suitable = metrics.suitable(schema, probabilities)
    if metric is not None and metric not in suitable:
        detail = f'"{metric}" is not a metric for this model. Choose from {", ".join(suitable)}.'
        raise Refusal("invalid_parameter", detail, "params.metric")
    return metric or suitable[0]


def proper_metric(schema: Schema) -> str:
    """The metric that `auto` chooses by. Accuracy is too noisy, and ignores probabilities."""
    return "log_loss" if schema.classes else "rmse"


def merit(metric: str, score: float | None) -> float:
    """A score on a scale where higher is better, and rounding error makes no difference."""
    if score is None:
        return -np.inf
    return float(f"{-score if metric in metrics.LOWER_IS_BETTER else score:.12g}")


def mean_score(scores: Iterable[float | None]) -> float | None:
    """The mean over the folds that have a score, or None if none has."""
    known = [score for score in scores if score is not None]
    return sum(known) / len(known) if known else None


def inner_splits(table: Table, folds: int | None, run: Run) -> Splits:
    """The splits that compare a search's candidates: folds, or else half the rows."""
    rng = np.random.default_rng(run.seed)
    splits = k_fold(table, folds, rng) if folds else holdout(table, 0.5, rng)
    if not splits:
        detail = "Comparing models takes at least two sequences, groups or moments."
        raise Refusal("too_few_rows", detail)
    return splits


def usable(learner: Learner, table: Table) -> Table:
    """The table with only the columns that the learner can use."""
    return table.select([c.name for c in table.schema.features if learner.can_use(c)])


@dataclass(frozen=True, eq=False)
class Chosen(Model, kind="chosen"):
    """The model that a search settled on, with the `account` of that search."""

    inner: Model
    account: Description

    @property
    def labels(self) -> tuple[Value, ...]:
        return self.inner.labels

    def predict(self, table: Table) -> Predictions:
        return self.inner.predict(table)

    def attribute(self, table: Table, toward: Array) -> Attribution:
        return self.inner.attribute(table, toward)

    def explain(self, table: Table) -> list[Explanation]:
        return self.inner.explain(table)

    def describe(self) -> Description:
        learned = self.inner.describe().items()
        return self.account | {
            f"inner:{k}" if k in self.account else k: part for k, part in learned
        }


@dataclass(frozen=True, eq=False)
class ChosenClustering(Chosen, Clustering, kind="chosen_clustering"):
    inner: Clustering

    def clusters(self, k: int | None = None) -> Clusters:
        return self.inner.clusters(k)

    def scores(self, table: Table, rng: np.random.Generator) -> dict[str, float | None]:
        return self.inner.scores(table, rng)


def chosen(learner: Learner, table: Table, account: Description, run: Run) -> Chosen:
    """Fit a search's winner on every row, keeping its warnings and dropping its trace."""
    model = learner.fit(table, replace(run, traced=[], full_trace=False))
    if isinstance(model, Clustering):
        return ChosenClustering(model.schema, model, account)
    return Chosen(model.schema, model, account)
