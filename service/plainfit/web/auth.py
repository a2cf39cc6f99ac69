"""Who is let in."""

import hmac
from urllib.parse import urlsplit
from wsgiref.types import WSGIEnvironment

from flask import Response, current_app, g, request, session

from plainfit.errors import Problem
from plainfit.records import Role
from plainfit.registry.keys import ROLES, AccessPolicy, digest, is_loopback
from plainfit.web.context import service, snapshot

_SAFE = ("GET", "HEAD", "OPTIONS")
_FORWARDING = ("HTTP_FORWARDED", "HTTP_X_FORWARDED_FOR", "HTTP_X_FORWARDED_HOST", "HTTP_X_REAL_IP")


def admit() -> None:
    """Runs before every view."""
    needed = getattr(current_app.view_functions.get(request.endpoint or ""), "role", None)
    if needed is None or request.method == "OPTIONS":
        return
    access_policy = snapshot().access_policy()
    if not access_policy.locked:
        _check_local()
    g.role = _role(access_policy.roles) if access_policy.locked else "admin"
    if ROLES.index(g.role) < ROLES.index(needed):
        raise Problem(
            403, "forbidden", f"This needs a key with the {needed} role, and yours is {g.role}."
        )


def lets_in(environ: WSGIEnvironment, access_policy: AccessPolicy) -> bool:
    """Whether a request that is no browser's plainly has some role."""
    key = _key(environ)
    return (
        (key is not None and digest(key) in access_policy.roles)
        if access_policy.locked
        else _is_direct(environ)
    )


def _key(environ: WSGIEnvironment) -> str | None:
    scheme, _, key = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    return str(key.strip()) if scheme.lower() == "bearer" else None


def _is_direct(environ: WSGIEnvironment) -> bool:
    host = environ.get("HTTP_HOST", "localhost")
    named = host.rpartition(":")[0] if host.rpartition(":")[2].isdigit() else host
    return is_loopback(named) and environ.keys().isdisjoint(_FORWARDING)


def _role(roles: dict[str, Role]) -> Role:
    if (key := _key(request.environ)) is not None:
        role = roles.get(digest(key))
    elif (role := roles.get(session.get("key", ""))) and request.method not in _SAFE:
        token = request.headers.get("X-CSRF-Token", "")
        if not hmac.compare_digest(token.encode(), session["token"].encode()):
            raise Problem(
                403, "forbidden", "The page is out of date, or is another site's. Reload it."
            )
    if role is None:
        detail = (
            "The key is wrong or revoked." if key else 'Send a key, as "Authorization: Bearer …".'
        )
        raise Problem(401, "unauthorized", detail)
    return role


def _check_local() -> None:
    """With no keys, only this machine's own programs and this service's own pages may call."""
    if not service().settings.disable_auth and not _is_direct(request.environ):
        detail = (
            "With no keys, plainfit answers only direct requests to localhost. "
            "Make a key: plainfit keys create"
        )
        raise Problem(403, "forbidden", detail)
    if request.method not in _SAFE:
        check_same_site()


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
        response.headers["Access-Control-Expose-Headers"] = "Location, Retry-After, X-Request-Id"
    return response
