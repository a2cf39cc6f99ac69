"""A job that can do without a lost file must not do without one that is only out of reach."""

from types import SimpleNamespace

import pytest
from plainfit.prediction.batch.blanked_cells import _as_text

from plainfit.errors import Outage, not_found
from plainfit.jobs.evaluate import training_rows

VERSION = SimpleNamespace(record={"dataset": "ds", "request": {}})
DATASET = {"id": "ds", "read_as": {}, "columns": []}


def job_that_meets(problem):
    def fail(_):
        raise problem

    return SimpleNamespace(open_dataset=fail, fetch_original=fail)


@pytest.mark.parametrize(
    "read",
    [lambda job: training_rows(job, VERSION, None), lambda job: _as_text(DATASET, job, None)],
    ids=["evaluating", "scoring"],
)
def test_an_outage_is_not_taken_for_a_lost_file(read):
    assert read(job_that_meets(not_found("dataset"))) is None
    with pytest.raises(Outage):
        read(job_that_meets(Outage("The store is down.")))
