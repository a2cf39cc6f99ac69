"""Whole jobs, by the pages alone."""

import math
import re

import pytest
from playwright.sync_api import expect

from tests.support.browsing import (
    check,
    choose_file,
    download_rows,
    go,
    press,
    record,
    redraw,
    train,
    unfold,
    upload,
    want,
)
from tests.support.servers import CHURN, as_exported, fresh_name, ok, until

pytestmark = pytest.mark.slow


def is_drawn(page, title):
    picture = page.get_by_alt_text(f"Plot: {title}")
    picture.scroll_into_view_if_needed()
    expect(picture).not_to_have_js_property("naturalWidth", 0)


def test_a_spreadsheet_becomes_a_list_of_whom_to_call(page, service):
    check(page)
    upload(page, CHURN, f"{(name := fresh_name())}.csv")
    source = record(page, service)
    check(page)
    go(page, "Train a model")
    redraw(page, "Algorithm", "logistic_regression")
    unfold(page, "Costs and probabilities")
    page.get_by_label("Cost of a false alarm").fill("50")
    page.get_by_label("Cost of a miss").fill("450")
    page.get_by_label("Calibrate").check()
    unfold(page, "Evaluation")
    page.get_by_label("these bands").fill("monthly_fee: 30, 60")
    page.get_by_role("group", name="Also score").get_by_label("contract").check()
    train(page)
    # A miss costs nine false alarms, so it pays to act well below even odds.
    assert record(page, service)["threshold"] < 0.3
    expect(page.locator(".verdict")).to_contain_text("for doing nothing")
    go(page, "Quality")
    expect(page.get_by_role("group", name="Scores by contract")).to_contain_text("yearly")
    expect(page.get_by_role("group", name="Scores by monthly_fee")).to_contain_text("60")
    is_drawn(page, "Calibration")
    check(page)
    page.get_by_role("combobox", name="Dataset").select_option(source["id"])
    page.get_by_label("Threshold", exact=True).fill("50%")
    press(page, "Test")
    expect(page.locator(".verdict")).to_contain_text("At a threshold of 0.5")
    expect(page.locator("h1 + .note")).to_contain_text("which has 600 rows")
    go(page, "Back to the model")
    page.get_by_label("Reasons for each row").select_option("2")
    page.get_by_label("Reasons toward").last.select_option("yes")
    choose_file(page, CHURN, f"{name}.csv")
    page.get_by_label("Order").select_option("-probability_yes")
    rows = download_rows(page)
    chances = [float(row["probability_yes"]) for row in rows]
    assert len(rows) == 600 and chances == sorted(chances, reverse=True)
    assert " = " in rows[0]["reason_2"]
    assert ok(service.api.get(f"/datasets/{name}"))["id"] == source["id"]


def test_a_price_comes_with_its_range_its_reasons_and_a_way_out(page, service):
    houses = [(800 + 37 * n, n * 7 % 30, 900 * (n * 11 % 7 - 3)) for n in range(60)]
    lines = [
        f"{area},{age},{50_000 + 200 * area - 2_000 * age + noise}" for area, age, noise in houses
    ]
    upload(page, "\n".join(["area,age,price", *lines]))
    go(page, "Train a model")
    train(page, "price", "linear_regression")
    first = record(page, service)
    page.get_by_label("area", exact=True).fill("1000")
    page.get_by_label("age", exact=True).fill("10")
    unfold(page, "What if")
    page.get_by_label("What if this").select_option("age")
    press(page, "Predict")
    expect(page.locator("#answer")).to_contain_text("For 90% of such rows")
    expect(page.get_by_role("group", name="What if")).to_contain_text("age")
    shown = page.locator(".reasons li > :last-child").all_inner_texts()
    base, *amounts, total = (float(text.replace(",", "").replace("−", "-")) for text in shown)
    assert "e+" not in "".join(shown) and base + sum(amounts) == pytest.approx(total, abs=2)
    assert total == pytest.approx(230_000, rel=0.01)
    check(page)
    go(page, "What it learned")
    page.get_by_role("combobox", name="Column").select_option("area")
    is_drawn(page, "The effect of area")
    check(page)
    go(page, "Train another")
    train(page, algorithm="gradient_boosting", rounds="20", monotone="area: 1")
    assert record(page, service)["params"]["monotone"] == {"area": 1}
    go(page, "Versions")
    check(page)
    go(page, "Compare")
    differing = page.locator(".differs th").all_inner_texts()
    assert {"rmse", "mae", "r2", "algorithm", "monotone"} <= {
        *differing
    } and "area" not in differing
    check(page)
    page.goto(f"/ui{service.path(first)}/call")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export for plainfit").click()
    page.goto("/")
    unfold(page, "Import a model")
    page.get_by_label("Import under").fill(copy := fresh_name())
    page.get_by_label("Choose a model's file").set_input_files(download.value.path())
    page.wait_for_url(f"**/{copy}@1")
    assert record(page, service)["evaluation"] == as_exported(first)["evaluation"]


