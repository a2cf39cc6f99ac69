"""Exponential smoothing as ETS models (Hyndman and Athanasopoulos, chapter 8)."""

from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

import numpy as np

from plainfit_models.core.errors import Refusal
from plainfit_models.core.params import param
from plainfit_models.core.schema import Schema
from plainfit_models.core.table import Array
from plainfit_models.forecasting.local import Components, SeasonalMethod, or_nan
from plainfit_models.forecasting.panel import Panel

# Each option with the textbook's letter. A kernel knows an option by its index here.
_ERRORS = {"additive": "A", "multiplicative": "M"}
_TRENDS = {"none": "N", "additive": "A", "damped": "Ad"}
_SEASONALS = {"none": "N", "additive": "A", "multiplicative": "M"}
_SIMPLEST = (0, 0, 0)
_LEAST_STEP_FOR_UNDAMPED = 28
"""In days. The slope of a few hours or days, carried on for ever, is absurd."""
_PARAMETERS = ("alpha", "beta", "gamma", "phi", "initial_level", "initial_slope")


@dataclass(frozen=True)
class ExponentialSmoothing(SeasonalMethod):
    """A level, a slope and a season, each moved a little by every error.

    With e the error of the forecast ℓ + φ·b + s: ℓ ← ℓ + φ·b + α·e, b ← φ·b + β·e, s ← s + γ·e.
    A multiplicative season multiplies the forecast, and its errors are divided likewise. What is
    left null is chosen for each series: the numbers by maximum likelihood, and the form by AICc.
    A series that no asked form fits, being too short or not positive, gets ETS(A,N,N).
    """

    name = "exponential_smoothing"

    error: Literal["additive", "multiplicative"] | None = param(
        None, help="Whether errors keep their size, or grow with the level."
    )
    trend: Literal["none", "additive", "damped"] | None = param(None, help="The kind of trend.")
    seasonal: Literal["none", "additive", "multiplicative"] | None = param(
        None, help="The kind of seasonal pattern."
    )
    alpha: float | None = param(None, minimum=0, maximum=1, help="How fast the level moves.")
    beta: float | None = param(
        None, minimum=0, maximum=1, help="How fast the slope moves. It is α times Holt's β*."
    )
    gamma: float | None = param(None, minimum=0, maximum=1, help="How fast the season moves.")
    phi: float | None = param(
        None, above=0, maximum=1, help="The share of a damped slope that each step keeps."
    )
    initial_level: float | None = param(None, help="The level before the first period.")
    initial_slope: float | None = param(None, help="The slope before the first period.")

    def check(self, schema: Schema, rows: int) -> None:
        least_alpha, most_alpha = self.beta or 0, 1 - (self.gamma or 0)
        alpha = least_alpha if self.alpha is None else self.alpha
        if not least_alpha <= alpha <= most_alpha + 1e-12:
            detail = "Smoothing is stable only where beta ≤ alpha ≤ 1 − gamma."
            raise Refusal("invalid_parameter", detail, "params.alpha")

    def _forms(self, step_days: float) -> Array:
        """(forms, 3): the error, trend and seasonal of each form to try, and then the simplest."""
        options = (_ERRORS, self.error), (_TRENDS, self.trend), (_SEASONALS, self.seasonal)
        allowed = [
            [index for index, option in enumerate(names) if asked in (None, option)]
            for names, asked in options
        ]
        # Additive errors with a multiplicative season are unstable, so they must be asked for.
        forms = [form for form in product(*allowed) if self.error or (form[0], form[2]) != (0, 2)]
        if step_days < _LEAST_STEP_FOR_UNDAMPED and not self.trend:
            forms = [form for form in forms if form[1] != 1]
        return np.array([*forms, _SIMPLEST])

    def _fit(self, panel: Panel) -> tuple[Array, Array, Array, Array]:
        """Each series' form and parameters, its last level and slope, and its seasonal terms."""
        from plainfit_models.forecasting.smoothing_kernels import fit_all

        given = np.array([or_nan(getattr(self, name)) for name in _PARAMETERS])
        starts = self._seasonal_starts(panel)
        forms = self._forms(panel.layout.calendar.step_days)
        return fit_all(panel.values, panel.filled, panel.offsets, forms, given, starts)

    def _seasonal_starts(self, panel: Panel) -> Array:
        """(3, series, season): the first seasonal terms for each of the kinds of season."""
        from plainfit_models.forecasting.panel_kernels import seasonal_indices

        arguments = panel.filled, panel.offsets, self.season_of(panel)
        differences, ratios = (seasonal_indices(*arguments, each, False) for each in (False, True))
        return np.array([np.zeros_like(ratios), differences, ratios])

    def components(self, panel: Panel) -> Components:
        forms, parameters, states, seasonal = self._fit(panel)
        _, trends, seasonals = forms.T
        alpha, beta, gamma, phi = parameters.T[:4]
        estimates = {
            "form": np.array([_form_name(*form) for form in forms.tolist()], dtype=object),
            "alpha": alpha,
            "beta": np.where(trends > 0, beta, np.nan),
            "gamma": np.where(seasonals > 0, gamma, np.nan),
            "phi": np.where(trends == 2, phi, np.nan),
        }
        return Components(states[:, 0], states[:, 1], phi, seasonal, seasonals == 2, estimates)

    def working(self, panel: Panel) -> list[dict[str, Any]]:
        from plainfit_models.forecasting.smoothing_kernels import smooth

        [form], [parameters], *_ = self._fit(panel)
        path, seasonal = np.empty((len(panel.values), 4)), self._seasonal_starts(panel)[form[2], 0]
        smooth(panel.values, form, parameters, seasonal, path)
        names = ("forecast", "level", "slope", "seasonal")
        return [dict(zip(names, row, strict=True)) for row in path]


def _form_name(*form: int) -> str:
    options = zip((_ERRORS, _TRENDS, _SEASONALS), form, strict=True)
    return f"ETS({','.join(list(letters.values())[index] for letters, index in options)})"
