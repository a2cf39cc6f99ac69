"""Commands that predict."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from plainfit.cli.arguments import (
    Key,
    Model,
    Url,
    connect,
    is_file,
    key_values,
)
from plainfit.cli.printing import AsJson, dataset_heading, say, show, warn

app = typer.Typer()


@app.command()
def predict(
    model: Annotated[
        str, Argument(help="name, name@3 or name@alias; or an exported file's path, with a /.")
    ],
    file: Annotated[Path, Argument(help="The rows to predict; - for standard input.")],
    option: Annotated[
        list[str] | None,
        Option("--option", "-o", help="Such as invalid=skip, top=3 or threshold=0.3."),
    ] = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Write a file's rows with their predictions to standard output, as CSV."""
    content = sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()
    csv_to = None if as_json else sys.stdout.buffer
    if "/" in model:
        from plainfit.local import load

        answers = load(model).predict_file(content, csv_to=csv_to, **key_values(option))
    else:
        answers = connect(url, key).predict_file(
            model, content, csv_to=csv_to, **key_values(option)
        )
    if as_json:
        print(json.dumps(answers))
    else:
        warn(answers["warnings"])


@app.command()
def score(
    model: Model,
    table: Annotated[str, Argument(help="A file of any size, or a dataset's name or id.")],
    name: Annotated[str | None, Option(help="The new dataset's name.")] = None,
    output: Annotated[
        Path | None, Option(help="Also save it here, as .csv, .xlsx or .parquet.")
    ] = None,
    option: Annotated[
        list[str] | None,
        Option("--option", "-o", help="Such as reasons=3, interval=0.9 or prefix=new_."),
    ] = None,
    sort: Annotated[
        str | None, Option(help="Sort the output by a column; -column puts the largest first.")
    ] = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Predict every row of a table, into a new dataset. Ctrl-C cancels the job."""
    if output and output.suffix.lower() not in (".csv", ".xlsx", ".parquet"):
        raise typer.BadParameter("It must end in .csv, .xlsx or .parquet.", param_hint="--output")
    if sort and not output:
        raise typer.BadParameter("It orders the file that --output names.", param_hint="--sort")
    client = connect(url, key)
    options: dict[str, Any] = key_values(option) | ({"name": name} if name else {})
    start = client.score_file if is_file(table) else client.predict_dataset
    scored = start(model, table, **options)
    warn(scored["warnings"])
    if output:
        order = {"sort": sort} if sort else {}
        output.write_bytes(client.download(scored, output.suffix[1:].lower(), **order))
    show(scored, as_json, lambda: say(dataset_heading(scored)))
