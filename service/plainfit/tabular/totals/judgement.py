"""Which rows are totals: those whose arithmetic is right more surely than chance could make it.

Candidates are tried in families, such as "the rows that say Total", since subtotals cut a table
into their groups and vouch for each other. Rows that are found are set aside and the search runs
again, which finds the totals of a higher level.
"""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from plainfit.tabular.totals import labels
from plainfit.tabular.totals.arithmetic import Agreement, Groups, RunningSums, log_choose
from plainfit.tabular.totals.sheet import Labels, Sheet, is_blank
from plainfit_models.core.table import Array

_TOP_ROWS, END_ROWS = 2, 4
_MOST_LEVELS = 8

# The evidence that leaves a row out, in powers of ten, by its label. A family that is `complete`,
# in which every row so labelled agrees, needs less.
_SAYS_SO, _SAYS_SO_COMPLETE = 3.0, 0.1
_BLANK, _BLANK_COMPLETE = 4.5, 3.0
_UNLABELLED = 5.0
_DOUBT = 2.0
"""A row that falls short by no more than this is reported."""


class Family(NamedTuple):
    """Ascending indices among the rows that remain, and whether their label picked them."""

    rows: Array
    by_label: bool = False


def judge(sheet: Sheet) -> tuple[list[int], list[int]]:
    """The indices of the totals, and of the rows that may be totals and are kept."""
    search = _Search(sheet)
    totals: list[int] = []
    for _ in range(_MOST_LEVELS):
        if len(search.remaining) < 3 or not len(found := search.next_totals()):
            break
        totals += search.remaining[found].tolist()
        search.remaining = np.delete(search.remaining, found)
    return sorted(totals), sorted(search.suspicious() - set(totals))


