"""The commonest request, answered ahead of Flask, which takes longer than most models do.

It is a program's JSON rows to predict, with no query. The headers alone decide whether a request
is one. If it is, it is answered here, errors included, by the functions that the Flask view calls.
"""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from http import HTTPStatus
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.wsgi import ClosingIterator

from plainfit.prediction.predictor import Caller
from plainfit.web import auth, bodies, metrics, problems
from plainfit.web.api import json_rows
from plainfit.web.api.predictions import PREDICT, may_want_a_file
from plainfit.web.context import Service
from plainfit.web.routing import PREFIX, encoded

_PATH = re.compile(PREFIX + PREDICT.replace("<model>", r"([\w.@-]+)"), re.ASCII)
_ROUTE = f"POST {PREFIX}{PREDICT}"
_STATUS_LINES = {each.value: f"{each.value} {each.phrase}" for each in HTTPStatus}
_UNUSUAL = frozenset(("HTTP_ORIGIN", "HTTP_SEC_FETCH_SITE", "HTTP_COOKIE", "HTTP_CONTENT_ENCODING"))


@dataclass
class FastPath:
    """WSGI middleware. Every other request goes to `fallback`, untouched."""

    fallback: WSGIApplication
    service: Service

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = _PATH.fullmatch(environ["PATH_INFO"])
        if not (path and self._is_usual(environ)):
            return self.fallback(environ, start_response)
        started, id = time.perf_counter(), metrics.request_id(environ)
        caller, status = Caller("predict"), 200
        try:
            content = self._answer(environ, path[1], caller)
            headers = [("Content-Type", "application/json")]
        except Exception as error:
            problem = problems.as_problem(error, id)
            content, status = encoded(problem.to_json()), problem.status
            headers = [("Content-Type", problems.MEDIA_TYPE)]
            headers += problems.headers_for(problem, error).items()
        if isinstance(content, bytes):
            headers.append(("Content-Length", str(len(content))))
        pieces = [content] if isinstance(content, bytes) else content
        metrics.record(id, "POST", environ["PATH_INFO"], _ROUTE, status, started, caller.key_name)
        start_response(_STATUS_LINES[status], headers + metrics.headers(id))
        return ClosingIterator(pieces, caller.close) if caller.turn else pieces

    def _is_usual(self, environ: WSGIEnvironment) -> bool:
        length = environ.get("CONTENT_LENGTH", "")
        return (
            environ["REQUEST_METHOD"] == "POST"
            and environ.get("CONTENT_TYPE", "").partition(";")[0] == "application/json"
            and length.isdecimal()
            and int(length) <= self.service.settings.max_prediction_bytes
            and not environ.get("QUERY_STRING")
            and environ.keys().isdisjoint(_UNUSUAL)
            and not may_want_a_file(environ.get("HTTP_ACCEPT", ""))
        )

    def _answer(
        self, environ: WSGIEnvironment, reference: str, caller: Caller
    ) -> bytes | Iterable[bytes]:
        service = self.service
        snapshot = service.cache.now()
        grant = auth.grant_of_program(environ, snapshot.access_policy(), service.settings)
        caller.role, caller.key_name = grant.role, grant.key_name
        auth.check_model(grant, reference)
        loaded = service.cache.model(snapshot.version_to_call(reference))
        content = bodies.stated_body(environ)
        rows, options = json_rows.decode_for_json(loaded, content, service, caller)
        return json_rows.encode(loaded, service.predictor.predict(loaded, rows, options, caller))
