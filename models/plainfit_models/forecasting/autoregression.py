"""One regression for all of a table's series (Montero-Manso and Hyndman, 2021)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from plainfit_models.algorithms.gradient_boosting import GradientBoosting
from plainfit_models.algorithms.linear_regression import LinearRegression
from plainfit_models.core.descriptions import Description
from plainfit_models.core.errors import Refusal
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema
from plainfit_models.core.table import Array, Table
from plainfit_models.forecasting import features
from plainfit_models.forecasting.lags import lags_of
from plainfit_models.forecasting.method import Member, Method
from plainfit_models.forecasting.panel import Panel, Query

BOOSTING = GradientBoosting(
    rounds=250, early_stopping=False, learning_rate=0.05, min_leaf=30, most_levels=63
)
_STEPS_A_VALUE = 6
"""The most examples that one value is the target of, each from another origin."""
_LEAST_EXAMPLES, _LEAST_HISTORY = 10, 4
_EXTREME_SHARE = 0.005
_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Autoregression(Method):
    """Learn how all the series go on from their past, with any algorithm for numbers.

    An example is a series, an origin and a step ahead (Hyndman and Athanasopoulos, sections 9.3
    and 12.4). Its columns are recent values, seasonal lags, the calendar and the known columns.
    Values are measured from the recent level, in units of the usual change, so that large and
    small series teach each other.
    """

    name = "autoregression"
    fits_each_series = False

    learner: Learner = param(BOOSTING, help="The algorithm that learns from the examples.")
    by_step: bool = param(
        False, help="Fit a model for each of the steps 1, 2, 3–4, 5–8, …, as a linear one needs."
    )
    examples: int = param(
        100_000, minimum=100, maximum=2_000_000, help="The most examples, drawn at random."
    )

    def check(self, schema: Schema, rows: int) -> None:
        if not self.learner.can_do("regression") or self.learner.has_time_limit():
            detail = "The learner must be one algorithm for numbers, such as linear_regression."
            raise Refusal("unsuitable_algorithm", detail, "params.learner")

    def learn(self, panel: Panel, run: Run) -> "AutoregressionMember":
        horizon, models, last_steps = panel.layout.horizon, list[Model](), list[int]()
        bands = _doubling(horizon) if self.by_step else [horizon]
        rng = np.random.default_rng(run.seed)
        for first, last in zip([0, *bands], bands, strict=False):
            table, last = _examples(panel, first + 1, last, self.examples // len(bands), rng)
            if table is None:
                break
            if isinstance(self.learner, LinearRegression):
                table = table.select(table.columns.keys() - features.CYCLIC_NUMBERS)
            self.learner.check(table.schema, len(table))
            models.append(self.learner.fit(table, run.child(parallel=True)))
            last_steps.append(last)
            run.trace(first_step=first + 1, last_step=last, examples=len(table))
        return AutoregressionMember(tuple(models), np.array(last_steps, dtype=np.int64))


def _doubling(horizon: int) -> list[int]:
    """
    >>> _doubling(12)
    [1, 2, 4, 8, 12]
    """
    return [min(2**power, horizon) for power in range((horizon - 1).bit_length() + 1)]


def _examples(
    panel: Panel, first_step: int, last_step: int, most: int, rng: np.random.Generator
) -> tuple[Table | None, int]:
    """The examples, or None if the series are too short for any, and their longest step."""
    cells = panel.everything()
    season = panel.layout.calendar.season
    history = max(min(season + 1, int(np.median(panel.lengths)) // 3), _LEAST_HISTORY)
    room = cells.periods - panel.starts[cells.series] + 1 - history
    targets = np.flatnonzero((room >= first_step) & ~np.isnan(panel.values))
    count = min(most, len(targets) * min(last_step - first_step + 1, _STEPS_A_VALUE))
    targets = np.sort(np.resize(rng.permutation(targets), count))
    steps = rng.integers(first_step, np.minimum(room[targets], last_step) + 1)
    query = cells.take(targets)
    table, level, scale = _table(panel, query, query.periods - steps, last_step)
    if np.count_nonzero(scale) < _LEAST_EXAMPLES:
        return None, 0
    usable = scale > 0
    y = (panel.values[targets] - level)[usable] / scale[usable]
    # A series that was nearly still and then jumped would otherwise outweigh all the others.
    y = np.clip(y, *np.quantile(y, [_EXTREME_SHARE, 1 - _EXTREME_SHARE]))
    return replace(table.take(usable), target=y), int(steps.max())


def _table(
    panel: Panel, query: Query, origins: Array, last_step: int
) -> tuple[Table, Array, Array]:
    """The rows' columns, with their levels and scales."""
    level, scale, lags = lags_of(panel, query, origins)
    steps = np.minimum(query.periods - origins, last_step).astype(np.float64)
    lags |= {"step": steps, "drift × step": lags["drift"] * steps}
    columns = features.numeric(lags) | features.context(panel, query)
    return features.regression_table(columns), level, scale


@dataclass(frozen=True, eq=False)
class AutoregressionMember(Member, kind="autoregression"):
    """Each of the `models` answers up to its one of the `last_steps`, and the last beyond that.

    With no model, as for very short series, it repeats the recent level.
    """

    models: tuple[Model, ...]
    last_steps: Array

    def predict(self, panel: Panel, query: Query) -> Array:
        pieces = range(0, len(query.series), _ROWS_AT_ONCE)
        return np.concatenate(
            [self._predict(panel, query.take(slice(i, i + _ROWS_AT_ONCE))) for i in pieces]
        )

    def _predict(self, panel: Panel, query: Query) -> Array:
        origins = np.minimum(query.periods - 1, panel.ends[query.series])
        table, level, scale = _table(panel, query, origins, self.last_steps.max(initial=1))
        bands = self.last_steps[:-1].searchsorted(query.periods - origins)
        changes = np.zeros(len(table))
        for band, model in enumerate(self.models):
            if (rows := bands == band).any():
                changes[rows] = model.predict(table if rows.all() else table.take(rows)).values
        return np.asarray(level + scale * changes)

    def describe(self, panel: Panel) -> Description:
        parts: Any = self.models[0].describe() if self.models else {}
        reach = f"Autoregression up to step {self.last_steps[:1].sum()}"
        return {name: part | {"title": f"{reach}: {part['title']}"} for name, part in parts.items()}

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.of_type("last_steps", np.int64, len(self.models))
