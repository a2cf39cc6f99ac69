"""Release 1.1's manual still works against this code. This needs the repository's history."""

import pytest

from tests.release.test_docs import BLOCK, run_examples
from tests.support import releases
from tests.support.servers import Server

pytestmark = pytest.mark.exhaustive

PAGES = (
    *("README", "algorithms", "api", "clients", "data", "decisions", "deployment"),
    *("evaluation", "export", "monitoring", "replacing", "tutorial"),
)
EXCEPTED = {
    "monitoring": [
        # 1.1's promises let a reply gain keys. This one has `stored`, `withdrawn` and `warnings`.
        (
            '{"matched":600,"unknown":0,"unknown_ids":[]}',
            '{"matched":600,…"unknown":0,"unknown_ids":[]',
        ),
    ],
}
"""For a page, each text that no longer holds, and what is run or expected in its place."""


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    releases.unpack("1.1", folder := tmp_path_factory.mktemp("source"))
    return {page.stem: page for page in (folder / "README.md", *folder.glob("docs/*.md"))}


def test_every_page_with_examples_is_listed(manual):
    assert {name for name, page in manual.items() if BLOCK.search(page.read_text())} == set(PAGES)


@pytest.mark.parametrize("name", PAGES)
def test_the_examples_run_as_written(manual, name, tmp_path):
    text = manual[name].read_text()
    for then, now in EXCEPTED.get(name, ()):
        assert text.count(then) == 1
        text = text.replace(then, now)
    (page := tmp_path / "page.md").write_text(text)
    with Server(tmp_path / "service") as server:
        run_examples(page, server)
