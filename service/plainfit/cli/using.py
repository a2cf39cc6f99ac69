"""Commands that talk to a running service."""

import json
import sys
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from plainfit.cli import printing
from plainfit.cli.printing import AsJson, listing, say, show, warn
from plainfit.rendering.text import aligned, curl_request, part_text, trace_text

if TYPE_CHECKING:
    from plainfit.client import Client

app = typer.Typer()

Url = Annotated[
    str | None, Option(envvar="PLAINFIT_URL", help="The service. [default: http://127.0.0.1:8000]")
]
Key = Annotated[str | None, Option(envvar="PLAINFIT_KEY", help="A key, if the service needs one.")]
Model = Annotated[str, Argument(help="name, name@3 or name@alias.")]
Table = Annotated[str, Argument(help="A file to upload, or a dataset's name or id.")]
Pairs = Annotated[
    list[str] | None, Option("--option", "-o", help="How to read the file, as key=value.")
]
Keys = Annotated[
    list[str] | None, Option("--set", help="Another key of the request, as key=value.")
]


def _client(url: str | None, key: str | None) -> "Client":
    from plainfit.client import Client

    return Client(url, key)


def _pairs(given: list[str] | None, as_values: bool = False) -> dict[str, Any]:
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


def _is_file(table: str) -> bool:
    """A name that looks like a file's is taken for one, so that the error is about the file."""
    return Path(table).is_file() or "/" in table or Path(table).suffix[1:].isalpha()


def _heading(dataset: dict[str, Any]) -> str:
    return f"{dataset['name']} ({dataset['id']}): {dataset['row_count']:,} rows"


def _dataset(client: "Client", table: str, options: list[str] | None) -> dict[str, Any]:
    if not _is_file(table):
        return client.dataset(table)
    dataset = client.upload(table, **_pairs(options))
    warn(each for each in dataset["warnings"] if each["code"] != "identifier")
    return dataset


