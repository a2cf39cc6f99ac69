"""Commands that train a model, and that show what it learned and how good it is."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from plainfit.cli import printing
from plainfit.cli.arguments import (
    Key,
    Keys,
    Model,
    Pairs,
    Params,
    Query,
    Table,
    Url,
    connect,
    dataset_of,
    key_values,
    only_given,
)
from plainfit.cli.printing import AsJson, say, show, warn
from plainfit.rendering.text import curl_request, part_text, trace_text

if TYPE_CHECKING:
    from plainfit.client import Client

app = typer.Typer()

# The parts of a description that are the very result of a search or a clustering.
_RESULTS = ("results", "kept", "centres", "distinctions")
_FEW_CLASSES = 10


@app.command()
def train(
    table: Table,
    target: Annotated[str | None, Option(help="The column to predict.")] = None,
    algorithm: Annotated[str, Option(help='"plainfit algorithms" lists them.')] = "auto",
    name: Annotated[str | None, Option(help="The model's name. By default the dataset's.")] = None,
    weight: Annotated[str | None, Option(help="A column of row weights.")] = None,
    exposure: Annotated[
        str | None, Option(help="A column that the expected target is proportional to.")
    ] = None,
    param: Params = None,
    request: Keys = None,
    query: Query = None,
    option: Pairs = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Train a model, and say how good it is. Ctrl-C cancels the job."""
    client = connect(url, key)
    dataset = dataset_of(client, table, option, query)
    body: dict[str, Any] = {
        "name": name or dataset["name"],
        "dataset": dataset,
        "target": target,
        "algorithm": algorithm,
    }
    body |= only_given(weight=weight, exposure=exposure, params=key_values(param, True))
    version = client.train(**body | key_values(request, True))
    warn(version["warnings"])
    show(version, as_json, lambda: _summarise(client, version, bool(key)))


@app.command()
def retrain(
    model: Model,
    table: Annotated[
        str | None, Argument(help="A file, or a dataset's name or id. By default the same rows.")
    ] = None,
    algorithm: Annotated[str | None, Option(help="By default the same.")] = None,
    param: Params = None,
    request: Keys = None,
    query: Query = None,
    option: Pairs = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Train a new version as this one was trained, on other rows or with changes."""
    client = connect(url, key)
    changes = only_given(
        dataset=dataset_of(client, table, option, query) if table else None,
        algorithm=algorithm,
        params=key_values(param, True) or None,
    )
    changes |= key_values(request, True)
    version = client.retrain(model, **changes)
    warn(version["warnings"])
    if not changes:
        warn([{"detail": "It learned from the same rows again. Name a dataset to use newer ones."}])
    show(version, as_json, lambda: _summarise(client, version, bool(key)))


def _summarise(
    client: "Client", version: dict[str, Any], keyed: bool, in_full: bool = False
) -> None:
    reference = f"{version['name']}@{version['version']}"
    say(f"{reference}: {version['algorithm']}, for {version['task']}\n")
    for name, part in client.describe(reference).items():
        if isinstance(part, dict) and (in_full or name in _RESULTS):
            say(f"{part['title']}\n{part_text(part)}\n")  # type: ignore[arg-type]
    printing.headline(version["evaluation"])
    if in_full:
        printing.metrics(version["evaluation"], with_confusion=True)
    printing.breakdowns(version["evaluation"])
    if not in_full:
        say(f"\nFor every score, and what it learned:\nplainfit show {reference}")
    [example] = client.contract(version)["components"]["schemas"]["Row"]["examples"]
    say(f"\nTo predict:\n{curl_request(client.url, reference, example, keyed)}")


@app.command()
def evaluate(
    model: Model,
    table: Table,
    query: Query = None,
    option: Pairs = None,
    request: Keys = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on other rows."""
    client = connect(url, key)
    report = client.evaluate(
        dataset_of(client, table, option, query), model, **key_values(request, True)
    )
    warn(report["warnings"])
    show(report, as_json, lambda: _print_report(report))


def _print_report(report: dict[str, Any]) -> None:
    printing.headline(report)
    printing.metrics(report, with_confusion=len(report.get("per_class", ())) <= _FEW_CLASSES)
    printing.breakdowns(report)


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
    client = connect(url, key)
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
    client = connect(url, key)
    version = client.model(model)
    description = client.describe(version)
    if trace:
        show(description["trace"], as_json, lambda: say(trace_text(description["trace"])))
        return
    warn(version["warnings"])
    show(
        version | {"description": description},
        as_json,
        lambda: _summarise(client, version, bool(key), in_full=True),
    )
