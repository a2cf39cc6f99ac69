"""Totals are found by their arithmetic, and no other row is lost."""

import csv
import io
import random
from statistics import mean

import pytest

from tests.service.tabular.reading import grid_rows, read, sheet

NAMES = ["region", "product", "units", "revenue", "zip"]
REGIONS = ["North", "South", "East", "West"]


def sales(count=24):
    rng = random.Random(count)
    return [
        [
            REGIONS[4 * n // count],
            rng.choice(["Chair", "Desk", "Lamp"]),
            rng.randint(1, 20),
            round(rng.uniform(20, 900), 2),
            rng.choice([10115, 20095, 80331]),
        ]
        for n in range(count)
    ]


ROWS = sales()


def total(rows, *labels, of=sum, columns=(2, 3)):
    figures = [round(of(row[c] for row in rows), 2) if c in columns else None for c in (2, 3, 4)]
    return [*labels, *[None] * (2 - len(labels)), *figures]


def grouped(label, rows=ROWS, above=False, **how):
    laid = []
    for region in REGIONS:
        group = [row for row in rows if row[0] == region]
        subtotal = total(group, *label(region), **how)
        laid += [subtotal, *group] if above else [*group, subtotal]
    return laid


def saved(rows, names=NAMES, **dialect):
    csv.writer(buffer := io.StringIO(), **dialect).writerows([names, *rows])
    return buffer.getvalue()


def as_rows(found):
    return [list(row) for row in zip(*found.columns.values(), strict=True)]


TABLES = {
    "unlabelled": [*ROWS, total(ROWS)],
    "second column": [*ROWS, total(ROWS, None, "Overall total")],
    "all": [*ROWS, total(ROWS, "Total", "All")],
    "unknown words": [*ROWS, total(ROWS, "Yhteensä", "kaikki")],
    "one column, no label": [*ROWS, total(ROWS, columns=[3])],
    "one column of few values": [*ROWS, total(ROWS, "Sum", columns=[2])],
    "note below": [*ROWS, total(ROWS, "Total"), ["Confidential", *[None] * 4]],
    "bare note below": [*ROWS, total(ROWS), ["Confidential"]],
    "summaries below": [*ROWS, total(ROWS, "Total"), total(ROWS, "Max", of=max)],
    "mean": [*ROWS, total(ROWS, "Average", of=mean)],
    "unlabelled mean": [*ROWS, total(ROWS, of=mean)],
    "sum and mean": [*ROWS, total(ROWS, "Total"), total(ROWS, "Mean", of=mean)],
    "on top": [total(ROWS, "All regions"), *ROWS],
    "subtotals": [*grouped(lambda r: [f"{r} Total"]), total(ROWS, "Grand Total")],
    "blank subtotals": [*grouped(lambda r: [r], columns=[3]), total(ROWS, columns=[3])],
    "unmarked subtotals": grouped(lambda r: [r, "Desk"], columns=(2, 3, 4)),
    "subtotals above": [total(ROWS, "Total"), *grouped(lambda r: [r], above=True)],
    "group means": grouped(lambda r: [r, "Average"], of=mean),
    "summary by product": [
        *ROWS,
        *(total([r for r in ROWS if r[1] == p], f"Total {p}") for p in ("Chair", "Desk", "Lamp")),
    ],
}


@pytest.mark.parametrize("name", TABLES)
def test_totals_are_left_out_and_their_lines_reported(name):
    found = read(sheet([NAMES, *TABLES[name]]))
    assert as_rows(found) == ROWS
    lines = [line for line, row in enumerate(TABLES[name], 2) if row not in ROWS]
    assert sorted(found.lines["skipped_row"]) == lines
    assert len(grid_rows(saved(TABLES[name]))) == len(ROWS)
    assert len(grid_rows(saved(TABLES[name]), keep_rows=True)) == len(TABLES[name])


def test_totals_are_read_by_the_files_decimal_mark(either_size):
    spelt = [
        [*row[:3], f"{row[3]:,.2f} €".translate(str.maketrans(",.", ".,")), row[4]]
        for row in [*ROWS, total(ROWS, columns=[3])]
    ]
    assert as_rows(read(saved(spelt, delimiter=";"))) == ROWS


@pytest.mark.parametrize(
    "lay_out",
    [
        lambda rows: [*rows, total(rows)],
        lambda rows: [*rows, total(rows, of=mean)],
        lambda rows: [total(rows, "x", "y"), *rows],
        lambda rows: [*grouped(lambda r: [r, "Subtotal"], rows), total(rows, "Total")],
        lambda rows: [
            r for n in range(0, 1200, 3) for r in [*rows[n : n + 3], total(rows[n : n + 3])]
        ],
    ],
    ids=["sum", "mean", "on top", "long groups", "short groups"],
)
def test_a_long_table_is_searched_too(lay_out, either_size):
    rows = sales(1200)
    assert as_rows(read(saved(lay_out(rows)))) == rows


def test_rounded_figures_need_not_add_up_exactly():
    rng = random.Random(1)
    exact = [rng.uniform(100, 900) for _ in range(40)]
    rows = [["a", round(x)] for x in exact]
    assert sum(row[1] for row in rows) != round(sum(exact))
    assert len(grid_rows(saved([*rows, ["Total", round(sum(exact))]], ["k", "x"]))) == 40


def test_a_real_row_that_says_total_stays():
    firm = ["Total", "Lamp", 7, 310.5, 10115]
    found = read(saved([*ROWS, firm]))
    assert (as_rows(found)[-1], found.lines["possible_total"]) == (firm, [26])
    rows = [*ROWS[:5], firm, *ROWS[5:]]
    assert as_rows(read(saved([*rows, total(rows, "Total")]))) == rows


def test_in_doubt_a_row_is_kept_and_reported():
    found = read(saved([*ROWS, total(ROWS, "West", "Desk", columns=[3])]))
    assert (len(as_rows(found)), found.lines["possible_total"]) == (25, [26])


def test_a_number_that_its_neighbours_share_is_not_their_mean():
    words = [[n // 6 + 1, "" if n % 6 == 5 else "word"] for n in range(300)]
    assert len(grid_rows(saved(words, ["sentence", "word"]))) == 300


def test_the_middle_of_columns_that_count_is_not_their_mean():
    rows = [[label, 10 - 2 * n, 1 + 1000 * n] for n, label in enumerate(["a", "d", "", "f", "c"])]
    assert len(grid_rows(saved(rows, ["name", "down", "up"]), header=True)) == 5


def test_a_pattern_that_repeats_is_no_run_of_subtotals():
    rows = [["" if n % 4 == 3 else "abc"[n % 3], n % 4, 24 - 2 * n] for n in range(12)]
    assert len(grid_rows(saved(rows, ["name", "quarter", "left"]), header=True)) == 12


@pytest.mark.parametrize(("label", "summary"), [("", sum), ("Average", mean), ("", mean)])
def test_a_summary_that_was_sorted_into_mid_table_is_found(label, summary):
    others = [[name, 7.13 * n**2, 1000 / n] for n, name in enumerate("abcdefghijk", 1)]
    middle = [label, *(summary(row[index] for row in others) for index in (1, 2))]
    rows = [*others[:5], middle, *others[5:]]
    assert len(grid_rows(saved(rows, ["name", "x", "y"]), header=True)) == 11


def ordinary_column(rng, count):
    start, step = rng.choice([0, 1, 1, 5, 1000]), rng.choice([1, 1, 2, 0.5, 1000])
    period = rng.randint(2, 7)
    value = rng.choice(
        [
            lambda n: rng.randint(0, period),
            lambda n: rng.randint(-period, period),
            lambda n: rng.randint(1, 100),
            lambda n: round(rng.gauss(0, step), 2),
            lambda n: round(rng.lognormvariate(0, 2), 1),
            lambda n: rng.choice([0, 0, 0, step]),
            lambda n: start,
            lambda n: start + n * step,
            lambda n: (n + 1) * step,
            lambda n: (count - n) * step,
            lambda n: n % period,
            lambda n: n // period / 3,
        ]
    )
    return [value(n) for n in range(count)]


COINCIDENCES = [11398, 11945, 16261, 19132]  # Rows with a blank label agree with others by chance.


@pytest.mark.parametrize(
    "seeds", [range(200), COINCIDENCES, pytest.param(range(20_000), marks=pytest.mark.exhaustive)]
)
def test_tables_of_random_constant_or_counting_values_lose_no_row(seeds):
    for seed in seeds:
        rng = random.Random(seed)
        count = rng.choice([3, 4, 5, 6, 8, 12, 30, 100])
        columns = [ordinary_column(rng, count) for _ in range(rng.randint(1, 6))]
        if labels := rng.choice([None, "abc", [*"abcdef", ""]]):
            columns.insert(0, rng.choices(labels, k=count))
        names = [f"x{index}" for index in range(len(columns))]
        assert len(grid_rows(saved(zip(*columns, strict=True), names), header=True)) == count, seed
