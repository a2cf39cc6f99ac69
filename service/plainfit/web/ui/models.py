"""A version's pages: trying it, its quality, what it learned, its working, and calling it."""

from typing import Any

from flask import Response, render_template, request

from plainfit.export import onnx_file
from plainfit.prediction.disclosure import features_shown
from plainfit.prediction.examples import example_row
from plainfit.prediction.model_cache import LoadedModel
from plainfit.records import Json, Version
from plainfit.rendering import plots
from plainfit.rendering.traces import trace_tables
from plainfit.training import validate
from plainfit.web import bodies
from plainfit.web.api.exports import export_model
from plainfit.web.api.schemas.exports import Export
from plainfit.web.api.schemas.training import ModelOnDataset
from plainfit.web.context import grant, model_named, snapshot, store
from plainfit.web.routing import Routes
from plainfit.web.ui import dataset_lists, forecasts, reading, training_fields, trying
from plainfit.web.ui.forms import Field, Values, listed, posted, request_from, whole_in_query
from plainfit.web.ui.jobs import start_job
from plainfit_models.core.tasks import TASKS

routes = Routes("Pages", prefix="")
_TABLES_SHOWN = 30


def render_tab(template: str, version: Version, **context: Any) -> str:
    """Renders one of the pages under a version's heading."""
    return render_template(
        template,
        model=version,
        reference=f"{version['name']}@{version['version']}",
        source=dataset_lists.if_kept(version["dataset"]) if grant().role != "predict" else None,
        **context,
    )


def feature_names(version: Version) -> list[str]:
    return [feature["name"] for feature in version["features"]]


@routes.add("GET", "/ui/models/<model>", role="predict")
def overview(model: str) -> str:
    (record, _, _), loaded = model_named(model)
    asking, scoring = trying.asking_fields(record, loaded), dict[str, Any]()
    if grant().role != "predict":
        if varied := trying.variable_columns(loaded):
            label = "What if this were different?"
            asking.insert(0, Field("vary", label, choices=listed(varied, "no column")))
        scoring = {
            "fields": trying.scoring_fields(record, loaded),
            "reading": reading.SPLITTING,
            "datasets": Field(
                "dataset", "Dataset", choices=dataset_lists.choices(feature_names(record))
            ),
        }
    return render_tab(
        "model.html",
        record,
        columns=features_shown(loaded, grant().role),
        example=example_row(loaded),
        outlook=forecasts.leading_section(loaded),
        asking=asking,
        scoring=scoring,
        free_prefix=trying.free_prefix(record["columns"]),
    )


@routes.add("GET", "/ui/models/<model>/quality")
def quality(model: str) -> str:
    (record, _, _), loaded = model_named(model)
    evaluation = record["evaluation"]
    learned = plots.available(loaded.artifact, None)
    found = plots.available(loaded.artifact, evaluation)
    needed = feature_names(record)
    if record["target"] and not TASKS[record["task"]].finds_clusters:
        needed.append(record["target"])
    return render_tab(
        "quality.html",
        record,
        plots={name: plot for name, plot in found.items() if name not in learned},
        scored_rows=dataset_lists.if_kept(
            record["request"]["evaluate"].get("dataset", record["dataset"])
        ),
        test_set=Field("dataset", "Dataset", choices=_test_sets(record, needed)),
        fields=_testing_fields(record, loaded),
    )


def _test_sets(version: Version, columns: list[str]) -> dict[str, str]:
    """The datasets to test it on. Its training rows come last, and are marked."""
    choices = dataset_lists.choices(columns, also=[version["dataset"]])
    if own := choices.pop(version["dataset"], None):
        choices[version["dataset"]] = f"{own} · its training rows"
    return choices


def _testing_fields(version: Version, loaded: LoadedModel) -> list[Field]:
    if not TASKS[version["task"]].is_supervised:
        return []
    deciding = [training_fields.THRESHOLD, *training_fields.COSTS]
    names = [feature["name"] for feature in version["features"] if feature["type"] != "text"]
    has_numbers = any(feature["type"] == "numeric" for feature in version["features"])
    return [
        *(deciding if trying.takes_threshold(loaded) else ()),
        training_fields.IMPORTANCE,
        *([training_fields.BANDS] if has_numbers else ()),
        training_fields.columns_field("evaluate.by", names[: dataset_lists.MOST_COLUMNS]),
    ]


@routes.add("POST", "/ui/models/<model>/quality")
def evaluate(model: str) -> Json:
    (version, loaded), values = model_named(model), posted()
    given = request_from(_testing_fields(version.record, loaded), values)
    given |= {"model": version.reference, "dataset": values.get("dataset", "")}
    body = bodies.checked(ModelOnDataset(), given)
    return start_job(lambda: validate.evaluation(store(), body))


@routes.add("GET", "/ui/models/<model>/learned")
def learned(model: str) -> str:
    (record, _, _), loaded = model_named(model)
    parts = loaded.model.describe()
    found = plots.available(loaded.artifact, None, parts)
    varied = listed(trying.variable_columns(loaded), "choose a column")
    effect = [Field("column", "Column", choices=varied)] if len(varied) > 1 else []
    if effect and TASKS[record["task"]].answers_classes:
        effect.append(Field("toward", "Probability of", choices=listed(loaded.keys, "automatic")))
    asked = {f.name: value for f in effect if (value := request.args.get(f.name)) in f.choices}
    return render_tab(
        "learned.html",
        record,
        parts=parts,
        plots=found,
        plot_of={plot.part: name for name, plot in found.items()},
        effect=effect,
        varied=Values({name: value for name, value in asked.items() if value}),
    )


@routes.add("GET", "/ui/models/<model>/working")
def working(model: str) -> str:
    (record, _, _), loaded = model_named(model)
    tables, first = trace_tables(loaded.artifact.trace), whole_in_query("table") or 0
    return render_tab("working.html", record, tables=tables, first=first, step=_TABLES_SHOWN)


@routes.add("GET", "/ui/models/<model>/call", role="predict")
def calling(model: str) -> str:
    (record, _, _), loaded = model_named(model)
    return render_tab(
        "calling.html",
        record,
        no_onnx=onnx_file.obstacle(loaded) if grant().role != "predict" else None,
        example=example_row(loaded),
        keyed=snapshot().access_policy().locked,
    )


@routes.add("GET", "/ui/models/<model>/export", query=Export())
def export(model: str, query: Json) -> Response:
    """The API's export, under an address whose refusals are pages."""
    return export_model(model, query)
