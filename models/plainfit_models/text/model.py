"""Scores that are linear in the vectors of texts, and in any other columns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.attribution import Attribution, by_revealing
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.model import Model
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.schema import Schema, Value, to_text
from plainfit_models.core.table import Array, Table
from plainfit_models.linear.scores import LinearPredictor
from plainfit_models.text.encoder import SentenceEncoder
from plainfit_models.text.features import ParsedTexts, TextFeatures, TextVectors
from plainfit_models.text.terms import pieces
from plainfit_models.text.word_weights import word_pushes

_LEAST_TRUST, _TRUST_THAT_WARNS = 0.05, 0.5


class TextScores(NamedTuple):
    """What one text column adds to each row's outputs, and how far each text is trusted."""

    scores: Array
    trust: Array


def predictions_of(scores: Array, schema: Schema) -> Predictions:
    return Predictions.from_log_scores(scores) if schema.classes else Predictions(scores[:, 0])


@dataclass(frozen=True, eq=False)
class TextLinearModel(Model, kind="text_linear"):
    """One output for each class, or one for a number. Texts' `weights` are multiplied by `scale`.

    Where texts are all that it reads, the probabilities for an unfamiliar one are flattened. That
    leaves the classes in their order, and lets an answer about another topic be unsure.
    """

    texts: dict[str, TextFeatures]
    weights: dict[str, Array]
    scale: float
    intercepts: Array
    others: LinearPredictor | None
    encoder: SentenceEncoder | None
    telling_words: dict[str, list[list[str]]]

    def score_vectors(self, column: str, vectors: TextVectors) -> TextScores:
        scores = self.scale * vectors.times(self.weights[column])
        return TextScores(scores, self.texts[column].trust(vectors))

    def _score_texts(self, table: Table) -> dict[str, TextScores]:
        def score(column: str) -> TextScores:
            features, texts = self.texts[column], table[column]
            parsed = (
                ParsedTexts.of(texts[p], features.term_kinds, self.encoder) for p in pieces(texts)
            )
            parts = [self.score_vectors(column, features.transform(each)) for each in parsed]
            return TextScores(*map(np.concatenate, zip(*parts, strict=True)))

        return {column: score(column) for column in self.texts}

    def scores(self, table: Table, texts: Mapping[str, TextScores]) -> Array:
        """The (rows, outputs) scores. A text that `table` lacks is left out."""
        total = self.others.scores(table) if self.others else np.zeros((len(table), 1))
        total, best_trust = total + self.intercepts, np.full(len(table), -1.0)
        for column, (scores, trust) in texts.items():
            is_given = table[column] != ""
            total += scores * is_given[:, None]
            np.maximum(best_trust, trust, out=best_trust, where=is_given)
        if self.labels and not self.others:
            total *= np.where(best_trust < 0, 1, np.maximum(best_trust, _LEAST_TRUST))[:, None]
        return np.asarray(total)

    def predict(self, table: Table) -> Predictions:
        texts = self._score_texts(table)
        answers = predictions_of(self.scores(table, texts), self.schema)
        warnings = [
            _unfamiliar(column, rows)
            for column, (_, trust) in texts.items()
            if len(rows := np.flatnonzero((trust < _TRUST_THAT_WARNS) & (table[column] != "")))
        ]
        return replace(answers, warnings=tuple(warnings)) if warnings else answers

    def attribute(self, table: Table, toward: Array) -> Attribution:
        texts = self._score_texts(table)

        def figures(rows: Table) -> Array:
            return predictions_of(self.scores(rows, texts), self.schema).figures(toward)

        amounts = by_revealing(figures, table, self.schema.features).amounts
        mixes = self._mixes(self.scores(table, texts), toward)
        words = {
            column: [
                self._words(column, *row)
                for row in zip(table[column], mixes, amounts[column], strict=True)
            ]
            for column in self.texts
        }
        return Attribution(amounts, words=words)

    def _mixes(self, scores: Array, toward: Array) -> Array:
        """For each row, its class's output less its rivals', each by its share of their chances."""
        if len(self.labels) < 2:
            return np.ones_like(scores)
        is_own = np.arange(len(self.labels)) == toward[:, None]
        rivals = Predictions.from_log_scores(np.where(is_own, -np.inf, scores))
        return np.asarray(is_own - rivals.beliefs(len(self.labels)))

    def _words(self, column: str, text: str, mix: Array, amount: float) -> dict[str, float]:
        """The words' pushes, scaled so that their sizes add up to the size of the column's."""
        pushes = word_pushes(text, self.texts[column], self.weights[column], mix, self.encoder)
        factor = abs(amount) / (sum(map(abs, pushes.values())) or 1)
        return {word: float(factor * push) for word, push in pushes.items()}

    def explain(self, table: Table) -> list[Explanation]:
        return self.explain_answers(table)

    def describe(self) -> descriptions.Description:
        outputs = [to_text(label) for label in self.labels] or ["higher", "lower"]
        rows = [
            (column, output, ", ".join(words))
            for column, of_outputs in self.telling_words.items()
            for output, words in zip(outputs, of_outputs, strict=True)
        ]
        facts: dict[str, Value | None] = {
            "terms": sum(len(features.terms) for features in self.texts.values()),
            "sentence encoder": self.encoder.name if self.encoder else "none",
        }
        parts: descriptions.Description = {
            "words": descriptions.listing("Telling words", ["column", "toward", "words"], rows),
            "features": descriptions.facts("How texts are read", facts),
        }
        if self.others:
            names = outputs if self.labels else ["prediction"]
            parts["coefficients"] = self.others.describe("The other columns, for one unit", names)
        return parts

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        outputs = len(checks.numbers("intercepts", max(len(self.labels), 1)))
        names = {column.name for column in self.schema.texts}
        checks.require(self.texts.keys() == self.weights.keys() == names, "texts")
        checks.require(not self.others or len(self.others.intercepts) == outputs, "others")
        checks.require(0 < self.scale < np.inf, "scale")
        for name, features in self.texts.items():
            weights = self.weights[name]
            fits = weights.dtype == np.float32 and weights.shape == (features.width, outputs)
            checks.require(fits and np.isfinite(weights).all(), "weights")
            encoded = self.encoder.width if self.encoder else 0
            checks.require(len(features.centre) == encoded, "encoder")


def _unfamiliar(column: str, rows: Array) -> DataWarning:
    detail = (
        f'"{column}" is unlike the texts of training, so it says little about the answer. It may '
        "be about another topic, or in another language."
    )
    return DataWarning(
        code="unfamiliar_text",
        detail=detail,
        column=column,
        count=len(rows),
        row_indices=rows.tolist(),
    )
