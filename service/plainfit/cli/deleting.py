"""Commands that delete."""

import sys
from typing import Annotated, Any

import typer
from typer import Argument, Option

from plainfit.cli.arguments import Key, Name, Url, connect
from plainfit.cli.printing import say

app = typer.Typer()

delete = typer.Typer(help="Delete a dataset, a version, an alias or a model.", no_args_is_help=True)
app.add_typer(delete, name="delete")

Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]


@delete.command()
def dataset(
    id: Annotated[str, Argument(help="The dataset's id.")], url: Url = None, key: Key = None
) -> None:
    """Delete a dataset. Models trained on it keep predicting."""
    connect(url, key).delete_dataset(id)


@delete.command()
def version(
    model: Annotated[str, Argument(help="name@3.")],
    yes: Yes = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Delete one version with its logged rows and outcomes, unless an alias needs it."""
    name, _, number = model.partition("@")
    if not number.isdecimal():
        raise typer.BadParameter('Give its number, as name@3. "plainfit delete model" takes all.')
    client = connect(url, key)
    logged = next((v for v in client.log(name)["versions"] if v["version"] == int(number)), None)
    if logged and not yes and sys.stdin.isatty():
        typer.confirm(f"Delete {model}, with {_in_words(logged)}?", abort=True, err=True)
    client.delete_version(model)
    if logged:
        say(f"Deleted {model}, with {_in_words(logged)}.", error=True)


def _in_words(logged: dict[str, Any]) -> str:
    return f"{logged['row_count']:,} logged rows and {logged['outcome_count']:,} outcomes"


@delete.command()
def alias(
    model: Annotated[str, Argument(help="name@alias.")], url: Url = None, key: Key = None
) -> None:
    """Delete an alias. Its version stays."""
    name, _, alias = model.partition("@")
    if not alias:
        raise typer.BadParameter("Write it as name@alias.")
    connect(url, key).delete_alias(name, alias)


@delete.command()
def model(name: Name, yes: Yes = False, url: Url = None, key: Key = None) -> None:
    """Delete every version of a model, and its log. Delete its aliases first."""
    client = connect(url, key)
    if not yes:
        log = client.log(name)
        with_log = f", with {_in_words(log)}" if log["row_count"] else ""
        typer.confirm(f"Delete every version of {name}{with_log}?", abort=True, err=True)
    client.delete_model(name)
