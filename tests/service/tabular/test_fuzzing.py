"""Mangled files get our own errors, and no other."""

import random
import time
from contextlib import suppress

import pytest

from plainfit.errors import Problem
from plainfit.settings import Settings
from plainfit.tabular.formats.detection import open_grid
from plainfit.tabular.options import ReadOptions
from tests.service.tabular.formats.test_saved_forms import ARFF, FORMS
from tests.service.tabular.reading import read

PIECES = [
    *"{}[]'\"\\,;%?@ \t\n\r0-.e",
    "\\u",
    "\\ud800",
    "@data",
    "date",
    "{1}",
    "1e999",
    "99999999999",
    "yyyy",
    "%%",
    "٣",
    "²",
]


def mangled(text, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(text) + 1)
        piece = rng.choice([*PIECES, "", "", text[rng.randrange(len(text) + 1) :][:12]])
        text = text[:start] + piece + text[start + rng.choice([0, 0, 1, 3, 30]) :]
    return text


@pytest.mark.parametrize("seconds", [0, pytest.param(600, marks=pytest.mark.exhaustive)])
def test_the_arff_parser(seconds, tmp_path):
    rng, count, parsed, end = random.Random(0), 0, 0, time.monotonic() + seconds
    while (count := count + 1) < 1500 or time.monotonic() < end:
        (tmp_path / "file").write_text(mangled(ARFF + "{1 2}, {0.5}\n", rng))
        with suppress(Problem):
            grid = open_grid(
                tmp_path / "file",
                ReadOptions(format="arff", encoding="utf-8"),
                Settings(),
                tmp_path,
            )
            assert all(len(cells) == len(grid.names) for _, cells in grid.rows)
            parsed += 1
    assert count / 20 < parsed < count


@pytest.mark.parametrize("count", [60, pytest.param(6000, marks=pytest.mark.exhaustive)])
def test_the_whole_reader(count):
    rng = random.Random(0)
    seeds = [content for make in FORMS.values() if isinstance(content := make(), str)]
    for _ in range(count):
        with suppress(Problem):
            assert (
                len(
                    {len(cells) for cells in read(mangled(rng.choice(seeds), rng)).columns.values()}
                )
                == 1
            )
