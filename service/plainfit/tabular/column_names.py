"""Finding a model's columns among those that were sent: by name, or by another spelling."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches

from plainfit.errors import Fault, Problem
from plainfit.tabular.grid import quoted
from plainfit.tabular.values.categories import folded

_MOST_LISTED = 50
_MOST_SUGGESTED = 10


def match(wanted: Collection[str], sent: Iterable[str]) -> dict[str, list[str]]:
    """For each wanted name that was sent, the names that may stand for it, the best first.

    A name that is itself wanted stands for no other.

    >>> match(["age", "Fee", "fee"], ["AGE", "fee", "age"])
    {'age': ['age', 'AGE'], 'fee': ['fee']}
    """
    own, exact, alike = set(wanted), set[str](), defaultdict[str, list[str]](list)
    for name in sent:
        if name in own:
            exact.add(name)
        else:
            alike[_key(name)].append(name)
    found = {name: [name] * (name in exact) + alike.get(_key(name), []) for name in wanted}
    return {name: spellings for name, spellings in found.items() if spellings}


def _key(name: str) -> str:
    """What "Signed up" and "signed_up" have in common."""
    return folded(name.replace("_", " "))


def best(wanted: Collection[str], sent: Iterable[str]) -> dict[str, str]:
    """For each wanted name that was sent, the name under which it was."""
    return {name: spellings[0] for name, spellings in match(wanted, sent).items()}


def require(wanted: Sequence[str], sent: Collection[str], holder: str = "dataset") -> None:
    """Refuse a file or a dataset that lacks any of the columns, naming all that it lacks."""
    found = match(wanted, sent)
    if not (absent := [name for name in wanted if name not in found]):
        return
    spare = [each for each in sent if each not in found]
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
    for name in absent[:_MOST_SUGGESTED]:
        for nearest in get_close_matches(name.casefold()[:200], sent, n=1):
            typed = quoted(sent.pop(nearest))
            questions += (
                f" Is it {typed} misspelt?"
                if len(absent) == 1
                else f" Is {typed} meant to be {quoted(name)}?"
            )
    return questions
