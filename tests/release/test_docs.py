"""The manual says what the product does.

A page's `sh` and `python` blocks run in order against a new service, and print the `text` block
that follows them. Commands that install or start something are in `console` blocks.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from plainfit_models import catalog
from tests.release import reference, surface
from tests.support.servers import Server, environment
from tests.support.tables import ROOT

PAGES = {
    path.relative_to(ROOT).as_posix().removeprefix("docs/").removesuffix(".md"): path
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
}
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S)


def run_examples(page, server):
    shutil.copytree(ROOT / "examples", server.folder / "examples")
    variables = environment(url=server.url, data_dir=server.data)
    variables["PATH"] = f"{Path(server.program[0]).parent}:{variables['PATH']}"
    blocks = BLOCK.findall(page.read_text())
    assert blocks
    for language, code, printed in blocks:
        program = ["bash", "-eo", "pipefail"] if language == "sh" else ["python"]
        command = [
            *program,
            "-c",
            re.sub(
                r"(http://)?(127.0.0.1|localhost):8000",
                lambda m: server.url if m[1] else server.url[7:],
                code,
            ),
        ]
        done = subprocess.run(
            command, cwd=server.folder, env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0 and '"status":4' not in done.stdout, (
            code,
            done.stdout,
            done.stderr,
        )
        for piece in re.split(r"…|\n", printed):
            assert piece.strip() in done.stdout, (code, done.stdout)


@pytest.mark.slow
@pytest.mark.parametrize("name", [n for n, page in PAGES.items() if BLOCK.search(page.read_text())])
def test_the_examples_run_as_written(name, tmp_path):
    with Server(tmp_path) as server:
        run_examples(PAGES[name], server)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_does_the_main_job(source, tmp_path):
    uv, python = Path(sys.executable).with_name("uv"), tmp_path / "env" / "bin" / "python"
    subprocess.run([uv, "venv", "-q", "-p", sys.executable, tmp_path / "env"], check=True)
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        # By way of the source distribution, as a release is built.
        subprocess.run([uv, "build", "-q", "-o", tmp_path, ROOT], check=True)
        [package] = tmp_path.glob("*.whl")
    pinned = ["-c", ROOT / "requirements.lock", "--compile-bytecode"]
    subprocess.run([uv, "pip", "install", "-q", "-p", python, *pinned, package], check=True)
    with Server(tmp_path / "service", program=[python.with_name("plainfit")]) as server:
        run_examples(PAGES["README"], server)
        example = server.api.post(f"{server.url}/ui/examples/churn").json()["location"]
        assert "600 rows" in server.api.get(server.url + example).text
        pages = "", "docs", "ui/models/churn", "ui/static/style.css", "ui/static/swagger-ui.css"
        for path in (*pages, "api/v1/models/churn/plots/roc.svg"):
            assert server.api.get(f"{server.url}/{path}").status_code == 200, path


def test_the_reference_is_what_the_code_says():
    for path, text in reference.pages().items():
        assert path.read_text() == text, "Run python -m tests.release.reference."


def test_every_code_and_algorithm_is_explained():
    def rows_of(text):
        firsts = re.findall(r"(?m)^\| (`.*?) \|", text)
        return set(re.findall(r"`(\w+)`", " ".join(firsts)))

    assert rows_of(PAGES["reference/codes"].read_text()) == surface.codes()
    choosing = PAGES["reference/algorithms"].read_text().split("\n## ")[1]
    assert rows_of(choosing) == set(catalog.LEARNERS)


def links():
    """Each link within the manual, as its page, the file that it leads to, and any anchor."""
    for page in PAGES.values():
        for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
            yield page, (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """Of a page's headings, as GitHub spells them."""
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    headings = re.findall(r"(?m)^#+ (.*)", prose)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_every_link_leads_somewhere():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page, target, anchor in links()
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {target for page, target, _ in links() if page == PAGES["README"]}
    assert set(PAGES.values()) - listed == {PAGES["README"]}
