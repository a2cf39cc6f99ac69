"""Commands that delete."""

from typing import Annotated

import typer
from typer import Argument, Option

from plainfit.cli.arguments import Key, Name, Url, connect

app = typer.Typer()

delete = typer.Typer(help="Delete a dataset, a version, an alias or a model.", no_args_is_help=True)
app.add_typer(delete, name="delete")


@delete.command()
def dataset(
    id: Annotated[str, Argument(help="The dataset's id.")], url: Url = None, key: Key = None
) -> None:
    """Delete a dataset. Models trained on it keep predicting."""
    connect(url, key).delete_dataset(id)


@delete.command()
def version(
    model: Annotated[str, Argument(help="name@3.")], url: Url = None, key: Key = None
) -> None:
    """Delete one version, unless an alias needs it."""
    if not model.partition("@")[2].isdigit():
        raise typer.BadParameter('Give its number, as name@3. "plainfit delete model" takes all.')
    connect(url, key).delete_version(model)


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
def model(
    name: Name,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Delete every version of a model, and its log. Delete its aliases first."""
    if not yes:
        typer.confirm(f"Delete every version of {name}?", abort=True, err=True)
    connect(url, key).delete_model(name)
