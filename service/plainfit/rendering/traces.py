"""A version's trace, the steps of its training, as tables with one plain value in each cell."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from plainfit.rendering.figures import figure

WIDEST = 12
"""A table with more columns of figures than this is turned on its side, or continued in another."""

_POSITIONS = {
    "assignments": ("row",),
    "centres": ("cluster",),
    "columns": ("column", "cluster"),
    "covariances": ("cluster", "feature", "feature"),
    "distribution": ("row",),
    "emissions": ("column", "state"),
    "expected_counts": ("cluster",),
    "fold_scores": ("fold",),
    "forward": ("row", "state"),
    "general": ("hypothesis", "feature"),
    "gradients": ("row",),
    "hessians": ("row",),
    "means": ("cluster", "feature"),
    "path": ("row",),
    "posteriors": ("row", "state"),
    "probabilities": ("cluster",),
    "responsibilities": ("row", "cluster"),
    "scores": ("row",),
    "specific": ("hypothesis", "feature"),
    "start": ("state",),
    "start_counts": ("state",),
    "transition_counts": ("from state", "to state"),
    "transitions": ("from state", "to state"),
    "tree": ("node",),
    "viterbi": ("row", "state"),
    "weights": ("cluster",),
}
"""What the positions in a figure's lists stand for, outermost first. They count from 0."""

Record = Mapping[str, Any]


class Table(NamedTuple):
    """Each row's first cell names it."""

    title: str
    headings: list[str]
    rows: list[list[Any]]


def trace_tables(trace: Sequence[Record]) -> list[Table]:
    """First the steps, a row each; then the lists that run through them; then each step's own."""
    if not trace:
        return []
    names = [f"step {step['step']}" for step in trace]
    records = [{key: value for key, value in step.items() if key != "step"} for step in trace]
    plain, flat, deep = _keys_by_depth(records)
    rows = [[step["step"], *(_cell(step.get(key)) for key in plain)] for step in trace]
    tables = [Table("Steps", ["step", *map(_words, plain)], rows)]
    for key in flat:
        lists = [
            (name, _members(record[key], _POSITIONS.get(key, ())))
            for name, record in zip(names, records, strict=True)
            if record.get(key) is not None
        ]
        tables += _grids(_words(key).capitalize(), lists)
    for name, step in zip(names, trace, strict=True):
        for key in filter(step.get, deep):
            title = f"{_words(key).capitalize()} at {_captioned(name, step)}"
            tables += _nested(title, step[key], _POSITIONS.get(key, ()))
    return tables


def _nested(title: str, collection: Any, positions: Sequence[str]) -> Iterator[Table]:
    """A list or mapping of lists or mappings, to any depth."""
    members = _members(collection, positions)
    if not any(map(_is_collection, members.values())):
        yield from _grids(title, [("value", members)])
        return
    records = {name: _members(member, positions[1:]) for name, member in members.items()}
    plain, flat, deep = _keys_by_depth(list(records.values()))
    if not plain:
        for name, member in members.items():
            yield from _nested(f"{title}, {name}", member, positions[1:])
        return
    yield from _grids(title, [(name, _only(plain, record)) for name, record in records.items()])
    captioned = [(_captioned(name, record), record) for name, record in records.items()]
    for key in flat:
        lists = [(name, _members(record[key])) for name, record in captioned if key in record]
        yield from _grids(f"{title}, {_words(key)}", lists)
    for name, record in captioned:
        for key in filter(record.get, deep):
            yield from _nested(f"{title}, {name}, {_words(key)}", record[key], ())


def _keys_by_depth(records: Sequence[Record]) -> tuple[list[str], list[str], list[str]]:
    """The keys whose values fit a cell, those whose values fit a row, and the rest."""
    depths: dict[str, int] = {}
    for record in records:
        for key, value in record.items():
            depths[key] = max(depths.get(key, 0), _depth(value))
    plain, flat, deep = ([key for key in depths if depths[key] == depth] for depth in range(3))
    return plain, flat, deep


def _depth(value: object) -> int:
    """One or two names or whole numbers, such as the clusters that a step merges, fit a cell."""
    if not _is_collection(value):
        return 0
    members = list(_members(value).values())
    if any(map(_is_collection, members)):
        return 2
    is_pair = isinstance(value, list) and len(members) <= 2
    return 0 if is_pair and not any(isinstance(each, float) for each in members) else 1


def _grids(title: str, records: Sequence[tuple[str, Record]]) -> Iterator[Table]:
    """Named records as rows, or as columns if that is narrower, in as many tables as it takes."""
    names = [name for name, _ in records]
    keys = list(dict.fromkeys(key for _, record in records for key in record))
    cells = [[_cell(record.get(key)) for key in keys] for _, record in records]
    if len(keys) > max(WIDEST, len(names)):
        names, keys, cells = keys, names, [list(column) for column in zip(*cells, strict=True)]
    for start in range(0, len(keys), WIDEST):
        shown = slice(start, start + WIDEST)
        rows = [[name, *row[shown]] for name, row in zip(names, cells, strict=True)]
        yield Table(f"{title}, continued" if start else title, ["", *keys[shown]], rows)


def _members(value: Any, positions: Sequence[str] = ()) -> Record:
    """A mapping as it is, and a list's items under names such as "row 0"."""
    if isinstance(value, Mapping):
        return value
    noun = f"{positions[0]} " if positions else ""
    items = value if isinstance(value, list) else [value]
    return {f"{noun}{index}": item for index, item in enumerate(items)}


def _captioned(name: str, record: Record) -> str:
    """With the record's first text, which says what it is about: "step 2 (outlook = sunny)"."""
    about = next((value for value in record.values() if isinstance(value, str)), None)
    return name if about is None else f"{name} ({about})"


def _only(keys: Sequence[str], record: Record) -> Record:
    return {key: record[key] for key in keys if key in record}


def _is_collection(value: object) -> bool:
    return isinstance(value, Mapping | list)


def _cell(value: Any) -> Any:
    return " and ".join(map(figure, value)) or None if isinstance(value, list) else value


def _words(key: str) -> str:
    return key.replace("_", " ")
