"""One column's segments as tables: their scores, and how often each gets each answer."""

from collections.abc import Mapping, Sequence
from typing import Any

from plainfit.rendering.figures import label, percent
from plainfit.rendering.traces import Table

_LEFT_OUT = {"error_rate", "specificity", "f1", "mcc", "pr_auc", "brier", "selection_rate"}
"""These follow from the metrics that are shown, and a page has no room for all."""
_FEW_ROWS = 30

Segment = Mapping[str, Any]


def segment_tables(segments: Sequence[Segment]) -> list[Table]:
    """The scores, and with two classes a table for each answer."""
    column = segments[0]["column"]
    names = [name for name in segments[0]["metrics"] if name not in _LEFT_OUT]
    scores = [
        [_name(each), f"{each['row_count']:,}", *(each["metrics"].get(name) for name in names)]
        for each in segments
    ]
    tables = [Table("Scores", [column, "rows", *names], scores)]
    if "selection" in segments[0]:
        tables += [_selection_table(segments, index) for index in range(2)]
    return tables


def _name(segment: Segment) -> str:
    name = _value(segment["value"])
    return f"{name} (few rows)" if segment["row_count"] < _FEW_ROWS else name


def _value(value: object) -> str:
    return "(missing)" if value is None else label(value)


def _selection_table(segments: Sequence[Segment], index: int) -> Table:
    first, rows = segments[0]["selection"][index], []
    for segment in segments:
        found = segment["selection"][index]
        rows.append(
            [
                _name(segment),
                percent(found["rate"]),
                " to ".join(map(percent, found["interval"])),
                None if found["ratio"] is None else f"{found['ratio']:.2f}",
                " to ".join(f"{end:.2f}" for end in found["ratio_interval"] or ()) or None,
            ]
        )
    ratio = f"ratio to {_value(first['reference'])}"
    headings = [segments[0]["column"], "share", "95% interval", ratio, "95% interval"]
    return Table(
        f"How often it answers “{label(first['answer'])}”, by {headings[0]}", headings, rows
    )
