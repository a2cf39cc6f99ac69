"""The route that forecasts the next periods."""

from typing import NotRequired, TypedDict

from flask import Response, request

from plainfit.prediction import files, forecasts
from plainfit.prediction.forecasts import Forecasts, Request
from plainfit.prediction.model_cache import LoadedModel
from plainfit.records import Json
from plainfit.web import bodies
from plainfit.web.api.answer_files import CSV, XLSX, answer_file
from plainfit.web.api.schemas.forecasts import ForecastOptions, NextPeriods, Outlook
from plainfit.web.context import call_to, caller, service
from plainfit.web.routing import Routes, reply
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.schema import Value

routes = Routes("Forecasting")
_JSON = "application/json"
_OPTIONS, _BODY = ForecastOptions(), NextPeriods()


class NextForecasts(TypedDict):
    """Each forecast has the keys, the time, any known columns, `prediction`, `low` and `high`."""

    model: str
    version: int
    forecasts: list[dict[str, Value | None]]
    ids: NotRequired[list[str]]
    warnings: list[DataWarning]


@routes.add(
    "POST",
    "/models/<model>/forecast",
    role="predict",
    query=_OPTIONS,
    accepts={_JSON: _BODY, CSV: {"type": "string"}},
    replies={200: (NextForecasts, CSV, XLSX)},
)
def forecast(model: str, query: Json) -> Response:
    """Forecast the next periods. The body is JSON, or a file of rows that came after training."""
    loaded = call_to(model).loaded
    asked, warnings = sent_request(loaded, query)
    found = forecasts.forecast(loaded, asked, service().predictor, caller())
    found.answers.warnings[:0] = warnings
    wanted = request.accept_mimetypes.best_match((_JSON, CSV, XLSX), _JSON)
    if wanted == _JSON:
        return reply(found.as_json(loaded, asked.prefix))
    return forecast_file(loaded, found, asked.prefix, wanted)


def forecast_file(loaded: LoadedModel, found: Forecasts, prefix: str, media_type: str) -> Response:
    return answer_file(loaded, found.rows, found.answers, prefix, media_type, found.types)


def sent_request(loaded: LoadedModel, query: Json) -> tuple[Request, list[DataWarning]]:
    """The request, and the warnings of reading its file if it is one."""
    may_be_json = request.is_json or request.mimetype in bodies.UNLABELLED
    if may_be_json and not (start := bodies.raw_body().lstrip()[:1]):
        return Request.from_json(_outlook(query)), []
    if may_be_json and (request.is_json or start == b"{"):
        body = bodies.checked(_BODY, bodies.parse_rows(bodies.raw_body(), service(), caller()))
        return Request.from_json(_outlook(query) | body), []
    with bodies.file_of_rows() as (path, form):
        options = query | bodies.checked(_OPTIONS, form)
        reader, reading = forecasts.history_reader(loaded), files.read_options(options)
        rows, warnings = files.read_file(reader, path, reading, service().settings)
    return Request(**_outlook(options), history=rows), warnings


def _outlook(options: Json) -> Json:
    return {key: value for key, value in options.items() if key in Outlook._declared_fields}
