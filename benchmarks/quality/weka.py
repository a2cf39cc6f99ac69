"""The defaults against Weka's, as the mean of several ten-fold runs."""

from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.shared.measuring import RUNS, heading, row
from tests.models.meta.test_model_selection import LEARNERS, WEKA, percent
from tests.support.tables import arff


def main(folder: Path) -> None:
    heading("Algorithm", *WEKA)
    with threadpool_limits(1):
        for index, (algorithm, params) in enumerate(LEARNERS):
            ours = {
                name: percent(algorithm, params, arff(f"{name}.arff"), repeats=RUNS)
                for name in WEKA
            }
            cells = (f"{ours[name]:.1f} ({WEKA[name][index] or '–'})" for name in WEKA)
            row(" ".join([f"`{algorithm}`", *map(str, params.values())]), *cells)
