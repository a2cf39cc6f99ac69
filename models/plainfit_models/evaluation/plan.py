"""How a learner is to be evaluated."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from plainfit_models.core.errors import Refusal
from plainfit_models.core.learner import Learner
from plainfit_models.core.schema import Schema
from plainfit_models.core.splits import Splits, forward, holdout, k_fold, leave_one_out
from plainfit_models.core.table import Table
from plainfit_models.evaluation.decisions import Costs
from plainfit_models.evaluation.metrics import is_supervised
from plainfit_models.evaluation.series import Series

Method = Literal[
    "cross_validation", "leave_one_out", "holdout", "forward", "test_set", "training_set", "none"
]
MOST_ROWS_FOR_FOLDS = 5000
MOST_ROWS_FOR_OWN_FOLDS = 100_000
FORWARD_FOLDS = 5
PERIOD_SHARE = 1 / 8
"""Where a time is found, the share of the rows that each tested period holds."""
TEST_FRACTION = 0.2
LONGEST_LEAVE_ONE_OUT = 3600


@dataclass(frozen=True, eq=False)
class Plan:
    """A method of evaluation with its options. `forward` needs a table that has an order.

    `segments` holds the columns to give scores by, for every row of the dataset that is tested.
    `time` names the columns that order the table, the largest unit first. With a `series`, that
    order is in days, and the baseline is the seasonal naive.
    """

    method: Method
    folds: int = 10
    repeats: int = 1
    test_fraction: float | None = None
    test: Table | None = None
    learning_curve: bool = False
    importance: bool = False
    segments: Table | None = None
    costs: Costs | None = None
    abstain_below: float | None = None
    min_accuracy: float | None = None
    time: tuple[str, ...] = ()
    series: Series | None = None

    def fits(self, rows: int) -> int:
        """The number of fits that it takes, including the stored model's."""
        counts = {
            "cross_validation": self.folds * self.repeats,
            "leave_one_out": rows,
            "holdout": 1,
            "forward": self.folds,
        }
        return 1 + counts.get(self.method, 0) + 5 * self.learning_curve + self.importance

    @property
    def resamples(self) -> bool:
        return self.method in ("cross_validation", "leave_one_out", "holdout", "forward")

    def repetitions(self, table: Table, rng: np.random.Generator) -> list[Splits]:
        """The splits of each repeat."""
        if self.method == "leave_one_out":
            repetitions = [leave_one_out(table)]
        elif self.method == "holdout":
            repetitions = [holdout(table, self.test_fraction or TEST_FRACTION, rng)]
        elif self.method == "forward" and self.test_fraction:
            repetitions = [forward(table, self.folds, self.test_fraction)]
        else:
            repetitions = [k_fold(table, self.folds, rng) for _ in range(self.repeats)]
        if not repetitions[0]:
            detail = "No rows can be held out: they are all one row, group, moment or sequence."
            raise Refusal("too_few_rows", f'{detail} Evaluate by "training_set".', "evaluate")
        return repetitions


def own_folds(schema: Schema, rows: int) -> int:
    """The folds of a learner that validates itself: an even number, to keep cores busy."""
    return 8 if rows * max(len(schema.classes), 2) <= 4000 else 4


def usual_method(learner: Learner, schema: Schema, rows: int, examples: int) -> dict[str, Any]:
    """The default, as a request would give it. An example is a row or a sequence."""
    if not is_supervised(schema) or examples < 2:
        return {"method": "training_set"}
    if learner.validates_itself():
        if rows > MOST_ROWS_FOR_OWN_FOLDS:
            return {"method": "holdout", "test_fraction": 0.1}
        folds = min(own_folds(schema, rows), examples)
        return {"method": "cross_validation", "folds": folds, "repeats": 1}
    if (fraction := learner.holdout_fraction()) or rows > MOST_ROWS_FOR_FOLDS:
        return {"method": "holdout", "test_fraction": fraction or TEST_FRACTION}
    return {"method": "cross_validation", "folds": min(10, examples), "repeats": 1}


def check_plan(learner: Learner, schema: Schema, examples: int, plan: Plan) -> None:
    if plan.method in ("cross_validation", "forward") and plan.folds > examples:
        detail = f"{plan.folds} folds need as many rows or sequences, and there are {examples}."
        raise Refusal("too_few_rows", detail, "evaluate.folds")
    if plan.method in ("holdout", "leave_one_out") and examples < 2:
        raise Refusal("too_few_rows", "Holding out needs two rows or sequences.", "evaluate")
    if plan.method == "leave_one_out" and not learner.leaves_one_out_quickly(schema):
        seconds = examples * learner.seconds(schema, examples)
        if seconds > LONGEST_LEAVE_ONE_OUT:
            algorithm = learner.spec()["algorithm"]  # A learner that only adjusts one has no name.
            detail = (
                f"Leaving one out would fit {algorithm} {examples:,} times, which would take "
                f'about {seconds / 3600:,.0f} hours. Use "cross_validation" with ten folds.'
            )
            raise Refusal("too_slow", detail, "evaluate.method")
    if plan.resamples and schema.traits.finds_anomalies:
        detail = 'With no target there is nothing to validate. Use "training_set" or "test_set".'
        raise Refusal("invalid_parameter", detail, "evaluate.method")
    if (plan.learning_curve or plan.importance) and not is_supervised(schema):
        detail = "A learning curve and importance need a model that predicts a target."
        raise Refusal("invalid_parameter", detail, "evaluate")
