"""What commands print: tables for people, and JSON for scripts."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any

from typer import Option

from plainfit.rendering.text import (
    aligned,
    confusions,
    figure,
    label,
    savings,
    unsure_answers,
    verdict,
)

AsJson = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]
_SEGMENT_METRICS = (
    "accuracy",
    "precision",
    "recall",
    "roc_auc",
    "selection_rate",
    "rmse",
    "mae",
    "r2",
)


def say(text: str, error: bool = False) -> None:
    """Users' text cannot drive the terminal."""
    shown = "".join(
        c if (c >= " " and not "\x7f" <= c <= "\x9f") or c == "\n" else "\ufffd" for c in text
    )
    print(shown, file=sys.stderr if error else sys.stdout)


def show(value: Any, as_json: bool, otherwise: Callable[[], None]) -> None:
    if as_json:
        print(json.dumps(value, indent=2))
    else:
        otherwise()


def listing(items: Iterable[Mapping[str, Any]], as_json: bool, *keys: str) -> None:
    found = list(items)
    table = aligned(keys, [[item.get(key, "") for key in keys] for item in found])
    show(found, as_json, lambda: say(table if found else "There are none yet."))


def warn(warnings: Iterable[Mapping[str, Any]]) -> None:
    for warning in warnings:
        say(f"warning: {warning['detail']}", error=True)


def dataset_heading(dataset: Mapping[str, Any]) -> str:
    return f"{dataset['name']} ({dataset['id']}): {dataset['row_count']:,} rows"


def canary(trial: Mapping[str, Any] | None) -> str:
    return f"{100 * trial['share']:g}% of requests to version {trial['version']}" if trial else ""


def comparison(result: Mapping[str, Any]) -> None:
    first, second = result["models"]
    changed = f"{result['changed']:.1%} of their answers differ."
    if result["difference"] is None:
        say(f"On {result['row_count']:,} rows with no target, {changed}")
        return
    winner = f"{result['better']} is" if result["better"] else "neither is clearly"
    value, (low, high) = result["difference"]["value"], result["difference"]["interval"]
    say(f"On {result['row_count']:,} rows, {winner} better. {changed}")
    say(
        f"From {first['model']} to {second['model']}, {result['metric']} changes by "
        f"{figure(value)} (95% interval: {figure(low)} to {figure(high)}).\n"
    )
    names = first["metrics"] | second["metrics"]
    rows = [[name, first["metrics"].get(name), second["metrics"].get(name)] for name in names]
    say(aligned(["metric", first["model"], second["model"]], rows))


def headline(report: Mapping[str, Any] | None) -> None:
    say(verdict(report))
    if report and "cost" in report:
        say(savings(report))
    if report and "abstention" in report:
        say(unsure_answers(report))
    for sentence in confusions(report or {}):
        say(sentence)


def metrics(report: Mapping[str, Any] | None, with_confusion: bool) -> None:
    if report:
        say("\n" + aligned(["metric", "value"], list(report["metrics"].items())))
    if report and with_confusion and (confusion := report.get("confusion")):
        labels = list(map(label, confusion["labels"]))
        rows = [[label, *counts] for label, counts in zip(labels, confusion["counts"], strict=True)]
        say("\n" + aligned(["actual \\ predicted", *labels], rows))


def breakdowns(report: Mapping[str, Any] | None) -> None:
    """The segments and the importances, which a report has only if they were asked for."""
    if report and (segments := report.get("segments")):
        shown = [name for name in _SEGMENT_METRICS if name in segments[0]["metrics"]]
        rows = [
            [
                each["column"],
                label(each["value"]),
                each["row_count"],
                *map(each["metrics"].get, shown),
            ]
            for each in segments
        ]
        say("\n" + aligned(["column", "value", "rows", *shown], rows))
    if report and (importance := report.get("importance")):
        rows = [[each["column"], each["importance"]] for each in importance]
        say("\n" + aligned(["column", "importance"], rows))


def effect(found: Mapping[str, Any]) -> None:
    heading = f"probability of {label(found['toward'])}" if "toward" in found else "prediction"
    rows = list(zip(map(label, found["values"]), found["predictions"], strict=True))
    say(aligned([found["column"], heading], rows))
