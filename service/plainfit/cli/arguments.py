"""The arguments that commands for a running service share, and what they stand for."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from plainfit.cli.printing import warn
from plainfit.names import without_extension

if TYPE_CHECKING:
    from plainfit.client import Client

Url = Annotated[
    str | None, Option(envvar="PLAINFIT_URL", help="The service. [default: http://127.0.0.1:8000]")
]
Key = Annotated[str | None, Option(envvar="PLAINFIT_KEY", help="A key, if the service needs one.")]
Model = Annotated[str, Argument(help="name, name@3 or name@alias.")]
Table = Annotated[
    str, Argument(help="A file or a database's URL to upload, or a dataset's name or id.")
]
Query = Annotated[str | None, Option(help="The SQL that gives the rows, with a database's URL.")]
OutputTable = Annotated[
    str | None, Option("--table", help="The table to write, if --output is a database's URL.")
]
IfExists = Annotated[str, Option(help="If that table exists: fail, replace or append.")]
Pairs = Annotated[
    list[str] | None, Option("--option", "-o", help="How to read the file, as key=value.")
]
Keys = Annotated[
    list[str] | None, Option("--set", help="Another key of the request, as key=value.")
]
Name = Annotated[str, Argument(help="A model's name.")]
Params = Annotated[list[str] | None, Option("--param", "-p", help="A parameter, as key=value.")]
Since = Annotated[str | None, Option(help="The first day or moment, such as 2026-12-01.")]
Until = Annotated[str | None, Option(help="The last day or moment. By default now.")]


def connect(url: str | None, key: str | None) -> "Client":
    from plainfit.client import Client

    return Client(url, key)


def key_values(given: list[str] | None, as_values: bool = False) -> dict[str, Any]:
    """With `as_values`, what is JSON is read as JSON."""
    pairs: dict[str, Any] = {}
    for pair in given or ():
        key, equals, text = pair.partition("=")
        if not equals:
            raise typer.BadParameter(f'Write "{pair}" as key=value.')
        try:
            pairs[key] = json.loads(text) if as_values else text
        except ValueError:
            pairs[key] = text
    return pairs


def is_file(table: str) -> bool:
    """A name that looks like a file's is taken for one, so that the error is about the file."""
    return Path(table).is_file() or "/" in table or without_extension(table) != table


def dataset_of(
    client: "Client", table: str, options: list[str] | None, query: str | None = None
) -> dict[str, Any]:
    if not is_file(table) and not query:
        if options:
            warn([{"detail": f"--option says how to read a file, and {table} is a dataset."}])
        return client.dataset(table)
    dataset = client.upload(table, **only_given(query=query) | key_values(options))
    warn(each for each in dataset["warnings"] if each["code"] != "identifier")
    return dataset


def check_output(output: str | None, table: str | None, if_exists: str, *suffixes: str) -> None:
    """Refuse, before any work, an --output that is neither such a file nor a table to write."""
    from plainfit.client.databases import checked_destination, is_database_url

    if is_database_url(output) or table:
        checked_destination(output, table, if_exists)
    elif output and Path(output).suffix.lower() not in suffixes:
        detail = (
            f"It must end in {', '.join(suffixes[:-1])} or {suffixes[-1]}, or be a database's URL."
        )
        raise typer.BadParameter(detail, param_hint="--output")


def only_given(**options: Any) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}
