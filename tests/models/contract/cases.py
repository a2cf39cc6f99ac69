"""A learner and a table for every task of every catalog entry, found without naming any."""

from dataclasses import replace

import numpy as np
import pytest

from plainfit_models import catalog
from plainfit_models.core import params
from plainfit_models.core.run import Run
from tests.support.tables import table_of

CASES = [
    pytest.param(name, task, id=f"{name}-{task}")
    for name, learner in catalog.LEARNERS.items()
    for task in learner.tasks
    if task != "forecast"
]
ROW_LEARNERS = [
    name for name, learner in catalog.LEARNERS.items() if learner.tasks[0] != "forecast"
]
"""The others learn from series, and have a contract of their own."""


def spec_for(name, task):
    """The algorithm's defaults, with simple learners for the parameters that need one."""
    simple = [
        {"algorithm": learner.name}
        for learner in catalog.defaults()
        if learner.can_do(task) and learner.gives_probabilities()
    ]
    schema = params.json_schema(catalog.LEARNERS[name])
    given = {
        key: simple[:2] if schema["properties"][key].get("type") == "array" else simple[0]
        for key in schema["required"]
    }
    return {"algorithm": name, "params": given}


def learner_for(name, task):
    return catalog.parse(spec_for(name, task))


def mixed_values(task, count=48):
    """Columns of every type, with gaps. The classes follow a conjunction of two categories."""
    rng = np.random.default_rng(7)
    colour = rng.choice(["red", "green", "blue"], count, p=[0.6, 0.2, 0.2])
    shape = rng.choice(["round", "square"], count, p=[0.7, 0.3])
    good = (colour == "red") & (shape == "round")
    size = rng.normal(10 + 4 * good, 1)
    values = {
        "size": size.tolist(),
        "colour": colour.tolist(),
        "age": [None if row % 7 == 3 else float(rng.integers(18, 70)) for row in range(count)],
        "shape": shape.tolist(),
        "$kind": [None if row % 5 == 1 else str(rng.choice(["a", "b"])) for row in range(count)],
        "note": [f"{'fine' if ok else 'poor'} {rng.choice(['lid', 'box', 'tin'])}" for ok in good],
    }
    if task == "regression":
        values["y"] = (3 * size + 5 * (shape == "round") + rng.normal(size=count)).tolist()
    else:
        values["y"] = np.where(good, "yes", "no").tolist()
    return values


def table_for(learner, task, values=None):
    """The columns of `values` that the learner can use."""
    table = table_of(values or mixed_values(task), "y", task, texts=["note"])
    table = table.select([c.name for c in table.schema.features if learner.can_use(c)])
    if task == "sequence":
        table = replace(table, offsets=np.append(np.arange(0, len(table), 8), len(table)))
    return table


def fit(learner, table, run=None):
    learner.check(table.schema, len(table))
    return learner.fit(table, run or Run())
