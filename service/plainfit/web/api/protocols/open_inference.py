"""The Open Inference Protocol (KServe V2) over REST, with the binary tensor extension."""

import math
from collections.abc import Iterable, Iterator
from importlib.metadata import version as installed
from itertools import chain
from typing import Any, TypedDict

import orjson
from flask import Response
from marshmallow import EXCLUDE, Schema, fields, validate

from plainfit import readiness
from plainfit.errors import Problem
from plainfit.prediction.answers import Answers
from plainfit.prediction.model_cache import LoadedModel
from plainfit.prediction.options import Options
from plainfit.records import Json
from plainfit.settings import Settings
from plainfit.store import versions
from plainfit.tabular.grid import check_rows, quoted
from plainfit.tabular.raw_table import Columns
from plainfit.web import bodies
from plainfit.web.api.protocols import tensors
from plainfit.web.context import Call, call_to, model_named, store
from plainfit.web.routing import Routes, reply
from plainfit.web.streaming import json_content, json_pieces
from plainfit_models.core.schema import to_text

_JSON_LENGTH = "Inference-Header-Content-Length"


class InferenceError(TypedDict):
    error: str


def answer_error(problem: Problem) -> Response:
    return reply({"error": problem.detail}, 400 if problem.status == 422 else problem.status)


routes = Routes("Open Inference Protocol", "/v2", InferenceError, answer_error)


class InferenceOutput(Schema):
    name = fields.String(required=True)
    parameters = fields.Dict(allow_none=True)

    class Meta:
        unknown = EXCLUDE


class InferenceInput(InferenceOutput):
    shape = fields.List(
        fields.Integer(strict=True, validate=validate.Range(0, 2**31)),
        required=True,
        validate=validate.Length(1, 2),
    )
    datatype = fields.String(required=True)
    data = fields.Raw(metadata={"type": "array", "items": {}})


class Inference(Schema):
    id = fields.String(allow_none=True)
    parameters = fields.Dict(allow_none=True)
    inputs = fields.List(fields.Nested(InferenceInput), required=True, validate=validate.Length(1))
    outputs = fields.List(
        fields.Nested(InferenceOutput), allow_none=True, validate=validate.Length(0, 9)
    )

    class Meta:
        unknown = EXCLUDE


_INFERENCE = Inference()


def _paths(end: str) -> tuple[str, str]:
    return f"/models/<model>{end}", f"/models/<model>/versions/<version>{end}"


INFER = _paths("/infer")


def _reference(model: str, version: str | None) -> str:
    return model if version is None else f"{model}@{version}"


@routes.add("GET", "", role="predict", replies={200: Json})
def server_metadata() -> Json:
    """The server's name, version and extensions."""
    return {
        "name": "plainfit",
        "version": installed("plainfit"),
        "extensions": ["binary_tensor_data"],
    }


@routes.add("GET", "/health/live", role=None, replies={200: Json})
def server_live() -> Json:
    """Whether the process answers."""
    return {"live": True}


@routes.add("GET", "/health/ready", role=None, replies={200: Json})
def server_ready() -> Json:
    """Whether the stores answer."""
    readiness.check(store())
    return {"ready": True}


@routes.add("GET", *_paths("/ready"), role="predict", replies={200: Json})
def model_ready(model: str, version: str | None = None) -> Json:
    """Whether a model can answer. A version is a number or an alias."""
    return {"name": model_named(_reference(model, version))[0].record["name"], "ready": True}


def _answer_type(loaded: LoadedModel) -> str:
    """A tensor has no null, so a model that may be unsure answers in text, with "" for unsure."""
    return "BYTES" if loaded.model.abstain_below else tensors.datatype(loaded.labels)


def _outputs(loaded: LoadedModel) -> dict[str, Json]:
    outputs = {"predict": {"datatype": _answer_type(loaded), "shape": [-1, 1]}}
    if loaded.model.predict(loaded.artifact.sample.take(slice(1))).probabilities is not None:
        outputs["predict_proba"] = {"datatype": "FP64", "shape": [-1, len(loaded.labels)]}
    if loaded.model.schema.traits.finds_anomalies:
        outputs["scores"] = {"datatype": "FP64", "shape": [-1, 1]}
    return outputs


@routes.add("GET", *_paths(""), role="predict", replies={200: Json})
def model_metadata(model: str, version: str | None = None) -> Json:
    """A model's tensors. `predict_proba` has a column for each of `parameters.classes`."""
    found, loaded = model_named(_reference(model, version))
    with store().database.open() as connection:
        numbers = versions.numbers(connection, found.record["name"])
    return {
        "name": found.record["name"],
        "versions": list(map(str, numbers)),
        "platform": "plainfit",
        "inputs": [
            {
                "name": each["name"],
                "datatype": "FP64" if each["type"] == "numeric" else "BYTES",
                "shape": [-1, 1],
            }
            for each in found.record["features"]
        ],
        "outputs": [{"name": name, **shape} for name, shape in _outputs(loaded).items()],
        "parameters": {"classes": orjson.dumps(loaded.labels).decode()},
    }


