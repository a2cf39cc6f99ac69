"""What leads a forecast's page: a chosen series' plot and figures, and the workbook of them all."""

from typing import Any

from flask import Response

from plainfit.errors import not_found
from plainfit.prediction import forecasts
from plainfit.prediction.model_cache import LoadedModel
from plainfit.rendering import plots
from plainfit.web.api.answer_files import XLSX
from plainfit.web.api.forecasts import forecast_file
from plainfit.web.api.models import svg_response
from plainfit.web.context import caller, grant, model_named, service
from plainfit.web.routing import Routes
from plainfit.web.ui.forms import Field, Values, whole_in_query
from plainfit_models.forecasting.forecaster import Forecaster
from plainfit_models.forecasting.outlook import Question, outlook

routes = Routes("Pages", prefix="")
_MOST_CHOICES = 1000


def leading_section(loaded: LoadedModel) -> dict[str, Any] | None:
    """What `forecast.html` shows. A key that may only predict sees nothing of the past."""
    if not isinstance(model := loaded.model, Forecaster) or grant().role == "predict":
        return None
    panel, series = model.panel, _chosen_series(model)
    largest = sorted({*model.largest_first[:_MOST_CHOICES].tolist(), series})
    found = outlook(model, Question(wanted=[panel.key_values(series)]))
    periods = zip(*panel.layout.time.shown(found.days), strict=True)
    lines = zip(periods, found.forecasts.tolist(), found.bounds.tolist(), strict=True)
    return {
        "series": series,
        "series_count": len(panel),
        "choice": Field("series", "Series", choices={str(i): panel.name(i) for i in largest}),
        "chosen": Values({"series": str(series)}),
        "headings": [" ".join(panel.layout.time.names), "forecast", "low", "high"],
        "rows": [[" ".join(map(str, period)), y, *bounds] for period, y, bounds in lines],
        "warnings": found.warnings,
    }


def _chosen_series(model: Forecaster) -> int:
    """By default the largest."""
    if (series := whole_in_query("series")) is None:
        return int(model.largest_first[0])
    if series >= len(model.panel):
        raise not_found(f"series {series}", f"The model has {len(model.panel):,}.")
    return series


@routes.add("GET", "/ui/models/<model>/forecast.svg")
def plot(model: str) -> Response:
    forecaster = forecasts.forecaster_of(model_named(model)[1])
    return svg_response(plots.draw_forecast(forecaster, _chosen_series(forecaster)))


@routes.add("GET", "/ui/models/<model>/forecast.xlsx", role="predict")
def workbook(model: str) -> Response:
    _, loaded = model_named(model)
    found = forecasts.forecast(loaded, forecasts.Request(), service().predictor, caller())
    taken = {"prediction", "low", "high"} & found.rows.values.keys()
    response = forecast_file(loaded, found, "forecast_" if taken else "", XLSX)
    response.headers.set("Content-Disposition", "attachment", filename=f"{loaded.name}.xlsx")
    return response
