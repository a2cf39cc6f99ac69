"""The words by which a row says that it is a total, a mean or a note."""

import re

_SUM = re.compile(
    r"\b(?:(?:sub|sous|grand)?-?tota(?:ls?|le|al|ux)|sum|suma|summa|soma|somme|(?:zwischen)?summe"
    r"|(?:ins)?gesamt\w*|ergebnis|razem|celkem|toplam|итого?|всего)\b|[合小総总總][計计]|[Σ∑]",
    re.IGNORECASE,
)
_MEAN = re.compile(
    r"\b(?:averages?|avg|means?|mittelwert|durchschnitt|moyenne|promedio|gemiddelde|среднее)\b|平均",
    re.IGNORECASE,
)
_EITHER = re.compile(r"\b(?:all|overall)\b", re.IGNORECASE)
_STATISTIC = re.compile(r"(?:m(?:in|ax)(?:imum)?|count|median|st\.? ?d(?:ev)?)\W*", re.IGNORECASE)
_NOTE = re.compile(
    r"©|\W*(?:(?:data )?sources?|(?:foot)?notes?|(?:last )?updated|created|generated|exported"
    r"|published|printed|copyright|quelle|stand|fuente|fonte|bron)\b(?![-_])",
    re.IGNORECASE,
)
_MOST_WORDS = 5


def _says(pattern: re.Pattern[str], cell: str) -> bool:
    return cell.count(" ") < _MOST_WORDS and bool(pattern.search(cell[:100]))


def says_sum(cell: str) -> bool:
    return _says(_SUM, cell)


def says_mean(cell: str) -> bool:
    return _says(_MEAN, cell)


def says_total(cell: str) -> bool:
    """Whether it could be the label of a sum or of a mean."""
    return says_sum(cell) or says_mean(cell) or _says(_EITHER, cell)


def says_statistic(cell: str) -> bool:
    """Whether it names another summary, of the kind that follows a total."""
    return bool(_STATISTIC.fullmatch(cell))


def counts_rows(cells: list[str], count: int) -> bool:
    """Whether a row holds only a label such as "Total" and the number of the rows above it."""
    label, *others = [cell for cell in cells if cell] or [""]
    return {*others} == {str(count)} and (says_sum(label) or label.casefold() == "count")


def says_note(cell: str) -> bool:
    """Whether it starts as a note about a table does."""
    return bool(_NOTE.match(cell))


def subject(label: str) -> str:
    """What a label is the total of.

    >>> subject("Total: North"), subject("North average")
    ('north', 'north')
    """
    return _MEAN.sub("", _SUM.sub("", label)).strip(" :-–()").casefold()
