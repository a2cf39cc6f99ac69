"""A value in appended rows means what it would have meant in the dataset's own file."""

import pytest

from tests.service.tabular.reading import read


def test_infinity_lies_beyond_the_datasets_numbers_too(either_size):
    first = read("x,kind\n0,a\n400,b\n1000,a\n")
    added = read("x,kind\n1,a\n2,b\ninf,a\n-inf,b\n", like=first)
    assert added.columns["x"] == [1, 2, 1100, -100]


@pytest.mark.parametrize(
    ("first", "replacement", "added", "values"),
    [
        (["1.234,5", "7,25"], "1.500", ["2.5", "3.25"], [2.5, 3.25, 1500]),
        (["1,234.5", "7.25"], "0.5", ["2,5", "1.234"], [2.5, 1234, 0.5]),
        (["5%", "7,5%"], "20%", ["2.5%", "3%"], [2.5, 3, 20]),
        (
            ["13/01/2024", "14/01/2024"],
            "01/02/2024",
            ["03/13/2024", "03/04/2024"],
            ["2024-03-13", "2024-03-04", "2024-02-01"],
        ),
    ],
)
def test_a_replacement_keeps_its_own_notation(first, replacement, added, values, either_size):
    lines = "".join(f"{cell};a\n" for cell in (*first, "tbd"))
    dataset = read("x;kind\n" + lines, replace={"x": {"tbd": replacement}})
    lines = "".join(f'"{cell}",a\n' for cell in (*added, "tbd"))
    found = read("x,kind\n" + lines, like=dataset)
    assert found.columns["x"] == values
    assert found.profiles["x"]["read_as"]["replace"] == {"tbd": replacement}
