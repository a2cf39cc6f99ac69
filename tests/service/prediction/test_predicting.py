import io
import json

import openpyxl
import pandas as pd
import pytest
from pytest import approx

from tests.support.servers import CHURN, SUNNY, ok, refused

EUROPEAN = (
    "zip;price;day;member;y\n"
    "00501;1.234,5;13/01/2024;TRUE;a\n00501;2,5;02/03/2024;FALSE;a\n10001;7,25;05/06/2024;TRUE;b\n"
    "10001;900,0;07/08/2024;FALSE;b\n20002;11,0;09/10/2024;TRUE;b\n"
)
AS_JSON = {"zip": "00501", "price": 1234.5, "day": "2024-03-02", "member": "TRUE"}


@pytest.fixture(scope="module")
def european(server):
    return server.train(server.upload(EUROPEAN), "logistic_regression", "y")


@pytest.mark.parametrize(
    "change",
    [
        {"zip": 501},
        {"zip": " 501 "},
        {"price": "1.234,5"},
        {"price": "1234.5"},
        {"price": "1234,50 €"},
        {"day": "02/03/2024"},
        {"day": "2 March 2024"},
        {"member": True},
        {"member": "true"},
        {"other": [1, {"ignored": 2}]},
    ],
)
def test_a_value_is_read_as_its_training_column_was(server, european, change):
    assert server.predict(european, [AS_JSON | change]) == server.predict(european, [AS_JSON])


@pytest.mark.parametrize(
    "change",
    [
        {"price": "cheap"},
        {"price": True},
        {"price": 1e300},
        {"price": "5%"},
        {"day": "03/13/2024"},
        {"zip": [1]},
    ],
)
def test_an_invalid_value_is_named_or_skipped(server, european, change):
    rows = [AS_JSON, AS_JSON | change]
    [fault] = refused(server.ask(european, rows), 422, "invalid_value")["errors"]
    assert (fault["row"], fault["column"]) == (1, *change)
    answer = server.predict(european, rows, {"invalid": "skip"}, explain=True)
    assert [answer[key][1] for key in ("predictions", "probabilities", "explanations")] == [
        None
    ] * 3
    assert (answer["predictions"][0], answer["warnings"][0]["row_indices"]) == ("a", [1])


def test_a_spelling_that_could_be_two_values_is_named(server, churn, churn_model):
    [row] = server.rows(churn, 1)
    refused(
        server.ask(churn_model, [row | {"monthly_fee": "1,234"}]),
        422,
        "invalid_value",
        "1234 or 1.234",
    )
    refused(
        server.ask(churn_model, [row | {"signed_up": "01/02/2024"}]),
        422,
        "invalid_value",
        "day or the month",
    )


def test_absent_columns_and_unseen_categories(server, tennis_model):
    missing = server.predict(tennis_model, [SUNNY | {"wind": None}])
    assert missing["warnings"] == []
    typo = {key.replace("wind", "wnid"): value for key, value in SUNNY.items()}
    refused(server.ask(tennis_model, [typo]), 422, "absent_column", '"wind"', '"wnid"')
    assert (
        refused(server.ask(tennis_model, [SUNNY, typo]), 422, "absent_column")["errors"][0]["row"]
        == 1
    )
    refused(
        server.ask(tennis_model, [SUNNY | {"wind": "gale"}], {"unseen": "error"}),
        422,
        "unseen_category",
        "gale",
    )
    for row, code in ((typo, "absent_column"), (SUNNY | {"wind": "gale"}, "unseen_category")):
        answer = server.predict(tennis_model, [row], {"absent": "missing"})
        assert (answer["probabilities"], answer["warnings"][0]["code"]) == (
            missing["probabilities"],
            code,
        )
    shouted = {key.upper(): value.upper() for key, value in SUNNY.items()}
    assert server.predict(tennis_model, [shouted]) == server.predict(tennis_model, [SUNNY])


def test_the_envelope_is_checked(server, tennis_model):
    path = f"{server.path(tennis_model)}/predict"
    assert server.predict(tennis_model, [])["predictions"] == []
    refused(
        server.api.post(path, json={"rows": [], "explian": True}),
        422,
        "invalid_request",
        '"explain"',
    )
    for body in ([SUNNY], {"rows": SUNNY}, {"rows": [[1]]}, SUNNY):
        refused(server.api.post(path, json=body), 422, "invalid_request")
    refused(
        server.api.post(path, content="<a/>", headers={"Content-Type": "text/xml"}),
        415,
        "unsupported_format",
    )
    refused(server.api.get(path), 405, "method_not_allowed")


