"""A trouble is told in the page's words, where it is, and with a way on."""

import io

import pytest
import xlsxwriter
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
    with_keys,
)
from tests.support.servers import CHURN, TENNIS, Server, fresh_name, ok

pytestmark = pytest.mark.slow


def sign_in(page, key):
    page.get_by_label("Key").fill(key)
    go(page, "Sign in")


def test_each_wrong_field_is_marked_and_numbers_are_taken_as_people_type_them(page, service):
    upload(page, TENNIS)
    go(page, "Train a model")
    redraw(page, "Algorithm", "neural_network")
    page.get_by_label("epochs", exact=True).fill("lots")
    page.get_by_label("l2", exact=True).fill("-1")
    unfold(page, "Working and seed")
    page.get_by_label("Seed").fill("1.5")
    unfold(page, "Working and seed")
    press(page, "Train")
    expect(page.get_by_label("epochs", exact=True)).to_be_focused()
    wrong = page.locator("[aria-invalid]:visible").evaluate_all("all => all.map(e => e.name)")
    assert wrong == ["neural_network.epochs", "neural_network.l2", "seed"]
    check(page)
    train(page, epochs="3", l2=".1", hidden="16,8", Seed="")
    params = record(page, service)["params"]
    assert (params["l2"], params["hidden"]) == (0.1, [16, 8])


def test_a_cancelled_job_is_trained_again_as_it_was_asked(page, service):
    name = fresh_name()
    job = service.long_job(service.upload(TENNIS), name=name)
    page.goto(f"/ui/jobs/{job['id']}")
    expect(page.get_by_role("status")).to_contain_text("epoch")
    check(page)
    press(page, "Cancel")
    page.get_by_role("link", name="Train again").click()
    expect(page.get_by_label("epochs", exact=True)).to_have_value("100000")
    train(page, epochs="2")
    version = record(page, service)
    assert (version["name"], version["params"]["batch_size"]) == (name, 1)


def test_a_cancel_that_comes_too_late_says_so(page, service):
    job = service.long_job(service.upload(TENNIS), epochs=1500)
    page.route("**/api/v1/jobs/*", lambda route: None)  # The page never hears of its end.
    page.goto(f"/ui/jobs/{job['id']}")
    version = service.ended(job)["result"]
    go(page, "Cancel")
    expect(page.locator(".warnings")).to_contain_text("Cancel changed nothing. It made version 1.")
    check(page)
    go(page, "Open it")
    assert record(page, service) == version


def test_wrong_numbers_and_periods_are_told_at_their_fields_in_the_page_s_words(page, service):
    model = service.train(service.upload(CHURN), "naive_bayes", "churned")
    page.goto(f"/ui/train?like={model['name']}")
    unfold(page, "Costs and probabilities")
    page.get_by_label("Cost of a miss").fill("0")
    page.get_by_label("Cost of a false alarm").fill("1")
    unfold(page, "Evaluation")
    page.get_by_label("Share held out").fill("30")
    press(page, "Train")
    faults = page.locator(".field .fault")
    expect(faults).to_have_text(
        ["Must be above 0, and have at most 15 digits.", "Must be above 0 and below 1."]
    )
    page.get_by_label("Cost of a miss").fill("9")
    page.get_by_label("Share held out").fill("30%")
    page.get_by_label("Repeats").fill("3")
    press(page, "Train")
    expect(faults).to_have_text(["This way of scoring takes no “Share held out”."])
    page.goto(f"/ui{service.path(model)}/service")
    unfold(page, "Another period")
    page.get_by_label("From", exact=True).fill("2024-02-01")
    page.get_by_label("To", exact=True).fill("2024-01-01")
    press(page, "Show")
    expect(faults).to_have_text(["Must come before the end of the period."])


def test_importing_over_a_model_that_answers_otherwise_asks_first(page, service, tmp_path):
    tennis = service.upload(TENNIS)
    live, other = service.train(tennis, "id3", "play"), service.train(tennis, "kmeans")
    (file := tmp_path / "other.plainfit").write_bytes(
        service.api.get(f"{service.path(other)}/export").content
    )
    unfold(page, "Import a model")
    page.get_by_label("Import under the name").fill(live["name"])
    page.get_by_label("Choose a model's file").set_input_files(file)
    question = page.locator(".question")
    expect(question).to_contain_text('needs the categorical column "play"')
    expect(question).not_to_contain_text("None")
    assert ok(service.api.get(f"/models/{live['name']}"))["version"] == 1
    check(page)
    go(page, f"Import it as {live['name']} anyway")
    assert record(page, service)["version"] == 2


