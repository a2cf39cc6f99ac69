"""Values as they are published: periods, short years, bounds, currencies, markers and offsets."""

import random
from datetime import date, datetime, timedelta

import numpy as np
import pytest

from plainfit.datasets.storage import StoredRows
from plainfit.datasets.upload import read_file
from plainfit.settings import Settings
from plainfit.tabular.grid import TypedCell
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.recipe import Invalid, Recipe
from plainfit_models.core.schema import Column
from tests.service.tabular.reading import read, values_of

pytestmark = pytest.mark.usefixtures("either_size")
THIS_YEAR = date.today().year


def column(cells, name="x", **options):
    """The stored values, which the recipe must also give for the same cells, and the whole."""
    found = read(
        f"{name};other\n" + "".join(f"{cell};a\n" for cell in cells), header=True, **options
    )
    values, kind = found.columns[name], found.types[name]
    if kind in ("numeric", "date", "time"):
        recipe = Recipe(Column(name, kind), found.profiles[name]["read_as"])
        assert [recipe.column.show(recipe.read(str(cell))) for cell in cells] == values
    return values, found


@pytest.mark.parametrize(
    ("cells", "name", "values"),
    [
        (["Jan-15", "Feb-15", "Dec-22"], "x", ["2015-01-01", "2015-02-01", "2022-12-01"]),
        (["2024 Q3", "2024Q4", "Q1 2025"], "x", ["2024-07-01", "2024-10-01", "2025-01-01"]),
        (["2024-W07", "2020-W53"], "x", ["2024-02-12", "2020-12-28"]),
        (["2024M01", "02/2024", "2024 Mar"], "x", ["2024-01-01", "2024-02-01", "2024-03-01"]),
        ([202401, 202412], "month", ["2024-01-01", "2024-12-01"]),
        ([20240131, 20240229], "order_date", ["2024-01-31", "2024-02-29"]),
        ([45292, 45351], "OrderDate", ["2024-01-01", "2024-02-29"]),
        (["10/03/2004 18.00.00", "13/03/2004"], "x", ["2004-03-10T18:00:00", "2004-03-13"]),
        (["18.00.00", "01.02.03", "23.59.59"], "x", ["18:00:00", "01:02:03", "23:59:59"]),
        (["18.01.04", "01.02.03"], "x", ["2004-01-18", "2003-02-01"]),
        (["01.13.2024", "01.02.2024"], "x", ["2024-01-13", "2024-01-02"]),
        ([" $-   ", " $937.50 ", "$ -"], "x", [0, 937.5, 0]),
        (["- €", "1,5 €"], "x", [0, 1.5]),
        ([202401, 202412], "price", [202401, 202412]),
        ([202401, 202413], "month", [202401, 202413]),
        ([45292, 45351], "sales to date", [45292, 45351]),
        ([3, 17], "date", [3, 17]),
    ],
)
def test_a_spelling_has_its_value(cells, name, values):
    assert column(cells, name)[0] == values


def test_months_as_numbers_need_no_heading_if_there_are_many():
    months = [f"{year}{month:02}" for year in (2022, 2023) for month in range(1, 13)]
    assert column(months)[0] == [f"{each[:4]}-{each[4:]}-01" for each in months]


def test_days_of_a_month_are_no_years():
    days = [f"{month}-{day:02}" for month in ("Jan", "Mar") for day in range(1, 32)]
    assert column(days)[0] == days


def test_day_numbers_can_be_made_dates():
    assert column([45292.75], types={"x": "date"})[0] == ["2024-01-01T18:00:00"]
    of_plain_dates = Recipe(Column("x", "date"), {})
    assert of_plain_dates.read(45292) == of_plain_dates.read("2024-01-01")
    with pytest.raises(Invalid):
        of_plain_dates.read(19723)  # The same day, counted from 1970.


def test_the_order_that_is_recorded_is_the_one_that_was_used():
    for cells, day, order in (
        (["01.02.2024"], "2024-01-02", "m.d.y"),
        (["01.02.2024", "13.02.2024"], "2024-02-01", "dmy"),
    ):
        values, found = column(cells, date_format="mdy")
        assert (values[0], found.profiles["x"]["read_as"]["date_format"]) == (day, order)


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("x", THIS_YEAR - 86, THIS_YEAR - 25),
        ("x", THIS_YEAR - 80, THIS_YEAR),
        ("x", THIS_YEAR - 2, THIS_YEAR + 29),
        ("x", THIS_YEAR + 1, THIS_YEAR + 6),
        ("date_of_birth", THIS_YEAR - 96, THIS_YEAR - 70),
        ("born", THIS_YEAR - 99, THIS_YEAR),
    ],
)
def test_two_digit_years_go_by_the_whole_column(name, first, last):
    days = [date(year, 3, 15) for year in range(first, last + 1)]
    assert column([f"{day:%d/%m/%y}" for day in days], name)[0] == list(map(str, days))


def test_bounds_and_infinities_keep_their_order():
    ascending = ["-inf", "<0.6", 0.6, *range(1, 15), ">14", "inf"]
    values, found = column(ascending + ["<0.6"] * 15)
    assert (np.diff(values[: len(ascending)]) > 0).all()
    assert found.warnings["bounded_values"]["count"] == 19