def test_messages_are_routed_and_a_doubtful_one_is_left_to_a_person(page, service):
    def answer(message):
        page.get_by_role("textbox", name="message").fill(message)
        press(page, "Predict")
        return page.locator("#answer .verdict")

    go(page, "Routing: 80 made-up messages")
    expect(page.get_by_label("Least accuracy")).to_have_value("90%")
    check(page)
    train(page, time_limit="5", **{"Model's name": fresh_name()})
    assert record(page, service)["request"]["min_accuracy"] == 0.9
    expect(page.get_by_text("Leaving out answers less probable than")).to_be_visible()
    expect(answer("Please reset the password of my account")).to_have_text("team: account")
    check(page)
    expect(answer("xq zzkw vvjq")).to_have_text("team: it is unsure")
    check(page)
    go(page, "Quality")
    expect(page.get_by_role("heading", name="confuses most")).to_be_visible()
    check(page)
    go(page, "Overview")
    page.get_by_label("Likeliest classes").select_option("2")
    choose_file(page, "message\nPlease reset the password of my account\nxq zzkw vvjq\n")
    sure, unsure = download_rows(page)
    assert (sure["prediction"], sure["choice_1"], unsure["prediction"]) == ("account",) * 2 + ("",)
    assert unsure["choice_1"] != unsure["choice_2"] != ""


def test_a_lesson_shows_mitchell_s_gains_unasked(page):
    go(page, "PlayTennis: the textbook's 14 days")
    train(page, **{"Model's name": fresh_name()})
    expect(page.locator(".verdict")).to_contain_text("better than the")
    expect(page.locator(".verdict")).not_to_contain_text("no better")
    go(page, "Working")
    for column, gain in (("outlook", "0.246"), ("humidity", "0.151"), ("wind", "0.048")):
        row = page.get_by_role("row").filter(has=page.get_by_role("cell", name=column, exact=True))
        expect(row.get_by_role("cell", name=re.compile(f"^{gain}")).first).to_be_visible()
    check(page)


def test_a_whole_sequence_is_tried_on_a_hidden_markov_model(page, service):
    upload(page, "word,tag\n" + "the,D\ndog,N\nruns,V\nthe,D\nruns,N\nend,V\n" * 5)
    go(page, "Train a model")
    want(page, "The hidden states")
    redraw(page, "Known states", "tag")
    train(page)
    page.get_by_label("Sequence").fill("the runs runs")
    press(page, "Predict")
    expect(page.locator("#answer .verdict")).to_contain_text("D, N, V")
    likelihood = re.search(r"is (-[\d.]+\d)", page.locator("#answer").inner_text())[1]
    assert float(likelihood) == pytest.approx(math.log(0.5 * 0.5), abs=0.1)


