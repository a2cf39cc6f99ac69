"""Two versions on the same rows."""

import numpy as np
import pytest
from scipy import stats

from tests.support.servers import fresh_name, ok, refused

QUICK = {"evaluate": {"method": "none"}}


def lines(seed, count, classes=("no", "yes")):
    """The class follows `signal`, and has nothing to do with `noise`."""
    rng = np.random.default_rng(seed)
    signal, noise, blur = rng.normal(size=(3, count))
    indices = np.digitize(signal + blur / 2, [0, 1][: len(classes) - 1])
    return [f"{s:.4f},{n:.4f},{classes[p]}" for s, n, p in zip(signal, noise, indices, strict=True)]


def table(rows):
    return "\n".join(["signal,noise,y", *rows])


@pytest.fixture(scope="module")
def rivals(server):
    dataset, name = server.upload(table(lines(0, 200))), fresh_name()
    return [
        server.train(dataset, "naive_bayes", "y", name=name, features=[feature], **QUICK)
        for feature in ("noise", "signal")
    ]


@pytest.fixture(scope="module")
def fresh(server):
    return server.upload(table(lines(1, 100)))


def references(versions):
    return [f"{each['name']}@{each['version']}" for each in versions]


def submit(server, versions, dataset, **more):
    body = {"models": references(versions), "dataset": dataset["id"], **more}
    return server.api.post("/comparisons?wait=60", json=body)


def test_the_result_follows_from_the_two_versions_answers(server, rivals, fresh):
    rows = server.rows(fresh)
    first, second = (server.predict(each, rows) for each in rivals)
    before, after = (
        -np.log([p[row["y"]] for p, row in zip(each["probabilities"], rows, strict=True)])
        for each in (first, second)
    )
    result = server.result(submit(server, rivals, fresh))
    assert (result["row_count"], result["metric"], result["warnings"]) == (100, "log_loss", [])
    assert result["better"] == references(rivals)[1]
    assert result["changed"] == np.mean(np.not_equal(first["predictions"], second["predictions"]))
    losses = [each["metrics"]["log_loss"] for each in result["models"]]
    assert losses == pytest.approx([before.mean(), after.mean()])
    assert result["difference"] == {
        "value": pytest.approx(after.mean() - before.mean()),
        "interval": pytest.approx(list(stats.ttest_rel(after, before).confidence_interval())),
    }
    by_accuracy = server.result(submit(server, rivals[::-1], fresh, metric="accuracy"))
    assert by_accuracy["better"] == result["better"] and by_accuracy["difference"]["value"] < 0


def test_a_version_is_no_better_than_itself(server, rivals, fresh):
    result = server.result(submit(server, rivals[:1] * 2, fresh))
    assert (result["better"], result["changed"]) == (None, 0)


@pytest.mark.parametrize("rows", ["signal,noise\n3,0\n-3,0\n", "signal,noise,y\n3,0,\n-3,0,\n"])
def test_rows_without_a_target_show_only_what_changed(server, rivals, rows):
    result = server.result(submit(server, rivals, server.upload(rows)))
    assert (result["difference"], result["better"], result["changed"]) == (None, None, 0.5)


def test_rows_that_were_trained_on_are_found_by_their_values(server, rivals):
    """The new version knows a class more, and its dataset is then deleted."""
    own = server.upload(table(lines(2, 150, ("no", "yes", "very"))))
    new = server.train(own, "naive_bayes", "y", **QUICK)
    ok(server.api.delete(f"/datasets/{own['id']}"), 204)
    mixed = [*lines(0, 200)[:30], *lines(2, 150, ("no", "yes", "very"))[:40], *lines(3, 50), "1,1,"]
    result = server.result(submit(server, [rivals[1], new], server.upload(table(mixed))))
    assert result["row_count"] == 120
    # A row of the unknown class costs the old version -log(2^-52), which is 36.
    unknown = sum(line.endswith("very") for line in mixed)
    assert result["models"][0]["metrics"]["log_loss"] > 36 * unknown / 120 > 0
    assert [(each["code"], each.get("count")) for each in result["warnings"]] == [
        ("classes_changed", None),
        ("missing_target", 1),
        ("test_overlap", 30),
        ("test_overlap", 40),
    ]


def test_what_cannot_be_compared_is_refused(server, rivals, fresh, tennis, tennis_model):
    refused(submit(server, [rivals[0], tennis_model], fresh), 422, "incomparable", '"play"')
    refused(submit(server, rivals, tennis), 422, "absent_column", '"noise"')
    refused(submit(server, rivals[:1], fresh), 422, "invalid_request", "two")
    refused(submit(server, rivals, fresh, metric="rmse"), 422, "invalid_parameter", "log_loss")


