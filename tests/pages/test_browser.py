"""Whole tasks in Chromium."""

import re
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.servers import CHURN, Server, ok
from tests.support.tables import need, public_file

pytestmark = pytest.mark.slow
expect.set_options(timeout=45_000)


@pytest.fixture(scope="module")
def browser():
    need(program := shutil.which("chromium"), "needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def service(tmp_path, request):
    with Server(tmp_path, **getattr(request, "param", {})) as server:
        yield server


@pytest.fixture
def page(browser, service):
    with browser.new_context(base_url=service.url) as context:
        page, requests = context.new_page(), []
        page.errors = []
        page.set_default_timeout(45_000)
        page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto("/")
        yield page
    assert page.errors == []
    assert [url for url in requests if not url.startswith((service.url, "data:"))] == []


def check(page):
    """In both themes and at a phone's width, axe finds nothing serious and nothing overflows."""
    for scheme, width in (("dark", 375), ("light", 1280)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        found = Axe().run(page).response["violations"]
        assert [each for each in found if each["impact"] in ("serious", "critical")] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def train(page, target, algorithm=None, **params):
    page.get_by_role("link", name=re.compile("Train a")).click()
    page.wait_for_url("**/train*")
    with page.expect_navigation():
        page.get_by_label("Which column").select_option(value=target)
    if algorithm:
        page.locator(f"[name=algorithm][value={algorithm}]").check()
    for name, value in params.items():
        page.locator(f"[data-param={name}]:visible").fill(value)
    check(page)
    press(page, "Train")


def test_from_nothing_to_a_prediction_and_through_a_release(page, service):
    check(page)
    page.locator("[type=file]").set_input_files(public_file("titanic.csv"))
    expect(page.get_by_text("891 rows and 12 columns")).to_be_visible()
    check(page)
    train(page, "Survived", time_limit="8")
    expect(page.locator(".verdict")).to_contain_text("better than the 6")
    page.get_by_label("Sex").select_option("female")
    page.get_by_label("Pclass").fill("1")
    press(page, "Predict")
    expect(page.locator("#answer")).to_contain_text("Survived: 1")
    check(page)
    train(page, "Survived", "c45")
    page.on("dialog", lambda dialog: dialog.accept())
    for action, version in (("Promote", 2), ("Roll back to", 1)):
        press(page, f"{action} version {version}")
        expect(page.get_by_text(f"get version {version}")).to_be_visible()
        assert ok(service.api.get("/models/titanic"))["version"] == version
    page.locator("[type=file]").set_input_files(public_file("titanic.csv"))
    expect(page.get_by_role("columnheader", name="probability_1")).to_be_visible()


def test_to_a_dendrogram(page):
    page.locator("[type=file]").set_input_files(public_file("iris.arff"))
    train(page, "", "hierarchical")
    picture = page.get_by_alt_text("Plot: Dendrogram")
    picture.scroll_into_view_if_needed()
    expect(picture).not_to_have_js_property("naturalWidth", 0)
    check(page)


def test_a_type_is_corrected_and_a_job_is_cancelled(page, service):
    page.locator("[type=file]").set_input_files(CHURN)
    page.get_by_label("Type of support_tickets").select_option("categorical")
    with page.expect_navigation():
        press(page, "Read the file again with these changes")
    assert ok(service.api.get("/datasets/churn"))["columns"][7]["type"] == "categorical"
    train(page, "plan", "neural_network", epochs="100000")
    expect(page.get_by_role("status")).to_contain_text("epoch")
    check(page)
    press(page, "Cancel")
    expect(page.get_by_text("The job was cancelled.")).to_be_visible()


@pytest.mark.parametrize("service", [{"admin_key": "secret"}], indirect=True)
def test_signing_in_and_out(page):
    check(page)
    page.get_by_label("Key").fill("secret")
    press(page, "Sign in")
    press(page, "PlayTennis: the textbook's 14 days")
    expect(page.get_by_text("14 rows and 5 columns")).to_be_visible()
    assert page.evaluate("document.cookie") == ""
    press(page, "Sign out")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.errors[:] = [error for error in page.errors if "401" not in error]


def test_the_api_s_page_needs_no_network(page):
    page.get_by_role("link", name="API").click()
    expect(page.get_by_text("Train a new version of a model.")).to_be_visible()
