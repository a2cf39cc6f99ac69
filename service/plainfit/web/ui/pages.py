"""The pages' frame: their files, their headers, signing in, and errors."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from flask import (
    Flask,
    Response,
    make_response,
    redirect,
    render_template,
    request,
    send_from_directory,
)
from werkzeug.exceptions import HTTPException

from plainfit.errors import Problem
from plainfit.registry import sessions
from plainfit.registry.keys import digest
from plainfit.rendering import text
from plainfit.web import auth
from plainfit.web.context import snapshot, store
from plainfit.web.routing import Routes
from plainfit.web.ui import fields, views

routes = Routes("Pages", prefix="")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'{}; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def install(app: Flask) -> None:
    routes.install(app)
    views.routes.install(app)
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.context_processor(
        lambda: {"wording": text, "fields": fields, "csrf_token": auth.csrf_token}
    )
    app.after_request(_protect)


def _protect(response: Response) -> Response:
    if response.headers.get("Content-Type", "").startswith("text/html"):
        # Swagger UI sets styles inline.
        response.headers["Content-Security-Policy"] = _POLICY.format(
            " 'unsafe-inline'" * (request.path == "/docs")
        )
        response.headers["Cache-Control"] = "no-store"
    return response


def is_wanted() -> bool:
    """Whether an error should be a page."""
    page = (
        request.path == "/"
        or request.path.startswith("/ui/")
        or not (request.endpoint or request.path.startswith("/api/"))
    )
    return page and "text/html" in request.headers.get("Accept", "")


def error_page(problem: Problem) -> Response:
    template = "sign_in.html" if problem.status == 401 else "error.html"
    back = request.full_path
    if request.method != "GET":
        back = "/"
        with suppress(HTTPException):  # The problem may be that the form cannot be read.
            back = request.form.get("back", back)
    return make_response(render_template(template, problem=problem, back=back), problem.status)


@routes.add("POST", "/ui/sign-in", role=None)
def sign_in() -> Any:
    """A session has its key's role, so revoking the key signs its browsers out."""
    request.max_content_length = 10_000
    auth.check_same_site()
    key, back = digest(request.form.get("key", "").strip()), request.form.get("back", "/")
    if key not in snapshot().access_policy().grants:
        raise Problem(401, "unauthorized", "That key is wrong or revoked.")
    _end_session()
    response = redirect(back if back.startswith("/ui/") and back.isprintable() else "/", 303)
    token = sessions.begin(store(), key)
    response.set_cookie(auth.COOKIE, token, secure=request.is_secure, httponly=True, samesite="Lax")
    return response


@routes.add("POST", "/ui/sign-out", role=None)
def sign_out() -> Any:
    auth.check_same_site()
    _end_session()
    response = redirect("/", 303)
    response.delete_cookie(auth.COOKIE)
    return response


def _end_session() -> None:
    if token := auth.session_token():
        sessions.end(store(), token)


@routes.add("GET", "/docs", role=None)
def api_page() -> str:
    return render_template("docs.html")


@routes.add("GET", "/ui/static/<name>", role=None)
def static_file(name: str) -> Response:
    swagger = find_spec("flask_swagger_ui") if name.startswith("swagger-ui") else None
    folder = (
        Path(swagger.origin or "").with_name("dist")
        if swagger
        else Path(__file__).with_name("static")
    )
    return send_from_directory(folder, name)
