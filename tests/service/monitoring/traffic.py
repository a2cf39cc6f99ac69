"""Short ways to send a model traffic, and to read what became of it."""

import csv
import io

from tests.support.servers import CHURN, ok, until

CUSTOMERS = list(csv.DictReader(io.StringIO(CHURN.read_text())))


def report(server, version, rows=0, **period):
    """A version's report, once it has at least so many rows."""

    def counted():
        found = ok(server.api.get(f"{server.path(version)}/monitoring", params=period))
        return found["row_count"] >= rows and found

    return until(counted)


def column(found, name):
    return next(each for each in found["columns"] if each["column"] == name)


def shares(found, side="live"):
    return {each["label"]: each[side] for each in found["bins"] if each[side]}


def set_log(server, version, **settings):
    return ok(server.api.put(f"/models/{version['name']}/log", json={"enabled": True, **settings}))


def log_of(server, version):
    return ok(server.api.get(f"/models/{version['name']}/log"))


def send_outcomes(server, version, actuals):
    outcomes = [{"id": id, "actual": actual} for id, actual in actuals.items()]
    return server.api.post(f"/models/{version['name']}/outcomes", json={"outcomes": outcomes})


def logged_rows(server, version, **options):
    dataset = ok(server.api.post("/datasets", json={"log": version["name"], **options}), 201)
    return server.rows(dataset, 100_000)
