"""What a plot draws, what it says it draws, and whether a phone can show it."""

import re
from functools import partial
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from plainfit.rendering import plots
from plainfit.rendering.plots import bars, curves, grids, style, trees
from plainfit_models import catalog
from plainfit_models.core import descriptions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column
from plainfit_models.evaluation.decisions import Costs
from plainfit_models.evaluation.plan import Plan
from plainfit_models.evaluation.report import train_and_evaluate
from tests.models.contract.cases import ROW_LEARNERS
from tests.models.export.models import artifact_of, contract_artifact
from tests.support.tables import fit, table_of

QUESTIONS = [
    f"How satisfied were you with the {what} of the service at our branch on your last visit?"
    for what in ("speed", "price", "tone")
]


def plots_of(algorithm, table, **plan):
    learner = catalog.parse({"algorithm": algorithm})
    trained = train_and_evaluate(learner, table, Plan(method="training_set", **plan), Run())
    return plots.available(artifact_of(trained.model, table), trained.report)


def drawn(draw):
    draw(axes := Figure().subplots())
    return axes


def notes(axes):
    return " ".join(axes.figure.get_suptitle().split())


def test_a_coefficient_is_drawn_as_it_is_and_its_scaled_form_apart():
    area = np.linspace(40, 200, 50)
    table = table_of({"area": area.tolist(), "y": (2479 * area).tolist()}, "y", "regression")
    found = plots_of("linear_regression", table)
    plain, scaled = (drawn(found[f"{which}coefficients"].draw) for which in ("", "standardised_"))
    assert found["coefficients"].title == "How each column changes the answer"
    assert plain.lines[1].get_xdata()[0] == pytest.approx(2479 * 10, rel=1e-3)
    assert plain.texts[0].get_text() == "area, per 10"
    assert scaled.patches[0].get_width() == pytest.approx(2479 * area.std(), rel=1e-3)
    assert plain.get_xlabel().startswith("change") and "standard" in scaled.get_xlabel()


def test_curves_for_some_of_the_classes_say_so():
    values = {"x": np.arange(96.0).tolist(), "y": [f"class {row // 6}" for row in range(96)]}
    found = plots_of("naive_bayes", table_of(values, "y"))
    for name in ("roc", "precision_recall"):
        axes = drawn(found[name].draw)
        assert f"Only {len(axes.lines)} of 16 classes" in notes(axes)


def test_the_cost_at_each_threshold_is_that_of_its_mistakes():
    rng = np.random.default_rng(0)
    chances = rng.integers(0, 21, 200) / 20
    happened = rng.random(200) < chances
    table = table_of({"x": chances.tolist(), "y": np.where(happened, "yes", "no").tolist()}, "y")
    curve = Costs(50, 450).by_threshold(table, np.column_stack([1 - chances, chances]))
    called = chances >= np.array(curve["x"])[:, None]
    expected = (50 * (called & ~happened) + 450 * (~called & happened)).mean(axis=1)
    assert curve["series"]["cost per row"] == pytest.approx(expected)
    axes = drawn(plots_of("naive_bayes", table, costs=Costs(50, 450))["cost"].draw)
    assert axes.get_ylim()[1] >= 450 * happened.mean()


NAMES = [f"name {index}" for index in range(60)]
WIDE = descriptions.matrix("m", NAMES, NAMES[:30], np.ones((60, 30)))
TERMS = {"terms": NAMES, "outputs": ["y"], "values": [[1.0] * 60], "importances": [1.0] * 60}
ENTRIES = [{"name": n, "score": 1.0, "interval": None, "significant": None} for n in NAMES]
LEAVES = [{"parent": 0, "branch": n, "prediction": "a", "counts": {"a": 1}} for n in NAMES]
CHAIN = [[0 if step == 0 else 59 + step, step + 1, step + 1.0, step + 2] for step in range(59)]


