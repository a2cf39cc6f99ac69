"""The API's OpenAPI document, from the routes' declarations."""

import re
from collections.abc import Iterable
from http import HTTPStatus
from importlib.metadata import version
from inspect import cleandoc
from typing import Any, is_typeddict

from apispec import APISpec
from apispec.ext.marshmallow import MarshmallowPlugin
from marshmallow import Schema

from plainfit.records import Json
from plainfit.web.api import replies, request_examples
from plainfit.web.api.json_schemas import Components
from plainfit.web.routing import Route, Routes

_IN_PATHS = {
    "dataset": "An id, or a name: the newest upload with that name.",
    "model": "name@3, name@alias, name@latest, or name: its production alias, or else its latest.",
}
_RETRY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Makes a retry within a day safe.",
    "schema": {"type": "string"},
}


class Writer:
    def __init__(self) -> None:
        self.components, plugin = Components(), MarshmallowPlugin(lambda _: "")
        APISpec("", "", "3.1.0", [plugin])
        self.converter: Any = plugin.converter

    def schema(self, given: Any) -> Json:
        """The JSON Schema of a request's body.

        `given` is a marshmallow schema, a list whose fields make one form, a tuple of alternatives,
        a `TypedDict`, or a JSON Schema already.
        """
        if is_typeddict(given):
            return self.components.of(given)
        if isinstance(given, Schema):
            return self.components.named(
                type(given).__name__, self.converter.schema2jsonschema(given)
            )
        if isinstance(given, list):
            merged = [
                self.converter.schema2jsonschema(e) if isinstance(e, Schema) else e for e in given
            ]
            return {
                "type": "object",
                "properties": {
                    name: _form_field(name, field)
                    for each in merged
                    for name, field in each["properties"].items()
                },
            }
        return {"anyOf": list(map(self.schema, given))} if isinstance(given, tuple) else given

    def content(self, shapes: Any) -> Json:
        return {
            (each if isinstance(each, str) else "application/json"): (
                {} if isinstance(each, str) else {"schema": self.components.of(each)}
            )
            for each in (shapes if isinstance(shapes, tuple) else [shapes])
        }

    def operation(self, route: Route, group: Routes) -> Json:
        names = re.findall(r"<(\w+)>", route.path)
        parameters = [
            {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
            | ({"description": _IN_PATHS[name]} if name in _IN_PATHS else {})
            for name in names
        ]
        if route.query:
            parameters += self.converter.schema2parameters(route.query, location="query")
        if route.method != "DELETE":  # What to delete is for the reader to type.
            parameters = [parameter | _example_of(parameter) for parameter in parameters]
        responses = {
            str(status): {"description": HTTPStatus(status).phrase}
            | ({"content": self.content(shape)} if shape else {})
            for status, shape in route.replies.items()
        }
        problem = {"application/problem+json": {"schema": self.components.of(replies.Problem)}}
        # Another protocol has its own errors, but a path that matches no route has ours.
        foreign = self.content(group.error) if group.error else {}
        operation = {
            "operationId": route.view.__name__ + "_of_version" * ("version" in names),
            "tags": [group.title],
            "summary": " ".join(cleandoc(route.view.__doc__ or "").split()),
            "description": f"Needs the {route.role} role." if route.role else "Needs no key.",
            "parameters": parameters + [_RETRY] * route.idempotent,
            "responses": responses
            | {"default": {"description": "An error.", "content": foreign | problem}},
            **({} if route.role else {"security": []}),
        }
        if accepts := {"application/json": route.body} if route.body else route.accepts:
            examples = request_examples.BODIES.get(route.view.__name__, {})
            operation["requestBody"] = {
                "content": {
                    kind: {"schema": self.schema(shape)}
                    | ({"example": examples[kind]} if kind in examples else {})
                    for kind, shape in accepts.items()
                }
            }
        return operation


def _example_of(parameter: Json) -> Json:
    name = parameter["name"]
    if name == "name" and parameter["in"] == "path":
        name = "model"
    known = request_examples.PARAMETERS
    return {"example": known[name]} if name in known else {}


def _form_field(name: str, schema: Json) -> Json:
    """Add an example to a form field. An empty one keeps Swagger UI from making a value up."""
    return schema | {"example": request_examples.PARAMETERS.get(name, "")}


def document(groups: Iterable[Routes]) -> Json:
    writer, paths = Writer(), Json()
    for group in groups:
        for route in group.routes:
            path = route.path.replace("<", "{").replace(">", "}")
            paths.setdefault(path, {})[route.method.lower()] = writer.operation(route, group)
    summary = "Upload a table, train a classic machine-learning model, and serve its predictions."
    info = {"title": "plainfit", "version": version("plainfit"), "summary": summary}
    return {"openapi": "3.1.0", "info": info, "paths": paths, **writer.components.with_security()}
