"""A small body of very many items is refused by its counts, before the items are looked at."""

import gzip
import json

import pytest

from tests.support.servers import SUNNY, TENNIS, Server, ok, refused

JSON, MANY = {"Content-Type": "application/json"}, 3_000_000


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("served")) as server:
        server.train(server.upload(TENNIS), "naive_bayes", "play", name="tennis")
        ok(server.api.post("/models/tennis/predict", json={"rows": [SUNNY]}))
        yield server


def many(key, item, count=MANY):
    return f'{{"{key}":[{",".join([item] * count)}]}}'.encode()


@pytest.mark.parametrize(
    ("path", "key", "item", "count"),
    [
        ("/api/v1/models/tennis/predict", "rows", "{}", MANY),
        ("/api/v1/models/tennis/predict?absent=missing", "rows", "[]", MANY),
        ("/api/v1/models/tennis/outcomes", "outcomes", "{}", MANY),
        ("/api/v1/models", "features", "1", 50_000),
        ("/api/v1/comparisons", "models", "1", 50_000),
        ("/mlflow/tennis/invocations", "dataframe_records", "{}", MANY),
        ("/mlflow/tennis/invocations", "instances", "1", 200_000),
        ("/v2/models/tennis/infer", "inputs", "{}", 50_000),
        ("/v2/models/tennis/infer", "outputs", "{}", 50_000),
    ],
)
def test_too_many_items_are_a_413(served, path, key, item, count):
    reply = served.api.post(served.url + path, content=many(key, item, count), headers=JSON)
    assert reply.status_code == 413 and "PLAINFIT_MAX_" in reply.text, reply.text


def test_a_compressed_body_is_counted_once_it_is_unpacked(served):
    content, headers = gzip.compress(many("inputs", "{}")), JSON | {"Content-Encoding": "gzip"}
    reply = served.api.post(
        f"{served.url}/v2/models/tennis/infer", content=content, headers=headers
    )
    assert reply.status_code == 413


def test_too_many_keys_are_a_413(served):
    body = dict.fromkeys(map(str, range(50_000)), 0)
    refused(served.api.post("/models/tennis/predict", json=body), 413, "too_large")


@pytest.mark.parametrize(("shape", "status"), [([MANY, 4], 413), ([1, 4], 400)])
@pytest.mark.parametrize("kind", ["INT8", "BYTES"])
def test_a_binary_tensor_is_judged_by_its_shape(served, kind, shape, status):
    tensor = {"name": "x", "shape": shape, "datatype": kind}
    head = json.dumps({"inputs": [tensor | {"parameters": {"binary_data_size": 4 * MANY}}]})
    reply = served.api.post(
        f"{served.url}/v2/models/tennis/infer",
        content=head.encode() + bytes(4 * MANY),
        headers={"Inference-Header-Content-Length": str(len(head))},
    )
    assert reply.status_code == status


def test_braces_within_a_text_are_not_counted(served):
    rows = [SUNNY | {"note": '"{}' * 100_000}] * 2
    assert (
        len(ok(served.api.post("/models/tennis/predict", json={"rows": rows}))["predictions"]) == 2
    )
