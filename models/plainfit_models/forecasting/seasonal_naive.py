"""The seasonal naive method (Hyndman and Athanasopoulos, section 5.2)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from plainfit_models.forecasting.local import Components, SeasonalMethod
from plainfit_models.forecasting.panel import Panel


@dataclass(frozen=True)
class SeasonalNaive(SeasonalMethod):
    """Repeat the last season: next March will be as last March was.

    ŷ(T + h) = y(T + h − m·k), with k the fewest seasons of m periods that reach a known value.
    A series that has none repeats its last value.
    """

    name = "seasonal_naive"

    def components(self, panel: Panel) -> Components:
        season, series = self.season_of(panel), np.arange(len(panel))[:, None]
        periods = panel.ends[:, None] + np.arange(1 - season, 1)
        periods = np.where(periods < panel.starts[:, None], panel.ends[:, None], periods)
        last_season = panel.filled[panel.positions(series, periods)]
        level = last_season.mean(axis=1)
        return Components.flat(level, {})._replace(seasonal=last_season - level[:, None])

    def working(self, panel: Panel) -> list[dict[str, Any]]:
        shifted = np.append(np.full(self.season_of(panel), np.nan), panel.filled)
        return [{"forecast": forecast} for forecast in shifted[: len(panel.values)]]
