"""The web application in this process, where its recorder can be made to write at once."""

import math
import time
from types import SimpleNamespace

import sqlalchemy as sa

from plainfit.app import create_app
from plainfit.monitoring import recorder
from plainfit.settings import Settings
from plainfit.store import migrations, prediction_log, sweeping
from plainfit.store.counts import DAY
from tests.support.servers import SUNNY


class Service:
    def __init__(self, folder, key=None):
        app = create_app(Settings(data_dir=folder))
        self.client, self.key = app.test_client(), key
        self.store, self.recorder = (
            app.extensions["plainfit"].store,
            app.extensions["plainfit"].recorder,
        )
        migrations.prepare(self.store)

    def call(self, method, path, status=200, **options):
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        response = self.client.open(f"/api/v1{path}", method=method, headers=headers, **options)
        assert response.status_code == status, response.text
        return response.json

    def predict(self, model="m@1", rows=(SUNNY,), **options):
        return self.call("POST", f"/models/{model}/predict", json={"rows": list(rows), **options})

    def write(self):
        """What its threads do each second."""
        for step in (self.recorder._bin, self.recorder._log.write, self.recorder._tally.write):
            recorder._attempt(step)

    def outcomes(self, actuals, model="m", status=200, **period):
        listed = [{"id": id, "actual": actual} for id, actual in actuals.items()]
        return self.call(
            "POST",
            f"/models/{model}/outcomes",
            status,
            json={"outcomes": listed},
            query_string=period,
        )

    def report(self, model="m@1", **period):
        return self.call("GET", f"/models/{model}/monitoring", query_string=period)

    def logged(self, model="m", **options):
        dataset = self.call("POST", "/datasets", 201, json={"log": model, **options})
        return self.call("GET", f"/datasets/{dataset['id']}/rows?limit=1000")["rows"]

    def segments(self):
        with self.store.database.open() as connection:
            return prediction_log.between(connection, "m", 0, math.inf)

    def count(self, table):
        with self.store.database.open() as connection:
            return connection.scalar(sa.select(sa.func.count()).select_from(table))

    def stray_blobs(self):
        with self.store.database.open() as connection:
            return set(self.store.blobs.listing()) - sweeping.referenced(connection)


def days_ago(service, monkeypatch, days, ids, row=SUNNY):
    with monkeypatch.context() as past:
        past.setattr(recorder, "time", SimpleNamespace(time=lambda: time.time() - days * DAY))
        service.predict(rows=[row] * len(ids), ids=ids)
    service.write()
