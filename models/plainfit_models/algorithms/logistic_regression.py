"""Logistic regression, binary and multinomial."""

from dataclasses import dataclass

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.attribution import Attribution
from plainfit_models.core.constant import Constant
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema, to_text
from plainfit_models.core.table import Array, Table
from plainfit_models.linear import solvers
from plainfit_models.linear.families import Multinomial
from plainfit_models.linear.fitting import fit_linear
from plainfit_models.linear.scores import LinearPredictor
from plainfit_models.preprocessing.design_matrix import Scale


@dataclass(frozen=True)
class LogisticRegression(Learner):
    """Log odds that are linear in the columns, fitted by penalised maximum likelihood.

    P(v | x) = softmax(w_v·x + b_v), lowering −Σ ln P(y | x) + ½·l2·‖w‖² by Newton's method.
    """

    name = "logistic_regression"
    tasks = ("classification",)

    l2: float = param(
        0.3,
        minimum=0,
        help="The penalty on the scaled weights: scikit-learn's 1/C. 0 gives standard errors.",
        tune=(0.03, 0.3, 3, 30),
    )
    scale: Scale = param("standard", help="How numbers are scaled before the penalty applies.")

    def seconds(self, schema: Schema, rows: int) -> float:
        return 0.01 + 4e-7 * rows * len(schema.features) * len(schema.classes)

    def fit(self, table: Table, run: Run) -> Model:
        present, y = np.unique(table.y, return_inverse=True)
        if len(present) < 2:
            return Constant.fit(table, run)
        if len(present) == 2 and table.schema.positive == present[0]:
            present, y = present[::-1].copy(), 1 - y
        family = Multinomial(y, table.row_weights)
        linear, losses = fit_linear(table, family, self.l2, run, self.scale)
        for step, loss in enumerate(losses):
            run.trace(step=step, loss=loss)
        return LogisticRegressionModel(table.schema, linear, present, losses)


@dataclass(frozen=True, eq=False)
class LogisticRegressionModel(Model, kind="log_odds"):
    """One output for each class in `present`; of two, only the second has one."""

    linear: LinearPredictor
    present: Array
    losses: list[float]

    def predict(self, table: Table) -> Predictions:
        scores = self.linear.scores(table)
        return solvers.most_probable_class(scores, self.present, len(self.labels))

    def attribute(self, table: Table, toward: Array) -> Attribution:
        def probability(scores: Array) -> Array:
            chances = solvers.over_classes(scores, self.present, len(self.labels))
            return np.asarray(chances[np.arange(len(table)), toward])

        return self.linear.attribute(table, probability)

    def explain(self, table: Table) -> list[Explanation]:
        probabilities = self.predict(table).probabilities
        assert probabilities is not None
        explanations = list[Explanation]()
        for row, chances in enumerate(probabilities.round(12)):
            ranked = np.argsort(-chances, kind="stable")
            answer, rival = ranked[np.isin(ranked, self.present)][:2]
            # The log odds are the answer's score less the rival's.
            sides = np.select([self.present == answer, self.present == rival], [1.0, -1.0])
            mix = sides[-len(self.linear.intercepts) :]
            alone = table.take(slice(row, row + 1))
            amounts, terms = self.linear.amounts(alone, mix)
            shown = self.contributions(table, row, amounts, "log odds", answer)
            shown["against"] = self.labels[rival]
            explanations.append(self.linear.annotate(shown, alone, terms, mix))
        return explanations

    def describe(self) -> descriptions.Description:
        outputs = [to_text(self.labels[c]) for c in self.present[-len(self.linear.intercepts) :]]
        about = f'the odds of "{outputs[0]}"' if len(outputs) == 1 else "the classes' odds"
        title = f"How each column changes {about}"
        steps = range(len(self.losses))
        return {
            "coefficients": self.linear.describe(title, outputs, "odds ratio"),
            "loss": descriptions.curve("Loss", "step", "loss", {"loss": self.losses}, steps),
        }

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        self.check_outputs(len(self.linear.intercepts), checks)
