"""A key that may only predict gets forecasts, and neither the past nor a series of a row or two."""

import pytest

from tests.support.forecasting import as_csv, month, sales
from tests.support.servers import Server, ok, refused

pytestmark = pytest.mark.slow
NORTH_TEA = {"shop": "north", "item": "tea"}
RARE = [
    {"shop": "hermitage", "item": "tea", "month": month(47), "sold": 321.5},
    {"shop": "lighthouse", "item": "tea", "month": month(3), "sold": 432.5},
    {"shop": "lighthouse", "item": "tea", "month": month(4), "sold": 432.5},
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("keyed"), admin_key="a" * 32) as server:
        yield server


@pytest.fixture(scope="module")
def till(server):
    key = ok(server.api.post("/keys", json={"name": "till", "role": "predict"}), 201)["key"]
    return server.client(key)


@pytest.fixture(scope="module")
def path(server):
    dataset = server.upload(as_csv(sales() + RARE))
    return server.path(server.train(dataset, "theta", "sold", forecast={"keys": [*NORTH_TEA]}))


def codes(reply):
    return {warning["code"] for warning in reply["warnings"]}


@pytest.mark.parametrize("shop", ["north", "nowhere"])
def test_a_past_period_is_refused_by_every_protocol(server, till, path, shop):
    name = path.removeprefix("/models/").partition("@")[0]

    def replies(client, index):
        row = {"shop": shop, "item": "tea", "month": month(index)}
        inputs = [{"name": k, "shape": [1], "datatype": "BYTES", "data": [row[k]]} for k in row]
        return [
            client.post(f"{path}/predict", json={"rows": [row]}),
            client.post(f"{path}/predict", content=as_csv([row])),
            client.post(f"{server.url}/v2/models/{name}/infer", json={"inputs": inputs}),
            client.post(
                f"{server.url}/mlflow/{name}/invocations", json={"dataframe_records": [row]}
            ),
        ]

    for reply in replies(till, 47):
        assert reply.status_code == 403 and month(47) in reply.text
    assert {reply.status_code for reply in replies(till, 48) + replies(server.api, 47)} == {200}


def test_history_changes_nothing_of_the_past_and_a_whole_file_is_served(server, till, path):
    def ask(client, history):
        return ok(client.post(f"{path}/forecast", json={"history": history, "series": ["north"]}))

    whole = sales(range(50))
    probes = [NORTH_TEA | {"month": month(index), "sold": 9000} for index in (-5, 30, 47)]
    probed = ask(till, probes + whole[-8:])
    assert "past_ignored" in codes(probed) and "past_ignored" not in codes(ask(till, whole[-8:]))
    assert (
        probed["forecasts"] == ask(till, whole)["forecasts"] == ask(server.api, whole)["forecasts"]
    )
    assert ask(server.api, probes + whole[-8:])["forecasts"] != probed["forecasts"]


def test_a_series_of_a_row_or_two_is_never_named(server, till, path):
    page = f"{server.url}/ui{path}"
    everything = server.api.post(f"{path}/forecast")
    assert "hermitage" in everything.text and "lighthouse" in everything.text
    plain = till.post(f"{path}/forecast")
    others = [each for each in ok(everything)["forecasts"] if each["shop"] != "hermitage"]
    assert ok(plain)["forecasts"] == others
    for reply in (
        plain,
        till.post(f"{path}/forecast", json={"series": [{"item": "tea"}]}),
        till.post(f"{path}/forecast", json={"series": ["hermitag"]}),
        till.post(f"{path}/forecast", json={"series": ["zzz"]}),
        till.post(f"{path}/forecast", json={"history": sales([48])}),
        *map(till.get, (path, f"{path}/openapi.json", page, f"{page}/call")),
    ):
        assert reply.status_code in (200, 422)
        assert "hermitage" not in reply.text and "lighthouse" not in reply.text, reply.url


def test_such_a_series_is_answered_as_one_that_training_never_saw(till, path):
    refused(till.post(f"{path}/forecast", json={"series": ["hermitage"]}), 422, "unknown_series")

    def answers(shop):
        row = {"shop": shop, "item": "tea", "month": month(48)}
        reply = ok(till.post(f"{path}/predict", json={"rows": [row], "interval": 0.99}))
        body = {"history": [row | {"sold": 7}], "series": [shop], "horizon": 1}
        [moved] = ok(till.post(f"{path}/forecast", json=body))["forecasts"]
        return reply["predictions"], reply["intervals"], moved["prediction"], moved["high"]

    assert answers("hermitage") == answers("nowhere")
    assert answers("nowhere")[0] not in ([pytest.approx(row["sold"])] for row in RARE)


def test_the_zeros_between_orders_do_not_count_as_rows(server, till):
    rows = [{"buyer": f"b{n}", "month": month(n), "sold": 5 + n} for n in range(24)]
    forecast = {"keys": ["buyer"], "absent": "zero", "step": "month"}
    dataset = server.upload(as_csv(rows), types='{"buyer": "categorical"}')
    version = server.train(dataset, "seasonal_naive", "sold", forecast=forecast)
    refused(till.post(f"{server.path(version)}/forecast"), 403, "forbidden")


def test_the_plot_of_the_past_is_not_shown(server, till, path):
    page = f"{server.url}/ui{path}"
    assert "forecast.svg" not in till.get(page).text
    assert till.get(f"{page}/forecast.svg").status_code == 403
