"""A dataset's page: its rows and columns, adding rows, downloading and deleting it."""

from flask import Response, render_template, request

from plainfit.datasets.profile import Profile
from plainfit.records import Dataset, Json
from plainfit.registry import datasets
from plainfit.rendering.figures import digits_for
from plainfit.tabular.options import TYPES
from plainfit.training.forecast_request import looks_like_series
from plainfit.web import bodies
from plainfit.web.api.datasets import download_dataset
from plainfit.web.api.schemas.datasets import Download, Upload
from plainfit.web.context import store
from plainfit.web.routing import Routes
from plainfit.web.ui import reading, words
from plainfit.web.ui.dataset_lists import (
    MOST_COLUMNS,
    caption,
    column_names,
    history,
    trained_earlier,
    trained_on,
)
from plainfit.web.ui.forms import Field, Values, go_to, listed, posted, received, whole_in_query
from plainfit_models.core.schema import NUMBER_TYPES, to_text

routes = Routes("Pages", prefix="")
_ROWS_SHOWN = 10
_REPEATED = Field("repeated", "Rows that it has already")
_APPENDING = (
    *reading.FIELDS,
    Field("absent", words.LABELS["absent"], choices={"": "refuse the file", "missing": "missing"}),
)


@routes.add("GET", "/ui/datasets/<dataset>")
def dataset_page(dataset: str) -> str:
    found = datasets.find(store(), dataset)
    record, first = found.record, whole_in_query("row") or 0
    with bodies.file_work() as scratch:
        rows = datasets.rows(store(), found, scratch, first, _ROWS_SHOWN)
    names, answers = column_names(record), _answer_columns(record)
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
        trained_earlier=trained_earlier(record, named),
    )


def _possible_types(column: Profile) -> list[str]:
    """The types to offer. Words with no digit are no number or date, nor is a fraction a date."""
    values = [to_text(each["value"]) for each in column["top"]]
    if values and not any(character.isdigit() for value in values for character in value):
        impossible = set(NUMBER_TYPES)
    else:
        impossible = set() if column.get("whole", True) else {"date"}
    return [kind for kind in TYPES if kind == column["type"] or kind not in impossible]


def _answer_columns(dataset: Dataset) -> list[str]:
    """The columns that scoring added. A scored dataset was not uploaded, so it has no options."""
    names = column_names(dataset)
    starts = [index for index, name in enumerate(names) if name.endswith("prediction")]
    is_scored = dataset["filename"].endswith(".parquet") and "options" not in dataset["read_as"]
    return names[starts[-1] :] if starts and is_scored else []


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
    """Asks before deleting: by default every dataset of the name, since each copies the rows."""
    record = datasets.find(store(), dataset).record
    named = history(record["name"])
    doomed = [record] if "only" in request.args else named
    return render_template(
        "delete_dataset.html",
        dataset=record,
        doomed=doomed,
        kept=len(named) - len(doomed),
        caption=caption,
        trained=trained_on(doomed),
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
