"""The commonest request, answered ahead of Flask, which takes longer than most models do.

It is a program's JSON rows to predict, in any protocol, with no query. The headers alone decide
whether a request is one. If it is, it is answered here, errors included, by the functions that the
Flask views call: on the event loop if that is quick, and otherwise on a thread.
"""

import asyncio
import math
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import lru_cache
from typing import NamedTuple
from wsgiref.types import WSGIEnvironment

from plainfit.blocking import call_without_blocking
from plainfit.prediction.predictor import Caller
from plainfit.settings import MIB
from plainfit.web import auth, metrics, problems
from plainfit.web.api import json_rows
from plainfit.web.api.predictions import PREDICT, may_want_a_file
from plainfit.web.api.protocols import mlflow, open_inference
from plainfit.web.context import Call, Question, Service
from plainfit.web.routing import PREFIX
from plainfit.web.streaming import Reply
from plainfit.web_worker.asgi import Application, Message, Receive, RequestBody, Send
from plainfit.web_worker.batching import Batcher

_LARGEST_BODY, _LARGEST_BODY_ON_THE_LOOP = MIB, 2**15
_UNUSUAL = frozenset(("HTTP_ORIGIN", "HTTP_SEC_FETCH_SITE", "HTTP_COOKIE", "HTTP_CONTENT_ENCODING"))
_LONGEST_PATH = 300
_JSON = ("application/json",)


class _Route(NamedTuple):
    path: str
    read_question: Callable[[Call, bytes], Question]
    media_types: tuple[str, ...] = _JSON
    answer_error: problems.ErrorReply = problems.as_json


class _Request(NamedTuple):
    route: _Route
    model: str
    headers: WSGIEnvironment
    scope: Message
    body: RequestBody
    caller: Caller


_ROUTES = [
    _Route(PREFIX + PREDICT, json_rows.read_question),
    _Route(mlflow.routes.prefix + mlflow.INVOKE, mlflow.read_question, _JSON, mlflow.answer_error),
    *(
        _Route(
            open_inference.routes.prefix + path,
            open_inference.read_question,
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
        self._batcher = Batcher(service.predictor, self._threads)
        self._unrecorded: list[metrics.Answered] = []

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
                request = _Request(*found, headers, scope, RequestBody(receive), Caller("predict"))
                with closing(request.caller):
                    return await self._serve(request, send)
        return await self._fallback(scope, receive, send)

    def _is_usual(self, route: _Route, headers: WSGIEnvironment) -> bool:
        length = headers.get("HTTP_CONTENT_LENGTH", "")
        return (
            headers.get("HTTP_CONTENT_TYPE", "").partition(";")[0] in route.media_types
            and length.isdecimal()
            and int(length) <= self._largest_body
            and _UNUSUAL.isdisjoint(headers)
            and not may_want_a_file(headers.get("HTTP_ACCEPT", ""))
        )

    async def _serve(self, request: _Request, send: Send) -> None:
        """In steps, so that starting one again on a thread does not draw the canary again."""
        route, _, headers, scope, body, caller = request
        started, id = time.monotonic(), metrics.request_id(headers)
        try:
            call = await call_without_blocking(self._threads, self._admit, request)
            reply = await self._answer(route, call, await body.read())
        except Exception as error:
            response = problems.response_to(error, id, route.answer_error)
            reply = Reply(response.get_data(), response.status_code, dict(response.headers))
            await body.discard_rest()
        asked = id, "POST", scope["path"], f"POST {route.path}"
        seconds = time.monotonic() - started
        self._record_soon(metrics.Answered(*asked, reply.status, seconds, caller.key_name))
        await self._send(reply, id, scope, send)

    def _admit(self, request: _Request) -> Call:
        _, model, headers, scope, _, caller = request
        service = self._service
        snapshot = service.cache.now(scope.get("state", {}).get("arrived_at", math.inf))
        grant = auth.grant_of_program(headers, snapshot.access_policy(), service.settings)
        caller.role, caller.key_name = grant.role, grant.key_name
        auth.check_model(grant, model)
        return Call.to(model, service, snapshot, caller, headers)

    async def _answer(self, route: _Route, call: Call, content: bytes) -> Reply:
        threads = self._threads
        if len(content) > _LARGEST_BODY_ON_THE_LOOP:
            return await asyncio.get_running_loop().run_in_executor(
                threads, lambda: call.answer(route.read_question(call, content))
            )
        question = await call_without_blocking(threads, route.read_question, call, content)
        if answers := await self._batcher.answers(question, call.caller):
            return await call_without_blocking(threads, question.reply, answers)
        return await call_without_blocking(threads, call.answer, question)

    def _record_soon(self, answered: metrics.Answered) -> None:
        """The requests of one turn of the loop are recorded together, once they are answered."""
        if not self._unrecorded:
            asyncio.get_running_loop().call_soon(self._record)
        self._unrecorded.append(answered)

    def _record(self) -> None:
        answered, self._unrecorded = self._unrecorded, []
        metrics.record(answered)

    async def _send(self, reply: Reply, id: str, scope: Message, send: Send) -> None:
        content, status, given = reply
        given |= metrics.headers(id)
        if isinstance(content, bytes):
            given["Content-Length"] = str(len(content))
        headers = [(name.encode(), value.encode("latin-1")) for name, value in given.items()]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        if isinstance(content, bytes):
            return await send({"type": "http.response.body", "body": content})
        loop, closed = asyncio.get_running_loop(), scope["state"]["closed"]
        pieces = filter(None, content)
        while not closed.is_set() and (
            piece := await loop.run_in_executor(self._threads, next, pieces, b"")
        ):
            await send({"type": "http.response.body", "body": piece, "more_body": True})
        return await send({"type": "http.response.body"})
