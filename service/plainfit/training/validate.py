"""Requests for long work. What can be known to fail is refused here, before anything is queued."""

from bisect import bisect_right
from dataclasses import fields
from typing import NamedTuple

from plainfit.errors import Problem, unusable
from plainfit.prediction.rows import RowReader
from plainfit.records import Dataset, Json, Version
from plainfit.settings import GIB, Settings
from plainfit.store import Store, datasets, versions
from plainfit.store.database import Connection
from plainfit.store.jobs import Order
from plainfit.tabular.grid import quoted
from plainfit.training.resolve import Outline
from plainfit_models import catalog
from plainfit_models.core.errors import DataWarning, Refusal
from plainfit_models.core.learner import Learner
from plainfit_models.core.schema import Column, Schema
from plainfit_models.evaluation.plan import Plan, check_plan, usual_method

MOST_TRACED_ROWS, MOST_TRACED_CELLS = 1000, 20_000
_OPTIONS = {
    "cross_validation": ("folds", "repeats", "group"),
    "holdout": ("test_fraction", "group", "order_by"),
    "test_set": ("dataset",),
}


class Resolved(NamedTuple):
    request: Json
    learner: Learner
    schema: Schema
    warnings: list[DataWarning]


def dataset_in_body(connection: Connection, reference: str, field: str) -> datasets.StoredDataset:
    try:
        return datasets.find(connection, reference)
    except Problem as problem:
        raise unusable("unknown_dataset", problem.detail, field) from None


def plan_of(evaluate: Json) -> Plan:
    return Plan(
        **{each.name: evaluate[each.name] for each in fields(Plan) if each.name in evaluate}
    )


def resolve(dataset: Dataset, request: Json, settings: Settings) -> Resolved:
    """Resolving a resolved request changes nothing."""
    learner = catalog.parse(
        {"algorithm": request["algorithm"], "params": request.get("params", {})}
    )
    outline = Outline(dataset, learner, request, [])
    schema, rows = outline.schema(), dataset["row_count"]
    if schema.target and schema.task != "clustering":
        rows -= outline.profiles[schema.target.name]["missing"]
    learner.check(schema, rows)
    _check_options(request, learner, schema, rows)
    _check_memory(learner, outline.at_full_size(schema), rows, settings)
    examples = rows
    if schema.task == "sequence":
        examples = (
            outline.profiles[request["sequence"]]["distinct"] if request.get("sequence") else 1
        )
    if group := (request.get("evaluate") or {}).get("group"):
        examples = min(
            examples, outline.profiles[group]["distinct"] + outline.profiles[group]["missing"]
        )
    evaluate = _evaluation(
        request.get("evaluate") or {}, usual_method(learner, schema, rows, examples), examples
    )
    check_plan(learner, schema, examples, plan_of(evaluate))
    resolved = {key: value for key, value in request.items() if key != "exclude"} | {
        "dataset": dataset["id"],
        "params": learner.spec()["params"],
        "task": schema.task,
        "features": [column.name for column in schema.features],
        "types": {column.name: column.type for column in schema.features},
        "positive": None if schema.positive is None else schema.classes[schema.positive],
        "seed": request.get("seed", 0),
        "evaluate": evaluate,
    }
    return Resolved(resolved, learner, schema, outline.warnings)


def _evaluation(given: Json, usual: Json, examples: int) -> Json:
    """An option implies its method, where only one has it."""
    given = {key: value for key, value in given.items() if value is not None}
    options = given.keys() & {option for each in _OPTIONS.values() for option in each}
    fitting = [
        method for method in (usual["method"], *_OPTIONS) if options <= {*_OPTIONS.get(method, ())}
    ]
    method = given.get("method") or (fitting or [usual["method"]])[0]
    if stray := sorted(options - {*_OPTIONS.get(method, ())}):
        raise unusable(
            "invalid_parameter",
            f'The method {method} takes no "{stray[0]}".',
            f"evaluate.{stray[0]}",
        )
    if method == "test_set" and "dataset" not in given:
        raise unusable(
            "invalid_parameter", 'The method test_set needs a "dataset".', "evaluate.dataset"
        )
    defaults: dict[str, Json] = {
        "cross_validation": {"folds": max(min(10, examples), 2), "repeats": 1},
        "holdout": {"test_fraction": usual.get("test_fraction", 0.2)},
    }
    return {"method": method, **defaults.get(method, {}), **given}


def _check_options(request: Json, learner: Learner, schema: Schema, rows: int) -> None:
    if request.get("class_weight") and schema.task != "classification":
        raise unusable("invalid_parameter", '"class_weight" is for classification.', "class_weight")
    if request.get("threshold") is not None and (
        schema.positive is None or not learner.gives_probabilities()
    ):
        detail = '"threshold" needs two classes, and a model with probabilities.'
        raise unusable("invalid_parameter", detail, "threshold")
    if request.get("trace") == "full" and (
        rows > MOST_TRACED_ROWS or rows * len(schema.features) > MOST_TRACED_CELLS
    ):
        detail = (
            f"A full trace is for exercises: up to {MOST_TRACED_ROWS:,} rows and "
            f"{MOST_TRACED_CELLS:,} cells."
        )
        raise unusable("too_large_to_trace", detail, "trace")


