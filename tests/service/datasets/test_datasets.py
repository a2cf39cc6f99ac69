import csv
import gzip
import io
import json

import openpyxl
import pandas as pd
import pytest

from tests.support.servers import CHURN, ENDLESS, TENNIS, Server, fresh_name, ok, refused

PICTURE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))
RISKY = "name,=note,amount,day\nÜnï 名前,=1+1,-5,2024-02-01\nb,@SUM(A1),2.5,2024-02-02\nc,-2+3,,\n"


def test_an_upload_is_profiled(churn):
    columns = {column["name"]: column for column in churn["columns"]}
    frame = pd.read_csv(CHURN)
    assert (churn["name"], churn["row_count"]) == ("churn", 600)
    assert [columns[name]["type"] for name in ("customer_id", "signed_up", "plan")] == [
        "identifier",
        "date",
        "categorical",
    ]
    hours = columns["hours_used"]
    assert (hours["missing"], hours["distinct"]) == (
        frame.hours_used.isna().sum(),
        frame.hours_used.nunique(),
    )
    assert (hours["mean"], hours["max"]) == pytest.approx(
        (frame.hours_used.mean(), frame.hours_used.max())
    )
    assert {each["value"]: each["count"] for each in columns["plan"]["top"]} == dict(
        frame.plan.value_counts()
    )


def test_the_body_may_be_the_file_and_a_name_means_the_newest(server):
    name, headers = fresh_name(), {"Content-Type": "application/x-www-form-urlencoded"}
    ok(
        server.api.post("/datasets", params={"name": name}, content="a,b\n1,x\n", headers=headers),
        201,
    )
    newest = ok(
        server.api.post(
            "/datasets", params={"name": name}, content=iter([b"a,b\n", b"2,y\n3,z\n"])
        ),
        201,
    )
    assert ok(server.api.get(f"/datasets/{name}")) == newest
    assert ok(server.api.get(f"/datasets/{name}/rows?offset=1")) == {"rows": [{"a": 3, "b": "z"}]}
    refused(server.api.delete(f"/datasets/{name}"), 422, "delete_by_id", newest["id"])
    ok(server.api.delete(f"/datasets/{newest['id']}"), 204)
    assert ok(server.api.get(f"/datasets/{name}"))["row_count"] == 1


@pytest.mark.parametrize("how", ["data", "params", "json"])
def test_a_source_is_read_again_with_other_options(server, how):
    first = server.upload("1;x\n2;y\n", names="zip,word")
    options = {"source": first["id"], "types": json.dumps({"zip": "categorical"})}
    second = ok(server.api.post("/datasets", **{how: options}), 201)
    assert server.rows(second) == [{"zip": "1", "word": "x"}, {"zip": "2", "word": "y"}]


def test_indented_options_are_no_table_and_a_column_called_source_is_no_option(server, tennis):
    options = json.dumps({"source": tennis["id"], "name": fresh_name()}, indent=2)
    assert ok(server.api.post("/datasets", content=options), 201)["row_count"] == 14
    table = ok(server.api.post("/datasets", json={"source": ["web", "shop"]}), 201)
    assert server.rows(table) == [{"source": "web"}, {"source": "shop"}]


def download(server, dataset, **query):
    response = server.api.get(f"/datasets/{dataset['id']}/download", params=query)
    assert response.status_code == 200, response.text
    return response.content


def test_downloads_keep_accents_and_run_nothing(server):
    dataset = server.upload(RISKY)
    content = download(server, dataset, delimiter=";", decimal=",")
    assert content.startswith(b"\xef\xbb\xbf")
    assert list(csv.reader(io.StringIO(content.decode("utf-8-sig")), delimiter=";")) == [
        ["name", "'=note", "amount", "day"],
        ["Ünï 名前", "'=1+1", "-5", "2024-02-01"],
        ["b", "'@SUM(A1)", "2,5", "2024-02-02"],
        ["c", "'-2+3", "", ""],
    ]
    sheet = openpyxl.load_workbook(io.BytesIO(download(server, dataset, format="xlsx"))).active
    assert [(cell.value, cell.data_type) for cell in sheet[2][:3]] == [
        ("Ünï 名前", "s"),
        ("=1+1", "s"),
        (-5, "n"),
    ]
    assert download(server, dataset, format="original") == RISKY.encode()
    for format in ("parquet", "xlsx"):
        assert server.rows(server.upload(download(server, dataset, format=format))) == server.rows(
            dataset
        )


def test_a_dataset_stays_while_a_job_needs_it_and_its_models_outlive_it(server):
    dataset = server.upload(TENNIS)
    version, rows = server.train(dataset, "id3", "play"), server.rows(dataset)
    job = ok(server.submit(dataset, target="play", **ENDLESS), 202)
    refused(server.api.delete(f"/datasets/{dataset['id']}"), 409, "in_use", job["id"])
    ok(server.api.post(f"/jobs/{job['id']}/cancel"))
    ok(server.api.delete(f"/datasets/{dataset['id']}"), 204)
    assert server.predict(version, rows)["predictions"] == [row["play"] for row in rows]


