"""Numbers, traces and clusters as people read them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plainfit.errors import Problem
from plainfit.rendering.figures import label, number, signed
from plainfit.rendering.traces import WIDEST, trace_tables
from plainfit.tabular.column_names import require
from plainfit.tabular.policy import Policy
from plainfit.tabular.row_reader import Records, RowReader
from plainfit_models import catalog
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column, Schema
from plainfit_models.core.table import Table
from tests.models.contract.cases import ROW_LEARNERS, fit, learner_for, mixed_values, table_for
from tests.support.tables import table_of


@pytest.mark.parametrize(
    ("value", "written"),
    [
        (-63_142.3, "-63,142"),
        (999.96, "1,000"),
        (0.24675, "0.2467"),
        (0.00001234, "0.00001234"),
        (-0.0, "0"),
        (100.0, "100"),
        (1.2e-18, "1.2 × 10⁻¹⁸"),
        (float("inf"), "inf"),
    ],
)
def test_a_number_is_written_as_on_paper(value, written):
    assert number(value) == written


def test_few_digits_never_cost_a_number_its_units():
    assert (signed(63_142.3, 3), signed(-0.25), label(0.00001)) == ("+63,142", "-0.25", "0.00001")


@given(st.floats(-1e300, 1e300, allow_subnormal=False))
def test_a_written_number_reads_back_to_four_digits(value):
    plain = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789", ",")
    assert "e" not in number(value)
    read = float(number(value).replace(" × 10", "e").translate(plain))
    assert read == pytest.approx(value, rel=5.1e-4, abs=0)


def fractions(value):
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [found for item in items for found in fractions(item)]
    return [value] if isinstance(value, float) else []


@pytest.mark.parametrize("name", [name for name in ROW_LEARNERS if name != "auto"])
def test_a_full_trace_s_tables_hold_each_figure_in_a_cell_of_its_own(name):
    task = catalog.LEARNERS[name].tasks[0]
    learner, run = learner_for(name, task), Run(full_trace=True)
    fit(learner, table_for(learner, task, mixed_values(task, 20)), run)
    trace = run.traced[:3] + run.traced[3:][-2:]
    tables = trace_tables(trace)
    cells = [cell for table in tables for row in table.rows for cell in row]
    assert not any(isinstance(cell, dict | list) for cell in cells)
    assert sorted(fractions(cells)) == sorted(fractions(trace))
    for table in tables:
        assert {len(row) for row in table.rows} == {len(table.headings)}
        assert len(table.headings) <= WIDEST + 1


def test_id3_s_gains_are_a_table_for_each_node():
    gains = {"outlook": {"gain": 0.246}, "wind": {"gain": 0.048}}
    steps, candidates = trace_tables([{"step": 1, "node": "root", "candidates": gains}])
    assert (steps.headings, steps.rows) == (["step", "node"], [[1, "root"]])
    assert candidates == (
        "Candidates at step 1 (root)",
        ["", "gain"],
        [["outlook", 0.246], ["wind", 0.048]],
    )


@pytest.mark.parametrize("algorithm", ["kmeans", "gaussian_mixture", "latent_class"])
@pytest.mark.parametrize("kind", ["numeric", "date", "time"])
def test_a_cluster_s_mean_has_one_value(algorithm, kind):
    """Overlapping clusters with gaps, where a centre is not the mean of the assigned values."""
    rng = np.random.default_rng(0)
    side = np.repeat([0, 1], 60)
    x, y = 9000 + 600 * (2 * side + rng.normal(size=120)), 3 * side + rng.normal(size=120)
    x[::4] = np.nan
    column = Column("x", kind)
    schema = Schema((column, Column("y", "numeric")), "clustering")
    table = Table(schema, {"x": x, "y": y}, np.arange(120))
    model = fit(catalog.parse({"algorithm": algorithm, "params": {"k": 2}}), table)
    parts, clusters = model.describe(), model.clusters()["clusters"]
    centres = [each["centre"] for each in parts["centres"]["centres"]]
    assert [each["centre"] for each in clusters] == centres
    assert len(parts["distinctions"]["rows"]) == 4
    for cluster, name, value, _ in parts["distinctions"]["rows"]:
        assert value == centres[cluster][name]
    for cluster in clusters:
        [apart] = (each for each in cluster["distinctions"] if each["column"] == "x")
        z = (column.figure(apart["value"]) - np.nanmean(x)) / np.nanstd(x)
        assert apart["strength"] == pytest.approx(abs(z), abs=0.01)
    if algorithm == "latent_class":
        assert parts["column:x"]["rows"][0][1:] == [centre["x"] for centre in centres]


def test_a_file_s_refusal_names_every_column_that_it_lacks():
    with pytest.raises(Problem) as caught:
        require(["plan", "region", "monthly_fee", "age"], ["id", "AGE", "monthly fees"], "file")
    assert caught.value.detail == (
        'The file has none of these 3 columns: "plan", "region", "monthly_fee". '
        'Is "monthly fees" meant to be "monthly_fee"?'
    )
    assert [each["column"] for each in caught.value.errors] == ["plan", "region", "monthly_fee"]


def test_a_row_s_refusal_names_every_column_that_it_lacks():
    schema = table_of({name: [1.0] for name in ("plan", "region", "fee", "age")}).schema
    with pytest.raises(Problem) as caught:
        RowReader(schema, {}, None).read(Records([{"age": 1}]), Policy())
    assert '"plan" is absent. Also absent: "region", "fee".' in caught.value.detail
