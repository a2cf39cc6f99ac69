"""A dataset's rows as a model's recipes should meet them, so that each applies exactly once."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from plainfit.datasets.profile import Profile
from plainfit.datasets.storage import StoredRows
from plainfit.tabular.recipe import typed_moment
from plainfit.tabular.row_reader import RowReader

Chunk = dict[str, list[Any]]


def reader_for(reader: RowReader, profiles: Mapping[str, Profile]) -> RowReader:
    """A model's reader, less the replacements that the dataset's own upload made."""
    readings = dict(reader.readings)
    for name, reading in reader.readings.items():
        if "replace" in reading and (found := reader.matches(name, profiles)):
            made = profiles[found[0]]["read_as"].get("replace", {})
            left = {old: new for old, new in reading["replace"].items() if old not in made}
            readings[name] = reading | {"replace": left}
    return RowReader(reader.schema, readings, reader.sequence)


def chunks(stored: StoredRows, names: Sequence[str]) -> Iterator[Chunk]:
    """Dates and times are marked as typed, so that no order of day and month applies again."""
    moments = [name for name in names if stored.profiles[name]["type"] in ("date", "time")]
    for chunk in stored.chunks(names):
        for name in moments:
            typed = {text: text and typed_moment(text) for text in set(chunk[name])}
            chunk[name] = [typed[text] for text in chunk[name]]
        yield chunk


def joined(pieces: Iterator[Chunk]) -> Chunk:
    whole = next(pieces)
    for piece in pieces:
        for name, values in piece.items():
            whole[name] += values
    return whole
