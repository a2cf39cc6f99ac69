"""A scored dataset is made without reading its file again, and must be as if it had been read."""

import pytest

from plainfit.datasets.storage import StoredRows
from plainfit.datasets.upload import read_file
from plainfit.prediction.batch import scored_datasets
from plainfit.prediction.batch.scored_datasets import Lines, SentTypes, beside_stored
from plainfit.prediction.batch.scorer import PackedRows
from plainfit.settings import Settings
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.raw_table import Columns
from plainfit.tabular.row_reader import RowReader
from plainfit_models.core.schema import Column, Schema

ROWS = range(60)
COLUMNS = {
    "id": [row + 1 for row in ROWS],
    "code": [f"00{row}" for row in ROWS],
    "fee": ["NA" if row == 3 else f"{row % 7},5 €" for row in ROWS],
    "day": [f"{row % 28 + 1}/03/2026" for row in ROWS],
    "at": [f"{row % 24}:15" for row in ROWS],
    "kind": ["ab"[row % 2] * (row % 5 > 0) for row in ROWS],
}
ADDED = {"prediction": "BOOLEAN", "score": "DOUBLE", "reason_1": "VARCHAR"}


@pytest.fixture
def stored(tmp_path):
    lines = [COLUMNS, *zip(*COLUMNS.values(), strict=True)]
    (source := tmp_path / "sent.csv").write_text("\n".join(";".join(map(str, x)) for x in lines))
    summary = read_file(source, path := tmp_path / "stored.parquet", ReadOptions(), Settings())
    with StoredRows(path, summary["columns"], tmp_path) as rows:
        yield rows


@pytest.mark.parametrize("rows_a_pass", [100, 9])
def test_a_scored_dataset_is_what_reading_its_file_gives(
    stored, tmp_path, monkeypatch, rows_a_pass
):
    monkeypatch.setattr(scored_datasets, "_ROWS_A_PASS", rows_a_pass)
    answers = ['"","",""', *(f'"{row % 3 == 0}","{row / 8}","a,\n""{row % 4}"' for row in ROWS[1:])]
    (folder := tmp_path / "lines").mkdir()
    for start in (40, 0, 20):
        (folder / f"{start:02}.csv").write_text("\n".join(answers[start : start + 20]) + "\n")
    scored = beside_stored(stored, Lines(folder, ADDED, 40, len(ROWS)), tmp_path)
    types = {column["name"]: column["type"] for column in scored.summary["columns"]}
    assert types["id"] == "identifier"
    again = tmp_path / "again.parquet"
    options = ReadOptions(missing=[], types=types | {"id": "numeric"})
    expected = read_file(scored.original, again, options, Settings()) | {"warnings": []}
    expected["columns"][0]["type"] = "identifier"  # Parquet can only declare it a number.
    for column, before in zip(expected["columns"], stored.profiles.values(), strict=False):
        column["read_as"] = before["read_as"]
    score = expected["columns"][-2]  # Its sums are taken in another order.
    score["std"] = pytest.approx(score["std"])
    assert scored.summary == expected
    columns = scored.summary["columns"]
    with (
        StoredRows(scored.rows, columns, tmp_path) as ours,
        StoredRows(again, columns, tmp_path) as read,
    ):
        assert (rows := list(ours.rows())) == list(read.rows())
    assert rows[6] == (7, "006", 6.5, "2026-03-07", "06:15:00", "a", True, 0.75, 'a,\n"2')


def test_packed_rows_are_the_rows_that_were_packed(stored):
    names = ["kind", "fee", "id"]
    packed = PackedRows(stored.as_parquet(names, 2, 3), [stored.profiles[name] for name in names])
    [chunk] = packed.chunks(
        RowReader(Schema((Column("fee", "numeric"),), "clustering"), {"fee": {"unit": "€"}}, None)
    )
    assert chunk.values == {"kind": ["a", "b", "a"], "fee": [2.5, "NA", 4.5], "id": [3, 4, 5]}


@pytest.mark.parametrize(
    ("decimal", "first", "later", "kind"),
    [
        (".", ["1", ""], ["-2.5e3"], "numeric"),
        (",", ["1,234"], [""], "numeric"),
        (",", ["1"], ["1.5"], "categorical"),
        (None, ["1.5"], ["1.234"], "categorical"),
        (".", ["7"], ["007"], "categorical"),
        (".", ["many"], ["7"], "categorical"),
        (".", [""], ["2024-02-29", "2024-03-01T08:30:00"], "date"),
        (".", ["2024-02-29"], ["2023-02-29"], "categorical"),
        (".", [""], [""], "categorical"),
    ],
)
def test_a_sent_column_has_a_type_only_if_all_its_chunks_do(decimal, first, later, kind):
    types = SentTypes(decimal)
    for cells in (first, later):
        types.note(Columns({"x": cells}))
    assert types.of("x") == kind
