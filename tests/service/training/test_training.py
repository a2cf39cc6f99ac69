import numpy as np
import pandas as pd
import pytest

from tests.support.servers import CHURN, ENDLESS, SUNNY, fresh_name, ok, refused


def codes(thing):
    return {warning["code"] for warning in thing["warnings"]}


def csv_of(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


def test_a_version_holds_its_resolved_request(churn_model, churn):
    request = churn_model["request"]
    assert (request["dataset"], request["task"], request["positive"]) == (
        churn["id"],
        "classification",
        "yes",
    )
    assert request["evaluate"] == {"method": "cross_validation", "folds": 10, "repeats": 1}
    assert "customer_id" not in request["features"]
    assert "column_left_out" in codes(churn_model)
    assert set(churn_model["params"]) == {"l2", "scale"}
    assert np.sum(churn_model["evaluation"]["confusion"]["counts"]) == 600


@pytest.mark.parametrize(
    ("request_", "code", "word"),
    [
        ({"algorithm": "id4"}, "unknown_algorithm", '"id3"'),
        ({"target": None}, "missing_target", "target"),
        ({"target": "monthly_fee"}, "unsuitable_algorithm", "quantity"),
        ({"target": "customer_id"}, "unsuitable_target", "600"),
        ({"target": "signed_up"}, "unsuitable_target", "dates"),
        ({"algorithm": "locally_weighted_regression"}, "unsuitable_algorithm", "not numeric"),
        ({"algorithm": "gaussian_mixture", "features": ["plan"]}, "unsuitable_algorithm", '"plan"'),
        ({"task": "regression"}, "unsuitable_algorithm", "regression"),
        ({"features": ["churned"]}, "invalid_parameter", "target"),
        ({"exclude": ["regoin"]}, "unknown_column", '"region"'),
        ({"exclud": []}, "invalid_request", '"exclude"'),
        ({"positive": "maybe"}, "invalid_parameter", "maybe"),
        ({"params": {"max_depth": 0}}, "invalid_parameter", "at least 1"),
        ({"dataset": "absent"}, "unknown_dataset", "absent"),
        ({"sequence": "plan"}, "invalid_parameter", "sequences"),
        ({"target": "plan", "threshold": 0.3}, "invalid_parameter", "two classes"),
        ({"evaluate": {"fold": 3}}, "invalid_request", '"folds"'),
        ({"evaluate": {"folds": 601}}, "too_few_rows", "600"),
        ({"evaluate": {"method": "holdout", "folds": 3}}, "invalid_parameter", "folds"),
        ({"evaluate": {"method": "test_set"}}, "invalid_parameter", "dataset"),
        ({"algorithm": "auto", "evaluate": {"method": "leave_one_out"}}, "too_slow", "ten folds"),
        (
            {"algorithm": "hierarchical", "params": {"k": 2, "height": 1}},
            "invalid_parameter",
            "both",
        ),
        ({"algorithm": "kmeans", "params": {"init": [[1]]}}, "invalid_parameter", "columns"),
        (
            {
                "algorithm": "grid_search",
                "params": {"learner": {"algorithm": "knn"}, "grid": {"k": [0]}},
            },
            "invalid_parameter",
            '"k"',
        ),
    ],
)
def test_what_is_bound_to_fail_is_refused_before_it_is_queued(server, churn, request_, code, word):
    body = {
        "name": "never",
        "dataset": churn["id"],
        "algorithm": "id3",
        "target": "churned",
    } | request_
    assert "job" not in refused(server.api.post("/models", json=body), 422, code, word)


def test_work_too_large_is_refused_with_the_rows_that_would_fit(server):
    dataset = server.upload(csv_of(x=np.random.default_rng(0).normal(size=60_000)))
    response = server.submit(dataset, "hierarchical", params={"linkage": "average"})
    refused(response, 422, "memory_limit", "46,338 rows")  # 4n² + 16n bytes within 8 GiB
    refused(server.submit(dataset, "kmeans", trace="full"), 422, "too_large_to_trace")


def test_waiting_answers_with_the_job_or_its_error(server, tennis):
    response = server.submit(tennis, "id3", "play", wait=60)
    assert response.headers["Location"] == f"/api/v1/jobs/{ok(response)['id']}"
    problem = refused(
        server.submit(tennis, "candidate_elimination", "play", wait=60),
        422,
        "empty_version_space",
        "row ",
    )
    assert ok(server.api.get(f"/jobs/{problem['job']}"))["state"] == "failed"
    job = ok(server.submit(tennis, target="play", wait=0.1, **ENDLESS), 202)
    assert ok(server.api.post(f"/jobs/{job['id']}/cancel"))["state"] == "cancelled"


def test_a_retried_request_makes_one_version(server, tennis):
    body = {"name": fresh_name(), "dataset": tennis["id"], "algorithm": "id3", "target": "play"}
    headers = {"Idempotency-Key": fresh_name()}
    first, second = (
        ok(server.api.post("/models?wait=60", json=body, headers=headers)) for _ in "12"
    )
    assert (first["id"], second["result"]["version"]) == (second["id"], 1)
    refused(
        server.api.post("/models", json=body | {"seed": 1}, headers=headers),
        422,
        "idempotency_key_reused",
    )


@pytest.mark.parametrize(
    ("target", "task", "classes"),
    [
        ([1, 2, 3] * 4, "classification", [1, 2, 3]),
        ([1, 2, 3, 4, 5, 6] * 2, "regression", None),
        ([0.5, 1.5] * 6, "regression", None),
    ],
)
def test_a_numeric_target_is_classes_if_it_has_few_whole_values(server, target, task, classes):
    version = server.train(server.upload(csv_of(x=range(12), y=target)), "knn", "y")
    assert (version["task"], version["classes"]) == (task, classes)


def test_letter_case_merges_and_rows_without_a_target_are_counted(server):
    dataset = server.upload("x,y\n1,Yes\n2,YES\n3,Yes\n4,\n7,no\n8,no\n9,lone\n")
    version = server.train(dataset, "naive_bayes", "y")
    assert version["classes"] == ["lone", "no", "Yes"]
    assert [w["row_indices"] for w in version["warnings"] if w["code"] == "missing_target"] == [[3]]
    assert "merged_categories" in codes(version)
    assert server.rows(dataset)[1]["y"] == "YES"


def test_a_stored_boolean_stays_one(server):
    dataset = server.upload(
        pd.DataFrame({"x": range(6), "y": [False] * 3 + [True] * 3}).to_json(orient="records")
    )
    answer = server.predict(server.train(dataset, "id3", "y"), [{"x": 5}])
    assert (answer["predictions"], answer["probabilities"]) == ([True], [{"false": 0, "true": 1}])


def test_groups_keep_a_customer_s_rows_together(server):
    rng = np.random.default_rng(0)
    people = {
        "who": [f"p{n}" for n in range(60)],
        "x": rng.normal(size=60),
        "y": rng.choice(["a", "b"], 60),
    }
    dataset = server.upload(csv_of(**{name: np.repeat(cells, 5) for name, cells in people.items()}))
    leaky, grouped = (
        server.train(dataset, "knn", "y", params={"k": 1}, evaluate=evaluate)["evaluation"][
            "metrics"
        ]["accuracy"]
        for evaluate in ({"group": None}, {"group": "who"})
    )
    assert leaky > 0.95 and grouped < 0.7


def test_an_ordered_holdout_trains_on_the_past(server):
    days = np.random.default_rng(0).permutation(40)
    dataset = server.upload(
        csv_of(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"), y=days + 0.5)
    )
    version = server.train(
        dataset, "knn", "y", params={"k": 1}, evaluate={"order_by": "day", "test_fraction": 0.25}
    )
    assert version["evaluation"]["metrics"]["mae"] == pytest.approx(5.5)


def test_warnings_save_users_from_themselves(server):
    rng = np.random.default_rng(0)
    y = rng.choice(["a", "b"], 200, p=[0.8, 0.2])
    dataset = server.upload(csv_of(noise=rng.normal(size=200), leak=np.char.add(y, "!"), y=y))
    assert {"overfitting", "no_better_than_baseline"} <= codes(
        server.train(dataset, "id3", "y", exclude=["leak"])
    )
    leaky = server.train(dataset, "id3", "y", evaluate={"dataset": dataset["id"]})
    assert [w["column"] for w in leaky["warnings"] if w["code"] == "target_leak"] == ["leak"]
    assert [w["count"] for w in leaky["warnings"] if w["code"] == "test_overlap"] == [200]


@pytest.mark.parametrize("leaks", [True, False])
def test_a_text_that_only_one_class_has_is_a_leak(server, leaks):
    left = np.arange(90) % 3 == 0
    reasons = np.where(left if leaks else np.arange(90) % 2, "the price was too high", "")
    dataset = server.upload(csv_of(x=np.arange(90) % 7, reason=reasons, y=left))
    version = server.train(dataset, "naive_bayes", "y", types={"reason": "text"})
    assert ("target_leak" in codes(version)) == leaks


def test_a_rare_class_is_found_by_weights_or_by_a_threshold(server):
    rng = np.random.default_rng(0)
    y = rng.random(1000) < 0.05
    dataset = server.upload(csv_of(x=rng.normal(y * 1.2), churn=np.where(y, "gone", "stayed")))
    plain, weighted, lowered = (
        server.train(dataset, "logistic_regression", "churn", **request)
        for request in ({}, {"class_weight": "balanced"}, {"threshold": 0.05})
    )
    recalls = [version["evaluation"]["metrics"]["recall"] for version in (plain, weighted, lowered)]
    assert recalls[0] < 0.2 < 0.6 < min(recalls[1:])
    assert plain["evaluation"]["curves"]["thresholds"]["series"]["recall"][5] == pytest.approx(
        recalls[2]
    )
    asked = [
        server.predict(v, [{"x": 1.5}], threshold=t)["predictions"]
        for v, t in ((plain, None), (plain, 0.05), (lowered, None))
    ]
    assert asked == [["stayed"], ["gone"], ["gone"]]


def test_evaluations_store_no_model_and_ignore_the_order_of_columns(server, churn, churn_model):
    extras = {"repeats": 2, "folds": 3, "learning_curve": True, "importance": True}
    body = {
        "dataset": churn["id"],
        "algorithm": "naive_bayes",
        "target": "churned",
        "evaluate": extras,
    }
    report = server.result(server.api.post("/evaluations", json=body))
    assert (len(report["fold_scores"]["scores"]), np.sum(report["confusion"]["counts"])) == (
        6,
        1200,
    )
    assert report["curves"]["learning"]["x"] == [48, 120, 240, 360, 480]
    assert report["importance"][0]["column"] in (
        "support_tickets",
        "last_comment",
        "signed_up",
        "contract",
    )
    turned = server.upload(
        pd.read_csv(CHURN).iloc[::-1, ::-1].to_csv(index=False, sep=";", decimal=",")
    )
    first, second = (
        server.result(
            server.api.post(
                "/evaluations", json={"model": churn_model["name"], "dataset": each["id"]}
            )
        )
        for each in (churn, turned)
    )
    assert first["metrics"] == pytest.approx(second["metrics"])
    assert "test_overlap" in codes(second)


def test_a_hierarchy_is_cut_again_and_other_models_are_not(server, churn, churn_model):
    version = server.train(churn, "hierarchical", "plan", params={"k": 2}, evaluate={"folds": 2})
    found = ok(server.api.get(f"{server.path(version)}/clusters?k=5"))
    assert (len(found["clusters"]), len(found["assignments"])) == (5, 600)
    assert {"silhouette", "purity", "adjusted_rand"} <= set(version["evaluation"]["metrics"])
    refused(
        server.api.get(f"{server.path(server.train(churn, 'kmeans'))}/clusters?k=5"),
        422,
        "cannot_cut",
    )
    refused(server.api.get(f"{server.path(churn_model)}/clusters"), 422, "not_a_clustering")


def test_selection_serves_only_the_columns_that_it_kept(server, churn):
    version = server.train(
        churn, "feature_selection", "churned", params={"learner": {"algorithm": "naive_bayes"}}
    )
    kept = [feature["name"] for feature in version["features"]]
    assert version["evaluation"]["row_count"] == 200 and len(kept) < 8
    assert server.predict(version, [dict.fromkeys(kept)])["warnings"] == []


def test_retraining_keeps_features_types_and_the_positive_class(server):
    old = server.upload("zip,x,y\n00501,1,a\n10001,2,b\n10001,3,b\n00501,4,b\n")
    new = server.upload("zip,x,extra,y\n10001,1,u,a\n20002,2,v,a\n20002,3,u,a\n10001,4,v,b\n")
    first = server.train(old, "knn", "y", params={"k": 1, "scale": "none"})
    second = server.result(
        server.api.post(
            f"/models/{first['name']}/retrain", json={"dataset": new["id"], "params": {"k": 2}}
        )
    )
    assert (second["version"], second["features"]) == (2, first["features"])
    assert second["params"] == first["params"] | {"k": 2}
    assert second["evaluation"]["positive"] == first["evaluation"]["positive"] == "a"
    assert [w["column"] for w in second["warnings"] if w["code"] == "new_column"] == ["extra"]
    body = {"algorithm": "id3", "exclude": ["x"]}
    assert (
        len(
            server.result(server.api.post(f"/models/{first['name']}/retrain", json=body))[
                "features"
            ]
        )
        == 1
    )


def test_aliases_promote_roll_back_warn_and_protect(server, tennis):
    def served(reference):
        return ok(server.api.post(f"/models/{reference}/predict", json={"rows": [SUNNY]}))[
            "version"
        ]

    first = server.train(tennis, "id3", "play", exclude=["wind"])
    name = first["name"]
    assert server.promote(first)["warnings"] == []
    second = server.train(tennis, "id3", "outlook", name=name, features=["wind"])
    assert [served(name), served(f"{name}@latest"), served(f"{name}@production")] == [1, 2, 1]
    assert codes(server.promote(second)) == {"inputs_changed", "classes_changed"}
    assert served(name) == 2
    assert [move["version"] for move in server.promote(first)["history"]] == [1, 2, 1]
    refused(
        server.api.put(f"/models/{name}/aliases/latest", json={"version": 1}),
        422,
        "invalid_request",
    )
    refused(
        server.api.put(f"/models/{name}/aliases/next", json={"version": 9}), 422, "unknown_model"
    )
    for path in (f"/models/{name}@1", f"/models/{name}?all=true"):
        refused(server.api.delete(path), 409, "in_use", "production")
    refused(server.api.delete(f"/models/{name}"), 422, "delete_by_version")
    ok(server.api.delete(f"/models/{name}/aliases/production"), 204)
    ok(server.api.delete(f"/models/{name}?all=true"), 204)
    for _ in range(6):
        refused(server.ask(second, [SUNNY]), 404, "not_found")
    assert server.train(tennis, "id3", "play", name=name)["version"] == 3
