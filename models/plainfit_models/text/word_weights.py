"""A linear model's weights for hashed terms, put back into words that a person can read."""

from collections import Counter

import numpy as np

from plainfit_models.core.table import Array
from plainfit_models.text.encoder import SentenceEncoder
from plainfit_models.text.features import ParsedTexts, TextFeatures, as_texts
from plainfit_models.text.terms import find_terms, normalized

_MOST_ENCODED_WORDS = 30
_FEWEST_TEXTS_TO_NAME_A_WORD = 3
_TEXTS_SEARCHED, _CHARACTERS_SEARCHED, _WORDS_COMPARED, _WORDS_NAMED = 5000, 500, 3000, 8


def word_pushes(
    text: str,
    features: TextFeatures,
    weights: Array,
    mix: Array,
    encoder: SentenceEncoder | None,
) -> dict[str, float]:
    """What each word of a text adds to a `mix` of the outputs.

    A run of characters counts for its word, and a pair half for each. The encoder's vector is
    taken as the sum of the words' own vectors, each by its TF-IDF weight.
    """
    found = find_terms([text], features.term_kinds)
    words = found.joined.split()
    vectors = features.transform(ParsedTexts.of(as_texts([text]), features.term_kinds))
    indices = features.indices(found.terms)
    known = np.flatnonzero(indices < len(features.terms))
    entries = vectors.indices.searchsorted(indices[known])
    pushes = vectors.values * (weights[vectors.indices] @ mix)
    halves = (pushes / np.bincount(entries, minlength=len(pushes)))[entries] / 2

    characters = np.array(list(found.joined))
    word_at = np.cumsum(characters == " ") - 1
    first_words, last_words = word_at[found.starts], word_at[found.ends - 2]
    by_position = np.bincount(first_words[known], halves, len(words))
    by_position = by_position + np.bincount(last_words[known], halves, len(words))
    totals = dict.fromkeys(words, 0.0)
    for word, push in zip(words, by_position.tolist(), strict=True):
        totals[word] += push

    if encoder and words:
        rarities = dict(
            zip(words, features.inverse_frequencies[indices[: len(words)]], strict=True)
        )
        rarest = sorted(rarities, key=lambda word: -rarities[word])[:_MOST_ENCODED_WORDS]
        shares = np.array([rarities[word] for word in rarest])
        alone = encoder.vectors(rarest) @ (weights[len(features.terms) :] @ mix)
        for word, push in zip(rarest, alone * shares / np.linalg.norm(shares), strict=True):
            totals[word] += float(push)
    return {word: push for word, push in totals.items() if _is_worth_naming(word)}


def telling_words(texts: Array, features: TextFeatures, weights: Array) -> list[list[str]]:
    """For each column of `weights`, the words that push most toward it.

    A word that only a text or two hold could be someone's name, and is never listed.
    """
    searched = list(dict.fromkeys(texts))
    searched = searched[:: len(searched) // _TEXTS_SEARCHED + 1]
    held = Counter(
        word
        for text in searched
        for word in dict.fromkeys(normalized(text[:_CHARACTERS_SEARCHED]).split())
        if _is_worth_naming(word)
    )
    common = held.most_common(_WORDS_COMPARED)
    words = [word for word, count in common if count >= _FEWEST_TEXTS_TO_NAME_A_WORD]
    if not words:
        return [[] for _ in weights.T]
    pushes = features.transform(ParsedTexts.of(as_texts(words), features.term_kinds)).times(weights)
    return [
        [words[i] for i in np.argsort(-each, kind="stable")[:_WORDS_NAMED] if each[i] > 0]
        for each in pushes.T
    ]


def _is_worth_naming(word: str) -> bool:
    """Plain punctuation is not, nor the letter that an apostrophe leaves."""
    return len(word) > 1 or not word.isascii() or word.isdigit() or word == "$"
