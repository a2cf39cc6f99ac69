"""Requests to train, to evaluate and to compare, checked and made ready to be queued."""

from contextlib import suppress
from dataclasses import replace

from plainfit.errors import Problem, unusable
from plainfit.prediction.options import check_two_classes
from plainfit.records import Dataset, Json, Version
from plainfit.store import Store, datasets, versions
from plainfit.store.jobs import Order
from plainfit.tabular import column_names
from plainfit.tabular.grid import quoted
from plainfit.tabular.values.categories import folded
from plainfit.training.resolve import resolve
from plainfit.training.retraining import changed_request
from plainfit.training.segment_columns import check_segments
from plainfit.training.spec import Evaluate, TrainingRequest
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.tasks import TASKS, Task

_MUCH_FEWER = 0.8


def training(store: Store, body: Json) -> Order:
    request = TrainingRequest.from_json(body)
    dataset = _dataset(store, request.dataset, "dataset")
    order = _order(store, dataset, request, asked=request)
    latest = _latest(store, request.name)
    warnings = _about_fewer_rows(store, latest, dataset) if latest else []
    return order._replace(warnings=[*order.warnings, *warnings])


def retraining(store: Store, version: Version, changes: Json) -> Order:
    dataset = _dataset(store, changes.get("dataset", version["dataset"]), "dataset")
    request, asked, new_columns = changed_request(version, changes, _names(dataset))
    order = _order(store, dataset, request, asked)
    detail = 'is new, and was left out. Name it in "features" to use it.'
    warnings = [
        DataWarning(code="new_column", detail=f"{quoted(name)} {detail}", column=name)
        for name in new_columns
        if name not in (*order.request["features"], request.target)
    ]
    warnings += _about_fewer_rows(store, _latest(store, request.name) or version, dataset)
    return order._replace(warnings=[*order.warnings, *warnings])


def _latest(store: Store, name: str | None) -> Version | None:
    with store.database.open() as connection:
        if name is None or not versions.numbers(connection, name):
            return None
        return versions.find(connection, f"{name}@latest").record


def _about_fewer_rows(store: Store, earlier: Version, dataset: Dataset) -> list[DataWarning]:
    """New rows that are uploaded under an old name replace the old ones, which is seldom meant."""
    before = (earlier["evaluation"] or {}).get("row_count", 0)  # In case its dataset is gone.
    with store.database.open() as connection, suppress(Problem):
        before = datasets.find(connection, earlier["dataset"]).record["row_count"]
    if dataset["row_count"] >= _MUCH_FEWER * before:
        return []
    detail = (
        f"This version learns from {dataset['row_count']:,} rows, where version "
        f"{earlier['version']} had {before:,}. To add rows to a dataset, upload them with "
        '"append_to".'
    )
    return [{"code": "fewer_rows", "detail": detail, "count": dataset["row_count"]}]


def evaluation(store: Store, body: Json) -> Order:
    """The order to evaluate a stored model on a dataset."""
    dataset = _dataset(store, body["dataset"], "dataset")
    with store.database.open() as connection:
        version = versions.find_in_request(connection, body["model"], "model")
    record = version.record
    features = [feature["name"] for feature in record["features"]]
    _check_columns(features, record["target"], record["task"], dataset)
    options = Evaluate(**body.get("evaluate", {}))
    for field in ("threshold", "costs"):
        if body.get(field) is not None:
            check_two_classes(record["request"].get("positive") is not None, field)
    check_segments(options, record["task"], dataset)
    if options.importance and not TASKS[record["task"]].is_supervised:
        detail = "Importance needs a model that predicts a target."
        raise unusable("invalid_parameter", detail, "evaluate.importance")
    resolved = body | {"model": version.reference, "dataset": dataset["id"]}
    return Order("evaluate", resolved, [dataset["id"]])


def comparison(store: Store, body: Json) -> Order:
    if sum(map(bool, ("dataset" in body, body.get("log"), body.get("new_rows")))) != 1:
        detail = 'Send either a "dataset" or "log": true, or else "new_rows": true.'
        raise unusable("invalid_request", detail, "dataset")
    if not body.get("log") and (of_log := body.keys() & {"since", "until"}):
        raise unusable("invalid_request", f'"{min(of_log)}" needs "log".', min(of_log))
    with store.database.open() as connection:
        first, second = (
            versions.find_in_request(connection, each, "models") for each in body["models"]
        )
    if _purpose(first.record) != _purpose(second.record):
        detail = (
            f"{first.reference} does {_purpose(first.record)}, and {second.reference} does "
            f"{_purpose(second.record)}."
        )
        raise unusable("incomparable", detail, "models")
    resolved = body | {"models": [first.reference, second.reference]}
    if body.get("log"):
        return Order("compare", resolved, [])
    if body.get("new_rows"):
        _check_new_rows(first.record, second.record)
    dataset = _dataset(store, body.get("dataset", second.record["dataset"]), "dataset")
    for version in (first, second):
        column_names.require([each["name"] for each in version.record["features"]], _names(dataset))
    return Order("compare", resolved | {"dataset": dataset["id"]}, [dataset["id"]])


def _check_new_rows(first: Version, second: Version) -> None:
    if first["dataset"] == second["dataset"]:
        raise unusable("incomparable", "Both were trained on the same dataset.", "new_rows")
    if not TASKS[second["task"]].is_supervised or "forecast" in (first["task"], second["task"]):
        detail = "Rows can be held out only of a model that predicts each by itself."
        raise unusable("incomparable", detail, "new_rows")


def _purpose(version: Version) -> str:
    if version["target"] is None or TASKS[version["task"]].finds_clusters:
        return version["task"]
    forecast, target = version["request"].get("forecast", {}), quoted(folded(version["target"]))
    if forecast.get("combine") == "sum":
        units = ", ".join([*sorted(forecast["keys"]), forecast.get("step", "period")])
        return f"forecasts of the total {target} by {units}"
    return f"{'regression' if forecast else version['task']} of {target}"


def _order(
    store: Store, dataset: Dataset, request: TrainingRequest, asked: TrainingRequest
) -> Order:
    request, _, _, warnings = resolve(dataset, request, store.settings)
    needs = [dataset["id"]]
    if request.evaluate.dataset is not None:
        test = _dataset(store, request.evaluate.dataset, "evaluate.dataset")
        exposure = [request.exposure] if request.exposure else []
        _check_columns([*(request.features or ()), *exposure], request.target, request.task, test)
        if request.task:
            check_segments(request.evaluate, request.task, test)
        request = replace(request, evaluate=replace(request.evaluate, dataset=test["id"]))
        needs.append(test["id"])
    if request.name is None and request.evaluate.method == "none":
        detail = 'An evaluation needs a method other than "none".'
        raise unusable("invalid_parameter", detail, "evaluate.method")
    return Order(
        "evaluate" if request.name is None else "train",
        request.to_json(),
        needs,
        warnings,
        asked=asked.to_json(),
    )


def _dataset(store: Store, reference: str, field: str) -> Dataset:
    with store.database.open() as connection:
        return datasets.find_in_request(connection, reference, field).record


def _names(dataset: Dataset) -> list[str]:
    return [column["name"] for column in dataset["columns"]]


def _check_columns(
    features: list[str], target: str | None, task: Task | None, dataset: Dataset
) -> None:
    scored_by = [target] if target and not (task and TASKS[task].finds_clusters) else []
    column_names.require([*features, *scored_by], _names(dataset))
