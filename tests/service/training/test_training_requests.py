"""What is guessed of a training request, and what a retraining keeps of it."""

import numpy as np
import pytest

from plainfit.errors import Problem
from plainfit.settings import Settings
from plainfit.training.resolve import resolve
from plainfit.training.spec import TrainingRequest
from plainfit_models.core.errors import Refusal
from tests.service.training.test_training import codes, csv_of
from tests.support.servers import refused


def retrained(server, version, **changes):
    return server.result(server.api.post(f"{server.path(version)}/retrain", json=changes))


def notes_table(**more):
    notes = [
        f"{word} parcel came on day number {row}" for row, word in enumerate(["late", "fine"] * 20)
    ]
    return csv_of(
        note=notes, x=np.arange(40) % 7, y=["a", "b"] * 20, secret=np.arange(40) % 3, **more
    )


def test_another_algorithm_chooses_afresh_among_the_old_columns(server):
    old = server.upload(notes_table(), types='{"note": "text"}')
    new = server.upload(notes_table(extra=np.arange(40) % 5), types='{"note": "text"}')
    bayes = server.train(old, "naive_bayes", "y", exclude=["secret"])
    assert "features" not in bayes["asked"] and bayes["request"]["features"] == ["note", "x"]
    tree = retrained(server, bayes, algorithm="c45", dataset=new["id"])
    assert tree["request"]["features"] == ["x"]
    assert {"column_left_out", "new_column"} <= codes(tree)
    again = retrained(server, retrained(server, tree), algorithm="naive_bayes")
    assert again["request"]["features"] == ["note", "x"]
    named = server.train(old, "naive_bayes", "y", features=["note", "x"])
    response = server.api.post(f"{server.path(named)}/retrain", json={"algorithm": "c45"})
    refused(response, 422, "unsuitable_algorithm", "note")


def test_a_version_that_learned_times_as_categories_retrains_on_a_time_column(server):
    table = csv_of(at=[f"{hour}:30" for hour in range(6, 18)] * 3, y=(["a"] * 6 + ["b"] * 6) * 3)
    words = server.upload(table, types='{"at": "categorical"}')
    times = server.upload(table, types='{"at": "time"}')
    second = retrained(server, server.train(words, "id3", "y"), dataset=times["id"])
    assert second["features"] == [{"name": "at", "type": "categorical"}]
    answers = server.predict(second, [{"at": "8:30"}, {"at": "15:30"}])
    assert (answers["predictions"], answers["warnings"]) == (["a", "b"], [])


def test_months_are_ordered_by_the_calendar_and_other_words_get_a_warning(server):
    months = np.repeat(["January", "february", "Mar", "April"], 10)
    dataset = server.upload(
        csv_of(month=months, lot=[f"lot {m}" for m in months], y=np.arange(40) / 3)
    )
    request = {"features": ["lot"], "evaluate": {"order_by": "month", "test_fraction": 0.25}}
    by_month = server.train(dataset, "linear_regression", "y", **request)
    assert min(mistake["row"] for mistake in by_month["evaluation"]["mistakes"]) == 30
    assert "alphabetical_order" not in codes(by_month)
    by_word = server.train(
        dataset, "linear_regression", "y", evaluate={"order_by": "lot", "folds": 3}
    )
    assert by_word["evaluation"]["method"] == "forward" and by_word["evaluation"]["row_count"] == 30
    assert [w["column"] for w in by_word["warnings"] if w["code"] == "alphabetical_order"] == [
        "lot"
    ]


def test_a_group_reaches_a_search_inside_the_evaluation(server):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(80), 5)
    centres = rng.normal(size=80)
    y = np.where(centres + rng.normal(0, 1.2, 80) > 0, "yes", "no")[groups]
    dataset = server.upload(csv_of(g=groups, x=centres[groups] + rng.normal(0, 1e-6, 400), y=y))
    params = {"learner": {"algorithm": "knn"}, "grid": {"k": [1, 75]}}
    version = server.train(dataset, "grid_search", "y", params=params, evaluate={"group": "g"})
    assert server.describe(version)["results"]["entries"][0]["score"] < 0.85


