"""Updating a model with new rows: add them to its dataset, and retrain with the same settings.

The training job's page then leads to the promotion page, which compares the two versions.
"""

from plainfit.errors import Problem, unusable
from plainfit.jobs import queue
from plainfit.monitoring.log_dataset import dataset_of_log, unlogged_split_columns
from plainfit.records import Dataset, Json, Version
from plainfit.registry import aliases
from plainfit.tabular.column_names import listed
from plainfit.training import validate
from plainfit.web import bodies
from plainfit.web.api.monitoring import get_log
from plainfit.web.context import grant, snapshot, store
from plainfit.web.problems import as_problem
from plainfit.web.routing import Routes
from plainfit.web.ui import dataset_lists, datasets
from plainfit.web.ui.forms import go_to
from plainfit.web.ui.models import render_tab
from plainfit.web.ui.promoting import PRODUCTION
from plainfit_models.core.errors import Refusal
from plainfit_models.core.tasks import TASKS

routes = Routes("Pages", prefix="")


@routes.add("GET", "/ui/models/<model>/update")
def update_page(model: str) -> str:
    version = snapshot().version(model).record
    unlogged = unlogged_split_columns(version)
    return render_tab(
        "update.html",
        version,
        newest=dataset_lists.newest_for(version),
        served=snapshot().version(version["name"]).record,
        log=None if TASKS[version["task"]].forecasts else get_log(version["name"]),
        unlogged=listed(unlogged) if unlogged else None,
    )


@routes.add("POST", "/ui/models/<model>/update/file")
def update_with_file(model: str) -> Json:
    version = snapshot().version(model).record
    return _retrain(version, datasets.append_sent_file(_newest(version)["id"]))


@routes.add("POST", "/ui/models/<model>/update/log")
def update_with_log(model: str) -> Json:
    version = snapshot().version(model).record
    options = {"log": version["name"], "append_to": _newest(version)["id"]}
    with bodies.file_work() as scratch:
        dataset = dataset_of_log(store(), scratch, options, None)
    return _retrain(version, dataset)


@routes.add("POST", "/ui/models/<model>/update")
def update(model: str) -> Json:
    """Retrains on the newest dataset as it is, for rows that were added before."""
    version = snapshot().version(model).record
    return _retrain(version, _newest(version))


def _newest(version: Version) -> Dataset:
    if dataset := dataset_lists.newest_for(version):
        return dataset
    raise unusable("unknown_dataset", "Its dataset has been deleted. Reload the page.")


def _retrain(version: Version, dataset: Dataset) -> Json:
    try:
        order = validate.retraining(store(), version, {"dataset": dataset["id"]})
    except (Problem, Refusal) as refusal:
        detail = (
            f"{dataset['name']} has the new rows, but these settings do not suit them. "
            f"{as_problem(refusal, None).detail} “Train another” lets you change the settings."
        )
        raise unusable(refusal.code, detail) from None
    _keep_callers_on_their_version(version["name"])
    return go_to(f"/ui/jobs/{queue.submit(store(), lambda: order, None)}?update")


def _keep_callers_on_their_version(name: str) -> None:
    """Promotes the version in use, so that callers do not get the new one uncompared."""
    served = snapshot().version(name).record
    if PRODUCTION not in served["aliases"]:
        number, key_name = served["version"], grant().key_name
        aliases.point(store(), name, PRODUCTION, number, None, key_name, expected_version=0)
