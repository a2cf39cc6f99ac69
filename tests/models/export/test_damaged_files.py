"""A file is refused with one of our own errors, or else holds a model that can be used."""

import io
import itertools
import json
import os
import pickle
import time
import zipfile
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import cache
from random import Random

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from plainfit.export import version_file
from plainfit_models.core.errors import Refusal
from plainfit_models.core.intervals import Intervals
from plainfit_models.core.table import Table
from plainfit_models.core.usual_inputs import UsualInputs
from plainfit_models.evaluation.calibration import Calibration
from plainfit_models.export import archive, model_file
from plainfit_models.export.onnx.conversion import to_onnx
from plainfit_models.meta.rare_classes import Calibrated
from plainfit_models.probability import markov_kernels
from plainfit_models.trees import binary_tree_kernels, shap_kernels
from tests.models.export.mangling import mangled, members_of, npy, zipped
from tests.models.export.models import (
    artifact_of,
    contract_artifact,
    file_of,
    golden_versions,
    read,
)
from tests.models.export.test_onnx import shop
from tests.support.tables import fit


@pytest.fixture(autouse=True)
def kernels_as_python(monkeypatch):
    """NumPy checks the bounds that Numba does not, so a stray index is an error here."""
    for module in (binary_tree_kernels, shap_kernels, markov_kernels):
        for name, kernel in vars(module).items():
            if hasattr(kernel, "py_func"):
                monkeypatch.setattr(module, name, kernel.py_func)


@cache
def small(algorithm, target="three", **params):
    table = shop(target).take(slice(150))
    return artifact_of(fit(algorithm, table, **params), table)


def forest():
    return small("random_forest", trees=2)


def newer_artifacts():
    yield from (forest(), small("gradient_boosting", rounds=2), small("adaboost", rounds=3))
    yield from (small("regression_tree", "number", max_depth=3), small("naive_bayes"))
    yield from (small("linear_regression", "number"), small("neural_network", epochs=1))
    yield contract_artifact("ensemble", "classification")
    yield contract_artifact("transformed_target", "regression")
    yield contract_artifact("outliers", "anomaly")
    line, table = small("linear_regression", "number").model, shop("number")
    intervals = Intervals.fit(table, line.predict(table).values, True, np.random.default_rng(0))
    yield artifact_of(replace(line, intervals=intervals, usual_inputs=UsualInputs.of(table)), table)
    inner, table = small("naive_bayes").model, shop("three")
    calibration = Calibration.fit(table, inner.predict(table).probabilities)
    yield artifact_of(Calibrated(table.schema, inner, {}, calibration), table)


@cache
def whole_files():
    """The released versions, and newer kinds of model under a record like theirs."""
    versions = list(golden_versions())
    template = versions[0][0]
    for artifact in newer_artifacts():
        model = artifact.model
        record = template.record | {
            "task": model.schema.task,
            "classes": list(model.labels) or None,
            "features": [{"name": c.name, "type": c.type} for c in model.schema.features],
        }
        versions.append((template._replace(record=record, readings={}), artifact))
    files = []
    for version, artifact in versions:
        version_file.write(file := io.BytesIO(), version, artifact)
        version_file.read(file)
        files.append(file.getvalue())
    return files


def outcome(seed):
    """What is accepted must answer rows that the checks did not try."""
    random = Random(seed)
    content = mangled(random.choice(whole_files()), random)
    try:
        model = version_file.read(io.BytesIO(content)).loaded.model
    except Refusal as refusal:
        return refusal.code
    values = {
        column.name: random.choices(
            [None, *([-1e5, 0.5, 3, 18_500] if column.is_number else [*column.levels, "fine box"])],
            k=17,
        )
        for column in model.schema.features
    }
    if model.schema.exposure:  # The reader lets no other exposure through.
        values[model.schema.exposure] = random.choices([0, 0.5, 18_500], k=17)
    table = Table.of(model.schema, values)
    with np.errstate(all="ignore"):
        answers = model.predict(table).values
        assert len(answers) == 17 and len(model.explain(table.take(slice(1)))) == 1
    assert not model.labels or set(answers.tolist()) <= set(range(len(model.labels)))
    with suppress(Refusal), np.errstate(all="ignore"):
        if model.usual_inputs:
            model.usual_inputs.warnings(table, [])
        if model.intervals:
            model.intervals.around(table, answers, 0.5)
        to_onnx(model, {})
    return "accepted"


def outcomes(seeds):
    counts = Counter()
    for seed in seeds:
        try:
            counts[outcome(seed)] += 1
        except Exception as error:
            error.add_note(f"The seed was {seed}.")
            raise
    assert counts.keys() <= {"accepted", "damaged_model", "newer_format", "too_large"}
    assert counts["damaged_model"] > counts["accepted"] > 0
    return counts


@pytest.mark.slow
def test_a_mangled_file_is_refused_or_usable():
    outcomes(range(200))


