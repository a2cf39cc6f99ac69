"""What a column's distinct texts could be: numbers, dates, times or words."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime

from plainfit.tabular.options import ReadOptions
from plainfit.tabular.values import dates
from plainfit.tabular.values.markers import is_missing
from plainfit.tabular.values.numbers import Number, is_code, read_number
from plainfit.tabular.values.times import read_time
from plainfit.tabular.values.typed import is_marked, unmarked

_EITHER_ORDER = re.compile(r"\d\d?[-/]\d\d?[-/]\d\d")
_DIGIT = re.compile(r"\d")
_MOST_SLOTS = 4


@dataclass
class Survey:
    """Each text is a number, a date under some format, a time, a missing marker or a stray."""

    counts: dict[str, int]
    numbers: dict[str, Number] = field(default_factory=dict)
    moments: dict[str, dict[str, datetime]] = field(default_factory=dict)
    times: dict[str, float] = field(default_factory=dict)
    markers: list[str] = field(default_factory=list)
    strays: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        counts: dict[str, int],
        options: ReadOptions,
        wanted: str | None,
        date_format: str | None = None,
    ) -> "Survey":
        """If a type is `wanted`, a text of any other is a stray."""
        survey = cls(counts)
        orders = [date_format] if date_format else [dates.DAY_FIRST, dates.MONTH_FIRST]
        for text in counts:
            if is_missing(text, options.missing):
                survey.markers.append(text)
            elif wanted in (None, "numeric") and (number := _number(text)):
                survey.numbers[text] = number
            elif wanted in (None, "time") and (seconds := read_time(text)) is not None:
                survey.times[text] = seconds
            elif wanted in (None, "date") and (moments := _moments(text, orders, bool(wanted))):
                survey.moments[text] = moments
            else:
                survey.strays.append(text)
        return survey

    def rows(self, texts: Iterable[str]) -> int:
        return sum(map(self.counts.__getitem__, texts))

    def share(self, texts: Collection[str]) -> float:
        """Of the rows that are not missing."""
        return self.rows(texts) / max(sum(self.counts.values()) - self.rows(self.markers), 1)

    def commonest_figures(self) -> tuple[str, Collection[str]]:
        """The type that most rows could have, other than words, and its texts."""
        kinds: dict[str, Collection[str]] = {
            "numeric": self.numbers,
            "date": self.moments,
            "time": self.times,
        }
        return max(kinds.items(), key=lambda pair: self.rows(pair[1]))

    def kind(self) -> str | None:
        """Numeric, date or time, if all but a few stray words are."""
        kind, figures = self.commonest_figures()
        if not figures or (kind == "numeric" and any(map(is_code, figures))):
            return None
        if kind == "time" and self._has_fixed_slots():
            return None
        others = self.counts.keys() - figures - set(self.markers)
        share, strays = self.share(figures), self.rows(others)
        few = share >= 0.9 and (len(others) <= max(len(figures) // 4, 2) or share >= 0.99)
        # "5+" or "more" among a few small numbers is one more category.
        scale = len(figures) <= 10 and strays > max(2, len(others)) and share < 0.99
        small = strays <= 2 and share >= 2 / 3
        one_word = len(figures) > 20 and len(others) <= 3 and share >= 0.5
        return kind if (few and not scale) or small or one_word else None

    def _has_fixed_slots(self) -> bool:
        """A few times that keep recurring, as the starts of shifts do, are categories."""
        slots = len(set(self.times.values()))
        return slots <= _MOST_SLOTS and self.rows(self.times) >= 3 * slots

    def decimals(self) -> Counter[str]:
        """The decimal marks that some value can only have, with the rows that have them."""
        marks = Counter[str]()
        for text, number in self.numbers.items():
            if number.point is None or number.comma is None:
                marks["," if number.point is None else "."] += self.counts[text]
        return marks

    def orders(self) -> set[str]:
        """The orders of day and month that some value can only have."""
        return {next(iter(found)) for found in self.moments.values() if len(found) == 1}


def _number(text: str) -> Number | None:
    number = read_number(unmarked(text))
    return Number(number.point, number.point, "") if number and is_marked(text) else number


def _moments(text: str, orders: list[str], compact: bool) -> dict[str, datetime]:
    """The text's date under each order, or format, that can read it."""
    if not _DIGIT.search(text) and "%" not in orders[0]:
        return {}
    if is_marked(text):
        moment = dates.read_date(unmarked(text), "")
    elif _EITHER_ORDER.search(text[:24]) and not text[:4].isdigit():
        found = {order: dates.read_date(text, order, compact) for order in orders}
        return {order: moment for order, moment in found.items() if moment}
    else:
        moment = dates.read_date(text, orders[0], compact)
    return dict.fromkeys(orders, moment) if moment else {}
