"""Chromium, and the two ways in which it meets a service: directly, and with keys behind nginx."""

import re
import shutil
import socket
import subprocess
from contextlib import suppress

import httpx
import pytest

from tests.support.servers import Server, until
from tests.support.tables import ROOT, need

ADMIN_KEY = "admin-secret"
_NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path unused; uwsgi_temp_path unused; scgi_temp_path unused;
    {server}
}}
"""


@pytest.fixture(scope="module")
def browser():
    """Playwright holds the thread's event loop, so it is not left running for other tests."""
    from playwright.sync_api import expect, sync_playwright

    need(program := shutil.which("chromium"), "needs chromium on the PATH")
    expect.set_options(timeout=45_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def direct(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("direct")) as server:
        server.front = server.url
        yield server
    assert '"event":"bug"' not in server.log.read_text()


@pytest.fixture(scope="session")
def proxied(tmp_path_factory):
    """nginx runs the deployment's own configuration, with this machine's addresses in it."""
    need(program := shutil.which("nginx"), "needs nginx on the PATH")
    folder = tmp_path_factory.mktemp("proxied")
    with Server(folder, admin_key=ADMIN_KEY, trusted_proxies=1) as server:
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        site = (ROOT / "deploy" / "nginx.conf").read_text()
        site = site.replace("listen 8000", f"listen {address}").replace(
            "http://web:8000", server.url
        )
        (folder / "nginx.conf").write_text(_NGINX.format(server=re.sub("resolver .*", "", site)))
        nginx = subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"])
        server.front = f"http://{address}"

        def answers():
            with suppress(httpx.TransportError):
                return server.api.get(f"{server.front}/health/live").is_success

        try:
            until(answers)
            yield server
        finally:
            nginx.terminate()
            nginx.wait()
    assert '"event":"bug"' not in server.log.read_text()


@pytest.fixture
def service(request):
    """By default the direct one. A test names another by parametrizing this indirectly."""
    return request.getfixturevalue(getattr(request, "param", "direct"))


@pytest.fixture
def page(browser, service):
    """The start page, signed in if need be. No script may fail, and nothing may leave the site."""
    with browser.new_context(base_url=service.front) as context:
        context.set_default_timeout(45_000)
        page, requests, errors = context.new_page(), [], []
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto("/")
        if key := service.settings.get("admin_key"):
            page.get_by_label("Key").fill(key)
            with page.expect_navigation():
                page.get_by_role("button", name="Sign in").click()
        yield page
    # The browser logs each refusal too, and the tests cause those on purpose.
    assert [each for each in errors if not re.search(r"status of 4(0[139]|22)", each)] == []
    assert [url for url in requests if not url.startswith((service.front, "data:"))] == []
