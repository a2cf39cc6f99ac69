"""Tables for the library's tests, built without the service's reader."""

import csv
import os
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from plainfit_models import catalog
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column, Schema
from plainfit_models.core.table import Table

ROOT = Path(__file__).parents[2]
PUBLIC_DATA = Path(os.environ.get("PLAINFIT_TEST_DATA", ROOT.parent / "shared" / "data"))
ADULT_COLUMNS = [
    *("age", "workclass", "fnlwgt", "education", "education-num", "marital-status"),
    *("occupation", "relationship", "race", "sex", "capital-gain", "capital-loss"),
    *("hours-per-week", "native-country", "income"),
]


def need(available, reason):
    """Skip a test that cannot run here, except in CI, where nothing may be skipped."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def public_file(name):
    need((PUBLIC_DATA / name).exists(), f"needs the public data set {name}: set PLAINFIT_TEST_DATA")
    return PUBLIC_DATA / name


def table_of(values, target=None, task=None, texts=(), weights=None):
    """A table from lists: strings are categories unless named in `texts`, and None is missing."""

    def column(name, classes=False):
        known = {value for value in values[name] if value is not None}
        if name in texts:
            return Column(name, "text")
        if classes or any(isinstance(value, str) for value in known):
            symbols = task == "sequence" and name != target
            return Column(name, "categorical", tuple(sorted(known)), symbols)
        return Column(name, "numeric")

    task = task or ("classification" if target else "clustering")
    goal = column(target, classes=task != "regression") if target else None
    positive = 1 if task == "classification" and len(goal.levels) == 2 else None
    features = tuple(column(name) for name in values if name != target)
    table = Table.of(Schema(features, task, goal, positive), values)
    return table if weights is None else replace(table, weights=np.asarray(weights, dtype=float))


def table_of_matrix(x, y=None, task=None, weights=None):
    values = {f"x{j}": column.tolist() for j, column in enumerate(np.asarray(x, dtype=float).T)}
    if y is not None:
        values["y"] = np.asarray(y).tolist()
    return table_of(values, None if y is None else "y", task, weights=weights)


def one_row(schema, **values):
    return Table.of(schema, {column.name: [values.get(column.name)] for column in schema.features})


def columns_of(names, rows, missing="?"):
    """Rows of strings as columns; a column in which everything is a number becomes numbers."""
    values = {}
    for name, cells in zip(names, zip(*rows, strict=True), strict=True):
        known = [None if cell == missing else cell for cell in cells]
        try:
            values[name] = [cell and float(cell) for cell in known]
        except ValueError:
            values[name] = known
    return values


def csv_columns(path, missing=""):
    with path.open(encoding="utf-8", newline="") as file:
        names, *rows = csv.reader(file)
    return columns_of(names, rows, missing)


@cache
def arff_columns(name):
    """Enough of ARFF for Weka's dense examples."""
    text = public_file(name).read_text(encoding="latin-1")
    head, body = re.split(r"(?im)^@data\s*$", text)
    declared = re.findall(r"(?im)^@attribute\s+('[^']+'|\S+)\s*(\S)", head)
    lines = [line.strip() for line in body.splitlines() if line.strip() and line[0] != "%"]
    rows = list(csv.reader(lines, quotechar="'", escapechar="\\", skipinitialspace=True))
    values = {}
    for j, (attribute, kind) in enumerate(declared):
        convert = str if kind in "{sS" else float
        cells = [row[j].strip() for row in rows]
        values[attribute.strip("'")] = [None if cell == "?" else convert(cell) for cell in cells]
    return values


def arff(name, task=None, texts=()):
    """A public ARFF file, with its last attribute as the target."""
    values = arff_columns(name)
    return table_of(values, list(values)[-1], task, texts)


@cache
def adult():
    """The Census training table and its test table."""

    def read(name):
        lines = public_file(name).read_text().splitlines()
        rows = [line.removesuffix(".").split(", ") for line in lines if ", " in line]
        return columns_of(ADULT_COLUMNS, rows)

    train = table_of(read("adult.data"), "income")
    return train, Table.of(train.schema, read("adult.test"))


def play_tennis():
    return table_of(csv_columns(ROOT / "examples" / "tennis.csv"), "play")


def accuracy(model, table):
    return float(np.mean(model.predict(table).values == table.y))


def fit(algorithm, table, run=None, **params):
    learner = catalog.parse({"algorithm": algorithm, "params": params})
    learner.check(table.schema, len(table))
    return learner.fit(table, run or Run())


def peer_python(name):
    """Another product's own environment, which `make test-slow` installs."""
    python = ROOT / "benchmarks" / ".envs" / name / "bin" / "python"
    need(python.exists(), f"needs {name}: run make test-slow")
    return python