def test_files_get_the_answers_that_json_gets(server, churn, churn_model):
    path, frame = f"{server.path(churn_model)}/predict", pd.read_csv(CHURN).head(20)
    expected = server.predict(churn_model, server.rows(churn, 20))
    saved = ("Customers, März\n\n" + frame.to_csv(index=False, sep=";", decimal=",")).encode(
        "cp1252"
    )
    frame.to_excel(book := io.BytesIO(), index=False)
    for sent in (
        {"content": saved, "headers": {"Content-Type": "text/csv"}},
        {"files": {"file": saved}},
        {"files": {"file": book.getvalue()}},
    ):
        assert ok(server.api.post(path, **sent))["probabilities"] == expected["probabilities"]
    for sent in (
        {"content": frame.to_csv(index=False)},
        {"json": {"rows": server.rows(churn, 20)}},
    ):
        back = pd.read_csv(
            io.BytesIO(server.api.post(path, headers={"Accept": "text/csv"}, **sent).content)
        )
        assert list(back.columns) == [
            *frame.columns,
            "prediction",
            "probability_no",
            "probability_yes",
        ]
        assert back.prediction.tolist() == expected["predictions"]
    accept = {"Accept": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"}
    sheet = openpyxl.load_workbook(
        io.BytesIO(server.api.post(path, content=frame.to_csv(index=False), headers=accept).content)
    ).active
    assert (sheet["F2"].value, sheet["K2"].value) == (
        frame.monthly_fee[0],
        expected["predictions"][0],
    )


def test_a_dataset_is_scored_into_a_new_one(server, churn_model):
    frame = pd.read_csv(CHURN, dtype={"monthly_fee": str})
    frame.loc[3, "monthly_fee"] = "free"
    dataset = server.upload(
        frame.to_csv(index=False), name="new", types='{"monthly_fee": "categorical"}'
    )
    body = {"model": churn_model["name"], "dataset": dataset["id"]}
    scored = server.result(server.api.post("/predictions", json=body))
    before, after = server.rows(dataset, 600), server.rows(scored, 600)
    expected = server.predict(churn_model, before, {"invalid": "skip"})
    assert scored["name"] == "new-scored"
    assert [row.pop("prediction") for row in after] == expected["predictions"]
    assert [row.pop("probability_yes") for row in after] == approx(
        [p and p["yes"] for p in expected["probabilities"]]
    )
    assert [{k: v for k, v in row.items() if k != "probability_no"} for row in after] == before
    assert [(w["code"], w["row_indices"]) for w in scored["warnings"]] == [("invalid_value", [3])]
    again = body | {"dataset": scored["id"]}
    refused(server.api.post("/predictions?wait=60", json=again), 422, "column_exists", "prefix")
    assert (
        server.result(server.api.post("/predictions", json=again | {"prefix": "v2_"}))["columns"][
            -1
        ]["name"]
        == "v2_probability_yes"
    )


def test_interleaved_sequences_are_kept_apart_and_symbols_keep_their_case(server):
    dataset = server.upload(
        "s,word,tag\n1,May,NAME\n2,we,WHO\n1,may,VERB\n2,may,VERB\n3,May,NAME\n"
    )
    version = server.train(dataset, "hmm", "tag", sequence="s")
    rows = [
        {"s": "a", "word": "May"},
        {"s": 7, "word": "we"},
        {"s": "a", "word": "may"},
        {"s": 7, "word": "MAY"},
    ]
    answer = server.predict(version, rows)
    assert answer["predictions"] == ["NAME", "WHO", "VERB", "VERB"]
    assert [each["id"] for each in answer["sequences"]] == ["a", 7]
    assert answer["sequences"][0] == server.predict(version, rows[::2])["sequences"][0]
    assert answer["warnings"][0]["row_indices"] == [3]
    scored = server.result(
        server.api.post("/predictions", json={"model": version["name"], "dataset": dataset["id"]})
    )
    assert all(row["prediction"] == row["tag"] for row in server.rows(scored))


def test_metrics_count_over_the_workers(server, tennis):
    version = server.train(tennis, "id3", "play")
    for _ in range(8):
        response = server.ask(version, [SUNNY, SUNNY | {"wind": "gale"}])
    text = server.api.get(f"{server.url}/metrics").text
    labels = f'{{model="{version["name"]}",version="1"}}'
    assert f"plainfit_predictions_total{labels} 16.0" in text
    assert f"plainfit_unseen_values_total{labels} 8.0" in text
    assert all(
        f"\nplainfit_{name}" in text
        for name in ("queue_depth", "job_seconds_sum", "request_seconds_bucket", "requests_total")
    )
    assert response.headers["X-Request-Id"] in server.log.read_text()
    assert "gale" not in server.log.read_text()


def test_letter_width_and_the_kind_of_space_make_no_other_category(server):
    dataset = server.upload("city,note,y\n" + "New York,,a\nSão Paulo,,b\n" * 5)
    spellings = ["New\xa0York", "ｎｅｗ  york", "Sa\u0303o Paulo"]
    rows = [{"city": city, "note": None} for city in spellings]
    answers = server.predict(server.train(dataset, "id3", "y"), rows)
    assert (answers["predictions"], answers["warnings"]) == (["a", "a", "b"], [])


def test_warnings_about_long_names_fit_a_proxys_buffer(server):
    """By default nginx has 4,096 bytes for all of a reply's headers."""
    names = [f"{n}{'𠮷' * 70}" for n in range(6)]
    lines = [",".join(cells) for cells in [[*names, "y"], *[["a"] * 7, ["b"] * 7] * 3]]
    dataset = server.upload("\n".join(lines), header="true")
    version = server.train(dataset, "naive_bayes", "y", evaluate={"method": "none"})
    response = server.api.post(
        f"{server.path(version)}/predict",
        json={"rows": [dict.fromkeys(names, "𠮷" * 70)]},
        headers={"Accept": "text/csv"},
    )
    assert sum(len(name) + len(value) + 4 for name, value in response.headers.raw) < 4000
    details = json.loads(response.headers["X-Warnings"])
    assert [detail[:3] for detail in details] == [f'"{n}𠮷' for n in range(5)]
