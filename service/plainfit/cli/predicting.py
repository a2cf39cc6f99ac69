"""Commands that predict."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from plainfit.cli.arguments import (
    IfExists,
    Key,
    Model,
    OutputTable,
    Query,
    Url,
    check_output,
    connect,
    is_file,
    key_values,
    only_given,
)
from plainfit.cli.printing import AsJson, dataset_heading, say, show, warn

app = typer.Typer()


@app.command()
def predict(
    model: Annotated[
        str, Argument(help="name, name@3 or name@alias; or an exported file's path, with a /.")
    ],
    file: Annotated[str, Argument(help="A file, a database's URL, or - for standard input.")],
    query: Query = None,
    option: Annotated[
        list[str] | None,
        Option("--option", "-o", help="Such as invalid=skip, top=3 or threshold=0.3."),
    ] = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Write a file's rows with their predictions to standard output, as CSV."""
    from plainfit.client.databases import as_file

    with as_file(file, query) as source:
        content = sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes()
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
    table: Annotated[str, Argument(help="A file of any size, a database's URL, or a dataset.")],
    query: Query = None,
    name: Annotated[str | None, Option(help="The new dataset's name.")] = None,
    output: Annotated[
        str | None, Option(help="Also save it as .csv, .xlsx or .parquet, or to a database's URL.")
    ] = None,
    output_table: OutputTable = None,
    if_exists: IfExists = "fail",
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
    check_output(output, output_table, if_exists, ".csv", ".xlsx", ".parquet")
    if sort and (not output or output_table):
        raise typer.BadParameter("It orders the file that --output names.", param_hint="--sort")
    client = connect(url, key)
    options: dict[str, Any] = key_values(option) | ({"name": name} if name else {})
    if is_file(table) or query:
        if output_table:
            options |= {"output": output, "table": output_table, "if_exists": if_exists}
        scored = client.score_file(model, table, **only_given(query=query) | options)
    else:
        scored = client.predict_dataset(model, table, **options)
        if output and output_table:
            client.write_table(scored, output, output_table, if_exists)
    warn(scored["warnings"])
    if output and not output_table:
        path, order = Path(output), {"sort": sort} if sort else {}
        path.write_bytes(client.download(scored, path.suffix[1:].lower(), **order))
    show(scored, as_json, lambda: say(dataset_heading(scored)))
