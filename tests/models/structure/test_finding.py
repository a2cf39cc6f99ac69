import numpy as np
import pandas as pd
import pytest

from plainfit_models.core.run import Run
from plainfit_models.structure.entities import find_entities
from plainfit_models.structure.finding import Structure, find_structure
from tests.support import shapes
from tests.support.shapes import dates, measurements, yes_or_no
from tests.support.tables import table_of


def found(frame, excluded=()):
    columns = shapes.as_table(frame)
    return find_structure(columns.select(columns.columns.keys() - set(excluded)), columns, Run())


def old_rows(shape, seed=0):
    return shapes.SHAPES[shape](np.random.default_rng(seed))[0]


def is_strict(structure):
    return bool(structure.time or structure.entity or structure.duplicates)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ("patients", {"entity": "patient", "identifiers": ("patient",)}),
        ("machines", {"entity": "rig", "identifiers": ("rig",)}),
        ("twice", {"duplicates": 500}),
        (
            "snapshots",
            {"time": ("month",), "keys": ("customer_id",), "identifiers": ("customer_id",)},
        ),
        ("shop_sales", {"time": ("day",), "keys": ("shop", "item"), "is_series": True}),
        ("year_and_month", {"time": ("year", "month"), "keys": ("region",), "is_series": True}),
        ("repeated_day", {"time": ("day",), "keys": (), "is_series": True}),
        ("orders", {"time": ("ordered",)}),
    ],
)
def test_each_shape_is_found(shape, expected, seed):
    structure = found(old_rows(shape, seed))
    assert structure == Structure(**expected, step=structure.step)


@pytest.mark.parametrize(("count", "most"), [(15, 0), pytest.param(300, 5, marks=pytest.mark.slow)])
def test_plain_tables_are_seldom_split_strictly(count, most):
    rngs = map(np.random.default_rng, range(count))
    tables = (shapes.plain(rng, int(40 * 30 ** rng.random()), 0)[0] for rng in rngs)
    assert sum(is_strict(found(table)) for table in tables) <= most


def test_an_entity_or_a_time_binds_the_rows_though_it_is_no_feature():
    assert found(old_rows("patients"), excluded=["patient"]).entity == "patient"
    assert found(old_rows("shop_sales"), excluded=["day"]).time == ("day",)


def test_a_measurement_that_tells_patients_apart_groups_them_and_stays_a_feature():
    rows = old_rows("patients")
    heights = np.random.default_rng(1).normal(170, 10, 2000).round(3)
    rows = rows.assign(height=heights[rows.patient]).drop(columns="patient")
    assert found(rows) == Structure(entity="height")


def test_patients_who_all_visit_on_the_same_days_are_still_tested_as_new_patients():
    rows = old_rows("patients")
    rows = rows.assign(seen=dates("2024-01-01", 7 * (rows.index % 6)))
    assert found(rows) == Structure(entity="patient", identifiers=("patient",))


def test_a_column_that_completes_a_series_by_accident_is_not_its_key():
    rows = old_rows("shop_sales")
    rows.insert(0, "visitors", np.random.default_rng(0).integers(2000, size=len(rows)))
    assert found(rows).keys == ("shop", "item")


def test_a_quantity_that_the_file_is_sorted_by_is_no_entity():
    rng, dose = np.random.default_rng(0), np.repeat(np.arange(1, 61), 4)
    rows = measurements(rng, 240).assign(dose=dose, level=dose + rng.normal(size=240))
    assert found(rows.assign(y=dose + rng.normal(0, 0.1, 240))) == Structure()


@pytest.mark.parametrize("name", ["product_id", "zip", "kind"])
def test_a_category_with_many_values_stays_a_feature(name):
    rng = np.random.default_rng(0)
    kinds = rng.integers(100, size=1000)
    rows = measurements(rng, 1000).assign(y=rng.normal(size=100)[kinds] + rng.normal(0, 0.1, 1000))
    assert found(rows.assign(**{name: [f"k{kind}" for kind in kinds]})) == Structure()


@pytest.mark.parametrize(("copies", "expected"), [(1, False), (2, True), (3, True)])
def test_copies_are_told_from_chance_among_a_few_categories(copies, expected):
    rng = np.random.default_rng(0)
    lean = rng.normal(size=400)
    rows = pd.DataFrame({f"vote{n}": yes_or_no(rng, 3 * lean) for n in range(12)})
    rows = pd.concat([rows.assign(y=yes_or_no(rng, 3 * lean))] * copies)
    assert bool(found(rows).duplicates) == expected


def test_a_number_under_any_name_is_an_entity_in_a_shuffled_file():
    rows = old_rows("patients").rename(columns={"patient": "Fall"}).sample(frac=0.7, random_state=0)
    assert found(rows) == Structure(entity="Fall", identifiers=("Fall",))


def test_texts_that_were_oversampled_are_duplicates():
    rng = np.random.default_rng(0)
    numbers = [*range(300), *rng.integers(50, size=200).tolist()]
    values = {"text": [f"message {n}" for n in numbers], "y": [str(n < 50) for n in numbers]}
    table = table_of(values, "y", texts=["text"])
    assert find_structure(table, table, Run()).duplicates == 200


def test_an_amount_that_is_mostly_zero_is_no_entity():
    rng = np.random.default_rng(0)
    area = np.where(rng.random(1000) < 0.88, 0, rng.integers(1, 400, 1000))
    rows = measurements(rng, 1000).assign(area=area, kind=np.where(area > 0, "built", "none"))
    assert not find_entities(shapes.as_table(rows.assign(y=rows.x0 + area)))
