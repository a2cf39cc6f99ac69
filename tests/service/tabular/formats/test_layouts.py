"""A table is found whole among titles, facts and notes, as offices, banks and shops publish it."""

import csv
import io
import random
from datetime import date, timedelta

import openpyxl
import pytest

from plainfit.errors import Problem
from tests.service.tabular.reading import read, sheet


def as_csv(rows, padded=False, **dialect):
    width = max(map(len, rows)) if padded else 0
    csv.writer(buffer := io.StringIO(), **dialect).writerows(
        [*row, *[""] * (width - len(row))] for row in rows
    )
    return buffer.getvalue()


SAVERS = {"csv": as_csv, "padded csv": lambda rows: as_csv(rows, True), "xlsx": sheet}


def columns_of(names, rows):
    stored = ([c.isoformat() if isinstance(c, date) else c for c in row] for row in rows)
    return dict(zip(map(str, names), map(list, zip(*stored, strict=True)), strict=True))


def workbook(**sheets):
    (book := openpyxl.Workbook()).remove(book.active)
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def amount(n):
    return round(7.3 + (n * n * 37) % 911 + n / 8, 2)


def day(n):
    return date(2024, 1, 13) + timedelta(days=3 * n)


LANDS = ["Land", "Supply", "Share"], [[f"land {n}", 3 + n**3, amount(n)] for n in range(12)]
PAIRS = ["Land", "Supply"], [row[:2] for row in LANDS[1]]
PRICES = ["Date", "Price"], [[day(n), amount(n)] for n in range(12)]
STATEMENT = (
    ["Date", "Details", "Paid out", "Paid in", "Balance"],
    [
        [day(n), f"Card {'xyz'[n % 3]}", *([amount(n), None] if n % 4 else [None, 9.5]), amount(-n)]
        for n in range(12)
    ],
)
PEOPLE = (
    ["Name", "Team", "Town"],
    [[f"Person {'abcdefghijkl'[n]}", "AB"[n % 2], ["Oslo", "Rome"][n % 3 > 0]] for n in range(12)],
)
STAFF = ["Name", "Dept", "Age"], [[*row[:2], 20 + n * 7 % 43] for n, row in enumerate(PEOPLE[1])]


def wide(*headings):
    rows = [[f"region {n}", *(amount(9 * n + k) for k in range(len(headings)))] for n in range(9)]
    return ["Region", *headings], rows


FOOTNOTES = [[n, f"Leaves out the outer islands of group {n}."] for n in range(1, 31)]
# What stands above the header, the table, what stands between the two, and what is below.
LAYOUTS = {
    "a title beside a date": ([["Sales report", None, None, None, day(0)]], STATEMENT, [], []),
    "a title and a date over two columns": ([["Sales report", day(0)]], PAIRS, [], []),
    "labels and values": ([["Source", "Farm survey"], ["Updated", day(0)]], PAIRS, [], []),
    "a key over a series": ([["To the contents", "Prices: wool"], ["Key", "W1"]], PRICES, [], []),
    "facts apart": ([["Source", "Survey"], [], ["Updated", day(0)], []], wide(2001, 2002), [], []),
    "a bank's statement": (
        [["Account", 12345678], ["Owner", "A Smith"], ["Opening balance", 120.5], []],
        STATEMENT,
        [],
        [[], ["Closing balance", None, None, None, 88.25], ["Printed on", day(40)]],
    ),
    "a number among the facts": ([["Account", 12345678], ["Branch", 42], []], PAIRS, [], []),
    "a closing balance": ([], STATEMENT, [], [["Closing balance", None, None, None, 88.25]]),
    "units": ([["Supply by land"]], LANDS, [[None, "tonnes", "%"]], []),
    "units in brackets": ([], PRICES, [["(day)", "(EUR)"]], []),
    "more footnotes than rows": ([], LANDS, [], [[], ["Footnotes:"], *FOOTNOTES, [], ["Ends"]]),
    "footnotes right below": ([], LANDS, [], FOOTNOTES[:3]),
    "a short footnote": ([], LANDS, [], [["1 Provisional figures."]]),
    "a comment of as many words": ([["# a", "b"], ["# more"]], PAIRS, [], []),
    "a source right below": ([], PAIRS, [], [["Source", "Wool board"]]),
    "a count among words": ([["Staff list"]], STAFF, [], [["Total", 12]]),
    "a count among numbers": ([], STAFF, [], [["Total", None, 12]]),
    "years": ([["Output"]], wide(2001, 2002, 2003, 2004), [], []),
    "years going back": ([], wide(2024, 2023), [], []),
    "one year": ([["Output"], []], wide(2024), [], []),
    "years and a word": ([], wide(2010, 2015, 2020, "Change"), [], []),
    "months": ([["Sales"], []], wide(*(date(2024, n, 1) for n in (1, 2, 3))), [], []),
    "months as text": ([], wide("Jan-24", "Feb-24", "Mar-24"), [], []),
    "numbered weeks": ([], wide(1, 2, 3, 4, 5), [], []),
    "only words": ([["Staff list"], ["Made by", "Ann"]], PEOPLE, [], [[], ["Confidential"]]),
    "a small table below": ([], LANDS, [], [[], ["Targets"], ["Who", "Low", "High"], ["x", 1, 2]]),
    "a small table above": ([["Who", "Low", "High"], ["x", 1, 2], ["y", 4, 9], []], LANDS, [], []),
}


