"""What every algorithm in the catalog must do."""

import copy
import json
import pickle
import subprocess
import sys
from dataclasses import replace
from functools import cache

import jsonschema
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from plainfit_models import catalog
from plainfit_models.artifact import Artifact, from_plain, to_plain
from plainfit_models.core import params, splits
from plainfit_models.core.errors import Refusal
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Clustering
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.table import Table
from tests.models.contract.cases import CASES, fit, learner_for, mixed_values, table_for

every_case = pytest.mark.parametrize(("name", "task"), CASES)
SUPERVISED = [case for case in CASES if case.values[1] in ("classification", "regression")]


@cache
def fitted(name, task):
    learner = learner_for(name, task)
    table, run = table_for(learner, task), Run(full_trace=True)
    for cells in (*table.columns.values(), table.target):
        cells.flags.writeable = False
    return learner, table, fit(learner, table, run), run


def assert_same(first, second):
    assert_allclose(first.values, second.values, rtol=1e-9, atol=1e-9)
    assert (first.probabilities is None) == (second.probabilities is None)
    if first.probabilities is not None:
        assert_allclose(first.probabilities, second.probabilities, rtol=0, atol=1e-9)
    assert (first.scores is None) == (second.scores is None)
    if first.scores is not None:
        assert_allclose(first.scores, second.scores, rtol=1e-9)


def assert_sound(model, table):
    """Finite answers, and working that is strict JSON."""
    answers = model.predict(table)
    assert answers.values.shape == (len(table),)
    assert np.isfinite(answers.values).all()
    if model.schema.task != "regression":
        assert set(answers.values.tolist()) <= set(range(len(model.labels)))
    if answers.probabilities is not None:
        assert answers.probabilities.shape == (len(table), len(model.labels))
        assert (answers.probabilities >= 0).all()
        assert_allclose(answers.probabilities.sum(axis=1), 1, rtol=0, atol=1e-9)
    if model.schema.task == "anomaly":
        assert model.labels == (False, True)
        assert answers.scores.shape == (len(table),)
        assert np.isfinite(answers.scores).all()
    explanations = model.explain(table)
    assert len(explanations) == len(table)
    json.dumps([explanations, model.describe()], allow_nan=False)


@every_case
def test_answers_explanations_and_description_are_sound(name, task):
    learner, table, model, run = fitted(name, task)
    assert_sound(model, table)
    assert all(part["title"] for part in model.describe().values())
    assert not {"text", "trace", "model", "version", "algorithm"} & set(model.describe())
    assert run.traced[0]["step"] in (0, 1)
    json.dumps([run.traced, run.warnings], allow_nan=False)
    if task == "classification":
        assert (model.predict(table).probabilities is not None) == learner.gives_probabilities()


@every_case
def test_it_learns_an_easy_table(name, task):
    _, table, model, _ = fitted(name, task)
    answers = model.predict(table).values
    if task == "regression":
        assert np.mean((answers - table.y) ** 2) < 0.25 * table.y.var()
    elif task == "clustering":
        assert isinstance(model, Clustering)
        found = model.clusters()
        sizes = [cluster["size"] for cluster in found["clusters"]]
        assert sizes == np.bincount(found["assignments"], minlength=len(sizes)).tolist()
        assert sizes == sorted(sizes, reverse=True)
        json.dumps([found, model.scores(table, np.random.default_rng(0))], allow_nan=False)
    elif task == "anomaly":
        in_cents = replace(table, columns=table.columns | {"size": table["size"] * 100})
        assert answers.mean() < 0.05
        assert model.predict(in_cents).values.all()
    else:
        assert np.mean(answers == table.y) > 0.85


@every_case
def test_the_same_seed_gives_the_same_model_whatever_is_traced(name, task):
    learner, table, model, _ = fitted(name, task)
    assert_same(fit(learner, table).predict(table), model.predict(table))


@every_case
def test_a_saved_model_is_plain_data_and_gives_the_same_answers(name, task):
    _, table, model, run = fitted(name, task)
    plain = copy.deepcopy(to_plain(Artifact(model, run.traced, table)))
    pending = [plain]
    while pending:
        item = pending.pop()
        if type(item) is np.ndarray:
            assert item.dtype.kind in "biuf"
        elif type(item) in (dict, list, tuple):
            pending += [*item, *item.values()] if type(item) is dict else item
        else:
            assert type(item) in (str, int, float, bool, type(None))
    loaded = from_plain(plain).model
    assert_same(loaded.predict(table), model.predict(table))
    assert loaded.describe() == model.describe()


@every_case
def test_an_example_alone_gets_the_answer_that_it_gets_in_a_batch(name, task):
    _, table, model, _ = fitted(name, task)
    assert_alone_as_in_the_batch(model, table, range(5))


def assert_alone_as_in_the_batch(model, table, examples):
    batch = model.predict(table)
    for example in examples:
        rows = table.examples() == example
        probabilities = None if batch.probabilities is None else batch.probabilities[rows]
        scores = None if batch.scores is None else batch.scores[rows]
        expected = Predictions(batch.values[rows], probabilities, scores=scores)
        assert_same(model.predict(table.take(rows)), expected)


@every_case
def test_column_order_and_the_target_do_not_matter_to_a_prediction(name, task):
    _, table, model, _ = fitted(name, task)
    schema = replace(table.schema, features=table.schema.features[::-1])
    columns = dict(reversed(table.columns.items()))
    turned = replace(table, schema=schema, columns=columns, target=None)
    assert_same(model.predict(turned), model.predict(table))


