"""The command that goes from a table to its next periods."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from plainfit.cli.arguments import (
    IfExists,
    Key,
    Keys,
    OutputTable,
    Pairs,
    Params,
    Query,
    Url,
    check_output,
    connect,
    dataset_of,
    key_values,
    only_given,
)
from plainfit.cli.printing import AsJson, say, show, warn
from plainfit.rendering.text import aligned, verdict

if TYPE_CHECKING:
    from plainfit.client import Client

app = typer.Typer()

_MOST_PRINTED = 60


def _names(help: str) -> Any:
    return Option(help=f"{help} Repeat it, or use commas.")


@app.command()
def forecast(
    table: Annotated[
        str | None,
        Argument(help="A file, or a dataset's name. With --model, a file of newer rows, if any."),
    ] = None,
    target: Annotated[str | None, Option(help="The column to forecast.")] = None,
    model: Annotated[str | None, Option(help="Use this model, and train none.")] = None,
    horizon: Annotated[int | None, Option(help="Periods ahead. By default a season.")] = None,
    interval: Annotated[float | None, Option(help="The share that ranges hold. [0.8]")] = None,
    output: Annotated[
        str | None, Option(help="Save them as .csv or .xlsx, or to a database.")
    ] = None,
    output_table: OutputTable = None,
    if_exists: IfExists = "fail",
    time: Annotated[list[str] | None, _names("The date, or a year and a month.")] = None,
    keys: Annotated[list[str] | None, _names("The columns that name a series.")] = None,
    known: Annotated[list[str] | None, _names("A column whose future you know.")] = None,
    country: Annotated[str | None, Option(help="Whose holidays count, such as US.")] = None,
    combine: Annotated[str | None, Option(help="For rows of one period: sum or mean.")] = None,
    step: Annotated[str | None, Option(help="hour, day, week, month, quarter or year.")] = None,
    absent: Annotated[str | None, Option(help="A period with no row: zero or unknown.")] = None,
    algorithm: Annotated[str | None, Option(help="By default auto, which blends them.")] = None,
    name: Annotated[str | None, Option(help="The model's name. By default the dataset's.")] = None,
    param: Params = None,
    request: Keys = None,
    query: Query = None,
    option: Pairs = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Forecast a table's next periods, with ranges. Ctrl-C cancels the job."""
    check_output(output, output_table, if_exists, ".csv", ".xlsx")
    series = only_given(time=time, keys=keys, known=known)
    settings = only_given(country=country, combine=combine, step=step, absent=absent)
    training = only_given(target=target, algorithm=algorithm, name=name, param=param, set=request)
    if model and (unwanted := [*series, *settings, *training]):
        raise typer.BadParameter(f"--{unwanted[0]} is for training, and --model trains nothing.")
    client = connect(url, key)
    asked = only_given(horizon=horizon, interval=interval, output=output)
    asked |= {"table": output_table, "if_exists": if_exists}
    if model:
        asked |= only_given(history=table, query=query) | key_values(option)
    elif table and target:
        dataset = dataset_of(client, table, option, query)
        settings |= {key: _columns(given, dataset) for key, given in series.items()}
        body = {
            "forecast": settings | only_given(horizon=horizon),
            "params": key_values(param, True),
        }
        body |= only_given(name=name or dataset["name"], target=target, algorithm=algorithm)
        model = _train(client, dataset, body | key_values(request, True))
    else:
        raise typer.BadParameter("Give a table and its --target, or else a --model.")
    found = client.forecast(model, **asked)
    warn(found["warnings"])
    show(
        found,
        as_json,
        lambda: say(f"Saved {output_table or output}." if output else _as_text(found["forecasts"])),
    )


def _columns(given: list[str], dataset: dict[str, Any]) -> list[str]:
    """A comma parts names, unless it is in one of the dataset's."""
    whole = {column["name"] for column in dataset["columns"]}
    parts = ([each] if each in whole else each.split(",") for each in given)
    return [name.strip() for names in parts for name in names if name.strip()]


def _train(client: "Client", dataset: dict[str, Any], request: dict[str, Any]) -> str:
    version = client.train(dataset=dataset, **request)
    warn(version["warnings"])
    reference = f"{version['name']}@{version['version']}"
    say(f"{reference}: {verdict(version['evaluation'])}", error=True)
    return reference


def _as_text(forecasts: list[dict[str, Any]]) -> str:
    rows = [[str(x) if type(x) is int else x for x in each.values()] for each in forecasts]
    table = aligned(list(forecasts[0]), rows[:_MOST_PRINTED])
    more = len(rows) - _MOST_PRINTED
    return f"{table}\n… and {more:,} more. To save them all, add --output." if more > 0 else table
