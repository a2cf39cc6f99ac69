"""A version's report: one file that holds what a reviewer needs."""

import re
import shutil
import subprocess
from datetime import date, timedelta

import pytest

from tests.support.servers import environment
from tests.support.tables import need

HOSTILE = "<script>alert(1)</script>"


def text_of(page):
    return " ".join(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", page).split())


@pytest.fixture(scope="module")
def loans(server):
    """All 60 rows under 30 have records and default, and none of the 40 others does."""
    lines = [
        f"{20 + row % 10},yes,bad" if row < 60 else f"{40 + row % 20},{HOSTILE},good"
        for row in range(100)
    ]
    dataset = server.upload("\n".join(["age,records,status", *lines]))
    evaluate = {"method": "holdout", "test_fraction": 0.5, "bands": {"age": [30]}, "group": None}
    return server.train(dataset, "logistic_regression", "status", evaluate=evaluate)


def test_the_report_stands_alone_and_holds_every_section(server, loans):
    response = server.api.get(f"{server.path(loans)}/report")
    page, text = response.text, text_of(response.text)
    assert response.headers["Content-Type"].startswith("text/html")
    assert "<script" not in page and "&lt;script&gt;" in page
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:"}
    assert "url(" not in page and "@import" not in page
    for expected in (
        "100 rows and 3 columns",
        "Delimiter: comma",
        "Some rows were set aside",
        "Confusion matrix",
        "follows the diagonal",
        "under 30 100% ",
        "30 and over (few rows) 0% ",
        "against yes",
        "Train with l2 = 0",
    ):
        assert expected in text


def test_only_a_number_can_be_cut_into_bands(server, loans):
    evaluate = {"bands": {"records": [1]}}
    response = server.submit({"id": loans["dataset"]}, "c45", "status", evaluate=evaluate)
    assert response.status_code == 422 and "not numeric" in response.json()["detail"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "target", "options"),
    [
        ("auto", "churned", {"params": {"time_limit": 3}}),
        ("generalized_linear", "amount", {"exposure": "months", "evaluate": {"by": ["kind"]}}),
        ("c45", "churned", {"evaluate": {"method": "none"}}),
        ("hierarchical", None, {}),
        ("outliers", None, {}),
        ("hmm", "churned", {}),
        ("seasonal_naive", "amount", {"forecast": {"time": "day"}}),
    ],
)
def test_every_task_has_a_report_that_outlives_its_dataset(server, algorithm, target, options):
    lines = [
        f"{date(2024, 1, 1) + timedelta(n)},{1 + n % 5},{n * 7 % 23}.5,{'ab'[n % 2]},{n % 3 > 0}"
        for n in range(56)
    ]
    dataset = server.upload("\n".join(["day,months,amount,kind,churned", *lines]))
    version = server.train(dataset, algorithm, target, **options)
    assert "56 rows" in server.api.get(f"{server.path(version)}/report").text
    assert server.api.delete(f"/datasets/{dataset['id']}").is_success
    assert "is not in this service" in server.api.get(f"{server.path(version)}/report").text


def export(server, version, output):
    command = [*server.program, "export", version["name"], "--output", output]
    return subprocess.run(command, env=environment(url=server.url), capture_output=True)


@pytest.mark.slow
def test_a_file_is_what_its_ending_says(server, loans, tmp_path):
    need(shutil.which("chromium"), "needs Chromium")
    for name, start in (("a.PDF", b"%PDF"), ("a.html", b"<!doctype html>"), ("a.zip", b"PK")):
        assert export(server, loans, tmp_path / name).returncode == 0
        assert (tmp_path / name).read_bytes().lstrip().startswith(start)
    assert export(server, loans, tmp_path / "a.docx").returncode == 2
    assert not (tmp_path / "a.docx").exists()
