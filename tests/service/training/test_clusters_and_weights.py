"""A retrained clusterer's numbers, and weights in a download."""

import io

import pandas as pd
import pytest


def ages(young, old):
    rows = [20 + n % 5 for n in range(young)] + [70 + n % 5 for n in range(old)]
    return "\n".join(["age", *map(str, rows)])


def test_a_retrained_clusterer_keeps_its_numbers_and_is_compared_by_best_match(server):
    first, later = server.upload(ages(30, 10)), server.upload(ages(30, 60))
    settings = {"params": {"k": 2}}
    versions = [server.train(d, "kmeans", name="by-age", **settings) for d in (first, later)]
    unrelated = server.train(later, "kmeans", **settings)
    answers = [server.predict(v, [{"age": 22}, {"age": 72}]) for v in (*versions, unrelated)]
    assert [each["predictions"] for each in answers] == [[0, 1], [0, 1], [1, 0]]
    body = {"models": ["by-age@1", unrelated["name"]], "dataset": later["id"]}
    comparison = server.result(server.api.post("/comparisons", json=body))
    assert comparison["changed"] == 0
    assert "classes_changed" in [each["code"] for each in comparison["warnings"]]


@pytest.mark.parametrize("format", ["csv", "xlsx", "parquet"])
def test_a_download_keeps_the_rows_weights(server, format):
    arff = "@relation r\n@attribute Weight numeric\n@data\n70,{2.5}\n80\n90,{4}\n"
    dataset = server.upload(arff)
    response = server.api.get(f"/datasets/{dataset['id']}/download", params={"format": format})
    if format == "parquet":
        again = server.upload(response.content)
        response = server.api.get(f"/datasets/{again['id']}/download", params={"format": "csv"})
    file = io.BytesIO(response.content)
    found = pd.read_excel(file, engine="openpyxl") if format == "xlsx" else pd.read_csv(file)
    assert found.to_dict("list") == {"Weight": [70, 80, 90], "row_weight": [2.5, 1, 4]}
