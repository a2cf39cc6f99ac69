import io
import subprocess
import sys
from datetime import date

import httpx
import pandas as pd
import polars as pl
import pytest

from plainfit import Client, PlainfitError
from tests.support.servers import SUNNY, TENNIS, fresh_name

RECORDS = [
    {"day": date(2024, 1, n), "size": n / 2 if n != 3 else None, "code": f"00{n % 2}", "y": n > 4}
    for n in range(1, 9)
]


@pytest.fixture
def client(server):
    with Client(server.url) as opened:
        yield opened


def test_importing_it_loads_neither_flask_nor_the_algorithms():
    program = "from plainfit import Client; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "httpx" in loaded and not {"flask", "plainfit_models", "numpy"} & set(loaded)


@pytest.mark.parametrize("shape", [list, pd.DataFrame, pl.DataFrame])
def test_records_and_frames_are_uploaded_and_predicted(server, client, shape):
    dataset = client.upload(shape(RECORDS), name := fresh_name())
    assert server.rows(dataset) == [row | {"day": row["day"].isoformat()} for row in RECORDS]
    version = client.train(name, dataset, "y", "id3")
    assert client.predict(version, shape(RECORDS))["predictions"] == [row["y"] for row in RECORDS]


def test_an_infinite_number_is_refused_by_its_column(client):
    dataset = client.upload([{"size": n, "y": 2 * n} for n in range(30)], name := fresh_name())
    version = client.train(name, dataset, "y", "linear_regression")
    with pytest.raises(PlainfitError, match='In "size", "inf"'):
        client.predict(version, pd.DataFrame({"size": [float("inf")]}))


def test_a_model_s_whole_life(client):
    dataset = client.upload(TENNIS, name := fresh_name(), missing=[], types={"wind": "categorical"})
    client.promote(name, client.train(name, name, "play", "naive_bayes")["version"])
    assert client.retrain(name, params={"m": 0})["version"] == 2
    chances = [client.predict(m, SUNNY)["probabilities"][0]["no"] for m in (name, f"{name}@2")]
    assert chances == pytest.approx([0.720067, 0.795417], abs=1e-6)
    assert [(a["alias"], a["version"]) for a in client.aliases(name)] == [("production", 1)]
    assert client.evaluate(dataset, name)["confusion"]["counts"] == [[4, 1], [0, 9]]
    assert client.evaluate(dataset, target="play", algorithm="id3")["method"] == "cross_validation"
    scored = client.download(client.predict_dataset(name, dataset)).decode()
    assert scored.splitlines()[1].startswith("sunny,hot,high,weak,no,no,")
    assert name in [model["name"] for model in client.models()]
    client.train(name, dataset, None, "kmeans", params={"k": 2})
    assert len(client.clusters(f"{name}@3")["assignments"]) == 14


def test_errors_carry_their_code_and_a_failed_job_its_id(client, tennis):
    with pytest.raises(PlainfitError, match='Did you mean "play"') as caught:
        client.train("m", tennis, "plai")
    assert (caught.value.code, caught.value.status) == ("unknown_column", 422)
    with pytest.raises(PlainfitError) as caught:
        client.train("m", tennis, "play", "candidate_elimination")
    assert client.job(caught.value.problem["job"])["error"]["code"] == "empty_version_space"


def scripted(monkeypatch, *replies):
    """A client that gets these replies, the requests that it sends, and its pauses."""
    client, requests, pauses = Client("http://localhost"), [], []

    def answer(request):
        requests.append((request, request.read()))
        if isinstance(reply := replies[len(requests) - 1], Exception):
            raise reply
        return reply

    client._http = httpx.Client(base_url=client.url, transport=httpx.MockTransport(answer))
    monkeypatch.setattr("plainfit.client.connection.time.sleep", pauses.append)
    return client, requests, pauses


def test_a_retry_waits_as_told_and_sends_the_same_key_and_file(monkeypatch):
    busy, made = httpx.Response(503, headers={"Retry-After": "7"}), httpx.Response(201, json={})
    client, requests, pauses = scripted(monkeypatch, busy, httpx.ReadError("cut"), made)
    assert client.upload(TENNIS) == {} and pauses[0] == 7
    assert len({request.headers["Idempotency-Key"] for request, _ in requests}) == 1
    assert [TENNIS.read_bytes() in body for _, body in requests] == [True] * 3


def test_a_refusal_is_not_retried(monkeypatch):
    client, requests, _ = scripted(monkeypatch, httpx.Response(500))
    with pytest.raises(PlainfitError, match="answered 500"):
        client.model("m")
    assert len(requests) == 1


def test_lists_follow_their_pages(monkeypatch):
    pages = {"items": [1, 2], "next": "9"}, {"items": [3], "next": None}
    client, requests, _ = scripted(monkeypatch, *(httpx.Response(200, json=page) for page in pages))
    assert list(client.jobs()) == [1, 2, 3] and requests[1][0].url.params["cursor"] == "9"


def test_a_file_is_predicted_at_once_or_scored_as_a_job(client, tennis_model, tmp_path):
    file = tmp_path / "days.csv"
    rows = "sunny,cool,high,strong\novercast,hot,normal,gale\nsunny,cool,high,strong\n"
    file.write_text(f"outlook,temperature,humidity,wind\n{rows}")
    assert client.predict_file(tennis_model, file)["predictions"] == ["no", "yes", "no"]
    found = client.predict_file(tennis_model, file.read_bytes(), csv_to=(out := io.BytesIO()))
    assert pd.read_csv(io.BytesIO(out.getvalue())).prediction.tolist() == ["no", "yes", "no"]
    assert '"gale"' in found["warnings"][0]["detail"]
    scored = client.score_file(tennis_model, file, skip_last_rows=1, keep_rows=True)
    assert scored["name"] == "days-scored"
    assert pd.read_csv(io.BytesIO(client.download(scored))).prediction.tolist() == ["no", "yes"]
    assert client.upload(file, skip_last_rows=2)["row_count"] == 1


def test_options_may_be_numbers_of_python_s_or_of_a_frame(client):
    rows, one = [{"size": size} for size in (1, -999, 3, 4)], pd.Series([1]).iloc[0]
    dataset = client.upload(rows, fresh_name(), missing=[-999], skip_last_rows=one)
    assert (dataset["row_count"], dataset["columns"][0]["missing"]) == (3, 1)


def test_a_listed_name_or_marker_may_hold_a_comma(client, tmp_path):
    (path := tmp_path / "prices.csv").write_text("a;b\n1,5;0\n-999,0;2\n2,5;3\n")
    dataset = client.upload(path, names=["Price, EUR", "count"], missing=["-999,0"])
    missing = {column["name"]: column["missing"] for column in dataset["columns"]}
    assert missing == {"Price, EUR": 1, "count": 0}
