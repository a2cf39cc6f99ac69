"""Every error as a problem."""

from collections.abc import Callable

import orjson
from flask import Response
from werkzeug.exceptions import HTTPException

from plainfit.errors import Problem, unavailable, unusable
from plainfit.logs import log_bug
from plainfit_models.core.errors import Refusal

ErrorReply = Callable[[Problem], Response]
MEDIA_TYPE = "application/problem+json"
_OF_HTTP = {
    404: ("not_found", "There is no such route. /docs lists them."),
    405: (
        "method_not_allowed",
        "This route does not take that method. The Allow header lists those it does.",
    ),
    413: ("too_large", "The request is too large."),
}


def as_json(problem: Problem) -> Response:
    return Response(orjson.dumps(problem.to_json()), problem.status, content_type=MEDIA_TYPE)


def response_to(error: Exception, request_id: str | None, shape: ErrorReply) -> Response:
    """The reply to any error, in the `shape` that the caller speaks."""
    problem = as_problem(error, request_id)
    response = shape(problem)
    response.headers.update(_headers_for(problem, error))
    return response


def as_problem(error: Exception, request_id: str | None) -> Problem:
    match error:
        case Problem():
            return error
        case Refusal():
            return unusable(error.code, error.detail, error.field)
        case HTTPException():
            code, detail = _OF_HTTP.get(error.code or 400, ("malformed", error.description or ""))
            return Problem(error.code or 400, code, detail)
        case ConnectionError() | OSError(errno=None):
            return Problem(400, "malformed", "The request was cut short or is broken.")
        case OSError():
            return unavailable("The disk is full or cannot be written.")
    log_bug(error, request_id=request_id)
    return Problem(
        500, "internal_error", "This is a bug in plainfit. Its log has this request's id."
    )


def _headers_for(problem: Problem, error: Exception) -> dict[str, str]:
    allowed = getattr(error, "valid_methods", None)
    headers = {
        401: {"WWW-Authenticate": "Bearer"},
        429: {"Retry-After": "1"},
        503: {"Retry-After": "2"},
    }
    return {"Allow": ", ".join(allowed)} if allowed else headers.get(problem.status, {})
