"""What a column's distinct texts could be: numbers, dates, times or words."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property

from plainfit.tabular.recipe import Parsed
from plainfit.tabular.values import dates
from plainfit.tabular.values.dates import Date
from plainfit.tabular.values.numbers import Number, is_code, parse_quantity, shifted, unit_symbol
from plainfit.tabular.values.times import read_time
from plainfit.tabular.values.typed import is_marked, unmarked

_DIGIT = re.compile(r"\d")
_MOST_SLOTS = 4
_FEW_FIGURES = 10


@dataclass
class Survey:
    """Each text is a number, a date, a time, a missing marker or a stray.

    Only a text such as 01.02.03 is two of these: a date and a time.
    """

    counts: dict[str, int]
    numbers: dict[str, Number] = field(default_factory=dict)
    moments: dict[str, Date] = field(default_factory=dict)
    times: dict[str, timedelta] = field(default_factory=dict)
    markers: list[str] = field(default_factory=list)
    strays: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        counts: dict[str, int],
        is_marker: Callable[[str], bool],
        wanted: str | None,
        date_format: str = "",
    ) -> "Survey":
        """If a type is `wanted`, a text of any other is a stray."""
        survey = cls(counts)
        for text in counts:
            if is_marker(text):
                survey.markers.append(text)
            elif wanted in (None, "numeric") and (number := _number(text)):
                survey.numbers[text] = number
            else:
                if wanted in (None, "time") and (seconds := read_time(text)) is not None:
                    survey.times[text] = timedelta(seconds=seconds)
                    if ":" in text:
                        continue
                if wanted in (None, "date") and (date := _date(text, date_format, bool(wanted))):
                    survey.moments[text] = date
                elif text not in survey.times:
                    survey.strays.append(text)
        return survey

    def parsed(self, kind: str) -> Mapping[str, Parsed]:
        by_kind: dict[str, Mapping[str, Parsed]]
        by_kind = {"numeric": self.numbers, "date": self.moments, "time": self.times}
        return by_kind[kind]

    def rows(self, texts: Iterable[str]) -> int:
        return sum(map(self.counts.__getitem__, texts))

    def share(self, texts: Collection[str]) -> float:
        """Of the rows that are not missing."""
        return self.rows(texts) / max(sum(self.counts.values()) - self.rows(self.markers), 1)

    @cached_property
    def units(self) -> list[str]:
        """The numbers' units, the commonest first, with one spelling for each."""
        rows = Counter[str]()
        for text, number in self.numbers.items():
            if number.unit:
                rows[number.unit] += self.counts[text]
        spellings: dict[str, str] = {}
        for unit in sorted(rows, key=lambda unit: (-rows[unit], unit)):
            spellings.setdefault(unit_symbol(unit), unit)
        return list(spellings.values())

    def commonest_kind(self) -> str:
        """The type that most rows could have, other than words."""
        return max(("numeric", "date", "time"), key=lambda kind: self.rows(self.parsed(kind)))

    def kind(self) -> str | None:
        """Numeric, date or time, if all but a few stray words are."""
        kind = self.commonest_kind()
        figures = self._one_quantity() if kind == "numeric" else self.parsed(kind).keys()
        if not figures or (kind == "numeric" and any(map(is_code, figures))):
            return None
        if (kind == "time" and self._has_fixed_slots()) or (kind == "date" and self._has_no_year()):
            return None
        others = self.counts.keys() - figures - set(self.markers)
        share, strays = self.share(figures), self.rows(others)
        few = share >= 0.9 and (len(others) <= max(len(figures) // 4, 2) or share >= 0.99)
        # "5+" or "more" among a few small numbers is one more category.
        scale = len(figures) <= _FEW_FIGURES and strays > max(2, len(others)) and share < 0.99
        small = strays <= 2 and share >= 2 / 3
        one_word = len(figures) > 20 and len(others) <= 3 and share >= 0.5
        return kind if (few and not scale) or small or one_word else None

    def _one_quantity(self) -> Collection[str]:
        """The numbers, less those of another unit. Among few, a bound such as <18 is a word."""
        numbers = self.numbers
        if len(self.units) > 1:
            own = "", unit_symbol(self.units[0])
            numbers = {text: n for text, n in numbers.items() if unit_symbol(n.unit) in own}
        exact = [text for text, number in numbers.items() if not number.is_bound]
        return numbers.keys() if len(exact) > _FEW_FIGURES else exact

    def _has_fixed_slots(self) -> bool:
        """A few times that keep recurring, as the starts of shifts do, are categories."""
        slots = len(set(self.times.values()))
        return slots <= _MOST_SLOTS and self.rows(self.times) >= 3 * slots

    def _has_no_year(self) -> bool:
        """Whether Jan-15 and the like run through the days of a month, and so are no years."""
        short = (each for each in self.moments.values() if each.is_label and not each.has_century)
        numbers = {each.either.year % 100 for each in short}
        return set(range(1, 29)) <= numbers <= set(range(1, 32))


def _number(text: str) -> Number | None:
    """A typed number has a decimal point, and a typed percentage is a fraction."""
    if not is_marked(text):
        return parse_quantity(text)
    if not (number := parse_quantity(unmarked(text))) or number.point is None:
        return None
    value = shifted(number.point, -2) if number.unit == "%" else number.point
    return Number(value, value, number.unit)


def _date(text: str, date_format: str, may_be_number: bool) -> Date | None:
    if not _DIGIT.search(text) and "%" not in date_format:
        return None
    pattern = "" if is_marked(text) else date_format
    parsed = dates.parse_date(unmarked(text), pattern, compact=may_be_number)
    return parsed or (dates.parse_day_number(unmarked(text)) if may_be_number else None)
