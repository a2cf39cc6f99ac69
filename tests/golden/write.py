"""`python -m tests.golden.write 1.2` keeps what this release stores. Never edit an older folder."""

import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from plainfit.registry.keys import digest
from plainfit_models import catalog
from tests.models.contract import cases
from tests.support.encoders import write_encoder
from tests.support.forecasting import as_csv, sales
from tests.support.servers import Server, ok, until

KEY = "golden-test-key"
LEARNER = {"learner": {"algorithm": "kmeans"}, "grid": {"k": [2, 3]}}
OTHERS = {
    "thresholded": {"algorithm": "c45", "threshold": 0.3},
    "constant": {"algorithm": "adaboost", "features": ["same"], "class_weight": "balanced"},
    "chosen_clustering": {"algorithm": "grid_search", "params": LEARNER},
    "binned": {"algorithm": "naive_bayes", "params": {"numeric": "discretize"}},
    "linear_svm": {"algorithm": "svm", "params": {"kernel": "linear"}},
    "hidden": {"algorithm": "hmm", "target": None},
    "encoded": {"algorithm": "gradient_boosting", "params": {"most_levels": 2, "rounds": 9}},
    "compressed": {"algorithm": "neural_network", "params": {"compress": True}},
    "calibrated": {
        "algorithm": "naive_bayes",
        "calibrate": True,
        "costs": {"false_positive": 1, "false_negative": 4},
    },
    "cycles": {"algorithm": "logistic_regression", "dataset": {"id": "weeks"}},
    "date_parts": {"algorithm": "c45", "dataset": {"id": "weeks"}},
    "uneven_errors": {"algorithm": "linear_regression", "dataset": {"id": "uneven"}},
    "growing_errors": {"algorithm": "regression_tree", "dataset": {"id": "rising"}},
    "blended_forecast": {
        "algorithm": "auto",
        "dataset": {"id": "daily"},
        "forecast": {"country": "US"},
    },
    "calendar_forecast": {"algorithm": "auto", "dataset": {"id": "pay_days"}, "forecast": {}},
    "with_encoder": {"algorithm": "text_linear", "params": {"encoder": True}},
    "of_distances": {
        "algorithm": "hierarchical",
        "dataset": {"id": "distances"},
        "target": None,
        "params": {"metric": "precomputed", "k": 2},
    },
    "per_exposure": {
        "algorithm": "generalized_linear",
        "dataset": {"id": "regression"},
        "exposure": "size",
    },
    "with_errors": {
        "algorithm": "linear_regression",
        "dataset": {"id": "uneven"},
        "params": {"l2": 0},
    },
    "log_trend": {
        "algorithm": "transformed_target",
        "dataset": {"id": "regression"},
        "params": {"learner": {"algorithm": "regression_tree"}, "scale": "log", "trend": "day"},
    },
}
EXPORTED = ("encoded", "calibrated", "log_trend", "knn", "with_encoder", "per_exposure")


NEVER_EXPIRING = (
    "UPDATE log_settings SET keep_days = 100000",
    "UPDATE counts SET hour = hour + 24 * 100000",
)


def in_service(server):
    """What was counted and logged of the first version of "watched"."""
    period = {"since": "2000-01-01", "until": "3000-01-01"}
    report = ok(server.api.get("/models/watched@1/monitoring", params=period))
    log = ok(server.api.post("/datasets", json={"log": "watched", "name": "logged"}), 201)
    return {
        "report": {key: report[key] for key in ("row_count", "columns", "predictions", "live")},
        "log": server.rows(log),
        "aliases": ok(server.api.get("/models/watched/aliases"))["items"],
    }


def observed(server):
    """What a user can get out of the stored data."""
    rows = server.rows(dataset := ok(server.api.get("/datasets/classification")), 3)
    models = ok(server.api.get("/models?limit=200"))["items"]
    is_watched = any(model["name"] == "watched" for model in models)

    def rows_for(model):
        has_features = rows[0].keys() >= {feature["name"] for feature in model["features"]}
        return rows if has_features else server.rows({"id": model["dataset"]}, 3)

    return {
        "in_service": in_service(server) if is_watched else None,
        "rows": server.rows(dataset),
        "original": server.api.get("/datasets/classification/download?format=original").text,
        "aliases": ok(server.api.get("/models/c45/aliases"))["items"],
        "keys": ok(server.api.get("/keys"))["items"],
        "jobs": [job["id"] for job in ok(server.api.get("/jobs"))["items"]],
        "answers": {model["name"]: server.predict(model, rows_for(model)) for model in models},
        "metrics": {model["name"]: model["evaluation"]["metrics"] for model in models},
    }


