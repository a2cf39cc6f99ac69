"""Finding the header, which stands on the body and names its columns. It may have several rows."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from plainfit.tabular.formats.body import Kind, Sample, is_comment, kind_of
from plainfit.tabular.totals.labels import says_note

Spans = Mapping[int, Sequence[range]]
"""For a line, the columns that each of its merged cells covers."""

_MOST_LEVELS = 4
_UNIT = re.compile(
    r"[(\[].*[)\]]|\S{0,9}[%=°/²³µ$€£¥^]\S{0,9}|#?\w{1,2}|(in |[$€£] ?)?(thousands?|millions?"
    r"|units?|number|count|per ?cent|index|years|months|days|hours|min|sec|ton(ne)?s|deg\w*|pcs"
    r"|eur|usd|gbp|chf|[kmg]wh?|[hkm]pa|ppm|mph|rpm|lbs|bar|met(re|er)s|lit(re|er)s|yyyy\S+)",
    re.IGNORECASE,
)


class Header(NamedTuple):
    """The indices of its rows in the sample, and the names that they make."""

    rows: range
    names: list[str]


def below_facts(sample: Sample, block: range) -> range:
    """The block, less any lines of a label and its value that have no header under them.

    `Source, Visits` may be a header, so the lines must show two signs of being facts. If one could
    be data, as `Account, 123` could, they must also have a gap under them.
    """
    is_data = sample.fits & sample.is_full
    data = (index for index in block if is_data[index] and not says_note(sample.cells[index][0]))
    lines = [i for i in range(block.start, next(data, block.start)) if sample.filled[i] > 1]
    if not lines or (sample.filled[lines] > 2).any() or holds_units(sample, last := lines[-1]):
        return block
    has_gap = sample.apart[last + 1]
    if sample.fits[lines].any() and not has_gap:
        return block
    label, value = filter(None, sample.cells[last])
    is_stated = says_note(label) and kind_of(value) >= Kind.PROSE
    is_labelled = label.endswith(":") and not value.endswith(":")
    is_listed = last > 0 and sample.filled[last - 1] == 2 and not sample.apart[last]
    has_corner = sample.kinds[last, sample.used.argmax()] != Kind.BLANK
    signs = [
        has_gap or all(map(sample.is_fact, lines)),
        is_stated or is_labelled or is_listed,
        has_corner and sample.used.sum() > 2,
    ]
    return range(last + 1, block.stop) if sum(map(bool, signs)) > 1 else block


def find_header(sample: Sample, block: range, spans: Spans, sure: bool = False) -> Header | None:
    """The header of a block. With `sure`, a first row that could be data is taken for data."""
    first_fit = next((index for index in block if sample.fits[index]), block.stop - 1)
    # A comment may name the columns, but not from above other comments.
    remarks = (i for i in range(first_fit) if sample.filled[i] == 1 and is_comment(sample.cells[i]))
    last_remark = max(remarks, default=0)
    rows = range(block.start, first_fit + 1)
    above = [i for i in rows if i >= last_remark or not is_comment(sample.cells[i])]
    headers = (stacked(sample, index, spans) for index in above)
    covering = [each for each in headers if _count_names(sample, each) > sample.used.sum() / 2]
    if unlike := [h for h in covering if sample.unlike[h.rows[-1]] > sample.like[h.rows[-1]]]:
        header = unlike[-1]
        for upper in reversed([each for each in unlike if each.rows[-1] < header.rows[-1]]):
            if _is_complete(sample, upper) and _overrules(sample, upper, header):
                header = upper
        return header
    comments_last = sorted(covering, key=lambda each: is_comment(each.names))
    return next((each for each in comments_last if _could_name(sample, each, sure)), None)


def _count_names(sample: Sample, header: Header) -> int:
    """The body's columns that a header names. A table's corner is often blank."""
    named = [bool(name) or index == 0 for index, name in enumerate(header.names)]
    count = sum(is_named and used for is_named, used in zip(named, sample.used, strict=False))
    return int(count) if any(header.names[1:]) or sample.used.sum() == 1 else 0


def _is_complete(sample: Sample, header: Header) -> bool:
    return len({*header.names} - {""}) >= int(sample.used.sum()) - (not header.names[0])


def _overrules(sample: Sample, upper: Header, lower: Header) -> bool:
    """Whether the row of words nearest to the body holds units or data, and so is no header."""
    above, index = upper.rows[-1], lower.rows[-1]
    if sample.is_fact(above) and sample.filled[index] >= sample.used.sum():
        return False
    if holds_units(sample, index):
        return True
    corners = {sample.cells[above][0], sample.cells[index][0]} - {""}
    if sample.apart[above + 1 : index + 1].any() or (len(lower.rows) > 1 and len(corners) < 2):
        return False
    # A single word among figures may be a typo, unless a list of facts stands above it.
    is_slight = sample.unlike[index] == 1 and not any(map(sample.is_fact, range(index)))
    is_data = is_slight or sample.like[index] or any(sample.recurs(index))
    return bool(is_data or len(lower.rows) > 1 or not _is_complete(sample, lower))


def _could_name(sample: Sample, header: Header, sure: bool) -> bool:
    """Where types do not tell, a header is a full row whose words do not recur below it."""
    index, names = header.rows[-1], header.names
    is_fact = len(names) - names[1:].count("") < min(sample.used.sum(), 3)
    if is_fact or sample.like[index] > sample.unlike[index]:
        return False
    recurs = sample.recurs(index)
    if sure:
        return bool(recurs) and not any(recurs) and not sample.like[index]
    return bool(sample.unlike[index]) or sum(recurs) <= len(recurs) / 2


def holds_units(sample: Sample, index: int) -> bool:
    """Whether a row has units over the figures, as `kg` and `%` are, and nothing that is data."""
    cells = sample.cells[index]
    words = [cells[column] for column in np.flatnonzero(sample.misfits[index])]
    if sample.like[index] or not words or any(sample.recurs(index)):
        return False
    labels = np.flatnonzero((sample.types == Kind.WORD) & (sample.kinds[index] >= Kind.WORD))
    is_bare = all(_UNIT.fullmatch(cells[column]) for column in labels)
    units = sum(bool(_UNIT.fullmatch(word)) for word in words)
    return units > len(words) / 2 and (is_bare or len({*words}) > 1)


def stacked(sample: Sample, lowest: int, spans: Spans) -> Header:
    """The header that ends in a row, with any rows above it that name groups of its columns.

    >>> rows = [["Plant", "Output", ""], ["", "Jan", "Feb"], ["P1", "5", "6"]]
    >>> stacked(Sample(list(enumerate(rows, 1))), 1, {})
    Header(rows=range(0, 2), names=['Plant', 'Output Jan', 'Output Feb'])
    """
    header = Header(range(lowest, lowest + 1), sample.cells[lowest])
    for top in range(lowest - 1, max(lowest - _MOST_LEVELS, -1), -1):
        cells = sample.cells[top]
        is_title = sample.is_fact(top) or is_comment(cells) or not any(cells[1:])
        if is_title or sample.apart[top + 1] or len(cells) != len(header.names):
            break
        taller = Header(range(top, lowest + 1), _joined(sample, range(top, lowest + 1), spans))
        if not _adds_to(header.names, cells, taller.names, spans.get(sample.lines[top], ())):
            break
        header = taller
    return header


def _adds_to(names: list[str], upper: list[str], joined: list[str], spans: Sequence[range]) -> bool:
    """Whether a row above some names groups their columns, or tells them apart. No title does."""
    named, labels = [name for name in names if name], [cell for cell in upper if cell]
    is_merged = any(upper[span.start] and 1 < len(span) < len(named) - 1 for span in spans)
    if len(labels) == 1:
        return is_merged
    if len({*joined} - {""}) <= len({*named}):
        is_merged_down = any(a and a == b for a, b in zip(upper, names, strict=True))
        return bool(spans) and (is_merged_down or (is_merged and not upper[0]))
    return len({*named}) < len(named) or bool(spans) or bool(upper[names.index(named[0])])


def _joined(sample: Sample, rows: range, spans: Spans) -> list[str]:
    """Each column's names from the top down. Unless cells are merged, a name fills the blanks to
    its right.
    """
    lowest, levels = sample.cells[rows[-1]], list[list[str]]()
    for row in rows[:-1]:
        level, merged = list(sample.cells[row]), spans.get(sample.lines[row], ())
        for index in range(1, len(level)):
            if merged:
                continues = any(index in span[1:] for span in merged)
            else:
                same_group = all(above[index] == above[index - 1] for above in levels)
                continues = bool(lowest[index] and lowest[index - 1] and same_group)
            level[index] = level[index] or level[index - 1] * continues
        levels.append(level)
    columns = zip(*levels, lowest, strict=True)
    return [" ".join(dict.fromkeys(filter(None, parts))) for parts in columns]
