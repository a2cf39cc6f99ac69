"""What is done on one server's pages holds at once on another's, with PostgreSQL between them."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.browsing import go, press, unfold
from tests.support.servers import SUNNY, TENNIS, Server, fresh_name, ok, refused, until
from tests.support.stores import ExternalStores

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("service", ["shown"], indirect=True)]


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """The first shows the pages, and only the second does jobs."""
    with ExitStack() as stack:
        settings = stack.enter_context(ExternalStores()).fresh() | {"admin_key": "admin-secret"}
        yield [
            stack.enter_context(Server(tmp_path_factory.mktemp("server"), trainers=n, **settings))
            for n in (0, 1)
        ]


@pytest.fixture
def shown(servers):
    servers[0].front = servers[0].url
    return servers[0]


@pytest.fixture
def other(servers):
    return servers[1]


def test_a_promotion_reaches_the_other_server_and_a_stale_one_is_refused(page, other):
    dataset, name = other.upload(TENNIS), fresh_name()
    versions = [other.train(dataset, "id3", "play", name=name) for _ in range(3)]

    def answering():
        return ok(other.api.post(f"/models/{name}/predict", json={"rows": [SUNNY]}))["version"]

    assert answering() == 3
    page.goto(f"/ui/models/{name}@1/promote")
    go(page, "Put it in production")
    assert answering() == 1
    go(page, "Promote version 2")
    other.promote(versions[2])
    press(page, "Put it in production")
    expect(page.locator(".trouble")).to_be_visible()
    assert answering() == 3


def test_cancel_stops_a_job_that_the_other_server_is_doing(page, other):
    job = other.long_job(other.upload(TENNIS))
    page.goto(f"/ui/jobs/{job['id']}")
    press(page, "Cancel")
    expect(page.get_by_role("link", name="Train again")).to_be_visible()
    assert other.ended(job)["state"] == "cancelled"
    until(lambda: not other.trainers())


def test_a_revoked_key_is_refused_by_the_other_server_at_once(page, other):
    key = ok(other.api.post("/keys", json={"name": "shop", "role": "train"}), 201)["key"]
    ok(other.client(key).get("/models"))
    go(page, "Keys")
    unfold(page, "Revoke shop")
    go(page, "Revoke it for good")
    refused(other.client(key).get("/models"), 401, "unauthorized")
