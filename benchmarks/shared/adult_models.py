"""The models of Adult that several sections train and serve."""

from typing import Any

import httpx
import orjson

from benchmarks.shared import data
from benchmarks.shared.measuring import load, pin, seconds
from tests.support.servers import Server

EQUAL = {"rounds": 100, "early_stopping": False, "learning_rate": 0.1, "max_leaves": 31}
EQUAL |= {"min_leaf": 20, "l2": 0, "row_share": 1, "column_share": 1, "most_levels": 63}
"""Boosting's settings that equal LightGBM's defaults."""
ALGORITHMS = {"logistic_regression": {}, "gradient_boosting": EQUAL | {"rounds": 500}, "auto": {}}
LOGISTIC = {"name": "logistic_regression", "version": 1}
"""The version that `train_on_adult` makes of that algorithm."""


def adult_rows(count: int) -> list[dict[str, Any]]:
    return data.adult("adult.test").dropna()[data.COLUMNS[:-1]][:count].to_dict("records")


def train_on_adult(server: Server, algorithm: str) -> None:
    dataset = server.upload(data.FOLDER / "adult.data", names=",".join(data.COLUMNS))
    request = {"params": ALGORITHMS[algorithm], "evaluate": {"method": "holdout"}}
    server.promote(server.train(dataset, algorithm, "income", name=algorithm, **request))


def single_row_rate(server: Server, version: dict[str, Any]) -> float:
    """Requests a second for one of Adult's rows. The web worker has one core, and wrk another."""
    for process in server.part("web"):
        pin(process, 0)
    url, body = f"{server.url}/api/v1{server.path(version)}/predict", {"rows": adult_rows(1)}
    httpx.post(url, json=body).raise_for_status()
    rate, _, _, errors = load(server.folder, [url], body, duration=3, prefix=["taskset", "-c", "1"])
    assert not errors
    return rate


def batch_milliseconds(server: Server, version: dict[str, Any], count: int) -> list[float]:
    """The times of so many requests for 1,000 of Adult's rows, over one warm connection."""
    url = f"{server.url}/api/v1{server.path(version)}/predict"
    body = orjson.dumps({"rows": adult_rows(1000)})
    with httpx.Client(headers={"Content-Type": "application/json"}) as client:

        def ask() -> None:
            client.post(url, content=body).raise_for_status()

        ask()
        return [1000 * seconds(ask) for _ in range(count)]
