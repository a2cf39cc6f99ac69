"""PostgreSQL and S3 when they are frozen, read-only, slow, lost or wrongly named."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from plainfit.store import postgresql
from tests.service.monitoring.traffic import log_of, set_log
from tests.support.connections import refusing, slow_proxy
from tests.support.servers import CHURN, SUNNY, TENNIS, Server, is_alive, ok, refused, until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def service(external, tmp_path_factory):
    settings = {"store_timeout_seconds": 2, "lease_seconds": 3, "trainers": 1, **external.fresh()}
    with Server(tmp_path_factory.mktemp("outages"), **settings) as server:
        server.tennis = server.upload(TENNIS)
        server.model = server.train(server.tennis, "naive_bayes", "play")
        yield server
    assert '"event":"bug"' not in server.log.read_text()
    assert '"event":"restarting"' not in server.log.read_text()


def ready(server):
    return server.api.get(f"{server.url}/health/ready")


def beside(service, folder, **changes):
    """Another web server on the same stores."""
    return Server(folder, **service.settings | {"port": 0, "trainers": 0} | changes)


def test_a_frozen_database_gives_a_503_and_a_running_job_goes_on(service, external):
    job = service.long_job(service.tennis)
    [trainer], logged = service.trainers(), len(service.log.read_text())
    with external.frozen("postgres"), ThreadPoolExecutor(40) as pool:
        asked = [pool.submit(service.ask, service.model, [SUNNY]) for _ in range(38)]
        asked += [pool.submit(ready, service), pool.submit(service.send, TENNIS)]
        ok(service.api.get(f"{service.url}/health/live"))
        for each in asked:
            refused(each.result(), 503, "unavailable", "database")
        # Each of these takes a timeout, so the job's lease runs out.
        until(lambda: service.log.read_text()[logged:].count('"event":"outage"') >= 2)
    until(lambda: ready(service).is_success)
    assert service.predict(service.model, [SUNNY])["predictions"] == ["no"]
    leases = set()
    until(lambda: leases.add(*lease_of(service, external, job)) or len(leases) > 7)
    assert is_alive(trainer) and ok(service.api.get(f"/jobs/{job['id']}"))["attempts"] == 1
    ok(service.api.post(f"/jobs/{job['id']}/cancel"))


def lease_of(service, external, job):
    return external.sql(service, f"SELECT lease_until FROM jobs WHERE id = '{job['id']}'")


def test_a_read_only_database_still_predicts_and_is_not_ready(service, external):
    with external.read_only(service):
        logged = len(service.log.read_text())
        refused(ready(service), 503, "unavailable", "read-only")
        refused(service.send(TENNIS), 503, "unavailable", "read-only")
        refused(service.submit(service.tennis, "id3", "play"), 503, "unavailable", "read-only")
        assert service.predict(service.model, [SUNNY])["predictions"] == ["no"]
        until(lambda: "read-only" in service.log.read_text()[logged:])
    until(lambda: ready(service).is_success)
    assert service.train(service.tennis, "naive_bayes", "play")["version"] == 1


def test_a_read_only_database_is_backed_up_and_its_log_waits(external, tmp_path):
    def delays():
        return web.log.read_text().count('"event":"monitoring_delayed"')

    with Server(tmp_path, database_url=external.fresh()["database_url"]) as web:
        set_log(web, version := web.train(web.upload(TENNIS), "naive_bayes", "play"))
        before = set(web.data.glob("blobs/*"))
        with external.read_only(web):
            web.predict(version, [SUNNY] * 100)
            until(lambda: delays() >= 6)
            assert set(web.data.glob("blobs/*")) == before
            assert "3 files" in web.command_line("backup", tmp_path / "backup.tar").stdout
        until(lambda: log_of(web, version)["row_count"] == 100)


def test_in_an_outage_the_metrics_answer_and_signing_out_holds(service, external, tmp_path):
    def signed_in(client):
        return client.get("/keys").status_code == 200

    def scraped(key="secret"):
        return web.client(key).get(f"{web.url}/metrics")

    with beside(service, tmp_path, admin_key="secret") as web:
        browser, copy = web.client(), web.client()
        browser.post(f"{web.url}/ui/sign-in", data={"key": "secret"})
        copy.cookies.update(browser.cookies)
        assert signed_in(copy) and "plainfit_ready 1.0" in scraped().text
        with external.frozen("postgres"):
            assert "plainfit_ready 0.0" in scraped().text
            refused(scraped("wrong"), 401, "unauthorized")
            assert browser.post(f"{web.url}/ui/sign-out").status_code == 303
            assert not browser.cookies
        until(lambda: copy.get("/keys").status_code == 401)
    until(lambda: ready(service).is_success)


def test_a_job_that_finishes_in_an_outage_loses_no_attempt(service, external):
    job = service.long_job(service.tennis, epochs=1500)
    [trainer] = service.trainers()
    trainer.suspend()
    with external.read_only(service):
        trainer.resume()
        until(lambda: not is_alive(trainer))
    job = service.ended(job)
    assert (job["state"], job["attempts"], job["result"]["version"]) == ("succeeded", 1, 1)


def test_a_job_waits_out_the_loss_of_the_object_store(service, external):
    with external.frozen("s3"):
        job = ok(service.submit(service.tennis, "naive_bayes", "play"), 202)
        refused(ready(service), 503, "unavailable", "object store")
        until(lambda: service.log.read_text().count(f'"{job["id"]}","state":"queued"') > 3)
    job = service.ended(job)
    assert (job["state"], job["attempts"]) == ("succeeded", 1)


def test_a_web_worker_s_connections_are_bounded(service, external, tmp_path):
    """The start page opens one transaction inside another."""
    url = f"{service.settings['database_url']}?application_name=counted"
    with beside(service, tmp_path, database_url=url, threads=64, store_timeout_seconds=60) as web:
        with ThreadPoolExecutor(64) as pool:
            with external.connect(service) as holder, holder.transaction():
                holder.execute("LOCK TABLE names")
                pages = [pool.submit(web.api.get, web.url) for _ in range(64)]
                counted = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'counted'"
                waiting = f"{counted} AND wait_event_type = 'Lock'"
                until(lambda: external.sql(service, waiting)[0] >= postgresql.POOLED)
                ok(web.api.get(f"{web.url}/health/live"))
            assert {page.result().status_code for page in pages} == {200}
        assert external.sql(service, counted)[0] <= 10


def test_a_download_may_outlast_the_timeout_while_it_flows(service, external, tmp_path):
    """At this rate it takes four timeouts. The variable would cut obstore's own 30 seconds."""
    dataset, rate = service.upload(CHURN), CHURN.stat().st_size // 4
    with slow_proxy(external.s3, rate) as url:
        changes = {"AWS_ENDPOINT_URL": url, "AWS_TIMEOUT": "1s", "store_timeout_seconds": 1}
        with beside(service, tmp_path, **changes) as web:
            response = web.api.get(f"/datasets/{dataset['id']}/download?format=original")
    assert response.content == CHURN.read_bytes()


