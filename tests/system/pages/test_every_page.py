"""What the server renders, without a browser."""

import csv
import html
import io
import re
import shutil
from xml.etree import ElementTree

import pytest

from plainfit_models import catalog
from tests.golden.write import KEY
from tests.models.contract import cases
from tests.support.marks import slow_but_for
from tests.support.servers import CHURN, Server, fresh_name, ok, refused
from tests.support.tables import ROOT

ODD = ["<script>alert(1)</script>", "$x^$", "Ünï 名前"]
TABS = ("", "/quality", "/learned", "/working", "/call", "/versions", "/update")
AS_A_BROWSER = {"Accept": "text/html"}


def page(server, path, status=200):
    response = server.api.get(server.url + path, headers=AS_A_BROWSER, follow_redirects=True)
    assert response.status_code == status, response.text
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    prose = re.sub(
        r"(?s)<(pre|select|head)\b.*?</\1>|</?(a|strong|code)\b[^>]*>", "", response.text
    )
    assert not re.findall(r"[a-z%”]\.[A-Z][a-z]+ ", prose), "Two sentences run together."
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


OF_EACH_KIND = (
    *("naive_bayes", "c45", "linear_regression", "gradient_boosting", "knn"),
    *("kmeans", "hierarchical", "hmm", "outliers"),
)


@pytest.mark.parametrize("algorithm", slow_but_for(OF_EACH_KIND, cases.ROW_LEARNERS))
def test_every_algorithm_s_page_renders_with_its_plots_and_its_reasons(server, mixed, algorithm):
    task = catalog.LEARNERS[algorithm].tasks[0]
    dataset, spec = mixed.get(task, mixed["classification"]), cases.spec_for(algorithm, task)
    target = None if task == "anomaly" else "y"
    version = server.train(dataset, target=target, evaluate={"method": "training_set"}, **spec)
    path = f"/ui{server.path(version)}"
    shown = re.findall(r"/plots/(\w+)\.svg", "".join(page(server, path + tab) for tab in TABS))
    assert sorted(shown) == sorted(
        name for name, text in plot_texts(server, version).items() if text
    )
    if task != "sequence":
        row = {f"value.{name}": value for name, value in server.rows(dataset, 1)[0].items()}
        answer = server.api.post(f"{server.url}{path}/answer", data=row)
        assert answer.is_success and "Why" in answer.text


def offered(text, name):
    """The values in the list of that name, or None if the page has none."""
    found = re.search(rf'(?s)<select name="{name}".*?</select>', text)
    return found and re.findall(r'<option value="(.*?)"', found[0])


def test_training_asks_for_the_goal_and_offers_what_suits_it(server, churn):
    classes, numbers, groups = (
        page(server, f"/ui/train?dataset={churn['id']}&{query}")
        for query in ("", "target=monthly_fee", "task=clustering")
    )
    algorithms = [offered(text, "algorithm") for text in (classes, numbers, groups)]
    assert algorithms[0][0] == algorithms[1][0] == "auto" and algorithms[2][0] == "kmeans"
    assert "c45" in set(algorithms[0]) - set(algorithms[1]) and "kmeans" not in algorithms[0]
    course = re.search(r'(?s)<optgroup label="From the course">.*?</optgroup>', classes)[0]
    assert 'value="id3"' in course and 'value="random_forest"' not in course
    assert {*offered(classes, "target")} & {"plan", "customer_id", "signed_up"} == {"plan"}
    assert {*offered(numbers, "target")} & {"plan", "monthly_fee"} == {"monthly_fee"}
    assert "roc_auc" in offered(classes, "auto.metric")
    assert {"rmse", "roc_auc"} & set(offered(numbers, "auto.metric")) == {"rmse"}
    for name in ("costs.false_positive", "class_weight", "calibrate"):
        assert [f'name="{name}"' in text for text in (classes, numbers, groups)] == [1, 0, 0]


@pytest.mark.slow
def test_training_again_after_a_cancel_fills_in_no_guess(tmp_path):
    with Server(tmp_path, trainers=0) as server:
        job = ok(server.submit(server.upload(CHURN), "random_forest", "churned"), 202)
        ok(server.api.post(f"/jobs/{job['id']}/cancel"))
        form = page(server, f"/ui/train?job={job['id']}")
    assert job["request"]["evaluate"]["method"]
    assert re.findall(r'<option value="([^"]*)" selected', form)[1:] == [
        "churned",
        "random_forest",
    ]
    assert not re.search(r'name="evaluate\.\w+" value="\d', form)
    assert re.findall(r'name="(\w+)"[^>]* checked', form) == ["task"]


@pytest.mark.parametrize(("algorithm", "exports"), [("naive_bayes", True), ("knn", False)])
def test_onnx_is_offered_only_where_it_works(server, tennis, algorithm, exports):
    path = server.path(server.train(tennis, algorithm, "play", evaluate={"method": "none"}))
    assert server.api.get(f"{path}/export?format=onnx").is_success == exports
    assert ("format=onnx" in page(server, f"/ui{path}/call")) == exports


