"""Units of work are values: pickled, and done elsewhere, they give what they give locally."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from plainfit_models import catalog
from plainfit_models.core import splits
from plainfit_models.core.run import Run
from plainfit_models.meta import portfolio
from plainfit_models.meta.portfolio import Candidate
from tests.models.contract.cases import learner_for, table_for
from tests.support.tables import table_of_matrix


def copied(value):
    return pickle.loads(pickle.dumps(value))


class Elsewhere:
    """A cluster that shares nothing with its caller, and counts its tasks."""

    def __init__(self, threads=3):
        self.size, self.tasks = threads, 0

    def threads(self):
        return self.size

    def map(self, work, shared, items, run):
        for item in items:
            self.tasks += 1
            yield copied(copied(work)(copied(shared), copied(item), run.child()))


@pytest.fixture
def nothing_is_small(monkeypatch):
    monkeypatch.setattr("plainfit_models.core.run._LEAST_SECONDS_TO_SEND", 0)


@pytest.mark.parametrize("name", ["grid_search", "feature_selection", "ensemble", "bayes_optimal"])
def test_a_search_finds_the_same_elsewhere(name, nothing_is_small):
    learner = learner_for(name, "classification")
    if hasattr(learner, "learner"):
        learner = replace(learner, learner=catalog.parse({"algorithm": "knn"}))
    table, home, away = table_for(learner, "classification"), Run(), Run(cluster=Elsewhere())
    expected, found = (learner.fit(table, run).predict(table) for run in (home, away))
    assert away.cluster.tasks > 1 and away.traced == home.traced
    assert_array_equal(found.probabilities, expected.probabilities)


def test_a_grid_scores_each_fold_as_cross_validation_does():
    spec = {"learner": {"algorithm": "knn"}, "grid": {"k": [1, 7]}, "folds": 3}
    search = catalog.parse({"algorithm": "grid_search", "params": spec})
    search.fit(table := table_for(search, "classification"), run := Run())
    for step in run.traced:
        knn, expected = search.learner.with_params(step["params"]), []
        for train, test in splits.k_fold(table, 3, np.random.default_rng(0)):
            answers = knn.fit(table.take(train), Run()).predict(table.take(test))
            expected.append(np.mean(answers.values == table.y[test]))
        assert step["fold_scores"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("count", "seconds", "threads", "tasks"),
    [(10, 0.01, 3, 0), (1, 100, 3, 0), (10, 1, 0, 0), (10, 1, 3, 10), (1000, 0.01, 3, 100)],
)
def test_small_work_stays_home_and_short_units_share_a_task(count, seconds, threads, tasks):
    run = Run(cluster=Elsewhere(threads))
    assert run.distribute(added, 5, range(count), "sum", seconds) == [*range(5, count + 5)]
    assert run.cluster.tasks == tasks


def added(shared, item, run):
    return shared + item


def test_auto_ends_at_the_same_candidate_however_many_run_abreast(monkeypatch, nothing_is_small):
    """The line is exact, so none after it joins the blend, and the search ends six later."""
    x = np.linspace(0, 1, 40)[:, None]
    line = Candidate("", catalog.parse({"algorithm": "linear_regression"}))
    others = [
        Candidate(str(k), catalog.parse({"algorithm": "knn", "params": {"k": k}}))
        for k in range(1, 12)
    ]
    monkeypatch.setattr(portfolio, "baseline", lambda *_: line)
    monkeypatch.setattr(portfolio, "main_candidates", lambda *_: [])
    monkeypatch.setattr(portfolio, "further_candidates", lambda *_: list(others))
    auto, table = (
        catalog.parse({"algorithm": "auto", "params": {"time_limit": 86_400}}),
        table_of_matrix(x, 3 * x[:, 0], "regression"),
    )
    for run in (Run(), Run(cores=64), Run(cluster=Elsewhere(4)), Run(cluster=Elsewhere(20))):
        auto.fit(table, run)
        assert len(run.traced) == 1 + 6
        assert run.cluster is None or run.cluster.tasks >= 6
