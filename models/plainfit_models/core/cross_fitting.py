"""Choosing a setting by held-out losses, so that no row is answered by a setting that it chose."""

from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np

from plainfit_models.core.splits import Splits
from plainfit_models.core.table import Array

Setting = TypeVar("Setting")


class CrossFittedChoice(Generic[Setting]):
    """Settings are offered one at a time. `best` has the least loss over all the held-out rows.

    `scores` has each split's held-out scores under the setting that was best for the other splits.
    A lone split is treated as two halves.
    """

    best: Setting

    def __init__(self, splits: Splits) -> None:
        sizes = [len(split.test) for split in splits]
        self._parts = [np.full(size, index) for index, size in enumerate(sizes)]
        if len(sizes) == 1:
            self._parts = [2 * np.arange(sizes[0]) // sizes[0]]
        self._least_loss = np.inf
        self._least_loss_of_others = np.full(max(len(sizes), 2), np.inf)
        self.scores = list[Array]()

    def offer(self, setting: Setting, losses: Sequence[Array], scores: Sequence[Array]) -> None:
        """`losses` and `scores` have an array for each split, with a row for each held-out row."""
        if not self.scores:
            self.best, self.scores = setting, [each.copy() for each in scores]
        count = len(self._least_loss_of_others)
        by_part = np.bincount(np.concatenate(self._parts), np.concatenate(losses), count)
        if by_part.sum() < self._least_loss:
            self.best, self._least_loss = setting, by_part.sum()
        of_others = by_part.sum() - by_part
        is_better = of_others < self._least_loss_of_others
        self._least_loss_of_others[is_better] = of_others[is_better]
        for kept, offered, parts in zip(self.scores, scores, self._parts, strict=True):
            np.copyto(kept, offered, where=is_better[parts, None])
