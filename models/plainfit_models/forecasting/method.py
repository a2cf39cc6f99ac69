"""A forecasting method, and what it learns from a panel."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

from plainfit_models.core.descriptions import Description
from plainfit_models.core.errors import Refusal
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table
from plainfit_models.forecasting.panel import Panel, Query


@dataclass(frozen=True, eq=False)
class Member(Stored, ABC):
    """What one method has learned. A model blends one or more."""

    @abstractmethod
    def predict(self, panel: Panel, query: Query) -> Array:
        """Forecast each row from the values that its series has before its period."""

    def moved_to(self, panel: Panel) -> Self:
        """This member for other series, or for the same ones with newer values."""
        return self

    def take(self, series: Array) -> Self:
        """This member for some of its panel's series."""
        return self

    def fits(self, panel: Panel) -> bool:
        """For a model from a file: whether what it holds for each series is for this panel's."""
        return True

    @abstractmethod
    def describe(self, panel: Panel) -> Description: ...


@dataclass(frozen=True)
class Method(Learner):
    """A learner that reads series, and not independent rows."""

    tasks = ("forecast",)
    fits_each_series: ClassVar[bool] = True
    """Whether its work grows with the series. Otherwise it learns from a sample of them all."""

    def takes_weights(self) -> bool:
        return False

    def takes_exposure(self) -> bool:
        return False

    @abstractmethod
    def learn(self, panel: Panel, run: Run) -> Member: ...

    def check(self, schema: Schema, rows: int) -> None:
        """A series needs no column but its time, which is checked as the series are found."""

    def fit(self, table: Table, run: Run) -> Model:
        """Rows alone do not say which are a series. `forecasting.training.train` is told that."""
        detail = f"{self.name} forecasts series, so it cannot be used inside another learner."
        raise Refusal("unsuitable_algorithm", detail, "params")
