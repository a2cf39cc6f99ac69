"""Routes that show, release and delete models."""

import re
from typing import Any

from flask import Response

from plainfit.errors import unusable
from plainfit.names import ALIAS
from plainfit.prediction import effects
from plainfit.records import Alias, Inputs, Json, Version
from plainfit.registry import aliases
from plainfit.rendering import plots
from plainfit.rendering.text import description_text
from plainfit.store import versions
from plainfit.store.database import Window
from plainfit.web.api import replies
from plainfit.web.api.schemas.common import Paging
from plainfit.web.api.schemas.registry import Cut, Deletion, DryRun, Pointing, Varying
from plainfit.web.context import caller, grant, model_named, service, snapshot, store
from plainfit.web.routing import Routes
from plainfit_models import catalog
from plainfit_models.core.descriptions import Clusters, estimates_of
from plainfit_models.core.model import Clustering
from plainfit_models.evaluation.effects import MOST_VALUES

routes = Routes("Models")
_VERSIONS = replies.page_of(Version)


@routes.add("GET", "/algorithms", replies={200: replies.page_of(replies.Algorithm)})
def list_algorithms() -> Json:
    """Every algorithm, with the JSON Schema of its parameters."""
    return {"items": catalog.listing(), "next": None}


@routes.add("GET", "/models", query=Paging(), replies={200: _VERSIONS})
def list_models(query: Json) -> Json:
    """For each name, the version that the bare name means."""
    with store().database.open() as connection:
        return versions.listing(connection, Window(**query))


@routes.add("GET", "/models/<model>", role="predict", replies={200: Version | Inputs})
def get_model(model: str) -> Any:
    """One version. A `predict` key sees only its inputs and classes."""
    record: Any = snapshot().version(model).record
    if grant().role == "predict":
        return {key: record[key] for key in Inputs.__annotations__}
    return record


@routes.add("GET", "/models/<name>/versions", query=Paging(), replies={200: _VERSIONS})
def list_versions(name: str, query: Json) -> Json:
    """Every version of a name, newest first."""
    with store().database.open() as connection:
        return versions.of_name(connection, name, Window(**query))


@routes.add("GET", "/models/<model>/description", replies={200: replies.Description})
def describe_model(model: str) -> Json:
    """What was learned: as data, as text, and step by step."""
    (record, _, _), loaded = model_named(model)
    parts = loaded.model.describe()
    return {
        "model": record["name"],
        "version": record["version"],
        "algorithm": record["algorithm"],
        **parts,
        **({"estimates": estimates} if (estimates := estimates_of(parts)) else {}),
        "text": description_text(parts),
        "trace": loaded.artifact.trace,
    }


@routes.add("GET", "/models/<model>/clusters", query=Cut(), replies={200: Clusters})
def get_clusters(model: str, query: Json) -> Clusters:
    """Each cluster, and each training row's."""
    version, loaded = model_named(model)
    if not isinstance(loaded.model, Clustering):
        raise unusable(
            "not_a_clustering",
            f"{version.reference} does {version.record['task']}, and has no clusters.",
        )
    return loaded.model.clusters(query.get("k"))


@routes.add("GET", "/models/<model>/plots", replies={200: replies.page_of(replies.Plot)})
def list_plots(model: str) -> Json:
    """The plots that this model has."""
    version, loaded = model_named(model)
    found = plots.available(loaded.artifact, version.record["evaluation"])
    return {
        "items": [{"name": name, "title": plot.title} for name, plot in found.items()],
        "next": None,
    }


@routes.add("GET", "/models/<model>/plots/<plot>.svg", replies={200: ("image/svg+xml",)})
def get_plot(model: str, plot: str) -> Response:
    """One plot."""
    version, loaded = model_named(model)
    return svg_response(
        plots.draw(plots.available(loaded.artifact, version.record["evaluation"]), plot)
    )


@routes.add("GET", "/models/<model>/effects", query=Varying(), replies={200: effects.Effect})
def get_effects(model: str, query: Json) -> effects.Effect:
    """The mean answer as one column alone varies."""
    _, loaded = model_named(model)
    rows = MOST_VALUES * len(loaded.artifact.sample)
    service().predictor.expect_work(loaded.cost.seconds(rows, "answers"), caller())
    return effects.effect(
        loaded, effects.feature_named(loaded, query["column"]), query.get("toward")
    )


@routes.add(
    "GET", "/models/<model>/effects.svg", query=Varying(), replies={200: ("image/svg+xml",)}
)
def plot_effects(model: str, query: Json) -> Response:
    """The mean answer as one column alone varies, as a plot."""
    column = effects.feature_named(model_named(model)[1], query["column"])
    return svg_response(plots.draw_effect(get_effects(model, query), column))


def svg_response(picture: bytes) -> Response:
    policy = {
        "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
    }
    return Response(picture, mimetype="image/svg+xml", headers=policy)


@routes.add("DELETE", "/models/<model>", query=Deletion(), replies={204: None})
def delete_model(model: str, query: Json) -> None:
    """Delete `name@3`, or with `all=true` every version of `name`."""
    aliases.delete(store(), model, query["all"])


@routes.add("GET", "/models/<name>/aliases", replies={200: replies.page_of(Alias)})
def list_aliases(name: str) -> Json:
    """A name's aliases, each with its history."""
    with store().database.open() as connection:
        return {"items": versions.aliases_of(connection, name), "next": None}


@routes.add("GET", "/models/<name>/aliases/<alias>", replies={200: Alias})
def get_alias(name: str, alias: str) -> Alias:
    """One alias, with its history."""
    with store().database.open() as connection:
        return aliases.find_alias(connection, name, alias)


@routes.add(
    "PUT", "/models/<name>/aliases/<alias>", body=Pointing(), query=DryRun(), replies={200: Alias}
)
def point_alias(name: str, alias: str, body: Json, query: Json) -> Alias:
    """Point an alias at a version: promote, roll back, or start or end a canary's trial."""
    if not re.fullmatch(ALIAS, alias) or alias == "latest":
        detail = 'An alias is a name that starts with a letter, and is not "latest".'
        raise unusable("invalid_request", detail, "alias")
    number, canary = body["version"], body.get("canary")
    expected = body.get("expected_version")
    if query["dry_run"]:
        return aliases.preview(store(), name, alias, number, canary, expected)
    return aliases.point(store(), name, alias, number, canary, grant().key_name, expected)


@routes.add("DELETE", "/models/<name>/aliases/<alias>", replies={204: None})
def delete_alias(name: str, alias: str) -> None:
    """Remove an alias."""
    aliases.remove_alias(store(), name, alias, grant().key_name)
