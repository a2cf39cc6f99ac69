"""Costly predictions, large answers and a hanging store leave threads for everyone else."""

import io
import json
import signal
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from tritonclient import http as triton

from tests.support.servers import SUNNY, TENNIS, Server, ok, refused, until

pytestmark = pytest.mark.slow
QUICKLY = {"evaluate": {"method": "none"}}
CLASSES = [f"c{n:03}" for n in range(250)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """One web worker, whose sixteen threads are all that there are."""
    with Server(tmp_path_factory.mktemp("greedy"), threads=16) as running:
        yield running
    assert '"event":"bug"' not in running.log.read_text()


@pytest.fixture(scope="module")
def cheap(server):
    return server.train(server.upload(TENNIS), "naive_bayes", "play")


@pytest.fixture(scope="module")
def many_classes(server):
    """The class of x is its nearest whole number."""
    lines = [f"{n + step},{name}\n" for n, name in enumerate(CLASSES) for step in (-0.4, 0, 0.4)]
    return server.train(server.upload("x,y\n" + "".join(lines)), "naive_bayes", "y", **QUICKLY)


def at_once(count, call):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda _: call(), range(count)))


def test_a_burst_of_costly_predictions_is_thinned_and_one_of_cheap_ones_is_not(server, cheap):
    frame = (
        pd.DataFrame(np.random.default_rng(0).normal(size=(30_000, 20))).add_prefix("x").round(2)
    )
    dataset = server.upload(frame.assign(y=frame.x0 > 0).to_csv(index=False))
    knn, rows = server.train(dataset, "knn", "y", **QUICKLY), frame.head(4000).to_dict("records")
    content, path = json.dumps({"rows": rows}), f"{server.path(knn)}/predict"
    responses = at_once(20, lambda: server.api.post(path, content=content))
    assert {response.status_code for response in responses} == {200, 429}
    assert {r.status_code for r in at_once(32, lambda: server.ask(cheap, [SUNNY] * 1000))} == {200}


@pytest.mark.parametrize("query", ["", "?absent=error"])
def test_large_answers_left_unread_hold_only_their_share(server, cheap, many_classes, query):
    path, body = f"{server.path(many_classes)}/predict{query}", {"rows": [{"x": 1}] * 10_000}

    def begin():
        return server.api.send(server.api.build_request("POST", path, json=body), stream=True)

    responses = at_once(20, begin)
    try:
        assert [response.status_code for response in responses].count(200) == 2
        for response in responses:
            if response.status_code != 200:
                response.read()
                refused(response, 429, "busy")
                assert response.headers["Retry-After"]
        assert server.predict(cheap, [SUNNY])["predictions"] == ["no"]
        ok(server.api.get(f"{server.url}/health/live"))
    finally:
        for response in responses:
            response.close()
    until(lambda: server.api.post(path, json=body).status_code == 200)


def test_an_answer_in_pieces_is_the_same_answer(server, many_classes):
    """5,000 × 250 probabilities are more than a worker holds at once."""
    path, numbers = f"{server.path(many_classes)}/predict", [n % 250 for n in range(5000)]
    small = server.predict(many_classes, [{"x": n} for n in range(250)])
    assert small["predictions"] == CLASSES
    labels = CLASSES * 20
    chances = np.tile([list(row.values()) for row in small["probabilities"]], (20, 1))
    rows, skipped = [{"x": n} for n in numbers], [0, 399, 4000, 4999]
    for row in skipped:
        rows[row] = {"x": "broken"}
    kept = np.setdiff1d(range(5000), skipped)

    response = server.ask(many_classes, rows, {"invalid": "skip"})
    answer = ok(response)
    assert response.headers["Transfer-Encoding"] == "chunked"
    assert answer["predictions"] == [None if n in skipped else c for n, c in enumerate(labels)]
    assert [n for n, row in enumerate(answer["probabilities"]) if row is None] == skipped
    found = [list(row.values()) for row in answer["probabilities"] if row]
    np.testing.assert_allclose(found, chances[kept])

    response = server.api.post(
        path, json={"rows": rows}, params={"invalid": "skip"}, headers={"Accept": "text/csv"}
    )
    table = pd.read_csv(io.BytesIO(response.content)).iloc[kept]
    assert table.prediction.tolist() == [labels[row] for row in kept]
    np.testing.assert_allclose(table.iloc[:, 2:], chances[kept], atol=1e-12)

    tensor = triton.InferInput("x", [5000], "FP64").set_data_from_numpy(np.array(numbers, float))
    with triton.InferenceServerClient(server.url.removeprefix("http://")) as client:
        for binary in ((True, True), (False, False), (True, False)):
            names = zip(("predict", "predict_proba"), binary, strict=True)
            outputs = [triton.InferRequestedOutput(name, as_binary) for name, as_binary in names]
            result = client.infer(many_classes["name"], [tensor], outputs=outputs)
            assert result.as_numpy("predict").ravel().astype(str).tolist() == labels
            np.testing.assert_allclose(result.as_numpy("predict_proba"), chances)


def test_a_hanging_object_store_does_not_stop_loaded_models(tmp_path, external):
    with Server(tmp_path, threads=16, **external.fresh()) as server, ThreadPoolExecutor(16) as pool:
        tennis = server.upload(TENNIS)
        loaded, unloaded = (server.train(tennis, "naive_bayes", "play", **QUICKLY) for _ in "ab")
        expected = server.predict(loaded, [SUNNY])["probabilities"]
        external.running["s3"].send_signal(signal.SIGSTOP)
        try:
            calls = [pool.submit(server.ask, unloaded, [SUNNY]) for _ in range(16)]
            for call in islice(as_completed(calls), 13):
                refused(call.result(), 503, "unavailable", "slow")
            assert server.predict(loaded, [SUNNY])["probabilities"] == expected
            ok(server.api.get(f"{server.url}/health/live"))
            assert not all(call.done() for call in calls)
        finally:
            external.running["s3"].send_signal(signal.SIGCONT)
        assert server.predict(unloaded, [SUNNY])["probabilities"] == expected
