"""A weighted mean of several learners."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from statistics import fmean

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.attribution import Attribution
from plainfit_models.core.errors import Refusal
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column, Schema
from plainfit_models.core.splits import Splits, tested_rows
from plainfit_models.core.table import Array, Table
from plainfit_models.core.tasks import Task
from plainfit_models.meta.blending import Blend, Blender, tempered
from plainfit_models.meta.wrapping import (
    check_rows,
    inner_splits,
    proper_metric,
    refuse_auto_inside,
    usable,
)

_FOLDS = 4


@dataclass(frozen=True)
class Ensemble(Learner):
    """The weighted mean of several learners' numbers, or of their probabilities.

    By default the weights are found greedily from held-out answers, and a member whose gain
    could be chance gets none.
    """

    name = "ensemble"
    tasks = ("classification", "regression")

    members: tuple[Learner, ...] = param(max_items=20, help="The learners to average.")
    weights: tuple[float, ...] | None = param(
        None, minimum=0, max_items=20, help="One for each member. By default they are found."
    )
    temperature: float = param(
        1.0, minimum=0.1, maximum=10, help="Below 1 makes probabilities surer; above 1, less sure."
    )
    non_negative: bool = param(False, help="For numbers: answer 0 in place of anything less.")

    def can_do(self, task: Task) -> bool:
        return task in self.tasks and all(member.can_do(task) for member in self.members)

    def can_use(self, column: Column) -> bool:
        return not self.members or any(member.can_use(column) for member in self.members)

    def holdout_fraction(self) -> float | None:
        return 0.2 if self.weights is None else None

    @property
    def _fits(self) -> int:
        return 1 if self.weights else _FOLDS + 1

    def seconds(self, schema: Schema, rows: int) -> float:
        return self._fits * sum(member.seconds(schema, rows) for member in self.members)

    def memory(self, schema: Schema, rows: int) -> float:
        return sum(member.memory(schema, rows) for member in self.members)

    def check(self, schema: Schema, rows: int) -> None:
        if not self.members:
            raise Refusal("invalid_parameter", "Give at least one member.", "params.members")
        if self.weights is None:
            check_rows(rows)
        elif len(self.weights) != len(self.members) or not any(self.weights):
            detail = f"Give {len(self.members)} weights, one for each member, and not all 0."
            raise Refusal("invalid_parameter", detail, "params.weights")
        for member in self.members:
            refuse_auto_inside(member, "params.members")
            member.check(
                schema.select([c.name for c in schema.features if member.can_use(c)]), rows
            )

    def fit(self, table: Table, run: Run) -> "EnsembleModel":
        searching = 0.0 if self.weights else 0.8
        weights = np.array(self.weights or self._weights_found(table, run.part(0, searching)))
        weights = weights / weights.sum()
        for member, weight in zip(self.members, weights.tolist(), strict=True):
            run.trace(member=member.name, weight=weight)
        kept = [self.members[index] for index in np.flatnonzero(weights)]
        fitting, seconds = run.part(searching, 1), _mean_seconds(kept, table)
        models = fitting.distribute(_fit_member, table, kept, "member", seconds)
        names, blending = [member.name for member in kept], (self.temperature, self.non_negative)
        schema = table.schema.select({c.name for model in models for c in model.schema.features})
        return EnsembleModel(schema, names, models, weights[weights > 0], *blending)

    def _weights_found(self, table: Table, run: Run) -> list[float]:
        splits, seconds = inner_splits(table, _FOLDS, run), _mean_seconds(self.members, table)
        entries = list(product(self.members, range(len(splits))))
        found = iter(run.distribute(partial(_answer_fold, splits), table, entries, "fit", seconds))
        tests = [split.test for split in splits]
        answers = [Predictions.gather([next(found) for _ in tests], tests) for _ in self.members]
        figures = [blended_figures(each, table.schema) for each in answers]
        tested, metric = table.take(tested_rows(splits)), proper_metric(table.schema)
        return list(Blender(tested, np.array(figures), metric, self.non_negative).select().weights)


def _mean_seconds(members: Sequence[Learner], table: Table) -> float:
    return fmean(member.seconds(table.schema, len(table)) for member in members)


def _answer_fold(splits: Splits, table: Table, entry: tuple[Learner, int], run: Run) -> Predictions:
    member, fold = entry
    return member.held_out(usable(member, table), [splits[fold]], run)


def _fit_member(table: Table, member: Learner, run: Run) -> Model:
    return member.fit(usable(member, table), run)


def blended_figures(answers: Predictions, schema: Schema) -> Array:
    return answers.beliefs(len(schema.classes)) if schema.classes else answers.values


@dataclass(frozen=True, eq=False)
class EnsembleModel(Model, kind="ensemble"):
    names: list[str]
    models: list[Model]
    weights: Array
    temperature: float
    non_negative: bool

    def _figures(self, table: Table) -> list[Array]:
        return [blended_figures(model.predict(table), self.schema) for model in self.models]

    def predict(self, table: Table) -> Predictions:
        answers = [model.predict(table) for model in self.models]
        blend = Blend(self.weights, self.temperature, self.non_negative)
        blended = blend.combine([blended_figures(each, self.schema) for each in answers])
        return blended.with_warnings_of(answers)

    def attribute(self, table: Table, toward: Array) -> Attribution:
        found = Attribution({})
        for weight, model in zip(self.weights, self.models, strict=True):
            found = found.plus(model.attribute(table, toward).scaled(np.full(len(table), weight)))
        mean = Blend(self.weights).combine(self._figures(table)).figures(toward)
        return found.through(self._finished, mean)

    def _finished(self, means: Array) -> Array:
        """What is done to the mean. With more than two classes, the rest are taken as one."""
        if self.labels:
            chances = np.clip(means, 0, 1)
            return tempered(np.column_stack([chances, 1 - chances]), self.temperature)[:, 0]
        return np.maximum(means, 0) if self.non_negative else means

    def explain(self, table: Table) -> list[Explanation]:
        return self.explain_answers(table)

    def describe(self) -> descriptions.Description:
        """The members, and then what the weightiest of them learned."""
        rows = list(zip(self.names, self.weights.tolist(), strict=True))
        parts: descriptions.Description = {
            "members": descriptions.listing("Members", ["member", "weight"], rows)
        }
        heaviest = int(self.weights.argmax())
        for key, part in self.models[heaviest].describe().items():
            titled = part.copy()
            titled["title"] = f"{part['title']}, of {self.names[heaviest]}"
            parts[f"inner:{key}" if key in parts else key] = titled
        return parts

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.require(len(self.names) == len(self.models), "names")
        checks.require(checks.non_negative("weights", len(self.models)).any(), "weights")
        checks.require(self.temperature > 0, "temperature")