def test_bounds_among_ranges_are_categories():
    cells = ["<18", "18", "19", ">19"] * 9
    assert column(cells)[0] == cells


def test_a_stray_that_was_trained_on_can_be_predicted_and_no_other():
    values, found = column([*range(20, 2, -1), "tbd", 4])
    assert values[-2:] == [None, 4]
    with pytest.raises(Invalid):
        Recipe(Column("x", "numeric"), found.profiles["x"]["read_as"]).read("soon")


def test_several_currencies_are_not_one_quantity():
    dollars = [f"${n}" for n in range(30)]
    _, found = column(dollars + [f"¥{n}00" for n in range(1, 19)])
    assert (
        found.types["x"] == "categorical" and "$ and ¥" in found.warnings["mixed_units"]["detail"]
    )
    values, found = column([*dollars, "USD 7", "¥900"])
    assert values[-3:] == [29, 7, None] and "¥900" in found.warnings["stray_values"]["detail"]


def test_a_marker_is_found_however_its_number_is_spelt():
    assert column(["1,5", "-999,0", "-999", "-999,00"], missing=["-999"])[0] == [1.5, *[None] * 3]


def sensors(marker, columns="abc", **options):
    rng = random.Random(0)
    rows = [[round(rng.uniform(5, 30), 1) for _ in "abc"] for _ in range(60)]
    for row in rows[10:15]:
        row[: len(columns)] = [marker] * len(columns)
    return read("a,b,c\n" + "".join(",".join(map(str, row)) + "\n" for row in rows), **options)


@pytest.mark.parametrize("marker", [-200, 9999, -99.9])
def test_a_far_value_in_several_columns_is_a_marker(marker):
    found = sensors(marker)
    assert [each["missing"] for each in found.profiles.values()] == [5, 5, 5]
    assert found.columns["b"][10:15] == [None] * 5 and found.profiles["b"]["max"] <= 30
    assert found.warnings["missing_marker"]["count"] == 5
    assert np.isnan(Recipe(Column("a", "numeric"), found.profiles["a"]["read_as"]).read(marker))


@pytest.mark.parametrize(
    ("marker", "columns", "options"),
    [(-200, "a", {}), (0, "abc", {}), (255, "abc", {}), (-200, "abc", {"missing": []})],
)
def test_any_other_value_stays(marker, columns, options):
    assert sensors(marker, columns, **options).columns["a"][10] == marker


def test_times_go_by_the_wall_clock_and_are_ordered_by_the_instant(tmp_path):
    """As the clocks go back, ten past two comes after half past."""
    cells = ["2024-10-27T02:30:00+02:00", "2024-10-27T02:10:00+01:00", "2024-10-28T00:00:00+01:00"]
    (file := tmp_path / "file").write_text("at\n" + "\n".join(cells))
    summary = read_file(file, tmp_path / "rows", ReadOptions(), Settings())
    with StoredRows(tmp_path / "rows", summary["columns"], tmp_path) as stored:
        assert values_of(stored)["at"] == [cells[0][:19], cells[1][:19], "2024-10-28"]
        assert [text for (text,) in stored.rows()] == cells
        instants = [datetime.fromisoformat(text).timestamp() for text in cells]
        assert (stored.instants("at") * 86_400).tolist() == pytest.approx(instants, abs=0.01)


@pytest.mark.parametrize(
    ("reading", "sent", "hour"),
    [
        ({"utc_offsets": [60, 120]}, "09:00+02:00", 9),
        ({"utc_offsets": []}, "09:00+02:00", 9),
        ({"utc_offsets": [0]}, "09:00+02:00", 7),
        ({}, "09:00+02:00", 7),
        ({"utc_offsets": [540]}, "00:00Z", 9),
        ({"utc_offsets": [0, 60]}, "09:00Z", 9),
        ({"utc_offsets": [60, 120]}, "07:00Z", None),
    ],
)
def test_a_time_is_put_on_the_clock_that_training_had(reading, sent, hour):
    recipe = Recipe(Column("at", "date"), reading)
    if hour is None:
        with pytest.raises(Invalid, match="local offset"):
            recipe.read(f"1970-01-01T{sent}")
    else:
        assert timedelta(days=recipe.read(f"1970-01-01T{sent}")) == timedelta(hours=hour)


@pytest.mark.parametrize(
    ("reading", "values"),
    [
        ({"unit": "%"}, [7, 7, 0.5]),
        ({"unit": "%", "fraction": True}, [0.07, 0.07, 0.5]),
        ({}, [None, 0.07, 0.5]),
    ],
)
def test_a_percentage_takes_its_columns_scale_and_a_plain_number_stays(reading, values):
    recipe = Recipe(Column("x", "numeric"), reading)
    for sent, value in zip(["7%", TypedCell("7%", 0.07, "%"), 0.5], values, strict=True):
        if value is None:
            with pytest.raises(Invalid, match="%"):
                recipe.read(sent)
        else:
            assert recipe.read(sent) == value
