"""The Theta method (Assimakopoulos and Nikolopoulos, 2000), in Hyndman and Billah's form."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from plainfit_models.core.params import param
from plainfit_models.core.table import Array
from plainfit_models.forecasting.local import Components, SeasonalMethod, or_nan
from plainfit_models.forecasting.panel import Panel, ragged_ranges


@dataclass(frozen=True)
class Theta(SeasonalMethod):
    """Simple exponential smoothing, plus half the slope of a line through the whole series.

    ŷ(T + h) = ℓ(T) + b/2·(h − 1 + (1 − (1 − α)ᵀ)/α). A series whose autocorrelation shows a season
    is first adjusted by the classical decomposition (Hyndman and Athanasopoulos, section 3.4).
    """

    name = "theta"

    alpha: float | None = param(
        None, above=0, maximum=1, help="How fast the level moves. By default fitted to each series."
    )
    shrink_season: bool = param(
        False,
        help="Pull a noisy season toward none, in place of testing whether there is one.",
    )

    def components(self, panel: Panel) -> Components:
        from plainfit_models.forecasting.theta_kernels import fit_all

        adjusted, indices, is_multiplicative = self._seasonally_adjusted(panel)
        alpha, level, slope = fit_all(adjusted, panel.offsets, or_nan(self.alpha)).T
        level = level + slope / 2 * ((1 - (1 - alpha) ** panel.lengths) / alpha - 1)
        season = indices.shape[1]
        next_phases = (panel.lengths[:, None] + np.arange(season)) % season
        seasonal = np.take_along_axis(indices, next_phases, axis=1)
        damping = np.ones(len(panel))
        return Components(level, slope / 2, damping, seasonal, is_multiplicative, {"alpha": alpha})

    def _seasonally_adjusted(self, panel: Panel) -> tuple[Array, Array, Array]:
        """The adjusted values, each series' indices, and whether those are multiplicative."""
        from plainfit_models.forecasting.panel_kernels import seasonal_indices
        from plainfit_models.forecasting.theta_kernels import are_seasonal

        values, offsets, season = panel.filled, panel.offsets, self.season_of(panel)
        ratios = seasonal_indices(values, offsets, season, True, self.shrink_season)
        differences = seasonal_indices(values, offsets, season, False, self.shrink_season)
        is_seasonal = ~np.isnan(differences[:, 0])
        if not self.shrink_season:
            is_seasonal &= are_seasonal(values, offsets, season)
        is_multiplicative = is_seasonal & ~np.isnan(ratios[:, 0])
        indices = np.where(is_multiplicative[:, None], ratios, differences)
        indices[~is_seasonal] = 0
        series, steps = ragged_ranges(panel.lengths)
        own, divides = indices[series, steps % season], is_multiplicative[series]
        adjusted = np.where(divides, values / np.where(divides, own, 1), values - own)
        return adjusted, indices, is_multiplicative

    def working(self, panel: Panel) -> list[dict[str, Any]]:
        from plainfit_models.forecasting.theta_kernels import smooth

        adjusted, levels = self._seasonally_adjusted(panel)[0], np.empty(len(panel.values))
        smooth(adjusted, self.components(panel).estimates["alpha"][0], levels)
        return [{"adjusted": y, "level": level} for y, level in zip(adjusted, levels, strict=True)]
