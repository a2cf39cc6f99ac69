"""The checks of a file must refuse no model that training can make, however odd its table."""

from dataclasses import replace

import numpy as np
import pytest

from plainfit_models import catalog
from plainfit_models.core.errors import Refusal
from tests.models.contract.cases import CASES, fit, learner_for, mixed_values, table_for
from tests.models.export.models import artifact_of, assert_same_in_onnx
from tests.models.export.test_every_algorithm import IN_ONNX, assert_same_through_the_file
from tests.models.export.test_onnx import shop

pytestmark = pytest.mark.slow


def odd_tables(learner, task):
    values = mixed_values(task)
    if learner.name != "text_linear":
        del values["note"]
    odd = {
        "empty": [None] * 48,
        "constant": [3.0] * 48,
        "one level": ["only"] * 48,
        "huge": (np.arange(48) % 5 * 1e99).tolist(),
    }
    yield table_for(learner, task, values | odd)
    table = table_for(learner, task, values)
    yield replace(table, weights=np.linspace(0.01, 30, len(table)))
    yield table.take(slice(12))
    yield table.select(["colour", "shape"])
    yield table.select(["size"])
    yield table_for(learner, task, values | odd).select(["empty", "colour"])
    dated = shop("number" if task == "regression" else "two").take(slice(250))
    if task not in ("classification", "regression"):
        schema = replace(dated.schema, task=task, target=None, positive=None)
        dated = replace(dated, schema=schema, target=None)
    yield dated.select([column.name for column in dated.schema.features if learner.can_use(column)])


@pytest.mark.parametrize(
    ("name", "task"),
    [case for case in CASES if case.values[0] in {each.name for each in catalog.defaults()}],
)
def test_models_of_odd_tables_go_through_both_formats(name, task):
    learner, fitted = learner_for(name, task), 0
    for table in odd_tables(learner, task):
        try:
            model = fit(learner, table) if table.schema.features else None
        except Refusal:
            continue
        if model:
            fitted += 1
            assert_same_through_the_file(artifact_of(model, table))
            if name in IN_ONNX:
                assert_same_in_onnx(model, table)
    assert fitted