@pytest.mark.parametrize(
    ("algorithm", "params", "code", "words"),
    [
        ("naive_bayes", {"m": 1e308}, "invalid_parameter", "too large"),
        ("neural_network", {"hidden": [4096] * 10}, "memory_limit", "smaller parameters"),
    ],
)
def test_a_refusal_of_something_huge_names_the_cause(churn, algorithm, params, code, words):
    request = TrainingRequest(churn["id"], algorithm, target="churned", params=params)
    with pytest.raises((Problem, Refusal)) as refusal:
        resolve(churn, request, Settings(job_memory_bytes=2**30))
    assert refusal.value.code == code and words in refusal.value.detail


def test_auto_sees_a_series_and_records_a_request_that_trains_the_same(server):
    days = np.arange("2024-01-01", "2024-05-01", dtype="datetime64[D]")
    noise = np.random.default_rng(0).normal(size=len(days))
    dataset = server.upload(csv_of(day=days.astype(str), y=np.arange(len(days)) + noise))
    version = server.train(dataset, "auto", "y", task="regression")
    assert version["request"]["evaluate"]["order_by"] == "day"
    assert version["evaluation"]["method"] == "forward" and "time_series" in codes(version)
    again = server.train(dataset, target="y", **version["chosen"])
    answers = [
        server.predict(each, [{"day": "2024-06-01"}])["predictions"] for each in (version, again)
    ]
    assert answers[0] == answers[1] == [pytest.approx(152, abs=3)]


def test_a_group_in_two_letter_cases_is_one_and_a_row_without_a_target_needs_no_order(server):
    dataset = server.upload("who,at,x,y\nAnn,1,1,1\nANN,2,2,2\nann,3,3,3\nann,,4,\n")
    job = server.submit(
        dataset, "linear_regression", "y", 60, evaluate={"group": "who", "folds": 2}
    )
    refused(job, 422, "too_few_rows", "one row, group")
    version = server.train(dataset, "linear_regression", "y", evaluate={"order_by": "at"})
    assert version["evaluation"]["row_count"] == 1


@pytest.mark.parametrize(("method", "tested"), [("holdout", 20), ("forward", 83)])
def test_groups_that_all_start_early_leave_the_split_to_the_order(server, method, tested):
    def train(shop_of):
        lines = "".join(f"{day},s{shop_of(day)},{day % 7},{day % 7}\n" for day in range(100))
        evaluate = {"method": method, "order_by": "day", "group": "shop"}
        request = {"task": "regression", "features": ["x"], "evaluate": evaluate}
        return server.train(server.upload("day,shop,x,y\n" + lines), "knn", "y", **request)

    lasting = train(lambda day: day % 5)
    assert "group_ignored" in codes(lasting) and lasting["evaluation"]["row_count"] == tested
    assert "group_ignored" not in codes(train(lambda day: day // 5))


def test_a_retraining_learns_a_column_that_was_empty_as_what_it_now_holds(server):
    empty = server.upload(csv_of(x=range(30), discount=[None] * 30, y=np.arange(30) / 2))
    version = server.train(empty, "linear_regression", "y")
    filled = server.upload(csv_of(x=range(30), discount=np.arange(30) % 7 / 4, y=np.arange(30) / 2))
    again = server.api.post(f"{server.path(version)}/retrain", json={"dataset": filled["id"]})
    assert [each["type"] for each in server.result(again)["features"]] == ["numeric", "numeric"]


def test_a_retraining_names_a_third_class_and_the_way_to_learn_it(server):
    version = server.train(server.upload(csv_of(x=range(30), y=["no", "yes"] * 15)), "knn", "y")
    more = server.upload(csv_of(x=range(30), y=["no", "yes", "maybe"] * 10))
    path, body = f"{server.path(version)}/retrain", {"dataset": more["id"]}
    refused(server.api.post(path, json=body), 422, "invalid_parameter", '"maybe"', "null")
    assert len(server.result(server.api.post(path, json=body | {"positive": None}))["classes"]) == 3


def test_a_series_that_is_tested_in_a_random_order_is_warned_of(server):
    days = np.arange("2024-01-01", "2024-03-01", dtype="datetime64[D]").astype(str)
    dataset = server.upload(csv_of(day=days, y=np.arange(len(days)) / 2))
    assert "time_order" in codes(
        server.train(dataset, "knn", "y", evaluate={"method": "cross_validation"})
    )
    assert "time_order" not in codes(server.train(dataset, "knn", "y"))
