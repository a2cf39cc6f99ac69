"""A constant classifier, for training rows that are all of one class, as a fold's may be."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from plainfit_models.core.descriptions import Description, facts
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.model import Model
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.table import Table


@dataclass(frozen=True, eq=False)
class Constant(Model, kind="constant"):
    answer: int

    @classmethod
    def fit(cls, table: Table, run: Run) -> Self:
        answer = int(table.class_totals().argmax())
        run.trace(answer=table.schema.classes[answer])
        return cls(table.schema, answer)

    def predict(self, table: Table) -> Predictions:
        return Predictions.most_probable(np.eye(len(self.labels))[[self.answer] * len(table)])

    def describe(self) -> Description:
        return {"answer": facts("One answer for every row", {"answer": self.labels[self.answer]})}

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.require(0 <= self.answer < len(self.labels), "answer")
