"""A dataset's page: its rows and columns, reading its file again, downloading and deleting it."""

from collections.abc import Collection
from contextlib import suppress

from flask import Response, render_template, request

from plainfit.datasets.profile import Profile
from plainfit.errors import Problem
from plainfit.records import Dataset, Json
from plainfit.registry import datasets
from plainfit.rendering.figures import digits_for
from plainfit.store import versions
from plainfit.store.database import Window
from plainfit.store.datasets import StoredDataset
from plainfit.tabular.options import TYPES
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
_ABSENT = Field(
    "absent", words.LABELS["absent"], choices={"": "refuse the file", "missing": "missing"}
)


def if_kept(id: str) -> Dataset | None:
    with suppress(Problem):
        return datasets.find(store(), id).record
    return None


def choices(with_columns: Collection[str] = ()) -> dict[str, str]:
    """The newest datasets that have these columns, each with a caption that tells it apart."""
    wanted = {name.casefold() for name in with_columns}
    return {
        each["id"]: caption(each)
        for each in datasets.listing(store(), Window(_MOST_OFFERED))["items"]
        if wanted <= {column["name"].casefold() for column in each["columns"]}
    }


def caption(dataset: Dataset) -> str:
    size, made = words.counted(dataset["row_count"], "row"), words.moment(dataset["created_at"])
    return " · ".join([dataset["name"], size, *reading.corrections(dataset), made])


@routes.add("GET", "/ui/datasets/<dataset>")
def dataset_page(dataset: str) -> str:
    found = datasets.find(store(), dataset)
    record, first = found.record, whole_in_query("row") or 0
    with bodies.file_work() as scratch:
        rows = datasets.rows(store(), found, scratch, first, _ROWS_SHOWN)
    names, answers = [column["name"] for column in record["columns"]], _answer_columns(record)
    shown = list(dict.fromkeys([*answers, *names]))[:MOST_COLUMNS]
    orders = {"": "as in the file"}
    for name in shown:
        orders |= {f"-{name}": f"{name}, largest first", name: f"{name}, smallest first"}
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
        newest=datasets.find(store(), record["name"]).record,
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
    """Those that scoring added. A scored dataset was not uploaded, so it has no options."""
    names = [column["name"] for column in dataset["columns"]]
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
    if values.get("then") == "train":
        return go_to(f"/ui/train?dataset={record['id']}")
    return go_to(f"/ui/datasets/{record['id']}")


def _read_corrected(source: StoredDataset, options: Json) -> Dataset:
    """Another header or delimiter makes other columns, to which the old types do not apply."""
    try:
        return _read(source, options)
    except Problem as problem:
        if problem.code != "unknown_column":
            raise
    return _read(source, {name: options[name] for name in options if name not in _BY_COLUMN})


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
    fields = (*reading.FIELDS, _ABSENT)
    with bodies.file_work() as scratch:
        path, filename, values = received(scratch)
        with reading.asking(fields, values):
            given = reading.options_from(fields, values) | {"append_to": dataset}
            made = datasets.upload(store(), path, filename, bodies.checked(Upload(), given), None)
    return go_to(f"/ui/datasets/{made['id']}")


@routes.add("GET", "/ui/datasets/<dataset>/download")
def download(dataset: str) -> Response:
    given = {name: value for name, value in Values(request.args).items() if value}
    return download_dataset(dataset, bodies.checked(Download(), given))


@routes.add("GET", "/ui/datasets/<dataset>/delete")
def deletion_page(dataset: str) -> str:
    record = datasets.find(store(), dataset).record
    with store().database.open() as connection:
        trained = versions.trained_on(connection, record["id"])
    return render_template("delete_dataset.html", dataset=record, trained=trained)


@routes.add("POST", "/ui/datasets/<dataset>/delete")
def delete(dataset: str) -> Json:
    datasets.delete(store(), dataset)
    return go_to("/")
