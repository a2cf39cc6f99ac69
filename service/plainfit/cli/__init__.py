"""The command line. Each command imports what it needs, so that `--help` is quick."""

import os
import sys
from typing import Annotated

import typer

from plainfit.cli import (
    deleting,
    forecasting,
    listing,
    moving,
    operating,
    predicting,
    releasing,
    training,
    uploading,
    watching,
)
from plainfit.cli.printing import say
from plainfit.processes import collect_rarely

app = typer.Typer(
    help="Upload a table, train a classic machine-learning model, and serve its predictions.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for group in (
    uploading,
    training,
    predicting,
    forecasting,
    releasing,
    watching,
    listing,
    deleting,
    moving,
    operating,
):
    app.add_typer(group.app)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        say(f"plainfit {version('plainfit')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    collect_rarely()
    try:
        app(prog_name="plainfit")
    except BrokenPipeError:
        os._exit(0)
    except Exception as error:
        if not isinstance(error, OSError) and not hasattr(error, "detail"):
            raise
        say(f"plainfit: {error}", error=True)
        sys.exit(1)
