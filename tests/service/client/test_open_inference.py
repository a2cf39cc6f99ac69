import gzip
import json
import subprocess

import numpy as np
import pytest
from tritonclient import http as triton

from plainfit.settings import Settings
from tests.support.servers import ok
from tests.support.tables import peer_python

WITH_MLSERVER = """
import json, sys, urllib.request
import pandas as pd
from mlserver.codecs import NumpyRequestCodec, PandasCodec, NumpyCodec, StringCodec
from mlserver.types import InferenceResponse, RequestOutput

url, rows, form = json.load(sys.stdin)
frame = pd.DataFrame(rows).fillna({"plan": ""})  # Its codec cannot encode None among strings.
request = (
    PandasCodec.encode_request(frame, use_bytes=False)
    if form == "pandas"
    else NumpyRequestCodec.encode_request(frame.to_numpy(float))
)
request.outputs = [RequestOutput(name="predict"), RequestOutput(name="predict_proba")]
body = request.model_dump_json().encode()
sent = urllib.request.Request(url, body, {"Content-Type": "application/json"})
response = InferenceResponse.model_validate_json(urllib.request.urlopen(sent).read())
labels, chances = response.outputs
print(json.dumps([StringCodec.decode_output(labels), NumpyCodec.decode_output(chances).tolist()]))
"""


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(server.url.removeprefix("http://")) as opened:
        yield opened


@pytest.fixture(scope="module")
def numeric(server, churn):
    """A model of numbers alone, some rows, and its answers."""
    version = server.train(churn, "naive_bayes", "churned", features=["monthly_fee", "hours_used"])
    rows = [{"monthly_fee": 19.1, "hours_used": 2.3}, {"monthly_fee": 70.5, "hours_used": None}]
    answers = server.predict(version, rows)
    chances = [list(each.values()) for each in answers["probabilities"]]
    return version, rows, [answers["predictions"], chances]


def tensor(name, array, kind, binary=True):
    return triton.InferInput(name, list(array.shape), kind).set_data_from_numpy(array, binary)


def test_metadata_and_health(server, client, mixed_model):
    name = mixed_model["name"]
    server.promote(mixed_model, "staging")
    assert client.is_server_live() and client.is_server_ready()
    assert "binary_tensor_data" in client.get_server_metadata()["extensions"]
    assert [client.is_model_ready(name, v) for v in ("", "1", "staging", "2")] == [1, 1, 1, 0]
    metadata = client.get_model_metadata(name)
    assert [each["datatype"] for each in metadata["inputs"]] == ["BYTES"] * 2 + ["FP64"] * 3
    assert [each["shape"] for each in metadata["outputs"]] == [[-1, 1], [-1, 2]]


@pytest.mark.parametrize("binary", [True, False])
def test_triton_s_client_gets_the_same_answers(client, mixed_model, mixed_rows, expected, binary):
    inputs = []
    for feature in mixed_model["features"]:
        cells = [[row[feature["name"]]] for row in mixed_rows]
        if feature["type"] == "numeric":
            inputs.append(tensor(feature["name"], np.array(cells, float), "FP64", binary))
        else:
            words = np.array([[cell or ""] for [cell] in cells], object)
            inputs.append(tensor(feature["name"], words, "BYTES", binary))
    outputs = [triton.InferRequestedOutput(name, binary) for name in ("predict", "predict_proba")]
    result = client.infer(mixed_model["name"], inputs, "1", outputs, request_id="7")
    labels = result.as_numpy("predict").ravel().tolist()
    assert [label.decode() if binary else label for label in labels] == expected[0]
    assert result.as_numpy("predict_proba").tolist() == expected[1]
    assert result.get_response()["id"] == "7"
    assert client.infer(mixed_model["name"], inputs).as_numpy("predict_proba") is None


def test_one_tensor_holds_the_features_in_order(client, numeric):
    version, rows, (_, chances) = numeric
    matrix = np.array([list(row.values()) for row in rows], np.float32)
    wanted = [triton.InferRequestedOutput("predict_proba")]
    result = client.infer(version["name"], [tensor("input-0", matrix, "FP32")], outputs=wanted)
    assert result.as_numpy("predict_proba").tolist() == chances


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"shape": [3, 2]}, "not the shape"),
        ({"datatype": "FP128"}, "unknown datatype"),
        ({"shape": [4, 1]}, "list of 2 values"),
        ({"parameters": {"binary_data_size": 8}}, "not the shape"),
        ({"data": ["a", 1, 2, 3]}, "not a number"),
    ],
)
def test_errors_have_the_protocol_s_shape(server, numeric, change, words):
    given = {"name": "x", "datatype": "FP64", "shape": [2, 2], "data": [1, 2, 3, 4]} | change
    url = f"{server.url}/v2/models/{numeric[0]['name']}/infer"
    [(key, detail)] = ok(server.api.post(url, json={"inputs": [given]}), 400).items()
    assert key == "error" and words in detail


@pytest.mark.slow
def test_mlserver_s_codecs_get_the_same_answers(server, mixed_model, mixed_rows, expected, numeric):
    cases = {"pandas": (mixed_model, mixed_rows, list(expected)), "numpy": numeric}
    for form, (version, rows, answers) in cases.items():
        job = json.dumps([f"{server.url}/v2/models/{version['name']}/infer", rows, form])
        command = [peer_python("mlserver"), "-c", WITH_MLSERVER]
        assert json.loads(subprocess.check_output(command, input=job, text=True)) == answers


@pytest.mark.parametrize("packing", ["gzip", "deflate"])
def test_a_compressed_request_is_answered(client, numeric, packing):
    version, rows, (predictions, _) = numeric
    matrix = tensor("rows", np.array([list(row.values()) for row in rows], dtype=float), "FP64")
    answer = client.infer(version["name"], [matrix], request_compression_algorithm=packing)
    assert [each.decode() for each in answer.as_numpy("predict").ravel()] == predictions


def test_a_compressed_request_must_be_whole_and_within_the_limit(server, numeric):
    def status(content, packing="gzip"):
        path = f"{server.url}/v2/models/{numeric[0]['name']}/infer"
        return server.api.post(
            path, content=content, headers={"Content-Encoding": packing}
        ).status_code

    rows = {"name": "rows", "shape": [1, 2], "datatype": "FP64", "data": [1, 2]}
    body, limit = json.dumps({"inputs": [rows]}).encode(), Settings().max_prediction_bytes
    assert status(gzip.compress(body.ljust(limit), 1)) == 200
    assert status(gzip.compress(body.ljust(limit + 1), 1)) == 413
    assert [status(gzip.compress(body)[:-4]), status(body), status(body, "br")] == [400, 400, 415]
