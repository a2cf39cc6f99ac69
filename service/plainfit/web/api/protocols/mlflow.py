"""MLflow's scoring protocol, so that a caller of `mlflow models serve` changes only its URL."""

from functools import partial
from importlib.metadata import version
from typing import Any, NotRequired, TypedDict

from flask import Response, request

from plainfit.errors import Problem, unusable
from plainfit.prediction import files
from plainfit.prediction.answers import Answers
from plainfit.prediction.model_cache import LoadedModel
from plainfit.prediction.options import DEFAULTS, Options
from plainfit.records import Json
from plainfit.settings import Settings
from plainfit.tabular.grid import check_rows
from plainfit.tabular.raw_table import Columns, Records
from plainfit.web import bodies
from plainfit.web.api.answer_files import warning_header
from plainfit.web.context import Call, Question, call_to, model_named
from plainfit.web.routing import Routes, reply
from plainfit.web.streaming import Reply, json_reply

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


def answer_error(problem: Problem) -> Response:
    body = {"error_code": _CODES.get(problem.status, "BAD_REQUEST"), "message": problem.detail}
    return reply(body, 400 if problem.status == 422 else problem.status)


routes = Routes("MLflow scoring", "/mlflow", ScoringError, answer_error)
INVOKE = "/<model>/invocations"


@routes.add(
    "POST",
    INVOKE,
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
def invoke(model: str) -> Reply:
    """Predict from `dataframe_split`, `dataframe_records`, `instances`, `inputs` or CSV."""
    call = call_to(model)
    if request.is_json:
        return call.answer(read_question(call, bodies.raw_body()))
    if request.mimetype != "text/csv":
        raise Problem(415, "unsupported_format", "Send application/json or text/csv.")
    with bodies.file_of_rows() as (path, _):
        rows, warnings = files.read_as_pandas_would(call.reader, path, call.service.settings)
    answers = call.predict(rows, DEFAULTS)
    answers.warnings[:0] = warnings
    return _reply(call.loaded, answers)


def read_question(call: Call, content: bytes) -> Question:
    """From a JSON body."""
    body = bodies.parse_rows(content, call.service, call.caller)
    rows, params = _rows(body, call.reader.features, call.service.settings), body.get("params")
    ids = params.get("ids") if isinstance(params, dict) else None
    loaded, options = call.loaded, DEFAULTS if ids is None else Options(ids=ids)
    return Question(loaded, rows, options, partial(_reply, loaded))


def _reply(loaded: LoadedModel, answers: Answers) -> Reply:
    found = json_reply({"predictions": answers.predictions, **answers.extras()})
    found.headers["X-Model"] = f"{loaded.name}@{loaded.version}"
    found.headers.update(warning_header(answers.warnings))
    return found


def _rows(body: Json, features: list[str], settings: Settings) -> Records | Columns:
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
        check_rows(len(data), settings)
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
