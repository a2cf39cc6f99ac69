"""Demand that is mostly zero, by the method of Teunter, Syntetos and Babai (2011)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from plainfit_models.core.params import param
from plainfit_models.core.table import Array
from plainfit_models.forecasting.local import Components, LocalMethod
from plainfit_models.forecasting.panel import Panel

_USUAL_RATES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3)


@dataclass(frozen=True)
class Intermittent(LocalMethod):
    """For sparse demand: the smoothed chance of any demand, times its smoothed size.

    Every period, p ← p + β·([y ≠ 0] − p). When there is demand, z ← z + α·(y − z). The forecast
    is p·z, and both start at the series' means. Unlike in Croston's method (Hyndman and
    Athanasopoulos, section 13.2), the forecast falls while nothing sells.
    """

    name = "intermittent"

    alpha: float | None = param(
        None, above=0, maximum=1, help="How fast the size moves. By default fitted to each series."
    )
    beta: float | None = param(
        None, above=0, maximum=1, help="How fast the chance moves. By default fitted likewise."
    )

    def components(self, panel: Panel) -> Components:
        from plainfit_models.forecasting.intermittent_kernels import fit_all

        found = fit_all(panel.values, panel.offsets, _rates(self.alpha), _rates(self.beta))
        alpha, beta, chance, size = found.T
        estimates = {"alpha": alpha, "beta": beta, "chance": chance, "size": size}
        return Components.flat(chance * size, estimates)

    def working(self, panel: Panel) -> list[dict[str, Any]]:
        from plainfit_models.forecasting.intermittent_kernels import smooth

        estimates, path = self.components(panel).estimates, np.empty((len(panel.values), 3))
        smooth(panel.values, estimates["alpha"][0], estimates["beta"][0], path)
        return [dict(zip(("forecast", "chance", "size"), row, strict=True)) for row in path]


def _rates(given: float | None) -> Array:
    return np.array(_USUAL_RATES if given is None else [given], dtype=np.float64)
