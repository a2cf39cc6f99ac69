"""The linear model of texts: its terms, its solver, its doubts and its reasons."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx
from scipy.sparse import random_array
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge

from plainfit_models.core.reasons import reasons
from plainfit_models.core.run import Run
from plainfit_models.core.table import Table
from plainfit_models.linear.dual_descent import DualDescent
from plainfit_models.text import terms
from plainfit_models.text.features import ParsedTexts, TextFeatures, as_texts
from tests.support.tables import ROOT, csv_columns, fit, table_of

MESSAGES = csv_columns(ROOT / "examples" / "messages.csv")


def words_and_pairs(text):
    words = terms.normalized(text).split()
    return [*words, *map(" ".join, pairwise(words))]


def runs(text):
    padded = [f" {word} " for word in terms.normalized(text).split()]
    return [w[i : i + n] for w in padded for n in range(2, 6) for i in range(len(w) - n + 1)]


@pytest.fixture(scope="module")
def router():
    return fit("text_linear", table_of(MESSAGES, "team", texts=["message"]))


def asked(model, *texts):
    return Table.of(model.schema, {"message": texts})


@pytest.mark.parametrize("kinds", ["words", "pairs", "runs"])
@given(st.lists(st.text("abAé很 \n'\0\ud800", max_size=12), min_size=1, max_size=4))
def test_a_text_s_terms_are_counted_as_plain_strings_would_be(kinds, texts):
    parsed = ParsedTexts.of(as_texts(texts), kinds)
    for row, text in enumerate(texts):
        of_words = terms.normalized(text).split() if kinds == "words" else words_and_pairs(text)
        of_runs = runs(text) if kinds == "runs" else []
        expected = [*Counter(of_words).values(), *Counter(of_runs).values()]
        assert sorted(parsed.counts[parsed.rows == row]) == sorted(expected)
        alone = ParsedTexts.of(as_texts([text]), kinds)
        assert parsed.terms[parsed.rows == row].tolist() == alone.terms.tolist()


def test_a_term_s_hash_is_the_one_that_stored_models_hold():
    base = 0x9E3779B97F4A7C15
    total = sum((ord(letter) + 1) * base ** (place + 1) for place, letter in enumerate(" card "))
    assert (total % 2**64) >> 24 == terms.find_terms(["CARD"], "words").terms[0]


def test_vectors_are_scikit_learn_s_sublinear_tf_idf(monkeypatch):
    monkeypatch.setattr(terms, "_CHARACTERS_AT_ONCE", 500)
    texts = MESSAGES["message"]
    features, vectors = TextFeatures.fit(ParsedTexts.of(as_texts(texts), "runs"), 10**6)
    ours = vectors.sparse(len(features.terms))
    of_words, of_runs = (
        TfidfVectorizer(analyzer=each, sublinear_tf=True).fit_transform(texts)
        for each in (words_and_pairs, runs)
    )
    expected = 0.3 * of_words @ of_words.T + 0.7 * of_runs @ of_runs.T
    assert_allclose((ours @ ours.T).toarray(), expected.toarray(), atol=1e-5)


@pytest.mark.parametrize("is_logistic", [True, False])
def test_the_solver_s_loss_is_within_a_hundredth_of_scikit_learn_s(is_logistic):
    rng = np.random.default_rng(0)
    x, shares = random_array((200, 500), density=0.02, rng=rng).tocsr() / 2, rng.uniform(1, 2, 200)
    scores = x @ rng.normal(size=(500, 3)) + rng.normal(0, 0.2, (200, 3))
    y = scores.argmax(axis=1) if is_logistic else scores[:, 0]

    def loss(weights, l2):
        z = x @ weights
        if is_logistic:
            misfit = np.log(np.exp(z).sum(axis=1)) - z[np.arange(200), y]
        else:
            misfit = (z[:, 0] - y) ** 2 / 2
        return shares @ misfit + l2 / 2 * (weights**2).sum()

    solver = DualDescent(x, np.eye(3)[y] if is_logistic else y[:, None], shares, is_logistic)
    for l2 in (3, 0.1):
        peer = LogisticRegression(C=1 / l2) if is_logistic else Ridge(l2)
        peer.set_params(fit_intercept=False, tol=1e-8).fit(x, y, shares)
        best = loss(np.atleast_2d(peer.coef_).T, l2)
        assert loss(solver.solve(l2, Run()), l2) == approx(best, rel=0.01)


def test_misspelt_messages_are_routed(router):
    texts = "FORGOTTEN PASWORD", "wheres my parcell", "two invoises", "it keeps crashing"
    answers = router.predict(asked(router, *texts))
    teams = [router.labels[code] for code in answers.values]
    assert teams == ["account", "delivery", "billing", "technical"]


def test_gibberish_is_unsure_and_gets_a_warning(router):
    texts = "my parcel is late", "xq zzkw vvjq", "今晚去哪里吃饭", ""
    answers = router.predict(asked(router, *texts))
    assert answers.confidences[0] > 0.8 and answers.confidences[1:3].max() < 0.3
    [warning] = answers.warnings
    assert (warning["code"], warning["row_indices"]) == ("unfamiliar_text", [1, 2])


def test_a_few_examples_that_are_all_learned_do_not_make_it_certain():
    texts = [f"{word} number {n}" for word in ("apple", "brick") for n in range(6)]
    table = table_of({"text": texts, "y": [0] * 6 + [1] * 6}, "y", texts=["text"])
    assert 0.8 < fit("text_linear", table).predict(table).confidences.min() < 0.99


def test_a_class_s_name_counts_as_an_example():
    values = {"message": ["one thing", "other thing"], "y": ["lost_card", "newAddress"]}
    model = fit("text_linear", table_of(values, "y", texts=["message"]))
    assert model.predict(asked(model, "my card", "my address")).values.tolist() == [0, 1]


def test_the_end_of_a_long_text_counts_as_much_as_its_start():
    rng = np.random.default_rng(0)
    filler = [f"word{number}" for number in range(30)]
    texts = [" ".join([*rng.choice(filler, 400), "yz"[row % 2] * 5]) for row in range(40)]
    table = table_of({"text": texts, "y": [0, 1] * 20}, "y", texts=["text"])
    model, unseen = fit("text_linear", table.take(slice(30))), table.take(slice(30, None))
    assert model.predict(unseen).values.tolist() == unseen.y.tolist()


def test_text_and_other_columns_both_count():
    rng = np.random.default_rng(0)
    rooms, is_sunny = rng.integers(1, 6, 200), rng.random(200) < 0.5
    fillers = rng.choice(["quiet", "central", "old", "new"], 200)
    notes = [f"{f} and {'sunny' if s else 'dark'}" for f, s in zip(fillers, is_sunny, strict=True)]
    values = {"note": notes, "rooms": rooms.tolist(), "y": (100 * rooms + 80 * is_sunny).tolist()}
    table = table_of(values, "y", "regression", texts=["note"])
    assert_allclose(fit("text_linear", table).predict(table).values, table.y, atol=5)


@pytest.mark.parametrize("algorithm", ["text_linear", "naive_bayes", "logistic_regression"])
def test_reasons_name_the_words_that_mattered(algorithm):
    model = fit(algorithm, table_of(MESSAGES, "team", texts=["message"]))
    table = asked(model, "Hello there, good morning. Parcel please")
    [[reason]] = reasons(model, table, model.predict(table).values, 3)
    assert reason.startswith('message has "parcel"') and "morning" not in reason


def test_its_description_names_no_word_that_only_a_row_or_two_hold(router):
    texts = [set(terms.normalized(text).split()) for text in MESSAGES["message"]]
    named = {team: words.split(", ") for _, team, words in router.describe()["words"]["rows"]}
    assert "parcel" in named["delivery"] and "password" in named["account"]
    for word in sum(named.values(), []):  # noqa: RUF017
        assert sum(word in text for text in texts) >= 3
