"""An OpenAPI document for one model, from which a typed client can be generated."""

from plainfit.prediction.disclosure import features_shown
from plainfit.prediction.examples import example_row
from plainfit.prediction.model_cache import LoadedModel
from plainfit.prediction.options import MOST_CHOICES, MOST_REASONS
from plainfit.records import Json, Role, Version
from plainfit.web.api import replies
from plainfit.web.api.json_schemas import Components
from plainfit.web.routing import PREFIX
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.schema import Column, Value
from plainfit_models.core.tasks import TASKS

_MOST_LISTED = 250
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number"}


def _one_of(values: tuple[Value, ...], may_list: bool = True) -> Json:
    kinds = {_TYPES[type(value)] for value in values} or {"string"}
    kind = kinds.pop() if len(kinds) == 1 else "number"
    listed = may_list and 0 < len(values) <= _MOST_LISTED and kind in ("string", "integer")
    return {"type": kind, **({"enum": list(values)} if listed else {})}


def _cell(column: Column, may_list: bool) -> Json:
    if column.type == "categorical":
        return _one_of(column.levels, may_list)
    if column.type == "date":
        return {
            "type": "string",
            "description": "A date, such as 2024-12-31 or 2024-12-31T13:30:00.",
        }
    if column.type == "time":
        return {"type": "string", "description": "A time of day or a duration, such as 08:30:00."}
    return {"type": "number" if column.is_number else "string"}


def _or_null(schema: Json) -> Json:
    return {"anyOf": [schema, {"type": "null"}]}


def _object(properties: Json, *optional: str) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": [key for key in properties if key not in optional],
    }


def model_document(
    reference: str, version: Version, loaded: LoadedModel, server: str, role: Role
) -> Json:
    components, sequence, example = Components(), loaded.reader.sequence, example_row(loaded)
    listed = {column.name for column in features_shown(loaded, role) if column.levels}
    cells = {c.name: _or_null(_cell(c, c.name in listed)) for c in loaded.model.schema.features}
    if sequence:
        cells[sequence] = {
            "type": ["string", "number"],
            "description": "Rows that share it are one sequence.",
        }
    answers = {
        "model": {"type": "string"},
        "version": {"type": "integer"},
        "predictions": {
            "type": "array",
            "items": _one_of(loaded.labels) if loaded.labels else {"type": "number"},
        },
        "probabilities": {
            "type": "array",
            "items": _object({key: {"type": "number"} for key in loaded.keys}),
        },
        "explanations": {"type": "array", "items": {"type": "object"}},
        "sequences": components.of(list[replies.SequenceScore]),
        "warnings": components.of(list[DataWarning]),
    }
    asking = {
        "rows": {
            "type": "array",
            "items": components.named(
                "Row", _object(cells, sequence or "") | {"examples": [example]}
            ),
        },
        "explain": {"type": "boolean"},
    }
    asking["reasons"] = {"type": "integer", "minimum": 0, "maximum": MOST_REASONS}
    asking["ids"], answers["ids"] = components.of(list[str]), components.of(list[str])
    answers["reasons"] = components.of(list[list[str]])
    if loaded.model.schema.positive is not None:
        asking["threshold"] = {"type": "number", "minimum": 0, "maximum": 1}
    if loaded.labels:
        asking["toward"] = _one_of(loaded.labels)
    if loaded.model.schema.traits.answers_classes:
        asking["top"] = {"type": "integer", "minimum": 0, "maximum": MOST_CHOICES}
        answers["top"] = {"type": "array", "items": answers["predictions"]}
    if loaded.model.abstain_below is not None:
        asking["abstain_below"] = {"type": "number", "minimum": 0, "maximum": 1}
        answers["predictions"] = {"type": "array", "items": _or_null(_one_of(loaded.labels))}
    if loaded.model.intervals or loaded.model.schema.traits.forecasts:
        asking["interval"] = {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}
        answers["intervals"] = components.of(list[list[float]])
    if TASKS[version["task"]].finds_anomalies:
        answers["scores"] = components.of(list[float])
    body = {"rows": [example]}
    request = components.named(
        "PredictionRequest", _object(asking, *asking.keys() - {"rows"}) | {"examples": [body]}
    )
    optional = answers.keys() - {"model", "version", "predictions", "warnings"}
    answer = components.named("PredictionReply", _object(answers, *optional))
    problem = {
        "description": "A problem.",
        "content": {"application/problem+json": {"schema": components.of(replies.Problem)}},
    }
    operation = {
        "operationId": "predict",
        "summary": f"Predict {version['target'] or 'clusters or states'}. A value may be null.",
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": request, "example": body}},
        },
        "responses": {
            "200": {
                "description": "One answer a row.",
                "content": {"application/json": {"schema": answer}},
            },
            **dict.fromkeys(("400", "401", "404", "413", "422"), problem),
        },
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": version["name"], "version": str(version["version"])},
        "servers": [{"url": server}],
        "paths": {f"{PREFIX}/models/{reference}/predict": {"post": operation}},
        **components.with_security(),
    }
