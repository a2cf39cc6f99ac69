"""A model's versions: how two differ, and promoting, trying and deleting one."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from flask import request

from plainfit.errors import Problem
from plainfit.jobs import queue
from plainfit.records import Alias, Job, Json, Version
from plainfit.registry import aliases
from plainfit.rendering.text import figure
from plainfit.store import versions
from plainfit.store.retries import Retry
from plainfit.training import validate
from plainfit.web import bodies
from plainfit.web.api.monitoring import get_log
from plainfit.web.api.schemas.comparisons import Comparing
from plainfit.web.api.schemas.registry import Pointing
from plainfit.web.context import grant, snapshot, store
from plainfit.web.routing import Routes
from plainfit.web.ui import datasets, parameters, words
from plainfit.web.ui.forms import Field, Values, go_to, posted, request_from, whole_in_query, window
from plainfit.web.ui.jobs import start_job
from plainfit.web.ui.models import feature_names, render_tab

routes = Routes("Pages", prefix="")
PRODUCTION = "production"
_SHARE = Field("canary.share", "Share of requests", "number", help="Such as 10%.")


def _aliases(name: str) -> dict[str, Alias]:
    with store().database.open() as connection:
        return {each["alias"]: each for each in versions.aliases_of(connection, name)}


def _numbers(name: str) -> list[int]:
    with store().database.open() as connection:
        return versions.numbers(connection, name)


def _other_version(version: Version) -> Field:
    others = [number for number in _numbers(version["name"]) if number != version["version"]]
    return Field("with", "Other version", choices={str(n): f"version {n}" for n in others[::-1]})


@routes.add("GET", "/ui/models/<model>/versions")
def versions_page(model: str) -> str:
    record = snapshot().version(model).record
    with store().database.open() as connection:
        page = versions.of_name(connection, record["name"], window(30))
    return render_tab(
        "versions.html",
        record,
        versions=page,
        aliases=_aliases(record["name"]),
        other=_other_version(record),
    )


class Difference(NamedTuple):
    name: str
    first: str
    second: str


@routes.add("GET", "/ui/models/<model>/differences")
def differences(model: str) -> str:
    record = snapshot().version(model).record
    other = snapshot().version(f"{record['name']}@{whole_in_query('with')}").record
    facts, others = version_facts(record), version_facts(other)
    sections = {
        title: [
            Difference(name, facts[title].get(name, "–"), others[title].get(name, "–"))
            for name in facts[title] | others[title]
        ]
        for title in facts
    }
    usable = datasets.choices([*feature_names(record), *feature_names(other)])
    if get_log(record["name"])["row_count"]:
        usable = {"": "the rows in its log"} | usable
    rows_field = Field("dataset", "Dataset", choices=usable)
    return render_tab(
        "differences.html", record, other=other, sections=sections, rows_field=rows_field
    )


@routes.add("POST", "/ui/models/<model>/comparison")
def compare(model: str) -> Json:
    version, values = snapshot().version(model), posted()
    other = snapshot().version(f"{version.record['name']}@{values.get('with')}")
    older_first = sorted((version, other), key=lambda each: each.record["version"])
    models = [each.reference for each in older_first]
    rows = {"dataset": values["dataset"]} if values.get("dataset") else {"log": True}
    body = bodies.checked(Comparing(), {"models": models} | rows)
    return start_job(lambda: validate.comparison(store(), body))


def version_facts(version: Version) -> dict[str, dict[str, str]]:
    asked, source = version["request"], datasets.if_kept(version["dataset"])
    plan = asked["evaluate"]
    training: dict[str, Any] = {
        "algorithm": version["algorithm"],
        "chosen algorithm": version.get("chosen", {}).get("algorithm"),
        "dataset": datasets.caption(source) if source else f"deleted ({version['dataset']})",
        "predicts": version["target"],
        "scored on": words.METHODS[plan["method"]],
        **{
            name.replace("_", " "): plan[name] for name in plan if name not in ("method", "dataset")
        },
        "weight": asked.get("weight"),
        "exposure": asked.get("exposure"),
        "class of interest": asked.get("positive"),
        "class weights": asked.get("class_weight"),
        "cost of a false alarm": asked.get("costs", {}).get("false_positive"),
        **{f"forecast's {key}": value for key, value in asked.get("forecast", {}).items()},
        "cost of a miss": asked.get("costs", {}).get("false_negative"),
        "threshold": version.get("threshold"),
        "least accuracy": asked.get("min_accuracy"),
        "unsure below": version.get("abstain_below"),
        "calibrated": asked.get("calibrate"),
        "seed": asked.get("seed"),
    }
    evaluation = version["evaluation"] or {}
    scores = evaluation.get("metrics", {}) | {
        "cost a row": evaluation.get("cost", {}).get("per_row")
    }
    return {
        "Metrics": {name: figure(value) for name, value in scores.items() if value is not None},
        "Training": {name: figure(value) for name, value in training.items() if value is not None},
        "Parameters": {name: parameters.written(v) for name, v in version["params"].items()},
        "Columns": {feature["name"]: feature["type"] for feature in version["features"]},
    }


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
        production=_aliases(name).get(PRODUCTION),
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
    """The first look at the page starts this job, and the day's later ones find it again."""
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
    """Promoting the version that is already in production ends a trial."""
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


@routes.add("GET", "/ui/models/<model>/delete")
def deletion_page(model: str) -> str:
    record, everything = snapshot().version(model).record, "all" in request.args
    name, number = record["name"], record["version"]
    holding = [
        alias
        for alias, found in _aliases(name).items()
        if everything
        or number in (found["version"], found["canary"] and found["canary"]["version"])
    ]
    logged = [each for each in get_log(name)["versions"] if everything or each["version"] == number]
    return render_tab(
        "delete_model.html",
        record,
        logged=logged,
        everything=everything,
        holding=holding,
        others=[each for each in _numbers(name) if each != number],
        is_served=snapshot().version(name).record["version"] == number,
    )


@routes.add("POST", "/ui/models/<model>/delete")
def delete(model: str) -> Json:
    """A whole model goes with the aliases that its page listed. Any newer one stops it."""
    version, values = snapshot().version(model), posted()
    name = version.record["name"]
    if "all" in values:
        held = _aliases(name).keys()
        if unlisted := held - set(values.getlist("alias")):
            detail = f'It has since been released as "{min(unlisted)}". Reload the page.'
            raise Problem(409, "in_use", detail)
        for alias in held:
            aliases.remove_alias(store(), name, alias, grant().key_name)
        aliases.delete(store(), name, everything=True)
    else:
        aliases.delete(store(), version.reference, everything=False)
    return go_to(f"/ui/models/{name}/versions" if _numbers(name) else "/")
