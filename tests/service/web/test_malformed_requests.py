"""Requests and files that cannot be used get a 4xx that names the cause."""

import gzip
import io
import zipfile

import pytest

from plainfit.errors import Problem
from plainfit.settings import Settings
from tests.service.tabular.reading import read
from tests.support.servers import SUNNY, refused

JSON, TABLE = {"Content-Type": "application/json"}, "a,b\n1,x\n2,y\n"


def zipped(*names):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, TABLE)
    return content.getvalue()


def gzipped(content, times):
    return gzipped(gzip.compress(content), times - 1) if times else content


FILES = {
    "archive within archives": (gzipped(TABLE.encode(), 6), {}),
    '"a.csv", "b.csv"': (zipped("a.csv", "b.csv"), {}),
    'not text in "ascii"': ("a,b\né,1\n", {"encoding": "ascii"}),
    "not text": (TABLE * 2000 + "\0", {"encoding": "utf-8"}),
    "is empty": (" \n\n", {}),
    "not xlsx": (TABLE, {"format": "xlsx"}),
    "2 different names": ('[{"a": 1, "b": 2}]', {"names": ["x", "x"]}),
    "Record 2 is not an object": ('[{"a": 1}, 2]', {}),
    "MAX_JSON_DEPTH": ('{"a":' * 200 + "1" + "}" * 200, {}),
    "no @data": ("@relation r\n@attribute a numeric\n", {}),
}


@pytest.mark.parametrize("words", FILES)
def test_a_file(words):
    with pytest.raises(Problem) as raised:
        read(FILES[words][0], **FILES[words][1])
    assert 400 <= raised.value.status < 500 and words in raised.value.detail


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("delimiter", "ab", "one character"),
        ("types", "{a", "Must be JSON"),
        ("replace", '{"a": {"1": []}}', "text, a number or a boolean"),
        ("encoding", "utf-9", "an encoding such as"),
        ("date_format", "soon", "a pattern such as"),
        ("source", "tennis", 'either a "file" or a "source"'),
    ],
)
def test_an_option_of_an_upload(server, option, value, words):
    response = server.send(TABLE, **{option: value})
    assert response.status_code == 422 and words in response.json()["detail"]


def test_a_body(server, tennis_model):
    post, predict = server.api.post, f"{server.path(tennis_model)}/predict"
    packed = JSON | {"Content-Encoding": "gzip"}
    refused(post("/models", content=b"{}", headers=packed), 415, "unsupported_format", "Encoding")
    xml = {"Content-Type": "text/xml"}
    refused(post("/models", content=b"<a/>", headers=xml), 415, "unsupported_format", "text/xml")
    refused(post("/models", json=[]), 422, "invalid_request", "a JSON object")
    refused(post("/datasets", files={"table": b"a"}), 422, "invalid_request", 'field "file"')
    cut = {"Content-Type": "multipart/form-data; boundary=x"}
    refused(post("/datasets", content=b"--x\r\na", headers=cut), 400, "malformed", "cut short")
    nameless = b"--x\r\nContent-Disposition: form-data\r\n\r\na\r\n--x--\r\n"
    for path in ("/datasets", "/predictions", predict):
        refused(post(path, content=nameless, headers=cut), 400, "malformed", "no name")
    refused(post(predict, files={"prefix": (None, "a")}), 422, "invalid_request", 'field "file"')
    parquet = {"file": b"PAR1 and so on"}
    refused(post(predict, files=parquet), 422, "damaged_file", "Parquet")
    many = server.ask(tennis_model, [SUNNY] * 1001, explain=True)
    refused(many, 422, "too_large", "1,000 explanations")


@pytest.mark.parametrize(
    ("algorithm", "target", "request_", "words"),
    [
        ("knn", "monthly_fee", {"class_weight": "balanced"}, "is for classification"),
        ("knn", "region", {"positive": "north"}, "a target of two classes"),
        ("knn", "churned", {"positive": "yess"}, 'Did you mean "yes"'),
    ],
)
def test_a_request_to_train(server, churn, algorithm, target, request_, words):
    refused(server.submit(churn, algorithm, target, **request_), 422, "invalid_parameter", words)


def test_a_target_of_one_class(server):
    response = server.submit(server.upload("a,y\n1,x\n5,x\n3,x\n"), "c45", "y")
    refused(response, 422, "unsuitable_target", "only one class")


def test_a_threshold_on_three_classes(server, tennis):
    version = server.train(tennis, "naive_bayes", "outlook")
    response = server.ask(version, server.rows(tennis, 1), threshold=0.3)
    refused(response, 422, "invalid_parameter", "needs two classes")


def column(name, shape=(1,), data=("sunny",)):
    return {"name": name, "shape": shape, "datatype": "BYTES", "data": data}


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"inputs": [column("outlook")] * 2}, "the same name"),
        ({"inputs": [column("outlook", (1, 2), "ab"), column("wind")]}, "not BYTES"),
        ({"inputs": [column("outlook", (1, 2), [*"ab"]), column("wind")]}, "[rows, 1]"),
        ({"inputs": [column("outlook", (2,), [*"ab"]), column("wind")]}, "as many rows"),
        ({"inputs": [*map(column, SUNNY)], "outputs": [{"name": "odds"}]}, 'no output "odds"'),
    ],
)
def test_an_open_inference_request(server, tennis_model, body, words):
    response = server.api.post(f"{server.url}/v2/models/{tennis_model['name']}/infer", json=body)
    assert response.is_client_error and words in response.json()["error"]


def test_an_mlflow_request(server, tennis_model):
    url = f"{server.url}/mlflow/{tennis_model['name']}/invocations"
    assert '"columns"' in server.api.post(url, json={"dataframe_split": []}).json()["message"]
    assert server.api.post(url, content="a", headers={"Content-Type": "a/b"}).status_code == 415


@pytest.mark.parametrize(("name", "words"), [("PORT", "a number"), ("DISABLE_AUTH", "true or")])
def test_a_setting(monkeypatch, name, words):
    monkeypatch.setenv(f"PLAINFIT_{name}", "maybe")
    with pytest.raises(SystemExit, match=f"PLAINFIT_{name} must be {words}"):
        Settings.from_environment()
