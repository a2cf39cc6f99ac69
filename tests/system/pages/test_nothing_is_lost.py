"""What a person chose or typed stays, and so does their place on the page."""

import pytest
from playwright.sync_api import expect

from tests.support.browsing import (
    check,
    choose_file,
    go,
    press,
    record,
    redraw,
    train,
    unfold,
    upload,
    want,
)
from tests.support.servers import CHURN, fresh_name

pytestmark = pytest.mark.slow


def test_the_enter_key_gives_no_answer_to_a_question(page, service):
    choose_file(page, "day,n\n01/02/2024,1\n03/04/2024,2\n05/06/2024,3\n")
    expect(page.locator(".question")).to_be_focused()
    unfold(page, "How to read this file")
    page.get_by_label("Dates").select_option("mdy")
    page.get_by_label("Column names").press("Enter")
    page.wait_for_url("**/ui/datasets/*")
    assert service.rows(record(page, service))[0]["day"] == "2024-01-02"


def test_the_effect_of_a_column_is_drawn_in_place(page, service):
    model = service.train(service.upload(CHURN), "logistic_regression", "churned")
    page.goto(f"/ui{service.path(model)}/learned", wait_until="networkidle")
    column = page.get_by_role("combobox", name="Column")
    column.scroll_into_view_if_needed()
    column.focus()
    top = column.bounding_box()["y"]
    assert page.evaluate("window.isSamePage = scrollY") > 0
    for _ in range(3):
        page.keyboard.press("ArrowDown")
    picture = page.get_by_alt_text(f"Plot: The effect of {model['features'][2]['name']}")
    expect(picture).not_to_have_js_property("naturalWidth", 0)
    expect(column).to_be_focused()
    assert page.evaluate("window.isSamePage") and column.bounding_box()["y"] == top
    page.reload()
    expect(picture).to_be_attached()


def test_what_was_typed_returns_with_its_algorithm_and_its_goal(page, service):
    page.goto(f"/ui/train?dataset={service.upload(CHURN, name=fresh_name())['id']}")
    redraw(page, "Algorithm", "knn")
    page.get_by_label("k", exact=True).fill("7")
    unfold(page, "Costs and probabilities")
    page.get_by_label("Cost of a miss").fill("9")
    page.get_by_label("Cost of a false alarm").fill("1")
    redraw(page, "Algorithm", "c45")
    want(page, "Groups")
    expect(page.get_by_label("Known groups")).to_have_value("")
    expect(page.get_by_label("k", exact=True)).to_have_value("")
    check(page)
    page.reload()
    want(page, "A class")
    train(page, algorithm="knn")
    asked = record(page, service)["asked"]
    assert (asked["target"], asked["params"]) == ("churned", {"k": 7})
    assert asked["costs"] == {"false_positive": 1, "false_negative": 9}


def test_a_type_survives_later_rows_and_a_new_name(page, service):
    def columns():
        return {each["name"]: each["type"] for each in record(page, service)["columns"]}

    upload(page, "zip,size\n" + "".join(f"{n % 4 + 10},{n * 1.5}\n" for n in range(30)))
    page.get_by_label("Type of zip").select_option("categorical")
    page.get_by_role("link", name="Later rows").click()
    expect(page.get_by_role("rowheader", name="10")).to_be_visible()
    page.get_by_label("First row").select_option("true")
    page.get_by_label("Column names").fill("code,area")
    go(page, "Apply these changes")
    assert columns() == {"code": "categorical", "area": "numeric"}
    page.get_by_label("Column names").fill("")
    go(page, "Apply these changes")
    assert columns() == {"zip": "categorical", "size": "numeric"}


def test_a_name_is_listed_once_and_its_history_is_deleted_together(page, service):
    name = fresh_name()
    ids = [service.upload(f"a,b\n1,{n}\n", name=name)["id"] for n in range(3)]
    page.reload()
    go(page, name)
    assert record(page, service)["id"] == ids[-1]
    go(page, "Delete this dataset")
    expect(page.get_by_text("All 3 datasets of this name go for good")).to_be_visible()
    check(page)
    page.get_by_role("link", name="Delete only").click()
    expect(page.get_by_text("The name keeps 2 other datasets")).to_be_visible()
    go(page, "Delete the dataset")
    assert record(page, service)["id"] == ids[1]
    go(page, "Delete this dataset")
    unseen = service.upload("a,b\n1,9\n", name=name)["id"]
    go(page, "Delete the dataset")
    kept = [id for id in (*ids, unseen) if service.api.get(f"/datasets/{id}").is_success]
    assert kept == [unseen]


def test_latitudes_are_shown_with_the_digits_that_tell_them_apart(page, service):
    rows = "".join(f"{51.5211 + n / 10_000:.4f},{100 + 3 * n + n % 2}\n" for n in range(30))
    upload(page, f"latitude,rent\n{rows}")
    expect(page.locator(".ends span").first).to_have_text("51.5211")
    expect(page.locator(".ends span").nth(1)).to_have_text("51.524")
    go(page, "Train a model")
    train(page, "rent", "linear_regression")
    assert 51.5211 <= float(page.get_by_label("latitude", exact=True).input_value()) <= 51.524
    unfold(page, "What if")
    page.get_by_label("What if this").select_option("latitude")
    press(page, "Predict")
    tried = page.get_by_role("group", name="What if").locator("td:first-child")
    expect(tried.first).to_be_visible()
    assert len(set(tried.all_inner_texts())) == tried.count() > 10