@routes.add(
    "POST",
    *INFER,
    role="predict",
    accepts={"application/json": _INFERENCE},
    replies={200: (Json, "application/octet-stream")},
)
def infer(model: str, version: str | None = None) -> Response:
    """Predict from one tensor for each column, or from one of [rows, features]."""
    return answer(call_to(_reference(model, version)), bodies.raw_body(compressible=True))


def answer(call: Call, content: bytes) -> Response:
    features, settings = call.reader.features, call.service.settings
    stated = call.headers.get("HTTP_INFERENCE_HEADER_CONTENT_LENGTH", "")
    length = int(stated) if stated.isdecimal() and len(stated) < 20 else len(content)
    sent = bodies.parse_rows(content[:length], call.service, call.caller)
    body = bodies.checked(_INFERENCE, sent, settings)
    width = len(features) if len(body["inputs"]) == 1 else 1
    for each in body["inputs"]:
        check_rows(math.prod(each["shape"]) // width, settings)
    columns = _columns(list(tensors.decode(body["inputs"], content[length:])), features)
    return _reply(body, call.loaded, call.predict(columns, _options(body, settings)))


def _options(body: Json, settings: Settings) -> Options:
    """The protocol's parameters are single values, so a list of ids may come as JSON text."""
    ids = (body.get("parameters") or {}).get("ids")
    return Options(ids=bodies.parse_json(ids.encode(), settings) if isinstance(ids, str) else ids)


def _reply(body: Json, loaded: LoadedModel, answers: Answers) -> Response:
    head, binary = _contents(body, loaded, answers)
    if not binary:
        return Response(json_content(head, answers.is_large), content_type="application/json")
    # A header states the JSON's length. It may be too long to hold, so it is made twice.
    length = sum(map(len, json_pieces(_contents(body, loaded, answers)[0])))
    pieces = chain(json_pieces(head), *binary)
    return Response(
        pieces if answers.is_large else b"".join(pieces),
        headers={_JSON_LENGTH: str(length)},
        mimetype="application/octet-stream",
    )


def _contents(
    body: Json, loaded: LoadedModel, answers: Answers
) -> tuple[Json, list[Iterable[bytes]]]:
    """A reply's JSON, and the data of each output that was asked for in binary."""
    usually_binary = (body.get("parameters") or {}).get("binary_data_output")
    outputs, binary = [], []
    usual = ["predict"] if answers.scores is None else ["predict", "scores"]
    for wanted in body.get("outputs") or [{"name": name} for name in usual]:
        output = _output(wanted["name"], loaded, answers)
        if (wanted.get("parameters") or {}).get("binary_data", usually_binary):
            size, data = tensors.to_binary(output.pop("data"), output["datatype"], output["shape"])
            output["parameters"] = {"binary_data_size": size}
            binary.append(data)
        outputs.append(output)
    head: Json = {
        "model_name": loaded.name,
        "model_version": str(loaded.version),
        "outputs": outputs,
    }
    head |= {"id": body["id"]} if body.get("id") is not None else {}
    lists = {"warnings": answers.warnings, "ids": answers.ids}
    if parameters := {key: orjson.dumps(each).decode() for key, each in lists.items() if each}:
        head["parameters"] = parameters
    return head, binary


def _columns(inputs: list[tensors.Tensor], features: list[str]) -> Columns:
    name, shape, values = inputs[0]
    if len(inputs) == 1 and name not in features:
        width = shape[1] if len(shape) == 2 else len(features)
        rows = [values[start : start + width] for start in range(0, len(values), width or 1)]
        return Columns.of_matrix(rows, features)
    if len({each.name for each in inputs}) < len(inputs):
        raise tensors.malformed("Two inputs have the same name.")
    for each in inputs:
        if each.shape[1:] not in ([], [1]):
            raise tensors.malformed(
                f"The column {quoted(each.name)} must have the shape [rows] or [rows, 1]."
            )
    return Columns.checked({each.name: each.values for each in inputs})


def _output(name: str, loaded: LoadedModel, answers: Answers) -> dict[str, Any]:
    """Its `data` is in pieces."""
    data: Iterator[list[Any]]
    if name == "predict":
        values = answers.predictions
        if loaded.model.abstain_below:
            values = ["" if each is None else to_text(each) for each in values]
        kind, width, data = _answer_type(loaded), 1, iter([values])
    elif name == "predict_proba" and answers.probabilities:
        kind, width = "FP64", len(loaded.labels)
        data = ([p for row in rows for p in row or ()] for rows in answers.probabilities.pieces())
    elif name == "scores" and answers.scores is not None:
        kind, width, data = "FP64", 1, iter([answers.scores])
    else:
        raise tensors.malformed(
            f"There is no output {quoted(name)}. This model has {' and '.join(_outputs(loaded))}."
        )
    output = {
        "name": name,
        "datatype": kind,
        "shape": [len(answers.predictions), width],
        "data": data,
    }
    return output | {"parameters": {"content_type": "str" if kind == "BYTES" else "np"}}