@pytest.mark.parametrize(
    ("changes", "said", "logged"),
    [
        ({"storage_url": "s3://absent/blobs"}, "bucket", "NoSuchBucket"),
        ({"AWS_ACCESS_KEY_ID": "wrong"}, "object store", "InvalidAccessKeyId"),
        ({"AWS_SECRET_ACCESS_KEY": "wrong-secret"}, "object store", "SignatureDoesNotMatch"),
    ],
)
def test_a_wrong_bucket_or_key_is_the_service_s_fault(service, tmp_path, changes, said, logged):
    with beside(service, tmp_path, **changes) as web:
        for response in (ready(web), web.ask(service.model, [SUNNY])):
            refused(response, 503, "unavailable", said)
    assert logged in web.log.read_text() and "wrong-secret" not in web.log.read_text()


@pytest.mark.parametrize(
    ("status", "code", "said"),
    [(400, "AuthorizationHeaderMalformed", "object store"), (404, "NoSuchBucket", "bucket")],
)
def test_s3_s_refusal_of_an_upload_is_logged_without_credentials(
    service, tmp_path, status, code, said
):
    """SeaweedFS takes any region and makes buckets on demand, so these replies are a mock's."""
    reply = f"<Error><Code>{code}</Code><Message>Why.</Message><Token>t0ken</Token></Error>"
    with refusing(status, reply) as url, beside(service, tmp_path, AWS_ENDPOINT_URL=url) as web:
        refused(web.send(TENNIS), 503, "unavailable", said)
    assert f"{code}: Why." in web.log.read_text() and "t0ken" not in web.log.read_text()
