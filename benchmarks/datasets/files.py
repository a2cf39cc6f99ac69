"""Uploading and profiling, against pandas.read_csv; and refusals under a cap on memory."""

import gzip
from itertools import product
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from benchmarks.shared import data
from benchmarks.shared.measuring import (
    RUNS,
    figure,
    heading,
    megabytes,
    row,
    seconds,
    spread,
    watching,
)
from tests.support.servers import PLAINFIT, Server, ok, refused

COMPARED = "Upload, s", "pandas, s", "Ratio", "Reader's peak, MB"


def _send(server: Server, path: Path) -> object:
    with path.open("rb") as file:
        return server.api.post("/datasets", content=file, timeout=900)


def _beside_pandas(server: Server, path: Path, shape: tuple[int, int], runs: int) -> list[object]:
    """The cells of a row: the upload's seconds, pandas's, their ratio and the reader's peak."""
    ours, theirs = [], []
    with watching(server.family) as sizes:
        for _ in range(runs):
            ours.append(seconds(lambda: ok(_send(server, path), 201)))
            theirs.append(seconds(lambda: pd.read_csv(path)))
            newest = ok(server.api.get("/datasets/dataset"))
            assert (newest["row_count"], len(newest["columns"])) == shape
            ok(server.api.delete(f"/datasets/{newest['id']}"), 204)
    return [spread(ours), spread(theirs), f"{figure(median(ours) / median(theirs))}×", max(sizes)]


def _long(folder: Path) -> None:
    path = folder / "table"
    heading("Rows × 15", "File, MB", *COMPARED, "Web worker, MB")
    with Server(folder, trainers=0) as server:
        for rows in (10**5, 10**6, 10**7)[: 3 if RUNS >= 5 else 2]:
            with path.open("w") as file:
                for seed in range(max(rows // 10**6, 1)):
                    piece = data.adult_like(min(rows, 10**6), seed)
                    piece.to_csv(file, index=False, header=not seed)
            cells = _beside_pandas(server, path, (rows, 15), RUNS if rows < 10**7 else 1)
            row(f"{rows:,}", path.stat().st_size / 1e6, *cells, max(megabytes(server.part("web"))))


def _wide(folder: Path) -> None:
    """The first upload of each also starts the process that reads it, unless one still waits."""
    path, rng = folder / "table", np.random.default_rng(0)
    kinds = {
        "0 to 255": lambda shape: rng.integers(0, 256, shape),
        "Five decimals": lambda shape: rng.normal(size=shape).round(5),
    }
    heading("Rows × columns", "Cells", *COMPARED)
    with Server(folder, trainers=0) as server:
        for shape, kind in product(((100, 2000), (100, 10_000), (60_000, 785)), kinds):
            pd.DataFrame(kinds[kind](shape)).add_prefix("x").to_csv(path, index=False)
            cells = _beside_pandas(server, path, shape, min(RUNS, 3))
            row(f"{shape[0]:,} × {shape[1]:,}", kind, *cells)


def _refused(folder: Path) -> None:
    path = folder / "table"
    hostile = {
        "10 GiB of rows, gzipped": gzip.compress(b"1,2\n" * 2**24) * 160,
        "One line of 100 MB": b"a,b\n" + b"x" * 10**8,
        "100,000 nested brackets": b"[" * 100_000,
    }
    heading("Refused under a 2 GB cap", "Seconds")
    with Server(folder, program=["prlimit", f"--as={2 * 10**9}", *PLAINFIT], trainers=0) as server:
        for title, content in hostile.items():
            path.write_bytes(content)
            row(
                title,
                seconds(lambda: refused(_send(server, path), 413, "too_large", "PLAINFIT_MAX")),
            )


def main(folder: Path) -> None:
    _long(folder)
    _wide(folder)
    _refused(folder)
