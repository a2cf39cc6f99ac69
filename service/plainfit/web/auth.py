"""Who is let in."""

import hmac
from urllib.parse import urlsplit
from wsgiref.types import WSGIEnvironment

from flask import Response, current_app, g, request

from plainfit.errors import Outage, Problem
from plainfit.registry import sessions
from plainfit.registry.keys import ROLES, AccessPolicy, Grant, digest, is_loopback
from plainfit.settings import Settings
from plainfit.web.context import service, snapshot, store

COOKIE = "plainfit"
_KEYLESS = Grant("admin")
_OPEN_TO_ANY_KEY = ("GET /v2", "GET /", "GET /ui/models")
"""Routes with no model in their path that tell a `predict` key of no model but its own."""
_SAFE = ("GET", "HEAD", "OPTIONS")
_FORWARDING = ("HTTP_FORWARDED", "HTTP_X_FORWARDED_FOR", "HTTP_X_FORWARDED_HOST", "HTTP_X_REAL_IP")


def admit() -> None:
    """Runs before every view."""
    needed = getattr(current_app.view_functions.get(request.endpoint or ""), "role", None)
    if needed is None or request.method == "OPTIONS":
        return
    policy = _access_policy()
    grant = g.grant = _grant_of_session(policy) or grant_of_program(
        request.environ, policy, service().settings
    )
    if not policy.locked and request.method not in _SAFE:
        check_same_site()
    if ROLES.index(grant.role) < ROLES.index(needed):
        detail = f"This needs a key with the {needed} role, and yours is {grant.role}."
        raise Problem(403, "forbidden", detail)
    if request.endpoint not in _OPEN_TO_ANY_KEY:
        check_model(grant, (request.view_args or {}).get("model", ""))


def _access_policy() -> AccessPolicy:
    """In an outage, `/metrics` alone goes by the keys as they last were, so that it can tell."""
    try:
        return snapshot().access_policy()
    except Outage:
        if request.path != "/metrics":
            raise
        return service().cache.latest.access_policy()


def check_model(grant: Grant, reference: str) -> None:
    """A key for some models is refused any other, whether or not it exists.

    It is also refused a route that names no model, since `/metrics` tells of them all.
    """
    if grant.models is not None and reference.partition("@")[0] not in grant.models:
        detail = f"This key may only call {', '.join(sorted(grant.models))}."
        raise Problem(403, "forbidden", detail)


def grant_of_program(environ: WSGIEnvironment, policy: AccessPolicy, settings: Settings) -> Grant:
    """That of the request's key. With no keys, this machine's own programs may do anything."""
    if not policy.locked:
        if settings.disable_auth or _is_direct(environ):
            return _KEYLESS
        detail = (
            "With no keys, plainfit answers only direct requests to localhost. "
            "Make a key: plainfit keys create"
        )
        raise Problem(403, "forbidden", detail)
    key = _key(environ)
    if key is not None and (grant := policy.grants.get(digest(key))):
        return grant
    detail = "The key is wrong or revoked." if key else 'Send a key, as "Authorization: Bearer …".'
    raise Problem(401, "unauthorized", detail)


def _key(environ: WSGIEnvironment) -> str | None:
    scheme, _, key = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    return str(key.strip()) if scheme.lower() == "bearer" else None


def _is_direct(environ: WSGIEnvironment) -> bool:
    host = environ.get("HTTP_HOST", "localhost")
    named = host.rpartition(":")[0] if host.rpartition(":")[2].isdigit() else host
    return is_loopback(named) and environ.keys().isdisjoint(_FORWARDING)


def _grant_of_session(policy: AccessPolicy) -> Grant | None:
    """That of a browser that has signed in, and sends no key."""
    if not policy.locked or _key(request.environ) is not None or not (token := session_token()):
        return None
    grant = policy.grants.get(sessions.key_digest(store(), token) or "")
    if grant and request.method not in _SAFE:
        sent = request.headers.get("X-CSRF-Token", "")
        if not hmac.compare_digest(sent.encode(), csrf_token().encode()):
            raise Problem(
                403, "forbidden", "The page is out of date, or is another site's. Reload it."
            )
    return grant


def session_token() -> str:
    return request.cookies.get(COOKIE, "")


def csrf_token() -> str:
    """What this session's pages send with a write. Only who has the cookie can work it out."""
    return digest(f"csrf {token}") if (token := session_token()) else ""


def check_same_site() -> None:
    origin, site = request.headers.get("Origin"), request.headers.get("Sec-Fetch-Site")
    if site is not None:
        foreign = site not in ("same-origin", "none")
    else:
        foreign = (
            origin is not None and origin.partition("://")[2] != urlsplit(request.host_url).netloc
        )
    if foreign and not _is_allowed(origin):
        raise Problem(
            403,
            "forbidden",
            "Another site's page may not do this. PLAINFIT_CORS_ORIGINS lists those that may.",
        )


def _is_allowed(origin: str | None) -> bool:
    allowed = [each.strip().rstrip("/") for each in service().settings.cors_origins.split(",")]
    return bool(origin) and (origin in allowed or "*" in allowed)


def share_across_origins(response: Response) -> Response:
    response.vary.add("Origin")
    if _is_allowed(origin := request.headers.get("Origin")):
        response.headers["Access-Control-Allow-Origin"] = str(origin)
        response.headers["Access-Control-Allow-Headers"] = (
            "Authorization, Content-Type, Idempotency-Key"
        )
        response.headers["Access-Control-Allow-Methods"] = "GET, POST, PUT, DELETE"
        response.headers["Access-Control-Expose-Headers"] = (
            "Location, Retry-After, X-Model, X-Request-Id, X-Warnings"
        )
    return response
