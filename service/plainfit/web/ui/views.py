"""The pages."""

import shutil
from pathlib import Path
from typing import Any

from flask import redirect, render_template, request

from plainfit.errors import not_found
from plainfit.jobs import queue
from plainfit.prediction.examples import example_row
from plainfit.prediction.inputs import Records
from plainfit.prediction.predictor import Options
from plainfit.registry import datasets
from plainfit.rendering import plots
from plainfit.store import jobs, versions
from plainfit.store.database import Window
from plainfit.tabular.options import TYPES
from plainfit.training.resolve import suitability
from plainfit.web import bodies
from plainfit.web.context import model_named, predict, snapshot, store
from plainfit.web.routing import Routes
from plainfit_models import catalog

routes = Routes("Pages", prefix="")
_EXAMPLES = {
    "tennis": "PlayTennis: the textbook's 14 days",
    "churn": "Churn: 600 synthetic customers",
}


@routes.add("GET", "/")
def start() -> str:
    cursors = {
        name: Window(12, request.args.get(name, type=lambda text: abs(int(text)) % 2**31))
        for name in ("models", "datasets")
    }
    with store().database.open() as connection:
        return render_template(
            "start.html",
            examples=_EXAMPLES,
            models=versions.listing(connection, cursors["models"]),
            datasets=datasets.listing(store(), cursors["datasets"]),
            jobs=jobs.listing(connection, Window(12), ("queued", "running"))["items"],
        )


@routes.add("POST", "/ui/examples/<name>")
def upload_example(name: str) -> Any:
    if name not in _EXAMPLES:
        raise not_found(f'example "{name[:80]}"')
    with bodies.file_work() as scratch:
        file = shutil.copyfile(
            Path(__file__).with_name("examples") / f"{name}.csv", scratch / "file"
        )
        return datasets.upload(store(), file, f"{name}.csv", {}, None)


@routes.add("GET", "/ui/datasets/<dataset>")
def dataset_page(dataset: str) -> str:
    found = datasets.find(store(), dataset)
    with bodies.file_work() as scratch:
        rows = datasets.rows(store(), found, scratch, 0, 10)
    return render_template("dataset.html", dataset=found.record, rows=rows, types=TYPES)


@routes.add("GET", "/ui/datasets/<dataset>/train")
def train_page(dataset: str) -> str:
    record = datasets.find(store(), dataset).record
    target = request.args.get("target", record["columns"][-1]["name"]) or None
    reasons, algorithms = suitability(record, target, store().settings), catalog.listing()
    for each in algorithms:
        # Given a target, a clusterer would only be scored by it, which is not what was asked for.
        if target and not {"classification", "regression"} & {*each["tasks"]}:
            reasons[each["name"]] = "It finds groups or hidden states. Choose no target to use it."
    plain = [
        e["name"] for e in algorithms if not reasons[e["name"]] and not e["params"]["required"]
    ]
    for each in algorithms:
        if each["params"]["required"] and not (target and plain):
            reasons[each["name"]] = "It needs a target that other algorithms can learn."
    learners = [learner.name for learner in catalog.defaults() if learner.name in plain]
    return render_template(
        "train.html",
        dataset=record,
        target=target,
        algorithms=algorithms,
        reasons=reasons,
        learners=learners,
    )


@routes.add("GET", "/ui/jobs/<id>")
def job_page(id: str) -> Any:
    job = queue.wait(store(), id, 0)
    if (result := job["result"]) and job["kind"] == "train":
        return redirect(f"/ui/models/{result['name']}@{result['version']}")
    if result and job["kind"] == "predict":
        return redirect(f"/ui/datasets/{result['id']}")
    return render_template("job.html", job=job)


@routes.add("GET", "/ui/models/<model>")
def model_page(model: str) -> str:
    version, loaded = model_named(model)
    record, parts = version.record, loaded.model.describe()
    with store().database.open() as connection:
        others = versions.of_name(connection, record["name"], Window(30))["items"]
        aliases = versions.aliases_of(connection, record["name"])
    found = plots.available(loaded.artifact, record["evaluation"], parts)
    return render_template(
        "model.html",
        model=record,
        reference=version.reference,
        parts=parts,
        plots=found,
        plot_of={plot.part: name for name, plot in found.items()},
        trace=loaded.artifact.trace,
        columns=loaded.model.schema.features,
        example=example_row(loaded),
        versions=others,
        production=next((alias for alias in aliases if alias["alias"] == "production"), None),
        keyed=snapshot().access_policy().locked,
    )


@routes.add("POST", "/ui/models/<model>/answer", role="predict")
def answer(model: str) -> str:
    """A part of the model's page: one row's answer, and why."""
    version, loaded = model_named(model)
    answers = predict(loaded, Records.checked([bodies.json_body()]), Options(explain=True))
    return render_template("answer.html", answers=answers, model=version.record)
