"""Fitting a linear model of texts, at one penalty after another."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plainfit_models.core.run import Run
from plainfit_models.core.table import Array, Table
from plainfit_models.linear.dual_descent import DualDescent
from plainfit_models.linear.scores import LinearPredictor
from plainfit_models.preprocessing.design_matrix import DesignMatrix
from plainfit_models.text.encoder import SentenceEncoder
from plainfit_models.text.features import ParsedTexts, TextFeatures, as_texts
from plainfit_models.text.model import TextLinearModel
from plainfit_models.text.terms import TermKinds, usual_kinds

MOST_WEIGHTS, MOST_TERMS = 8_000_000, 300_000
_BETWEEN_WORDS = re.compile(r"[_-]|(?<=[a-z])(?=[A-Z])")


@dataclass(frozen=True, eq=False)
class Examples:
    """A table with its texts parsed, followed by one more example for each class in `named`.

    A class's name, such as "lost_card", is one more example of it, which helps where there are
    few. That is done where texts are the only columns.
    """

    table: Table
    texts: dict[str, ParsedTexts]
    named: Array
    encoder: SentenceEncoder | None

    @classmethod
    def of(
        cls, table: Table, kinds: TermKinds | None, encoder: SentenceEncoder | None, run: Run
    ) -> Self:
        schema, names = table.schema, dict[int, str]()
        if schema.texts == schema.features:
            labels = enumerate(schema.classes)
            names = {code: _BETWEEN_WORDS.sub(" ", c) for code, c in labels if isinstance(c, str)}
        texts = {}
        for column in schema.texts:
            cells = np.concatenate([table[column.name], as_texts(list(names.values()))])
            if encoder:
                encoder.remember(cells, run)
            run.progress(0, "counting the words")
            texts[column.name] = ParsedTexts.of(cells, kinds or usual_kinds(cells), encoder)
        return cls(table, texts, np.array(list(names), dtype=np.int64), encoder)

    def take(self, rows: Array) -> Self:
        """Some of the table's rows, and the names of the classes that they have."""
        table = self.table.take(rows)
        present = np.flatnonzero(np.isin(self.named, table.y))
        kept = np.concatenate([rows, len(self.table) + present])
        texts = {name: parsed.take(kept) for name, parsed in self.texts.items()}
        return replace(self, table=table, texts=texts, named=self.named[present])


class PenaltyPath:
    """The models of some examples, for a falling sequence of penalties."""

    def __init__(self, examples: Examples) -> None:
        from scipy.sparse import csr_array, hstack

        table, schema = examples.table, examples.table.schema
        self._examples, count = examples, len(table) + len(examples.named)
        shares = np.append(table.row_weights, np.full(len(examples.named), table.row_weights.min()))
        most_terms = min(MOST_WEIGHTS // max(len(schema.classes), 1), MOST_TERMS)
        self.features, blocks = dict[str, TextFeatures](), []
        for name, parsed in examples.texts.items():
            features, vectors = TextFeatures.fit(
                parsed, most_terms // len(examples.texts), None if table.weights is None else shares
            )
            self.features[name] = features
            blocks.append(vectors.sparse(len(features.terms)))

        # Together the other columns are about as long as one text, so they are penalised alike.
        others = table.select([c.name for c in schema.features if c.type != "text"])
        self._design = DesignMatrix.fit(others, "standard") if others.schema.features else None
        self._shrink = max(len(others.schema.features), 1) ** -0.5
        if self._design:
            self._other_terms = self._design.sparse(others)
            blocks.append((self._shrink * self._other_terms).astype(np.float32))
        blocks.append(csr_array(np.ones((count, 1), np.float32)))

        self._centre, self._spread = 0.0, 1.0
        if schema.classes:
            codes = np.concatenate([table.y, examples.named])
            targets = (codes[:, None] == np.arange(len(schema.classes))).astype(np.float64)
        else:
            self._centre = float(np.average(table.y, weights=table.weights))
            self._spread = float(table.y.std()) or 1.0
            targets = (table.y[:, None] - self._centre) / self._spread
        matrix = hstack(blocks, format="csr")
        self._solver = DualDescent(matrix, targets, shares, is_logistic=bool(schema.classes))

    def model(self, l2: float, temperature: float, run: Run) -> TextLinearModel:
        solution, scale = self._solver.solve(l2, run), self._spread / temperature
        ends = np.cumsum([features.width for features in self.features.values()], dtype=int)
        *of_texts, rest = np.split(solution, ends)
        rest, others = scale * rest.astype(np.float64), None
        if self._design:
            weights, no_intercepts = self._shrink * rest[:-1], np.zeros(solution.shape[1])
            others = LinearPredictor.of(
                self._design,
                self._other_terms,
                weights,
                no_intercepts,
                self._examples.table.row_weights,
            )
        return TextLinearModel(
            self._examples.table.schema,
            texts=self.features,
            weights=dict(zip(self.features, of_texts, strict=True)),
            scale=scale,
            intercepts=self._centre + rest[-1],
            others=others,
            encoder=self._examples.encoder,
            telling_words={},
        )
