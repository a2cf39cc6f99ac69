"""The start page, and the ways in: a file or an exported model."""

from typing import Any

from flask import redirect, render_template, request

from plainfit.export import importing
from plainfit.records import Json
from plainfit.registry import datasets
from plainfit.store import jobs, versions
from plainfit.store.database import Window
from plainfit.web import bodies
from plainfit.web.api.schemas.datasets import Upload
from plainfit.web.api.schemas.exports import Import
from plainfit.web.auth import check_model
from plainfit.web.context import grant, snapshot, store
from plainfit.web.routing import Routes
from plainfit.web.ui import reading
from plainfit.web.ui.dataset_lists import newest
from plainfit.web.ui.example_projects import EXAMPLES
from plainfit.web.ui.forms import Answer, Field, Question, go_to, received, request_from, window
from plainfit_models.core.errors import DataWarning

routes = Routes("Pages", prefix="")
_IMPORTED_NAME = Field("name", "Import under the name", usual="the one that it had")


@routes.add("GET", "/", role="predict")
def start() -> str:
    if grant().role == "predict":
        return render_template("sign_in.html", back="/")
    with store().database.open() as connection:
        return render_template(
            "start.html",
            examples=EXAMPLES,
            models=versions.listing(connection, window(12, "models")),
            datasets=newest(window(12, "datasets")),
            jobs=jobs.listing(connection, Window(12), ("queued", "running"))["items"],
            imported_name=_IMPORTED_NAME,
        )


@routes.add("GET", "/ui/models", role="predict")
def open_model() -> Any:
    """Opens a model by its name, for a predict key, which cannot list the models."""
    reference = request.args.get("model", "").strip()
    check_model(grant(), reference)
    version = snapshot().version(reference)
    return redirect(f"/ui/models/{version.reference}")


@routes.add("POST", "/ui/datasets")
def upload() -> Json:
    with bodies.file_work() as scratch:
        path, filename, values = received(scratch)
        with reading.asking(reading.FIELDS, values):
            options = bodies.checked(Upload(), reading.options_from(reading.FIELDS, values))
            dataset = datasets.upload(store(), path, filename, options, None)
    return go_to(f"/ui/datasets/{dataset['id']}")


@routes.add("POST", "/ui/imports", role="admin")
def import_model() -> Json:
    with bodies.file_work() as scratch:
        path, _, values = received(scratch)
        name = bodies.checked(Import(), request_from([_IMPORTED_NAME], values)).get("name")
        confirm = None if "replace" in values else _ask_before_replacing
        version = importing.import_version(store(), path, name, None, confirm)
    return go_to(f"/ui/models/{version['name']}@{version['version']}")


def _ask_before_replacing(name: str, surprises: list[DataWarning]) -> None:
    changes = " ".join(each["detail"] for each in surprises[:5])
    raise Question(
        f"Callers of {name} would get this model at once. {changes}",
        [Answer(f"Import it as {name} anyway", "replace", "yes")],
    )