def put_in_service(server):
    first, _ = (server.train({"id": "weeks"}, "naive_bayes", "y", name="watched") for _ in range(2))
    trial = {"version": 1, "canary": {"version": 2, "share": 0.1}}
    ok(server.api.put("/models/watched/aliases/trial", json=trial))
    ok(server.api.put("/models/watched/log", json={"enabled": True}))
    rows = server.rows({"id": "weeks"})
    ids = server.predict(first, rows)["ids"]
    outcomes = [{"id": id, "actual": row["y"]} for id, row in zip(ids[:30], rows, strict=False)]
    ok(server.api.post("/models/watched/outcomes", json={"outcomes": outcomes}))
    ok(server.api.put("/models/watched/log", json={"enabled": False}))
    until(lambda: ok(server.api.get("/models/watched@1/monitoring"))["row_count"])


def fill(server):
    for task in ("classification", "regression"):
        frame = pd.DataFrame(cases.mixed_values(task)).assign(same="always")
        frame["day"] = pd.date_range("2024-01-01", periods=len(frame), freq="3D")
        server.upload(frame.to_csv(index=False), name=task, types='{"note": "text"}')
    days = pd.date_range("2024-01-01", periods=56)
    weeks = pd.DataFrame({"day": days, "y": np.where(days.day_of_week > 4, "rest", "work")})
    server.upload(weeks.to_csv(index=False), name="weeks")
    errors = np.random.default_rng(0).normal(size=400) * np.tile([1, 10], 200)
    uneven = pd.DataFrame({"shape": ["round", "square"] * 200, "age": np.arange(400) % 50})
    server.upload(uneven.assign(y=5 * uneven.age + errors).to_csv(index=False), name="uneven")
    series = server.upload(as_csv(sales()).replace("sold", "y"), name="series")
    day = np.arange(420)
    visits = 50 + 9 * np.sin(day * 2 * np.pi / 7) + errors[day % 400] / 10
    daily = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=len(day)), "y": visits})
    pay_days = 6 * (daily.day.dt.day == 15)  # Which only the calendar's trees can learn.
    server.upload(daily.assign(y=visits + pay_days).to_csv(index=False), name="pay_days")
    server.upload(daily.to_csv(index=False), name="daily")
    server.upload(daily.assign(y=visits + day).to_csv(index=False), name="rising")
    server.upload("point,A,B,C\nA,0,2,6\nB,2,0,5\nC,6,5,0\n", name="distances")
    for name, learner in catalog.LEARNERS.items():
        if (task := learner.tasks[0]) == "forecast":
            server.train(series, name, "y", name=name)
            continue
        dataset = {"id": task if task == "regression" else "classification"}
        target = None if task == "anomaly" else "y"
        server.train(dataset, target=target, name=name, **cases.spec_for(name, task))
    for name, request in OTHERS.items():
        server.train(name=name, **{"dataset": {"id": "classification"}, "target": "y"} | request)
    put_in_service(server)
    server.promote({"name": "c45", "version": 1})
    server.train({"id": "classification"}, "id3", "y", name="c45")
    server.api = server.client(
        ok(server.api.post("/keys", json={"name": "ops", "role": "admin"}), 201)["key"]
    )
    shop = {"name": "shop", "role": "predict", "models": ["watched"]}
    ok(server.api.post("/keys", json=shop), 201)


if __name__ == "__main__":
    (folder := Path(__file__).parent / sys.argv[1]).mkdir()
    with TemporaryDirectory() as scratch:
        write_encoder(encoder := Path(scratch, "encoder"))
        with Server(scratch, text_encoder=encoder) as service:
            fill(service)
            (folder / "observed.json").write_text(json.dumps(observed(service)))
            for name in EXPORTED:
                reply = service.api.get(f"/models/{name}/export?format=plainfit")
                (folder / f"{name}.plainfit").write_bytes(reply.raise_for_status().content)
        with closing(sqlite3.connect(service.data / "records.db", isolation_level=None)) as records:
            records.execute("UPDATE keys SET digest = ? WHERE seq = 1", [digest(KEY)])
            for statement in NEVER_EXPIRING:
                records.execute(statement)
            records.execute("VACUUM")
        leftovers = shutil.ignore_patterns("scratch", "queue.*")
        shutil.copytree(service.data, folder / "data", ignore=leftovers)
