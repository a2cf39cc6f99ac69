"""Every metric against scikit-learn's, on random predictions with ties and weights."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics as theirs

from plainfit_models.core.predictions import Predictions
from plainfit_models.evaluation import metrics
from tests.support.tables import table_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@given(seeds, st.integers(2, 5), st.integers(0, 40), st.booleans())
def test_classification(rng, classes, extra, weighted):
    y = np.append(np.arange(classes), rng.integers(0, classes, extra))
    odds = rng.integers(1, 4, (len(y), classes))
    chances = odds / odds.sum(axis=1, keepdims=True)
    weights = rng.uniform(0.1, 3, len(y)) if weighted else None
    table = table_of({"y": y.tolist()}, "y", weights=weights)
    answers = Predictions.most_probable(chances)
    said, by = answers.values, {"sample_weight": weights}
    rates = theirs.precision_recall_fscore_support(
        y, said, average="binary" if classes == 2 else "macro", **by
    )
    judged = [1] if classes == 2 else range(classes)
    specificity = np.mean([theirs.recall_score(y != c, said != c, **by) for c in judged])
    expected = dict(zip(("precision", "recall", "f1"), rates, strict=False)) | {
        "accuracy": theirs.accuracy_score(y, said, **by),
        "error_rate": theirs.zero_one_loss(y, said, **by),
        "specificity": specificity,
        "fallout": 1 - specificity,
        "mcc": theirs.matthews_corrcoef(y, said, **by),
        "log_loss": theirs.log_loss(y, chances, **by),
        "roc_auc": np.mean([theirs.roc_auc_score(y == c, chances[:, c], **by) for c in judged]),
        "pr_auc": np.mean(
            [theirs.average_precision_score(y == c, chances[:, c], **by) for c in judged]
        ),
    }
    said_of, happened = (
        (chances[:, 1], y == 1) if classes == 2 else (chances.max(axis=1), y == said)
    )
    gaps = (said_of - happened) * table.row_weights
    tenths = [(k / 10 < said_of) & (said_of <= (k + 1) / 10) for k in range(10)]
    expected["calibration_error"] = (
        sum(abs(gaps[t].sum()) for t in tenths) / table.row_weights.sum()
    )
    expected["brier"] = theirs.brier_score_loss(y, chances, **by)
    assert set(expected) == set(metrics.suitable(table.schema, probabilities=True))
    assert {name: metrics.measure(name, table, answers) or 0 for name in expected} == approx(
        expected, abs=1e-7
    )
    assert metrics.confusion(table, said) == approx(theirs.confusion_matrix(y, said, **by))


@given(seeds, st.integers(2, 40))
def test_regression(rng, count):
    y, said, weights = rng.normal(size=count), rng.normal(size=count), rng.uniform(0.1, 3, count)
    oracles = {
        "rmse": theirs.root_mean_squared_error,
        "mae": theirs.mean_absolute_error,
        "r2": theirs.r2_score,
    }
    expected = {name: oracle(y, said, sample_weight=weights) for name, oracle in oracles.items()}
    assert metrics.of_numbers(
        table_of({"y": y.tolist()}, "y", "regression", weights=weights), said
    ) == approx(expected)


@given(seeds, st.integers(1, 60), st.integers(1, 5))
def test_partitions(rng, count, k):
    classes, clusters = rng.integers(0, 3, count), rng.integers(0, k, count)
    purity = theirs.cluster.contingency_matrix(classes, clusters).max(axis=0).sum() / count
    expected = {"adjusted_rand": theirs.adjusted_rand_score(classes, clusters), "purity": purity}
    assert metrics.of_partition(classes, clusters) == approx(expected)


def test_an_undefined_figure_is_none():
    figures = metrics.of_labels(np.array([[3, 0], [2, 0]]), positive=1)
    assert (figures["precision"], figures["mcc"], figures["recall"]) == (None, None, 0)
