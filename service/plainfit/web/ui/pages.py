"""Installs the pages, and serves their static files, security headers and error pages."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from flask import (
    Flask,
    Response,
    g,
    make_response,
    render_template,
    request,
    send_from_directory,
)
from werkzeug.exceptions import HTTPException

from plainfit.errors import Problem
from plainfit.rendering import figures, text
from plainfit.web import auth
from plainfit.web.api.reports import get_report
from plainfit.web.routing import Routes
from plainfit.web.ui import (
    access,
    corrections,
    datasets,
    example_projects,
    forecasts,
    in_service,
    jobs,
    models,
    promoting,
    reading,
    start,
    training,
    trying,
    updating,
    versions,
    words,
)
from plainfit.web.ui.forms import Values
from plainfit_models.core.schema import to_text
from plainfit_models.core.tasks import TASKS

routes = Routes("Pages", prefix="")
_ABOUT_DATA = (start, example_projects, access, datasets, corrections, training, jobs)
_ABOUT_MODELS = (models, forecasts, trying, versions, promoting, updating, in_service)
GROUPS = tuple(page.routes for page in (*_ABOUT_DATA, *_ABOUT_MODELS))
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'{}; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def install(app: Flask) -> None:
    routes.install(app)
    for group in GROUPS:
        group.install(app)
    app.jinja_env.globals |= {
        "wording": text,
        "words": words,
        "figures": figures,
        "corrections": reading.corrections,
        "csrf_token": auth.csrf_token,
        "grant": lambda: g.get("grant"),
        "key_places": access.key_places,
        "Values": Values,
        "to_text": to_text,
        "TASKS": TASKS,
    }
    app.jinja_env.filters["figure"] = text.figure
    app.after_request(_protect)


def _protect(response: Response) -> Response:
    if response.headers.get("Content-Type", "").startswith("text/html"):
        # Swagger UI sets styles inline.
        policy = _POLICY.format(" 'unsafe-inline'" * (request.path == "/docs"))
        response.headers.setdefault("Content-Security-Policy", policy)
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
    """Renders a problem as a page, or as a part of one if the script sent the request."""
    if "X-Requested-With" in request.headers:
        return make_response(render_template("trouble.html", problem=problem), problem.status)
    needs_a_key = problem.status == 401 or (problem.status == 403 and bool(auth.session_token()))
    template = "sign_in.html" if needs_a_key else "error.html"
    back = request.full_path
    if request.method != "GET":
        back = "/"
        with suppress(HTTPException):  # The problem may be that the form cannot be read.
            back = request.form.get("back", back)
    return make_response(render_template(template, problem=problem, back=back), problem.status)


@routes.add("GET", "/docs", role=None)
def api_page() -> str:
    return render_template("docs.html")


@routes.add("GET", "/ui/models/<model>/report")
def report_page(model: str) -> Response:
    return get_report(model)


@routes.add("GET", "/ui/static/<name>", role=None)
def static_file(name: str) -> Response:
    swagger = find_spec("flask_swagger_ui") if name.startswith("swagger-ui") else None
    folder = (
        Path(swagger.origin or "").with_name("dist")
        if swagger
        else Path(__file__).with_name("static")
    )
    return send_from_directory(folder, name)
