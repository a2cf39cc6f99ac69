"""The commonest request, answered ahead of Flask, which takes longer than most models do.

It is a program's JSON rows to predict, in any protocol, with no query. The headers alone decide
whether a request is one. If it is, it is answered here, errors included, by the functions that the
Flask views call: on the event loop if that is quick, and otherwise on a thread.
"""

import asyncio
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import lru_cache
from typing import NamedTuple
from wsgiref.types import WSGIEnvironment

from flask import Response

from plainfit.blocking import call_without_blocking, leave_event_loop
from plainfit.prediction.predictor import Caller
from plainfit.settings import MIB
from plainfit.web import auth, metrics, problems
from plainfit.web.api import json_rows
from plainfit.web.api.predictions import PREDICT, may_want_a_file
from plainfit.web.api.protocols import mlflow, open_inference
from plainfit.web.context import Call, Service
from plainfit.web.routing import PREFIX
from plainfit.web_worker.asgi import Application, Message, Receive, RequestBody, Send

_LARGEST_BODY, _LARGEST_BODY_ON_THE_LOOP = MIB, 2**15
_UNUSUAL = frozenset(("HTTP_ORIGIN", "HTTP_SEC_FETCH_SITE", "HTTP_COOKIE", "HTTP_CONTENT_ENCODING"))
_LONGEST_PATH = 300
_JSON = ("application/json",)


class _Route(NamedTuple):
    path: str
    answer: Callable[[Call, bytes], Response]
    media_types: tuple[str, ...] = _JSON
    answer_error: problems.ErrorReply = problems.as_json


class _Request(NamedTuple):
    route: _Route
    model: str
    headers: WSGIEnvironment
    body: RequestBody
    caller: Caller


_ROUTES = [
    _Route(PREFIX + PREDICT, json_rows.answer),
    _Route(mlflow.routes.prefix + mlflow.INVOKE, mlflow.answer, _JSON, mlflow.answer_error),
    *(
        _Route(
            open_inference.routes.prefix + path,
            open_inference.answer,
            (*_JSON, "application/octet-stream", ""),
            open_inference.answer_error,
        )
        for path in open_inference.INFER
    ),
]


@lru_cache(maxsize=1000)
def _find_route(path: str) -> tuple[_Route, str] | None:
    """The route of a path, and the model that it names."""
    for route in _ROUTES:
        pattern = re.sub("<model>|<version>", "([A-Za-z0-9_.@-]+)", route.path)
        if found := re.fullmatch(pattern, path):
            return route, "@".join(found.groups())
    return None


@lru_cache(maxsize=200)
def _wsgi_name(header: bytes) -> str:
    return "HTTP_" + header.decode("latin-1").upper().replace("-", "_")


class FastPath:
    """ASGI middleware. Every other request goes to `fallback`, untouched."""

    def __init__(self, fallback: Application, service: Service) -> None:
        self._fallback, self._service = fallback, service
        self._threads = ThreadPoolExecutor(max(service.settings.threads, 2))
        self._largest_body = min(_LARGEST_BODY, service.settings.max_prediction_bytes)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        is_plain_post = scope["method"] == "POST" and not scope["query_string"]
        if (
            is_plain_post
            and len(scope["path"]) < _LONGEST_PATH
            and (found := _find_route(scope["path"]))
        ):
            headers = {
                _wsgi_name(name): value.decode("latin-1") for name, value in scope["headers"]
            }
            if self._is_usual(found[0], headers):
                request = _Request(*found, headers, RequestBody(receive), Caller("predict"))
                with closing(request.caller):
                    return await self._serve(request, scope, send)
        return await self._fallback(scope, receive, send)

    def _is_usual(self, route: _Route, headers: WSGIEnvironment) -> bool:
        length = headers.get("HTTP_CONTENT_LENGTH", "")
        return (
            headers.get("HTTP_CONTENT_TYPE", "").partition(";")[0] in route.media_types
            and length.isdecimal()
            and int(length) <= self._largest_body
            and headers.keys().isdisjoint(_UNUSUAL)
            and not may_want_a_file(headers.get("HTTP_ACCEPT", ""))
        )

    async def _serve(self, request: _Request, scope: Message, send: Send) -> None:
        started, id = time.perf_counter(), metrics.request_id(request.headers)
        try:
            response = await self._answer(request)
        except Exception as error:
            response = problems.response_to(error, id, request.route.answer_error)
            await request.body.discard_rest()
        endpoint, key_name = f"POST {request.route.path}", request.caller.key_name
        metrics.record(id, "POST", scope["path"], endpoint, response.status_code, started, key_name)
        await self._send(response, id, scope, send)

    async def _answer(self, request: _Request) -> Response:
        """In two steps, so that starting again on a thread does not draw the canary again."""
        route, model, headers, body, caller = request
        service = self._service

        def admit() -> Call:
            snapshot = service.cache.now()
            grant = auth.grant_of_program(headers, snapshot.access_policy(), service.settings)
            caller.role, caller.key_name = grant.role, grant.key_name
            auth.check_model(grant, model)
            return Call.to(model, service, snapshot, caller, headers)

        def answer() -> Response:
            if len(content) > _LARGEST_BODY_ON_THE_LOOP:
                leave_event_loop()
            return route.answer(call, content)

        call = await call_without_blocking(self._threads, admit)
        content = await body.read()
        return await call_without_blocking(self._threads, answer)

    async def _send(self, response: Response, id: str, scope: Message, send: Send) -> None:
        pairs = (*response.headers, *metrics.headers(id))
        headers = [(name.encode(), value.encode("latin-1")) for name, value in pairs]
        await send(
            {"type": "http.response.start", "status": response.status_code, "headers": headers}
        )
        if not response.is_streamed:
            return await send({"type": "http.response.body", "body": response.get_data()})
        loop, closed = asyncio.get_running_loop(), scope["state"]["closed"]
        pieces: Iterator[bytes] = filter(None, response.iter_encoded())
        while not closed.is_set() and (
            piece := await loop.run_in_executor(self._threads, next, pieces, b"")
        ):
            await send({"type": "http.response.body", "body": piece, "more_body": True})
        return await send({"type": "http.response.body"})