def test_a_retried_upload_makes_one_dataset(server):
    def send(content):
        return server.api.post("/datasets", content=content, headers={"Idempotency-Key": key})

    key = fresh_name()
    assert ok(send("a\n1\n"), 201)["id"] == ok(send("a\n1\n"), 201)["id"]
    refused(send("a\n2\n"), 422, "idempotency_key_reused")


def test_bad_input_names_its_cause_and_leaves_nothing_behind(tmp_path):
    limits = {
        "max_upload_bytes": 50_000,
        "max_unpacked_bytes": 10**6,
        "max_columns": 20,
        "max_cell_bytes": 100,
    }
    with Server(tmp_path, max_prediction_rows=2, max_prediction_bytes=10_000, **limits) as server:
        dataset = server.upload(TENNIS)
        version = server.train(dataset, "id3", "play")
        before = set(server.data.glob("[bs]*/*"))
        refused(server.send(b""), 422, "empty_file", "empty")
        refused(server.send(PICTURE), 415, "unsupported_format", "image/png")
        refused(server.send("a,b\n1,2\n1,2,3\n4,5\n"), 422, "ragged_rows", "Line 3")
        refused(server.send("a\n1\n", delimitor=";"), 422, "invalid_request", 'mean "delimiter"')
        refused(server.send("a\n1\n", name="../up"), 422, "invalid_request", "name")
        refused(server.send("a\n1\n", types='{"b": "text"}'), 422, "unknown_column", '"b"')
        refused(server.send(b"a\n" * 30_000), 413, "too_large", "MAX_UPLOAD_BYTES")
        refused(server.api.post("/datasets", content=iter([b"a\n" * 30_000])), 413, "too_large")
        refused(server.send(gzip.compress(b"a\n" * 10**6)), 413, "too_large", "MAX_UNPACKED_BYTES")
        refused(server.send("a," * 30 + "\n" + "1," * 30), 413, "too_large", "MAX_COLUMNS")
        refused(server.send("a\n" + "x" * 101), 413, "too_large", "MAX_CELL_BYTES")
        refused(server.send("[" * 20_000 + "]" * 20_000), 413, "too_large", "MAX_JSON_DEPTH")
        refused(server.api.post("/models", content="[" * 5000), 413, "too_large", "MAX_JSON_DEPTH")
        refused(server.ask(version, [{}] * 3), 413, "too_large", "MAX_PREDICTION_ROWS")
        refused(
            server.ask(version, [{"a": "x" * 10_000}]), 413, "too_large", "MAX_PREDICTION_BYTES"
        )
        refused(server.submit(dataset, "id3", "plya"), 422, "unknown_column", 'mean "play"')
        refused(
            server.submit(dataset, "id3", "play", params={"max_dept": 1}),
            422,
            "unknown_parameter",
            "max_depth",
        )
        refused(server.api.post("/models", content='{"name": '), 400, "invalid_json", "column")
        assert set(server.data.glob("[bs]*/*")) == before
        assert [len(ok(server.api.get(path))["items"]) for path in ("/datasets", "/jobs")] == [1, 1]


def test_a_sheet_with_a_cell_in_its_far_corner_is_refused(server, tennis_model):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["XFD1048576"] = "outlook", "stray"
    book.save(file)
    sent = {"file": ("far.xlsx", file.getvalue())}
    for path in ("/datasets", f"{server.path(tennis_model)}/predict"):
        refused(server.api.post(path, files=sent), 422, "damaged_file", "stray cell")


def test_lists_page_newest_first(server, tennis):
    name = fresh_name()
    for _ in range(3):
        server.train(tennis, "id3", "play", name=name)
    first = ok(server.api.get(f"/models/{name}/versions?limit=2"))
    second = ok(
        server.api.get(f"/models/{name}/versions", params={"limit": 2, "cursor": first["next"]})
    )
    assert [each["version"] for each in first["items"] + second["items"]] == [3, 2, 1]
    assert second["next"] is None


def test_an_office_file_keeps_its_name_its_letters_and_its_times(server):
    content = "город;время\nМосква;8:30\nКазань;26:05:00\nСамара;9:15 pm\nконец\n".encode("cp1251")
    files, options = {"file": ("Поезда.csv", content)}, {"skip_last_rows": "1"}
    dataset = ok(server.api.post("/datasets", files=files, data=options), 201)
    assert (dataset["name"], dataset["columns"][1]["type"]) == ("Poezda", "time")
    assert [warning["code"] for warning in dataset["warnings"]] == ["guessed_encoding"]
    path, times = f"/datasets/{dataset['id']}/download", ["08:30:00", "26:05:00", "21:15:00"]
    assert pd.read_csv(io.BytesIO(server.api.get(path).content))["время"].tolist() == times
    again = server.upload(server.api.get(path, params={"format": "parquet"}).content)
    assert [
        row["время"] for row in ok(server.api.get(f"/datasets/{again['id']}/rows"))["rows"]
    ] == times
