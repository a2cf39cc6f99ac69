"""A job that can do without a lost file must not do without one that is only out of reach."""

from types import SimpleNamespace

import pytest

from plainfit.errors import Outage, not_found
from plainfit.training.trained_rows import TrainedRows

VERSION = SimpleNamespace(reference="m@1", record={"dataset": "ds"})
LOADED = SimpleNamespace(model=None, artifact=SimpleNamespace(sample="the sample"))


def rows_of_a_job_that_meets(problem):
    def fail(_):
        raise problem

    return TrainedRows.of(SimpleNamespace(open_dataset=fail), VERSION, LOADED, None)


def test_an_outage_is_not_taken_for_a_lost_file():
    rows = rows_of_a_job_that_meets(not_found("dataset"))
    assert (rows.table, rows.is_whole) == ("the sample", False)
    with pytest.raises(Outage):
        rows_of_a_job_that_meets(Outage("The store is down."))
