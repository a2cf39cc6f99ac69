"""Counts and amounts that are proportional to an exposure, such as the years of a policy."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.attribution import Attribution
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.model import Model
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.table import Array, Table


def as_rates(table: Table) -> Table:
    """The target for one unit of exposure, weighted by the exposure.

    Its Poisson likelihood is that of the counts with the log of the exposure as an offset.
    """
    table.check_exposures()
    rates, weights = table.y / table.exposures, table.row_weights * table.exposures
    return replace(table.without_exposure(), target=rates, weights=weights)


@dataclass(frozen=True, eq=False)
class PerExposure(Model, kind="per_exposure"):
    """Answers with a row's exposure times what the model `rate` predicts for one unit."""

    rate: Model
    mean_exposure: float

    @classmethod
    def of(cls, table: Table, rate: Model) -> Self:
        return cls(table.schema, rate, float(np.average(table.exposures, weights=table.weights)))

    def _exposures(self, table: Table) -> Array:
        own = replace(table, schema=self.schema)
        own.check_exposures(allow_zero=True)
        return own.exposures

    def predict(self, table: Table) -> Predictions:
        return Predictions(self._exposures(table) * self.rate.predict(table).values)

    def attribute(self, table: Table, toward: Array) -> Attribution:
        """Shapley values of the product, from the base rate at the mean exposure."""
        exposures, rates = self._exposures(table), self.rate.predict(table).values
        of_rates = self.rate.attribute(table, toward)
        base_rates = rates - of_rates.total()
        of_exposure = (exposures - self.mean_exposure) * (rates + base_rates) / 2
        scaled = of_rates.scaled((exposures + self.mean_exposure) / 2)
        return scaled.plus(Attribution({str(self.schema.exposure): of_exposure}))

    def explain(self, table: Table) -> list[Explanation]:
        return self.explain_answers(table)

    def describe(self) -> descriptions.Description:
        facts = {"column": self.schema.exposure, "mean in training": self.mean_exposure}
        exposure = descriptions.facts("The exposure, which multiplies every answer", facts)
        return self.rate.describe() | {"exposure": exposure}

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.require(self.schema.exposure is not None and not self.labels, "schema")
