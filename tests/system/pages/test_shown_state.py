"""What a page shows is what is in force, also after Back and a reload, with keys or without."""

import pytest
from playwright.sync_api import expect

from tests.support.browsing import (
    choose_file,
    either_way,
    go,
    press,
    record,
    redraw,
    train,
    unfold,
    upload,
)
from tests.support.servers import CHURN, TENNIS, fresh_name, ok

pytestmark = [pytest.mark.slow, either_way]
AMBIGUOUS = "day|price\n01/02/2024|1,250\n03/04/2024|2,500\n05/06/2024|3,750\n"


def test_answers_about_one_file_are_not_applied_to_the_next(page, service):
    choose_file(page, AMBIGUOUS)
    expect(page.get_by_role("alert").first).to_contain_text(
        "Is 01/02/2024 1 February or 2 January?"
    )
    press(page, "1 February")
    go(page, "1.25")
    assert service.rows(record(page, service))[0] == {"day": "2024-02-01", "price": 1.25}
    expect(page.get_by_label("Dates")).to_have_value("dmy")
    page.go_back()
    choose_file(page, "item,weight\na,1.250\nb,2.500\n")
    page.wait_for_url("**/ui/datasets/*")
    assert service.rows(record(page, service))[0]["weight"] == 1.25
    # Nor to a file that is chosen while a question is still open.
    page.goto("/")
    choose_file(page, AMBIGUOUS)
    press(page, "2 January")
    expect(page.get_by_role("button", name="1250")).to_be_visible()
    choose_file(page, AMBIGUOUS)
    expect(page.get_by_role("button", name="1 February")).to_be_visible()


def test_a_column_shows_the_type_that_it_has_and_training_applies_a_change(page, service):
    upload(page, CHURN)
    tickets = page.get_by_label("Type of support_tickets")
    tickets.select_option("categorical")
    page.reload()
    expect(tickets).to_have_value("numeric")
    tickets.select_option("categorical")
    go(page, "Apply these changes")
    expect(tickets).to_have_value("categorical")
    page.go_back()
    expect(tickets).to_have_value("numeric")
    page.get_by_label("Type of region").select_option("identifier")
    go(page, "Train a model")
    train(page, "churned", "naive_bayes")
    types = {each["name"]: each["type"] for each in record(page, service)["features"]}
    assert "region" not in types and types["support_tickets"] == "numeric"
    page.goto(f"/ui/datasets/{record(page, service)['dataset']}")
    unfold(page, "The history of")
    entries = page.locator("details li").all_inner_texts()
    assert "region as identifier" in entries[0] and "support_tickets as categorical" in entries[1]


def test_the_training_form_keeps_what_was_typed_and_trains_what_it_shows(page, service):
    name = fresh_name()

    def shows(target):
        expect(page.get_by_label("Which column")).to_have_value(target)
        expect(page.get_by_label("Model's name")).to_have_value(name)
        expect(page.get_by_label("k", exact=True)).to_have_value("3")
        expect(page.get_by_role("checkbox", name="humidity").first).to_be_checked()

    upload(page, TENNIS)
    go(page, "Train a model")
    redraw(page, "Algorithm", "knn")
    page.get_by_label("k", exact=True).fill("3")
    page.get_by_label("Model's name").fill(name)
    unfold(page, "Columns")
    page.get_by_role("checkbox", name="humidity").first.check()
    redraw(page, "Which column", "wind")
    shows("wind")
    page.reload()
    shows("wind")
    page.go_back()
    page.go_forward()
    shows("wind")
    train(page)
    first = record(page, service)
    assert (first["name"], first["target"], first["params"]["k"]) == (name, "wind", 3)
    page.go_back()
    shows("wind")
    page.goto(f"/ui/models/{name}")
    go(page, "Train another")
    shows("wind")
    train(page)
    second = record(page, service)
    assert second["version"] == 2 and second["request"] == first["request"]