def test_an_import_warns_the_callers_who_get_it_at_once(server, tennis, tennis_model):
    file = server.api.get(f"{server.path(tennis_model)}/export").content
    live = server.train(tennis, "id3", "wind", features=["outlook"], evaluate={"method": "none"})

    def changes():
        made = ok(server.api.post("/imports", params={"name": live["name"]}, content=file), 201)
        return {each["code"] for each in made["warnings"]} & {"inputs_changed", "classes_changed"}

    assert changes() == {"inputs_changed", "classes_changed"}
    assert changes() == set()
    server.promote(live)
    assert changes() == set()


def test_a_column_of_words_is_not_offered_a_type_that_it_cannot_have(server, churn):
    text = page(server, f"/ui/datasets/{churn['id']}")
    types = dict(re.findall(r'(?s)<select name="type\.(\w+)"(.*?)</select>', text))
    assert ["numeric" in types[name] for name in ("region", "support_tickets")] == [False, True]


def test_versions_past_the_newest_thirty_can_be_reached(server, tennis_model):
    file, name = server.api.get(f"{server.path(tennis_model)}/export").content, fresh_name()
    for _ in range(31):
        ok(server.api.post("/imports", params={"name": name}, content=file), 201)
    newest = page(server, f"/ui/models/{name}/versions")
    older = page(server, re.search(r'href="([^"]+)">Older versions', newest)[1])
    assert ["Promote version 1<" in text for text in (newest, older)] == [False, True]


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
    for text in (
        page(server, f"/ui/datasets/{dataset['id']}"),
        page(server, f"/ui/train?dataset={dataset['id']}"),
        "".join(page(server, f"/ui{server.path(version)}{tab}") for tab in TABS),
    ):
        assert ODD[0] not in text and all(each in html.unescape(text) for each in ODD)
    drawn = plot_texts(server, version)["regions" if target else "clusters"]
    assert all(each in drawn for each in ODD[: 3 if target else 2])


def test_an_appended_and_a_scored_dataset_have_their_pages(server, churn, churn_model):
    later = CHURN.with_name("churn-later.csv")
    longer = server.upload(later, append_to=churn["id"], name=fresh_name())
    text = page(server, f"/ui/datasets/{longer['id']}")
    assert "1,200 rows" in text and offered(text, "date_format") is None
    body = {"model": churn_model["name"], "dataset": longer["id"]}
    scored = server.result(server.api.post("/predictions", json=body))
    assert f'href="/ui{server.path(churn_model)}"' in page(server, f"/ui/datasets/{scored['id']}")


def test_an_error_is_a_page(server):
    assert "There is no model" in page(server, "/ui/models/absent", 404)


@pytest.mark.slow
def test_what_release_1_0_stored_has_all_its_pages(tmp_path):
    shutil.copytree(ROOT / "tests" / "golden" / "1.0" / "data", tmp_path / "data")
    with Server(tmp_path, trainers=0) as server:
        server.api = server.client(KEY)
        for dataset in ok(server.api.get("/datasets"))["items"]:
            page(server, f"/ui/datasets/{dataset['id']}")
        for version in ok(server.api.get("/models"))["items"]:
            for tab in (*TABS, "/service", "/promote", "/delete"):
                page(server, f"/ui{server.path(version)}{tab}")
            form = page(server, f"/ui/train?like={version['name']}")
            assert f'<option value="{version["algorithm"]}" selected' in form


def test_a_deletion_from_a_stale_page_removes_no_alias(server, tennis):
    version = server.train(tennis, "naive_bayes", "play", evaluate={"method": "none"})
    for alias in ("production", "staging"):
        server.promote(version, alias)
    delete = f"{server.url}/ui{server.path(version)}/delete"
    stale = server.api.post(delete, data={"all": "true", "alias": "production"})
    refused(stale, 409, "in_use", "staging")
    assert sorted(ok(server.api.get(server.path(version)))["aliases"]) == ["production", "staging"]
    ok(server.api.post(delete, data={"all": "true", "alias": ["production", "staging", "gone"]}))
    assert server.api.get(server.path(version)).status_code == 404


def test_training_asks_of_a_new_input_but_not_of_one_that_its_job_leaves_out(server):
    dataset = server.upload(CHURN.with_name("sales.csv"), name=fresh_name())
    old = server.train(dataset, "seasonal_naive", "sold")
    assert "promotion" not in [feature["name"] for feature in old["features"]]
    form = {"dataset": dataset["id"], "name": old["name"], "task": "forecast", "target": "sold"}
    form["algorithm"] = "seasonal_naive"
    changed = server.api.post(f"{server.url}/ui/train", data=form | {"forecast.known": "promotion"})
    refused(changed, 422, "invalid_request", 'needs "promotion"')
    assert "/ui/jobs/" in ok(server.api.post(f"{server.url}/ui/train", data=form))["location"]


def test_members_with_no_task_in_common_are_refused_at_their_field(server, churn):
    form = {"dataset": churn["id"], "name": fresh_name(), "task": "classification"}
    form |= {"target": "churned", "algorithm": "ensemble"}
    form["ensemble.members"] = "c45, linear_regression"
    problem = ok(server.api.post(f"{server.url}/ui/train", data=form), 422)
    assert problem["errors"][0]["field"].startswith("ensemble")
    assert "nothing" not in problem["detail"]
