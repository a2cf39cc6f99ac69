"""Fitted models, shared by the tests of both formats, and the ways to send one through each."""

import io
import json
import shutil
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import onnxruntime

from plainfit.prediction import model_cache
from plainfit.settings import Settings
from plainfit.store import Store
from plainfit.store.versions import StoredVersion
from plainfit_models.artifact import Artifact
from plainfit_models.core.run import Run
from plainfit_models.core.schema import to_text
from plainfit_models.core.table import Table
from plainfit_models.export import model_file
from plainfit_models.export.onnx.conversion import to_onnx
from plainfit_models.export.parts import all_parts
from tests.models.contract.cases import fit, learner_for, table_for
from tests.support.tables import ROOT


@cache
def contract_artifact(name, task):
    learner, run = learner_for(name, task), Run()
    table = table_for(learner, task)
    return artifact_of(fit(learner, table, run), table, run.traced)


@cache
def golden_versions():
    """Every version that a release stored, with its artifact."""
    found = []
    for records in sorted((ROOT / "tests" / "golden").glob("*/data/records.db")):
        with closing(sqlite3.connect(f"{records.as_uri()}?immutable=1", uri=True)) as database:
            rows = database.execute("SELECT record, readings, blob FROM versions").fetchall()
        with TemporaryDirectory() as scratch:
            store = Store(Settings(data_dir=shutil.copytree(records.parent, Path(scratch, "data"))))
            for record, readings, blob in rows:
                version = StoredVersion(json.loads(record), json.loads(readings), blob)
                found.append((version, model_cache.load(store, version).artifact))
    assert found
    return found


def artifact_of(model, table, trace=()):
    return Artifact(model, list(trace), table.select([c.name for c in model.schema.features]))


def file_of(artifact):
    model_file.write(file := io.BytesIO(), artifact, {})
    return file.getvalue()


def read(content):
    return model_file.read(io.BytesIO(content))[0]


def session_of(content):
    onnx.checker.check_model(content, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(content, options)


def hard_rows(model, table):
    """The rows, then each with gaps, and with numbers on and just beside the model's thresholds."""
    rng = np.random.default_rng(0)
    cuts = [
        found[np.isfinite(found)]
        for part in all_parts(model)
        for field in ("thresholds", "cuts")
        if isinstance(found := getattr(part, field, None), np.ndarray)
    ]
    cuts, columns = np.unique(np.concatenate([[], *cuts])), {}
    for column in model.schema.features:
        cells, blank = table[column.name], table.blank(column)[column.name]
        edges = cells
        if column.is_number and len(cuts):
            edges = cuts[np.minimum(cuts.searchsorted(cells), len(cuts) - 1)]
        beside = np.nextafter(edges, np.inf) if column.is_number else rng.permutation(cells)
        gaps = np.where(rng.random(len(cells)) < 0.3, blank, cells)
        columns[column.name] = np.concatenate([cells, gaps, edges, beside, blank[:1]])
    return Table(model.schema, columns, np.arange(4 * len(table) + 1))


def feeds(table):
    """Of the categories that are missing, every other one is sent as a word never seen."""
    found = {}
    for column in table.schema.features:
        cells = table[column.name]
        if not column.is_number:
            spellings = np.array([*map(to_text, column.levels), "", "never seen"], dtype=object)
            cells = spellings[cells + table.missing(column) * (np.arange(len(cells)) % 2)]
        found[column.name] = cells[:, None]
    return found


def assert_same_in_onnx(model, table):
    rows = hard_rows(model, table)
    expected = model.predict(rows)
    prediction, *probabilities = session_of(to_onnx(model, {})).run(None, feeds(rows))
    if model.labels:
        assert prediction.tolist() == [model.labels[code] for code in expected.values]
    else:
        np.testing.assert_allclose(prediction, expected.values, rtol=1e-12, atol=1e-8)
    assert len(probabilities) == (expected.probabilities is not None)
    if probabilities:
        np.testing.assert_allclose(probabilities[0], expected.probabilities, rtol=0, atol=1e-8)
