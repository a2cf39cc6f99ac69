"""Rows come from a database, and answers go back to it, with their types and in one transaction."""

import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import psycopg
import pytest

from plainfit.client import Client, PlainfitError
from tests.support.servers import PLAINFIT, environment, fresh_name
from tests.support.stores import ExternalStores, free_ports

BIG_ID = 2**53 + 1
ROWS = [(BIG_ID + n, f" {n:02}", n / 4) for n in range(6)]
QUERY = "select * from things where code like ' %';"


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture(scope="module")
def model(server):
    """It predicts twice `size`, plus 1."""
    lines = "".join(f"{n / 2},{n + 1}\n" for n in range(20))
    dataset, no_folds = server.upload(f"size,cost\n{lines}"), {"method": "none"}
    return server.train(dataset, "linear_regression", "cost", evaluate=no_folds)["name"]


class Shop:
    def __init__(self, path):
        self.path, self.url = path, f"sqlite:///{path}"
        self.sql("create table things (id integer, code text, size real)")
        for row in ROWS:
            self.sql("insert into things values (?, ?, ?)", *row)

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.path)) as connection, connection:
            return connection.execute(statement, values).fetchall()


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path / "shop.db")


def test_a_query_becomes_a_dataset(client, server, shop):
    dataset = client.upload(shop.url, fresh_name(), query=QUERY)
    assert server.rows(dataset)[1] == {"id": str(BIG_ID + 1), "code": "01", "size": 0.25}
    assert dataset["row_count"] == 6


def test_scores_stand_beside_the_databases_own_values(client, model, shop):
    table = 'the "scores"; drop table things'
    client.score_file(model, shop.url, query=QUERY, output=shop.url, table=table)
    found = shop.sql('select * from "the ""scores""; drop table things"')
    assert [row[:3] for row in found] == shop.sql("select * from things") == ROWS
    assert [row[3] for row in found] == pytest.approx([2 * row[2] + 1 for row in ROWS], abs=1e-3)


def test_a_table_is_replaced_only_when_asked(client, shop):
    def write(values, if_exists):
        client.write_table([{"100% :x": value} for value in values], shop.url, "out", if_exists)
        return [value for (value,) in shop.sql("select * from out")]

    assert write([1], "fail") == [1]
    with pytest.raises(PlainfitError) as caught:
        write([2], "fail")
    assert caught.value.code == "table_exists"
    assert write([3], "append") == [1, 3]
    shop.sql('create index kept on out ("100% :x")')
    assert write([4], "replace") == [4]
    assert shop.sql("select name from sqlite_master where type = 'index'") == [("kept",)]
    with pytest.raises(PlainfitError, match="would round"):
        write([4.5], "append")


@pytest.mark.parametrize("name", ["size", "other"])
def test_a_write_that_fails_late_changes_nothing(client, shop, name):
    records = [{name: "fine"}] * 10_000 + [{name: object()}]
    with pytest.raises(PlainfitError):
        client.write_table(records, shop.url, "things", "replace")
    assert shop.sql("select * from things") == ROWS


def test_a_query_changes_nothing(client, shop):
    client.upload(shop.url, fresh_name(), query="delete from things returning size")
    assert shop.sql("select * from things") == ROWS


@pytest.mark.parametrize(
    ("query", "words"),
    [
        (None, "go together"),
        ("select * from nothing_here", "no such table"),
        ("select id, size as ID from things", 'columns called "id"'),
        ("select * from things where 0", "no rows"),
    ],
)
def test_a_bad_query_gets_a_plain_message(client, shop, query, words):
    with pytest.raises(PlainfitError, match=words):
        client.upload(shop.url, query=query)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:s3cret@127.0.0.1:{port}/live",
        "postgresql://me:x@s3cret@127.0.0.1:{port}/live",
        "postgresql://127.0.0.1:{port}/live?password=s3cret",
        "postgresql://127.0.0.1:s3cret/live",
        "nodriver://me:s3cret@127.0.0.1:{port}/live",
        "jdbc:postgresql://me:s3cret@127.0.0.1:{port}/live",
    ],
)
def test_no_error_shows_a_password(client, url):
    with pytest.raises(PlainfitError) as caught:
        client.upload(url.format(port=free_ports(1)[0]), query="select 1")
    assert "s3cret" not in repr(caught.value)
    assert caught.value.__context__ is None or caught.value.__suppress_context__


