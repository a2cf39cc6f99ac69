"""One declaration for each route gives its view, its validation, its role and its documentation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from flask import Flask, Response, request
from marshmallow import Schema

from plainfit.errors import Problem
from plainfit.records import Role
from plainfit.web import bodies
from plainfit.web.streaming import json_bytes

View = TypeVar("View", bound=Callable[..., Any])
PREFIX = "/api/v1"
FILE = {"type": "string", "format": "binary"}
FORM_WITH_FILE = {"type": "object", "properties": {"file": FILE}}
"""JSON Schemas of bodies, for a route's `accepts`."""


@dataclass
class Route:
    """An API route: its view, with the validation and documentation of its requests and replies.

    A view gets its `body` and `query` as arguments of those names, once they are checked. `role` is
    the least that may call it. `replies` maps each status to the type of its JSON, to the media
    types of something else, or to None. `accepts` documents a body that the view reads.
    """

    method: str
    path: str
    view: Callable[..., Any]
    role: Role | None = "train"
    body: Schema | None = None
    query: Schema | None = None
    replies: dict[int, Any] = field(default_factory=dict)
    accepts: dict[str, Any] = field(default_factory=dict)
    idempotent: bool = False

    def __call__(self, **arguments: Any) -> Any:
        if self.query:
            arguments["query"] = bodies.checked(self.query, request.args.to_dict())
        if self.body:
            arguments["body"] = bodies.checked(self.body, bodies.json_body())
        result = self.view(**arguments)
        if isinstance(result, dict):
            return reply(result, next(iter(self.replies), 200))
        return Response(status=204) if result is None else result


@dataclass
class Routes:
    """A group of routes, under one heading in the API's document.

    Another server's protocol has its own type of `error`, and its own way to answer with one.
    """

    title: str
    prefix: str = PREFIX
    error: Any = None
    answer_error: Callable[[Problem], Response] | None = None
    routes: list[Route] = field(default_factory=list)

    def add(self, method: str, *paths: str, **options: Any) -> Callable[[View], View]:
        def register(view: View) -> View:
            self.routes += [Route(method, self.prefix + path, view, **options) for path in paths]
            return view

        return register

    def install(self, app: Flask) -> None:
        for route in self.routes:
            endpoint = f"{route.method} {route.path}"
            app.add_url_rule(route.path, endpoint, route, methods=[route.method])


def reply(value: Any, status: int = 200, media_type: str = "application/json") -> Response:
    return Response(json_bytes(value), status, content_type=media_type)
