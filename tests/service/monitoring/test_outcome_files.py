"""A file of outcomes may have what people put around a table."""

from types import SimpleNamespace

import pytest

from plainfit.monitoring import sent_outcomes
from plainfit.settings import Settings
from plainfit.tabular.options import ReadOptions
from plainfit_models.core.schema import Column


@pytest.mark.parametrize(
    "top", ["id,actual", "Details,Values\nid,actual", "Details,Values\nid,spend", "id,spend\n,-"]
)
def test_rows_about_the_header_are_no_outcomes(top, tmp_path, monkeypatch):
    monkeypatch.setattr(sent_outcomes, "target_of", lambda record: Column("spend", "numeric"))
    (path := tmp_path / "file").write_text(f"{top}\nC1,56.5\nC2,47\nC3,11.25\n")
    version = SimpleNamespace(record={"request": {}}, readings={})
    found, _ = sent_outcomes.of_file(path, ReadOptions(), version, Settings())
    assert found.actuals == {"C1": 56.5, "C2": 47, "C3": 11.25}
