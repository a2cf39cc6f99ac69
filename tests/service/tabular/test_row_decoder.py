"""Whatever the quick decoder takes, it reads as the general way does. The rest it leaves alone."""

import json

import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plainfit.errors import Problem
from plainfit.tabular.policy import Policy
from plainfit.tabular.raw_table import Records
from plainfit.tabular.row_decoder import RowDecoder
from plainfit.tabular.row_reader import RowReader
from plainfit_models.core.schema import Column, Schema

COLUMNS = (
    Column("fee", "numeric"),
    Column("größe m²", "numeric"),
    Column("visits", "numeric"),
    Column("plan", "categorical", ("basic", "plüs")),
    Column("floor", "categorical", (1, 2)),
    Column("since", "date"),
    Column("note", "text"),
)
READINGS = {
    "fee": {"missing": ["-999"], "replace": {"7": "70"}},
    "visits": {"replace": {"": "0"}},
    "plan": {"replace": {"old": "basic"}},
}
READER = RowReader(Schema(COLUMNS, "clustering"), READINGS, None)
DECODER = RowDecoder(COLUMNS)
ROW = dict(zip(READER.features, [9.5, 3, 1, "basic", "2", "2024-01-02", "late"], strict=True))

numbers = st.sampled_from([-999, 7, 7.0, 2**53 + 1, 2**70]) | st.floats(-1e100, 1e100)
cells = {
    **dict.fromkeys(READER.features[:3], numbers),
    "plan": st.sampled_from(["basic", "plüs"]),
    "floor": st.sampled_from(["1", "2.0", "9"]),
    "since": st.sampled_from(["2024-01-02", "13/01/2024", "soon"]),
    "note": st.text(),
}
rows = st.fixed_dictionaries(
    {name: values | st.none() for name, values in cells.items()},
    optional={"id": st.integers(), "FEE": numbers},
).flatmap(lambda row: st.permutations(list(row.items())).map(dict))


def outcome(rows, policy):
    try:
        batch = READER.read(rows, policy)
    except Problem as problem:
        return problem.to_json()
    return batch.table.columns, batch.table.rows, batch.warnings, batch.unseen


@settings(max_examples=150)
@given(st.lists(rows, min_size=1, max_size=4), st.booleans(), st.sampled_from(["error", "skip"]))
def test_both_ways_give_one_table_or_one_refusal(rows, escaped, invalid):
    content, policy = (
        json.dumps({"rows": rows}, ensure_ascii=escaped).encode(),
        Policy(invalid=invalid),
    )
    general = outcome(Records(orjson.loads(content)["rows"]), policy)
    np.testing.assert_equal(outcome(DECODER.decode(content), policy), general)


def body(row=ROW, **others):
    return json.dumps({"rows": [ROW, row], **others}).encode()


@pytest.mark.parametrize(
    "content",
    [
        *(body(ROW | {"fee": value}) for value in (True, "9.5", [1], 1e101, -1e101, float("nan"))),
        *(body(ROW | {"plan": value}) for value in ("gold", "BASIC", "old", 1)),
        body({name: value for name, value in ROW.items() if name != "note"}),
        body(ROW | {"note": "\ud800"}),
        body().replace(b"late", b"\xff"),
        body(ROW | {"other": "nested"}).replace(b'"nested"', b"[" * 100_000 + b"]" * 100_000),
        body(explain=True),
        body(1),
        body()[:-1],
        b'{"rows": []}',
        b"",
    ],
    ids=range(19),
)
def test_a_request_with_anything_unusual_is_left_to_the_general_way(content):
    assert len(DECODER.decode(body())) == 2
    assert DECODER.decode(content) is None


@pytest.mark.parametrize("name", ['size in "', "a\\b", "two\nlines"])
def test_so_is_a_name_that_json_escapes(name):
    decoder = RowDecoder([Column(name, "numeric")])
    assert decoder.decode(json.dumps({"rows": [{name: 1}]}).encode()) is None
