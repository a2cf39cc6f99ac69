"""The web application, wired together."""

from flask import Flask, Response, g, request
from werkzeug.middleware.proxy_fix import ProxyFix

from plainfit.settings import Settings
from plainfit.web import auth, metrics, problems
from plainfit.web.api.system import GROUPS
from plainfit.web.context import Service
from plainfit.web.ui import pages


def create_app(settings: Settings) -> Flask:
    app = Flask("plainfit", static_folder=None, template_folder="web/ui/templates")
    app.extensions["plainfit"] = Service(settings)
    app.url_map.merge_slashes = False
    app.before_request(metrics.begin)
    app.before_request(auth.admit)
    app.after_request(metrics.finish)
    if settings.cors_origins:
        app.after_request(auth.share_across_origins)
    if hops := settings.trusted_proxies:
        app.wsgi_app = ProxyFix(app.wsgi_app, hops, hops, hops)  # type: ignore[method-assign]
    for group in GROUPS:
        group.install(app)
    pages.install(app)
    app.register_error_handler(Exception, _answer_error)
    return app


def _answer_error(error: Exception) -> Response:
    """In the shape that the caller speaks: a protocol's own, a page, or a problem."""
    shape: problems.ErrorReply = pages.error_page if pages.is_wanted() else problems.as_json
    for group in GROUPS:
        if group.answer_error and f"{request.path}/".startswith(f"{group.prefix}/"):
            shape = group.answer_error
    return problems.response_to(error, g.get("request_id"), shape)