@pytest.mark.parametrize("form", SAVERS)
@pytest.mark.parametrize("name", LAYOUTS)
def test_the_table_is_found(name, form):
    above, (names, rows), between, below = LAYOUTS[name]
    found = read(SAVERS[form]([*above, names, *between, *rows, *below]))
    assert found.columns == columns_of(names, rows)
    assert ("skipped_row" in found.warnings) == bool(above or between or below)


FACTS = {
    "a date last": [["Source", "Farm survey"], ["Updated", day(0)]],
    "words last": [["Updated", day(0)], ["Source", "Farm survey"]],
    "colons": [["Station:", "Hill Farm"], ["Owner:", "A Smith"]],
    "one line": [["Station:", "Hill Farm"]],
    "any labels, then a gap": [["Report"], ["Station", "Hill Farm"], ["Owner", "A Smith"], []],
}


@pytest.mark.parametrize("form", SAVERS)
@pytest.mark.parametrize("table", [PAIRS, PRICES, LANDS], ids=["pairs", "prices", "lands"])
@pytest.mark.parametrize("name", FACTS)
def test_facts_above_rows_with_no_header_give_no_names(name, table, form):
    names = [f"column_{n + 1}" for n in range(len(table[0]))]
    found = read(SAVERS[form]([*FACTS[name], *table[1]]))
    assert found.columns == columns_of(names, table[1])
    assert {"no_header", "skipped_row"} <= found.warnings.keys()


@pytest.mark.parametrize("form", SAVERS)
def test_a_fact_that_holds_a_number_is_no_row(form):
    found = read(SAVERS[form]([["Owner", "A Smith"], ["Account", 12345678], [], *LANDS[1]]))
    assert found.columns == columns_of(["column_1", "column_2", "column_3"], LANDS[1])


@pytest.mark.parametrize(
    ("above", "names", "between"),
    [
        ([], ["Source", "Visits"], []),
        ([], ["Source", "Visits"], [[]]),
        ([["Updated", day(0)], []], ["Source", "Visits"], []),
        ([], ["Land:", "Supply:"], []),
        ([], ["Land", "Supply"], [[]]),
        ([], ["Land", "Supply"], [["(name)", "(t)"], []]),
        ([], ["Land", "Supply"], [["Note:", "provisional"]]),
    ],
)
def test_a_header_that_looks_like_a_fact_stays(above, names, between):
    found = read(as_csv([*above, names, *between, *PAIRS[1]]))
    assert list(found.columns) == names
    assert found.columns[names[1]][-12:] == [row[1] for row in PAIRS[1]]


def test_one_warning_gives_the_lines():
    found = read(as_csv([["Title"], ["More"], [], LANDS[0], *LANDS[1], [], *FOOTNOTES]))
    assert found.lines["skipped_row"] == [1]
    assert found.warnings["skipped_row"]["detail"].startswith("Lines 1 to 2 and 18 to 47 ")


def test_a_long_table_has_its_titles_and_notes_left_out(either_size):
    rows = [[f"land {n % 9}", n * n % 97, amount(n)] for n in range(700)]
    found = read(as_csv([["Title"], LANDS[0], *rows, ["Footnotes:"], *FOOTNOTES], padded=True))
    assert found.columns == columns_of(LANDS[0], rows)


ODD_ROWS = {
    "a word for a number": ["land x", "seven", 2.5],
    "no figures": ["land x", None, None],
    "stand-ins": ["land x", "..", ".."],
    "flags": ["land x", "x", "x"],
    "no label": [None, 5, 2.5],
    "years by chance": ["land x", 2001, 2003],
    "a long name": ["The United Kingdom of Great Britain and Northern Ireland", 5, 2.5],
    "a number sign": ["#12", 5, 2.5],
}


@pytest.mark.parametrize("index", [0, 1, 6, 12])
@pytest.mark.parametrize("name", ODD_ROWS)
def test_an_odd_row_of_data_is_not_lost(name, index):
    rows = [*LANDS[1][:index], ODD_ROWS[name], *LANDS[1][index:]]
    found = read(as_csv([LANDS[0], *rows]))
    assert list(found.columns) == LANDS[0]
    assert found.columns["Land"] == [row[0] for row in rows]