@pytest.mark.exhaustive
def test_ten_minutes_of_mangled_files():
    whole_files()
    end = time.monotonic() + float(os.environ.get("PLAINFIT_FUZZ_SECONDS", 600))
    with threadpool_limits(1):
        print(outcomes(itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(200))))


def assert_refused(content, words, code="damaged_model"):
    with pytest.raises(Refusal, match=words) as refusal:
        read(content)
    assert refusal.value.code == code


def changed(array, index, value):
    array = array.copy()
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("field", "change"),
    [
        ("children", lambda t: changed(t.children, 0, len(t.children))),
        ("children", lambda t: changed(t.children, 0, t.starts[1])),
        ("children", lambda t: changed(t.children, t.children[0], 0)),
        ("children", lambda t: changed(t.children, 0, t.children[0] + 1)),
        ("children", lambda t: t.children.astype(np.int64)),
        ("thresholds", lambda t: changed(t.thresholds, -1, 0)),
        ("masks", lambda t: changed(t.masks, -1, 1)),
        ("inputs", lambda t: changed(t.inputs, 0, 1000)),
        ("starts", lambda t: changed(t.starts, -1, 1)),
        ("outputs", lambda t: changed(t.outputs, 0, -1)),
        ("outputs", lambda t: changed(t.outputs, 0, 1)),
        ("values", lambda t: t.values[:-1]),
        ("covers", lambda t: t.covers[:-1]),
    ],
)
def test_arrays_that_are_no_trees_are_refused_before_any_walk(field, change):
    artifact = forest()
    trees = replace(artifact.model.trees, **{field: change(artifact.model.trees)})
    broken = replace(artifact, model=replace(artifact.model, trees=trees))
    assert_refused(file_of(broken), f'"({field}|trees)" of its .* does not fit')


@pytest.mark.parametrize("field", ["firsts", "routes", "columns", "branches"])
def test_a_decision_tree_with_a_loop_or_a_stray_index_is_refused(field):
    artifact = contract_artifact("c45", "classification")
    trees = artifact.model.forest
    trees = replace(trees, **{field: changed(getattr(trees, field), 0, 99 * (field != "firsts"))})
    assert_refused(file_of(replace(artifact, model=replace(artifact.model, forest=trees))), field)


def test_a_chain_with_more_states_than_its_emissions_is_refused():
    artifact = contract_artifact("hmm", "sequence")
    chain = replace(artifact.model.chain, start=np.ones(9) / 9, transitions=np.ones((9, 9)) / 9)
    broken = replace(artifact, model=replace(artifact.model, chain=chain))
    assert_refused(file_of(broken), '"factors" of its "chain"')


def test_a_field_of_the_wrong_type_is_named():
    artifact = small("gradient_boosting", rounds=2)
    broken = replace(artifact, model=replace(artifact.model, link="cube"))
    assert_refused(file_of(broken), '"link" of its "boosted_trees" has the wrong type')


@pytest.mark.parametrize(
    ("member", "old", "new"),
    [
        ("plainfit.json", b'"format": 1', b'"format": 99'),
        ("model.json", b'"format":', b'"format":9'),
        ("model.json", b'"random_forest"', b'"forest_of_the_future"'),
        ("model.json", b'"present":', b'"future":1,"present":'),
    ],
)
def test_a_newer_file_is_called_newer(member, old, new):
    members = members_of(file_of(forest()))
    members[member] = members[member].replace(old, new, 1)
    assert_refused(zipped(members), "newer plainfit", "newer_format")


def test_no_pickle_is_read():
    assert_refused(pickle.dumps({"format": 1}), "not a zip")
    members = members_of(file_of(forest())) | {"arrays/0.npy": npy(np.array([{}], dtype=object))}
    assert_refused(zipped(members), "plain numbers")


def test_sizes_are_checked_before_they_are_allocated():
    members = members_of(file_of(forest()))
    bomb = zipped(members | {"arrays/0.npy": bytes(30 * 2**20)}, zipfile.ZIP_DEFLATED)
    assert_refused(bomb, "over its limit", "too_large")
    with pytest.raises(Refusal, match="limit of 1,000 bytes"):
        model_file.read(io.BytesIO(zipped(members)), 1000)
    boast = npy(np.zeros(3)).replace(b"(3,), }" + b" " * 12, b"(3000000000000,), }")
    assert_refused(zipped(members | {"arrays/0.npy": boast}), "size that it claims")
    deep = json.dumps({"format": 2, "content": 0}).replace("0", "[" * 500 + "]" * 500)
    assert_refused(zipped(members | {"model.json": deep}), "nested too deeply")


def test_a_model_that_packs_like_a_bomb_is_still_read():
    archive.write(file := io.BytesIO(), {}, {"format": 1, "content": np.zeros(3_000_000)})
    assert archive.read(file, np.inf)[1]["content"].shape == (3_000_000,)
