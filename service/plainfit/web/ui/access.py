"""Signing in and out, and the page of keys."""

from typing import Any

from flask import make_response, redirect, render_template, request
from werkzeug.wrappers import Response

from plainfit.errors import Problem, unusable
from plainfit.records import Json
from plainfit.registry import keys, sessions
from plainfit.web import auth, bodies
from plainfit.web.api.keys import create_key
from plainfit.web.api.schemas.registry import NewKey
from plainfit.web.context import snapshot, store
from plainfit.web.routing import Routes
from plainfit.web.ui.forms import Field, go_to, posted, request_from, window

routes = Routes("Pages", prefix="")
_ROLES = {
    "predict": "predict: only ask models for answers",
    "train": "train: everything but keys and imports",
    "admin": "admin: everything",
}
_MODELS = Field("models", "Only these models", usual="all", help="Names, for a predict key.")


@routes.add("GET", "/ui/sign-in", role=None)
def sign_in_page() -> Response:
    """Redirects to the start. A browser comes here by reloading after a wrong key."""
    return redirect("/")


@routes.add("POST", "/ui/sign-in", role=None)
def sign_in() -> Any:
    """Starts a session with the key's role. Revoking the key ends the session."""
    request.max_content_length = 10_000
    auth.check_same_site()
    key, back = request.form.get("key", "").strip(), request.form.get("back", "/")
    if not (grant := snapshot().access_policy().grants.get(keys.digest(key))):
        raise Problem(401, "unauthorized", "That key is wrong or revoked.")
    if grant.models and back.rstrip("?") == "/":
        back = f"/ui/models/{min(grant.models)}"
    response = redirect(back if back.startswith("/ui/") and back.isprintable() else "/", 303)
    return _with_session(response, key)


@routes.add("POST", "/ui/sign-out", role=None)
def sign_out() -> Any:
    auth.check_same_site()
    _end_session()
    response = redirect("/", 303)
    response.delete_cookie(auth.COOKIE)
    return response


def _with_session(response: Response, key: str) -> Response:
    _end_session()
    token = sessions.begin(store(), keys.digest(key))
    response.set_cookie(auth.COOKIE, token, secure=request.is_secure, httponly=True, samesite="Lax")
    return response


def _end_session() -> None:
    if token := auth.session_token():
        sessions.end(store(), token)


def key_places() -> list[str]:
    """Where whoever runs the service can find an admin key now, for the sign-in page."""
    settings = store().settings
    places = {
        "the variable PLAINFIT_ADMIN_KEY": bool(settings.admin_key),
        "admin.key in the data folder": keys.key_file_works(settings, snapshot().access_policy()),
    }
    return [place for place, has_a_key in places.items() if has_a_key]


def _is_open() -> bool:
    """Whether no key is needed yet. Making the first key changes that."""
    return not (snapshot().access_policy().locked or store().settings.disable_auth)


def _key_fields() -> list[Field]:
    roles = {"admin": _ROLES["admin"]} if _is_open() else _ROLES
    fields = [
        Field("name", "What it is for", help="One word, such as shop."),
        Field("role", "Role", choices=roles),
    ]
    return fields if _is_open() else [*fields, _MODELS]


@routes.add("GET", "/ui/keys", role="admin")
def keys_page() -> str:
    found = keys.list_keys(store(), window(50))
    return render_template("keys.html", keys=found, fields=_key_fields(), is_open=_is_open())


@routes.add("POST", "/ui/keys", role="admin")
def make_key() -> Any:
    """Makes a key. The first also signs this browser in, so that it is not locked out."""
    is_first = _is_open()
    given = request_from(_key_fields(), posted())
    if "models" in given:
        given["models"] = given["models"].replace(",", " ").split()
    body = bodies.checked(NewKey(), given)
    if is_first and body["role"] != "admin":
        raise unusable("invalid_request", "The first key must be an admin's.", "role")
    key = create_key(body)
    response = make_response(render_template("new_key.html", key=key))
    return _with_session(response, key["key"]) if is_first else response


@routes.add("POST", "/ui/keys/<id>/revoke", role="admin")
def revoke_key(id: str) -> Json:
    keys.revoke_key(store(), id)
    return go_to("/ui/keys")
