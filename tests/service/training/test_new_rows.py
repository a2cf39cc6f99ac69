"""Comparing two versions on the rows that only the newer was trained on."""

import numpy as np

from tests.support.servers import fresh_name, refused


def table(rng, count, rule):
    rows = ((x, z, rule(x)) for x, z in rng.random((count, 2)).round(4))
    return "x,z,y\n" + "".join(f"{x},{z},{'yes' if y else 'no'}\n" for x, z, y in rows)


def compared(server, old_rows, new_rows, algorithm, **request):
    name = fresh_name()
    datasets = server.upload(old_rows, name=name), server.upload(new_rows, append_to=name)
    for dataset in datasets:
        server.train(dataset, algorithm, "y", name=name, evaluate={"method": "none"}, **request)
    body = {"models": [f"{name}@1", f"{name}@2"], "new_rows": True, "metric": "accuracy"}
    return server.result(server.api.post("/comparisons", json=body))


def test_a_version_that_only_memorised_the_new_rows_is_no_better(server):
    rng = np.random.default_rng(0)
    old, new = (table(rng, 300, lambda _: rng.random() < 0.5) for _ in range(2))
    result = compared(server, old, new, "knn", params={"k": 1})
    assert result["row_count"] == 300 and result["better"] is None
    # On the rows themselves it would score 1. A coin is within 0.1 of a half, 999 times in 1,000.
    assert abs(result["models"][1]["metrics"]["accuracy"] - 0.5) < 0.1
    assert "test_overlap" not in [each["code"] for each in result["warnings"]]


def test_a_version_that_learned_a_change_is_better(server):
    rng = np.random.default_rng(0)
    old, new = table(rng, 100, lambda x: x > 0.2), table(rng, 400, lambda x: x > 0.7)
    result = compared(server, old, new, "logistic_regression")
    assert result["row_count"] == 400 and result["better"].endswith("@2")


def test_new_rows_that_equal_old_ones_are_new_all_the_same(server):
    old, new = "x,y\n" + "a,yes\nb,no\n" * 20, "x,y\n" + "b,no\nb,no\na,yes\n" * 10
    assert compared(server, old, new, "naive_bayes")["row_count"] == 30


def test_versions_of_one_dataset_have_no_new_rows(server, tennis_model):
    body = {"models": [tennis_model["name"]] * 2, "new_rows": True}
    refused(server.api.post("/comparisons", json=body), 422, "incomparable", "same dataset")
