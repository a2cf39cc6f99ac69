"""The examples on the start page, each with the settings that suit it."""

import shutil
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from plainfit.errors import not_found
from plainfit.jobs import queue
from plainfit.records import Dataset, Json
from plainfit.registry import datasets
from plainfit.store import versions
from plainfit.training import validate
from plainfit.web import bodies
from plainfit.web.api import request_examples
from plainfit.web.context import store
from plainfit.web.routing import Routes
from plainfit.web.ui.dataset_lists import if_kept
from plainfit.web.ui.forms import go_to

routes = Routes("Pages", prefix="")


class Example(NamedTuple):
    """An example's button, and the values that its training form opens with."""

    caption: str
    settings: dict[str, str]


EXAMPLES = {
    "churn": Example("Churn: 600 synthetic customers", {"target": "churned"}),
    "sales": Example("Sales: four synthetic years", {"task": "forecast", "target": "sold"}),
    "messages": Example("Routing: 80 made-up messages", {"target": "team", "min_accuracy": "90%"}),
    "tennis": Example("PlayTennis: the textbook's 14 days", {"target": "play", "algorithm": "id3"}),
}
"""By the name of their file in `examples`."""


def _upload(name: str) -> Dataset:
    with bodies.file_work() as scratch:
        original = Path(__file__).with_name("examples") / f"{name}.csv"
        file = shutil.copyfile(original, scratch / "file")
        return datasets.upload(store(), file, original.name, {}, None)


@routes.add("POST", "/ui/examples/<name>")
def open_example(name: str) -> Json:
    if name not in EXAMPLES:
        raise not_found(f'example "{name[:80]}"')
    values = {"dataset": _upload(name)["id"]} | EXAMPLES[name].settings
    return go_to(f"/ui/train?{urlencode(values)}")


@routes.add("POST", "/ui/api-example")
def make_api_example() -> str:
    """Makes the dataset and the model that the requests on `/docs` name, unless they exist."""
    body = request_examples.BODIES["train"]["application/json"]
    if not if_kept(body["dataset"]):
        _upload(body["dataset"])
    with store().database.open() as connection:
        if versions.numbers(connection, body["name"]):
            return "They are ready."
    job = queue.submit(store(), lambda: validate.training(store(), body), None)
    return "They are ready." if queue.wait(store(), job, 10)["result"] else "The model is training."
