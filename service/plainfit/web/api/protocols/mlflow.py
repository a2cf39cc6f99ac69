"""MLflow's scoring protocol, so that a caller of `mlflow models serve` changes only its URL."""

from importlib.metadata import version
from typing import Any, NotRequired, TypedDict

from flask import Response, request

from plainfit.errors import Problem, unusable
from plainfit.prediction import files
from plainfit.prediction.options import Options
from plainfit.records import Json
from plainfit.tabular.grid import check_rows
from plainfit.tabular.raw_table import Columns, Records
from plainfit.web import bodies
from plainfit.web.api.answer_files import warning_header
from plainfit.web.context import model_named, model_to_call, predict, service
from plainfit.web.routing import Routes, reply
from plainfit_models.core.errors import DataWarning

_FORMS = ("dataframe_split", "dataframe_records", "instances", "inputs")
_CODES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "RESOURCE_DOES_NOT_EXIST",
    429: "REQUEST_LIMIT_EXCEEDED",
    500: "INTERNAL_ERROR",
    503: "TEMPORARILY_UNAVAILABLE",
}


class ScoringError(TypedDict):
    error_code: str
    message: str


class Scores(TypedDict):
    predictions: list[Any]
    ids: NotRequired[list[str | None]]
    scores: NotRequired[list[float | None]]


def _error(problem: Problem) -> Response:
    body = {"error_code": _CODES.get(problem.status, "BAD_REQUEST"), "message": problem.detail}
    return reply(body, 400 if problem.status == 422 else problem.status)


routes = Routes("MLflow scoring", "/mlflow", ScoringError, _error)


@routes.add(
    "POST",
    "/<model>/invocations",
    role="predict",
    accepts={
        "application/json": {
            "type": "object",
            "properties": {form: {} for form in (*_FORMS, "params")},
        },
        "text/csv": {"type": "string"},
    },
    replies={200: Scores},
)
def invoke(model: str) -> Response:
    """Predict from `dataframe_split`, `dataframe_records`, `instances`, `inputs` or CSV."""
    reader, loaded = model_named(model)[1].reader, model_to_call(model)
    rows: Records | Columns
    warnings, options = list[DataWarning](), Options()
    if request.mimetype == "text/csv":
        with bodies.file_of_rows() as (path, _):
            rows, warnings = files.read_as_pandas_would(reader, path, service().settings)
    elif request.is_json:
        body = bodies.parsed_rows(bodies.raw_body())
        rows = _rows(body, reader.features)
        if isinstance(params := body.get("params"), dict):
            options = Options(ids=params.get("ids"))
    else:
        raise Problem(415, "unsupported_format", "Send application/json or text/csv.")
    answers = predict(loaded, rows, options)
    response = reply({"predictions": answers.predictions, **answers.extras()})
    response.headers["X-Model"] = f"{loaded.name}@{loaded.version}"
    response.headers.update(warning_header(warnings + answers.warnings))
    return response


def _rows(body: Json, features: list[str]) -> Records | Columns:
    forms = [form for form in _FORMS if isinstance(body, dict) and form in body]
    if len(forms) != 1:
        raise unusable(
            "invalid_request", f"Send a JSON object with exactly one of {', '.join(_FORMS)}."
        )
    [form], data = forms, body[forms[0]]
    if form == "dataframe_split":
        if not isinstance(data, dict) or not isinstance(names := data.get("columns", []), list):
            raise unusable("invalid_request", '"dataframe_split" must hold "columns" and "data".')
        # A frame made from an array has numbers for names.
        named = any(isinstance(name, str) for name in names)
        return Columns.of_matrix(data.get("data"), list(map(str, names)) if named else features)
    if isinstance(data, dict):
        return Columns.checked(
            {name: each if isinstance(each, list) else [each] for name, each in data.items()}
        )
    if isinstance(data, list) and data and not isinstance(data[0], dict):
        check_rows(len(data), service().settings)
        return Columns.of_matrix(
            [row if isinstance(row, list) else [row] for row in data], features
        )
    return Records.checked(data, form)


def _alive(model: str) -> Response:
    model_named(model)
    return Response("\n", mimetype="text/plain")


@routes.add("GET", "/<model>/ping", role="predict", replies={200: ("text/plain",)})
def ping(model: str) -> Response:
    """Whether the model can answer."""
    return _alive(model)


@routes.add("GET", "/<model>/health", role="predict", replies={200: ("text/plain",)})
def health(model: str) -> Response:
    """The same as ping."""
    return _alive(model)


@routes.add("GET", "/<model>/version", role="predict", replies={200: ("text/plain",)})
def server_version(model: str) -> Response:
    """The server's version."""
    model_named(model)
    return Response(version("plainfit"), mimetype="text/plain")