@pytest.mark.parametrize(
    "answer", [lambda n: n * n, lambda n: "ab"[n % 2]], ids=["number", "class"]
)
@pytest.mark.parametrize(
    "last",
    [
        ["Created an account and it was fine.", "Re: this is what I had to say."],
        ["Total Recall", "Acme Tools Ltd.", "Alien"],
    ],
    ids=["sentences", "names"],
)
def test_last_rows_that_await_their_answer_are_no_notes(answer, last):
    known = [[f"{last[-1]} {n}", answer(n)] for n in range(20)]
    rows = [*known, *([text, None] for text in last)]
    assert read(as_csv([["text", "y"], *rows])).columns == columns_of(["text", "y"], rows)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (",a,b,c\n0,1,2,3\n1,5,2,9\n2,4,4,1\n", {}),
        (",a\nw,2001\nx,5\ny,7\nz,6\n", {}),
        ("1,2,3,4\n5,1,9,9\n3,3,8,1\n", {"names": list("abcd")}),
        ("x,y\nx,y\na,b\nx,y\n", {"names": ["a", "b"], "keep_rows": True}),
    ],
)
def test_a_row_of_data_that_could_be_a_header_stays(content, options):
    count = content.count("\n") - (not options)
    assert {len(column) for column in read(content, **options).columns.values()} == {count}


@pytest.mark.parametrize("index", [0, 6, 12])
def test_a_typo_among_the_only_figures_is_no_header(index):
    rows = [*PAIRS[1][:index], ["land x", "seven"], *PAIRS[1][index:]]
    for content in (as_csv([PAIRS[0], *rows]), as_csv([PAIRS[0], *rows], lineterminator="\n\n")):
        assert read(content).columns["Land"] == [row[0] for row in rows]


@pytest.mark.parametrize("form", SAVERS)
def test_sections_of_one_table_stay_together(form):
    names, rows = LANDS
    content = SAVERS[form]([names, [], ["North"], *rows[:4], [], ["South"], names, *rows[4:]])
    assert read(content).columns == columns_of(names, rows)


@pytest.mark.parametrize("form", SAVERS)
@pytest.mark.parametrize("name", ["Share\nof all", "Share\nof\nall\n"])
def test_a_header_may_have_line_breaks(name, form, either_size):
    found = read(SAVERS[form]([["Land", "Supply", name], *LANDS[1]]))
    assert found.columns == columns_of(["Land", "Supply", "Share of all"], LANDS[1])


STATION = """Hill Farm
Location 507800E 176700N, Lat 51.479 Lon -0.449, 25m above the sea
An estimate is marked with a star, and a gap with three dashes.
These seven words happen to fill a
   yyyy  mm   tmax    tmin      af    rain     sun
              degC    degC    days      mm   hours
   1998   1    8.9     3.3     ---    85.0    51.5
   1998   2    7.9     2.2       4    26.0     ---
   1998   3   14.2     3.8       2    14.0   100.2
   1998   4   15.4     5.1       0    35.0   140.9  Provisional
   1998   5   18.1     6.9       0    57.0   201.3  Site moved 20 m
"""


def test_columns_aligned_by_spaces_under_prose():
    found = read(STATION)
    assert list(found.columns) == ["yyyy", "mm", "tmax", "tmin", "af", "rain", "sun"]
    assert found.columns["sun"] == [51.5, None, 100.2, 140.9, 201.3]
    assert (
        found.warnings["skipped_column"]["line"],
        found.warnings["skipped_column"]["count"],
    ) == (10, 2)


def test_aligned_columns_may_hold_spaces():
    rows = [["City name", "People", "Area"], ["New York", 8.3, 778], ["Oslo", 0.7, 454]]
    rows += [["Rio de Janeiro", 6.2, 1200], ["Rome", 2.8, 1285]]
    content = "".join(f"{a:16}{b:>8}{c:>8}\n" for a, b, c in rows)
    assert read(f"The largest cities\n\n{content}").columns == columns_of(rows[0], rows[1:])


@pytest.mark.parametrize(
    "table", [LANDS, PEOPLE, wide(2001, 2002)], ids=["mixed", "words", "years"]
)
@pytest.mark.parametrize("has_header", [True, False])
def test_names_replace_a_header_and_lose_no_row(table, has_header):
    content = as_csv([table[0]] * has_header + table[1])
    assert read(content, names=["a", "b", "c"]).columns == columns_of("abc", table[1])


