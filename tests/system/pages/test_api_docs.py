"""The page on which the API can be tried."""

import pytest
from playwright.sync_api import expect


@pytest.mark.slow
def test_a_form_on_the_docs_page_sends_only_what_is_filled_in(browser, direct):
    page = browser.new_page()
    page.goto(f"{direct.url}/docs")
    upload = page.locator(".opblock[id$='-upload_dataset']")
    upload.locator(".opblock-summary-control").click()
    upload.get_by_role("button", name="Try it out").click()
    file = {"name": "gaps.csv", "mimeType": "text/csv", "buffer": b"x,y\n1,a\nNA,b\n3,a\n"}
    upload.locator("input[type=file]").set_input_files(file)
    with page.expect_response("**/api/v1/datasets*") as caught:
        upload.get_by_role("button", name="Execute").click()
    assert caught.value.status == 201, caught.value.text()
    assert [row["x"] for row in direct.rows(caught.value.json())] == [1, None, 3]


@pytest.mark.slow
def test_one_button_makes_what_the_example_requests_need(page):
    page.goto("/docs")
    page.get_by_role("button", name="Make them").click()
    expect(page.get_by_role("status")).to_have_text("They are ready.")
    predict = page.locator(".opblock[id$='-predict']")
    predict.locator(".opblock-summary-control").click()
    predict.get_by_role("button", name="Try it out").click()
    with page.expect_response("**/api/v1/models/tennis/predict*") as caught:
        predict.get_by_role("button", name="Execute").click()
    assert caught.value.json()["predictions"] == ["no"]
