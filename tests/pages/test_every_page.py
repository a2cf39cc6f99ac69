"""What the server renders, without a browser."""

import csv
import html
import io
import re
from xml.etree import ElementTree

import pytest

from plainfit_models import catalog
from tests.contract import cases
from tests.support.servers import ok

ODD = ["<script>alert(1)</script>", "$x^$", "Ünï 名前"]
AS_A_BROWSER = {"Accept": "text/html"}


def page(server, path, status=200):
    response = server.api.get(server.url + path, headers=AS_A_BROWSER, follow_redirects=True)
    assert response.status_code == status, response.text
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    return response.text


def plot_texts(server, version):
    texts = {}
    for plot in ok(server.api.get(f"{server.path(version)}/plots"))["items"]:
        picture = server.api.get(f"{server.path(version)}/plots/{plot['name']}.svg").text
        found = ElementTree.fromstring(picture).iterfind(".//{*}text")
        texts[plot["name"]] = " ".join("".join(each.itertext()) for each in found)
    return texts


@pytest.fixture(scope="module")
def mixed(server):
    def upload(task):
        values, writer = cases.mixed_values(task), csv.writer(buffer := io.StringIO())
        writer.writerows([list(values), *zip(*values.values(), strict=True)])
        return server.upload(buffer.getvalue(), types='{"note": "text"}')

    return {task: upload(task) for task in ("classification", "regression")}


@pytest.mark.parametrize("algorithm", catalog.LEARNERS)
def test_every_algorithm_s_page_renders_with_its_plots_and_its_reasons(server, mixed, algorithm):
    task = catalog.LEARNERS[algorithm].tasks[0]
    dataset, spec = mixed.get(task, mixed["classification"]), cases.spec_for(algorithm, task)
    target = None if task == "anomaly" else "y"
    version = server.train(dataset, target=target, evaluate={"method": "training_set"}, **spec)
    path = f"/ui{server.path(version)}"
    shown = re.findall(r"/plots/(\w+)\.svg", page(server, path))
    assert sorted(shown) == sorted(
        name for name, text in plot_texts(server, version).items() if text
    )
    answer = server.api.post(f"{server.url}{path}/answer", json=server.rows(dataset, 1)[0])
    assert answer.is_success and "Why" in answer.text


def test_training_offers_what_suits_and_says_why_the_rest_does_not(server, churn):
    def offered(target):
        text = page(server, f"/ui/datasets/{churn['id']}/train?target={target}")
        return re.findall(r'name="algorithm" value="(\w+)"', text), text

    classes, numbers, none = (offered(target) for target in ("churned", "monthly_fee", ""))
    assert classes[0][0] == numbers[0][0] == "auto" and "kmeans" in none[0]
    assert "c45" in set(classes[0]) - set(numbers[0]) and "c45 only classifies" in numbers[1]


@pytest.mark.parametrize(
    ("algorithm", "target"),
    [("id3", ODD[2]), ("logistic_regression", ODD[2]), ("gaussian_mixture", None)],
)
def test_users_text_shows_as_typed(server, algorithm, target):
    rows = "".join(
        f"{n % 7},{n % 5 + n / 50},{ODD[(n % 7 > 2) + (n % 5 > 2)]}\n" for n in range(40)
    )
    dataset = server.upload(",".join(ODD) + "\n" + rows)
    evaluate = {"learning_curve": True, "importance": True} if target else {}
    version = server.train(dataset, algorithm, target, evaluate=evaluate)
    for path in (
        f"/datasets/{dataset['id']}",
        f"/datasets/{dataset['id']}/train",
        server.path(version),
    ):
        text = page(server, f"/ui{path}")
        assert ODD[0] not in text and all(each in html.unescape(text) for each in ODD)
    drawn = plot_texts(server, version)["regions" if target else "clusters"]
    assert all(each in drawn for each in ODD[: 3 if target else 2])


def test_an_error_is_a_page(server):
    assert "There is no model" in page(server, "/ui/models/absent", 404)