@app.command()
def upload(
    file: Annotated[Path, Argument(help="CSV, ARFF, Excel, JSON or Parquet.")],
    name: Annotated[str | None, Option(help="By default it is made from the file's.")] = None,
    option: Pairs = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Upload a table."""
    dataset = _client(url, key).upload(file, **({"name": name} | _pairs(option)))
    warn(dataset["warnings"])
    keys = ["name", "type", "missing", "distinct"]
    table = aligned(keys, [[column[each] for each in keys] for column in dataset["columns"]])
    show(dataset, as_json, lambda: say(f"{_heading(dataset)}\n\n{table}"))


@app.command()
def train(
    table: Table,
    target: Annotated[str | None, Option(help="The column to predict.")] = None,
    algorithm: Annotated[str, Option(help='"plainfit algorithms" lists them.')] = "auto",
    name: Annotated[str | None, Option(help="The model's name. By default the dataset's.")] = None,
    param: Annotated[
        list[str] | None, Option("--param", "-p", help="A parameter, as key=value.")
    ] = None,
    request: Keys = None,
    option: Pairs = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Train a model, and say how good it is. Ctrl-C cancels the job."""
    client = _client(url, key)
    dataset = _dataset(client, table, option)
    body: dict[str, Any] = {
        "name": name or dataset["name"],
        "dataset": dataset,
        "target": target,
        "algorithm": algorithm,
    }
    body["params"] = _pairs(param, True)
    version = client.train(**body | _pairs(request, True))
    warn(version["warnings"])
    brief = ("leaderboard", "results", "kept", "centres", "distinctions")
    show(version, as_json, lambda: _summarise(client, version, brief, bool(key)))


def _summarise(
    client: "Client", version: dict[str, Any], parts: tuple[str, ...] | None, keyed: bool
) -> None:
    reference = f"{version['name']}@{version['version']}"
    say(f"{reference}: {version['algorithm']}, for {version['task']}\n")
    for name, part in client.describe(reference).items():
        if isinstance(part, dict) and (parts is None or name in parts):
            say(f"{part['title']}\n{part_text(part)}\n")  # type: ignore[arg-type]
    printing.evaluation(version["evaluation"])
    [example] = client.contract(version)["components"]["schemas"]["Row"]["examples"]
    say(f"\nTo predict:\n{curl_request(client.url, reference, example, keyed)}")


@app.command()
def predict(
    model: Annotated[
        str, Argument(help="name, name@3 or name@alias; or an exported file's path, with a /.")
    ],
    file: Annotated[Path, Argument(help="The rows to predict; - for standard input.")],
    option: Annotated[
        list[str] | None, Option("--option", "-o", help="Such as invalid=skip or threshold=0.3.")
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

        answers = load(model).predict_file(content, csv_to=csv_to, **_pairs(option))
    else:
        answers = _client(url, key).predict_file(model, content, csv_to=csv_to, **_pairs(option))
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
    client = _client(url, key)
    options: dict[str, Any] = _pairs(option) | ({"name": name} if name else {})
    start = client.score_file if _is_file(table) else client.predict_dataset
    scored = start(model, table, **options)
    warn(scored["warnings"])
    if output:
        order = {"sort": sort} if sort else {}
        output.write_bytes(client.download(scored, output.suffix[1:].lower(), **order))
    show(scored, as_json, lambda: say(_heading(scored)))


@app.command()
def evaluate(
    model: Model,
    table: Table,
    option: Pairs = None,
    request: Keys = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on other rows."""
    client = _client(url, key)
    report = client.evaluate(_dataset(client, table, option), model, **_pairs(request, True))
    warn(report["warnings"])
    show(report, as_json, lambda: printing.evaluation(report))


@app.command()
def effects(
    model: Model,
    column: Annotated[str, Argument(help="The feature to vary.")],
    toward: Annotated[str | None, Option(help="The class whose probability to show.")] = None,
    plot: Annotated[Path | None, Option(help="Also save a plot here, as SVG.")] = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Show the mean answer as one column alone varies."""
    client = _client(url, key)
    found = client.effects(model, column, toward)
    if plot:
        plot.write_bytes(client.plot_effects(model, column, toward))
    show(found, as_json, lambda: printing.effect(found))


@app.command("show")
def show_model(
    model: Model,
    trace: Annotated[bool, Option("--trace", help="Print the steps of its training.")] = False,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Show what a model learned, and how good it is."""
    client = _client(url, key)
    version = client.model(model)
    description = client.describe(version)
    if trace:
        show(description["trace"], as_json, lambda: say(trace_text(description["trace"])))
        return
    warn(version["warnings"])
    show(
        version | {"description": description},
        as_json,
        lambda: _summarise(client, version, None, bool(key)),
    )


@app.command()
def promote(
    model: Annotated[str, Argument(help="name@3, or name for its latest version.")],
    alias: Annotated[str, Option(help="The alias to point at it.")] = "production",
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Point an alias at a version. An older version rolls back."""
    client = _client(url, key)
    version = client.model(model if "@" in model else f"{model}@latest")
    moved = client.promote(version["name"], version["version"], alias)
    warn(moved["warnings"])
    show(moved, as_json, lambda: say(f"{moved['name']}@{alias} is now version {moved['version']}."))


@app.command()
def algorithms(url: Url = None, key: Key = None, as_json: AsJson = False) -> None:
    """List the algorithms."""
    listing(_client(url, key).algorithms(), as_json, "name", "summary")


@app.command()
def datasets(url: Url = None, key: Key = None, as_json: AsJson = False) -> None:
    """List the datasets."""
    listing(_client(url, key).datasets(), as_json, "name", "id", "row_count", "created_at")


@app.command()
def models(url: Url = None, key: Key = None, as_json: AsJson = False) -> None:
    """List the models."""
    listing(
        _client(url, key).models(),
        as_json,
        "name",
        "version",
        "aliases",
        "algorithm",
        "target",
        "created_at",
    )


@app.command()
def jobs(
    limit: Annotated[int, Option(min=1, help="How many of the newest to list.")] = 50,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """List the jobs."""
    listing(islice(_client(url, key).jobs(), limit), as_json, "id", "kind", "state", "created_at")
