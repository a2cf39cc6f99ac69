"""Each column's profile, and the types that only counts can tell: text and identifiers."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from plainfit.tabular.inference.column_types import Decision
from plainfit.tabular.profile import MOST_LISTED, Count, Profile
from plainfit.tabular.storage.loading import Database, one
from plainfit_models.core.schema import Column, Value

LEAST_ROWS_FOR_IDENTIFIERS = 50
_ID_NAME = re.compile(
    r"(?:^|[\W_])(?i:id|key|uuid|index|rownames|no|nr)\.?$|[a-z]I[dD]$|^(?i:id)[\W_]"
)


def profiles(
    database: Database, bands: list[str], decisions: list[Decision], rows: int
) -> list[Profile]:
    """Of each column in its band, two at a time, since NumPy's part uses one core."""

    def of(place: int) -> Profile:
        with database.cursor() as cursor:
            return _profile(cursor, bands[place], place, decisions[place], rows)

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(of, range(len(decisions))))


def _profile(database: Database, band: str, place: int, decision: Decision, rows: int) -> Profile:
    found = Profile(
        name=decision.name,
        type=decision.type,
        missing=0,
        distinct=0,
        read_as=decision.reading,
        top=[],
    )
    guessed = decision.wanted in (None, "string")
    if decision.type in ("numeric", "date"):
        cell = f"c{place}" if decision.type == "numeric" else f"epoch_us(c{place}) / 864e8"
        query = f"SELECT {cell} AS cell FROM {band} WHERE c{place} IS NOT NULL"
        cells = np.sort(database.execute(query).fetchnumpy()["cell"])
        found["missing"] = rows - len(cells)
        if len(cells):
            _figures(found, cells)
            if guessed and _numbers_rows(found, cells):
                found["type"] = "identifier"
        return found
    database.execute(
        f"CREATE TEMP TABLE counted AS SELECT c{place} AS cell, count(*) AS n FROM {band} "
        f"WHERE c{place} IS NOT NULL GROUP BY 1"
    )
    known, found["distinct"], words = one(
        database,
        "SELECT coalesce(sum(n), 0), count(*), "
        "avg(1 + strlen(cell) - strlen(replace(cell, ' ', ''))) FROM counted",
    )
    found["missing"], share = rows - known, found["distinct"] / max(known, 1)
    if guessed and known:
        if (words >= 3 and share > 0.7 and known >= 10) or (
            words >= 4.5 and (share > 0.3 or found["distinct"] > 200)
        ):
            found["type"] = "text"
        elif known >= LEAST_ROWS_FOR_IDENTIFIERS and share > 0.7:
            found["type"] = "identifier"
    most = MOST_LISTED if found["type"] == "categorical" else 5
    top = database.execute(f"SELECT cell[:1000], n FROM counted ORDER BY n DESC, cell LIMIT {most}")
    boolean = decision.reading.get("boolean")
    found["top"] = [
        Count(value=cell == "true" if boolean else cell, count=n) for cell, n in top.fetchall()
    ]
    return found


def _figures(found: Profile, cells: np.ndarray) -> None:
    """`cells` is sorted."""

    def show(cell: float) -> Value:
        value = Column("", found["type"]).show(cell)
        assert value is not None
        return value

    starts = np.flatnonzero(np.diff(cells, prepend=-np.inf))
    found["distinct"], counts = len(starts), np.diff(starts, append=len(cells))
    if len(starts) <= MOST_LISTED:
        order = np.argsort(-counts, kind="stable")
        found["top"] = [Count(value=show(cells[starts[i]]), count=int(counts[i])) for i in order]
    edges = cells.searchsorted(np.linspace(cells[0], cells[-1], 11)[1:-1])
    found["whole"] = found["type"] == "numeric" and bool((cells == cells.round()).all())
    found["min"], found["max"], found["mean"] = show(cells[0]), show(cells[-1]), show(cells.mean())
    found["std"] = float(cells.std())
    found["histogram"] = np.diff(edges, prepend=0, append=len(cells)).tolist()


def _numbers_rows(found: Profile, cells: np.ndarray) -> bool:
    """Whether whole numbers count the rows, or are nearly all different under a name like `id`."""
    if len(cells) < LEAST_ROWS_FOR_IDENTIFIERS or not found["whole"]:
        return False
    unbroken = found["distinct"] == len(cells) == cells[-1] - cells[0] + 1 and not found["missing"]
    named = _ID_NAME.search(found["name"]) and found["distinct"] > 0.7 * len(cells)
    return bool(
        named or (unbroken and (cells[0] in (0, 1) or cells[0] > 2100 or cells[0] % 100 < 2))
    )
