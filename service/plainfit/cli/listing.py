"""Commands that list what a service holds."""

from itertools import islice
from typing import Annotated

import typer
from typer import Option

from plainfit.cli import printing
from plainfit.cli.arguments import Key, Name, Url, connect
from plainfit.cli.printing import AsJson, listing, show

app = typer.Typer()


@app.command()
def algorithms(url: Url = None, key: Key = None, as_json: AsJson = False) -> None:
    """List the algorithms."""
    listing(connect(url, key).algorithms(), as_json, "name", "summary")


@app.command()
def datasets(url: Url = None, key: Key = None, as_json: AsJson = False) -> None:
    """List the datasets."""
    listing(connect(url, key).datasets(), as_json, "name", "id", "row_count", "created_at")


@app.command()
def models(url: Url = None, key: Key = None, as_json: AsJson = False) -> None:
    """List the models."""
    listing(
        connect(url, key).models(),
        as_json,
        "name",
        "version",
        "aliases",
        "algorithm",
        "target",
        "created_at",
    )


@app.command()
def versions(name: Name, url: Url = None, key: Key = None, as_json: AsJson = False) -> None:
    """List a model's versions."""
    keys = "version", "aliases", "algorithm", "dataset", "created_at"
    listing(connect(url, key).versions(name), as_json, *keys)


@app.command()
def aliases(name: Name, url: Url = None, key: Key = None, as_json: AsJson = False) -> None:
    """List the moves of a model's aliases, newest first, and the key that made each."""
    found = list(connect(url, key).aliases(name))
    moves = [
        move | {"alias": alias["alias"], "canary": printing.canary(move["canary"])}
        for alias in found
        for move in alias["history"]
    ]
    show(found, as_json, lambda: listing(moves, False, "alias", "version", "canary", "by", "at"))


@app.command()
def jobs(
    limit: Annotated[int, Option(min=1, help="How many of the newest to list.")] = 50,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """List the jobs."""
    listing(islice(connect(url, key).jobs(), limit), as_json, "id", "kind", "state", "created_at")
