"""Every algorithm goes through the file, and through ONNX Runtime or else is refused by name."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest

from plainfit_models import catalog
from plainfit_models.core.errors import Refusal
from plainfit_models.core.model import Model
from plainfit_models.export.onnx.conversion import to_onnx
from plainfit_models.export.onnx.exporters import EXPORTERS
from plainfit_models.export.parts import all_parts
from plainfit_models.export.training_rows import holds_training_rows
from tests.models.contract.cases import CASES, fit, mixed_values, spec_for, table_for
from tests.models.export.models import (
    assert_same_in_onnx,
    contract_artifact,
    file_of,
    golden_versions,
    hard_rows,
    read,
)

IN_ONNX = {
    *("gradient_boosting", "random_forest", "regression_tree", "adaboost", "linear_regression"),
    *("logistic_regression", "naive_bayes", "neural_network", "kmeans", "auto"),
}
NOT_IN_ONNX = {
    *("id3", "c45", "candidate_elimination", "case_based", "gaussian_bayes", "gaussian_mixture"),
    *(
        "hierarchical",
        "hmm",
        "knn",
        "latent_class",
        "multinomial_mixture",
        "locally_weighted_regression",
        "rbf_network",
    ),
    *("svm", "outliers"),
}
BY_NEIGHBOURS = {"knn", "case_based", "hierarchical", "locally_weighted_regression", "svm"}
EVERY_CASE = [
    pytest.param(*case.values, id=case.id, marks=[pytest.mark.slow] * (case.values[0] == "auto"))
    for case in CASES
]


def assert_same_through_the_file(artifact):
    model, again = artifact.model, read(file_of(artifact)).model
    rows = hard_rows(model, artifact.sample)
    before, after = model.predict(rows), again.predict(rows)
    for field in ("values", "probabilities", "log_likelihoods", "scores"):
        np.testing.assert_array_equal(getattr(after, field), getattr(before, field))
    few = rows.take(slice(None, None, 40))
    assert repr(again.explain(few)) == repr(model.explain(few))
    shown, expected = again.describe(), model.describe()
    if expected.pop("strangest", None):
        assert {value for *_, value in shown.pop("strangest")["rows"]} == {None}
    np.testing.assert_equal(shown, expected)


@pytest.mark.parametrize(("name", "task"), EVERY_CASE)
def test_the_file_gives_identical_answers(name, task):
    artifact = contract_artifact(name, task)
    assert_same_through_the_file(artifact)
    with zipfile.ZipFile(io.BytesIO(file_of(artifact))) as archive:
        assert {Path(member).suffix for member in archive.namelist()} == {".json", ".npy"}
    if name in (IN_ONNX | NOT_IN_ONNX) - {"svm"}:
        assert holds_training_rows(artifact.model) == (name in BY_NEIGHBOURS)


@pytest.mark.parametrize(("name", "task"), [c for c in EVERY_CASE if c.values[0] != "text_linear"])
def test_onnx_gives_the_same_answers_or_names_the_algorithm(name, task):
    learner, values = made_of_exportable_learners(name, task), mixed_values(task)
    del values["note"]
    table = table_for(learner, task, values)
    model, obstacle = fit(learner, table), "hmm" if task == "sequence" else name
    if obstacle not in NOT_IN_ONNX:
        assert_same_in_onnx(model, table)
        return
    with pytest.raises(Refusal, match=f'"{obstacle}"') as refusal:
        to_onnx(model, {})
    assert refusal.value.code == "cannot_export"


def made_of_exportable_learners(name, task):
    inner = {"clustering": "kmeans", "sequence": "hmm", "regression": "linear_regression"}
    simple, spec = {"algorithm": inner.get(task, "naive_bayes")}, spec_for(name, task)
    for key, given in spec["params"].items():
        spec["params"][key] = [simple, simple] if isinstance(given, list) else simple
    return catalog.parse(spec)


@pytest.mark.parametrize("name", ["naive_bayes", "text_linear"])
def test_text_is_refused_by_its_column(name):
    with pytest.raises(Refusal, match='text, which "note" holds'):
        to_onnx(contract_artifact(name, "classification").model, {})


def test_what_any_release_stored_goes_through_both_formats():
    for _, artifact in golden_versions():
        assert_same_through_the_file(artifact)
        model = artifact.model
        kinds = {part.kind for part in all_parts(model) if isinstance(part, Model)}
        if kinds <= EXPORTERS.keys() and not model.schema.texts:
            assert_same_in_onnx(model, artifact.sample)
