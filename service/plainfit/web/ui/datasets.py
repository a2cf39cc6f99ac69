"""A dataset's page: its rows and columns, reading its file again, downloading and deleting it."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import dropwhile
from urllib.parse import urlencode

from flask import Response, render_template, request

from plainfit.datasets.profile import Profile
from plainfit.errors import Problem
from plainfit.records import Dataset, Json, Version
from plainfit.registry import datasets
from plainfit.rendering.figures import digits_for
from plainfit.store import datasets as dataset_records
from plainfit.store import versions
from plainfit.store.database import Window
from plainfit.store.datasets import StoredDataset
from plainfit.tabular.options import TYPES
from plainfit.training.forecast_request import looks_like_series
from plainfit.web import bodies
from plainfit.web.api.datasets import download_dataset
from plainfit.web.api.schemas.datasets import Download, Upload
from plainfit.web.context import store
from plainfit.web.routing import Routes
from plainfit.web.ui import reading, words
from plainfit.web.ui.forms import Field, Values, go_to, listed, posted, received, whole_in_query
from plainfit_models.core.schema import NUMBER_TYPES, to_text

routes = Routes("Pages", prefix="")
MOST_COLUMNS = 200
_ROWS_SHOWN, _MOST_OFFERED = 10, 100
_BY_COLUMN = ("types", "replace")
_REPEATED = Field("repeated", "Rows that it has already")
_APPENDING = (
    *reading.FIELDS,
    Field("absent", words.LABELS["absent"], choices={"": "refuse the file", "missing": "missing"}),
)


def if_kept(id: str) -> Dataset | None:
    with suppress(Problem):
        return datasets.find(store(), id).record
    return None


def history(name: str) -> list[Dataset]:
    """Every dataset of this name, newest first. Each correction or added file makes one."""
    with store().database.open() as connection:
        return dataset_records.of_name(connection, name)


def newest(window: Window) -> Json:
    """A page of datasets that has each name once."""
    with store().database.open() as connection:
        return dataset_records.newest_of_each_name(connection, window)


def choices(with_columns: Collection[str] = (), also: Iterable[str] = ()) -> dict[str, str]:
    """Captions by id, of the datasets that have these columns: each name's newest, and `also`."""
    found = [*newest(Window(_MOST_OFFERED))["items"], *filter(None, map(if_kept, also))]
    return {each["id"]: caption(each) for each in found if _has_columns(each, with_columns)}


def _has_columns(dataset: Dataset, names: Iterable[str]) -> bool:
    own = {column["name"].casefold() for column in dataset["columns"]}
    return all(name.casefold() in own for name in names)


def _can_retrain(version: Version, dataset: Dataset) -> bool:
    features = [feature["name"] for feature in version["features"]]
    return _has_columns(dataset, filter(None, [*features, version["target"]]))


def newest_for(version: Version) -> Dataset | None:
    """The newest dataset of the name that it was trained on, unless that is another table."""
    if not (source := if_kept(version["dataset"])):
        return None
    latest = datasets.find(store(), source["name"]).record
    return latest if _can_retrain(version, latest) else source


def _trained_on(some: Iterable[Dataset]) -> list[Version]:
    with store().database.open() as connection:
        return versions.trained_on(connection, *(each["id"] for each in some))


def _trained_earlier(dataset: Dataset, named: list[Dataset]) -> list[Version]:
    """For each model that has learned only from older datasets of this name, its last version."""
    older = list(dropwhile(lambda each: each["id"] != dataset["id"], named))[1:]
    older_ids = {each["id"] for each in older}
    last = {version["name"]: version for version in _trained_on(named)}
    return [v for v in last.values() if v["dataset"] in older_ids and _can_retrain(v, dataset)]


def caption(dataset: Dataset) -> str:
    size, made = words.counted(dataset["row_count"], "row"), words.moment(dataset["created_at"])
    return " · ".join([dataset["name"], size, *reading.corrections(dataset), made])


@routes.add("GET", "/ui/datasets/<dataset>")
def dataset_page(dataset: str) -> str:
    found = datasets.find(store(), dataset)
    record, first = found.record, whole_in_query("row") or 0
    with bodies.file_work() as scratch:
        rows = datasets.rows(store(), found, scratch, first, _ROWS_SHOWN)
    names, answers = _names(record), _answer_columns(record)
    shown = list(dict.fromkeys([*answers, *names]))[:MOST_COLUMNS]
    orders = {"": "as in the file"}
    for name in shown:
        orders |= {f"-{name}": f"{name}, largest first", name: f"{name}, smallest first"}
    named = history(record["name"])
    sheets = listed(record["read_as"].get("sheets", ()))
    return render_template(
        "dataset.html",
        dataset=record,
        columns=record["columns"][:MOST_COLUMNS],
        shown=shown,
        answers=answers,
        digits={c["name"]: digits_for([c.get("min"), c.get("max")]) for c in record["columns"]},
        found=reading.findings(record),
        rows=rows,
        first=first,
        step=_ROWS_SHOWN,
        types=_possible_types,
        order=Field("sort", "Order", choices=orders),
        sheet=Field("sheet", words.LABELS["sheet"], choices=sheets),
        fields=reading.fields_for(record),
        values=reading.values_of(record),
        is_series=not answers and looks_like_series(record),
        history=named,
        trained_earlier=_trained_earlier(record, named),
    )


