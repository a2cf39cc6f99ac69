"""A job that can do without a lost file must not do without one that is only out of reach."""

from types import SimpleNamespace

import pytest

from plainfit.errors import Outage, not_found
from plainfit.jobs.evaluate import training_rows

REQUEST = {"dataset": "ds", "algorithm": "auto"}
VERSION = SimpleNamespace(record={"dataset": "ds", "request": REQUEST})


def job_that_meets(problem):
    def fail(_):
        raise problem

    return SimpleNamespace(open_dataset=fail)


def test_an_outage_is_not_taken_for_a_lost_file():
    assert training_rows(job_that_meets(not_found("dataset")), VERSION, None) is None
    with pytest.raises(Outage):
        training_rows(job_that_meets(Outage("The store is down.")), VERSION, None)
