import os
import subprocess
from contextlib import suppress

import httpx
import pandas as pd
import psutil
import pytest

from tests.support.servers import CHURN, ok, until
from tests.support.stores import free_ports
from tests.support.tables import peer_python

SAVE_THE_SAME_MODEL = """
import sys
import mlflow, pandas as pd
from sklearn import compose, impute, linear_model, pipeline, preprocessing

numbers, categories = ["monthly_fee", "hours_used", "support_tickets"], ["plan", "contract"]
frame = pd.read_csv(sys.argv[1])
scaled = pipeline.make_pipeline(preprocessing.StandardScaler(), impute.SimpleImputer())
coded = preprocessing.OneHotEncoder(handle_unknown="ignore")
model = pipeline.make_pipeline(
    compose.make_column_transformer((scaled, numbers), (coded, categories)),
    linear_model.LogisticRegression(C=1 / 0.3, tol=1e-10),
).fit(frame[categories + numbers], frame.churned)
columns = [mlflow.types.ColSpec("string", name) for name in categories]
columns += [mlflow.types.ColSpec("double", name) for name in numbers[:2]]
columns += [mlflow.types.ColSpec("long", numbers[2])]
signature = mlflow.models.ModelSignature(mlflow.types.Schema(columns))
mlflow.sklearn.save_model(
    model, "model", signature=signature, pip_requirements=[], serialization_format="cloudpickle"
)
"""
WRONG = [{"json": {}}, {"json": {"instances": [], "inputs": []}}, {"json": {"inputs": [{"a": 1}]}}]


def forms(rows):
    split = {"columns": list(rows[0]), "data": [list(row.values()) for row in rows]}
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    bodies = [{"dataframe_split": split}, {"dataframe_records": rows}, {"instances": rows}]
    csv = {
        "content": pd.DataFrame(rows).to_csv(index=False),
        "headers": {"Content-Type": "text/csv"},
    }
    return [*({"json": body} for body in (*bodies, {"inputs": columns})), csv]


def test_every_form_gets_the_same_answers(server, mixed_model, mixed_rows, expected):
    url = f"{server.url}/mlflow/{mixed_model['name']}"
    for form in (*forms(mixed_rows), {"json": {"inputs": [list(r.values()) for r in mixed_rows]}}):
        assert ok(server.api.post(f"{url}/invocations", **form)) == {"predictions": expected[0]}
    for form in WRONG:
        assert ok(server.api.post(f"{url}/invocations", **form), 400)["error_code"] == "BAD_REQUEST"
    assert all(server.api.get(f"{url}/{end}").is_success for end in ("ping", "health", "version"))


@pytest.fixture
def real_mlflow(tmp_path):
    python, [port] = peer_python("mlflow"), free_ports(1)
    variables = {
        "PATH": f"{python.parent}:{os.environ['PATH']}",
        "MLFLOW_DISABLE_TELEMETRY": "true",
    }
    where = {"cwd": tmp_path, "env": os.environ | variables}
    subprocess.run([python, "-c", SAVE_THE_SAME_MODEL, CHURN], check=True, **where)
    serve = f"mlflow models serve -m model --env-manager local -h 127.0.0.1 -p {port}"
    process, url = psutil.Popen(serve.split(), **where), f"http://127.0.0.1:{port}"

    def ready():
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/ping").is_success

    try:
        until(ready)
        yield url
    finally:
        for each in (*process.children(recursive=True), process):
            each.kill()
        process.wait()


@pytest.mark.slow
def test_a_caller_of_mlflow_changes_only_its_url(server, mixed_model, mixed_rows, real_mlflow):
    urls = real_mlflow, f"{server.url}/mlflow/{mixed_model['name']}"
    for form in forms(mixed_rows[1:]):
        theirs, ours = (ok(httpx.post(f"{url}/invocations", **form)) for url in urls)
        assert ours == theirs
    for form in WRONG:
        theirs, ours = (ok(httpx.post(f"{url}/invocations", **form), 400) for url in urls)
        assert ours.keys() == {"error_code", "message"} <= theirs.keys()
    theirs, ours = (httpx.get(f"{url}/ping") for url in urls)
    assert (ours.status_code, ours.text) == (theirs.status_code, theirs.text)
