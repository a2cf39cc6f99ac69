"""More rows for a dataset."""

import json

import numpy as np
import pytest

from plainfit.datasets.repeats import refuse_repeats
from tests.support.scoring import score, warned
from tests.support.servers import fresh_name, ok, refused

FIRST = "Day;Fee;Plan;Code\n25/01/2024;1.200,5 €;Basic;007\n26/01/2024;-999;std;NA\n"
READING = {"missing": "-999", "replace": json.dumps({"Plan": {"std": "Basic"}})}
OLD = [
    {"Day": "2024-01-25", "Fee": 1200.5, "Plan": "Basic", "Code": "007"},
    {"Day": "2024-01-26", "Fee": None, "Plan": "Basic", "Code": "NA"},
]
NEW = [
    {"Day": "2024-02-01", "Fee": 2125, "Plan": "Basic", "Code": "12"},
    {"Day": "2024-02-02", "Fee": None, "Plan": "Gold", "Code": "13"},
]
MORE = "Day;Fee;Plan;Code\n01/02/2024;2.125;std;12\n02/02/2024;-999;Gold;13\n"


@pytest.fixture
def first(server):
    return server.upload(FIRST, **READING)


@pytest.mark.parametrize(
    "content",
    [
        MORE,
        "February\n\ncode,PLAN,fee,day\n12,std,2125.0,2024-02-01\n\n13,Gold,,2 Feb 2024\n",
        json.dumps(NEW),
    ],
    ids=["ambiguous by itself", "saved otherwise", "json"],
)
def test_new_rows_are_read_by_the_firsts_recipe(server, first, content):
    both = server.upload(content, append_to=first["id"])
    assert server.rows(both) == OLD + NEW and server.rows(first) == OLD
    assert (both["name"], both["appended_to"], both["row_count"]) == (first["name"], first["id"], 4)
    for old, new in zip(first["columns"], both["columns"], strict=True):
        assert (new["type"], new["read_as"]) == (old["type"], old["read_as"])
    assert (both["columns"][1]["max"], both["columns"][1]["missing"]) == (2125, 2)


def test_an_appended_dataset_stands_alone_and_grows_again(server):
    name = fresh_name()
    first = server.upload(FIRST, name=name, **READING)
    server.upload(MORE, append_to=name)
    ok(server.api.delete(f"/datasets/{first['id']}"), 204)
    third = server.upload(MORE, append_to=name, repeated="keep")
    assert server.rows(third) == OLD + NEW + NEW
    again = ok(server.api.post("/datasets", params={"source": third["id"]}), 201)
    assert server.rows(again) == OLD + NEW + NEW
    assert [each["read_as"] for each in again["columns"][:2]] == [
        each["read_as"] for each in first["columns"][:2]
    ]
    # The dates would stay as they are, while the dataset claimed the other order.
    turned = server.api.post("/datasets", params={"source": third["id"], "date_format": "mdy"})
    refused(turned, 422, "invalid_option", '"Day"')


def test_a_typed_number_is_not_read_again(server, first):
    both = server.upload(json.dumps([NEW[0] | {"Fee": 2.125}]), append_to=first["id"])
    assert server.rows(both)[2]["Fee"] == 2.125


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        (MORE.replace("Plan", "Plans"), "absent_column", ['"Plan"', '"Plans"']),
        ("Day;Fee;Plan\n01/02/2024;3;std\n", "absent_column", ['"Code"', '"absent"']),
        (MORE.replace("2.125", "$3"), "column_mismatch", ['"Fee"', "€", "$"]),
        (MORE.replace("02/02/2024", "soon"), "column_mismatch", ['"Day"', "line 3"]),
        (MORE.replace(";", ","), "ambiguous_number", ['"2.125"', '"decimal"']),
        (MORE.replace("2.125", "much"), "column_mismatch", ['"Fee"', '"much"']),
    ],
)
def test_a_mismatch_is_named(server, first, content, code, words):
    refused(server.send(content, append_to=first["id"]), 422, code, *words)


def test_columns_that_differ_may_be_let_through_with_a_warning(server, first):
    both = server.upload("Fee,Plan,Day,Note\n3,Gold,,x\n", append_to=first["id"], absent="missing")
    assert server.rows(both) == [*OLD, {"Day": None, "Fee": 3, "Plan": "Gold", "Code": None}]
    named = {(each["code"], each["column"]) for each in both["warnings"]}
    assert named >= {("absent_column", "Code"), ("skipped_column", "Note")}
    refused(server.send(MORE, append_to="nothing"), 422, "unknown_dataset")