def test_retraining_an_older_version_is_held_against_the_latest_one_s_rows(server):
    name, lines = fresh_name(), [f"{n},{n % 7}\n" for n in range(40)]
    for count in (20, 40):
        dataset = server.upload("x,y\n" + "".join(lines[:count]))
        server.train(dataset, "knn", "y", name=name, evaluate={"method": "none"})
    [warning] = server.result(server.api.post(f"/models/{name}@1/retrain"))["warnings"]
    assert "20 rows, where version 2 had 40" in warning["detail"]


def test_retraining_on_far_fewer_rows_is_warned_of(server, rivals, fresh):
    path, body = f"{server.path(rivals[1])}/retrain", {"dataset": fresh["id"], "name": fresh_name()}
    [warning] = server.result(server.api.post(path, json=body))["warnings"]
    assert (
        warning["code"] == "fewer_rows" and "100 rows, where version 2 had 200" in warning["detail"]
    )


def at_thresholds(server, *thresholds, **request):
    dataset = server.upload(table(lines(0, 200)))
    return [
        server.train(dataset, "naive_bayes", "y", threshold=each, **request | QUICK)
        for each in thresholds
    ]


def test_versions_with_costs_are_compared_by_what_their_mistakes_cost(server, fresh):
    costs = {"false_positive": 1, "false_negative": 20}
    versions, rows = at_thresholds(server, 0.05, 0.6, costs=costs), server.rows(fresh)
    price = {("no", "yes"): 1, ("yes", "no"): 20}
    before, after = (
        [
            price.get((row["y"], answer), 0)
            for row, answer in zip(rows, server.predict(each, rows)["predictions"], strict=True)
        ]
        for each in versions
    )
    result = server.result(submit(server, versions, fresh))
    assert (result["metric"], result["better"]) == ("cost", references(versions)[0])
    costs = [each["metrics"]["cost"] for each in result["models"]]
    assert costs == pytest.approx([np.mean(before), np.mean(after)])
    interval = stats.ttest_rel(after, before).confidence_interval()
    assert result["difference"]["interval"] == pytest.approx(list(interval))
    assert result["objection"]["code"] == "worse"


def test_versions_that_differ_in_their_threshold_are_compared_by_their_decisions(server, fresh):
    versions = at_thresholds(server, 0.99, 0.5)
    result = server.result(submit(server, versions, fresh))
    assert (result["metric"], result["better"]) == ("accuracy", references(versions)[1])
    refused(submit(server, versions, fresh, metric="cost"), 422, "invalid_parameter", "cost")


def unreadable(rows):
    return ["unknown," + row.partition(",")[2] for row in rows]


@pytest.mark.parametrize(
    ("rows", "code"),
    [
        (lines(1, 100), None),
        (lines(1, 100) + lines(0, 200)[:40], "trained_on"),
        (lines(1, 8), "too_few_rows"),
        ([row for row in lines(1, 100) if row.endswith("yes")], "too_few_rows"),
        (lines(1, 100) + unreadable(lines(2, 300)), "unreadable_rows"),
    ],
)
def test_rows_that_cannot_judge_a_version_bring_an_objection(server, rivals, rows, code):
    result = server.result(submit(server, rivals, server.upload(table(rows))))
    assert (result["objection"] or {}).get("code") == code


def test_an_unsure_row_is_a_changed_answer_and_promoting_warns_of_it(server, fresh):
    dataset, name = server.upload(table(lines(0, 200))), fresh_name()
    sure, unsure = (
        server.train(dataset, "naive_bayes", "y", name=name, **QUICK, **request)
        for request in ({}, {"abstain_below": 0.99})
    )
    rows = [{"signal": row["signal"], "noise": row["noise"]} for row in server.rows(fresh)]
    unanswered = server.predict(unsure, rows)["predictions"].count(None)
    assert 0 < unanswered < 100
    for numbers, changed in [((1, 2), unanswered / 100), ((2, 2), 0)]:
        body = {"models": [f"{name}@{n}" for n in numbers], "dataset": fresh["id"]}
        assert server.result(server.api.post("/comparisons", json=body))["changed"] == changed

    def warnings_on_promoting(version):
        body = {"version": version["version"]}
        return ok(server.api.put(f"/models/{name}/aliases/production", json=body))["warnings"]

    assert warnings_on_promoting(sure) == []
    [warning] = warnings_on_promoting(unsure)
    assert warning["code"] == "classes_changed" and "null" in warning["detail"]