def test_an_answer_is_shown_only_beside_its_own_row(page, service):
    model = service.train(service.upload(CHURN), "logistic_regression", "churned")
    page.goto(f"/ui{service.path(model)}")
    answer, day = page.locator("#answer"), page.get_by_label("signed_up", exact=True)
    usual = day.input_value()
    press(page, "Predict")
    expect(answer).to_contain_text("churned: ")
    day.fill("soon")
    press(page, "Predict")
    expect(day).to_be_focused()
    expect(page.locator(".fault")).to_contain_text('"soon" is not a date')
    expect(answer).to_be_empty()
    page.get_by_label("Prefix").fill("old_")
    go(page, "Quality")
    page.get_by_label("Cost of a miss").fill("5")
    page.reload()
    expect(page.get_by_label("Cost of a miss")).to_have_value("")
    page.go_back()
    expect(day).to_have_value(usual)
    expect(page.get_by_label("Prefix")).to_have_value("")
    expect(answer).to_be_empty()


def test_back_after_a_release_shows_who_answers_now(page, service):
    dataset, name = service.upload(TENNIS), fresh_name()
    service.train(dataset, "id3", "play", name=name)
    service.train(dataset, "id3", "play", name=name, exclude=["wind"])
    page.goto(f"/ui/models/{name}/versions")
    go(page, "Promote version 1")
    expect(page.get_by_label("Warnings")).to_contain_text('needs the categorical column "wind"')
    assert ok(service.api.get(f"/models/{name}"))["version"] == 2
    go(page, "Put it in production anyway")
    assert ok(service.api.get(f"/models/{name}"))["version"] == 1
    go(page, "Promote version 2")
    page.get_by_label("Share of requests").fill("25%")
    go(page, "Start the trial")
    alias = f"/models/{name}/aliases/production"
    assert ok(service.api.get(alias))["canary"] == {"version": 2, "share": 0.25}
    page.go_back()
    page.go_back()
    expect(page.locator(".verdict")).to_contain_text("answers 25% of their requests")
    go(page, "End the trial")
    assert ok(service.api.get(alias))["canary"] is None


def test_every_other_form_forgets_what_was_typed_but_not_sent(page, service):
    model = service.train(service.upload(TENNIS), "naive_bayes", "play")
    service.train(service.upload(TENNIS), "id3", "play", name=model["name"])
    here = f"/ui{service.path(model)}"
    controls = page.locator("main input:not([type=hidden], [type=file]), main select")
    values = "all => all.map(each => [each.value, each.checked])"
    change = """all => all.forEach(each => {
        if (each.type === "checkbox") each.checked = !each.checked;
        else if (each.options) each.selectedIndex = each.options.length - 1;
        else each.value = each.type === "date" ? "2024-01-02" : "7";
    })"""
    tabs = ("/learned", "/promote", "/differences?with=2", "/service")
    for path in ("/", "/ui/keys", *(here + tab for tab in tabs)):
        page.goto(path)
        rendered = controls.evaluate_all(values)
        controls.evaluate_all(change)
        assert controls.evaluate_all(values) != rendered, path
        page.goto(f"{here}/call")
        page.go_back()
        assert controls.evaluate_all(values) == rendered, path
        controls.evaluate_all(change)
        page.reload()
        assert controls.evaluate_all(values) == rendered, path


def test_weights_an_exposure_and_the_splits_are_shown_and_kept_as_they_were_asked(page, service):
    rows = "".join(
        f"{2020 + n // 12},{n % 12 + 1},{n % 3 + 1},{n % 4 + 1},{n * 7 % 23 + 0.5}\n"
        for n in range(60)
    )
    dataset = service.upload(f"year,month,policies,years,claimed\n{rows}", name=fresh_name())
    asked = {"weight": "policies", "evaluate": {"order_by": ["year", "month"], "group": None}}
    first = service.train(dataset, "generalized_linear", "claimed", **asked)
    page.goto(f"/ui/train?like={first['name']}")
    expect(page.get_by_label("Weight of each row")).to_have_value("policies")
    page.get_by_label("Exposure").select_option("years")
    train(page)
    assert record(page, service)["asked"].items() >= (asked | {"exposure": "years"}).items()
    expect(page.get_by_label("years", exact=True)).to_be_visible()
    go(page, "Quality")
    expect(page.get_by_text('later months, by "year" and "month"')).to_have_count(1)