def test_booleans_empty_columns_and_files_without_a_header(server):
    first = server.upload('[{"paid": true, "later": null}, {"paid": false, "later": null}]')
    both = server.upload("paid,later\nTRUE,4\n", append_to=first["id"])
    assert server.rows(both)[1:] == [{"paid": False, "later": None}, {"paid": True, "later": 4}]
    bare = server.upload("a,x\nb,y\n", names="p,q")
    for content in ("c,z\nd,z\n", "q,p\nz,e\n", "f,z\n"):
        bare = server.upload(content, append_to=bare["id"])
    assert [row["p"] for row in server.rows(bare)] == list("abcdef")


def test_weights_are_kept(server):
    arff = "@relation r\n@attribute x {a}\n@attribute y {p,q}\n@data\na,p,{5}\na,q\n"
    both = server.upload("x,y\na,q\na,q\n", append_to=server.upload(arff)["id"])
    version = server.train(both, "id3", "y", evaluate={"method": "none"})
    assert server.predict(version, [{"x": "a"}])["predictions"] == ["p"]


def test_a_source_gets_each_replacement_once(server):
    swap = {"a": "b", "b": "a"}
    first = server.upload("x,y\na,p\n", replace=json.dumps({"x": swap, "y": {"p": "q"}}))
    sent = server.upload("x,y\nb,p\n", replace=json.dumps({"x": swap}))
    grown = server.upload("x,y\nb,p\n", append_to=sent["id"], repeated="keep")
    for source in (sent, grown):
        options = {"source": source["id"], "append_to": first["id"], "name": fresh_name()}
        both = ok(server.api.post("/datasets", params=options), 201)
        assert server.rows(both)[1:] == [{"x": "a", "y": "q"}] * source["row_count"]
        assert both["columns"][0]["read_as"]["replace"] == swap


def test_an_appended_dataset_keeps_the_cells_that_it_could_not_read(server):
    first = server.upload("x,y\n" + "1,p\n2,q\n" * 10)
    both = server.upload("x,y\n" + "1,p\n2,q\n" * 20 + "ten,p\n", append_to=first["id"])
    version = server.train(first, "naive_bayes", "y", evaluate={"method": "none"})
    assert warned(score(server, version, both)) == [("invalid_value", [60])]


def month(number, rows=30):
    return "".join(f"{number},{row},{row * number % 7}\n" for row in range(rows))


def test_an_overtaken_dataset_cannot_take_the_name_back(server):
    name = fresh_name()
    january = server.upload("m,n,y\n" + month(1), name=name)
    february = server.upload("m,n,y\n" + month(2), append_to=january["id"])
    march = "m,n,y\n" + month(3)
    refused(server.send(march, append_to=january["id"]), 409, "in_use", february["id"])
    assert ok(server.api.get(f"/datasets/{name}"))["id"] == february["id"]
    assert server.upload(march, append_to=january["id"], name=fresh_name())["row_count"] == 60
    assert server.upload(march, append_to=name)["row_count"] == 90


def test_the_same_rows_are_not_added_twice(server):
    name = fresh_name()
    server.upload("m,n,y\n" + month(1), name=name)
    server.upload("m,n,y\n" + month(2), append_to=name)
    resaved = "M;N;Y\n" + "".join(reversed(month(2).replace(",", ";").splitlines(True)))
    for again in ("m,n,y\n" + month(1), resaved):
        refused(server.send(again, append_to=name), 409, "already_appended", '"repeated"')
    so_far = "m,n,y\n" + month(1) + month(2) + month(3)
    refused(server.send(so_far, append_to=name), 409, "already_appended", "60 of these 90")
    assert server.upload(resaved, append_to=name, repeated="keep")["row_count"] == 90


@pytest.mark.parametrize("kinds", [2, 30, 1000, 10**9])
@pytest.mark.parametrize("sizes", [(20, 300), (300, 20), (3000, 3000)])
def test_rows_that_are_alike_by_chance_are_no_repeats(kinds, sizes):
    rng = np.random.default_rng(0)
    for _ in range(50):
        refuse_repeats(rng.integers(kinds, size=sum(sizes)), sizes)
