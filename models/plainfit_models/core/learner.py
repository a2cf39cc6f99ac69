"""A learner: a frozen dataclass whose fields are an algorithm's parameters."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, NamedTuple, Self

from plainfit_models.core import params
from plainfit_models.core.errors import Refusal
from plainfit_models.core.model import Model
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import NUMBER_TYPES, Column, ColumnType, Schema
from plainfit_models.core.splits import Split, Splits
from plainfit_models.core.table import Array, Table
from plainfit_models.core.tasks import Task


class Refit(NamedTuple):
    """What a choice will be fitted on: so many rows in all, and the lowest of their targets."""

    rows: int
    lowest_target: float


@dataclass(frozen=True)
class Learner(ABC):
    """The first line of a subclass's docstring is its summary in the catalog."""

    name: ClassVar[str]
    tasks: ClassVar[tuple[Task, ...]]
    column_types: ClassVar[tuple[ColumnType, ...]] = (*NUMBER_TYPES, "categorical", "text")
    shows_training_rows: ClassVar[bool] = False
    """Whether its models list their training rows, and so have a use for `Table.names`."""

    @abstractmethod
    def fit(self, table: Table, run: Run) -> Model:
        """Learn from a table that passed `check`, or raise a `Refusal`."""

    def can_do(self, task: Task) -> bool:
        return task in self.tasks

    def can_use(self, column: Column) -> bool:
        return column.type in self.column_types

    def check(self, schema: Schema, rows: int) -> None:
        """Refuse cheaply what is bound to fail, given a task it can do and columns it can use."""
        if not schema.without_exposure().features:
            raise Refusal("no_features", f"There is no column that {self.name} can learn from.")

    def inner_learners(self) -> list["Learner"]:
        """The learners among its parameters."""
        values = [getattr(self, field.name) for field in fields(self)]
        groups = (value if isinstance(value, tuple | list) else [value] for value in values)
        return [each for group in groups for each in group if isinstance(each, Learner)]

    def takes_weights(self) -> bool:
        """Whether `fit` treats a row with a weight of two as that row twice."""
        return all(inner.takes_weights() for inner in self.inner_learners())

    def takes_exposure(self) -> bool:
        """Whether its models can give answers that are proportional to `Schema.exposure`."""
        inner_learners = self.inner_learners()
        return bool(inner_learners) and all(inner.takes_exposure() for inner in inner_learners)

    def uses_encoder(self) -> bool:
        """Whether it would read text columns with the run's sentence encoder."""
        return any(inner.uses_encoder() for inner in self.inner_learners())

    def check_weights_and_exposure(self, schema: Schema, has_weights: bool) -> None:
        """Refuse row weights or an exposure that `fit` would ignore."""
        if has_weights and not self.takes_weights():
            name = next((e.name for e in self.inner_learners() if not e.takes_weights()), self.name)
            detail = f"{name} cannot learn from weighted rows. Choose another algorithm."
            raise Refusal("unsupported_weights", detail, "weight")
        if schema.exposure and not (schema.traits.answers_numbers and self.takes_exposure()):
            detail = (
                f"{self.name} cannot use an exposure here. It needs a count or an amount as the "
                "target, and auto, generalized_linear, or gradient_boosting with Poisson loss."
            )
            raise Refusal("unsupported_exposure", detail, "exposure")

    def gives_probabilities(self) -> bool:
        """Whether its classifiers have probabilities, and so can take a threshold."""
        return True

    def seconds(self, schema: Schema, rows: int) -> float:
        """A rough time for one fit on one core, to order candidates and refuse hopeless work."""
        return 1e-3 + 1e-7 * rows * len(schema.features)

    def memory(self, schema: Schema, rows: int) -> float:
        """The bytes that one fit is sure to need."""
        return 16.0 * rows * len(schema.features)

    def holdout_fraction(self) -> float | None:
        """Set by learners that resample inside `fit`: by default one holdout evaluates them."""
        return None

    def validates_itself(self) -> bool:
        """Whether it must `choose` once, and not afresh in each fold, since the clock has a say."""
        return False

    def choose(self, table: Table, splits: Splits | None, refit: Refit, run: Run) -> "Choice":
        """Settle on a plain learner, by these splits or its own, in time for the refit."""
        raise NotImplementedError

    def has_time_limit(self) -> bool:
        return False

    def with_time_share(self, share: float) -> Self:
        """This learner with only a share of any time limit that it has, for one fit of several."""
        return self

    def with_params(self, given: Mapping[str, Any]) -> Self:
        """This learner with other values, given as a request would give them."""
        return replace(self, **params.parse(type(self), given))

    def spec(self) -> dict[str, Any]:
        """This learner as a request would name it, with every default."""
        values = {name: params.to_json(getattr(self, name)) for name in params.declared(type(self))}
        return {"algorithm": self.name, "params": values}

    def held_out(self, table: Table, splits: Splits, run: Run) -> Predictions:
        """Predict each tested row, in order, by a model fitted on its split's training rows.

        An override is a shortcut, and must give the same answers.
        """
        seconds = self.seconds(table.schema, len(table))
        answers = run.distribute(self._fit_and_predict, table, splits, "fold", seconds)
        return Predictions.gather(answers, [split.test for split in splits])

    def _fit_and_predict(self, table: Table, split: Split, run: Run) -> Predictions:
        return self.fit(table.take(split.train), run).predict(table.take(split.test))

    def validated(
        self, table: Table, splits: Splits, stop_by: float, run: Run
    ) -> tuple["Learner", Predictions]:
        """This learner with whatever the splits can settle, such as its rounds, and its answers.

        No row's answer may come from a setting that the row helped to choose. One that can end
        sooner and still answer does so by `stop_by`, on the monotonic clock.
        """
        return self, self.held_out(table, splits, run)

    def leaves_one_out_quickly(self, schema: Schema) -> bool:
        """Whether `held_out` has a shortcut for folds of one row."""
        return False

    def subset_predictor(
        self, train: Table, test: Table, run: Run
    ) -> Callable[[Collection[str]], Predictions]:
        """A function from some features to what a model fitted on them alone says of `test`.

        An override is a shortcut, and must give the same answers.
        """
        return lambda names: self.fit(train.select(names), run.child()).predict(test)


class Choice(NamedTuple):
    """What was chosen, and `answers` for some `rows` that had no part in choosing them."""

    learner: Learner
    rows: Array
    answers: Predictions
