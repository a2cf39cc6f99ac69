"""Regression on another scale, or around a trend."""

import time
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.attribution import Attribution
from plainfit_models.core.errors import Refusal, suggestion
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema
from plainfit_models.core.splits import Splits, sample
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table
from plainfit_models.meta.wrapping import Wrapper, refuse_auto_inside

_ROWS_FOR_SMEARING = 5000
# A line that leaves the training rows far behind must not become astronomical.
LOG_HEADROOM = np.log(10)


@dataclass(frozen=True)
class TransformedTarget(Wrapper):
    """Any regression, fitted to the target's logarithm or to what a straight trend leaves of it.

    The learner sees g(y) − slope·t, where g is the scale and t the trend's column. Trees cannot
    follow a trend past their training rows, and this line can.
    """

    name = "transformed_target"
    tasks = ("regression",)

    scale: Literal["none", "log"] = param("none", help="log suits amounts with a long upper tail.")
    trend: str | None = param(None, help="A date or a number, along which a line is fitted first.")
    half_life: float | None = param(
        None, above=0, help="Rows this many days or units before the last count half in the trend."
    )
    non_negative: bool = param(False, help="Answer 0 in place of anything less.")

    def takes_exposure(self) -> bool:
        return False

    def seconds(self, schema: Schema, rows: int) -> float:
        return self.learner.seconds(schema, rows)

    def check(self, schema: Schema, rows: int) -> None:
        refuse_auto_inside(self.learner, "params.learner")
        self.learner.check(schema, rows)
        numbers = [column.name for column in schema.numbers]
        if self.trend is not None and self.trend not in numbers:
            detail = f'"{self.trend[:60]}" is not a feature that holds dates or numbers.'
            hint = suggestion(self.trend, numbers)
            raise Refusal("invalid_parameter", f"{detail} {hint}", "params.trend")

    def _transform(self, table: Table) -> "TargetTransform":
        return TargetTransform.fit(table, self.scale == "log", self.trend, self.half_life)

    def fit(self, table: Table, run: Run) -> "TransformedModel":
        transform = self._transform(table)
        inner = self.learner.fit(transform.apply(table), run)
        model = TransformedModel(table.schema, inner, transform, 1.0, self.non_negative)
        if transform.shift is None:
            return model
        # exp(the mean logarithm) is below the mean, so the answers are scaled to the right total.
        rows = sample(table, _ROWS_FOR_SMEARING, np.random.default_rng(run.seed))
        answered = rows.row_weights @ np.exp(model.scaled_answers(rows).values)
        wanted = rows.row_weights @ (rows.y + transform.shift)
        return replace(model, smearing=float(wanted / answered))

    def validated(
        self, table: Table, splits: Splits, stop_by: float, run: Run
    ) -> tuple[Learner, Predictions]:
        """The inner learner is settled first. Each split then fits a trend of its own."""
        settled = self
        settles_something = type(self.learner).validated is not Learner.validated
        if settles_something:
            transformed = self._transform(table).apply(table)
            halfway = (time.monotonic() + stop_by) / 2
            inner, _ = self.learner.validated(transformed, splits, halfway, run)
            settled = replace(self, learner=inner)
        return settled, settled.held_out(table, splits, run)


@dataclass(frozen=True)
class TargetTransform(Stored, kind="target_transform"):
    """With a `shift`, y becomes ln(y + shift). Then slope·(t − centre) is taken from it."""

    shift: float | None
    highest: float
    column: str | None = None
    centre: float = 0.0
    slope: float = 0.0

    @classmethod
    def fit(
        cls, table: Table, logarithm: bool, column: str | None, half_life: float | None
    ) -> Self:
        y, shift = table.y, None
        if logarithm:
            if y.min() < 0:
                detail = "A log scale needs a target that is never below zero."
                raise Refusal("invalid_parameter", detail, "params.scale")
            # Zero has no logarithm, so a target that reaches it is raised by a small usual amount.
            positive = y[y > 0] if y.any() else [1.0]
            shift = 0.0 if y.min() > 0 else float(np.quantile(positive, 0.1))
            y = np.log(y + shift)
        transform = cls(shift, float(y.max()))
        if column is None or column not in table.columns:  # A search may have left it out.
            return transform
        if not (known := ~np.isnan(table[column])).any():
            return transform
        t, y, weights = table[column][known], y[known], table.row_weights[known]
        if half_life:
            weights = weights * 0.5 ** ((t.max() - t) / half_life)
        centre = float(np.average(t, weights=weights))
        variance = weights @ (t - centre) ** 2
        slope = float((weights * (t - centre)) @ (y - y.mean()) / variance) if variance else 0.0
        return replace(transform, column=column, centre=centre, slope=slope)

    def trend(self, table: Table) -> Array:
        if self.column is None:
            return np.zeros(len(table))
        return np.asarray(self.slope * np.nan_to_num(table[self.column] - self.centre))

    def apply(self, table: Table) -> Table:
        scaled = table.y if self.shift is None else np.log(table.y + self.shift)
        return replace(table, target=scaled - self.trend(table))


@dataclass(frozen=True, eq=False)
class TransformedModel(Model, kind="transformed"):
    inner: Model
    transform: TargetTransform
    smearing: float
    non_negative: bool

    def scaled_answers(self, table: Table) -> Predictions:
        """The answers with their trend, still on the scale that they were learned on."""
        found = self.inner.predict(table)
        values = found.values + self.transform.trend(table)
        if self.transform.shift is not None:
            values = np.minimum(values, self.transform.highest + LOG_HEADROOM)
        return Predictions(values, warnings=found.warnings)

    def _unscaled(self, scaled: Array) -> Array:
        if self.transform.shift is not None:
            bounded = np.minimum(scaled, self.transform.highest + LOG_HEADROOM)
            scaled = self.smearing * np.exp(bounded) - self.transform.shift
        return np.maximum(scaled, 0) if self.non_negative else scaled

    def predict(self, table: Table) -> Predictions:
        scaled = self.scaled_answers(table)
        return Predictions(self._unscaled(scaled.values), warnings=scaled.warnings)

    def attribute(self, table: Table, toward: Array) -> Attribution:
        found, trend = self.inner.attribute(table, toward), self.transform.trend(table)
        if name := self.transform.column:
            is_date = any(c.name == name and c.type == "date" for c in self.schema.features)
            found = found.plus(
                Attribution({name: trend}, {name: {"trend": trend}} if is_date else {})
            )
        return found.through(self._unscaled, self.inner.predict(table).values + trend)

    def explain(self, table: Table) -> list[Explanation]:
        return self.explain_answers(table)

    def describe(self) -> descriptions.Description:
        shift, column = self.transform.shift, self.transform.column
        learned = "y" if shift is None else f"ln(y + {shift:g})" if shift else "ln(y)"
        facts: dict[str, str | float] = {"learned as": learned, "never below 0": self.non_negative}
        if column is not None:
            facts[f"trend for one day or unit of {column}"] = self.transform.slope
        return self.inner.describe() | {"target": descriptions.facts("The target, y", facts)}
