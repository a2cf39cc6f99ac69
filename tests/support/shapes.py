"""Seeded tables whose rows depend on one another in the usual ways, and plain ones.

Each shape gives the rows to train on, and the new rows that a model of them would then be asked
about. The target is always `y`.
"""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from tests.support.tables import public_file, table_of


def yes_or_no(rng, log_odds):
    return np.where(rng.logistic(size=len(log_odds)) < log_odds, "yes", "no")


def measurements(rng, rows, count=4):
    return pd.DataFrame(rng.normal(size=(rows, count)).round(3)).add_prefix("x")


def dates(start, days):
    return pd.Timestamp(start) + pd.to_timedelta(days, "D")


def cut(frame, is_old):
    return frame[is_old], frame[~is_old]


def patients(rng):
    """Six visits each, with a diagnosis that belongs to the patient."""
    people = measurements(rng, 1200)
    visits = people.assign(y=yes_or_no(rng, people.x0), patient=np.arange(1200) + 1001)
    visits = visits.loc[visits.index.repeat(6)].reset_index(drop=True)
    visits[list(people)] += measurements(rng, len(visits)) / 10
    return cut(visits.round(3), visits.patient <= 1200)


def machines(rng):
    """Codes under a name that says nothing, in no order, and with unequal numbers of rows."""
    units, unit = measurements(rng, 1200), rng.integers(1200, size=7200)
    rows = units.loc[unit].reset_index(drop=True) + measurements(rng, len(unit)) / 10
    y = 3 * rows.x0 + rng.normal(0, 3, 1200)[unit] + rng.normal(size=len(unit))
    return cut(rows.assign(rig=[f"R{n:04}" for n in unit], y=y).round(3), unit < 200)


def twice(rng):
    rows = measurements(rng, 3500)
    old, new = cut(rows.assign(y=yes_or_no(rng, rows.x0)), rows.index < 500)
    return pd.concat([old, old]).sample(frac=1, random_state=rng), new


def snapshots(rng):
    """Customers at each month's start, whose state changes slowly."""
    count, frames = 400, []
    traits, state = measurements(rng, count, 3), rng.normal(size=count)
    for month in pd.date_range("2023-01-01", periods=14, freq="MS"):
        state = 0.9 * state + 0.44 * rng.normal(size=count)
        use = (state + rng.normal(size=count)).round(2)
        y = yes_or_no(rng, traits.x0 + 2.5 * state - 1)
        frames.append(traits.assign(customer_id=np.arange(count) + 1, month=month, use=use, y=y))
    rows = pd.concat(frames, ignore_index=True)
    return cut(rows, rows.month < "2024-01-01")


def shop_sales(rng):
    """By shop, item and day, each with a level that wanders. Some days are absent."""
    days, frames = np.arange(230), []
    for shop in "ABCD":
        for item in range(1, 6):
            level = rng.uniform(100, 200) + rng.normal(0, 2, len(days)).cumsum()
            y = (level + 15 * (days % 7 > 4) + rng.normal(0, 3, len(days))).round(1)
            frames.append(pd.DataFrame({"day": dates("2024-01-01", days), "shop": shop, "y": y}))
            frames[-1]["item"] = item
    rows = pd.concat(frames, ignore_index=True).sample(frac=0.95, random_state=rng)
    return cut(rows, rows.day < dates("2024-01-01", 204))


