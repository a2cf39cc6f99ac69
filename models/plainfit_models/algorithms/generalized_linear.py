"""Generalized linear models with a log link (Nelder and Wedderburn, 1972)."""

from dataclasses import dataclass
from typing import Literal

from plainfit_models.core.attribution import Attribution
from plainfit_models.core.descriptions import Description
from plainfit_models.core.errors import Refusal
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.exposure import PerExposure
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema
from plainfit_models.core.table import Array, Table
from plainfit_models.linear.families import Tweedie
from plainfit_models.linear.fitting import fit_linear
from plainfit_models.linear.scores import LinearPredictor
from plainfit_models.linear.solvers import bounded_exp


@dataclass(frozen=True)
class GeneralizedLinear(Learner):
    """A count or an amount as a product of one factor for each column.

    μ = exposure × exp(w·x + b), with x standardised, lowering ½·deviance + ½·l2·‖w‖² by
    iteratively reweighted least squares. The target's variance is proportional to μᵖ.
    """

    name = "generalized_linear"
    tasks = ("regression",)

    family: Literal["poisson", "gamma", "tweedie"] = param(
        "poisson",
        help="poisson for counts (p = 1), gamma for amounts above 0 (p = 2), and tweedie for "
        "amounts that are often 0.",
    )
    power: float = param(1.5, minimum=1, maximum=2, help="p, for the tweedie family.")
    l2: float = param(0.0, minimum=0, help="The penalty on the scaled weights.", tune=(0, 1, 30))

    def takes_exposure(self) -> bool:
        return True

    def seconds(self, schema: Schema, rows: int) -> float:
        return 0.01 + 1e-6 * rows * len(schema.features)

    def fit(self, table: Table, run: Run) -> Model:
        power = {"poisson": 1.0, "gamma": 2.0, "tweedie": self.power}[self.family]
        self._check_target(table.y, power)
        table.check_exposures()
        family = Tweedie(table.y, table.row_weights, power, table.exposures)
        learned_from = table.without_exposure()
        linear, losses = fit_linear(learned_from, family, self.l2, run)
        for step, loss in enumerate(losses):
            run.trace(step=step, loss=loss)
        model = GeneralizedLinearModel(learned_from.schema, linear)
        return PerExposure.of(table, model) if table.schema.exposure else model

    def _check_target(self, y: Array, power: float) -> None:
        if y.min() < 0:
            detail = "generalized_linear needs a target that is never below zero."
        elif not y.any():
            detail = "generalized_linear needs a target that is above zero in some row."
        elif power == 2 and not y.all():
            detail = 'The gamma family needs a target above zero. For zeros, use "tweedie".'
        else:
            return
        raise Refusal("unsuitable_target", detail, "target")


@dataclass(frozen=True, eq=False)
class GeneralizedLinearModel(Model, kind="log_linear"):
    linear: LinearPredictor

    def predict(self, table: Table) -> Predictions:
        return Predictions(bounded_exp(self.linear.scores(table)[:, 0]))

    def attribute(self, table: Table, toward: Array) -> Attribution:
        return self.linear.attribute(table, lambda scores: bounded_exp(scores[:, 0]))

    def explain(self, table: Table) -> list[Explanation]:
        return self.linear.explain_score(self, table, "log of the target")

    def describe(self) -> Description:
        title = "How each column multiplies the answer"
        return {"coefficients": self.linear.describe(title, ["log of the answer"], "ratio")}

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        self.check_outputs(len(self.linear.intercepts), checks)
