"""A job's page: its progress, and then its result or the way back from its failure."""

from collections.abc import Callable
from typing import Any

from flask import redirect, render_template, request

from plainfit.jobs import queue
from plainfit.records import Job, Json
from plainfit.store.jobs import Order
from plainfit.web.context import store
from plainfit.web.routing import Routes
from plainfit.web.ui import dataset_lists
from plainfit.web.ui.forms import go_to

routes = Routes("Pages", prefix="")


def start_job(prepare: Callable[[], Order]) -> Json:
    return go_to(f"/ui/jobs/{queue.submit(store(), prepare, None)}")


@routes.add("GET", "/ui/jobs/<id>")
def job_page(id: str) -> Any:
    """Shows a job, or goes on to what it made. The query may hold `cancelled` or `update`."""
    job = queue.wait(store(), id, 0)
    made, is_too_late = _page_of_result(job), "cancelled" in request.args and bool(job["result"])
    if made and not is_too_late:
        return redirect(f"{made}/promote?compare" if "update" in request.args else made)
    dataset = (
        dataset_lists.if_kept(job["request"]["dataset"]) if "dataset" in job["request"] else None
    )
    return render_template("job.html", job=job, dataset=dataset, made=made, is_too_late=is_too_late)


def _page_of_result(job: Job) -> str | None:
    """The address of the version or the dataset that it made."""
    if (result := job["result"]) and job["kind"] == "train":
        return f"/ui/models/{result['name']}@{result['version']}"
    return f"/ui/datasets/{result['id']}" if result and job["kind"] == "predict" else None


@routes.add("POST", "/ui/jobs/<id>/cancel")
def cancel(id: str) -> Json:
    queue.cancel(store(), id)
    return go_to(f"/ui/jobs/{id}?cancelled")