@every_case
def test_missing_unseen_and_extreme_values_get_an_answer(name, task):
    _, table, model, _ = fitted(name, task)
    strange = {
        column.name: [None, 1e100, -1e6] if column.is_number else [None, "never seen", None]
        for column in table.schema.features
    }
    asked = Table.of(table.schema, strange)
    assert_sound(model, asked)
    assert_alone_as_in_the_batch(model, asked, set(asked.examples()))


def constant(values):
    return {
        name: cells if name == "y" else cells[:1] * len(cells) for name, cells in values.items()
    }


def emptied(values):
    return values | {name: [None] * len(values["y"]) for name in ("age", "note")}


def one_class(values):
    return values | {"y": values["y"][:1] * len(values["y"])}


def lone_class(values):
    return values | {"y": [values["y"][0] * 2, *values["y"][1:]]}


def two_rows(values):
    rows = (0, next(row for row, y in enumerate(values["y"]) if y != values["y"][0]))
    return {name: [cells[row] for row in rows] for name, cells in values.items()}


def one_row(values):
    return {name: cells[:1] for name, cells in values.items()}


@every_case
@pytest.mark.parametrize("spoil", [constant, emptied, one_class, lone_class, two_rows, one_row])
def test_a_degenerate_table_gets_an_answer_or_a_refusal(name, task, spoil):
    learner = learner_for(name, task)
    table = table_for(learner, task, spoil(mixed_values(task, 24)))
    try:
        model = fit(learner, table)
    except Refusal as refusal:
        assert refusal.detail.endswith((".", "?"))
    else:
        assert_sound(model, table)


@every_case
def test_weighted_rows_that_lack_a_class_and_a_level_are_learned_from(name, task):
    learner, table, _, _ = fitted(name, task)
    first = table.schema.categories[:1]
    keep = table[first[0].name] != 0 if first else np.ones(len(table), dtype=bool)
    part = table.take(keep & (table.y != 0))
    part = replace(part, weights=np.linspace(0.5, 2, len(part)))
    assert_sound(fit(learner, part), table)


@pytest.mark.parametrize(("name", "task"), SUPERVISED)
def test_an_attribution_adds_up_from_one_base(name, task):
    _, table, model, _ = fitted(name, task)
    toward = np.ones(len(table), dtype=np.int64)
    bases = model.predict(table).figures(toward) - model.attribute(table, toward).total()
    assert np.ptp(bases) < 1e-6


@every_case
def test_input_is_not_changed(name, task):
    learner, table, _, _ = fitted(name, task)
    for column, cells in table_for(learner, task).columns.items():
        assert_array_equal(table[column], cells)


def overriding(method):
    return [
        case
        for case in CASES
        if getattr(catalog.LEARNERS[case.values[0]], method) is not getattr(Learner, method)
    ]


@pytest.mark.parametrize(("name", "task"), overriding("held_out"))
@pytest.mark.parametrize("count", [4, 48])
def test_a_shortcut_for_folds_equals_refitting(name, task, count):
    learner, whole, _, _ = fitted(name, task)
    for table in (whole, whole.select(set(whole.columns) - {"note"})):
        dealt = splits.k_fold(table, count, np.random.default_rng(0))
        expected = Learner.held_out(learner, table, dealt, Run())
        assert_same(learner.held_out(table, dealt, Run()), expected)


@pytest.mark.parametrize(("name", "task"), overriding("subset_predictor"))
def test_a_shortcut_for_subsets_equals_refitting(name, task):
    learner, table, _, _ = fitted(name, task)
    train, test = table.take(slice(30)), table.take(slice(30, None))
    quick = learner.subset_predictor(train, test, Run())
    plain = Learner.subset_predictor(learner, train, test, Run())
    names = list(table.columns)
    for subset in (names[:1], names[1::2], names):
        assert_same(quick(subset), plain(subset))


@every_case
def test_parameters_round_trip_and_obey_their_schema(name, task):
    learner = learner_for(name, task)
    spec = json.loads(json.dumps(learner.spec()))
    jsonschema.validate(spec["params"], params.json_schema(type(learner)))
    assert catalog.parse(spec) == learner
    for key, declared in params.declared(type(learner)).items():
        for value in declared.metadata["tune"]:
            assert getattr(learner.with_params({key: value}), key) == value


def test_the_catalog_loads_neither_scipy_nor_numba():
    code = "import sys, plainfit_models.artifact; print({'scipy', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@every_case
def test_a_sparse_design_gives_the_answers_of_a_dense_one(name, task, monkeypatch):
    learner, table, model, _ = fitted(name, task)
    monkeypatch.setattr("plainfit_models.preprocessing.design_matrix.WIDEST_DENSE", -1)
    reloaded = from_plain(to_plain(Artifact(model, [], table))).model
    found = reloaded.predict(table).values
    if learner.holdout_fraction() is None:
        assert_sound(fit(learner, table), table)
    monkeypatch.undo()
    assert_allclose(found, model.predict(table).values, rtol=1e-6)


@every_case
def test_a_model_that_has_been_used_can_travel_to_another_machine(name, task):
    _, table, model, _ = fitted(name, task)
    answers = model.predict(table)
    model.explain(table)
    assert_same(pickle.loads(pickle.dumps(model)).predict(table), answers)