def _check_memory(learner: Learner, schema: Schema, rows: int, settings: Settings) -> None:
    limit = float(settings.job_memory_bytes)
    if (needed := learner.memory(schema, rows)) > limit:
        most = bisect_right(range(1, rows), limit, key=lambda count: learner.memory(schema, count))
        detail = (
            f"{learner.name} would need {needed / GIB:,.1f} GiB for {rows:,} rows, and a job may "
            f"use {limit / GIB:,.1f}. At most {most:,} rows would fit."
        )
        raise unusable("memory_limit", detail, "dataset")


def _check_columns(features: list[str], target: str | None, task: str, dataset: Dataset) -> None:
    goal = Column(target, "categorical") if target and task != "clustering" else None
    schema = Schema(tuple(Column(name, "text") for name in features), "classification", goal)
    RowReader(schema, {}, None).needed(
        [column["name"] for column in dataset["columns"]], target=True
    )


def training(store: Store, request: Json) -> Order:
    """With no name, the model is only evaluated."""
    with store.database.open() as connection:
        dataset = dataset_in_body(connection, request["dataset"], "dataset").record
        request, _, _, warnings = resolve(dataset, request, store.settings)
        needs, evaluate = [dataset["id"]], request["evaluate"]
        if "dataset" in evaluate:
            test = dataset_in_body(connection, evaluate["dataset"], "evaluate.dataset").record
            _check_columns(request["features"], request.get("target"), request["task"], test)
            evaluate["dataset"] = test["id"]
            needs.append(test["id"])
    if "name" not in request and evaluate["method"] == "none":
        raise unusable(
            "invalid_parameter",
            'An evaluation needs a method other than "none".',
            "evaluate.method",
        )
    return Order("train" if "name" in request else "evaluate", request, needs, warnings)


def retraining(store: Store, version: Version, changes: Json) -> Order:
    """What was resolved for another algorithm or target is resolved afresh."""
    old = version["request"]
    request = old | changes | {"params": old["params"] | changes.get("params", {})}
    if request["algorithm"] != old["algorithm"]:
        request["params"] = changes.get("params", {})
    if request.get("target") != old.get("target"):
        request |= {key: changes.get(key) for key in ("task", "positive", "threshold")}
    if "features" not in changes:
        request["features"] = [name for name in old["features"] if name != request.get("target")]
    kept = set(request["features"] or ()) - set(request.get("exclude") or ())
    request["features"] = request["features"] and [
        name for name in request["features"] if name in kept
    ]
    request["types"] = {k: v for k, v in old["types"].items() if k in kept} | (
        changes.get("types") or {}
    )
    order = training(store, request)
    with store.database.open() as connection:
        now = [
            column["name"] for column in datasets.find(connection, order.needs[0]).record["columns"]
        ]
    new = [
        name
        for name in now
        if name not in version["columns"] and name not in order.request["features"]
    ]
    detail = 'is new, and was left out. Name it in "features" to use it.'
    warnings = [
        DataWarning(code="new_column", detail=f"{quoted(name)} {detail}", column=name)
        for name in new
    ]
    return order._replace(warnings=[*order.warnings, *warnings])


def with_model(store: Store, request: Json, evaluating: bool) -> Order:
    """A stored model and a dataset: to be evaluated on it, or to predict its rows."""
    with store.database.open() as connection:
        dataset = dataset_in_body(connection, request["dataset"], "dataset").record
        try:
            version = versions.find(connection, request["model"])
        except Problem as problem:
            raise unusable("unknown_model", problem.detail, "model") from None
    record = version.record
    features = [feature["name"] for feature in record["features"]]
    _check_columns(features, record["target"] if evaluating else None, record["task"], dataset)
    resolved = request | {"model": version.reference, "dataset": dataset["id"]}
    if not evaluating:
        resolved.setdefault("name", f"{dataset['name'][:56]}-scored")
    return Order("evaluate" if evaluating else "predict", resolved, [dataset["id"]])


def suitability(dataset: Dataset, target: str | None, settings: Settings) -> dict[str, str | None]:
    """For each algorithm that needs no other, why it does not suit, or None if it does."""
    reasons: dict[str, str | None] = {}
    for entry in catalog.listing():
        try:
            if not entry["params"]["required"]:
                resolve(dataset, {"algorithm": entry["name"], "target": target}, settings)
            reasons[entry["name"]] = None
        except (Problem, Refusal) as refusal:
            reasons[entry["name"]] = refusal.detail
    return reasons
