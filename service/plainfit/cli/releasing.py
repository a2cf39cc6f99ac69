"""Commands that compare versions, and put one into service."""

import json
from typing import Annotated, Any

import typer
from typer import Argument, Option

from plainfit.cli import printing
from plainfit.cli.arguments import (
    Key,
    Pairs,
    Query,
    Since,
    Until,
    Url,
    connect,
    dataset_of,
    only_given,
)
from plainfit.cli.printing import AsJson, say, show, warn
from plainfit.errors import unusable

app = typer.Typer()


Metric = Annotated[
    str | None, Option(help="What to compare by. By default cost, log_loss or rmse.")
]


@app.command()
def compare(
    first: Annotated[str, Argument(help="The version in use: name, name@3 or name@alias.")],
    second: Annotated[str, Argument(help="Its rival, such as name@latest.")],
    table: Annotated[str | None, Argument(help="A file, or a dataset's name or id.")] = None,
    log: Annotated[bool, Option("--log", help="Use the first's logged rows instead.")] = False,
    since: Since = None,
    until: Until = None,
    metric: Metric = None,
    query: Query = None,
    option: Pairs = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Score two versions on the same rows, and say whether one is better beyond chance."""
    if log == (table is not None):
        raise typer.BadParameter("Give either a table or --log.")
    client = connect(url, key)
    dataset = dataset_of(client, table, option, query) if table else None
    request = only_given(log=log or None, since=since, until=until, metric=metric)
    result = client.compare(first, second, dataset, **request)
    warn(result["warnings"])
    show(result, as_json, lambda: printing.comparison(result))


@app.command()
def promote(
    model: Annotated[str, Argument(help="name@3, or name for its latest version.")],
    alias: Annotated[str, Option(help="The alias to point at it.")] = "production",
    unless_worse: Annotated[
        str | None,
        Option(metavar="TABLE", help="Fail if these rows show it to be worse, or cannot tell."),
    ] = None,
    metric: Metric = None,
    canary: Annotated[
        float | None,
        Option(metavar="SHARE", help="Send it only this share of the requests, such as 0.1."),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check and warn; move nothing.")] = False,
    query: Query = None,
    option: Pairs = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Point an alias at a version. An older version rolls back."""
    if (metric or option or query) and unless_worse is None:
        raise typer.BadParameter("--metric, --query and --option go with --unless-worse.")
    client = connect(url, key)
    version = client.model(model if "@" in model else f"{model}@latest")
    name, number = version["name"], version["version"]
    current = next((each["version"] for each in client.aliases(name) if each["alias"] == alias), 0)
    if canary is not None and not current:
        detail = f"There is no {name}@{alias} for a canary to take requests from."
        raise unusable("not_found", detail)
    compared = {}
    if unless_worse is not None:
        dataset = dataset_of(client, unless_worse, option, query)
        if current:
            result = client.compare(
                f"{name}@{current}", version, dataset, **only_given(metric=metric)
            )
            compared["comparison"] = result
            _insist_not_worse(result, as_json)
        else:
            warn([{"detail": f"There is no {name}@{alias} yet, so nothing was compared."}])
    trial = None if canary is None else {"version": number, "share": canary}
    # What was decided from the alias's version must not undo a move that was made meanwhile.
    expected = current if trial or unless_worse is not None else None
    own_version = current if trial else number
    moved = client.promote(
        name, own_version, alias, canary=trial, expected_version=expected, dry_run=dry_run
    )
    warn(moved["warnings"])
    state = f"{name}@{alias} {'would be' if dry_run else 'is now'} version {moved['version']}"
    beside = f", with {printing.canary(trial)}" if trial else ""
    show(moved | compared, as_json, lambda: say(f"{state}{beside}."))


def _insist_not_worse(result: dict[str, Any], as_json: bool) -> None:
    """Exit if the comparison objects to replacing its first version."""
    warn(result["warnings"])
    if not as_json:
        printing.comparison(result)
    if result["objection"] is None:
        return
    reason = result["objection"]["detail"].removesuffix(".")
    if as_json:
        print(json.dumps({"comparison": result}, indent=2))
    say(f"plainfit: {reason}, so nothing was promoted.", error=True)
    raise typer.Exit(1)
