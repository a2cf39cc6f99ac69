"""The start page, and the ways in: a file, an example, or an exported model."""

import shutil
from pathlib import Path
from typing import Any

from flask import redirect, render_template, request

from plainfit.errors import not_found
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
from plainfit.web.ui.forms import Field, go_to, received, request_from, window

routes = Routes("Pages", prefix="")
_EXAMPLES = {
    "tennis": "PlayTennis: the textbook's 14 days",
    "churn": "Churn: 600 synthetic customers",
}
_IMPORTED_NAME = Field("name", "Import under the name", usual="the one that it had")


@routes.add("GET", "/", role="predict")
def start() -> str:
    if grant().role == "predict":
        return render_template("sign_in.html", back="/")
    with store().database.open() as connection:
        return render_template(
            "start.html",
            examples=_EXAMPLES,
            models=versions.listing(connection, window(12, "models")),
            datasets=datasets.listing(store(), window(12, "datasets")),
            jobs=jobs.listing(connection, Window(12), ("queued", "running"))["items"],
            imported_name=_IMPORTED_NAME,
        )


@routes.add("GET", "/ui/models", role="predict")
def open_model() -> Any:
    """A key that may only predict cannot list the models, so its holder names one."""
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


@routes.add("POST", "/ui/examples/<name>")
def upload_example(name: str) -> Json:
    if name not in _EXAMPLES:
        raise not_found(f'example "{name[:80]}"')
    with bodies.file_work() as scratch:
        file = shutil.copyfile(
            Path(__file__).with_name("examples") / f"{name}.csv", scratch / "file"
        )
        dataset = datasets.upload(store(), file, f"{name}.csv", {}, None)
    return go_to(f"/ui/datasets/{dataset['id']}")


@routes.add("POST", "/ui/imports", role="admin")
def import_model() -> Json:
    with bodies.file_work() as scratch:
        path, _, values = received(scratch)
        name = bodies.checked(Import(), request_from([_IMPORTED_NAME], values)).get("name")
        version = importing.import_version(store(), path, name, None)
    return go_to(f"/ui/models/{version['name']}@{version['version']}")
