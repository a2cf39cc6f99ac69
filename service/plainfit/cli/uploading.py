"""Commands that make datasets."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

from plainfit.cli.arguments import (
    Key,
    Name,
    Pairs,
    Query,
    Since,
    Until,
    Url,
    connect,
    key_values,
    only_given,
)
from plainfit.cli.printing import AsJson, dataset_heading, say, show, warn
from plainfit.rendering.text import aligned

app = typer.Typer()


AppendTo = Annotated[str | None, Option(help="Start with this dataset's rows, and take its name.")]


@app.command()
def upload(
    file: Annotated[
        str, Argument(help="CSV, ARFF, Excel, JSON, Parquet, SQLite, or a database's URL.")
    ],
    query: Query = None,
    name: Annotated[str | None, Option(help="By default it is made from the file's.")] = None,
    append_to: AppendTo = None,
    option: Pairs = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Upload a table, or add its rows to a dataset's."""
    options = only_given(name=name, append_to=append_to, query=query) | key_values(option)
    _show_dataset(connect(url, key).upload(file, **options), as_json)


@app.command()
def from_log(
    model: Name,
    name: Annotated[str | None, Option(help="The new dataset's name.")] = None,
    append_to: AppendTo = None,
    since: Since = None,
    until: Until = None,
    prefix: Annotated[str | None, Option(help="Put before the log's own columns.")] = None,
    option: Pairs = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Make a dataset of a model's logged rows and their outcomes."""
    options = only_given(since=since, until=until, prefix=prefix) | key_values(option)
    _show_dataset(connect(url, key).dataset_from_log(model, name, append_to, **options), as_json)


def _show_dataset(dataset: dict[str, Any], as_json: bool) -> None:
    warn(dataset["warnings"])
    keys = ["name", "type", "missing", "distinct"]
    table = aligned(keys, [[column[each] for each in keys] for column in dataset["columns"]])
    show(dataset, as_json, lambda: say(f"{dataset_heading(dataset)}\n\n{table}"))
