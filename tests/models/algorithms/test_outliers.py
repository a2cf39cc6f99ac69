"""What `outliers` must find, on tables whose rules are known."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from plainfit_models import catalog
from plainfit_models.core.errors import Refusal
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column, Schema
from plainfit_models.core.table import Table
from tests.support.tables import one_row, table_of

MONDAY = 19_002
PARCELS = Schema(
    (
        Column("weight", "numeric"),
        Column("fee", "numeric"),
        Column("balance", "numeric"),
        Column("city", "categorical", ("Lyon", "Oslo", "Paris")),
        Column("currency", "categorical", ("EUR", "NOK")),
        Column("sent", "date"),
        Column("collected", "time"),
    ),
    "anomaly",
)
USUAL = {
    "weight": 20,
    "fee": 60,
    "balance": 5,
    "city": "Oslo",
    "currency": "NOK",
    "sent": MONDAY + 70,
    "collected": 12 * 3600,
}


def parcels(count, seed):
    """The fee follows the weight and the currency the city. Parcels go in working hours."""
    rng = np.random.default_rng(seed)
    weight, city = rng.lognormal(3, 0.4, count), rng.choice(["Lyon", "Oslo", "Paris"], count)
    values = {
        "weight": weight,
        "fee": 3 * weight * rng.normal(1, 0.03, count),
        "balance": np.where(rng.random(count) < 0.2, np.nan, rng.normal(0, 50, count)),
        "city": city,
        "currency": np.where(city == "Oslo", "NOK", "EUR"),
        "sent": MONDAY + 7 * rng.integers(30, size=count) + rng.integers(5, size=count),
        "collected": rng.uniform(9, 17, count) * 3600,
    }
    return Table.of(PARCELS, values)


def fit(table, run=None, **params):
    learner = catalog.parse({"algorithm": "outliers", "params": params})
    learner.check(table.schema, len(table))
    return learner.fit(table, run or Run())


@cache
def parcel_model(share=0.05):
    return fit(parcels(1500, 0), share=share)


@pytest.mark.parametrize(
    ("change", "culprits"),
    [
        ({"fee": 6000}, {"fee"}),
        ({"fee": 0.6}, {"fee"}),
        ({"weight": -20}, {"weight"}),
        ({"balance": -5000}, {"balance"}),
        ({"weight": None}, {"weight"}),
        ({"city": "Atlantis"}, {"city"}),
        ({"sent": MONDAY + 76}, {"sent"}),
        ({"sent": MONDAY - 7 * 5000}, {"sent"}),
        ({"sent": MONDAY + 7 * 5000}, {"sent"}),
        ({"collected": 3 * 3600}, {"collected"}),
        ({"currency": "EUR"}, {"city", "currency"}),
        ({"weight": 13, "fee": 90}, {"weight", "fee"}),
    ],
)
def test_a_strange_row_is_unusual_for_the_columns_that_were_changed(change, culprits):
    model, row = parcel_model(), one_row(PARCELS, **USUAL | change)
    answer, (explanation,) = model.predict(row), model.explain(row)
    assert model.labels[answer.values[0]] is True
    items = explanation["contributions"]
    assert {item["column"] for item in items[: len(culprits)]} == culprits
    assert sum(item["contribution"] for item in items) == pytest.approx(answer.scores[0])


@pytest.mark.parametrize("change", [{}, {"balance": None}, {"sent": MONDAY + 7 * 60}], ids=str)
def test_a_usual_row_a_usual_gap_and_a_later_date_are_not_unusual(change):
    assert not parcel_model().predict(one_row(PARCELS, **USUAL | change)).values[0]


@pytest.mark.parametrize("share", [0.01, 0.05])
def test_the_share_holds_for_training_rows_and_for_fresh_ones(share):
    model = parcel_model(share)
    assert model.predict(parcels(1500, 0)).values.mean() == pytest.approx(share, abs=1 / 1500)
    standard_error = (share * (1 - share) * (1 / 1500 + 1 / 6000)) ** 0.5
    fresh = model.predict(parcels(6000, 1)).values.mean()
    assert fresh == pytest.approx(share, abs=3 * standard_error)


def test_wrong_training_rows_do_not_vouch_for_themselves_and_are_listed():
    table, wrong = parcels(1000, 2), np.arange(1000) % 200 == 7
    table = replace(table, columns=table.columns | {"fee": table["fee"] * np.where(wrong, 100, 1)})
    model = fit(table)
    assert model.predict(table).values[wrong].all()
    listed = model.describe()["strangest"]["rows"][:5]
    assert {(row[0], row[2]) for row in listed} == {(n, "fee") for n in np.flatnonzero(wrong)}


def test_the_description_names_the_column_that_each_one_follows():
    relations = dict(parcel_model().describe()["relations"]["rows"])
    expected = {"fee": "weight", "weight": "fee", "currency": "city", "city": "currency"}
    assert expected.items() <= relations.items()


def test_among_repeated_rows_only_the_lone_combination_is_unusual():
    values = {"a": ["x"] * 100 + ["y"] * 100 + ["x"], "b": ["p"] * 100 + ["q"] * 101}
    table = table_of(values, task="anomaly")
    assert np.flatnonzero(fit(table).predict(table).values).tolist() == [200]


def test_a_category_of_many_levels_is_judged_by_how_rare_each_is():
    shops = [f"shop {number % 100}" for number in range(2000)] + ["stall"]
    table = table_of({"shop": shops}, task="anomaly")
    assert fit(table).predict(table).scores.argmax() == 2000


def test_a_handful_of_rows_is_refused():
    with pytest.raises(Refusal, match="needs 10 rows"):
        fit(parcels(9, 0))
