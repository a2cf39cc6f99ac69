"""Routes for predicting."""

from flask import Response, request

from plainfit.errors import Problem
from plainfit.prediction import files
from plainfit.prediction.model_cache import LoadedModel
from plainfit.prediction.predictor import Options
from plainfit.records import Json
from plainfit.tabular.raw_table import Columns, Records
from plainfit.web import bodies
from plainfit.web.api import json_rows, replies
from plainfit.web.api.answer_files import CSV, XLSX, answer_file
from plainfit.web.api.model_contract import model_document
from plainfit.web.api.schemas.predictions import PredictionOptions
from plainfit.web.context import call_to, grant, model_named, service
from plainfit.web.routing import FORM_WITH_FILE, Routes
from plainfit.web.streaming import Reply
from plainfit_models.core.errors import DataWarning

routes = Routes("Predicting")
PREDICT = "/models/<model>/predict"
_OPTIONS = PredictionOptions()
_JSON = "application/json"
_FILES = (
    "multipart/form-data",
    "application/octet-stream",
    "text/plain",
    "text/tab-separated-values",
    "application/vnd.ms-excel",
    CSV,
    XLSX,
)


@routes.add(
    "POST",
    PREDICT,
    role="predict",
    query=_OPTIONS,
    accepts={
        _JSON: json_rows.BODY,
        CSV: {"type": "string"},
        "multipart/form-data": FORM_WITH_FILE,
    },
    replies={200: (replies.Answers, CSV, XLSX)},
)
def predict(model: str, query: Json) -> Response | Reply:
    """Predict rows, sent as JSON or a file. `Accept: text/csv` returns them with their answers."""
    call, kind = call_to(model), request.mimetype
    loaded = call.loaded
    rows: Records | Columns
    warnings: list[DataWarning] = []
    if bodies.is_json():
        rows, options = json_rows.decode(call, bodies.raw_body(), query)
    elif kind in (*_FILES, *bodies.UNLABELLED):
        rows, warnings, query = _sent_file(loaded, query)
        options = Options.among(query)
    else:
        raise Problem(415, "unsupported_format", f"Send JSON or CSV, not {kind}.")
    wanted = _JSON
    if may_want_a_file(request.headers.get("Accept", "")):
        wanted = request.accept_mimetypes.best_match((_JSON, CSV, XLSX), _JSON)
    answers = call.predict(rows, options if wanted == _JSON else options.for_table())
    answers.warnings[:0] = warnings
    if wanted != _JSON:
        return answer_file(loaded, rows, answers, query.get("prefix", ""), wanted)
    return json_rows.encode(loaded, answers)


def may_want_a_file(accept: str) -> bool:
    return "csv" in accept or "sheet" in accept


def _sent_file(loaded: LoadedModel, query: Json) -> tuple[Columns, list[DataWarning], Json]:
    """The file's rows, the warnings of reading it, and the options with any form's over them."""
    with bodies.file_of_rows() as (path, form):
        options = query | bodies.checked(_OPTIONS, form)
        reading = files.read_options(options)
        return *files.read_file(loaded.reader, path, reading, service().settings), options


@routes.add("GET", "/models/<model>/openapi.json", role="predict", replies={200: Json})
def get_model_contract(model: str) -> Json:
    """This model's own prediction contract, with its columns, categories and classes."""
    version, loaded = model_named(model)
    return model_document(model, version.record, loaded, request.host_url.rstrip("/"), grant().role)