@pytest.mark.parametrize("algorithm", ["kmeans", "hierarchical"])
def test_the_training_rows_are_downloaded_with_their_own_clusters(page, service, algorithm):
    lines = "".join(f"{n % 3 + 1},{n * 37 % 900 + 100}|{n % 7}\n" for n in range(30))
    dataset = service.upload("weight|prediction\n" + lines, decimal=",", delimiter="|")
    page.goto(f"/ui/train?dataset={dataset['id']}")
    train(page, None, algorithm, "Groups", **{"Model's name": fresh_name()})
    version = record(page, service)
    clusters = ok(service.api.get(f"{service.path(version)}/clusters"))
    press(page, "Get the training rows with their clusters")
    rows = download_rows(page)
    assert [int(float(row["new_prediction"])) for row in rows] == clusters["assignments"]
    go(page, f"{version['name']}, version 1")
    assert record(page, service) == version


def test_unusual_rows_are_ranked(page, service):
    lines = "".join(f"{n % 10},{n * 3 % 11}\n" for n in range(200))
    upload(page, f"a,b\n{lines}500,400\n")
    go(page, "Train a model")
    train(page, goal="The unusual rows")
    press(page, "Get the training rows with their scores")
    page.get_by_label("Order").select_option("-score")
    assert float(download_rows(page)[0]["a"]) == 500


def test_the_api_s_page_needs_no_network(page):
    page.get_by_role("link", name="API").click()
    expect(page.get_by_text("Train a new version of a model.")).to_be_visible()


def test_a_model_in_service_shows_its_drift_and_its_live_score(page, service):
    dataset, name = service.upload(CHURN, name=fresh_name()), fresh_name()
    service.train(dataset, "c45", "churned", name=name, features=["region"])
    model = service.train(dataset, "naive_bayes", "churned", name=name)
    page.goto(f"/ui/models/{name}/service")
    expect(page.locator(".verdict")).to_contain_text("Nobody called")
    page.get_by_label("Log each row").check()
    go(page, "Save")
    rows = [row | {"monthly_fee": 3 * row["monthly_fee"]} for row in service.rows(dataset, 300)]
    reply = service.predict(model, rows)
    until(lambda: ok(service.api.get(f"/models/{name}/log"))["row_count"] == 300)
    until(lambda: ok(service.api.get(f"/models/{name}/monitoring"))["row_count"] == 300)
    page.reload()
    expect(page.locator(".verdict")).to_contain_text("training rows in monthly_fee")
    outcomes = [f"{id},{row['churned']}" for id, row in zip(reply["ids"], rows, strict=True)]
    page.get_by_label("Predicted from").fill("2020-01-01")
    page.get_by_label("Predicted until").fill("2020-01-31")
    choose_file(page, "\n".join(["id,actual", *outcomes]))
    expect(page.locator("#matches")).to_contain_text("300 matched none")
    page.get_by_label("Predicted until").fill("")
    press(page, "Send it again")
    expect(page.locator("#matches")).to_contain_text("300 outcomes matched")
    go(page, "Show the new score")
    right = sum(
        row["churned"] == said for row, said in zip(rows, reply["predictions"], strict=True)
    )
    accuracy = page.get_by_role("row", name="accuracy").get_by_role("cell").nth(1).inner_text()
    assert float(accuracy) == pytest.approx(right / 300, abs=1e-4)
    is_drawn(page, "monthly_fee, then and now")
    drifted = page.locator("li", has_text="drifted").locator("rect")
    assert drifted.get_attribute("x") == "0" and float(drifted.get_attribute("width")) > 50
    check(page)
    go(page, "Make a dataset of the log")
    assert record(page, service)["row_count"] == 300
    page.goto(f"/ui/models/{name}/differences?with=1")
    page.get_by_label("Dataset").select_option(label="the rows in its log")
    press(page, "Test both")
    expect(page.get_by_role("heading", name="On the same 300 rows")).to_be_visible()
    page.goto(f"/ui/datasets/{dataset['id']}")
    unfold(page, "Add rows")
    choose_file(page, CHURN.with_name("churn-later.csv"))
    expect(page.get_by_text("1,200 rows and")).to_be_visible()
    page.goto(f"/ui/models/{name}/update")
    press(page, "Update with the logged rows")
    expect(page.get_by_role("heading", name="On the same 900 rows")).to_be_visible()