def test_a_joined_header_is_reported():
    header = [["Land", "Wool", None], [None, "Supply", "Share"]]
    found = read(as_csv([["Report", None, day(0)], *header, [None, "t", "%"], *LANDS[1]]))
    assert found.columns == columns_of(["Land", "Wool Supply", "Wool Share"], LANDS[1])
    assert found.warnings["joined_header"]["line"] == 2


@pytest.mark.parametrize("save", SAVERS.values(), ids=SAVERS)
def test_dated_facts_do_not_outweigh_a_small_table(save):
    above = [["Created", day(1)], ["Updated", day(2)]]
    below = [["Period:", day(3)], ["Updated", day(4)], ["Period:", day(5)]]
    names, rows = ["Price", "Colour"], [[n + 0.5, "red" if n % 2 else "green"] for n in range(5)]
    assert read(save([*above, names, *rows, [], *below])).columns == columns_of(names, rows)


@pytest.mark.parametrize("gap", range(5))
def test_a_missing_figure_does_not_hide_the_delimiter_of_a_table_among_many_notes(gap):
    names = ["Price", "Colour", "Size"]
    rows = [[None if n == gap else n + 0.5, "red", "large"] for n in range(5)]
    above = [["Prices of the season"], *[["Contact:", "The shop"]] * 3]
    below = [["Source: The shop's books"], ["Prices include the tax."], ["Sizes are approximate."]]
    assert read(as_csv([*above, names, *rows, [], *below])).columns == columns_of(names, rows)


def test_the_sheet_with_the_largest_body_is_read():
    contents = [["Sheet", "About", "Every"], ["Prices", "Wool", "month"], ["Issued:", day(0)]]
    book = workbook(Contents=contents, Notes=FOOTNOTES[:9], Prices=[PRICES[0], *PRICES[1]])
    found = read(book)
    assert (found.read_as["sheet"], found.columns) == ("Prices", columns_of(*PRICES))
    assert '"Contents"' in found.warnings["several_sheets"]["detail"]


def test_of_sheets_with_the_same_columns_the_first_is_read():
    book = workbook(First=[LANDS[0], *LANDS[1][:5]], Second=[LANDS[0], *LANDS[1]])
    assert read(book).read_as["sheet"] == "First"


@pytest.mark.parametrize("start", ["a,b\n1,2\n" * 200, "@relation r\n@attribute a real\n@data\n"])
def test_a_line_of_millions_of_cells_is_refused_before_it_is_split(start):
    with pytest.raises(Problem, match="MAX_COLUMNS"):
        read(start + "," * 3_000_000)


WORDS = [
    "annual",
    "farm",
    "output",
    "survey",
    "of",
    "the",
    "northern",
    "regions",
    "in",
    "figures",
    "by",
    "office",
]


def sentence(rng):
    words = rng.choices([*WORDS, "2024", "prices,"], k=rng.randint(1, 11))
    return " ".join([rng.choice(WORDS).title(), *words]).rstrip(",")


def random_table(rng):
    makers = [
        lambda n: rng.randint(0, 5000),
        lambda n: round(rng.uniform(-50, 900), 2),
        lambda n: day(n),
        lambda n: rng.choice(["red", "green", "dark blue"]),
        lambda n: f"item {n}",
    ]
    columns = [rng.choice(makers[:2]), *rng.choices(makers, k=rng.randint(1, 6))]
    rng.shuffle(columns)
    rows = [[make(n) for make in columns] for n in range(rng.choice([5, 8, 20, 45]))]
    for row in rng.sample(rows, 2) if len(columns) > 2 else ():
        row[rng.randrange(len(row))] = None
    return [f"{rng.choice(WORDS).title()} {'ABCDEFG'[k]}" for k in range(len(columns))], rows


def random_text(rng):
    """Lines that a person might put above or below a table."""
    lines = [
        lambda: [sentence(rng)],
        lambda: [sentence(rng)],
        list,
        lambda: [f"Source: {sentence(rng)}"],
        lambda: [rng.choice(["Updated", "Period:", "Created"]), day(rng.randrange(99))],
        lambda: [rng.choice(["Note", "Contact:", "Source"]), sentence(rng)],
    ]
    return [rng.choice(lines)() for _ in range(rng.randint(0, 6))]


@pytest.mark.parametrize(
    "seeds", [range(40), pytest.param(range(3000), marks=pytest.mark.exhaustive)]
)
def test_a_random_table_comes_back_whole_from_random_titles_and_notes(seeds):
    for seed in seeds:
        rng = random.Random(seed)
        (names, rows), above, below = random_table(rng), random_text(rng), random_text(rng)
        save = rng.choice([*SAVERS.values(), lambda rows: as_csv(rows, delimiter=";")])
        found = read(save([*above, names, *rows, [], *below]), decimal=".")
        assert found.columns == columns_of(names, rows), seed
