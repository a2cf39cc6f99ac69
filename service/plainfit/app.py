"""The web application, wired together."""

from flask import Flask, Response, g, request
from werkzeug.middleware.proxy_fix import ProxyFix

from plainfit.settings import Settings
from plainfit.web import auth, bodies, metrics, problems
from plainfit.web.api.fast_path import FastPath
from plainfit.web.api.system import GROUPS
from plainfit.web.context import Service
from plainfit.web.routing import reply
from plainfit.web.ui import pages


def create_app(settings: Settings) -> Flask:
    app = Flask("plainfit", static_folder=None, template_folder="web/ui/templates")
    service = app.extensions["plainfit"] = Service(settings, [metrics.count_prediction])
    app.url_map.merge_slashes = False
    app.before_request(metrics.begin)
    app.before_request(bodies.insist_on_length)
    app.before_request(auth.admit)
    app.after_request(metrics.finish)
    if settings.cors_origins:
        app.after_request(auth.share_across_origins)
    app.wsgi_app = FastPath(app.wsgi_app, service)  # type: ignore[method-assign]
    if hops := settings.trusted_proxies:
        app.wsgi_app = ProxyFix(app.wsgi_app, hops, hops, hops)  # type: ignore[method-assign]
    for group in GROUPS:
        group.install(app)
    pages.install(app)
    app.register_error_handler(Exception, _answer_error)
    return app


def _answer_error(error: Exception) -> Response:
    """In the shape that the caller speaks: a protocol's own, a page, or a problem."""
    problem = problems.as_problem(error, g.get("request_id"))
    protocol = next(
        (g for g in GROUPS if g.error and f"{request.path}/".startswith(f"{g.prefix}/")), None
    )
    if protocol and protocol.answer_error:
        response = protocol.answer_error(problem)
    elif pages.is_wanted():
        response = pages.error_page(problem)
    else:
        response = reply(problem.to_json(), problem.status, problems.MEDIA_TYPE)
    response.headers.update(problems.headers_for(problem, error))
    return response
