"""A SQLite file is an upload, and its tables are its sheets."""

import sqlite3
from contextlib import closing

import pytest

from plainfit.errors import Problem
from tests.service.tabular.reading import read

SHOP = """
create table settings (name, value);
insert into settings values ('colour', 'red');
create table "the ""orders"" " (
    id integer, day date, total real, paid boolean, zip text, photo blob, twice as (2 * total)
);
insert into "the ""orders"" " values
    (9007199254740993, '2024-01-13', 2.125, 1, '01067', x'00'), (2, null, 3, 0, '10115', null);
create view endless as with recursive n(i) as (select 1 union all select i from n) select * from n;
"""


def database(script):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(script)
        return connection.serialize()


def test_the_largest_table_is_read_with_its_types(either_size):
    found = read(database(SHOP))
    assert found.columns == {
        "id": ["9007199254740993", "2"],
        "day": ["2024-01-13", None],
        "total": [2.125, 3],
        "paid": [True, False],
        "zip": ["01067", "10115"],
    }
    assert found.read_as["sheets"] == ["settings", 'the "orders" ']
    assert {"several_sheets", "skipped_column"} <= found.warnings.keys()


def test_a_table_is_chosen_by_name():
    assert read(database(SHOP), sheet="Settings").columns == {"name": ["colour"], "value": ["red"]}


@pytest.mark.parametrize(
    ("content", "options", "code"),
    [
        (database(SHOP), {"sheet": "endless"}, "invalid_option"),
        (database(SHOP)[:5000], {}, "damaged_file"),
        (database("create table t (a)"), {}, "empty_file"),
    ],
    ids=["a view", "cut short", "no rows"],
)
def test_what_cannot_be_read_is_refused(content, options, code):
    with pytest.raises(Problem) as caught:
        read(content, **options)
    assert caught.value.code == code