@pytest.mark.parametrize(
    ("draw", "parts", "total"),
    [
        (bars.bars, [descriptions.bars("t", "gain", dict.fromkeys(NAMES, 1.0))], "60 bars"),
        (bars.importance, [[{"column": n, "importance": 1.0} for n in NAMES]], "60 columns"),
        (bars.leaderboard, [{"metric": "r2", "entries": ENTRIES}], "60 learners"),
        (grids.matrix, [WIDE], "60 rows"),
        (grids.matrix, [WIDE], "30 columns"),
        (grids.coefficients, [TERMS], "60 terms"),
        (trees.tree, [{"nodes": [LEAVES[0] | {"parent": None}, *LEAVES]}], "61 nodes"),
        (
            trees.dendrogram,
            [{"merges": CHAIN, "k": 1, "names": ["a"] * 60, "assignments": [0] * 60}],
            "59 merges",
        ),
        (
            curves.residuals,
            [{"residuals": {"predicted": [1], "actual": [2]}, "row_count": 5000}],
            "5,000 rows",
        ),
        (
            curves.effect,
            [{"values": NAMES[:2], "predictions": [1, 2]}, Column("c", "categorical", (*NAMES,))],
            "60 values",
        ),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_plot_that_leaves_something_out_says_so(draw, parts, total):
    assert re.search(rf"Only \d+ of {total} are drawn", notes(drawn(partial(draw, *parts))))


def test_long_names_are_whole_on_bars_and_show_where_they_differ_elsewhere():
    axes = drawn(lambda axes: bars.draw_bars(axes, QUESTIONS, [3.0, 2.0, 1.0], "gain"))
    assert {" ".join(text.get_text().split()) for text in axes.texts} >= set(QUESTIONS)
    for name, what in zip(style.distinct(QUESTIONS, 44), ("speed", "price", "tone"), strict=True):
        assert what in name and len(name) <= 44


@given(st.lists(st.text("ab", max_size=3), min_size=2, max_size=6, unique=True), st.integers(0, 40))
def test_different_names_never_read_alike(middles, before):
    names = [f"{'x' * before}{middle}{'y' * 30}" for middle in middles]
    assert len(set(style.distinct(names, 16))) == len(names)


def assert_legible_on_a_phone(picture):
    """Scaled to 330 pixels, which a card has on a screen of 390, no text is under 9 pixels."""
    root = ElementTree.fromstring(picture)
    scale = 330 / float(root.get("viewBox").split()[2])
    texts = list(root.iter("{http://www.w3.org/2000/svg}text"))
    assert min(float(re.search(r"([\d.]+)px", each.get("style"))[1]) for each in texts) * scale >= 9
    assert not [each.text for each in texts if re.search(r"\de[+-]?\d", each.text or "")]
    return [each.text for each in texts]


def test_shares_and_effects_fit_a_phone():
    picture = plots.draw_shares(QUESTIONS, [0.5, 0.3, 0.2], [0.1, 0.3, 0.6])
    assert {"50% → 10%", "training", "live"} <= set(assert_legible_on_a_phone(picture))
    effect = {"values": [1e7, 4e7], "predictions": [2e6, 3e6]}
    picture = plots.draw_effect(effect, Column("turnover", "numeric"))
    assert "3,000,000" in assert_legible_on_a_phone(picture)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in ROW_LEARNERS if name != "auto"])
def test_every_algorithm_s_plots_fit_a_phone(name):
    found = plots.available(contract_artifact(name, catalog.LEARNERS[name].tasks[0]), None)
    for plot in {each.draw.func: key for key, each in found.items()}.values():
        assert_legible_on_a_phone(plots.draw(found, plot))


def test_names_in_wide_characters_fit_a_phone():
    names = [f"{'质量很好的产品非常满意' * 5}{index}" for index in range(3)]
    texts = assert_legible_on_a_phone(plots.draw_shares(names, [1, 0, 0], [0, 1, 0]))
    assert max(map(len, texts)) <= style.LINE_LENGTH / 2


def test_the_dendrogram_s_colours_are_its_clusters_when_sizes_tie():
    table = table_of({"x": [50, 51, 53, 0, 1, 3, 20, 21, 23]})
    assignments = fit("hierarchical", table).assignments
    axes = drawn(plots_of("hierarchical", table)["dendrogram"].draw)
    rows = [int(tick.get_text().removeprefix("row ")) for tick in axes.get_yticklabels()]
    twigs = {int(e.get_ydata()[0]): e.get_color() for e in axes.lines if e.get_xdata()[0] == 0}
    assert [twigs[line] for line in range(9)] == [style.colour(assignments[row]) for row in rows]
    [legend] = axes.figure.legends
    assert [text.get_text() for text in legend.texts] == ["cluster 0", "cluster 1", "cluster 2"]
    assert [line.get_color() for line in legend.legend_handles] == list(style.COLOURS[:3])


def test_a_row_with_a_blank_cell_is_not_drawn_at_the_mean():
    table = table_of({"x": [1, 2, 3, 11, 12, 13], "z": [1, None, 2, 20, 21, None]})
    axes = drawn(plots_of("kmeans", table)["clusters"].draw)
    marks = sorted(tuple(mark) for each in axes.collections for mark in each.get_offsets())
    assert marks == [(1, 1), (3, 2), (11, 20), (12, 21)]
    assert "2 of them lack a number" in notes(axes)


@pytest.mark.parametrize("algorithm", ["gaussian_mixture", "latent_class"])
def test_a_mixture_of_one_column_is_drawn_as_its_curves(algorithm):
    x = np.random.default_rng(0).normal(np.repeat([0, 10, 20], [100, 60, 40]))
    axes = drawn(plots_of(algorithm, table_of({"x": x.tolist()}))["clusters"].draw)
    curves = [line.get_xydata().T for line in axes.lines[:3]]
    assert axes.get_xlabel() == "x"
    assert [np.trapezoid(y, x) for x, y in curves] == pytest.approx([0.5, 0.3, 0.2], abs=0.01)
    assert [x[y.argmax()] for x, y in curves] == pytest.approx([0, 10, 20], abs=0.4)
