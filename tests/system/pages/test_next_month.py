"""A model is kept up to date, month after month, by the pages alone."""

import pytest
from playwright.sync_api import expect

from plainfit.rendering.figures import figure
from tests.support.browsing import check, choose_file, go, press, record, train, unfold, upload
from tests.support.servers import CHURN, fresh_name, ok

pytestmark = pytest.mark.slow
LATER, LATEST = CHURN.with_name("churn-later.csv"), CHURN.with_name("churn-check.csv")
COSTS = {"false_positive": 50, "false_negative": 450}


def test_two_monthly_updates_keep_the_rows_the_settings_and_the_callers(page, service):
    def served():
        return ok(service.api.get(f"/models/{name}"))

    upload(page, CHURN, f"{(name := fresh_name())}.csv")
    go(page, "Train a model")
    unfold(page, "Costs and probabilities")
    page.get_by_label("Cost of a false alarm").fill("50")
    page.get_by_label("Cost of a miss").fill("450")
    train(page, algorithm="logistic_regression")
    for version, file, added, total in ((2, LATER, 600, "1,200"), (3, LATEST, 400, "1,600")):
        go(page, "Update with new rows")
        check(page)
        choose_file(page, file)
        expect(page.get_by_role("heading", name=f"On the same {added} rows")).to_be_visible()
        assert served()["version"] == version - 1
        check(page)
        with page.expect_event("load"):
            page.get_by_role("button", name="Put it in production").click()
        assert (served()["version"], served()["request"]["costs"]) == (version, COSTS)
        listed = page.locator(
            "li", has=page.get_by_role("link", name=f"version {version}", exact=True)
        )
        expect(listed).to_contain_text(
            f"cost {figure(served()['evaluation']['cost']['per_row'])} a row"
        )
        go(page, name)
        expect(page.get_by_text(f"{total} rows and")).to_be_visible()
        page.go_back()
    go(page, "Update with new rows")
    choose_file(page, LATEST)
    expect(page.get_by_role("button", name="Add them again anyway")).to_be_visible()
    assert ok(service.api.get(f"/datasets/{name}"))["row_count"] == 1600


def test_every_way_to_train_after_adding_rows_has_those_rows_and_the_costs(page, service):
    dataset = service.upload(CHURN, name=fresh_name())
    model = service.train(dataset, "naive_bayes", "churned", costs=COSTS)
    page.goto(f"/ui/datasets/{dataset['id']}")
    unfold(page, "Add rows")
    choose_file(page, LATER)
    expect(page.get_by_text("1,200 rows and")).to_be_visible()
    longer = record(page, service)
    for start, button in (
        (page.url, "Train a model"),
        (f"/ui{service.path(model)}", "Train another"),
    ):
        page.goto(start)
        go(page, button)
        expect(page.get_by_role("combobox", name="Dataset")).to_have_value(longer["id"])
        expect(page.get_by_label("Cost of a miss")).to_have_value("450")
        expect(page.get_by_label("Model's name")).to_have_value(model["name"])
    page.goto(f"/ui/datasets/{longer['id']}")
    go(page, f"Update {model['name']}")
    press(page, "Update with its 1,200 rows")
    expect(page.get_by_role("heading", name="On the same 600 rows")).to_be_visible()
