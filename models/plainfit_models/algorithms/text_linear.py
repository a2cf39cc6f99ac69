"""A linear model of weighted words, pairs of words and runs of characters."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from plainfit_models.core.cross_fitting import CrossFittedChoice
from plainfit_models.core.errors import Refusal
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema
from plainfit_models.core.splits import Split, Splits, holdout, k_fold
from plainfit_models.core.table import Array, Table
from plainfit_models.text.encoder import SentenceEncoder
from plainfit_models.text.fitting import Examples, PenaltyPath
from plainfit_models.text.model import predictions_of
from plainfit_models.text.terms import TermKinds
from plainfit_models.text.word_weights import telling_words

_PENALTIES_FOR_CLASSES, _PENALTIES_FOR_NUMBERS = (3.0, 0.25, 0.02), (20.0, 5.0, 1.5, 0.4, 0.1)
_TEMPERATURES = tuple(np.geomspace(0.1, 2, 17).round(2).tolist())
_FOLDS, _MOST_ROWS_FOR_FOLDS = 4, 5000


@dataclass(frozen=True)
class TextLinear(Learner):
    """A linear model of a text's words, pairs of words and runs of characters, and of its meaning.

    A term weighs (1 + ln count)·idf, and a text has unit length. Classes get logistic regression,
    and numbers ridge regression. Other columns stand beside the texts.
    """

    name = "text_linear"
    tasks = ("classification", "regression")

    l2: float | None = param(
        None, minimum=1e-6, help="The penalty on the weights. By default held-out rows choose it."
    )
    temperature: float | None = param(
        None,
        minimum=0.1,
        maximum=10,
        help="Below 1 makes probabilities surer. By default held-out rows choose it.",
    )
    terms: TermKinds | None = param(
        None, help="words, pairs too, or runs too. By default runs for short texts, and else pairs."
    )
    encoder: bool = param(False, help="Add the vector of a pretrained sentence encoder.")

    def uses_encoder(self) -> bool:
        return self.encoder

    def check(self, schema: Schema, rows: int) -> None:
        super().check(schema, rows)
        if not schema.texts:
            detail = 'text_linear needs a column of text. Use "types" to read a column as text.'
            raise Refusal("no_features", detail)

    def seconds(self, schema: Schema, rows: int) -> float:
        """For short texts."""
        entries = (200 + 400 * self.encoder) * len(schema.texts) + len(schema.features)
        return 0.02 + 1e-8 * rows * entries * (len(schema.classes) + 30)

    def memory(self, schema: Schema, rows: int) -> float:
        return super().memory(schema, rows) + 16.0 * rows * len(schema.classes)

    def fit(self, table: Table, run: Run) -> Model:
        examples = Examples.of(table, self.terms, self._encoder(run), run.part(0, 0.4))
        settled, rng = self, np.random.default_rng(run.seed)
        if len(self._penalties(table)) * len(self._temperatures(table)) > 1:
            is_small = len(table) <= _MOST_ROWS_FOR_FOLDS
            if splits := k_fold(table, _FOLDS, rng) if is_small else holdout(table, 0.2, rng):
                settled, _ = self._tuned(examples, splits, run.part(0.4, 0.8))
        l2, temperature = settled._penalties(table)[-1], settled.temperature or 1.0
        temperature = temperature if table.schema.classes else 1.0
        run.trace(l2=l2, temperature=temperature)
        path = PenaltyPath(examples.take(np.arange(len(table))))
        model = path.model(l2, temperature, run.part(0.8, 1))
        signs = np.ones(1, np.float32) if model.labels else np.array([1, -1], np.float32)
        words = {
            name: telling_words(table[name], features, model.weights[name] * signs)
            for name, features in model.texts.items()
        }
        return replace(model, telling_words=words)

    def validated(
        self, table: Table, splits: Splits, stop_by: float, run: Run
    ) -> tuple[Learner, Predictions]:
        return self._tuned(Examples.of(table, self.terms, self._encoder(run), run), splits, run)

    def _encoder(self, run: Run) -> SentenceEncoder | None:
        return run.encoder if self.encoder and isinstance(run.encoder, SentenceEncoder) else None

    def _penalties(self, table: Table) -> list[float]:
        """From the strongest to the weakest."""
        usual = _PENALTIES_FOR_CLASSES if table.schema.classes else _PENALTIES_FOR_NUMBERS
        return [self.l2] if self.l2 else [max(table.row_weights.mean() * p, 1e-6) for p in usual]

    def _temperatures(self, table: Table) -> tuple[float, ...]:
        if not table.schema.classes:
            return (1.0,)
        return (self.temperature,) if self.temperature else _TEMPERATURES

    def _tuned(self, examples: Examples, splits: Splits, run: Run) -> tuple[Self, Predictions]:
        table, penalties = examples.table, self._penalties(examples.table)
        paths = run.each(partial(_held_out_scores, examples, penalties), splits, "fold")
        tested = [table.select(()).take(split.test) for split in splits]
        choice = CrossFittedChoice[tuple[float, float]](splits)
        for l2, of_splits in zip(penalties, zip(*paths, strict=True), strict=True):
            for temperature in self._temperatures(table):
                scores = [each / temperature for each in of_splits]
                losses = [_losses(*each, len(table)) for each in zip(tested, scores, strict=True)]
                choice.offer((float(l2), temperature), losses, scores)
        answers = [predictions_of(scores, table.schema) for scores in choice.scores]
        l2, temperature = choice.best
        settled = replace(self, l2=l2, temperature=temperature if table.schema.classes else None)
        return settled, Predictions.gather(answers, [split.test for split in splits])


def _held_out_scores(
    examples: Examples, penalties: list[float], split: Split, run: Run
) -> list[Array]:
    """The split's held-out scores at each penalty."""
    run.progress(0, "starting")
    path, tested = PenaltyPath(examples.take(split.train)), examples.table.take(split.test)
    vectors = {
        name: path.features[name].transform(texts.take(split.test))
        for name, texts in examples.texts.items()
    }
    scores = []
    for l2 in penalties:
        model = path.model(l2, 1.0, run)
        texts = {name: model.score_vectors(name, each) for name, each in vectors.items()}
        scores.append(model.scores(tested, texts))
    return scores


def _losses(tested: Table, scores: Array, rows: int) -> Array:
    """Each row's weighted loss.

    One label in `rows` is taken to be wrong, as in Platt's scaling, so that a few examples that
    are all answered rightly do not make the model certain.
    """
    if not tested.schema.classes:
        return np.asarray(tested.row_weights * (scores[:, 0] - tested.y) ** 2)
    highest, doubt = scores.max(axis=1), 1 / (rows + 2)
    normalizers = highest + np.log(np.exp(scores - highest[:, None]).sum(axis=1))
    expected = (1 - doubt) * scores[np.arange(len(tested)), tested.y] + doubt * scores.mean(axis=1)
    return np.asarray(tested.row_weights * (normalizers - expected))
