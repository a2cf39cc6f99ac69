import json
import subprocess
import sys

import jsonschema
import pytest
from openapi_spec_validator import OpenAPIV31SpecValidator

from tests.support.servers import CHURN, TENNIS, Server, ok

WITH_A_GENERATED_CLIENT = """
import json, sys
from generated import Client
from generated.api.default import predict
from generated.models import PredictionRequest, Row

url, rows = json.load(sys.stdin)
body = PredictionRequest([Row.from_dict(row) for row in rows])
print(json.dumps([each.value for each in predict.sync(client=Client(url), body=body).predictions]))
"""


def test_the_service_s_document_is_valid(server):
    assert not list(
        OpenAPIV31SpecValidator(ok(server.api.get(f"{server.url}/openapi.json"))).iter_errors()
    )


def test_a_model_s_document_describes_its_rows_and_answers(server, churn_model):
    document = ok(server.api.get(f"{server.path(churn_model)}/openapi.json"))
    assert not list(OpenAPIV31SpecValidator(document).iter_errors())
    [example] = document["components"]["schemas"]["Row"]["examples"]

    def fits(value, name):
        schema = document | {"$ref": f"#/components/schemas/{name}"}
        return jsonschema.Draft202012Validator(schema).is_valid(value)

    assert fits(example, "Row") and not fits(example | {"plan": "gold"}, "Row")
    assert fits(server.predict(churn_model, [example], explain=True), "PredictionReply")


def test_a_generated_client_predicts(server, mixed_model, mixed_rows, expected, tmp_path):
    (tmp_path / "api.json").write_text(
        server.api.get(f"{server.path(mixed_model)}/openapi.json").text
    )
    (tmp_path / "config.yaml").write_text("post_hooks: []")
    generate = "generate --path api.json --meta none --output-path generated --config config.yaml"
    command = [
        sys.executable,
        "-m",
        "openapi_python_client",
        *generate.split(),
        "--fail-on-warning",
    ]
    subprocess.run(command, cwd=tmp_path, check=True)
    command = [sys.executable, "-c", WITH_A_GENERATED_CLIENT]
    job = json.dumps([server.url, mixed_rows])
    assert (
        json.loads(subprocess.check_output(command, input=job, text=True, cwd=tmp_path))
        == expected[0]
    )


@pytest.mark.parametrize(
    "examples",
    [pytest.param(15, marks=pytest.mark.slow), pytest.param(200, marks=pytest.mark.exhaustive)],
)
@pytest.mark.parametrize("names", ["real", "random"])
def test_schemathesis_finds_no_error_and_no_undocumented_reply(tmp_path, examples, names):
    with Server(tmp_path, workers=2, admin_key="secret", job_seconds=5) as server:
        version = server.train(server.upload(TENNIS), "naive_bayes", "play", name="tennis")
        server.upload(CHURN)
        server.promote(version)
        [job] = ok(server.api.get("/jobs"))["items"]
        real = dict.fromkeys(("model", "name", "dataset"), "tennis")
        real |= {"job": job["id"], "alias": "staging", "version": "1", "plot": "roc"}
        lines = [f'"path.{key}" = "{value}"' for key, value in real.items() if names == "real"]
        (tmp_path / "schemathesis.toml").write_text("\n".join(["[parameters]", *lines]))
        checks = "not_a_server_error,status_code_conformance,content_type_conformance"
        options = f"--checks {checks},response_schema_conformance --seed 1 -n {examples}"
        options += " --phases coverage,fuzzing --suppress-health-check all --request-timeout 100"
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
        command += ["-H", "Authorization: Bearer secret", *options.split()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(done.stdout[-9000:], done.stderr)
    assert done.returncode == 0 and "Tested:" in done.stdout
    assert '"event":"bug"' not in server.log.read_text()
