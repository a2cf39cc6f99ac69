"""Routes for predicting."""

import io
import json
from collections.abc import Sequence
from typing import Any

from flask import Response, request

from plainfit.errors import Problem, unusable
from plainfit.prediction import predictor
from plainfit.prediction.predictor import Answers
from plainfit.records import Json, Version
from plainfit.tabular.formats.json_tables import check_depth
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.storage import downloads
from plainfit.web import bodies
from plainfit.web.answering import Asker
from plainfit.web.api import replies
from plainfit.web.api.model_contract import model_document
from plainfit.web.api.schemas.predictions import Prediction, PredictionOptions
from plainfit.web.context import model_named, service
from plainfit.web.routing import Routes, reply
from plainfit_models.core.errors import DataWarning

routes = Routes("Predicting")
PREDICT = "/models/<model>/predict"
_BODY, _OPTIONS = Prediction(), PredictionOptions()
_JSON, _CSV, _XLSX = "application/json", downloads.MEDIA_TYPES["csv"], downloads.MEDIA_TYPES["xlsx"]
_FILES = (
    "multipart/form-data",
    "application/octet-stream",
    "text/plain",
    "text/tab-separated-values",
    "application/vnd.ms-excel",
    _CSV,
    _XLSX,
)


@routes.add(
    "POST",
    PREDICT,
    role="predict",
    query=_OPTIONS,
    accepts={
        _JSON: _BODY,
        _CSV: {"type": "string"},
        "multipart/form-data": {
            "type": "object",
            "properties": {"file": {"type": "string", "format": "binary"}},
        },
    },
    replies={200: (replies.Answers, _CSV, _XLSX)},
)
def predict(model: str, query: Json) -> Response:
    """Predict rows, sent as JSON or a file. `Accept: text/csv` returns them with their answers."""
    asker, kind = Asker(model, query), request.mimetype
    if request.is_json or (kind in bodies.UNLABELLED and bodies.raw_body().lstrip()[:1] in b"{["):
        body = _json_rows()
        rows, asker.options = body["rows"], query | body
        answers = asker.records(rows)
        columns = None
    elif kind in (*_FILES, *bodies.UNLABELLED):
        columns, warnings = sent_columns(asker)
        answers = asker.columns(columns)
        answers.warnings[:0] = warnings
    else:
        raise Problem(415, "unsupported_format", f"Send JSON or CSV, not {kind}.")
    if may_want_a_file(request.headers.get("Accept", "")):
        wanted = request.accept_mimetypes.best_match((_JSON, _CSV, _XLSX), _JSON)
        if wanted != _JSON:
            return _as_file(asker, columns or _columns_of(rows), answers, wanted)
    return reply(as_json(asker.version, answers))


def may_want_a_file(accept: str) -> bool:
    return "csv" in accept or "sheet" in accept


def _json_rows() -> Json:
    body = bodies.parsed(bodies.raw_body())
    if isinstance(body, list):
        check_depth(body, service().settings)
        raise unusable("invalid_request", 'Send the rows under a key: {"rows": […]}.', "rows")
    return bodies.checked(_BODY, body)


def sent_columns(asker: Asker) -> tuple[dict[str, list[str]], list[DataWarning]]:
    with service().store.scratch() as scratch:
        path = scratch / "file"
        if request.mimetype == "multipart/form-data":
            sent = bodies.receive(scratch, "max_prediction_bytes")
            asker.options |= bodies.checked(_OPTIONS, sent.form)
            if sent.path is None:
                raise unusable("invalid_request", 'Send the rows in the field "file".', "file")
        else:
            path.write_bytes(bodies.raw_body())
        splitting = {k: v for k, v in asker.options.items() if k in ReadOptions.__annotations__}
        return predictor.read_columns(
            asker.loaded, path, ReadOptions(**splitting), service().settings
        )


def as_json(version: Version, answers: Answers) -> Json:
    body: Json = {
        "model": version["name"],
        "version": version["version"],
        "predictions": answers.predictions,
    }
    if answers.probabilities is not None:
        body["probabilities"] = answers.by_class()
    if answers.explanations is not None:
        body["explanations"] = answers.explanations
    if version["task"] == "sequence":
        body["sequences"] = answers.sequences
    body["warnings"] = answers.warnings
    return body


def _columns_of(rows: Sequence[Json]) -> dict[str, list[Any]]:
    names, settings = dict.fromkeys(name for row in rows for name in row), service().settings
    if len(names) * len(rows) > settings.max_prediction_bytes:
        raise unusable(
            "too_large", "The rows have too many different keys to be set out as a table."
        )
    check_depth(rows, settings)
    return {name: [row.get(name) for row in rows] for name in names}


def _as_file(
    asker: Asker, sent: dict[str, list[Any]], answers: Answers, media_type: str
) -> Response:
    columns = sent | answers.columns(list(sent), asker.options.get("prefix", ""))
    rows = zip(*columns.values(), strict=True)
    if media_type == _CSV:
        content = downloads.csv_bytes(list(columns), rows)
    else:
        downloads.write_xlsx(
            file := io.BytesIO(), list(columns), (map(downloads.as_number, row) for row in rows)
        )
        content = file.getvalue()
    headers = {"X-Model": f"{asker.version['name']}@{asker.version['version']}"}
    return Response(content, mimetype=media_type, headers=headers | warning_header(answers))


def warning_header(answers: Answers) -> dict[str, str]:
    """For a reply that has no room for warnings: their sentences, as a JSON list in ASCII."""
    details = json.dumps([each["detail"][:200] for each in answers.warnings[:5]])
    return {"X-Warnings": details} if answers.warnings else {}


@routes.add("GET", "/models/<model>/openapi.json", role="predict", replies={200: Json})
def get_model_contract(model: str) -> Json:
    """This model's own prediction contract, with its columns, categories and classes."""
    version, loaded = model_named(model)
    return model_document(model, version.record, loaded, request.host_url.rstrip("/"))
