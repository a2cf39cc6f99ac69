"""What a person does on the pages, in a few words each."""

import csv
import io
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.servers import fresh_name, ok

either_way = pytest.mark.parametrize("service", ["direct", "proxied"], indirect=True)
with_keys = pytest.mark.parametrize("service", ["proxied"], indirect=True)


def check(page):
    """On a dark phone and a light desktop, axe finds nothing serious and nothing is cut off."""
    for scheme, width in (("dark", 390), ("light", 1280)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        found = Axe().run(page).response["violations"]
        assert [each for each in found if each["impact"] in ("serious", "critical")] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        edges = "all => all.map(each => each.getBoundingClientRect().right)"
        assert max(page.locator("img, button, .button").evaluate_all(edges)) <= width


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go(page, name):
    """Press a button, or follow a link, that leads to another page."""
    button = page.get_by_role("button", name=name, exact=True)
    with page.expect_event("load"):
        button.or_(page.get_by_role("link", name=name, exact=True)).click()


def unfold(page, summary):
    page.locator("summary", has_text=summary).click()


def choose_file(page, content, name=None):
    """By default under a name that no other test's dataset has."""
    content = content.read_bytes() if isinstance(content, Path) else content
    buffer = content.encode() if isinstance(content, str) else content
    file = {"name": name or f"{fresh_name()}.csv", "mimeType": "text/csv", "buffer": buffer}
    page.locator("[type=file]").first.set_input_files(file)


def upload(page, content, name=None):
    page.goto("/")
    choose_file(page, content, name)
    page.wait_for_url("**/ui/datasets/*")


def redraw(page, label, value):
    """Choose in one of the lists that decide the rest of the training form."""
    old = page.locator("form[data-keeps]").element_handle()
    page.get_by_role("combobox", name=label).first.select_option(value=value)
    old.wait_for_element_state("hidden")


def want(page, goal):
    """Answer the training form's first question."""
    choice, old = page.get_by_role("radio", name=goal), page.locator("form[data-keeps]")
    if not choice.is_checked():
        old = old.element_handle()
        choice.click()
        old.wait_for_element_state("hidden")


def train(page, target=None, algorithm=None, goal=None, **params):
    """On the training page. It ends on the new version's."""
    if goal:
        want(page, goal)
    if target is not None:
        redraw(page, "Which column", target)
    if algorithm:
        redraw(page, "Algorithm", algorithm)
    for name, value in params.items():
        page.get_by_label(name, exact=True).fill(value)
    press(page, "Train")
    page.wait_for_url("**/ui/models/*", timeout=600_000)  # The kernels may have to be compiled.


def record(page, service):
    """What the API says of the dataset or the version that the page shows."""
    expect(page.locator("h1")).to_be_visible()
    kind, reference = page.url.partition("?")[0].split("/")[4:6]
    return ok(service.api.get(f"/{kind}/{reference}"))


def download_rows(page):
    with page.expect_download() as download:
        press(page, "CSV")
    return list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
