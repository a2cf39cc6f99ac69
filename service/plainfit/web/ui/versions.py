"""A model's versions: their list, how two differ, and deleting one."""

from typing import Any, NamedTuple

from flask import request

from plainfit.errors import Problem
from plainfit.records import Alias, Json, Version
from plainfit.registry import aliases
from plainfit.rendering.text import figure
from plainfit.store import versions
from plainfit.training import validate
from plainfit.web import bodies
from plainfit.web.api.monitoring import get_log
from plainfit.web.api.schemas.comparisons import Comparing
from plainfit.web.context import grant, snapshot, store
from plainfit.web.routing import Routes
from plainfit.web.ui import dataset_lists, parameters, words
from plainfit.web.ui.forms import Field, go_to, posted, whole_in_query, window
from plainfit.web.ui.jobs import start_job
from plainfit.web.ui.models import feature_names, render_tab

routes = Routes("Pages", prefix="")


def aliases_of(name: str) -> dict[str, Alias]:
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
        aliases=aliases_of(record["name"]),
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
    usable = dataset_lists.choices([*feature_names(record), *feature_names(other)])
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
    asked, source = version["request"], dataset_lists.if_kept(version["dataset"])
    plan = asked["evaluate"]
    training: dict[str, Any] = {
        "algorithm": version["algorithm"],
        "chosen algorithm": version.get("chosen", {}).get("algorithm"),
        "dataset": dataset_lists.caption(source) if source else f"deleted ({version['dataset']})",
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


@routes.add("GET", "/ui/models/<model>/delete")
def deletion_page(model: str) -> str:
    record, everything = snapshot().version(model).record, "all" in request.args
    name, number = record["name"], record["version"]
    holding = [
        alias
        for alias, found in aliases_of(name).items()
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
    """Deletes a version, or a whole model unless it has an alias that its page did not list."""
    version, values = snapshot().version(model), posted()
    name = version.record["name"]
    if "all" in values:
        held = aliases_of(name).keys()
        if unlisted := held - set(values.getlist("alias")):
            detail = f'It has since been released as "{min(unlisted)}". Reload the page.'
            raise Problem(409, "in_use", detail)
        for alias in held:
            aliases.remove_alias(store(), name, alias, grant().key_name)
        aliases.delete(store(), name, everything=True)
    else:
        aliases.delete(store(), version.reference, everything=False)
    return go_to(f"/ui/models/{name}/versions" if _numbers(name) else "/")
