"""What a column's distinct values could be: numbers, dates or words."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime

from plainfit.tabular.options import ReadOptions
from plainfit.tabular.values import dates
from plainfit.tabular.values.markers import MISSING_FIGURE
from plainfit.tabular.values.numbers import Number, is_code, read_number
from plainfit.tabular.values.typed import is_marked, unmarked

_EITHER_ORDER = re.compile(r"\d\d?[-/]\d\d?[-/]\d\d")


@dataclass
class Survey:
    """Each distinct value is a number, a date under some format, a missing marker or a stray."""

    counts: dict[str, int]
    numbers: dict[str, Number] = field(default_factory=dict)
    moments: dict[str, dict[str, datetime]] = field(default_factory=dict)
    markers: list[str] = field(default_factory=list)
    strays: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, counts: dict[str, int], options: ReadOptions, wanted: str | None) -> "Survey":
        survey, given = cls(counts), options.date_format
        first, *other = [given] if given else [dates.DAY_FIRST, dates.MONTH_FIRST]
        dated = wanted == "date"
        for text in counts:
            if (
                text.casefold() in MISSING_FIGURE
                if options.missing is None
                else unmarked(text) in options.missing
            ):
                survey.markers.append(text)
            elif is_marked(text):
                number, moment = read_number(unmarked(text)), dates.read_date(unmarked(text), "")
                if number and not dated:
                    survey.numbers[text] = Number(number.point, number.point, "")
                elif moment and wanted != "numeric":
                    survey.moments[text] = dict.fromkeys([first, *other], moment)
                else:
                    survey.strays.append(text)
            elif not dated and (number := read_number(text)):
                survey.numbers[text] = number
            else:
                found = {first: dates.read_date(text, first, compact=dated)}
                for order in other:
                    either = _EITHER_ORDER.search(text[:24]) and not text[:4].isdigit()
                    found[order] = dates.read_date(text, order) if either else found[first]
                if wanted != "numeric" and (known := {k: v for k, v in found.items() if v}):
                    survey.moments[text] = known
                else:
                    survey.strays.append(text)
        return survey

    def rows(self, texts: Iterable[str]) -> int:
        return sum(map(self.counts.__getitem__, texts))

    def share(self, texts: Collection[str]) -> float:
        return self.rows(texts) / max(self.rows(self.counts) - self.rows(self.markers), 1)

    def kind(self) -> str | None:
        """Numeric or date, if all but a few stray words are."""
        kind, figures = max(
            (("numeric", self.numbers.keys()), ("date", self.moments.keys())),
            key=lambda pair: self.rows(pair[1]),
        )
        if not figures or (kind == "numeric" and any(map(is_code, figures))):
            return None
        others = self.counts.keys() - figures - set(self.markers)
        share, strays = self.share(figures), self.rows(others)
        few = share >= 0.9 and (len(others) <= max(len(figures) // 4, 2) or share >= 0.99)
        # "5+" or "more" among a few small numbers is one more category.
        scale = len(figures) <= 10 and strays > max(2, len(others)) and share < 0.99
        small = strays <= 2 and share >= 2 / 3
        one_word = len(figures) > 20 and len(others) <= 3 and share >= 0.5
        return kind if (few and not scale) or small or one_word else None

    def decimals(self) -> Counter[str]:
        """The decimal marks that some value can only have."""
        sure = (n for n in self.numbers.values() if n.point is None or n.comma is None)
        return Counter("," if number.point is None else "." for number in sure)

    def orders(self) -> Counter[str]:
        """The orders of day and month that some value can only have."""
        return Counter(next(iter(found)) for found in self.moments.values() if len(found) == 1)
