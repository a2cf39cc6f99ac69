"""Linear regression."""

from dataclasses import dataclass

from plainfit_models.core.attribution import Attribution
from plainfit_models.core.descriptions import Description
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.table import Array, Table
from plainfit_models.linear.families import Gaussian
from plainfit_models.linear.fitting import fit_linear
from plainfit_models.linear.scores import LinearPredictor


@dataclass(frozen=True)
class LinearRegression(Learner):
    """A weighted sum of the columns, fitted by least squares.

    It lowers Σ (y − w·x − b)² + l2·‖w‖², with x standardised.
    """

    name = "linear_regression"
    tasks = ("regression",)

    l2: float = param(0.0, minimum=0, help="The penalty on the scaled weights.", tune=(0, 1, 30))

    def fit(self, table: Table, run: Run) -> "LinearRegressionModel":
        linear, [error] = fit_linear(table, Gaussian(table.y, table.row_weights), self.l2, run)
        run.trace(mean_squared_error=error)
        return LinearRegressionModel(table.schema, linear)


@dataclass(frozen=True, eq=False)
class LinearRegressionModel(Model, kind="line"):
    linear: LinearPredictor

    def predict(self, table: Table) -> Predictions:
        return Predictions(self.linear.scores(table)[:, 0])

    def attribute(self, table: Table, toward: Array) -> Attribution:
        return self.linear.attribute(table, lambda scores: scores[:, 0])

    def explain(self, table: Table) -> list[Explanation]:
        return self.linear.explain_score(self, table, "the target's own units")

    def describe(self) -> Description:
        title = "How each column changes the answer"
        return {"coefficients": self.linear.describe(title, ["prediction"], "change")}