class _Search:
    """The search for totals. `remaining` indexes the rows of numbers that may still be some."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.remaining = np.flatnonzero(~np.isnan(sheet.amounts).all(axis=1))
        self.nearly: set[int] = set()
        self.saying = [column.each(labels.says_total) for column in sheet.labels]
        blanks = (column.each(is_blank) for column in sheet.labels)
        self.blanks = [blank for blank in blanks if blank.mean() <= 0.5]
        self.says_total, self.blank = self._any(self.saying), self._any(self.blanks)
        speaking = [c for c, says in zip(sheet.labels, self.saying, strict=True) if says.any()]
        self.says_sum = self._any([column.each(labels.says_sum) for column in speaking])
        self.says_mean = self._any([column.each(labels.says_mean) for column in speaking])

    def _any(self, masks: list[Array]) -> Array:
        return reduce(np.logical_or, masks, np.zeros(len(self.sheet.amounts), bool))

    def next_totals(self) -> Array:
        """The totals of the first family that has any, as indices among the remaining rows."""
        running, self.nearly = RunningSums(self.sheet.amounts[self.remaining]), set()
        tried = set()
        for family in self._families(running):
            if 0 < len(family.rows) < len(self.remaining) - 1:
                if (key := (family.rows.tobytes(), family.by_label)) in tried:
                    continue
                tried.add(key)
                if len(found := self._proved_totals(family, self._agreement(running, family))):
                    return found
        return np.empty(0, int)

    def _families(self, running: RunningSums) -> Iterator[Family]:
        masks = [self.says_total, *self.saying, self.says_total | self.blank, *self.blanks]
        if self.blanks:
            masks.append(reduce(np.logical_and, self.blanks))
        for mask in masks:
            yield Family(np.flatnonzero(mask[self.remaining]), by_label=True)
        count = len(self.remaining)
        if running.values.shape[1] > 1:
            upwards = count - 1 - RunningSums(running.values[::-1]).chain_of_sums()[::-1]
            # Subtotals go on down a table. Chance makes a few at its start.
            if len(chain := running.chain_of_sums()) > 1 and chain[-1] > count / 2:
                yield Family(chain)
            if len(upwards) > 1 and upwards[0] < count / 2:
                yield Family(upwards)
        for size in range(1, min(END_ROWS, count) + 1):
            yield Family(np.arange(count - size, count))
        for size in range(1, _TOP_ROWS + 1):
            yield Family(np.arange(size))

    def _agreement(self, running: RunningSums, family: Family) -> Agreement:
        """How well each of the family's rows sums up the group of rows that suits it best."""
        rows, says = family.rows, self.says_total[self.remaining[family.rows]]
        above, below, rest = (running.agreement(rows, g) for g in running.neighbouring_groups(rows))
        # The middle of a column that rises is near its mean, so a mean there needs more proof.
        near_an_end = (rows < _TOP_ROWS) | (rows >= len(self.remaining) - END_ROWS)
        is_credible = near_an_end | says | rest.by_sum | (rest.evidence >= _UNLABELLED)
        found = [above, below, rest._replace(agrees=rest.agrees & is_credible)]
        if family.by_label and says.all():
            named = (self._named(running, rows, column) for column in self.sheet.labels)
            found += [running.agreement(rows, groups) for groups in named]
        return reduce(Agreement.or_better, found)

    def _named(self, running: RunningSums, rows: Array, column: Labels) -> Groups:
        """For "North total", the rows that have "North" in this column."""
        codes = {text.casefold(): code for code, text in enumerate(column.texts) if text}
        named = np.full(len(rows), len(column.texts))
        for source in self.sheet.labels:
            for index, code in enumerate(source.codes[self.remaining[rows]]):
                named[index] = codes.get(labels.subject(source.texts[code]), named[index])
        return running.named_groups(rows, column.codes[self.remaining], named)

    def _proved_totals(self, family: Family, found: Agreement) -> Array:
        """The family's rows that are totals."""
        rows = self.remaining[family.rows]
        says, blank = self.says_total[rows], self.blank[rows]
        needed = np.select([says, blank], [_SAYS_SO, _BLANK], _UNLABELLED)
        agrees = found.agrees & (says | blank | (found.columns >= 2))
        proved = int((agrees & (found.evidence > 0)).sum())
        if family.by_label and agrees.all() and 2 * proved >= len(rows):
            complete = _SAYS_SO_COMPLETE if self._as_labelled(family, found) else _BLANK_COMPLETE
            if found.evidence.sum() >= complete:
                return family.rows
        count, evidence = int(agrees.sum()), found.evidence[agrees]
        if proved > 1 and 2 * proved >= len(rows):
            # One true total must not carry rows that agree by chance, so it is not counted.
            together = evidence.sum() - evidence.max() - log_choose(len(rows), count)
            if together >= needed[agrees].max():
                return np.asarray(family.rows[agrees])
        shortfall = needed + np.log10(len(rows)) - found.evidence
        at_an_end = (family.rows == 0) | (family.rows == len(self.remaining) - 1)
        doubtful = found.agrees & (shortfall <= _DOUBT)
        doubtful |= found.agrees & at_an_end & (says | blank) & found.by_sum & (found.evidence > 0)
        self.nearly.update(rows[doubtful].tolist())
        return np.asarray(family.rows[agrees & (shortfall <= 0)])

    def _as_labelled(self, family: Family, found: Agreement) -> bool:
        """Whether "Total" rows hold sums and "Average" rows means, and one ends the table."""
        rows = self.remaining[family.rows]
        right = (self.says_sum[rows] & found.by_sum) | (self.says_mean[rows] & found.by_mean)
        at_an_end = family.rows[0] == 0 or family.rows[-1] == len(self.remaining) - 1
        return bool(right.all() and at_an_end)

    def suspicious(self) -> set[int]:
        """Rows that nearly convinced, and labelled ones that look like totals but do not add up."""
        rows = self.remaining
        worded = (self.says_sum | self.says_mean)[rows]
        last = np.arange(len(rows)) == len(rows) - 1
        labelled = worded | (last & self.blank[rows])
        if labelled.all() or not labelled.any():
            return self.nearly
        sizes = np.nan_to_num(np.abs(self.sheet.amounts[rows]))
        largest = sizes[~labelled].max(axis=0)
        outsized = ((sizes > 2 * largest) & (largest > 0)).any(axis=1)
        closing = last & worded & (worded.sum() == 1)
        return self.nearly | set(rows[(labelled & outsized) | closing].tolist())
