import os

import pytest
from hypothesis import settings

from plainfit.processes import collect_rarely

# Tests run side by side, so BLAS gets one thread in each.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
collect_rarely()
pytest.register_assert_rewrite("tests.support")

from tests.support.servers import CHURN, TENNIS, Server  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Files that use servers go first. The library's are short, so the workers end together."""
    items.sort(key=lambda item: not item.nodeid.startswith(("tests/system/", "tests/golden/")))
    items.sort(key=lambda item: item.nodeid.startswith("tests/models/"))


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One service with no keys, shared by the tests that do it no harm."""
    with Server(tmp_path_factory.mktemp("server"), workers=2) as running:
        yield running
    assert '"event":"bug"' not in running.log.read_text()


@pytest.fixture(scope="session")
def tennis(server):
    return server.upload(TENNIS)


@pytest.fixture(scope="session")
def churn(server):
    return server.upload(CHURN)


@pytest.fixture(scope="session")
def tennis_model(server, tennis):
    return server.train(tennis, "naive_bayes", "play")


@pytest.fixture(scope="session")
def churn_model(server, churn):
    return server.train(churn, "logistic_regression", "churned")
