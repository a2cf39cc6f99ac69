"""Finding a model's columns among those that were sent: by name, or by it in any letter case."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches

from plainfit.errors import Fault, Problem
from plainfit.tabular.grid import quoted
from plainfit.tabular.values.categories import folded

_MOST_LISTED = 50


def matches(name: str, sent: Collection[str], features: Collection[str]) -> list[str]:
    """The sent names that may stand for `name`, the best first. Another feature's own may not."""
    alike = (each for each in sent if folded(each) == folded(name))
    free = (each for each in alike if each == name or each not in features)
    return sorted(free, key=lambda each: each != name)


def require(wanted: Sequence[str], sent: Collection[str], holder: str = "dataset") -> None:
    """Refuse a file or a dataset that lacks any of the columns, naming all that it lacks."""
    if not (absent := [name for name in wanted if not matches(name, sent, wanted)]):
        return
    spare = [each for each in sent if each not in wanted]
    faults = [
        Fault(detail=f"The {holder} has no column {quoted(name)}.", column=name) for name in absent
    ]
    lack = f"no column {quoted(absent[0])}"
    if len(absent) > 1:
        lack = f"none of these {len(absent):,} columns: {listed(absent)}"
    raise Problem(
        422, "absent_column", f"The {holder} has {lack}.{misspellings(absent, spare)}", faults
    )


def listed(names: Sequence[str]) -> str:
    more = f", and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(map(quoted, names[:_MOST_LISTED])) + more


def misspellings(absent: Sequence[str], spare: Collection[str]) -> str:
    """A question for each absent name that is near a `spare` one, which was sent but not used."""
    sent = {each.casefold(): each for each in spare}
    questions = ""
    for name in absent[:_MOST_LISTED]:
        for nearest in get_close_matches(name.casefold()[:200], sent, n=1):
            typed = quoted(sent.pop(nearest))
            questions += (
                f" Is it {typed} misspelt?"
                if len(absent) == 1
                else f" Is {typed} meant to be {quoted(name)}?"
            )
    return questions
