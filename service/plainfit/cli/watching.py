"""Commands for a model in service: its drift, its log and its outcomes."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

from plainfit.cli.arguments import (
    Key,
    Model,
    Name,
    Pairs,
    Query,
    Since,
    Until,
    Url,
    connect,
    key_values,
)
from plainfit.cli.printing import AsJson, say, show, warn
from plainfit.rendering.text import aligned

app = typer.Typer()

_MOST_SHOWN = 3
"""Of the columns that drifted, how many are shown bin by bin."""


@app.command()
def monitor(
    model: Model,
    since: Since = None,
    until: Until = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Show which columns have drifted, by default in the last week, and the live scores."""
    report = connect(url, key).monitoring(model, since, until)
    show(report, as_json, lambda: _print_report(report))


def _print_report(report: dict[str, Any]) -> None:
    asked = f"{report['model']}@{report['version']} was asked about {report['row_count']:,} rows"
    say(f"{asked} from {report['since'][:10]} to {report['until'][:10]}.")
    if report["row_count"]:
        columns = [*report["columns"], report["predictions"] | {"column": "(predictions)"}]
        drifted = [each for each in columns if each["drifted"]]
        say(f"Drifted: {', '.join(each['column'] for each in drifted) or 'nothing'}.")
        keys = "column", "distance", "drifted", "missing", "unseen"
        say("\n" + aligned(keys, [[each.get(key, "") for key in keys] for each in columns]))
        for column in drifted[:_MOST_SHOWN]:
            shares = [
                [each["label"], f"{each['training']:.0%}", f"{each['live']:.0%}"]
                for each in column["bins"] + column.get("words", [])
                if each["training"] or each["live"]
            ]
            say("\n" + aligned([column["column"], "training", "live"], shares))
    if live := report["live"]:
        promised = live["promised"] or {}
        rows = [[name, value, promised.get(name)] for name, value in live["metrics"].items()]
        say(f"\n{live['row_count']:,} rows have an outcome.\n")
        say(aligned(["metric", "live", "at training"], rows))
    warn(report["warnings"])
    if report["dropped"]:
        warn([{"detail": f"The log had no room for {report['dropped']:,} rows."}])


@app.command()
def log(
    name: Name,
    enabled: Annotated[bool | None, Option("--on/--off", help="Start or stop logging.")] = None,
    keep_days: Annotated[int | None, Option(help="How long rows are kept. At first, 30.")] = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Show or set whether a model's predictions are logged."""
    client = connect(url, key)
    state = client.log(name)
    if enabled is not None or keep_days is not None:
        state = client.set_log(name, state["enabled"] if enabled is None else enabled, keep_days)
    text = (
        f"The log of {name} is {'on' if state['enabled'] else 'off'}, and keeps rows for "
        f"{state['keep_days']:,} days. It has {state['row_count']:,} rows, "
        f"{state['outcome_count']:,} with an outcome."
    )
    show(state, as_json, lambda: say(text))


@app.command()
def outcomes(
    name: Name,
    file: Annotated[
        str, Argument(help="A file or a database's URL, for the columns id and actual.")
    ],
    query: Query = None,
    since: Since = None,
    until: Until = None,
    option: Pairs = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Say what really happened to logged rows, by their ids. Where ids recur, give a period."""
    options = {"since": since, "until": until, "query": query} | key_values(option)
    found = connect(url, key).send_outcomes(name, file, **options)
    warn(found["warnings"])
    if found["unknown"]:
        some = ", ".join(found["unknown_ids"][:5])
        warn([{"detail": f"{found['unknown']:,} ids are not in the log, such as {some}."}])
    show(found, as_json, lambda: say(f"{found['matched']:,} outcomes were matched to logged rows."))
