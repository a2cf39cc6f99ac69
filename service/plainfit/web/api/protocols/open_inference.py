"""The Open Inference Protocol (KServe V2) over REST, with the binary tensor extension."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from importlib.metadata import version as installed
from itertools import chain
from typing import Annotated, Any, NotRequired, TypedDict

import msgspec
import orjson
from flask import Response
from msgspec import Meta

from plainfit import readiness
from plainfit.errors import Problem
from plainfit.prediction.answers import Answers
from plainfit.prediction.model_cache import LoadedModel
from plainfit.prediction.options import DEFAULTS, Options
from plainfit.records import Json
from plainfit.settings import Settings
from plainfit.store import versions
from plainfit.tabular.grid import check_rows, quoted
from plainfit.tabular.raw_table import Columns
from plainfit.web import bodies
from plainfit.web.api.protocols import tensors
from plainfit.web.context import Call, Question, call_to, model_named, store
from plainfit.web.json_limits import check_length
from plainfit.web.routing import Routes, reply
from plainfit.web.streaming import Reply, json_pieces, json_reply
from plainfit_models.core.schema import to_text

_JSON_LENGTH = "Inference-Header-Content-Length"


class InferenceError(TypedDict):
    error: str


def answer_error(problem: Problem) -> Response:
    return reply({"error": problem.detail}, 400 if problem.status == 422 else problem.status)


routes = Routes("Open Inference Protocol", "/v2", InferenceError, answer_error)


class InferenceOutput(TypedDict):
    name: str
    parameters: NotRequired[Json | None]


class InferenceInput(InferenceOutput):
    shape: Annotated[list[Annotated[int, Meta(ge=0, le=2**31)]], Meta(min_length=1, max_length=2)]
    datatype: str
    data: NotRequired[Any]


class Inference(TypedDict):
    id: NotRequired[str | None]
    parameters: NotRequired[Json | None]
    inputs: Annotated[list[InferenceInput], Meta(min_length=1)]
    outputs: NotRequired[Annotated[list[InferenceOutput], Meta(max_length=9)] | None]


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
    accepts={"application/json": Inference},
    replies={200: (Json, "application/octet-stream")},
)
def infer(model: str, version: str | None = None) -> Reply:
    """Predict from one tensor for each column, or from one of [rows, features]."""
    call = call_to(_reference(model, version))
    return call.answer(read_question(call, bodies.raw_body(compressible=True)))


def read_question(call: Call, content: bytes) -> Question:
    features, settings = call.reader.features, call.service.settings
    stated = call.headers.get("HTTP_INFERENCE_HEADER_CONTENT_LENGTH", "")
    length = int(stated) if stated.isdecimal() and len(stated) < 20 else len(content)
    body = _checked(bodies.parse_rows(content[:length], call.service, call.caller), settings)
    width = len(features) if len(body["inputs"]) == 1 else 1
    check_rows(max(math.prod(each["shape"]) for each in body["inputs"]) // width, settings)
    columns = _columns(list(tensors.decode(body["inputs"], content[length:])), features)
    loaded = call.loaded
    return Question(loaded, columns, _options(body, settings), partial(_reply, body, loaded))


def _checked(sent: Any, settings: Settings) -> Json:
    """marshmallow would take several times as long over each tensor as the model does."""
    for tensor_list in sent.values() if isinstance(sent, dict) else ():
        if isinstance(tensor_list, list):
            check_length(len(tensor_list), settings)
    try:
        return dict(msgspec.convert(sent, Inference))
    except msgspec.ValidationError as error:
        raise tensors.malformed(f"The body is not an inference request. {error}.") from None


def _options(body: Json, settings: Settings) -> Options:
    """The protocol's parameters are single values, so a list of ids may come as JSON text."""
    if (ids := (body.get("parameters") or {}).get("ids")) is None:
        return DEFAULTS
    return Options(ids=bodies.parse_json(ids.encode(), settings) if isinstance(ids, str) else ids)


def _reply(body: Json, loaded: LoadedModel, answers: Answers) -> Reply:
    head, binary = _contents(body, loaded, answers)
    if not binary:
        return json_reply(head, answers.is_large)
    # A header states the JSON's length. It may be too long to hold, so it is made twice.
    length = sum(map(len, json_pieces(_contents(body, loaded, answers)[0])))
    pieces = chain(json_pieces(head), *binary)
    headers = {_JSON_LENGTH: str(length), "Content-Type": "application/octet-stream"}
    return Reply(pieces if answers.is_large else b"".join(pieces), 200, headers)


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
