"""Reads a dataset's file again, with the types, options or sheet chosen on its page."""

from urllib.parse import urlencode

from plainfit.errors import Problem
from plainfit.records import Dataset, Json
from plainfit.registry import datasets
from plainfit.store.datasets import StoredDataset
from plainfit.web import bodies
from plainfit.web.api.schemas.datasets import Upload
from plainfit.web.context import store
from plainfit.web.routing import Routes
from plainfit.web.ui import reading
from plainfit.web.ui.dataset_lists import column_names, history, trained_earlier
from plainfit.web.ui.forms import go_to, posted

routes = Routes("Pages", prefix="")
_BY_COLUMN = ("types", "replace")


@routes.add("POST", "/ui/datasets/<dataset>")
def correct(dataset: str) -> Json:
    """Applies the form's changes, and goes to the dataset's page or to the training form."""
    source, values = datasets.find(store(), dataset), posted()
    record, fields = source.record, reading.fields_for(source.record)
    before, on_form = reading.options_of(record), {each.name for each in fields}
    options = {name: value for name, value in before.items() if name not in on_form}
    options |= bodies.checked(Upload(), reading.options_from(fields, values))
    types = {
        column["name"]: chosen
        for column in record["columns"]
        if (chosen := values.get(f"type.{column['name']}", column["type"])) != column["type"]
    }
    if types:
        options |= bodies.checked(Upload(), {"types": before.get("types", {}) | types})
    if options != before:
        with reading.asking((), values):
            record = _read_corrected(source, options)
    if "train" in values:
        return go_to(_training_page(record, values["train"]))
    return go_to(f"/ui/datasets/{record['id']}")


def _training_page(dataset: Dataset, task: str) -> str:
    """The form's address, with the settings of a model trained on this name's earlier rows."""
    query = {"dataset": dataset["id"]} | ({"task": task} if task else {})
    for version in trained_earlier(dataset, history(dataset["name"])):
        if task in ("", version["task"]):
            query["like"] = f"{version['name']}@{version['version']}"
    return f"/ui/train?{urlencode(query)}"


def _read_corrected(source: StoredDataset, options: Json) -> Dataset:
    """Read the file again. What was said of a column follows it to its new name, if it has one."""
    old_names = column_names(source.record)
    try:
        return _read(source, _renamed(options, old_names, options.get("names", old_names)))
    except Problem as problem:
        if problem.code != "unknown_column":
            raise
    # Only the file tells what another header, delimiter or first line calls the columns.
    plain = _read(source, {name: options[name] for name in options if name not in _BY_COLUMN})
    if len(plain["columns"]) != len(old_names):
        return plain
    try:
        return _read(source, _renamed(options, old_names, column_names(plain)))
    finally:
        datasets.delete(store(), plain["id"])


def _renamed(options: Json, old_names: list[str], new_names: list[str]) -> Json:
    """The options with each column under its new name, by position."""
    if len(old_names) != len(new_names):
        return options
    renaming = dict(zip(old_names, new_names, strict=True))
    return options | {
        option: {renaming.get(name, name): value for name, value in options[option].items()}
        for option in _BY_COLUMN
        if option in options
    }


def _read(source: StoredDataset, options: Json) -> Dataset:
    """Reads the file with these options alone, so that a control can go back to automatic."""
    unread = source._replace(record=source.record | {"read_as": {}})
    with bodies.file_work():
        return datasets.read_again(store(), unread, options, None)


@routes.add("POST", "/ui/datasets/<dataset>/sheet")
def read_sheet(dataset: str) -> Json:
    """Reads another sheet. It is another table, so no option carries over."""
    source, values = datasets.find(store(), dataset), posted()
    with reading.asking(reading.BESIDE_SHEET, values):
        options = bodies.checked(Upload(), reading.options_from(reading.FIELDS, values))
        return go_to(f"/ui/datasets/{_read(source, options)['id']}")
