"""A series' past, its forecast and the range round it."""

import numpy as np

from plainfit.rendering.plots import style
from plainfit.rendering.plots.style import Axes, colour
from plainfit_models.core.table import Array
from plainfit_models.forecasting.forecaster import Forecaster
from plainfit_models.forecasting.outlook import Question, outlook
from plainfit_models.forecasting.ranges import USUAL_LEVEL

_HORIZONS_SHOWN, _CYCLES_SHOWN, _LEAST_SHOWN = 4, 3, 30


def forecast(model: Forecaster, series: int, axes: Axes) -> None:
    from matplotlib import dates

    layout, alone = model.panel.layout, model.panel.take(np.array([series]))
    ahead = outlook(model, Question(wanted=[model.panel.key_values(series)]))
    shown = _HORIZONS_SHOWN * layout.horizon, _CYCLES_SHOWN * layout.calendar.cycle, _LEAST_SHOWN
    past = alone.tail(max(shown))
    before, after = _moments(layout.calendar.dates(past.everything().periods)), _moments(ahead.days)
    marker = "." if len(before) <= 60 else None
    lines = axes.plot(before, past.values, color=colour(0), linewidth=1.2, marker=marker, ms=4)
    lines += axes.plot(after, ahead.forecasts, color=colour(1), ls="--", marker=marker, ms=4)
    band = axes.fill_between(after, *ahead.bounds.T, color=colour(1), alpha=0.25, linewidth=1)
    ticks = dates.AutoDateLocator(minticks=3, maxticks=6)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(ticks)
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks))  # type: ignore[no-untyped-call]
    axes.grid(alpha=0.25)
    style.name_axes(axes, y=model.schema.target.name if model.schema.target else "")
    style.legend(axes, [*lines, band], ["past", "forecast", f"{USUAL_LEVEL:.0%} range"])
    if layout.keys:
        style.note(axes, style.short(model.panel.name(series), 100))


def _moments(days: Array) -> Array:
    return np.round(days * 86_400).astype("datetime64[s]")
