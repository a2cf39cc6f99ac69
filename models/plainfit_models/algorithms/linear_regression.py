"""Linear regression."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plainfit_models.core.attribution import Attribution
from plainfit_models.core.descriptions import Description
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.table import Array, Table
from plainfit_models.linear.scores import LinearPredictor
from plainfit_models.linear.solvers import least_squares
from plainfit_models.preprocessing.design_matrix import DesignMatrix


@dataclass(frozen=True)
class LinearRegression(Learner):
    """A weighted sum of the columns, fitted by least squares.

    It lowers Σ (y − w·x − b)² + l2·‖w‖², with x standardised.
    """

    name = "linear_regression"
    tasks = ("regression",)

    l2: float = param(0.0, minimum=0, help="The penalty on the scaled weights.", tune=(0, 1, 30))

    def fit(self, table: Table, run: Run) -> "LinearRegressionModel":
        design = DesignMatrix.fit(table, "standard")
        matrix = design.encode(table)
        weights, intercepts, [error] = least_squares(matrix, table.y, table.row_weights, self.l2)
        run.trace(mean_squared_error=error)
        return LinearRegressionModel(
            table.schema, LinearPredictor.of(design, matrix, weights, intercepts)
        )


@dataclass(frozen=True, eq=False)
class LinearRegressionModel(Model, kind="line"):
    linear: LinearPredictor

    def predict(self, table: Table) -> Predictions:
        return Predictions(self.linear.scores(table)[:, 0])

    def completed_from(self, sample: Table) -> Self:
        return replace(self, linear=self.linear.completed_from(sample))

    def attribute(self, table: Table, toward: Array) -> Attribution:
        return self.linear.attribute(table, lambda scores: scores[:, 0])

    def explain(self, table: Table) -> list[Explanation]:
        explanations, whole = list[Explanation](), np.ones(1)
        for row in range(len(table)):
            alone = table.take(slice(row, row + 1))
            amounts, terms = self.linear.amounts(alone, whole)
            shown = self.contributions(table, row, amounts, "the target's own units", 0)
            explanations.append(self.linear.annotate(shown, alone, terms, whole))
        return explanations

    def describe(self) -> Description:
        return {"coefficients": self.linear.describe("Change for one unit", ["prediction"])}
