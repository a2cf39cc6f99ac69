"""The commonest request, answered ahead of Flask, which takes longer than most models do.

It is a prediction for JSON rows with no options, from a program that is plainly let in. Every other
request, and any that meets a problem here, goes on to Flask untouched.
"""

import io
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import orjson

from plainfit.prediction import predictor
from plainfit.prediction.rows import Policy
from plainfit.tabular.grid import check_rows
from plainfit.web import auth, metrics
from plainfit.web.api.predictions import PREDICT, as_json, may_want_a_file
from plainfit.web.context import Service
from plainfit.web.routing import PREFIX, encoded

_PATH = re.compile(PREFIX + PREDICT.replace("<model>", "([^/]+)"))
_ROUTE = f"POST {PREFIX}{PREDICT}"
_UNUSUAL = frozenset(("HTTP_ORIGIN", "HTTP_SEC_FETCH_SITE", "HTTP_CONTENT_ENCODING"))
_DEFAULTS = Policy()


@dataclass
class Express:
    flask: WSGIApplication
    service: Service

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        started, content = time.perf_counter(), None
        if (path := _PATH.fullmatch(environ["PATH_INFO"])) and self._is_usual(environ):
            # Whatever goes wrong will do so again under Flask, which knows how to answer it.
            with suppress(Exception):
                content = self._answer(environ, path[1])
        if content is None:
            return self.flask(environ, start_response)
        id = metrics.request_id(environ)
        metrics.record(id, "POST", environ["PATH_INFO"], _ROUTE, 200, started)
        headers = [("Content-Type", "application/json"), ("Content-Length", str(len(content)))]
        start_response("200 OK", headers + metrics.headers(id))
        return [content]

    def _is_usual(self, environ: WSGIEnvironment) -> bool:
        return (
            environ["REQUEST_METHOD"] == "POST"
            and environ.get("CONTENT_TYPE", "").partition(";")[0] == "application/json"
            and not environ.get("QUERY_STRING")
            and environ.keys().isdisjoint(_UNUSUAL)
            and not may_want_a_file(environ.get("HTTP_ACCEPT", ""))
        )

    def _answer(self, environ: WSGIEnvironment, reference: str) -> bytes | None:
        cache, settings = self.service.cache, self.service.settings
        snapshot, length = cache.now(), int(environ["CONTENT_LENGTH"])
        if length > settings.max_prediction_bytes or not auth.lets_in(
            environ, snapshot.access_policy()
        ):
            return None
        sent = environ["wsgi.input"].read(length)
        environ["wsgi.input"] = io.BytesIO(sent)
        body = orjson.loads(sent)
        rows = body["rows"]
        if len(body) > 1 or len(sent) < length or set(map(type, rows)) != {dict}:
            return None
        check_rows(len(rows), settings)
        version = snapshot.version(reference)
        loaded = cache.model(version)
        batch = loaded.reader.records(rows, _DEFAULTS)
        content = encoded(as_json(version.record, predictor.predict(loaded, batch)))
        metrics.count_predictions(version.record, len(rows), batch.unseen)
        return content
