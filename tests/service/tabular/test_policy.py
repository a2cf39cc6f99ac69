"""Under one policy, the road that stores rows and the road that predicts them agree."""

import math
from dataclasses import replace

import pytest

from plainfit.datasets.storage import StoredRows
from plainfit.datasets.upload import read_file
from plainfit.errors import Problem
from plainfit.prediction import files
from plainfit.settings import Settings
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.policy import APPEND, REQUEST, UPLOAD
from plainfit.tabular.row_reader import RowReader
from plainfit_models.core.schema import Column, Schema
from tests.service.tabular.reading import read

NUMBERS = list(range(38))


def stored(path, like, policy):
    rows = path.with_name("rows")
    summary = read_file(path, rows, ReadOptions(), Settings(), like, policy)
    with StoredRows(rows, summary["columns"], path.parent) as dataset:
        return dataset.figures("x")


def predicted(path, like, policy):
    schema = Schema((Column("x", "numeric"),), "clustering")
    reader = RowReader(schema, {"x": like["x"]["read_as"]}, None)
    grid, _ = files.read_grid(["x"], path, ReadOptions(), Settings())
    rows, _ = files.raw_table(reader.recipes.values(), grid, grid.rows, ReadOptions(), policy)
    return reader.read(rows, policy).table["x"]


@pytest.mark.parametrize("road", [stored, predicted])
@pytest.mark.parametrize(
    ("policy", "last_cells", "values"),
    [
        (REQUEST, ["7", "ten"], "refused"),
        (APPEND, ["ten", "ten"], [None, None]),
        (APPEND, ["ten", "ten", "ten"], "refused"),
        (UPLOAD, ["ten", "ten", "ten"], [None, None, None]),
        (APPEND, ["1,234", "7"], "refused"),
        (replace(APPEND, ambiguous="recipe"), ["1,234", "7"], [1234, 7]),
    ],
)
def test_the_policy_alone_decides(road, policy, last_cells, values, tmp_path):
    """Two unreadable cells are 5% of the rows. The file's semicolons suggest decimal commas."""
    like = read("x\tkind\n1,234.5\ta\n7\tb\n").profiles
    cells = [*NUMBERS, *last_cells]
    (path := tmp_path / "file").write_text("x;kind\n" + "".join(f"{cell};a\n" for cell in cells))
    try:
        found = [None if math.isnan(number) else number for number in road(path, like, policy)]
    except Problem as refusal:
        assert (values, refusal.status) == ("refused", 422)
        assert f'"{last_cells[1 if policy is REQUEST else 0]}"' in refusal.detail
    else:
        assert found == [*NUMBERS, *values]
