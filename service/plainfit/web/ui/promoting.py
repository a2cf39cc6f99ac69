"""Promoting a version, trying it as a canary, and removing an alias."""

import re
from contextlib import suppress

from flask import request

from plainfit.errors import Problem
from plainfit.jobs import queue
from plainfit.records import Job, Json, Version
from plainfit.registry import aliases
from plainfit.store.retries import Retry
from plainfit.training import validate
from plainfit.web import bodies
from plainfit.web.api.schemas.registry import Pointing
from plainfit.web.context import grant, snapshot, store
from plainfit.web.routing import Routes
from plainfit.web.ui.forms import Field, Values, go_to, posted, request_from
from plainfit.web.ui.models import render_tab
from plainfit.web.ui.versions import aliases_of

routes = Routes("Pages", prefix="")
PRODUCTION = "production"
_SHARE = Field("canary.share", "Share of requests", "number", help="Such as 10%.")


@routes.add("GET", "/ui/models/<model>/promote")
def promotion_page(model: str) -> str:
    """Asks before promoting, and warns of what the callers may not be ready for."""
    record = snapshot().version(model).record
    name, number = record["name"], record["version"]
    served, no_trial = snapshot().version(name).record, None
    try:
        aliases.preview(
            store(), name, PRODUCTION, served["version"], {"version": number, "share": 0.1}
        )
    except Problem as problem:
        no_trial = problem.detail
    can_compare = _can_compare_on_new_rows(served, record)
    is_comparing = can_compare and "compare" in request.args
    return render_tab(
        "promote.html",
        record,
        can_compare=can_compare,
        job=_comparison_on_new_rows(served, record) if is_comparing else None,
        served=served,
        warnings=aliases.preview(store(), name, PRODUCTION, number, None)["warnings"],
        production=aliases_of(name).get(PRODUCTION),
        no_trial=no_trial,
        share=_SHARE,
        values=Values({_SHARE.name: "10%"}),
    )


def _can_compare_on_new_rows(served: Version, new: Version) -> bool:
    with suppress(Problem):
        return bool(validate.comparison(store(), _on_new_rows(served, new)))
    return False


def _on_new_rows(*pair: Version) -> Json:
    return {"models": [f"{each['name']}@{each['version']}" for each in pair], "new_rows": True}


def _comparison_on_new_rows(served: Version, new: Version) -> Job:
    """The comparison's job. The first visit starts it, and visits within a day find it again."""
    body = _on_new_rows(served, new)
    retry = Retry.of(f"new rows: {body['models']}")
    id = queue.submit(store(), lambda: validate.comparison(store(), body), retry)
    return queue.wait(store(), id, 0)


def _expected_version() -> int | None:
    """Where the alias pointed when the posted form's page was drawn."""
    sent = posted().get("expected_version", "")
    return int(sent) if re.fullmatch("[0-9]{1,9}", sent) else None


@routes.add("POST", "/ui/models/<model>/promote")
def promote(model: str) -> Json:
    """Puts the version in production. If it is there already, that only ends a trial."""
    version = snapshot().version(model)
    name, number = version.record["name"], version.record["version"]
    aliases.point(store(), name, PRODUCTION, number, None, grant().key_name, _expected_version())
    return go_to(f"/ui/models/{version.reference}/versions")


@routes.add("POST", "/ui/models/<model>/canary")
def start_trial(model: str) -> Json:
    version = snapshot().version(model)
    name = version.record["name"]
    canary = request_from([_SHARE], posted()).get("canary", {})
    given = {
        "version": snapshot().version(name).record["version"],
        "canary": canary | {"version": version.record["version"]},
    }
    body = bodies.checked(Pointing(), given)
    number, trial = body["version"], body["canary"]
    aliases.point(store(), name, PRODUCTION, number, trial, grant().key_name, _expected_version())
    return go_to(f"/ui/models/{version.reference}/versions")


@routes.add("POST", "/ui/models/<model>/aliases/<alias>/remove")
def remove_alias(model: str, alias: str) -> Json:
    version = snapshot().version(model)
    name = version.record["name"]
    aliases.remove_alias(store(), name, alias, grant().key_name, _expected_version())
    return go_to(f"/ui/models/{version.reference}/versions")
