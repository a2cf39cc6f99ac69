"""From a table of sales to next month's forecast, by the pages alone."""

import math

import pytest
from playwright.sync_api import expect

from tests.support.browsing import (
    check,
    choose_file,
    go,
    press,
    record,
    train,
    upload,
    want,
)
from tests.support.servers import fresh_name, ok, until

pytestmark = pytest.mark.slow
LEVELS = {"north": 100, "south": 40}


def sold(shop, month):
    return round(LEVELS[shop] * (1 + 0.3 * math.sin(month * math.pi / 6)) + month * 7 % 5)


def sales(months):
    rows = (
        f"{2021 + n // 12}-{n % 12 + 1:02}-01,{s},{sold(s, n)}\n" for n in months for s in LEVELS
    )
    return "month,shop,sold\n" + "".join(rows)


def test_a_series_offers_a_forecast_first_and_moves_on_with_next_month(page, service):
    def north():
        found = ok(service.api.post(f"/models/{name}/forecast", json={}))["forecasts"]
        return [each for each in found if each["shop"] == "north"]

    upload(page, sales(range(48)), f"{(name := fresh_name())}.csv")
    check(page)
    go(page, "Forecast")
    expect(page.get_by_role("radio").first).to_be_checked()
    check(page)
    train(page, **{"Periods ahead": "3"})
    assert record(page, service)["task"] == "forecast"
    expected = [sold("north", month) for month in range(48, 51)]
    assert [each["prediction"] for each in north()] == pytest.approx(expected, abs=5)
    check(page)
    page.evaluate("window.isSamePage = true")
    page.get_by_role("combobox", name="Series").select_option(label="south")
    first = page.get_by_role("group", name="Forecasts").get_by_role("cell").nth(1)
    until(lambda: abs(float(first.inner_text()) - sold("south", 48)) < 5)
    assert page.evaluate("window.isSamePage")
    go(page, "Update with new rows")
    choose_file(page, sales([48]))
    expect(page.get_by_role("heading", name="Put version 2 in production?")).to_be_visible()
    check(page)
    assert north()[0]["month"] == "2025-01-01"
    go(page, "Put it in production")
    assert [each["month"] for each in north()] == ["2025-02-01", "2025-03-01", "2025-04-01"]


def test_orders_that_share_a_day_are_added_up_on_request(page, service):
    orders = (
        f"2024-{n // 84 + 1:02}-{n // 3 % 28 + 1:02},{n % 3 + 1.5 + n % 5 / 10}\n"
        for n in range(420)
    )
    upload(page, "day,amount\n" + "".join(orders))
    go(page, "Train a model")
    want(page, "A forecast")
    press(page, "Train")
    expect(page.locator(".trouble")).to_contain_text("“Rows that share a period”")
    go(page, "Add them up")
    train(page, algorithm="seasonal_naive")
    assert record(page, service)["request"]["forecast"]["combine"] == "sum"


def test_a_sheet_with_months_across_the_top_becomes_a_series(page, service):
    months = [f"{2022 + n // 12}-{n % 12 + 1:02}" for n in range(36)]
    lines = [["shop", *months], *([s, *(str(sold(s, n)) for n in range(36))] for s in LEVELS)]
    upload(page, "\n".join(map(",".join, lines)))
    page.get_by_label("Periods run across the top").check()
    go(page, "Apply these changes")
    assert record(page, service)["row_count"] == 72
    expect(page.get_by_label("Periods run across the top")).to_be_checked()
    expect(page.get_by_role("button", name="Forecast")).to_be_visible()