def year_and_month(rng):
    months = np.tile(np.arange(108), 6)
    region = np.repeat(np.arange(6), 108)
    y = 500 + 40 * region + 6 * months + 50 * np.sin(months * np.pi / 6)
    rows = pd.DataFrame({"year": 2015 + months // 12, "month": months % 12 + 1})
    rows = rows.assign(region=[f"r{n}" for n in region], y=y + rng.normal(0, 15, len(y)))
    return cut(rows.round(1), months < 96)


def repeated_day(rng):
    """One series that grows, with one of its rows entered twice."""
    days = np.arange(900)
    y = 200 + 0.3 * days + 30 * (days % 7 > 4) + rng.normal(0, 8, len(days))
    old, new = cut(pd.DataFrame({"day": dates("2022-01-03", days), "y": y.round(1)}), days < 800)
    return pd.concat([old, old.iloc[[300]]]), new


def orders(rng):
    """Several a day, at prices that rise."""
    days = np.sort(rng.integers(450, size=1800))
    rows = measurements(rng, len(days)).assign(ordered=dates("2023-01-01", days))
    y = 100 + 5 * rows.x0 + 0.15 * days + rng.normal(0, 3, len(days))
    return cut(rows.assign(y=y.round(2)), days < 400)


def plain(rng, rows=800, new_rows=3000):
    """Independent rows, with columns that could be mistaken for a structure."""
    count = rows + new_rows
    frame = measurements(rng, count, int(rng.integers(1, 6))).round(int(rng.integers(1, 4)))
    age, tenure, town = (rng.integers(most, size=count) for most in (22_000, 2000, 60))
    lures = {
        "birthday": (dates("2005-01-01", -age), age / 8000),
        "signed_up": (dates("2024-01-01", -tenure), tenure / 800),
        "date": (dates("2024-01-01", rng.integers(300, size=count)), 0),
        "entered": (dates("2015-01-01", np.arange(count)), 0),
        "kind": ([f"k{n}" for n in town], rng.normal(size=60)[town]),
        "age": (18 + age // 365, age / 8000),
        "customer_id": (rng.integers(rows // 2, size=count), 0),
        "year": (2020 + rng.integers(4, size=count), 0),
        "month": (1 + rng.integers(12, size=count), 0),
    }
    signal = frame.x0 * rng.uniform(0.5, 3)
    for name, (cells, effect) in lures.items():
        if rng.random() < 0.5:
            frame[name], signal = cells, signal + effect
    signal -= signal.mean()
    y = yes_or_no(rng, signal) if rng.random() < 0.5 else signal + rng.normal(size=count)
    return cut(frame.assign(y=y), frame.index < rows)


SHAPES = {
    shape.__name__: shape
    for shape in (
        *(patients, machines, twice, snapshots),
        *(shop_sales, year_and_month, repeated_day, orders, plain),
    )
}


def cdnow_snapshots(customers=None):
    """Each customer's history at each month's start, and whether they buy in the next 90 days."""
    bought = pd.read_csv(public_file("events/cdnow.csv.gz"), parse_dates=["date"])
    if customers:
        bought = bought[bought.customer_id % (bought.customer_id.max() // customers) == 0]
    frames = []
    for month in pd.date_range("1997-04-01", "1998-04-01", freq="MS"):
        past = bought[bought.date < month].groupby("customer_id")
        soon = bought[bought.date.between(month, month + pd.Timedelta(days=89))].customer_id
        frame = past.agg(orders=("date", "size"), spent=("dollar_value", "sum")).round(2)
        frame["days_since_first"] = (month - past.date.min()).dt.days
        frame["days_since_last"] = (month - past.date.max()).dt.days
        frames.append(frame.assign(month=month, y=np.where(frame.index.isin(soon), "yes", "no")))
    return pd.concat(frames).reset_index()


def as_table(frame):
    """The library's table, in which every column is a feature."""
    times = list(frame.select_dtypes("datetime"))
    days = {name: (frame[name] - pd.Timestamp(0)) / pd.Timedelta(days=1) for name in times}
    task = "regression" if pd.api.types.is_numeric_dtype(frame.y) else "classification"
    table = table_of(frame.assign(**days).to_dict("list"), "y", task)
    features = [replace(c, type="date") if c.name in times else c for c in table.schema.features]
    return replace(table, schema=replace(table.schema, features=tuple(features)))


def trained(server, rows, kind, **request):
    """`kind` is an algorithm, or "linear" for the linear model that suits the target."""
    linear = "linear_regression" if pd.api.types.is_numeric_dtype(rows.y) else "logistic_regression"
    dataset = server.upload(rows.to_csv(index=False))
    return server.train(dataset, linear if kind == "linear" else kind, "y", **request)


def reported_score(version):
    """The AUC for classes, and the RMSE for numbers."""
    return version["evaluation"]["metrics"]["roc_auc" if version["classes"] else "rmse"]


def true_score(server, version, rows):
    """The same score on these rows, and for numbers the share of them that 90% ranges hold."""
    reply = server.api.post(
        f"{server.path(version)}/predict",
        content=rows.drop(columns="y").to_csv(index=False),
        params={} if version["classes"] else {"interval": 0.9},
        headers={"Content-Type": "text/csv", "Accept": "text/csv"},
    )
    assert reply.status_code == 200, reply.text
    answers, y = pd.read_csv(io.BytesIO(reply.content)), rows.y.to_numpy()
    if version["classes"]:
        return roc_auc_score(y == "yes", answers.probability_yes), None
    held = np.mean((answers.low <= y) & (y <= answers.high))
    return np.sqrt(np.mean((answers.prediction - y) ** 2)), held


def reported_and_true(server, old, new, kind, **request):
    version = trained(server, old, kind, **request)
    return reported_score(version), *true_score(server, version, new)