@pytest.mark.slow
def test_forecasts_go_from_a_table_to_a_table(server, shop):
    shop.sql("create table sales (month date, sold)")
    for n in range(36):
        shop.sql("insert into sales values (?, ?)", f"{2021 + n // 12}-{n % 12 + 1:02}-01", n % 12)
    command = [*PLAINFIT, "forecast", shop.url, "--query", "select * from sales"]
    command += ["--target", "sold", "--horizon", "2", "--algorithm", "seasonal_naive"]
    command += ["--name", fresh_name(), "--output", shop.url, "--table", "next"]
    subprocess.run(command, env=environment(url=server.url), check=True)
    assert shop.sql("select month, prediction from next") == [("2024-01-01", 0), ("2024-02-01", 1)]


@pytest.mark.slow
def test_postgresqls_types_come_back_as_they_were(client, server, model):
    columns = """id bigint, day date, seen timestamptz, price numeric(30, 18), paid boolean,
        key uuid, extra jsonb, nothing text, "50%" text, size double precision"""
    price, seen = Decimal("12.123456789012345678"), datetime(2024, 7, 1, 7, tzinfo=UTC)
    rows = [(BIG_ID, date(2024, 1, 2), seen, price, True, UUID(int=7), '{"a": 1}', None, "", 2.5)]
    rows += [(1, *[None] * 8, 0.125)]
    with ExternalStores() as stores:
        address = stores.fresh()["database_url"]
        url = address.replace("test@", "test:s3cret@") + "?options=-ctimezone%3DEurope/Berlin"
        with psycopg.connect(address, autocommit=True) as database:
            database.execute(f"create table things ({columns}); create schema answers")
            database.cursor().executemany(f"insert into things values (%s{', %s' * 9})", rows)
            dataset = client.upload(url, query="select * from things order by id desc")
            asked = {"query": "select * from things", "output": url, "table": "answers.Scores"}
            for if_exists in ("fail", "replace"):
                scored = client.score_file(model, url, **asked, if_exists=if_exists)
            written = database.execute('select * from answers."Scores"').fetchall()
            original = database.execute("select * from things").fetchall()
    assert [row[:10] for row in written] == original
    assert [row[10] for row in written] == pytest.approx([6, 1.25], abs=1e-3)
    first = server.rows(dataset)[0]
    assert (first["id"], first["day"], first["paid"]) == (str(BIG_ID), "2024-01-02", True)
    assert (first["seen"], first["price"]) == ("2024-07-01T09:00:00+02:00", float(price))
    assert "s3cret" not in f"{dataset}{scored}"


@pytest.mark.slow
def test_postgresqls_arrays_fill_a_column_of_arrays_or_else_become_json(client, model):
    query = f"""select array['{UUID(int=7)}'::uuid] as keys, array[date '2024-01-02', null] as days,
        array[0.123456789012345678] as prices, array[1.5, 'infinity'::float8] as limits,
        2.5::float8 as size"""
    with ExternalStores() as stores:
        url = stores.fresh()["database_url"]
        with psycopg.connect(url, autocommit=True) as database:
            database.execute(
                f"create table kept as select *, 0::float8 prediction from ({query}) q"
            )
            for table in ("made", "kept"):
                asked = {"query": query, "output": url, "table": table, "if_exists": "replace"}
                client.score_file(model, url, **asked)
            made, kept, original = (
                database.execute(each).fetchone() for each in ("table made", "table kept", query)
            )
    assert kept[:5] == original and kept[5] == pytest.approx(6, abs=1e-3)
    texts = [str(UUID(int=7))], ["2024-01-02", None], ["0.123456789012345678"], [1.5, "Infinity"]
    assert made[:4] == texts
