"""Periods across the top of a table become rows."""

from datetime import date

import pytest

from plainfit.errors import Problem
from tests.service.tabular.reading import read, sheet


def rows_of(content):
    found = read(content, unpivot=True).columns
    return [tuple(found), *zip(*found.values(), strict=True)]


def test_months_become_rows_without_their_totals(either_size):
    header = ["Product", date(2024, 1, 1), date(2024, 2, 1), "Total"]
    rows = [["Bolt", 41, 49, 90], ["Nut", 22, None, 22], ["Cog", 3, 7, 10], ["Total", 66, 56, 122]]
    assert rows_of(sheet([["Sales"], [], header, *rows])) == [
        ("Product", "period", "value"),
        ("Bolt", "2024-01-01", 41),
        ("Bolt", "2024-02-01", 49),
        ("Nut", "2024-01-01", 22),
        ("Cog", "2024-01-01", 3),
        ("Cog", "2024-02-01", 7),
    ]


@pytest.mark.parametrize("pattern", ["{}", "Y{}", "Sales {}", "{0} [YR{0}]"])
def test_the_year_is_taken_from_a_name(pattern):
    content = f"Market,{pattern.format(2023)},{pattern.format(2024)}\nPeru,5.5,6.5\n"
    assert rows_of(content) == [
        ("Market", "period", "value"),
        ("Peru", 2023, 5.5),
        ("Peru", 2024, 6.5),
    ]


def test_each_measure_gets_a_column():
    content = "shop,sold_2023,sold_2024,price_2023,price_2024\na,1,2,3.5,4.5\n"
    assert rows_of(content)[::2] == [("shop", "period", "sold", "price"), ("a", 2024, 2, 4.5)]


def test_years_down_and_months_across_make_one_period():
    assert rows_of("Year,Jan,Feb\n2023,1,2\n2024,3,\n") == [
        ("period", "value"),
        ("2023-01-01", 1),
        ("2023-02-01", 2),
        ("2024-01-01", 3),
    ]


def test_a_table_with_no_periods_is_refused():
    with pytest.raises(Problem, match="unpivot"):
        read("a,b\n1,2\n", unpivot=True)


def test_the_option_reaches_the_reader(server):
    dataset = server.upload("shop,2023,2024\na,1,2\nb,5,9\n", unpivot="true")
    assert (dataset["row_count"], dataset["read_as"]["unpivot"]) == (4, True)
