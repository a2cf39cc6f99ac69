"""Clusters' centres, numbers and names, and tables of distances."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform

from plainfit_models import catalog
from plainfit_models.core.errors import Refusal
from plainfit_models.core.run import Run
from tests.support.tables import fit, one_row, table_of, table_of_matrix


def spenders(sizes=(40, 30, 20)):
    """Three groups by age. Half of the first group's spending is not known."""
    rng, group = np.random.default_rng(0), np.repeat([0, 1, 2], sizes)
    spend = rng.normal(np.array([40, 200, 400])[group], 4)
    spend[: sizes[0] : 2] = np.nan
    return np.column_stack([rng.normal(25 + 20 * group, 2), spend]), group


def test_k_means_learns_its_centres_from_the_known_values():
    points, group = spenders()
    model = fit("kmeans", table := table_of_matrix(points))
    found = model.clusters()
    assert found["assignments"] == group.tolist() == model.predict(table).values.tolist()
    for cluster in found["clusters"]:
        known = np.nanmean(points[group == cluster["cluster"]], axis=0)
        assert_allclose(list(cluster["centre"].values()), known)
    assert model.predict(one_row(table.schema, x0=33)).values[0] == 0


def test_a_stored_k_means_that_counted_gaps_as_the_mean_shows_the_known_values():
    points, group = spenders()
    model = fit("kmeans", table_of_matrix(points))
    stored = replace(model, centres=model.centres + 0.5, skips_missing=False)
    shown = stored.clusters()["clusters"][0]["centre"]["x1"]
    assert shown == pytest.approx(np.nanmean(points[group == 0, 1]))


@pytest.mark.parametrize("name", ["kmeans", "hierarchical", "gaussian_mixture", "latent_class"])
def test_clusters_keep_the_earlier_version_s_numbers(name):
    points, group = spenders()
    table, earlier = table_of_matrix(points[:, :1]), np.array([2, 0, 1])[group]
    model = catalog.parse({"algorithm": name}).fit(table, Run(earlier_clusters=earlier))
    assert_array_equal(model.predict(table).values, earlier)
    assert model.clusters(3)["assignments"] == earlier.tolist()
    ages = [cluster["centre"]["x0"] for cluster in model.clusters()["clusters"]]
    assert_allclose(ages, [45, 65, 25], atol=1.5)


def test_a_cluster_that_is_new_takes_a_number_that_is_left():
    points, group = spenders()
    table, earlier = table_of_matrix(points[:, :1]), np.array([-1, 0, 7])[group]
    model = catalog.parse({"algorithm": "kmeans"}).fit(table, Run(earlier_clusters=earlier))
    assert_array_equal(model.predict(table).values, np.array([1, 0, 2])[group])


POINTS = np.random.default_rng(1).random((7, 2))
SQUARE = squareform(pdist(POINTS, "cityblock"))
FORMS = {
    "square": SQUARE,
    "lower": np.where(np.tri(7), SQUARE, np.nan),
    "upper, with no diagonal": np.where(np.tri(7), np.nan, SQUARE),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("method", ["single", "complete", "average"])
@pytest.mark.parametrize("metric", ["precomputed", None])
def test_a_table_of_distances_is_merged_as_scipy_merges_it(form, method, metric):
    table = table_of_matrix(FORMS[form])
    model = fit("hierarchical", table, linkage=method, metric=metric)
    assert_allclose(model.merges, linkage(squareform(SQUARE), method))
    assert_array_equal(model.predict(table).values, model.assignments)
    assert model.describe()["merges"]["names"] == list(table.columns)
    [why] = model.explain(one_row(table.schema, x1=0.9, x4=0.2))
    assert why["neighbours"][0]["name"] == "x4"


def test_the_rows_of_a_table_of_distances_may_be_in_another_order_than_its_columns():
    names = np.array([f"x{row}" for row in range(7)], dtype=object)
    table = replace(table_of_matrix(SQUARE), names=names).take(np.arange(7)[::-1])
    model = fit("hierarchical", table, metric="precomputed")
    assert_allclose(model.merges[:, 2], linkage(squareform(SQUARE), "average")[:, 2])


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (SQUARE[:, :5], "7 rows and 5"),
        (SQUARE + 1, "diagonal"),
        (SQUARE + np.tri(7, k=-1), "symmetric"),
        (-SQUARE, "0 or more"),
    ],
)
def test_a_table_that_holds_no_distances_is_refused_with_the_cause(cells, cause):
    with pytest.raises(Refusal, match=cause):
        fit("hierarchical", table_of_matrix(cells), metric="precomputed")


def test_a_merge_names_its_rows_and_a_cluster_looks_like_no_row():
    table = replace(table_of({"x": [0, 1, 5, 20]}), names=np.array([*"ABCD"], dtype=object))
    catalog.parse({"algorithm": "hierarchical"}).fit(table, run := Run())
    merged = [step["merged"] for step in run.traced[1:]]
    assert merged == [["A", "B"], ["C", "{A, B}"], ["D", "{A, B, C}"]]


@pytest.mark.parametrize("form", ["counts", "throws"])
def test_two_coins_as_do_and_batzoglou_have_them(form):
    heads = [5, 9, 8, 4, 7]
    values = {"H": heads, "T": [10 - count for count in heads]}
    if form == "throws":
        values = {f"throw {n}": ["HT"[n >= count] for count in heads] for n in range(10)}
    init = {"weights": [0.5, 0.5], "probabilities": [{"H": 0.6, "T": 0.4}, {"H": 0.5, "T": 0.5}]}
    for steps, expected in ((1, [0.71, 0.58]), (10, [0.80, 0.52])):
        settings = {"init": init, "fixed": ["weights"], "max_iterations": steps}
        model = fit("multinomial_mixture", table_of(values), **settings)
        assert model.probabilities[:, 0].round(2).tolist() == expected


def test_a_triangle_with_dashes_and_numbered_rows_is_read_as_distances():
    values = {"point": [1, 2, 3], "A": ["-", None, None], "B": ["3", "-", None], "C": [7, 4, None]}
    model = fit("hierarchical", table_of(values), k=2)
    assert model.merges.tolist() == [[0, 1, 3, 2], [2, 3, 5.5, 3]]