def test_clustering_does_not_replace_a_classifier_unasked(page, service):
    dataset = service.upload(CHURN, name=(name := fresh_name()))
    service.train(dataset, "naive_bayes", "churned", name=name)
    page.goto(f"/ui/train?dataset={dataset['id']}&target=churned")
    expect(page.get_by_label("Model's name")).to_have_value(name)
    want(page, "Groups")
    expect(page.get_by_label("Model's name")).to_have_value(f"{name}-clusters")
    page.get_by_label("Model's name").fill(name)
    press(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text('version 1 predicts "churned"')
    press(page, f"Train it as {name}-clusters")
    page.wait_for_url(f"**/{name}-clusters@1")
    assert ok(service.api.get(f"/models/{name}"))["task"] == "classification"


def test_the_same_file_can_be_chosen_again_after_an_error(page, tmp_path):
    (file := tmp_path / "mended.csv").write_text("")
    control = page.locator("[type=file]").first
    control.set_input_files(file)
    expect(page.get_by_text("How to read this file")).to_be_visible()
    check(page)
    expect(control).to_have_value("")  # Or else a browser would see no change in that choice.
    file.write_text("a,b\n1,2\n")
    control.set_input_files(file)
    expect(page.get_by_text("1 row and 2 columns")).to_be_visible()


def test_another_sheet_is_chosen_from_a_list_after_a_type_was_changed(page, service):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        for title, names in (("Sales", ["shop", "units"]), ("Staff", ["team", "age"])):
            sheet = book.add_worksheet(title)
            for line, row in enumerate([names, ["a", 1], ["b", 2], ["a", 2]]):
                sheet.write_row(line, 0, row)
    upload(page, content.getvalue(), "book.xlsx")
    page.get_by_label("Type of units").select_option("categorical")
    go(page, "Apply these changes")
    page.get_by_label("Sheet").select_option("Staff")
    go(page, "Read this sheet")
    expect(page.get_by_label("Type of age")).to_have_value("numeric")
    page.go_back()
    expect(page.get_by_label("Sheet")).to_have_value("Sales")
    page.get_by_label("First row").select_option("false")
    go(page, "Apply these changes")
    assert record(page, service)["row_count"] == 4
    page.get_by_label("First row").select_option("")
    go(page, "Apply these changes")
    assert record(page, service)["row_count"] == 3


def test_a_scored_file_is_told_all_that_it_lacks(page, service):
    model = service.train(service.upload(TENNIS), "id3", "play")
    page.goto(f"/ui{service.path(model)}")
    choose_file(page, "outlook,day\nsunny,1\nrain,2\n")
    for name in ("temperature", "humidity", "wind"):
        expect(page.locator(".trouble")).to_contain_text(name)
    go(page, "Back to the model")
    assert record(page, service)["name"] == model["name"]


def test_deleting_says_what_depends_on_it_and_leaves_no_dead_end(page, service):
    gone, kept = (service.upload(TENNIS, name=fresh_name()) for _ in range(2))
    name = fresh_name()
    service.promote(service.train(gone, "c45", "play", name=name, params={"min_rows": 1}))
    page.goto(f"/ui/datasets/{gone['id']}")
    go(page, "Delete this dataset")
    expect(page.get_by_role("link", name=f"{name}, version 1")).to_be_visible()
    go(page, "Delete the dataset")
    assert service.api.get(f"/datasets/{gone['id']}").status_code == 404
    page.goto(f"/ui/models/{name}")
    go(page, "Train another")
    page.get_by_label("Dataset").select_option(kept["id"])
    go(page, "Continue")
    train(page)
    second = record(page, service)
    assert (second["version"], second["dataset"], second["params"]["min_rows"]) == (
        2,
        kept["id"],
        1,
    )
    go(page, "Versions")
    go(page, "Delete version 1")
    expect(page.get_by_text("Callers get it as production")).to_be_visible()
    expect(page.get_by_role("button", name="Delete for good")).to_have_count(0)
    page.go_back()
    go(page, "Delete version 2")
    go(page, "Delete for good")
    assert len(ok(service.api.get(f"/models/{name}/versions"))["items"]) == 1
    go(page, "Delete the whole model")
    expect(page.get_by_text("released as production")).to_be_visible()
    go(page, "Delete for good")
    assert service.api.get(f"/models/{name}").status_code == 404


@with_keys
def test_a_tab_left_open_after_signing_out_leads_back_to_its_form(page, service):
    upload(page, TENNIS)
    assert page.evaluate("document.cookie") == ""
    go(page, "Train a model")
    redraw(page, "Algorithm", "id3")
    page.get_by_label("max_depth").fill("1")
    other = page.context.new_page()
    other.goto("/")
    go(other, "Sign out")
    press(page, "Train")
    go(page, "Sign in again")
    check(page)
    sign_in(page, service.settings["admin_key"])
    train(page)
    assert record(page, service)["params"] == {"max_depth": 1}


@with_keys
@pytest.mark.parametrize("is_limited", [False, True])
def test_a_predict_key_is_made_signs_in_to_try_a_model_and_is_revoked(page, service, is_limited):
    name = service.train(service.upload(TENNIS), "id3", "play")["name"]
    go(page, "Keys")
    page.get_by_label("What it is for").fill(f"for-{name}")
    page.get_by_label("Only these models").fill(name if is_limited else "")
    press(page, "Make the key")
    key = page.locator("pre").inner_text()
    page.reload()
    assert key not in page.content()
    go(page, "Sign out")
    sign_in(page, key)
    if not is_limited:
        page.get_by_label("Model's name").fill(name)
        go(page, "Open")
    press(page, "Predict")
    expect(page.locator("#answer")).to_contain_text("play: ")
    assert "cross-validation" not in page.content()
    go(page, "Call")
    expect(page.get_by_text("take their key from")).to_contain_text("PLAINFIT_KEY")
    page.goto("/ui/keys")
    sign_in(page, service.settings["admin_key"])
    unfold(page, f"Revoke for-{name}")
    go(page, "Revoke it for good")
    assert service.client(key).get(f"/models/{name}").status_code == 401


@pytest.fixture
def unlocked(tmp_path):
    with Server(tmp_path, trainers=0) as server:
        server.front = server.url
        yield server


@pytest.mark.parametrize("service", ["unlocked"], indirect=True)
def test_the_first_key_does_not_lock_its_maker_out(page, service):
    go(page, "Keys")
    check(page)
    page.get_by_label("What it is for").fill("me")
    press(page, "Make the key")
    go(page, "Done")
    expect(page.get_by_text("Revoke me")).to_be_visible()
    assert service.api.get("/models").status_code == 401