def _possible_types(column: Profile) -> list[str]:
    """Words without a digit are no number, date or time, and a fraction is no date."""
    values = [to_text(each["value"]) for each in column["top"]]
    if values and not any(character.isdigit() for value in values for character in value):
        impossible = set(NUMBER_TYPES)
    else:
        impossible = set() if column.get("whole", True) else {"date"}
    return [kind for kind in TYPES if kind == column["type"] or kind not in impossible]


def _answer_columns(dataset: Dataset) -> list[str]:
    """The columns that scoring added. A scored dataset was not uploaded, so it has no options."""
    names = _names(dataset)
    starts = [index for index, name in enumerate(names) if name.endswith("prediction")]
    is_scored = dataset["filename"].endswith(".parquet") and "options" not in dataset["read_as"]
    return names[starts[-1] :] if starts and is_scored else []


@routes.add("POST", "/ui/datasets/<dataset>")
def correct(dataset: str) -> Json:
    """Whichever button was pressed, the form's changes are applied first."""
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
    """Its address, with the settings of any model that learned from an earlier one of the name."""
    query = {"dataset": dataset["id"]} | ({"task": task} if task else {})
    for version in _trained_earlier(dataset, history(dataset["name"])):
        if task in ("", version["task"]):
            query["like"] = f"{version['name']}@{version['version']}"
    return f"/ui/train?{urlencode(query)}"


def _read_corrected(source: StoredDataset, options: Json) -> Dataset:
    """Read the file again. What was said of a column follows it to its new name, if it has one."""
    old_names = _names(source.record)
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
        return _read(source, _renamed(options, old_names, _names(plain)))
    finally:
        datasets.delete(store(), plain["id"])


def _names(dataset: Dataset) -> list[str]:
    return [column["name"] for column in dataset["columns"]]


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
    """With these options and no earlier ones, so that a control can go back to automatic."""
    unread = source._replace(record=source.record | {"read_as": {}})
    with bodies.file_work():
        return datasets.read_again(store(), unread, options, None)


@routes.add("POST", "/ui/datasets/<dataset>/sheet")
def read_sheet(dataset: str) -> Json:
    """Another sheet is another table, so nothing that was said of this one carries over."""
    source, values = datasets.find(store(), dataset), posted()
    with reading.asking(reading.BESIDE_SHEET, values):
        options = bodies.checked(Upload(), reading.options_from(reading.FIELDS, values))
        return go_to(f"/ui/datasets/{_read(source, options)['id']}")


@routes.add("POST", "/ui/datasets/<dataset>/rows")
def append(dataset: str) -> Json:
    return go_to(f"/ui/datasets/{append_sent_file(dataset)['id']}")


def append_sent_file(dataset: str) -> Dataset:
    """A new dataset of this one's rows, and then those of the form's file."""
    with bodies.file_work() as scratch:
        path, filename, values = received(scratch)
        with reading.asking(_APPENDING, values):
            given = reading.options_from([*_APPENDING, _REPEATED], values) | {"append_to": dataset}
            return datasets.upload(store(), path, filename, bodies.checked(Upload(), given), None)


@routes.add("GET", "/ui/datasets/<dataset>/download")
def download(dataset: str) -> Response:
    given = {name: value for name, value in Values(request.args).items() if value}
    return download_dataset(dataset, bodies.checked(Download(), given))


@routes.add("GET", "/ui/datasets/<dataset>/delete")
def deletion_page(dataset: str) -> str:
    """By default every dataset of its name goes, since each holds a copy of the rows."""
    record = datasets.find(store(), dataset).record
    named = history(record["name"])
    doomed = [record] if "only" in request.args else named
    return render_template(
        "delete_dataset.html",
        dataset=record,
        doomed=doomed,
        kept=len(named) - len(doomed),
        caption=caption,
        trained=_trained_on(doomed),
    )


@routes.add("POST", "/ui/datasets/<dataset>/delete")
def delete(dataset: str) -> Json:
    """Deletes the datasets that the page listed, and none that has come since."""
    listed_ids, name = posted().getlist("id"), datasets.find(store(), dataset).record["name"]
    # The page's own dataset goes last, so that the page still works if a job holds another.
    for each in sorted(history(name), key=lambda each: each["id"] == dataset):
        if each["id"] in listed_ids:
            datasets.delete(store(), each["id"])
    left = history(name)
    return go_to(f"/ui/datasets/{left[0]['id']}" if left else "/")
