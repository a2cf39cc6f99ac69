"""The paired interval against SciPy's, and the search for rows that were trained on."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import root_mean_squared_error

from plainfit_models.core.predictions import Predictions
from plainfit_models.evaluation.comparison import Answered, difference
from plainfit_models.evaluation.overlap import rows_trained_on
from tests.support.tables import table_of_matrix


def guessers(rng, count, *noises):
    truth = rng.normal(size=count)
    table = table_of_matrix(np.zeros((count, 1)), truth, "regression")
    return [Answered(table, Predictions(truth + rng.normal(0, each, count))) for each in noises]


def test_the_interval_is_the_paired_t_interval():
    pair = guessers(np.random.default_rng(0), 40, 1, 1.3)
    before, after = (abs(each.answers.values - each.table.y) for each in pair)
    expected = (after - before).mean(), *stats.ttest_rel(after, before).confidence_interval()
    assert difference("mae", *pair, np.arange(40)) == pytest.approx(expected)
    copies = np.repeat(np.arange(40), 5)  # Rows of one example add no evidence.
    copied = [each.take(copies) for each in pair]
    assert difference("mae", *copied, copies) == pytest.approx(expected)


def test_weighted_rows_give_the_difference_of_the_weighted_scores():
    rng = np.random.default_rng(1)
    weights = rng.uniform(0.5, 3, 50)
    pair = [Answered(replace(t, weights=weights), a) for t, a, _ in guessers(rng, 50, 1, 2)]
    before, after = (
        root_mean_squared_error(t.y, a.values, sample_weight=weights) for t, a, _ in pair
    )
    assert difference("rmse", *pair, np.arange(50)).value == pytest.approx(after - before)


def test_the_interval_of_rmse_holds_the_truth_19_times_in_20():
    rng = np.random.default_rng(2)
    found = [difference("rmse", *guessers(rng, 200, 1, 1.5), np.arange(200)) for _ in range(500)]
    assert 0.92 < np.mean([each.low < 0.5 < each.high for each in found]) < 0.98


@pytest.mark.parametrize("values", [2, 6, 10**9])
def test_copied_rows_are_told_from_rows_that_match_by_chance(values):
    rng = np.random.default_rng(3)
    table = table_of_matrix(rng.integers(values, size=(900, 3)), rng.integers(2, size=900))
    trained, fresh = table.take(slice(600)), table.take(slice(600, None))
    assert len(rows_trained_on(trained, fresh)) == 0
    assert set(rows_trained_on(trained, table.take(slice(550, None)))) >= set(range(50))
    if values > 2:  # Of 16 possible rows, a shuffled copy is just like a fresh draw.
        assert len(rows_trained_on(trained, trained.take(rng.permutation(600)))) == 600


def test_a_small_sample_of_the_training_rows_shows_that_a_large_table_was_trained_on():
    rng = np.random.default_rng(4)
    table = table_of_matrix(rng.normal(size=(100_000, 2)), rng.integers(2, size=100_000))
    sample = table.take(slice(None, None, 200))
    assert rows_trained_on(sample, table).tolist() == list(range(0, 100_000, 200))


def test_sequences_are_matched_whole():
    rng = np.random.default_rng(5)
    symbols = table_of_matrix(rng.integers(2, size=(3000, 1)), rng.integers(2, size=3000))
    trained, test = (
        symbols.take(rows).in_sequences(np.arange(1800) // 30)
        for rows in (slice(1800), slice(1200, None))
    )
    assert rows_trained_on(trained, test).tolist() == list(range(600))
